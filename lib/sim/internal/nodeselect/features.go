package nodeselect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Features is a job's constraint, worked out for a machine.
type Features struct {
	nodes        nodeset.Set   // All that may be used.
	alternatives []nodeset.Set // From [a|b]: all the job's nodes come from one.
	quotas       []quota       // From a*2.
}

type quota struct {
	nodes nodeset.Set
	count int
}

func (f *Features) isSimple() bool { return f.alternatives == nil && f.quotas == nil }

// deepestConstraint bounds the nesting of brackets.
const deepestConstraint = 32

// ParseFeatures reads a constraint such as a&b, (a|b)&c, [a|b] or a*2&b*1. As in Slurm, operators apply left to right.
func (m *Machine) ParseFeatures(constraint string) (*Features, error) {
	p := featureParser{Machine: m, rest: strings.ReplaceAll(constraint, " ", "")}
	p.nodes = p.expression(0, false)
	if p.failed || p.rest != "" {
		return nil, fmt.Errorf("%.80q is not a constraint; try a&b, a|b, [a|b] or a*2", constraint)
	}
	return &p.Features, nil
}

type featureParser struct {
	*Machine
	Features
	rest   string
	failed bool
}

func (p *featureParser) take(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *featureParser) expression(depth int, bracketed bool) nodeset.Set {
	nodes := p.term(depth)
	for {
		switch {
		case p.take("&"), p.take(","):
			nodes.SetAnd(nodes, p.term(depth))
		case p.take("|"):
			if bracketed && p.alternatives == nil {
				p.alternatives = append(p.alternatives, slices.Clone(nodes))
			}
			other := p.term(depth)
			nodes.Or(other)
			if bracketed {
				p.alternatives = append(p.alternatives, other)
			}
		default:
			return nodes
		}
	}
}

func (p *featureParser) term(depth int) nodeset.Set {
	var nodes nodeset.Set
	switch {
	case depth < deepestConstraint && p.take("("):
		nodes = p.expression(depth+1, false)
		p.failed = !p.take(")") || p.failed
	case depth < deepestConstraint && p.take("["):
		nodes = p.expression(depth+1, true)
		p.failed = !p.take("]") || p.failed
	default:
		nodes = p.having(p.word())
	}
	if !p.take("*") {
		return nodes
	}
	count, err := strconv.Atoi(p.word())
	p.quotas = append(p.quotas, quota{nodes, count})
	p.failed = p.failed || err != nil
	return slices.Clone(p.All)
}

func (p *featureParser) word() (word string) {
	end := strings.IndexAny(p.rest+"&", "&|,*()[]")
	word = p.rest[:end]
	p.rest = p.rest[end:]
	p.failed = p.failed || end == 0
	return word
}

func (m *Machine) having(feature string) nodeset.Set {
	nodes := m.NewSet()
	for _, k := range m.kinds {
		if k.features.Has(feature) {
			nodes.Or(k.nodes)
		}
	}
	return nodes
}

// chooseWithFeatures tries each alternative in turn, with each quota's nodes picked first.
func (m *Machine) chooseWithFeatures(r *Request, all []offer, gone rank) bool {
	alternatives := r.Features.alternatives
	if alternatives == nil {
		alternatives = []nodeset.Set{m.All}
	}
	return slices.ContainsFunc(alternatives, func(alternative nodeset.Set) bool {
		offers := slices.DeleteFunc(slices.Clone(all), func(o offer) bool { return !alternative.Has(o.node) })
		required := m.NewSet()
		for _, q := range r.Features.quotas {
			for _, o := range offers {
				if q.count > 0 && q.nodes.Has(o.node) && !required.Has(o.node) {
					required.Put(o.node, true)
					q.count--
				}
			}
			if q.count > 0 {
				return false
			}
		}
		required.Or(r.Required)
		widened := *r
		widened.MaxNodes = max(r.MaxNodes, required.Count())
		if required.Count() == 0 {
			required = nil
		}
		return m.choose(&widened, offers, required, gone)
	})
}
