// Command crosscheck checks the native engine against the Slurm that is installed, on seeded random scenarios.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/alecthomas/kong"
	"golang.org/x/sync/errgroup"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/lib/replay"
)

const description = `Check the native engine against real Slurm on seeded random scenarios.

The native engine must give every job the state, nodes and restarts that Slurm gave it, and a start
within 90 s. Where it does not, Slurm runs the scenario again. If Slurm then differs from itself
by the job at which the engine does, the scenario holds a race and proves nothing. Otherwise the exit status is 1.`

type flags struct {
	Kinds    []string `arg:"" optional:"" help:"Kinds of scenario: ${kinds}. Features can be joined, as in gang+prefer. Default: all."`
	Seed     uint64   `default:"1" help:"The first seed."`
	Seeds    uint64   `default:"1" help:"How many scenarios of each kind."`
	Rate     int      `default:"30" help:"Simulated seconds per real second."`
	Runs     int      `default:"1" help:"How often Slurm runs each scenario at least."`
	MaxRuns  int      `default:"4" help:"How often it runs one on which the native engine differs."`
	Parallel uint     `default:"4" help:"How many scenarios run at a time."`
	Keep     string   `placeholder:"DIR" help:"Keep each scenario here as a recording, with Slurm's logs. Runs that are there already are used again."`
}

type verdict string

const (
	same    verdict = "ok"
	differs verdict = "FAIL"
	race    verdict = "race"
	spoiled verdict = "spoiled" // The host fell behind the clock.
)

func main() {
	var f flags
	command := kong.Parse(&f, kong.Name("crosscheck"), kong.Description(description),
		kong.Vars{"kinds": strings.Join(kindNames(), ", ")})
	if len(f.Kinds) == 0 {
		f.Kinds = kindNames()
	}
	for _, kind := range f.Kinds {
		if !isKind(kind) {
			command.Fatalf("there is no kind of scenario %q", kind)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := f.run(ctx)
	stop()
	command.FatalIfErrorf(err)
}

func (f *flags) run(ctx context.Context) (err error) {
	if f.Keep == "" {
		if f.Keep, err = os.MkdirTemp("", "crosscheck-"); err != nil {
			return err
		}
		defer os.RemoveAll(f.Keep)
	}
	var group errgroup.Group
	group.SetLimit(int(max(f.Parallel, 1)))
	var counting sync.Mutex
	counts := map[verdict]int{}
	for seed := f.Seed; seed < f.Seed+f.Seeds; seed++ {
		for _, kind := range f.Kinds {
			group.Go(func() error {
				name, s := fmt.Sprint(kind, "-", seed), newScenario(kind, seed)
				outcome, detail, err := f.check(ctx, s, filepath.Join(f.Keep, name))
				if errors.Is(err, replay.ErrBehind) {
					outcome, detail = spoiled, err.Error()
				} else if err != nil {
					outcome, detail = differs, err.Error()
				}
				counting.Lock()
				defer counting.Unlock()
				fmt.Printf("%-7s %s: %s\n", outcome, strings.Join(append([]string{name}, s.features...), " "), detail)
				counts[outcome]++
				return ctx.Err()
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Printf("%d agree, %d hold a race, %d are spoiled, %d differ\n",
		counts[same], counts[race], counts[spoiled], counts[differs])
	if counts[differs] > 0 || counts[same] == 0 {
		return errors.New("the native engine is not confirmed")
	}
	return nil
}

// check has Slurm run a scenario until there is a verdict.
func (f *flags) check(ctx context.Context, s *scenario, folder string) (verdict, string, error) {
	runs, err := schedule.Load(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	for {
		if len(runs) >= max(f.Runs, 1) {
			outcome, detail, err := judge(runs)
			if err != nil || outcome != differs || len(runs) >= f.MaxRuns {
				return outcome, detail, err
			}
		}
		// Another rate gives the controller another start, and its timers another phase.
		if err := record(ctx, s, f.Rate-len(runs)*f.Rate/7, folder, runs); err != nil {
			return "", "", err
		}
		if runs, err = schedule.Load(folder); err != nil {
			return "", "", err
		}
	}
}

// judge holds the native engine to each run, as far as the other runs agree with that.
func judge(runs []*schedule.Run) (verdict, string, error) {
	outcome, detail := same, fmt.Sprint(len(runs[0].Jobs()), " jobs")
	for _, run := range runs {
		native, err := run.Simulate()
		if err != nil {
			return "", "", err
		}
		ours := run.Jobs().Difference(native, schedule.Tolerance)
		if ours == "" {
			continue
		}
		early, slurms := run.Jobs().Through(native, schedule.Tolerance), ""
		for _, other := range runs {
			slurms = cmp.Or(slurms, early.Difference(other.Jobs(), schedule.Tolerance))
		}
		if slurms == "" {
			return differs, run.Name + " and the native engine differ at " + ours, nil
		}
		outcome, detail = race, "Slurm's own runs differ at "+slurms
	}
	return outcome, detail, nil
}
