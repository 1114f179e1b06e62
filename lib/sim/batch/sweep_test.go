package batch_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jobtrace/jobtrace/lib/edit"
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
)

// TestSweep checks numbered scenarios. Unlike a property it goes on after a failure, so a long run lists every one.
func TestSweep(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		scenario := simtest.New(seed)
		scenario.Jobs = append(scenario.Jobs, trace.Job{ID: 1000, Submit: simtest.Epoch, User: "di", Duration: opt.Of(1), TimeLimit: opt.Of(60)})
		input := scenario.JSON()
		options := batch.Options{Policy: []string{batch.Slurm, batch.Conservative, batch.Slurm, batch.Slurm, batch.Easy, batch.Slurm}[seed%6]}
		stop := simtest.Epoch + rand.New(rand.NewPCG(seed, 1)).Int64N(simtest.Span)
		var whole []byte
		check := func(name string, f func(t *testing.T)) bool { return t.Run(fmt.Sprint(seed, "/", name), f) }
		if !check("run", func(t *testing.T) { whole = run(t, input, options, sim.Options{}) }) || whole == nil {
			continue
		}
		check("audit", func(t *testing.T) { checkAudit(t, input, whole) })
		check("plain", func(t *testing.T) {
			sameSchedule(t, run(t, input, batch.Options{Policy: options.Policy, ExactDepth: options.Policy == batch.Slurm}, sim.Options{}), whole)
		})
		check("stop", func(t *testing.T) {
			t.Log("stopped at", stop)
			stopped := run(t, input, options, sim.Options{Until: opt.Of(stop)})
			if bytes.Contains(stopped, []byte(`"stopped":true`)) {
				sameSchedule(t, whole, run(t, stopped, batch.Options{}, sim.Options{}))
			}
		})
		check("window", func(t *testing.T) {
			t.Log("cut at", stop)
			if window := cutAt(t, whole, stop); bytes.Contains(window, []byte(`"digest":"`)) {
				sameSchedule(t, window, run(t, window, options, sim.Options{}))
			}
		})
	}
}

func cutAt(t *testing.T, simulated []byte, start int64) []byte {
	t.Helper()
	var window bytes.Buffer
	writer := trace.NewWriter(&window)
	err := edit.Apply(writer, trace.NewReader(bytes.NewReader(simulated), "whole"), nil, edit.WindowWith(units.At(start), units.Moment{}, batch.Rerun))
	if err != nil || writer.Close() != nil {
		t.Fatal(err)
	}
	return window.Bytes()
}
