package merge

import (
	"maps"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const minutesInHour = units.Hour / units.Minute

// heldCPUs follows the CPUs that recorded jobs hold at each full minute, whatever the order in which they come.
type heldCPUs struct {
	hours  map[int64]*hour // By their numbers.
	recent [1024]*hour     // Spares most look-ups.
}

type hour struct {
	number  int64
	changes [minutesInHour]int64
}

// add leaves out what the job may not have held: its time after a resize, and all of it if it was suspended.
func (h *heldCPUs) add(job *trace.Job) {
	const clockSlack = 2 // Slurm may stamp an end after the start that followed it.
	start, started := job.Start.Get()
	end := job.End.Or(units.MaxTime)
	if len(job.Resized) > 0 {
		end = job.Resized[0].Time
	}
	if !started || job.Simulated || job.Suspended.Or(0) > 0 || job.State == trace.Suspended || end-clockSlack <= start {
		return
	}
	cpus := job.CPUs()
	h.change(start, cpus)
	h.change(end-clockSlack, -cpus)
}

func (h *heldCPUs) change(at, cpus int64) {
	minute := ceil.Div(max(at, 0), units.Minute)
	number := minute / minutesInHour
	recent := &h.recent[uint64(number)%uint64(len(h.recent))]
	if *recent == nil || (*recent).number != number {
		*recent = h.hour(number)
	}
	(*recent).changes[minute%minutesInHour] += cpus
}

func (h *heldCPUs) hour(number int64) *hour {
	if h.hours == nil {
		h.hours = map[int64]*hour{}
	}
	if h.hours[number] == nil {
		h.hours[number] = &hour{number: number}
	}
	return h.hours[number]
}

func (h *heldCPUs) peak() (cpus, at int64) {
	var held int64
	for _, number := range slices.Sorted(maps.Keys(h.hours)) {
		for minute, change := range &h.hours[number].changes {
			held += change
			if held > cpus {
				cpus, at = held, number*units.Hour+int64(minute)*units.Minute
			}
		}
	}
	return cpus, at
}

// nameOveruse says where the jobs hold more CPUs than the machine has.
func (h *heldCPUs) nameOveruse(machine *cluster.Machine, remarks *remark.Log) {
	exist := cpusOf(machine)
	if exist == 0 {
		return
	}
	if held, at := h.peak(); held > exist {
		remarks.Sayf("warning: the record is impossible on its machine: at %s jobs hold %d CPUs, and %d exist; "+
			"nodes are missing or were shared, or some starts or ends are wrong", units.FormatTime(at, time.Local), held, exist)
	}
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
