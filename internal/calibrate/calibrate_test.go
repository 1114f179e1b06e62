package calibrate_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/calibrate"
	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/sim/infer"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// site is a cluster with a secret, which its accounting does not show.
type site struct {
	machine cluster.Machine
	jobs    []*trace.Job
	events  []trace.Record
}

const (
	beginning = 1_700_000_000
	jobCount  = 300
)

// newSite has 8 nodes of 4 CPUs, and six users' jobs of an hour or so that come at the given mean interval.
func newSite(interval int64) *site {
	s := &site{machine: cluster.Machine{
		Settings: &cluster.Settings{AccountingStorageEnforce: cluster.Words{"limits"}},
		Nodes:    []cluster.Node{{Names: "n[1-8]", CPUs: 4}},
	}}
	random := rand.New(rand.NewPCG(1, 2))
	submit := int64(beginning)
	for id := range int64(jobCount) {
		submit += random.Int64N(2 * interval)
		s.jobs = append(s.jobs, &trace.Job{
			ID: id + 1, User: fmt.Sprint("u", random.IntN(6)), Account: "all", Submit: submit,
			Duration: opt.Of(1800 + random.Int64N(3600)), TimeLimit: opt.Of(2 * units.Hour),
			Nodes: opt.Of([]int64{1, 1, 1, 2}[random.IntN(4)]), TasksPerNode: opt.Of(4),
		})
	}
	return s
}

func traceOf(machine cluster.Machine, records []trace.Record) *trace.Trace {
	t := &trace.Trace{Header: trace.Header{Sorted: true}, Machine: machine}
	t.SetTimeline(&trace.Buffer{Records: append(records, &trace.End{})})
	return t
}

func simulate(t *testing.T, input *trace.Trace) []trace.Record {
	t.Helper()
	var output trace.Buffer
	if err := sim.Run(input, &output, sim.Options{Build: batch.Model(batch.Options{})}); err != nil {
		t.Fatal(err)
	}
	return output.Records
}

// history returns what the site's accounting would show, on an inferred machine.
func (s *site) history(t *testing.T) *trace.Trace {
	t.Helper()
	records := slices.Clone(s.events)
	for _, job := range s.jobs {
		records = append(records, job)
	}
	var recorded []trace.Record
	for _, record := range simulate(t, traceOf(s.machine, records)) {
		if job, isJob := record.(*trace.Job); isJob {
			job.Simulated, job.Dependency, job.Begin, job.Eligible = false, "", opt.Int{}, opt.Int{}
			recorded = append(recorded, job)
		}
	}
	history := traceOf(cluster.Machine{}, recorded)
	if err := infer.Hardware(history, nil); err != nil {
		t.Fatal(err)
	}
	return history
}

// fit calibrates the site's history, and returns its conclusions and its replay.
func (s *site) fit(t *testing.T) (conclusions string, replay []trace.Record) {
	t.Helper()
	history := s.history(t)
	if err := calibrate.Fit(history, calibrate.Options{HoldOut: 0.3, Seed: 1}); err != nil {
		t.Fatal(err)
	}
	for _, inference := range history.Header.Inferred[1:] {
		conclusions += inference.Text + "\n"
	}
	return conclusions, simulate(t, history)
}

func accuracyOf(t *testing.T, replay []trace.Record) (a *metrics.Accuracy) {
	t.Helper()
	err := trace.Each(&trace.Buffer{Records: replay}, func(replay *trace.Trace) (err error) {
		a, err = metrics.AccuracyOf(replay, metrics.Options{}, 0)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestFindsASecret(t *testing.T) {
	for name, c := range map[string]struct {
		site              func() *site
		cause, conclusion string
	}{
		"a cap on one user": {func() *site {
			s := newSite(1500)
			for i, job := range s.jobs {
				if i%25 < 10 {
					job.User, job.Submit = "eager", s.jobs[i-i%25].Submit
				}
			}
			s.machine.Associations = []cluster.Association{{Account: "all"}, {Account: "all", User: "eager", MaxJobs: opt.Of(2)}}
			for n := range 6 {
				s.machine.Associations = append(s.machine.Associations, cluster.Association{Account: "all", User: fmt.Sprint("u", n)})
			}
			return s
		}, "jobs of eager waited while CPUs were free, with 2 jobs running", "at most 2 jobs for eager"},
		"a maintenance": {func() *site {
			s := newSite(900)
			s.events = append(s.events, &trace.Reservation{Name: "m", Start: beginning + units.Day, End: beginning + 34*units.Hour, Nodes: "ALL", Users: "root", Flags: "MAINT"})
			return s
		}, "an outage?", "1 outage of"},
		"nodes out of service": {func() *site {
			s := newSite(900)
			s.events = append(s.events, &trace.Reservation{
				Name: "repair", Created: opt.Of(beginning), Start: beginning + units.Day, End: beginning + 4*units.Day, Nodes: "n[6-8]", Users: "root",
			})
			return s
		}, "nodes out of service?", "nodes out of service"},
		"a user who comes last": {func() *site {
			s := newSite(620)
			s.machine.Settings.PriorityWeightAssoc = opt.Of(1000)
			s.machine.Associations = []cluster.Association{{Account: "all"}}
			for n := range int64(6) {
				s.machine.Associations = append(s.machine.Associations,
					cluster.Association{Account: "all", User: fmt.Sprint("u", n), Priority: opt.Of(1 + 99*min(n, 1))})
			}
			return s
		}, "no priority weights are known", "a lower priority for"},
		"chains": {func() *site {
			s := newSite(1200)
			for i, job := range s.jobs {
				if link := i % 30; link < 6 {
					job.User, job.Submit = "patient", s.jobs[i-link].Submit
					if link > 0 {
						job.Dependency = fmt.Sprint("afterok:", job.ID-1)
					}
				}
			}
			return s
		}, "holds or dependencies?", "chained to another"},
		"small jobs first": {func() *site {
			s := newSite(560)
			s.machine.Settings.PriorityFavorSmall, s.machine.Settings.PriorityWeightJobSize = true, opt.Of(100000)
			return s
		}, "no priority weights are known", "small size"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain := accuracyOf(t, simulate(t, c.site().history(t)))
			if causes := strings.Join(plain.Causes, "\n"); !strings.Contains(causes, c.cause) {
				t.Errorf("the plain replay's causes lack %q:\n%s", c.cause, causes)
			}
			conclusions, replay := c.site().fit(t)
			if !strings.Contains(conclusions, c.conclusion) {
				t.Errorf("the conclusions lack %q:\n%s", c.conclusion, conclusions)
			}
			if before, after := plain.StartError.Mean.Or(0), accuracyOf(t, replay).StartError.Mean.Or(0); after > before/3 {
				t.Errorf("the mean error of a start only went from %.0f s to %.0f s by:\n%s", before, after, conclusions)
			}
		})
	}
}

func TestConcludesNothingFromAPlainQueue(t *testing.T) {
	t.Parallel()
	conclusions, replay := newSite(560).fit(t)
	if conclusions != "" || slices.ContainsFunc(schedule.Of(replay).ByStart(), func(job *trace.Job) bool { return job.Inferred != "" }) {
		t.Errorf("first come, first served was taken for:\n%s", conclusions)
	}
}

func TestKeepsTheOrderThatIsConfigured(t *testing.T) {
	t.Parallel()
	s := newSite(560)
	s.machine.Settings.PriorityFavorSmall, s.machine.Settings.PriorityWeightJobSize = true, opt.Of(100000)
	history := s.history(t)
	history.Machine.Settings.PriorityWeightAge = opt.Of(7)
	if err := calibrate.Fit(history, calibrate.Options{HoldOut: 0.3}); err != nil {
		t.Fatal(err)
	}
	if settings := history.Machine.Settings; settings.PriorityWeightAge != opt.Of(7) || settings.PriorityWeightJobSize.IsSet() {
		t.Errorf("age %s and size %s, want 7 and none", settings.PriorityWeightAge, settings.PriorityWeightJobSize)
	}
}

func TestAnyNumberOfCoresConcludesTheSame(t *testing.T) {
	s := newSite(560)
	s.machine.Settings.PriorityWeightFairshare, s.jobs = opt.Of(10000), s.jobs[:jobCount/4]
	var outputs [2][]byte
	for i, cores := range []int{1, 4} {
		before := runtime.GOMAXPROCS(cores)
		_, replay := s.fit(t)
		runtime.GOMAXPROCS(before)
		for _, record := range replay {
			outputs[i], _ = trace.Append(outputs[i], record)
		}
	}
	if !bytes.Equal(outputs[0], outputs[1]) || len(outputs[0]) == 0 {
		t.Error("the replays differ")
	}
}
