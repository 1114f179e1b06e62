package drain_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/base/calendar"
	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

func init() { testenv.SeedRapid() }

type fataler interface{ Fatalf(string, ...any) }

func measure(t fataler, options drain.Options, records ...trace.Record) *drain.Result {
	meter := drain.Meter{Options: options}
	for _, record := range append(records, &trace.End{}) {
		if err := meter.Write(record); err != nil {
			t.Fatalf("%v", err)
		}
	}
	return meter.Results[0]
}

func same[T any](t fataler, what string, got, want T) {
	if d := cmp.Diff(want, got, cmp.Comparer(func(a, b opt.Int) bool { return a == b }), cmp.Comparer(func(a, b opt.Float) bool { return a == b })); d != "" {
		t.Fatalf("%s (-want +got):\n%s", what, d)
	}
}

func in(at int64, nodes string, state trace.Activity) *trace.NodeState {
	return &trace.NodeState{Time: at, Nodes: nodes, State: state}
}

func held(at int64, nodes, reservations string) *trace.NodeState {
	return &trace.NodeState{Time: at, Nodes: nodes, State: trace.ActivityIdle, Reservations: reservations}
}

func busy(at int64, nodes, jobs string) *trace.NodeState {
	return &trace.NodeState{Time: at, Nodes: nodes, State: trace.ActivityBusy, Jobs: jobs}
}

func at(time int64) units.Moment { return units.At(time) }

// Job 7 gathers a and b, and runs for 20 s. Job 8 loses c twice and never starts.
var story = []trace.Record{
	held(0, "a", "7,maint.1"), busy(0, "b", "5"), held(0, "c", "8.server"), in(0, "d", trace.ActivityDown),
	held(100, "b", "7"), in(100, "c", trace.ActivityIdle),
	held(200, "c", "8"),
	busy(300, "a,b", "7"), in(300, "c", trace.ActivityIdle),
	held(320, "a,b", "maint.1,9"),
	in(400, "d", trace.ActivityError),
	in(450, "d", trace.ActivityUnwatched),
	in(500, "a,b,c", trace.ActivityUnwatched),
}

func TestACaseWorkedByHand(t *testing.T) {
	r := measure(t, drain.Options{Classes: map[string]string{"a": "x", "b": "x"}, Periods: []drain.NamedPeriod{{Name: "early", To: at(150)}}}, story...)
	same(t, "the totals", r.Totals, drain.Totals{Drain: 500 + 200 + 360, Allocated: 100 + 40, Schedulable: 1500, Error: 50, Basis: 1950, Expected: 2000,
		DrainShare: opt.OfFloat(1060.0 / 1500), AllocatedShare: opt.OfFloat(140.0 / 1500), BasisShare: opt.OfFloat(0.975)})
	same(t, "the jobs", r.Jobs, []drain.Job{
		{ID: "7", Drain: 500, Nodes: 2, HeldTo: 300, Launched: true, RunTime: opt.Of(20), Wasted: true},
		{ID: "8", Drain: 200, Nodes: 1, HeldTo: 300, Slides: 2},
	})
	same(t, "the reservations", r.Reservations, []drain.Reservation{{Name: "maint.1", Drain: 360}})
	same(t, "the wasted drain", r.Wasted, drain.Group{Jobs: 1, Drain: 500, EquivalentNodes: opt.OfFloat(1)})
	same(t, "the sliding jobs", r.Sliding, drain.Group{Jobs: 1, Drain: 200, EquivalentNodes: opt.OfFloat(0.4)})
	same(t, "the classes", fmt.Sprintln(r.Classes[0].Name, r.Classes[0].Drain, r.Classes[1].Name, r.Classes[1].Drain), "other 200 x 860\n")
	same(t, "the early drain", r.Periods[0].Drain, 150+50+100)
	same(t, "the sizes", fmt.Sprintln(r.Sizes[0].Label, r.Sizes[0].PerNode, r.Sizes[1].Label, r.Sizes[1].PerNode), "1 200 2 250\n")

	same(t, "the drain from 250 to 350", measure(t, drain.Options{From: at(250), To: at(350)}, story...).Drain, 3*50+2*30)
	same(t, "the jobs under 20 s", measure(t, drain.Options{Short: 20}, story...).Wasted.Jobs, 0)
}

func TestARunIsNotCalledShortUnlessBothEndsWereSeen(t *testing.T) {
	for name, end := range map[string][]trace.Record{
		"the log ends": {in(110, "a", trace.ActivityUnwatched)},
		"a gap":        {in(110, "a", trace.ActivityError), in(120, "a", trace.ActivityIdle)},
	} {
		job := measure(t, drain.Options{}, append([]trace.Record{held(0, "a", "7"), busy(100, "a", "7")}, end...)...).Jobs[0]
		same(t, name, job, drain.Job{ID: "7", Drain: 100, Nodes: 1, HeldTo: 100, Launched: true})
	}
}

func TestAJobsRecordShowsARunThatFellBetweenTwoDumps(t *testing.T) {
	record := &trace.Job{ID: 7, User: "ana", Nodes: opt.Of(3), Outcome: trace.Outcome{Start: opt.Of(70), End: opt.Of(75), State: trace.Failed}}
	job := measure(t, drain.Options{}, record, held(0, "a", "7"), in(120, "a", trace.ActivityIdle)).Jobs[0]
	same(t, "the job", fmt.Sprintln(job.User, job.Nodes, job.Launched, job.RunTime, job.Wasted), "ana 3 true 5 true\n")
}

func TestOutliersLieBeyondTheOuterFence(t *testing.T) {
	var records []trace.Record
	now := int64(0)
	for id, seconds := range []int64{10, 10, 10, 10, 15, 15, 15, 20, 20, 20, 50, 51} { // The fence is 20 + 3 x (20 - 10).
		records, now = append(records, held(now, "a", fmt.Sprint(id))), now+seconds
	}
	r := measure(t, drain.Options{}, append(records, in(now, "a", trace.ActivityUnwatched))...)
	same(t, "the outliers", []int64{r.Outliers.Jobs, r.Outliers.Drain}, []int64{1, 51})
}

func TestDaysFollowTheClocks(t *testing.T) {
	chicago, err := time.LoadLocation("America/Chicago")
	if err != nil {
		t.Fatal(err)
	}
	noon := func(day int) int64 { return time.Date(2016, 3, day, 12, 0, 0, 0, chicago).Unix() }
	for every, want := range map[calendar.Unit]string{
		calendar.Day: "2016-03-12 12h, 2016-03-13 23h, 2016-03-14 12h", calendar.Week: "2016-W10 35h, 2016-W11 12h", calendar.Month: "2016-03 47h",
	} {
		var got []string
		for _, p := range measure(t, drain.Options{Every: every, Zone: chicago}, held(noon(12), "a", "7"), in(noon(14), "a", trace.ActivityUnwatched)).Calendar {
			got = append(got, fmt.Sprintf("%s %dh", p.Name, p.Drain/3600))
		}
		same(t, string(every), strings.Join(got, ", "), want)
	}
}

func TestClassesComeFromTheMachine(t *testing.T) {
	records := []trace.Record{
		&cluster.Node{Names: "a,b", CPUs: 4}, &cluster.Node{Names: "c", CPUs: 8, Features: cluster.Words{"xk"}},
		&cluster.Partition{Name: "all", Nodes: "ALL"}, &cluster.Partition{Name: "debug", Nodes: "a"},
		held(0, "a,b,c", "7"), in(10, "a,b,c", trace.ActivityUnwatched),
	}
	for by, want := range map[drain.ClassBy]map[string]int64{
		drain.ByHardware: {"4 CPUs": 20, "8 CPUs xk": 10}, drain.ByFeatures: {"other": 20, "xk": 10}, drain.ByPartition: {"all": 20, "all,debug": 10},
	} {
		got := map[string]int64{}
		for _, class := range measure(t, drain.Options{ClassBy: by}, records...).Classes {
			got[class.Name] = class.Drain
		}
		same(t, string(by), got, want)
	}
}

func TestATraceWithoutStatesIsRefused(t *testing.T) {
	if err := new(drain.Meter).Write(&trace.End{}); !errors.Is(err, drain.ErrNoEvidence) {
		t.Errorf("got the error %v", err)
	}
}

var anyActivity = rapid.SampledFrom([]trace.Activity{trace.ActivityDown, trace.ActivityIdle, trace.ActivityIdle, trace.ActivityIdle, trace.ActivityBusy,
	trace.ActivityRunning, trace.ActivityDrained, trace.ActivityDraining, trace.ActivityError, trace.ActivityUnwatched})

func TestEveryBreakdownSumsToTheBasis(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var records []trace.Record
		var basis, drained, now int64
		states, seconds := map[string]*trace.NodeState{}, map[drain.State]int64{}
		for range rapid.IntRange(1, 40).Draw(t, "records") {
			for passed := rapid.Int64Range(0, 2000).Draw(t, "seconds"); passed > 0; passed, now = passed-1, now+1 {
				for _, s := range states {
					if s.State == trace.ActivityUnwatched {
						continue
					}
					known := s.State != trace.ActivityError
					seconds[drain.State{State: s.State, Reserved: known && s.Reservations != "", HasJobs: known && s.Jobs != ""}]++
					basis++
					if s.State == trace.ActivityIdle && s.Reservations != "" && s.Jobs == "" {
						drained++
					}
				}
			}
			s := &trace.NodeState{Time: now, Nodes: rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "node"), State: anyActivity.Draw(t, "state"),
				Reservations: rapid.SampledFrom([]string{"", "1", "2,1", "maint,1"}).Draw(t, "reservations"), Jobs: rapid.SampledFrom([]string{"", "", "1", "2,3"}).Draw(t, "jobs")}
			records, states[s.Nodes] = append(records, s), s
		}
		r := measure(t, drain.Options{Every: calendar.Hour, Zone: time.UTC, Classes: map[string]string{"a": "x"}}, records...)
		for _, s := range r.States {
			same(t, fmt.Sprint(s), s.NodeSeconds, seconds[drain.State{State: s.State, Reserved: s.Reserved, HasJobs: s.HasJobs}])
		}
		same(t, "the basis, and by state, class and hour", []int64{r.Basis, sum(r.States, func(s drain.State) int64 { return s.NodeSeconds }),
			sum(r.Classes, func(c drain.Class) int64 { return c.Basis }), sum(r.Calendar, func(p drain.Period) int64 { return p.Basis }),
		}, []int64{basis, basis, basis, basis})
		same(t, "the drain, and by hour, job and size", []int64{r.Drain, sum(r.Calendar, func(p drain.Period) int64 { return p.Drain }),
			r.ForReservations + sum(r.Jobs, func(j drain.Job) int64 { return j.Drain }), r.ForReservations + sum(r.Sizes, func(s drain.Size) int64 { return s.Drain }),
		}, []int64{drained, drained, drained, drained})
	})
}

func sum[T any](items []T, value func(T) int64) (total int64) {
	for _, item := range items {
		total += value(item)
	}
	return total
}
