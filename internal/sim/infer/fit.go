package infer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/hostlist"
)

// fitting grows a site until jobs that left no evidence can run on it too.
type fitting struct {
	*site
	fallback string // The partition of jobs that name none.
	added    int64
}

// fit makes room for footprints that must all run at once, each on nodes of its own.
func (f *fitting) fit(together ...footprint) error {
	taken := map[*node]bool{}
	for _, one := range together {
		for _, n := range f.excludedBy(&one) {
			// The scheduler may give the scarce nodes to a job that could have run elsewhere, so leave room for that.
			taken[n] = true
		}
	}
	for _, one := range together {
		for partition := range strings.SplitSeq(cmp.Or(one.partition, f.fallback), ",") {
			if len(together) == 1 {
				clear(taken)
			}
			if err := f.fitIn(partition, &one, taken); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fitting) excludedBy(one *footprint) (nodes []*node) {
	names, _ := hostlist.Expand(one.excluded) // A bad list is reported when the job is submitted.
	for _, name := range names {
		if n := f.named[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// claim is a footprint on its way to enough nodes.
type claim struct {
	*footprint
	partition    string
	need         amounts
	features     []string
	allFeatures  bool
	nodes, tasks int64 // Still wanted.
}

func (c *claim) isMember(n *node) bool { return slices.Contains(n.partitions, c.partition) }

func (c *claim) hasFeatures(n *node) bool {
	has := func(feature string) bool { return slices.Contains(n.features, feature) }
	if c.allFeatures {
		return !slices.ContainsFunc(c.features, func(feature string) bool { return !has(feature) })
	}
	return slices.ContainsFunc(c.features, has)
}

func (c *claim) suits(n *node) bool { return n.size.covers(c.need) && c.hasFeatures(n) }

func (c *claim) met() bool { return c.nodes <= 0 && c.tasks <= 0 }

// take makes a node suit the claim, and counts it.
func (c *claim) take(n *node) {
	n.size.raise(c.need)
	if !c.hasFeatures(n) {
		for _, feature := range c.features {
			n.features = include(n.features, feature)
		}
	}
	n.partitions = include(n.partitions, c.partition)
	cpus := n.size[cpu]
	if c.cpuMemory > 0 {
		cpus = min(cpus, n.size.of(memory)/c.cpuMemory)
	}
	c.nodes--
	c.tasks -= max(cpus/c.cpusPerTask, 1)
}

// fitIn finds nodes by the smallest change: as they are, by joining the partition, by growing, or new.
func (f *fitting) fitIn(partition string, one *footprint, taken map[*node]bool) error {
	c := claim{footprint: one, partition: partition, nodes: one.nodes, tasks: one.tasks}
	c.features, c.allFeatures = featuresOf(one.constraint)
	c.need, _ = f.need(one, one.nodeCPUs) // The survey has checked the footprint.
	required, _ := f.find(one.required)
	for _, n := range required {
		c.take(n)
		taken[n] = true
	}
	barred := map[*node]bool{}
	for _, n := range f.excludedBy(one) {
		barred[n] = true
	}
	choices := []func(*node) bool{
		func(n *node) bool { return c.isMember(n) && c.suits(n) },
		c.suits,
		c.isMember,
		func(*node) bool { return true },
	}
	for _, choose := range choices {
		for _, n := range f.nodes {
			if c.met() {
				return nil
			}
			if !taken[n] && !barred[n] && choose(n) {
				c.take(n)
				taken[n] = true
			}
		}
		if one.neverStarted && c.nodes < one.nodes {
			return nil
		}
	}
	model := f.nodes[0]
	if ceil.Div(c.tasks, max(max(model.size[cpu], c.nodeCPUs)/c.cpusPerTask, 1)) > hostlist.MaxHosts ||
		c.nodes > hostlist.MaxHosts {
		return errTooManyNodes
	}
	for !c.met() {
		n := f.addLike(model)
		c.take(n)
		taken[n] = true
		f.added++
	}
	if len(f.nodes) > hostlist.MaxHosts {
		return errTooManyNodes
	}
	return nil
}
