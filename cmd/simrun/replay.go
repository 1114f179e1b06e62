package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/replay"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type replayFlags struct {
	Rate     *int       `placeholder:"60" help:"Simulated seconds per real second."`
	MaxLag   units.Span `min:"1s" placeholder:"SPAN" help:"Fail if this host falls further behind the replay's clock. Default: 5m."`
	KeepLogs string     `placeholder:"DIR" help:"Keep the daemons' logs and the configuration as used."`

	options replay.Options
	traces  int
}

// parse checks the flags, which only the slurm engine takes.
func (f *replayFlags) parse(engine string) error {
	if engine != "slurm" && (f.Rate != nil || f.MaxLag.IsSet() || f.KeepLogs != "") {
		return errors.New("--rate, --max-lag and --keep-logs need --engine slurm")
	}
	f.options.Rate = *cmp.Or(f.Rate, new(replay.DefaultRate))
	if f.options.Rate < 1 || f.options.Rate > lab.MaxRate {
		return fmt.Errorf("--rate: %d is not from 1 to %d", f.options.Rate, lab.MaxRate)
	}
	f.options.MaxLag = f.MaxLag.Or(0)
	return nil
}

// run plays a sorted trace, whose machine is complete, on real Slurm. Conf is --conf, or "".
func (f *replayFlags) run(env *cli.Env, t *trace.Trace, out trace.Sink, conf string) error {
	options := f.options
	options.Conf = conf
	options.KeepLogs = f.KeepLogs
	options.Remarks = env.Remarks
	options.Progress = env.Progress("jobs")
	f.traces++
	if f.traces > 1 && f.KeepLogs != "" {
		options.KeepLogs = fmt.Sprintf("%s/trace%d", f.KeepLogs, f.traces)
	}
	options.Ready = func(l *lab.Lab) error {
		clients, err := l.Clients("root")
		if err == nil {
			env.Remarks.Sayf("to watch it, run %s/squeue, or sprio, sinfo and the others in that folder", clients)
		}
		return err
	}
	_, err := replay.Run(env.Interruptible(), t, out, options)
	return err
}
