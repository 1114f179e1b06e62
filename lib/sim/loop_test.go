package sim_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

// diary is a boundless model that notes its calls.
type diary struct {
	boundless
	calls   []string
	failure error // Of Apply.
}

func (d *diary) build(loop *sim.Loop) (sim.Model, error) {
	d.loop = loop
	return d, nil
}

func (d *diary) note(call string) { d.calls = append(d.calls, call) }

func (d *diary) Advance() error {
	d.note(fmt.Sprint("@", d.loop.Now()))
	return d.boundless.Advance()
}

func (d *diary) Submit(job *sim.Ticket) error {
	d.note(fmt.Sprint("submit:", job.ID))
	if job.Warm != nil {
		d.note(fmt.Sprintf("warm:%s:%v", job.Warm.State, job.Warm.Start))
	}
	return d.boundless.Submit(job)
}

func (d *diary) Apply(record trace.Record) error {
	d.note("apply:" + record.RecordType())
	return d.failure
}

func (d *diary) Decide() error { d.note("decide"); return nil }
func (d *diary) Close() error  { d.note("close"); return nil }

func (d *diary) check(t *testing.T, want string) {
	t.Helper()
	if got := strings.Join(d.calls, " "); got != want {
		t.Errorf("the calls were\n%s\nwant\n%s", got, want)
	}
}

func run(t rapid.TB, input string, options sim.Options) []byte {
	t.Helper()
	output, err := simtest.Run([]byte(input), options)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

const timeline = `{"type":"x_mark","time":90}
{"id":1,"submit":100,"duration":50}
{"type":"node_event","time":100,"nodes":"n","state":"up"}
{"id":2,"submit":100,"duration":10}
{"type":"queued","time":105,"job":2}
{"id":3,"submit":2000000000,"duration":0}`

func TestOrderOfCalls(t *testing.T) {
	var d diary
	output := run(t, timeline, sim.Options{Build: d.build})
	d.check(t, "@90 apply:x_mark decide @100 submit:1 apply:node_event submit:2 decide @110 decide @150 decide "+
		"@2000000000 submit:3 decide @2000000000 decide close")
	if stale := simtest.Records[*trace.Queued](output); len(stale) > 0 {
		t.Errorf("an earlier run's measurement came out: %+v", stale[0])
	}
}

func TestFailureClosesTheModel(t *testing.T) {
	d := diary{failure: errors.New("broken")}
	if _, err := simtest.Run([]byte(timeline), sim.Options{Build: d.build}); !errors.Is(err, d.failure) {
		t.Errorf("got %v", err)
	}
	d.check(t, "@90 apply:x_mark close")
}

func TestStoppingEarly(t *testing.T) {
	for asOf, options := range map[int64]sim.Options{120: {Until: opt.Of(120)}, 110: {UntilJobs: 1}} {
		options.Build = newBoundless
		output := run(t, timeline, options)
		var states []string
		for _, job := range simtest.Records[*trace.Job](output) {
			states = append(states, string(job.State)+job.Reason)
		}
		header := simtest.Records[*trace.Header](output)[0]
		if fmt.Sprint(states) != "[RUNNING COMPLETED PENDINGNotYetSubmitted]" || header.AsOf != opt.Of(asOf) || !header.Simulation.Stopped {
			t.Errorf("stopping at %d gave\n%s", asOf, output)
		}
	}
}

func TestWarmStart(t *testing.T) {
	var d diary
	run(t, `{"type":"trace","as_of":100}
{"id":1,"submit":0,"start":10,"end":100,"state":"COMPLETED"}
{"id":2,"submit":0,"start":20,"end":101,"state":"FAILED"}
{"id":3,"submit":0,"start":101,"end":200,"state":"COMPLETED"}
{"id":4,"submit":0,"start":300,"end":400,"state":"COMPLETED","attempts":[{"start":30,"end":150}]}
{"id":5,"submit":101,"start":101,"end":102,"state":"COMPLETED"}`, sim.Options{Build: d.build})
	d.check(t, "@100 apply:job submit:2 warm:RUNNING:20 submit:3 warm:PENDING: submit:4 warm:RUNNING:30 decide @100 decide "+
		"@101 submit:5 decide @101 decide close")
}

// meddler injects an event as the clock is about to pass its time.
type meddler struct{ event *trace.NodeEvent }

func (*meddler) Changed(trace.Record) {}

func (m *meddler) Wait(next int64) (events []trace.Event, err error) {
	if m.event != nil && m.event.Time <= next {
		events, m.event = []trace.Event{m.event}, nil
	}
	return events, nil
}

func TestWatcherInjectsAnEvent(t *testing.T) {
	var d diary
	output := run(t, `{"id":1,"submit":0,"duration":50}`, sim.Options{Build: func(loop *sim.Loop) (sim.Model, error) {
		loop.Watch(&meddler{&trace.NodeEvent{Time: 20, Nodes: "n", State: trace.Down}})
		return d.build(loop)
	}})
	d.check(t, "@0 submit:1 decide @20 apply:node_event decide @50 decide close")
	if len(simtest.Records[*trace.NodeEvent](output)) != 1 {
		t.Errorf("the event is not in\n%s", output)
	}
}

func TestResultsKeepTheInputsOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		defer sim.SetMostWaiting(rapid.SampledFrom([]int{1, 3000, 1 << 20}).Draw(t, "memory"))()
		var input, want strings.Builder
		for id, duration := range rapid.SliceOfN(rapid.IntRange(0, 100), 1, 150).Draw(t, "durations") {
			job := fmt.Sprintf(`{"type":"job","id":%d,"name":"%s","submit":%[1]d,"duration":%[3]d`, id, strings.Repeat("n", 1+duration*duration), duration)
			fmt.Fprintln(&input, job+"}")
			fmt.Fprintf(&want, `%s,"start":%d,"end":%d,"state":"COMPLETED","simulated":true}`+"\n", job, id, id+duration)
			if duration%5 == 0 {
				fmt.Fprintln(&input, `{"type":"x_note"}`)
				fmt.Fprintln(&want, `{"type":"x_note"}`)
			}
		}
		_, got, _ := strings.Cut(string(run(t, input.String(), sim.Options{Build: newBoundless})), "\n")
		if got != want.String()+`{"type":"end"}`+"\n" {
			t.Fatalf("got\n%s", got)
		}
	})
}

func TestAgendaIsAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type item struct{ at, turn int64 }
		var agenda sim.Agenda[item]
		var plain []item
		for turn, at := range rapid.SliceOfN(rapid.Int64Range(-3, 9), 0, 200).Draw(t, "times, or below zero a removal") {
			if added := (item{at, int64(turn)}); at >= 0 {
				agenda.Add(at, added)
				plain = append(plain, added)
				slices.SortStableFunc(plain, func(a, b item) int { return cmp.Compare(a.at, b.at) })
			} else if len(plain) > 0 {
				if agenda.Next() != plain[0].at || agenda.Pop() != plain[0] {
					t.Fatalf("%v did not come next", plain[0])
				}
				plain = plain[1:]
			}
			if agenda.Len() != len(plain) || len(plain) == 0 && agenda.Next() != sim.Never {
				t.Fatalf("it holds %d items, want %d", agenda.Len(), len(plain))
			}
		}
	})
}
