package batch_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

var (
	firstSeed = flag.Uint64("first-seed", 0, "the first scenario of TestSweep")
	seeds     = flag.Uint64("seeds", 20, "how many scenarios TestSweep tries")

	alwaysOversubscribe = flag.Bool("always-oversubscribe", false, "oversubscribe each scenario of TestSweep, not one in seven")
)

// TestSweep checks numbered scenarios. Unlike a property it goes on after a failure, so a long run lists every one.
func TestSweep(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		input, options := sweepCase(seed)
		stop := simtest.Epoch + rand.New(rand.NewPCG(seed, 1)).Int64N(simtest.Span)
		var whole []byte
		check := func(name string, f func(t *testing.T)) bool { return t.Run(fmt.Sprint(seed, "/", name), f) }
		if !check("run", func(t *testing.T) { whole = run(t, input, options, sim.Options{}) }) || whole == nil {
			continue
		}
		check("audit", func(t *testing.T) { checkAudit(t, input, whole) })
		check("plain", func(t *testing.T) {
			plain := options
			plain.ExactDepth = options.Policy == batch.Slurm
			sameSchedule(t, run(t, input, plain, sim.Options{}), whole)
		})
		check("stop", func(t *testing.T) {
			t.Log("stopped at", stop)
			stopped := run(t, input, options, sim.Options{Until: opt.Of(stop)})
			if bytes.Contains(stopped, []byte(`"stopped":true`)) {
				sameSchedule(t, whole, run(t, stopped, batch.Options{}, sim.Options{}))
				hidden := edited(t, stopped, editor.Anonymise([]byte("a key for this test alone"), "node"))
				sameSchedule(t, whole, run(t, hidden, batch.Options{}, sim.Options{}))
			}
		})
		check("window", func(t *testing.T) {
			t.Log("cut at", stop)
			window := edited(t, whole, editor.Window(units.At(stop), units.Moment{}, batch.Rerun))
			ran := slices.ContainsFunc(simtest.Records[*trace.Job](window), func(job *trace.Job) bool { return job.Start.IsSet() })
			if ran && bytes.Contains(window, []byte(`"digest":"`)) { // A run in which no job starts is an error.
				sameSchedule(t, window, run(t, window, options, sim.Options{}))
			}
		})
	}
}

func sweepCase(seed uint64) ([]byte, batch.Options) {
	scenario := simtest.New(seed)
	options := batch.Options{Policy: []string{batch.Slurm, batch.Conservative, batch.Slurm, batch.Slurm, batch.Easy, batch.Slurm}[seed%6]}
	if seed%7 == 0 || *alwaysOversubscribe {
		scenario.AddUse()
		options.Oversubscription = &batch.Oversubscription{IdleCores: 1, ExtraNice: int64(seed % 20), Grace: int64(seed % 300), Confine: seed%5 < 2}
	}
	return scenario.WithSureJob(), options
}

func edited(t *testing.T, input []byte, operation editor.Operation) []byte {
	t.Helper()
	var output bytes.Buffer
	writer := trace.NewWriter(&output)
	err := editor.Apply(writer, trace.NewReader(bytes.NewReader(input), "input"), nil, operation)
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return output.Bytes()
}
