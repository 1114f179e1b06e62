package metrics

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The resources whose use is measured.
const (
	cpus = iota
	memory
	gpus
	nodes
	resourceKinds
)

// amounts is so much of each resource.
type amounts [resourceKinds]float64

func (a *amounts) add(more amounts) {
	for kind := range a {
		a[kind] += more[kind]
	}
}

type interval struct{ from, to int64 }

// hardware is what a machine has, and when its nodes were out of service.
type hardware struct {
	total      amounts
	hosts      []host
	inventory  cluster.Inventory
	siteNodes  map[string]string
	nodeCount  int64 // Even where the machine is taken as flat.
	hasWatts   bool
	wholeNodes bool // Every job takes all of its nodes.
	remarks    *remark.Log
}

type host struct {
	name        string
	has         amounts
	outages     []interval // In order. One that still goes on ends at never.
	watts       Watts
	poweredDown []interval // Likewise.
}

func newHardware(machine *cluster.Machine, flat bool, options Options) (*hardware, error) {
	h := &hardware{siteNodes: map[string]string{}, remarks: options.Remarks}
	for _, site := range machine.Sites {
		h.siteNodes[site.Name] = site.Nodes
	}
	if (flat || len(machine.Nodes) == 0) && options.Watts != (Watts{}) {
		h.remarks.Sayf("warning: --watts has no effect, because the jobs did not run on known nodes")
	}
	if machine.Pool != nil {
		h.total[cpus] = float64(machine.Pool.CPUs)
		return h, nil
	}
	var err error
	if h.inventory, err = machine.Inventory(); err != nil {
		return nil, err
	}
	for _, node := range h.inventory.Hosts {
		if err := h.addHost(node, options.Watts); err != nil {
			return nil, fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	h.nodeCount = int64(len(h.hosts))
	if flat {
		h.total, h.hosts, h.hasWatts = amounts{cpus: h.total[cpus]}, nil, false
	}
	settings := machine.Settings.Effective("")
	h.wholeNodes = settings.IsLinear()
	return h, nil
}

func (h *hardware) addHost(node cluster.Host, defaultWatts Watts) error {
	_, err := cluster.ParseResources(node.Gres)
	added := host{name: node.Name, has: amounts{
		cpus:   float64(node.UsableCPUs()),
		memory: float64(node.UsableMemory().Or(0)), gpus: float64(cluster.CountGPUs(node.Gres)), nodes: 1,
	}}
	added.watts = wattsOf(node.Node, defaultWatts)
	h.hasWatts = h.hasWatts || added.watts != Watts{}
	if node.State != "" && !strings.EqualFold(node.State, string(trace.Up)) {
		added.outages = []interval{{0, never}}
	}
	h.hosts = append(h.hosts, added)
	h.total.add(added.has)
	return err
}

func (h *hardware) apply(event *trace.NodeEvent) error {
	if len(h.hosts) == 0 {
		h.remarks.Count(1, "node event", "left out of the capacity, because the machine has no nodes")
		return nil
	}
	places, unknown, err := h.inventory.Find(event.Nodes)
	if len(unknown) > 0 {
		h.remarks.Count(1, "node event", "on nodes that the machine lacks")
	}
	for _, place := range places {
		toggle(&h.hosts[place].outages, event.Time, event.State != trace.Up)
	}
	return err
}

func (h *hardware) switchPower(event *trace.NodePower) error {
	if len(h.hosts) == 0 {
		return nil
	}
	places, _, err := h.inventory.Find(event.Nodes)
	for _, place := range places {
		toggle(&h.hosts[place].poweredDown, event.Time, event.State == trace.PowerOff)
	}
	return err
}

// toggle begins a stretch or ends the last one. A second beginning or end in a row changes nothing.
func toggle(stretches *[]interval, at int64, begins bool) {
	last := len(*stretches) - 1
	switch goesOn := last >= 0 && (*stretches)[last].to == never; {
	case goesOn && !begins:
		(*stretches)[last].to = at
	case !goesOn && begins:
		*stretches = append(*stretches, interval{at, never})
	}
}

// held returns what an attempt held on the given nodes: its allocation, or else its request.
func (h *hardware) held(job *trace.Job, alloc *trace.Alloc, places []int) amounts {
	if len(h.hosts) == 0 {
		return amounts{cpus: float64(alloc.CPUs.Or(job.RequestedCPUs()))}
	}
	var whole amounts
	for _, place := range places {
		whole.add(h.hosts[place].has)
	}
	known := *alloc
	if len(places) > 0 {
		known.Nodes = opt.Of(int64(len(places)))
		if job.Exclusive || h.wholeNodes {
			known.CPUs = opt.Of(alloc.CPUs.Or(int64(whole[cpus])))
		}
		if job.MemPerNode == opt.Of(0) {
			known.Memory = opt.Of(alloc.Memory.Or(int64(whole[memory])))
		}
	}
	held := job.Holding(&known)
	return amounts{cpus: float64(held.CPUs), memory: float64(held.Memory), gpus: float64(held.GPUs), nodes: float64(held.Nodes)}
}
