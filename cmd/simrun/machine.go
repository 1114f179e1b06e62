package main

import (
	"fmt"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type machineFlags struct {
	Conf string   `placeholder:"FILE|DIR" help:"A slurm.conf, or a folder with one and its companions, accounts.cfg and qos.txt. It replaces what the trace says."`
	CPUs *int64   `name:"cpus" placeholder:"N" help:"Use a flat pool of this many CPUs."`
	Set  []string `placeholder:"Key=Value" sep:"none" help:"Change a setting: PriorityWeightAge=1000, bf_window=2880, Partition.batch.MaxTime=2-0, QOS.high.Priority=50, Nodes+=64. Repeatable."`

	loaded *cluster.Machine
}

func (f *machineFlags) given() bool { return f.Conf != "" || f.CPUs != nil || len(f.Set) > 0 }

func (f *machineFlags) load(env *cli.Env) (err error) {
	if f.CPUs != nil && *f.CPUs < 1 {
		return cli.Usagef("--cpus: a machine needs at least one")
	}
	if f.Conf != "" {
		f.loaded, err = slurmconf.Load(f.Conf, env.Remarks)
	}
	return err
}

// replacements names the flags that replace hardware which the trace states. Replacing inferred hardware does not
// count as a change.
func (f *machineFlags) replacements(t *trace.Trace) (changes []string) {
	if f.loaded != nil && t.Machine.HasHardware() && !t.Header.HasInferred(trace.AboutHardware) {
		changes = append(changes, "simrun --conf")
	}
	stated := t.Machine.HasHardware() || f.loaded != nil && f.loaded.HasHardware()
	if f.CPUs != nil && stated && (t.Machine.Pool == nil || t.Machine.Pool.CPUs != *f.CPUs) {
		changes = append(changes, fmt.Sprintf("simrun --cpus %d", *f.CPUs))
	}
	return changes
}

// replace puts the machine of --conf and --cpus into the trace.
func (f *machineFlags) replace(t *trace.Trace) {
	if f.loaded != nil {
		t.Machine = *slurmconf.Overlay(&t.Machine, f.loaded)
		if f.loaded.HasHardware() {
			t.Header.Forget(trace.AboutHardware, trace.AboutDefaults,
				trace.AboutPartitions, trace.AboutOrder, trace.AboutBackfill)
		}
	}
	if f.CPUs != nil {
		t.Machine.Flatten(*f.CPUs)
		t.Header.Forget(trace.AboutHardware, trace.AboutPartitions)
	}
}

// assign makes the changes of --set.
func (f *machineFlags) assign(t *trace.Trace, version string) error {
	for _, assignment := range f.Set {
		if err := slurmconf.Set(&t.Machine, assignment); err != nil {
			return cli.Usagef("--set %w", err)
		}
		t.Header.Change("simrun --set " + assignment)
	}
	if err := slurmconf.Check(&t.Machine, f.Set, version); err != nil {
		return cli.Usagef("--set %w", err)
	}
	return nil
}
