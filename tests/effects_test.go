package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/montanaflynn/stats"
)

const effectsFolder = "testdata/effects"

var effectChanges = []struct{ setting, flags string }{
	{"nodes", "--set Nodes+=4"},
	{"weights", "--set PriorityWeightFairshare=0 --set PriorityWeightJobSize=10000"},
	{"cap", "--set QOS.normal.MaxJobsPerUser=10"},
}

// waitsOfRuns is the mean and the p90 wait of each repeat.
type waitsOfRuns map[string]stats.Float64Data

// TestEffects predicts three changes from one run's sacct output, and holds each prediction to what
// the change did on real Slurm. Run it with -v for the table in docs/model/accuracy.md.
func TestEffects(t *testing.T) {
	t.Parallel()
	measured := readRealRuns(t)
	for _, known := range []struct {
		name, flags string
		tolerance   float64 // Of the effect's size.
	}{
		{"with slurm.conf", "--conf site/slurm.conf", 1.0 / 3},
		{"without", "", math.Inf(1)},
	} {
		fitted := pipe(t, nil, "tracebuild ../../../docs/examples/busy.sacct | simrun --calibrate --slurm-version 22.05 "+known.flags)
		baseline := predict(t, fitted, "")
		for _, change := range effectChanges {
			predicted := predict(t, fitted, change.flags)
			for _, metric := range []string{"mean", "p90"} {
				before, after := measured["base"][metric], measured[change.setting][metric]
				effect, noise := meanOf(after)-meanOf(before), 2*math.Hypot(standardError(before), standardError(after))
				forecast := meanOf(predicted[metric]) - meanOf(baseline[metric])
				line := fmt.Sprintf("%s, %s wait of %.0f s, %s: really %+.0f ± %.0f s, predicted %+.0f s",
					change.setting, metric, meanOf(before), known.name, effect, noise, forecast)
				t.Log(line)
				if math.Abs(effect) > noise && (forecast*effect <= 0 || math.Abs(forecast/effect-1) > known.tolerance) {
					t.Error("missed: " + line)
				}
			}
		}
	}
}

func readRealRuns(t *testing.T) map[string]waitsOfRuns {
	t.Helper()
	text, err := os.ReadFile(effectsFolder + "/real.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	runs := map[string]waitsOfRuns{}
	for line := range bytes.Lines(text) {
		var run struct {
			Setting string
			Waits   stats.Float64Data
		}
		if err := json.Unmarshal(line, &run); err != nil {
			t.Fatal(err)
		}
		if runs[run.Setting] == nil {
			runs[run.Setting] = waitsOfRuns{}
		}
		slices.Sort(run.Waits)
		runs[run.Setting].add(meanOf(run.Waits), run.Waits[len(run.Waits)*9/10])
	}
	return runs
}

func (w waitsOfRuns) add(mean, p90 float64) {
	w["mean"], w["p90"] = append(w["mean"], mean), append(w["p90"], p90)
}

func predict(t *testing.T, fitted []byte, flags string) waitsOfRuns {
	t.Helper()
	runs := waitsOfRuns{}
	summaries := json.NewDecoder(bytes.NewReader(pipe(t, fitted, "simrun --repeat 20 "+flags+" | tracestat --format json")))
	for summaries.More() {
		var summary struct{ Wait struct{ Mean, P90 float64 } }
		if err := summaries.Decode(&summary); err != nil {
			t.Fatal(err)
		}
		runs.add(summary.Wait.Mean, summary.Wait.P90)
	}
	return runs
}

// pipe runs commands that are joined by | in the folder of the runs.
func pipe(t *testing.T, input []byte, commands string) []byte {
	t.Helper()
	for command := range strings.SplitSeq(commands, "|") {
		words := strings.Fields(command)
		var said bytes.Buffer
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = effectsFolder, userEnv(t.TempDir()), bytes.NewReader(input), &said
		var err error
		if input, err = cmd.Output(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, &said)
		}
	}
	return input
}

func meanOf(values stats.Float64Data) float64 {
	mean, _ := values.Mean() // No values give NaN, which shows in the result.
	return mean
}

func standardError(values stats.Float64Data) float64 {
	deviation, _ := values.StandardDeviationSample()
	return deviation / math.Sqrt(float64(len(values)))
}
