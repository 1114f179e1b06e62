package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// Free is what is left of a machine's resources.
type Free struct {
	Total    int64 // CPUs.
	CPUs     []int32
	Memory   []int64
	Gres     [][]int64
	Service  []trace.Service
	Licenses []int64
	hardware *Hardware
	// shared is how many of the CPUs taken may be the same ones, since their jobs share CPUs.
	shared []int32
}

// NewFree returns the resources of the empty machine.
func (h *Hardware) NewFree() *Free {
	f := &Free{Total: h.CPUs, hardware: h, shared: make([]int32, len(h.Nodes))}
	for _, node := range h.Nodes {
		f.CPUs = append(f.CPUs, node.Usable.CPUs)
		f.Memory = append(f.Memory, node.Usable.Memory)
		f.Gres, f.Service = append(f.Gres, slices.Clone(node.Usable.Gres)), append(f.Service,
			cmp.Or(trace.Service(node.State), trace.Up))
	}
	for _, license := range h.Licenses {
		f.Licenses = append(f.Licenses, license.Count)
	}
	return f
}

// Add gives a placement's resources back, or with a sign of -1 takes them.
func (f *Free) Add(p *Placement, sign int64) {
	f.addCPUs(p, sign)
	for i := range p.Shares {
		share := &p.Shares[i]
		f.Memory[share.Node] += sign * share.Memory
		for kind, count := range share.Gres {
			f.Gres[share.Node][kind] += sign * count
		}
	}
	for kind, count := range p.Licenses {
		f.Licenses[kind] += sign * count
	}
}

func (f *Free) addCPUs(p *Placement, sign int64) {
	f.Total += sign * p.CPUs
	for i := range p.Shares {
		f.CPUs[p.Shares[i].Node] += int32(sign) * p.Shares[i].CPUs
	}
	for i := 0; p.Sharing != nil && i < len(p.Shares); i++ {
		f.shared[p.Shares[i].Node] -= int32(sign) * p.Shares[i].CPUs
	}
}

// Has reports whether all of a placement is free.
func (f *Free) Has(p *Placement) bool { return f.lacks(p) == "" }

// lacks describes the first thing in a placement that is not free, if there is one.
func (f *Free) lacks(p *Placement) string {
	if p.Shares == nil && p.CPUs > f.Total {
		return fmt.Sprintf("%d CPUs, with %d free", p.CPUs, f.Total)
	}
	for i := range p.Shares {
		share := &p.Shares[i]
		short := share.CPUs > f.CPUs[share.Node]+f.shared[share.Node] && p.Sharing == nil ||
			share.Memory > max(f.Memory[share.Node], 0) || f.Service[share.Node] != trace.Up
		for kind, count := range share.Gres {
			short = short || count > max(f.Gres[share.Node][kind], 0) && !f.hardware.Gres[kind].IsCPUs()
		}
		if short {
			return "more of node " + f.hardware.Nodes[share.Node].Name + " than is free"
		}
	}
	for kind, count := range p.Licenses {
		if count > max(f.Licenses[kind], 0) {
			return "more of license " + f.hardware.Licenses[kind].Name + " than is free"
		}
	}
	return ""
}

func (e *Engine) applyNodeEvent(event *trace.NodeEvent) error {
	if e.Hardware.Flat {
		e.Remarks.Count(1, "node event", "ignored, because the machine is taken as a flat pool of CPUs")
		return nil
	}
	nodes, unknown, err := e.Hardware.Find(event.Nodes)
	if err != nil {
		return fmt.Errorf("node event at %d: %w", event.Time, err)
	}
	if len(unknown) > 0 {
		e.Remarks.Count(1, "node event", "about nodes that the machine lacks, which are passed over")
	}
	for _, node := range nodes {
		e.Free.Service[node] = event.State
	}
	if event.State != trace.Down || event.Time < e.Now() {
		return nil // Jobs that were running at a warm start had outlived it.
	}
	var victims []*Job
	for job := range e.Jobs {
		if slices.ContainsFunc(job.Placement.Shares, func(s Share) bool { return e.Free.Service[s.Node] == trace.Down }) {
			victims = append(victims, job)
		}
	}
	// A job comes back to the queue once its nodes have cleaned up, which takes longest where its script runs.
	cleanup := func(job *Job) int {
		switch slices.IndexFunc(job.Placement.Shares, func(s Share) bool { return e.Free.Service[s.Node] != trace.Down }) {
		case -1:
			return 0
		case 0:
			return 2
		}
		return 1
	}
	slices.SortFunc(victims, func(a, b *Job) int { return cmp.Or(cleanup(a)-cleanup(b), ByOrder(a, b)) })
	for _, job := range victims {
		e.Evict(job, e.Now(), trace.NodeFail, true)
	}
	return nil
}

// ByOrder compares jobs by their order of arrival.
func ByOrder(a, b *Job) int { return cmp.Compare(a.Order, b.Order) }
