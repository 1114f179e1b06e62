package limits

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// Amounts is a count of each trackable resource, by a Catalog's index.
type Amounts []int64

// The TRES that every machine has.
const (
	CPU = iota
	Memory
	Node
	Billing
)

// Catalog numbers a machine's trackable resources.
type Catalog struct {
	Names    []string
	gres     [][]int // By the hardware's kind: the TRES that it counts towards.
	licenses []int
}

// NewCatalog returns the TRES of some hardware.
func NewCatalog(hardware *engine.Hardware) *Catalog {
	c := &Catalog{Names: []string{"cpu", "mem", "node", "billing"}}
	for _, r := range hardware.Gres {
		if r.IsCPUs() {
			c.gres = append(c.gres, nil)
			continue
		}
		counted := []int{c.add("gres/" + r.Name)}
		if r.Type != "" {
			counted = append(counted, c.add("gres/"+r.Name+":"+r.Type))
		}
		c.gres = append(c.gres, counted)
	}
	for _, r := range hardware.Licenses {
		c.licenses = append(c.licenses, c.add("license/"+r.Name))
	}
	return c
}

func (c *Catalog) add(name string) int {
	if c.Index(name) < 0 {
		c.Names = append(c.Names, strings.ToLower(name))
	}
	return c.Index(name)
}

// Index returns a TRES's number, or -1.
func (c *Catalog) Index(name string) int { return slices.Index(c.Names, strings.ToLower(name)) }

// Of returns what a placement holds, but for its billing.
func (c *Catalog) Of(p *engine.Placement) Amounts {
	amounts := make(Amounts, len(c.Names))
	amounts[CPU] = p.CPUs
	amounts[Node] = cmp.Or(int64(len(p.Shares)), p.CPUs) // In a pool each CPU is a node.
	for i := range p.Shares {
		amounts[Memory] += p.Shares[i].Memory % engine.Boundless
		for kind, count := range p.Shares[i].Gres {
			for _, tres := range c.gres[kind] {
				amounts[tres] += count
			}
		}
	}
	c.AddLicenses(amounts, p.Licenses)
	return amounts
}

// AddLicenses counts licenses, given by the hardware's index.
func (c *Catalog) AddLicenses(amounts Amounts, licenses []int64) {
	for kind, count := range licenses {
		amounts[c.licenses[kind]] += count
	}
}

// Weights is a factor for each TRES. Nil is none.
type Weights []float64

// Weights numbers weights by name, leaving out the TRES that the machine lacks.
func (c *Catalog) Weights(named cluster.Weights) Weights {
	if len(named) == 0 {
		return nil
	}
	weights := make(Weights, len(c.Names))
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if i := c.Index(name); i >= 0 {
			weights[i] = named[name]
		}
	}
	return weights
}

// BillingWeights turns amounts into billing.
type BillingWeights struct {
	Weights Weights
	// Largest marks the TRES of which only the dearest counts: MAX_TRES.
	Largest []bool
}

// BillingWeights returns a partition's billing under the priority flags.
func (c *Catalog) BillingWeights(weights cluster.Weights, flags cluster.Words) BillingWeights {
	t := BillingWeights{Weights: c.Weights(weights), Largest: make([]bool, len(c.Names))}
	for i, name := range c.Names {
		t.Largest[i] = cluster.BilledByMax(name, flags)
	}
	return t
}

// Bill returns the billing of some amounts: without weights, their CPUs.
func (t BillingWeights) Bill(amounts Amounts) float64 {
	if t.Weights == nil {
		return float64(amounts[CPU])
	}
	var sum, dearest float64
	for i, weight := range t.Weights {
		if cost := weight * float64(amounts[i]); t.Largest[i] {
			dearest = max(dearest, cost)
		} else if i != Billing {
			sum += cost
		}
	}
	return sum + dearest
}
