package metrics

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// finish closes the window and fills in the metrics that are measured over it.
func (u *usage) finish(r *Schedule, untilLastSubmit bool) {
	window := u.close()
	r.From, r.To, r.Lost = window.from, window.to, u.lost
	length := float64(window.to - window.from)
	r.Throughput = tally.Ratio(float64(u.ends)*units.Hour, length)
	r.Resources = Resources{CPUs: u.resource(cpus), Nodes: u.resource(nodes), Memory: u.resource(memory), GPUs: u.resource(gpus)}
	if r.Resources.CPUs != nil {
		r.Utilization = r.Resources.CPUs.Utilization
	}
	r.Arrivals, r.Energy = u.arrivals(window), u.energyUntil(window.to)
	if untilLastSubmit {
		r.Utilization, r.Energy = r.Arrivals.Utilization, u.energyUntil(r.Arrivals.To)
	}
	r.QueueLength, r.Backlog = tally.Ratio(u.total(queued), length), tally.Ratio(u.total(backlog), length)
	if length > 0 {
		r.Timeline = u.timeline(&r.Resources)
		r.NodeKinds = u.kinds.result(window.to)
		if u.picture != nil {
			r.Occupancy = u.picture.result(window)
		}
	}
}

// close settles all that waited for the window's end, and returns the window.
func (u *usage) close() interval {
	window := interval{from: u.from}
	window.to = max(window.from, u.to.Or(max(u.lastEnd, u.horizon.Or(0))))
	u.to = opt.Of(window.to)
	for _, w := range u.lateWaits {
		u.queue(w)
	}
	u.peak.settle(never)
	for kind := range resourceKinds {
		u.raise(inService+kind, window, u.capacity(kind))
	}
	for place, host := range u.hardware.hosts {
		for _, outage := range host.outages {
			u.serve(place, outage, -1)
		}
	}
	u.idleNodes(window)
	u.anyJob.flush()
	if u.pickedJob != u.anyJob {
		u.pickedJob.flush()
	}
	return window
}

func (u *usage) capacity(kind int) float64 {
	if kind == cpus && u.hardware.total[cpus] == 0 {
		return u.peak.most
	}
	return u.hardware.total[kind]
}

func (u *usage) areas(channel int) []float64 { return u.levels.areas(channel, u.to.Or(0)) }

func (u *usage) total(channel int) (sum float64) {
	for _, area := range u.areas(channel) {
		sum += area
	}
	return sum
}

// resource is nil for one that the machine lacks, or that no job is known to hold.
func (u *usage) resource(kind int) *Resource {
	r := &Resource{
		Capacity: u.capacity(kind), Inferred: u.hardware.total[kind] == 0,
		InService: u.total(inService + kind), Allocated: u.total(allocated + kind),
	}
	if r.Capacity == 0 || r.Allocated == 0 && (kind == memory || kind == nodes) {
		return nil
	}
	r.Utilization = tally.Ratio(r.Allocated, r.InService)
	return r
}

func (u *usage) timeline(resources *Resources) *Timeline {
	spans := u.levels.spans(u.to.Or(0))
	utilization := func(kind int, resource *Resource) []opt.Float {
		if resource == nil {
			return nil
		}
		return ratios(u.areas(allocated+kind), u.areas(inService+kind))
	}
	timeline := &Timeline{
		Start: u.levels.origin, Step: u.levels.length(),
		CPUs: utilization(cpus, resources.CPUs), Memory: utilization(memory, resources.Memory),
		GPUs:        utilization(gpus, resources.GPUs),
		QueueLength: ratios(u.areas(queued), spans), Backlog: ratios(u.areas(backlog), spans),
	}
	if u.hardware.hasWatts && u.pickedJob == u.anyJob {
		joules := slices.Clone(u.areas(jobPower))
		idle, saved := u.areas(idlePower), u.areas(savedPower)
		for i := range joules {
			joules[i] += idle[i] - saved[i]
		}
		timeline.Watts = ratios(joules, spans)
	}
	return timeline
}

func ratios(parts, wholes []float64) []opt.Float {
	all := make([]opt.Float, len(parts))
	for i := range all {
		all[i] = tally.Ratio(parts[i], wholes[i])
	}
	return all
}
