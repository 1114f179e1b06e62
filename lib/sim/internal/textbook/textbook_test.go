package textbook_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

var policies = []string{batch.FCFS, batch.Easy, batch.Conservative}

func traceOf(jobs []job, cpus int64) []byte {
	text := fmt.Appendf(nil, `{"type":"pool","cpus":%d}`+"\n", cpus)
	for i, j := range jobs {
		text = fmt.Appendf(text, `{"id":%d,"submit":%d,"duration":%d,"time_limit":%d,"tasks":%d}`+"\n", i+1, j.submit, j.run, j.estimate, j.cpus)
	}
	return text
}

func simulate(t rapid.TB, input []byte, options batch.Options, until opt.Int) []byte {
	t.Helper()
	output, err := simtest.Run(input, sim.Options{Build: batch.Model(options), Until: until})
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func checkStarts(t rapid.TB, input []byte, options batch.Options, want []int64) {
	t.Helper()
	var got []int64
	for _, job := range simtest.Records[*trace.Job](simulate(t, input, options, opt.Int{})) {
		got = append(got, job.Start.Or(unstarted))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s %s: the starts are\n%v, want\n%v, for\n%.3000s", options.Policy, options.Priority, got, want, input)
	}
}

// Each case is on 4 CPUs. A job is its submit time, run time, estimate and CPUs.
func TestWorkedByHand(t *testing.T) {
	for name, c := range map[string]struct {
		jobs                     []job
		fcfs, easy, conservative []int64
	}{
		"a job that ends just at the shadow time passes, and a longer one does not": {
			[]job{{0, 100, 100, 2}, {1, 50, 50, 4}, {2, 99, 99, 1}, {2, 98, 98, 1}},
			[]int64{0, 100, 150, 150}, []int64{0, 100, 150, 2}, []int64{0, 100, 150, 2}},
		"the extra CPU is given once": {
			[]job{{0, 100, 100, 2}, {1, 50, 50, 3}, {2, 500, 500, 1}, {2, 500, 500, 1}},
			[]int64{0, 100, 100, 150}, []int64{0, 100, 2, 150}, []int64{0, 100, 2, 150}},
		"only easy delays the second in the queue": {
			[]job{{0, 100, 100, 3}, {1, 100, 100, 2}, {2, 100, 100, 4}, {3, 300, 300, 1}},
			[]int64{0, 100, 200, 300}, []int64{0, 100, 303, 3}, []int64{0, 100, 200, 300}},
		"an early end moves all up": {
			[]job{{0, 10, 100, 4}, {1, 20, 100, 4}, {2, 30, 100, 4}},
			[]int64{0, 10, 30}, []int64{0, 10, 30}, []int64{0, 10, 30}},
		"estimates decide, not run times": {
			[]job{{0, 10, 100, 3}, {1, 10, 10, 4}, {2, 50, 50, 1}},
			[]int64{0, 10, 20}, []int64{0, 52, 2}, []int64{0, 52, 2}},
		"all that end at the shadow time count towards the extra": {
			[]job{{0, 100, 100, 1}, {0, 100, 100, 2}, {1, 10, 10, 2}, {2, 500, 500, 1}},
			[]int64{0, 0, 100, 100}, []int64{0, 0, 100, 2}, []int64{0, 0, 100, 2}},
		"a job too large blocks nobody, and one of no length frees its CPUs at once": {
			[]job{{0, 10, 10, 5}, {0, 0, 10, 4}, {0, 10, 10, 4}},
			[]int64{unstarted, 0, 0}, []int64{unstarted, 0, 0}, []int64{unstarted, 0, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			for i, want := range [][]int64{c.fcfs, c.easy, c.conservative} {
				checkStarts(t, traceOf(c.jobs, 4), batch.Options{Policy: policies[i]}, want)
			}
		})
	}
}

// drawWorkload keeps times small, so that many events share a second.
func drawWorkload(t *rapid.T) (jobs []job, cpus int64) {
	cpus = rapid.Int64Range(1, 16).Draw(t, "cpus")
	jobs = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) job {
		run := rapid.Int64Range(1, 12).Draw(t, "run")
		return job{rapid.Int64Range(0, 30).Draw(t, "submit"), run, run + rapid.Int64Range(0, 12).Draw(t, "unused"), rapid.Int64Range(1, cpus).Draw(t, "size")}
	}), 20, 60).Draw(t, "jobs")
	for range rapid.IntRange(0, 3).Draw(t, "arrays") { // Jobs that are alike but for their run times.
		task := rapid.SampledFrom(jobs).Draw(t, "task")
		task.submit += rapid.Int64Range(0, 20).Draw(t, "later")
		for _, run := range rapid.SliceOfN(rapid.Int64Range(1, task.estimate), 2, 12).Draw(t, "runs") {
			task.run = run
			jobs = append(jobs, task)
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.submit, b.submit) })
	return jobs, cpus
}

func TestAgreesWithTheReference(t *testing.T) {
	shortestFirst := func(a, b job) int { return cmp.Compare(a.estimate, b.estimate) }
	rapid.Check(t, func(t *rapid.T) {
		jobs, cpus := drawWorkload(t)
		input := traceOf(jobs, cpus)
		checkStarts(t, input, batch.Options{Policy: batch.FCFS}, referenceEasy(jobs, cpus, false, nil))
		checkStarts(t, input, batch.Options{Policy: batch.Easy}, referenceEasy(jobs, cpus, true, nil))
		checkStarts(t, input, batch.Options{Policy: batch.Easy, Priority: "-time_limit"}, referenceEasy(jobs, cpus, true, shortestFirst))
		checkStarts(t, input, batch.Options{Policy: batch.Conservative}, referenceConservative(jobs, cpus))
	})
}

// A single node with nothing but CPUs is a pool.
func TestOneNodeAgreesWithTheReference(t *testing.T) {
	shortestFirst := func(a, b job) int { return cmp.Compare(a.estimate, b.estimate) }
	rapid.Check(t, func(t *rapid.T) {
		jobs, cpus := drawWorkload(t)
		input := onOneNode(traceOf(jobs, cpus))
		checkStarts(t, input, batch.Options{Policy: batch.FCFS}, referenceEasy(jobs, cpus, false, nil))
		checkStarts(t, input, batch.Options{Policy: batch.Easy}, referenceEasy(jobs, cpus, true, nil))
		checkStarts(t, input, batch.Options{Policy: batch.Easy, Priority: "-time_limit"}, referenceEasy(jobs, cpus, true, shortestFirst))
		for i := range jobs { // Nodes take a second's ends together, which makes no difference if none is early.
			jobs[i].run = jobs[i].estimate
		}
		checkStarts(t, onOneNode(traceOf(jobs, cpus)), batch.Options{Policy: batch.Conservative}, referenceConservative(jobs, cpus))
	})
}

// The times are large, so that no two jobs end in one second.
func TestAnEarlyEndMovesUpEveryBookingOnNodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	jobs := make([]job, 160)
	for i := range jobs {
		run := 1000 + random.Int64N(100_000)
		jobs[i] = job{0, run, run + random.Int64N(200_000), 1 + random.Int64N(8)}
	}
	options := batch.Options{Policy: batch.Conservative}
	var onPool []int64
	for _, j := range simtest.Records[*trace.Job](simulate(t, traceOf(jobs, 8), options, opt.Int{})) {
		onPool = append(onPool, j.Start.Or(unstarted))
	}
	checkStarts(t, onOneNode(traceOf(jobs, 8)), options, onPool)
}

func onOneNode(input []byte) []byte {
	return bytes.Replace(input, []byte(`"type":"pool"`), []byte(`"type":"node","names":"n1"`), 1)
}

func TestStoppingAndGoingOnChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input := traceOf(drawWorkload(t))
		options := batch.Options{Policy: rapid.SampledFrom(policies).Draw(t, "policy")}
		stopped := simulate(t, input, options, opt.Of(rapid.Int64Range(1, 60).Draw(t, "until")))
		got, want := simtest.Schedule(simulate(t, stopped, options, opt.Int{})), simtest.Schedule(simulate(t, input, options, opt.Int{}))
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%q, want\n%q, from\n%s", got, want, stopped)
		}
	})
}

// The last job needs one CPU for a minute and delays nobody, however many wait before it.
func TestConservativeBooksEveryJob(t *testing.T) {
	const count = 2500
	jobs := slices.Concat([]job{{0, 36000, 36000, 3}}, slices.Repeat([]job{{1, 600, 600, 4}}, count), []job{{2, 60, 60, 1}})
	want := []int64{0}
	for i := range int64(count) {
		want = append(want, 36000+i*600)
	}
	checkStarts(t, traceOf(jobs, 4), batch.Options{Policy: batch.Conservative}, append(want, 2))
}

func TestCancelledJobFreesItsPlace(t *testing.T) {
	const input = `{"type":"pool","cpus":4}
{"id":1,"submit":0,"duration":100,"time_limit":100,"tasks":2}
{"id":2,"submit":1,"duration":100,"time_limit":100,"tasks":4,"cancel":30}
{"id":3,"submit":2,"duration":100,"time_limit":200,"tasks":2}`
	for _, policy := range policies {
		checkStarts(t, []byte(input), batch.Options{Policy: policy}, []int64{0, unstarted, 30})
	}
}
