package drain_test

import (
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/synth"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// simulated returns the drain that a simulation records, and the estimate from its jobs alone.
func simulated(t *testing.T, input trace.Source) (truth, estimate *drain.Result) {
	t.Helper()
	var told, guessing drain.Meter
	err := trace.EachSorted(input, func(requests *trace.Trace) error {
		return sim.Run(requests, trace.SinkFunc(func(record trace.Record) error {
			if _, isState := record.(*trace.NodeState); !isState {
				if err := guessing.Write(record); err != nil {
					return err
				}
			}
			return told.Write(record)
		}), sim.Options{Build: batch.Model(batch.Options{Drain: true})})
	})
	if err != nil {
		t.Fatal(err)
	}
	same(t, "which is estimated", []bool{told.Results[0].Estimated, guessing.Results[0].Estimated}, []bool{false, true})
	return told.Results[0], guessing.Results[0]
}

func lines(text string) trace.Source { return trace.NewReader(strings.NewReader(text), "test") }

func TestEstimateByHand(t *testing.T) {
	// Job 3 waits for all nodes: n4 is idle for 1,200 s, and n1 and n2 for 600 s each.
	// Job 4 then waits though its node is free, which is no drain.
	var meter drain.Meter
	err := trace.EachSorted(lines(`{"type":"node","names":"n[1-4]","cpus":2}
{"id":1,"submit":0,"duration":600,"start":0,"end":600,"nodelist":"n[1-2]"}
{"id":2,"submit":0,"duration":1200,"start":0,"end":1200,"nodelist":"n3"}
{"id":3,"user":"eva","account":"bio","submit":0,"duration":20,"start":1200,"end":1220,"nodelist":"n[1-4]"}
{"id":4,"submit":1220,"duration":80,"start":1900,"end":2000,"nodelist":"n1"}`), func(history *trace.Trace) error { return history.WriteAll(&meter) })
	if err != nil {
		t.Fatal(err)
	}
	r := meter.Results[0]
	same(t, "drain, allocated and basis", []int64{r.Drain, r.Allocated, r.Basis}, []int64{2400, 2580, 8000})
	same(t, "owners", []string{r.Users[0].Name, r.Accounts[0].Name}, []string{"eva", "bio"})
	same(t, "their drain, all wasted", []int64{r.Users[0].Drain, r.Accounts[0].Wasted}, []int64{2400, 2400})
}

func TestIdlingBeforeAMaintenanceIsDrainAndTheMaintenanceIsNot(t *testing.T) {
	// The job would not end within the hour that is left, and starts two days later, beyond backfill's window.
	truth, estimate := simulated(t, lines(`{"type":"node","names":"n[1-4]","cpus":2}
{"type":"reservation","name":"maint","start":4600,"end":177400,"nodes":"ALL","flags":"MAINT","users":"root"}
{"id":1,"submit":1000,"duration":7000,"user":"ana","nodes":4,"exclusive":true,"time_limit":7200}`))
	for _, r := range []*drain.Result{truth, estimate} {
		same(t, "held", r.Reservations, []drain.Reservation{{Name: "maint", Drain: 4 * 3600}})
		if outOfService := r.Basis - r.Schedulable; outOfService != 4*172800 {
			t.Errorf("%d node-seconds are out of service, want the maintenance's", outOfService)
		}
	}
}

func TestNoNodeIsHeldForAStartBeyondTheWindow(t *testing.T) {
	// Job 1's limit ends at 10,000, which comes into the window of an hour at 6,400. Job 2 starts at 9,000.
	truth, estimate := simulated(t, lines(`{"type":"settings","scheduler_parameters":{"bf_window":3600}}
{"type":"node","names":"n[1-2]","cpus":1}
{"id":1,"submit":0,"duration":9000,"time_limit":10000}
{"id":2,"submit":10,"duration":60,"time_limit":60,"nodes":2}`))
	const want, backfillLag = 9000 - 6400, 120
	for _, r := range []*drain.Result{truth, estimate} {
		if r.Drain < want-backfillLag || r.Drain > want+backfillLag {
			t.Errorf("estimated %v: %d node-seconds of drain, want about %d", r.Estimated, r.Drain, want)
		}
	}
}

func TestEstimateIsNearTheTruth(t *testing.T) {
	var demo trace.Buffer
	if err := synth.WriteDemo(&demo); err != nil {
		t.Fatal(err)
	}
	truth, estimate := simulated(t, &demo)
	if ratio := float64(estimate.Drain) / float64(truth.Drain); ratio < 0.95 || ratio > 1.25 {
		t.Errorf("the estimate is %.2f of the true %d node-seconds", ratio, truth.Drain)
	}
	same(t, "allocated", estimate.Allocated, truth.Allocated)
}
