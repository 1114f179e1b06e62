package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/cpulist"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Boundless is the memory of a node that does not say how much it has.
const Boundless = 1 << 60

// Hardware is a machine's resources, numbered. It does not change during a run.
type Hardware struct {
	cluster.Inventory
	CPUs  int64
	Nodes []Node
	// Flat means that results name no nodes: the machine is a pool, whether or not Nodes stand in for its CPUs.
	Flat     bool
	Gres     []Column
	Licenses []cluster.Resource
}

// Node is what jobs can use of one node.
type Node struct {
	cluster.Host
	Usable Share
}

// Share is an amount of one node's resources.
type Share struct {
	Node   int32
	CPUs   int32
	Memory int64
	Gres   []int64 // By the hardware's index; nil is none.
}

// NewPool returns a machine of CPUs alone.
func NewPool(cpus int64) *Hardware { return &Hardware{CPUs: cpus, Flat: true} }

// NewHardware numbers a machine's nodes, GRES and licenses.
func NewHardware(machine *cluster.Machine) (*Hardware, error) {
	inventory, err := machine.Inventory()
	if err != nil {
		return nil, err
	}
	h := &Hardware{Inventory: inventory, Nodes: make([]Node, len(inventory.Hosts))}
	if machine.Settings != nil {
		if h.Licenses, err = cluster.ParseResources(machine.Settings.Licenses); err != nil {
			return nil, fmt.Errorf("the machine's licenses: %w", err)
		}
	}
	usable := map[*cluster.Node]Share{}
	for i := range machine.Nodes {
		if usable[&machine.Nodes[i]], err = h.usableOf(&machine.Nodes[i]); err != nil {
			return nil, fmt.Errorf("node %s: %w", machine.Nodes[i].Names, err)
		}
	}
	for i, host := range h.Hosts {
		share := usable[host.Node]
		share.Node = int32(i)
		share.Gres = append(slices.Clone(share.Gres), make([]int64, len(h.Gres)-len(share.Gres))...)
		for kind, count := range share.Gres {
			h.Gres[kind].Count += count
		}
		h.Nodes[i] = Node{host, share}
		h.CPUs += int64(share.CPUs)
	}
	return h, nil
}

func (h *Hardware) usableOf(node *cluster.Node) (Share, error) {
	cpus := node.UsableCPUs()
	if cpus < 1 || cpus > math.MaxInt32 {
		return Share{}, fmt.Errorf("%d is not a usable number of CPUs", cpus)
	}
	share := Share{CPUs: int32(cpus), Memory: node.UsableMemory().Or(Boundless)}
	columns, err := columnsOf(node)
	for _, column := range columns {
		h.add(&share, column)
	}
	return share, err
}

// Nodelist names the nodes of some shares.
func (h *Hardware) Nodelist(shares []Share) string {
	if len(shares) == 1 {
		return h.Nodes[shares[0].Node].Name
	}
	names := make([]string, len(shares))
	for i, share := range shares {
		names[i] = h.Nodes[share.Node].Name
	}
	return hostlist.Compress(names)
}

func (h *Hardware) describe(p *Placement) (nodelist string, alloc trace.Alloc) {
	var memory int64
	for _, share := range p.Shares {
		memory += share.Memory % Boundless
	}
	return h.Nodelist(p.Shares), trace.Alloc{
		Partition:   p.Partition,
		QOS:         p.QOS,
		CPUs:        opt.Of(p.CPUs),
		Nodes:       opt.Of(int64(len(p.Shares))),
		Memory:      opt.Positive(memory),
		Gres:        cluster.FormatResources(h.GresOf(p.Shares)),
		CPUsPerNode: p.cpuList(),
	}
}

// cpuList writes the shares less their spare CPUs.
func (p *Placement) cpuList() string {
	if len(p.Shares) < 2 {
		return ""
	}
	cpus := make([]int64, len(p.Shares))
	for i := range p.Shares {
		cpus[i] = int64(p.Shares[i].CPUs)
	}
	for i, spare := range p.Spare {
		cpus[i] -= int64(spare)
	}
	return cpulist.Format(cpus)
}
