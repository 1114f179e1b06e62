package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/sim/internal/textbook"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// play runs jobs, each given by its members, on 4 CPUs. They are numbered from 1 and, unless they
// say otherwise, are submitted at 0 and run for 10 s. It returns their outcomes.
func play(rules engine.Rules, scheduler func(*engine.Engine) engine.Scheduler, jobs ...string) (string, error) {
	var input []byte
	for i, members := range jobs {
		input = fmt.Appendf(input, "%s}\n", strings.TrimSuffix(fmt.Sprintf(`{"id":%d,"submit":0,"duration":10,%s`, i+1, members), ","))
	}
	output, err := simtest.Run(input, sim.Options{Build: func(loop *sim.Loop) (sim.Model, error) {
		e := engine.New(loop, engine.NewPool(4))
		e.Rules = rules
		e.Use(scheduler(e))
		return e, nil
	}})
	if err != nil {
		return "", err
	}
	var outcomes []string
	for _, job := range simtest.Records[*trace.Job](output) {
		outcome := fmt.Sprintf("%v-%v", job.Start, job.End)
		for _, attempt := range job.Attempts {
			outcome = fmt.Sprintf("(%d-%d %s) %s", attempt.Start, attempt.End, attempt.State, outcome)
		}
		if job.State != trace.Completed {
			outcome += " " + strings.TrimSpace(string(job.State)+" "+job.Reason)
		}
		outcomes = append(outcomes, outcome)
	}
	return strings.Join(outcomes, ", "), nil
}

func fcfs(e *engine.Engine) engine.Scheduler {
	pool := textbook.NewPool(e)
	return textbook.NewScheduler(e, pool, textbook.NewEasy(pool, false, nil))
}

func after(dependency string) string { return `"dependency":"` + dependency + `"` }

func task(array, number int, members string) string {
	return fmt.Sprintf(`"array_id":%d,"array_task":%d,%s`, array, number, members)
}

func TestLives(t *testing.T) {
	const (
		plain, fails, long = "", `"exit_code":1`, `"duration":30`
		never              = "- PENDING DependencyNeverSatisfied"
	)
	for name, c := range map[string]struct {
		rules engine.Rules
		jobs  []string
		want  string
	}{
		"endings": {jobs: []string{fails, `"time_limit":5`, `"time_limit":10`, `"time_limit":10,"duration_is":"at_least"`},
			want: "0-10 FAILED, 0-5 TIMEOUT, 0-10, 0-10 TIMEOUT"},
		"a recorded kill": {jobs: []string{`"time_limit":10,"duration_is":"at_least","ends_as":"CANCELLED"`, `"time_limit":5,"ends_as":"OUT_OF_MEMORY"`},
			want: "0-10 CANCELLED, 0-5 TIMEOUT"},
		"a job that really timed out is no success under a longer limit": {jobs: []string{
			`"time_limit":600,"duration_is":"at_least","start":0,"end":10,"state":"TIMEOUT"`, after("afterok:1")}, want: "0-10 TIMEOUT, " + never},
		"limits checked on a timer": {engine.Rules{LimitCheck: 30, Boot: 7}, []string{`"duration":99,"time_limit":10`, `"duration":20,"time_limit":10`},
			"0-37 TIMEOUT, 0-20 TIMEOUT"},
		"no duration": {jobs: []string{`"duration":null,"time_limit":60`, `"duration":null`}, want: "0-60, - REJECTED NoDuration"},
		"begin, holds and cancellations": {jobs: []string{`"begin":50`, `"held":true`, `"fixed_priority":0`, `"cancel":4`, `"begin":50,"cancel":20`},
			want: "50-60, - PENDING JobHeldUser, - PENDING JobHeldAdmin, 0-4 CANCELLED, -20 CANCELLED"},
		"after a success": {jobs: []string{plain, after("afterok:1"), after("afternotok:1"), after("afterany:1"), after("after:1")},
			want: "0-10, 10-20, " + never + ", 10-20, 0-10"},
		"after a failure": {jobs: []string{fails, after("afterok:1"), after("afternotok:1"), after("afterany:2")},
			want: "0-10 FAILED, " + never + ", 10-20, - PENDING Dependency"},
		"kill_invalid_depend": {engine.Rules{KillInvalid: true}, []string{fails, after("afterok:1"), after("afterany:2")},
			"0-10 FAILED, -10 CANCELLED DependencyNeverSatisfied, 10-20"},
		"all or any": {jobs: []string{fails, long, after("afterany:1:2"), after("afterany:1?afterany:2"), after("afterok:1?afterok:2"), after("afterok:1?afternotok:2")},
			want: "0-10 FAILED, 0-30, 30-40, 10-20, 30-40, " + never},
		"one failure among many is known at once": {engine.Rules{KillInvalid: true}, []string{long, fails, long, after("afterok:1:2:3")},
			"0-30, 0-10 FAILED, 0-30, -10 CANCELLED DependencyNeverSatisfied"},
		"a target long gone, and one that never was": {jobs: []string{fails, `"submit":900,` + after("afterok:1"), `"submit":900,` + after("afterok:77")},
			want: "0-10 FAILED, " + never + ", 900-910"},
		"a parent that is submitted later": {jobs: []string{after("afterok:3"), after("after:3"), `"submit":100`, after("afterok:5"), `"submit":200,` + fails},
			want: "110-120, 100-110, " + never + ", 100-110, 200-210 FAILED"},
		"an array that is submitted in part": {jobs: []string{task(1, 0, plain), task(1, 1, `"submit":100`), after("afterok:1"), after("afterok:1_0"), after("afterok:1_1")},
			want: "0-10, 110-120, 10-20, 110-120, 100-110"},
		"a delay": {engine.Rules{Remember: 300}, []string{`"begin":5`, after("after:1+1"), `"submit":20,` + after("after:1+2")},
			"5-15, 65-75, 125-135"},
		"singleton": {jobs: []string{`"name":"a"`, `"name":"a",` + after("singleton"), `"name":"a",` + after("singleton"), `"name":"b",` + after("singleton")},
			want: "0-10, 10-20, 20-30, 0-10"},
		"a singleton with a target": {jobs: []string{`"name":"a",` + long, plain, `"name":"a",` + after("afterok:2,singleton")}, want: "0-30, 0-10, 30-40"},
		"a throttle goes by task number": {jobs: []string{task(1, 2, `"array_limit":1`), task(1, 0, `"array_limit":1`), task(1, 1, `"array_limit":1`)},
			want: "20-30, 0-10, 10-20"},
		"an array as a target": {jobs: []string{task(1, 0, plain), task(1, 1, long), after("afterok:1"), after("afterok:1_0")},
			want: "0-10, 0-30, 30-40, 10-20"},
		"aftercorr": {jobs: []string{task(1, 0, fails), task(1, 1, long), task(3, 0, after("aftercorr:1")), task(3, 1, after("aftercorr:1"))},
			want: "0-10 FAILED, 0-30, " + never + ", 30-40"},
	} {
		if got, err := play(c.rules, fcfs, c.jobs...); got != c.want || err != nil {
			t.Errorf("%s: got (%v)\n%s, want\n%s", name, err, got, c.want)
		}
	}
}

func TestBadDependencies(t *testing.T) {
	for want, jobs := range map[string][]string{
		"input:1: dependency: these jobs wait for each other in a cycle: 1":       {after("afterok:1")},
		"input:3: dependency: these jobs wait for each other in a cycle: 2, 1, 3": {after("afterok:3"), after("after:1"), after("afterany:2")},
		`input:2: dependency: "afterlunch:1" is not a dependency`:                 {"", after("afterlunch:1")},
	} {
		if _, err := play(engine.Rules{}, fcfs, jobs...); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// rash starts every job as it comes. Where it is set, makeRoom deals with the one before.
type rash struct {
	*textbook.Pool
	Engine   *engine.Engine
	waiting  []*engine.Job
	first    *engine.Job
	makeRoom func(*engine.Engine, *engine.Job)
}

func newRash(makeRoom func(*engine.Engine, *engine.Job)) func(*engine.Engine) engine.Scheduler {
	return func(e *engine.Engine) engine.Scheduler {
		return &rash{Pool: textbook.NewPool(e), Engine: e, makeRoom: makeRoom}
	}
}

func (r *rash) Enqueue(job *engine.Job) { r.waiting = append(r.waiting, job) }
func (*rash) Advance()                  {}

func (r *rash) Schedule() error {
	if r.first != nil && r.first.Phase() == engine.Suspended {
		r.Engine.Resume(r.first)
	}
	for ; len(r.waiting) > 0; r.waiting = r.waiting[1:] {
		job := r.waiting[0]
		if request := job.Request(); request.Duration.IsSet() || request.ExitCode.IsSet() {
			return fmt.Errorf("the scheduler sees job %d's future", job.ID)
		}
		if r.first == nil {
			r.first = job
		} else if job != r.first && r.makeRoom != nil {
			r.makeRoom(r.Engine, r.first)
		}
		if err := r.Start(job, false); err != nil {
			return err
		}
	}
	return nil
}

func TestOrders(t *testing.T) {
	jobs := []string{`"duration":100,"exit_code":0`, `"submit":20`}
	evict := func(grace int64, requeue bool) func(*engine.Engine, *engine.Job) {
		return func(e *engine.Engine, job *engine.Job) { e.Evict(job, e.Now()+grace, trace.Preempted, requeue) }
	}
	for want, makeRoom := range map[string]func(*engine.Engine, *engine.Job){
		"0-25 PREEMPTED, 20-30":           evict(5, false),
		"0-100, 20-30":                    evict(500, false),
		"(0-20 PREEMPTED) 140-240, 20-30": evict(0, true),
		"0-110, 20-30":                    (*engine.Engine).Suspend,
	} {
		if got, err := play(engine.Rules{Requeue: true, RequeueDelay: 120}, newRash(makeRoom), jobs...); got != want || err != nil {
			t.Errorf("got %s (%v), want %s", got, err, want)
		}
	}
}

func TestOverbookingIsRefused(t *testing.T) {
	_, err := play(engine.Rules{}, newRash(nil), `"tasks":3`, `"tasks":2`)
	if err == nil || err.Error() != "the policy overbooked the machine at time 0: job 2 was given 2 CPUs, with 1 free" {
		t.Errorf("got %v", err)
	}
}
