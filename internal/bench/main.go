// Command bench measures the commands on PATH, each beside a baseline in the same run.
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

const description = `Measure the commands on PATH, each beside a baseline.

Times are the CPU time of whole processes and memory is their peak. Command and baseline run in turn, and the median is shown. Inputs are synthetic unless real logs are named, and are made in TMPDIR.`

type options struct {
	Cases  []string `arg:"" optional:"" name:"case" help:"Any of ${cases}. Default: all that can run here."`
	Scale  float64  `default:"1" help:"Multiply the size of synthetic inputs by this."`
	Rounds int      `placeholder:"N" help:"How often to run each case. Default: 5, and 1 for the long ones."`

	Log     string `env:"BENCH_LOG" type:"existingfile" placeholder:"FILE" help:"An SWF log with MaxProcs, for the cases that name no other."`
	DeepLog string `env:"BENCH_DEEP_LOG" type:"existingfile" placeholder:"FILE" help:"The same for easy-deep."`
	History string `env:"BENCH_HISTORY" type:"existingfile" placeholder:"FILE" help:"A trace of a real site, with its machine."`
	Pool    string `env:"BENCH_POOL" type:"existingfile" placeholder:"FILE" help:"A trace of a real site whose machine is a flat pool."`
	Sacct   string `env:"BENCH_SACCT" type:"existingfile" placeholder:"FILE" help:"Uncompressed output of sacct, for import-sacct."`
	Moab    string `env:"BENCH_MOAB" type:"existingfile" placeholder:"FILE" help:"An uncompressed Moab server log."`
	Peer    string `env:"BENCH_PEER" placeholder:"COMMAND" help:"A shell command that simulates EASY on log.swf, in the folder where it is started."`
}

func main() {
	var names []string
	for _, c := range cases(&options{}) {
		names = append(names, c.name)
	}
	var o options
	parsed := kong.Parse(&o, kong.Name("bench"), kong.Description(description), kong.Vars{"cases": strings.Join(names, ", ")})
	parsed.FatalIfErrorf(o.run())
}

func (o *options) run() error {
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "jobtrace-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	work := &workspace{options: o, folder: folder}
	fmt.Printf("%s/%s, %d cores, scale %g\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), o.Scale)
	fmt.Printf(rowLayout, "case", "input", "jobs", "CPU s", "MiB", "baseline", "CPU s", "MiB", "ratio", "also")
	for _, c := range chosen {
		if c.baseline.lacks != "" {
			fmt.Printf("%-12s  not measured: it needs %s\n", c.name, c.baseline.lacks)
			continue
		}
		result, err := work.measure(c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Print(result.row(c))
	}
	return nil
}

func (o *options) choose() ([]benchCase, error) {
	if o.Scale <= 0 || o.Rounds < 0 {
		return nil, fmt.Errorf("--scale and --rounds must be positive")
	}
	all := cases(o)
	if len(o.Cases) == 0 {
		return all, nil
	}
	var chosen []benchCase
	for _, name := range o.Cases {
		i := slices.IndexFunc(all, func(c benchCase) bool { return c.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q (see --help)", name)
		}
		if lacks := all[i].baseline.lacks; lacks != "" {
			return nil, fmt.Errorf("the case %s needs %s", name, lacks)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
