package history

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

func TestChangesGiveTheWorstOpenOutage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const from, horizon = 5, 45
		outages := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Outage {
			o := Outage{Start: rapid.Int64Range(1, 30).Draw(t, "start"), State: rapid.SampledFrom([]trace.Service{trace.Drain, trace.Down}).Draw(t, "state")}
			if length := rapid.Int64Range(0, 10).Draw(t, "length"); length > 0 {
				o.End = o.Start + length
			}
			return o
		}), 0, 6).Draw(t, "outages")
		events, got := changes(outages, from), trace.Up
		for now := int64(from); now < horizon; now++ {
			want := trace.Up
			for _, o := range outages {
				if o.Start <= now && (o.End == 0 || now < o.End) && want != trace.Down {
					want = o.State
				}
			}
			if len(events) > 0 && events[0].Time == now {
				got, events = events[0].State, events[1:]
			}
			if got != want {
				t.Fatalf("at %d the node is %s, want %s", now, got, want)
			}
		}
	})
}
