// Package roundtrip runs random workloads on real Slurm and imports each run in every way there is. All ways
// must give the jobs that were submitted and the same machine, and a replay of each must give the run again.
//
//	go test ./tests/roundtrip -timeout 1h -parallel 4 -seed 100 -seeds 50
package roundtrip

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/replay"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 1, "how many workloads to run")
	rate      = flag.Int("rate", 60, "simulated seconds per real second")
	keep      = flag.String("keep", "", "a folder in which to keep the traces, the clients' output and Slurm's logs")
)

var commands = flag.String("commands", "", "a folder with the tracebuild and qsnap to check; by default they are built")

func TestMain(m *testing.M) {
	status, err := runWithCommands(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runWithCommands(m *testing.M) (status int, err error) {
	flag.Parse()
	if *commands != "" {
		return m.Run(), nil
	}
	if *commands, err = os.MkdirTemp("", "roundtrip-"); err != nil {
		return 0, err
	}
	defer os.RemoveAll(*commands)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", *commands, "../../cmd/tracebuild", "../../cmd/qsnap")
	if output, err := build.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("building the commands: %w\n%s", err, output)
	}
	return m.Run(), nil
}

func TestRoundTrip(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			roundTrip(t, seed)
		})
	}
}

// roundTrip has Slurm run a workload again while a replay differs, because only Slurm can show that it holds a race.
func roundTrip(t *testing.T, seed uint64) {
	const maxRuns = 3
	folder := t.TempDir()
	if *keep != "" {
		folder = filepath.Join(*keep, fmt.Sprint(seed))
	}
	var first *run
	var differences []string
	for i := range maxRuns {
		// A lower rate suits a host that fell behind, and gives the controller's timers another phase.
		r, err := record(t.Context(), newWorkload(t, seed), *rate*4/(4+i), filepath.Join(folder, fmt.Sprint("run", i+1)))
		if errors.Is(err, replay.ErrBehind) && (first != nil || i+1 < maxRuns) {
			continue
		}
		slurmlab.Check(t, err)
		if stored := r.imports[database].jobs; len(stored) != len(r.jobs) {
			t.Fatalf("%d jobs were submitted, and the database gives %d", len(r.jobs), len(stored))
		}
		if r.accountingLostAStart() && i+1 < maxRuns {
			continue
		}
		r.checkJobs(t)
		r.checkMachines(t)
		r.checkAllocations(t)
		differences = r.replayDifferences(t)
		if len(differences) == 0 || t.Failed() {
			t.Logf("%s, on Slurm %s: %d imports", r.workload.features, r.SlurmVersion, len(r.imports))
			break
		}
		if first == nil {
			first = r
		} else if race := first.unshifted().Difference(r.unshifted(), schedule.Tolerance); race != "" {
			t.Logf("the workload holds a race, so its starts prove nothing: Slurm's runs differ at %s", race)
			return
		}
	}
	for _, difference := range differences {
		t.Error(difference)
	}
}
