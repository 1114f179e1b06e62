package main

import (
	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/monitor"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type watchFlags struct {
	DB          string     `name:"db" placeholder:"FILE" help:"Keep the status of jobs, nodes and sites in this SQLite file, readable while the run goes on."`
	Monitor     bool       `help:"Serve a page on loopback that shows the run, paces it, and switches nodes or sites off and on."`
	MonitorPort uint16     `placeholder:"PORT" help:"The page's port. Default: any free one."`
	Pace        units.Span `placeholder:"SPAN" help:"Under --monitor, the simulated time that passes in a second, such as 10m. Default: as fast as can be."`
	Paused      bool       `help:"Under --monitor, wait for the page before going on."`

	// Both outlive a run, because a stream may hold several traces.
	watch monitor.Watch
}

// active reports whether the run is watched.
func (f *watchFlags) active() bool {
	return f.DB != "" || f.Monitor || f.MonitorPort != 0 || f.Pace.IsSet() || f.Paused
}

// run is sim.Run with the watchers that were asked for.
func (f *watchFlags) run(env *cli.Env, t *trace.Trace, out trace.Sink, options sim.Options) error {
	if !f.active() {
		return sim.Run(t, out, options)
	}
	if f.watch == (monitor.Watch{}) {
		if err := f.open(env); err != nil {
			return err
		}
	}
	err := f.watch.Run(env.Interruptible(), t, out, options)
	if f.watch.Server != nil {
		f.watch.Server.Linger()
	}
	return err
}

func (f *watchFlags) open(env *cli.Env) (err error) {
	if !f.Monitor && (f.MonitorPort != 0 || f.Pace.IsSet() || f.Paused) {
		return cli.Usagef("--monitor-port, --pace and --paused need --monitor")
	}
	if f.DB != "" {
		f.watch.Database = monitor.NewDatabase(f.DB)
	}
	if !f.Monitor {
		return nil
	}
	pace := f.Pace.DurationOr(0).Seconds()
	if f.watch.Server, err = monitor.Serve(monitor.ServerOptions{Port: int(f.MonitorPort),
		Pace: pace, Paused: f.Paused}); err != nil {
		return err
	}
	env.Remarks.Sayf("monitor at %s", f.watch.Server.URL())
	if !f.Paused && pace == 0 {
		env.Remarks.Sayf("the run does not wait for the page; --paused or --pace 10m gives you time to look")
	}
	return nil
}
