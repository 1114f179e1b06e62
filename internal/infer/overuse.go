package infer

import (
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// NameOveruse returns a sink that passes sorted traces on, and says where a record is
// impossible because its jobs hold more CPUs at once than its machine has.
func NameOveruse(next trace.Sink, remarks *remark.Log) trace.Sink {
	var (
		machine cluster.Machine
		use     gauge
		sorted  bool
	)
	wantsJobs := func() bool { return sorted && machine.HasHardware() }
	see := func(record trace.Record) {
		switch r := record.(type) {
		case *trace.Header:
			machine, use, sorted = cluster.Machine{}, gauge{}, r.Sorted
		case cluster.Part:
			machine.Add(r)
		case *trace.Job:
			if wantsJobs() && r.Start.IsSet() {
				use.add(r, r.CPUs())
			}
		case *trace.End:
			use.finish()
			if exist := cpusOf(&machine); use.peak > exist && exist > 0 {
				remarks.Sayf("warning: the record is impossible on its machine: at %s jobs hold %d CPUs, and %d exist; "+
					"nodes are missing or were shared, or some starts or ends are wrong", units.FormatTime(use.peakAt, time.Local), use.peak, exist)
			}
		}
	}
	return &trace.Tap{Next: next, See: see, WantsJobs: wantsJobs}
}

func cpusOf(machine *cluster.Machine) (cpus int64) {
	if machine.Pool != nil {
		return machine.Pool.CPUs
	}
	hosts, _ := machine.Hosts() // A bad list is reported by whoever uses the machine.
	for _, host := range hosts {
		cpus += host.CPUs
	}
	return cpus
}
