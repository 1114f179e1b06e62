package calibrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// layout is nodes and partitions for a machine whose trace does not say where jobs ran.
type layout struct {
	nodes      []cluster.Node
	partitions []cluster.Partition
	text       string
}

func (l *layout) apply(machine *cluster.Machine) {
	machine.Pool = nil
	machine.Nodes = slices.Clone(l.nodes)
	machine.Partitions = slices.Clone(l.partitions)
}

// hardwareIsVague reports whether the machine is a bare count of CPUs, or was inferred.
func (h *history) hardwareIsVague() bool {
	return h.given.Pool != nil || h.header.HasInferred(trace.AboutHardware)
}

// likelyLayout gives each partition nodes of its own, as many as it used at its peak.
func (m *model) likelyLayout() []conclusion {
	l := m.layOut()
	if l == nil {
		return nil
	}
	return []conclusion{{subject: trace.AboutPartitions, text: l.text, local: true, apply: func(m *model) { m.layout = l }}}
}

// layOut returns nil where the machine's partitions are known, or there is nothing to lay out.
func (h *history) layOut() *layout {
	listed := slices.ContainsFunc(h.jobs, func(job *trace.Job) bool { return job.Recorded() != nil && job.Recorded().Nodelist != "" })
	namesNodes := slices.ContainsFunc(h.records, func(record trace.Record) bool {
		switch r := record.(type) {
		case *trace.Job:
			return r.RequiredNodes != ""
		case *trace.Reservation:
			return !cluster.IsAll(r.Nodes)
		}
		_, isEvent := record.(*trace.NodeEvent)
		return isEvent
	})
	if !h.hardwareIsVague() || listed || namesNodes || len(h.given.Partitions) > 0 {
		return nil
	}
	whole := h.evidence.Whole()
	node, total := h.nodeModel(whole)
	count := total / node.CPUs
	sizes := h.partitionSizes(node.CPUs, count)
	if count < 1 || count > hostlist.MaxHosts || len(sizes) < 2 && total-whole.Peak(evidence.CPUs) < total/50 {
		return nil
	}
	node.Names = fmt.Sprintf("node[1-%d]", count)
	l := &layout{nodes: []cluster.Node{node}}
	// Partitions lie side by side, and overlap only as far as they must. The small ones come last, and so do the overlapping.
	var parts []string
	var next int64
	for i, p := range sizes {
		first := min(next, count-p.nodes)
		next += p.nodes
		members := fmt.Sprintf("node[%d-%d]", first+1, first+p.nodes)
		l.partitions = append(l.partitions, cluster.Partition{Name: p.name, Default: i == 0, Nodes: members})
		parts = append(parts, fmt.Sprint(p.name, " ", p.nodes*node.CPUs))
	}
	l.text = "CPUs by partition, from their peak use: " + remark.List(parts)
	return l
}

// nodeModel returns the machine's kind of node, and its CPUs in all. A pool is cut into the largest nodes
// that nearly all of the work fills exactly.
func (h *history) nodeModel(whole *evidence.Partition) (node cluster.Node, total int64) {
	if h.given.Pool == nil {
		names, _ := hostlist.Expand(h.given.Nodes[0].Names) // It was inferred, so it is sound.
		return h.given.Nodes[0], int64(len(names)) * h.given.Nodes[0].CPUs
	}
	const (
		maxNodeCPUs = 256
		minNodes    = 16
		minFilling  = 0.9
	)
	total = h.given.Pool.CPUs
	work, all := map[int64]float64{}, 0.0
	for _, r := range whole.Runs {
		seconds := float64(r.Size[evidence.CPUs]) * float64(h.jobs[r.Place].Duration.Or(0))
		work[r.Size[evidence.CPUs]] += seconds
		all += seconds
	}
	for size := min(maxNodeCPUs, total/minNodes); size > 1; size-- {
		filling := 0.0
		for cpus, seconds := range work {
			if cpus%size == 0 {
				filling += seconds
			}
		}
		if total%size == 0 && filling >= minFilling*all {
			return cluster.Node{CPUs: size}, total
		}
	}
	return cluster.Node{CPUs: 1}, total
}

type partitionSize struct {
	name  string
	nodes int64
}

// partitionSizes returns the nodes that each partition needs for its peak and for its widest request, the largest first.
func (h *history) partitionSizes(nodeCPUs, count int64) (sizes []partitionSize) {
	const unnamed = "all"
	nodes := map[string]int64{}
	need := func(list string, cpus, least int64) {
		for name := range strings.SplitSeq(cmp.Or(list, unnamed), ",") {
			nodes[name] = min(max(nodes[name], least, ceil.Div(cpus, nodeCPUs)), count)
		}
	}
	for _, p := range h.evidence.Partitions() {
		need(p.Name, p.Peak(evidence.CPUs), 1)
	}
	for _, job := range h.jobs {
		if record := job.Recorded(); record != nil && record.State == trace.Cancelled && !record.Start.IsSet() {
			need(job.Partition, 1, 1)
		} else {
			need(job.Partition, job.RequestedCPUs(), job.Nodes.Or(1))
		}
	}
	for name, n := range nodes {
		sizes = append(sizes, partitionSize{name, n})
	}
	slices.SortFunc(sizes, func(a, b partitionSize) int {
		return cmp.Or(cmp.Compare(b.nodes, a.nodes), cmp.Compare(a.name, b.name))
	})
	return sizes
}
