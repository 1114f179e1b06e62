package batch

import (
	"cmp"
	"fmt"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/backfill"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/observe"
	"github.com/jobtrace/jobtrace/lib/sim/internal/power"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func validateVersion(version string) error {
	if version == "" {
		return nil
	}
	release, err := cluster.ParseVersion(version)
	if err == nil && (release < cluster.OldestVersion || release > cluster.NewestVersion) {
		err = fmt.Errorf("the rules of Slurm %s to %s are modelled, not those of %s", cluster.OldestVersion, cluster.NewestVersion, version)
	}
	if err != nil {
		return fmt.Errorf("--slurm-version: %w", err)
	}
	return nil
}

func newSlurm(loop *sim.Loop, o Options) (*model, error) {
	machine := &loop.Trace.Machine
	settings := *cmp.Or(machine.Settings, &cluster.Settings{})
	version, err := cluster.ParseVersion(cmp.Or(o.SlurmVersion, settings.SlurmVersion, cluster.NewestVersion))
	if err != nil {
		return nil, fmt.Errorf("the machine's slurm_version: %w", err)
	}
	if nearest := max(cluster.OldestVersion, min(version, cluster.NewestVersion)); nearest != version {
		loop.Remarks.Sayf("the trace is from Slurm %s; it is simulated under the nearest rules that are modelled, those of %s", version, nearest)
	}
	settings.SlurmVersion, machine.Settings = version, &settings
	if o.Drain && machine.Pool != nil {
		loop.Remarks.Sayf("the machine is a flat pool, so --drain takes each CPU for a node")
	}
	hardware, err := slurmHardware(machine)
	if err != nil {
		return nil, err
	}
	m := &model{Engine: engine.New(loop, hardware), loop: loop, checkpoint: takeCheckpoint(loop.Trace)}
	if m.Power, err = power.New(loop, m.Free.Service, o.Boot, m.checkpoint.IdleNodes); err != nil {
		return nil, err
	}
	ranking, err := o.ranking(m.Engine)
	if err != nil {
		return nil, err
	}
	reports := observe.Options{At: o.At, Every: o.Every, Drain: o.Drain, Explain: o.Explain, Explanation: o.Explanation}
	controller, err := slurmctld.New(loop, m.Engine, slurmctld.Options{Version: version, Boot: o.Boot, Plain: o.ExactDepth,
		WatchNodes: reports.WatchesNodes(hardware.Flat), Ranking: ranking, Checkpoint: m.checkpoint, Change: changer(loop.Trace)})
	if err != nil {
		return nil, err
	}
	m.reports = observe.Attach(controller, backfill.New(controller, o.ExactDepth), reports)
	m.Use(controller)
	return m, nil
}

// changer follows a trace's changes of settings, and leaves its own machine as it was.
func changer(t *trace.Trace) func(*trace.ConfigChange) (*cluster.Machine, error) {
	machine := &t.Machine
	return func(change *trace.ConfigChange) (_ *cluster.Machine, err error) {
		machine, err = slurmconf.Change(machine, change, &t.Header)
		return machine, err
	}
}

// slurmHardware turns a pool into nodes of one CPU each, because backfill plans by whole nodes.
func slurmHardware(machine *cluster.Machine) (*engine.Hardware, error) {
	if machine.Pool == nil {
		return engine.NewHardware(machine)
	}
	if machine.Pool.CPUs < 1 || machine.Pool.CPUs > hostlist.MaxHosts {
		return nil, fmt.Errorf("the slurm policy takes a pool of 1 to %d CPUs, not %d; give nodes with --conf, or use --policy easy",
			hostlist.MaxHosts, machine.Pool.CPUs)
	}
	hardware, err := engine.NewHardware(&cluster.Machine{Settings: machine.Settings,
		Nodes: []cluster.Node{{Names: fmt.Sprintf("cpu[1-%d]", machine.Pool.CPUs), CPUs: 1}}})
	if err == nil {
		hardware.Flat = true
	}
	return hardware, err
}
