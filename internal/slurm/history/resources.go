package history

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Resources is what a job asked for or held.
type Resources struct {
	CPUs, Nodes, Memory opt.Int
	Gres, Licenses      string // As in gpu:1,gpu:a100:2, which is three GPUs.
	Listed              bool   // They come from a list of TRES, so the job has none of a resource that is missing.
}

// ResourcesOf reads a list of TRES, in which a GRES's own count includes those of its types.
func ResourcesOf(amounts cluster.TRES) (Resources, error) {
	cpus, nodes, memory := amounts["cpu"], amounts["node"], amounts["mem"]
	if nodes == math.MaxUint32 || nodes == math.MaxUint32-1 {
		nodes, memory = 0, 0 // Slurm's marks for no count, by which it also multiplies the memory.
	}
	if cpus > math.MaxInt32 || nodes > math.MaxInt32 || memory > units.MaxMemory {
		return Resources{}, fmt.Errorf("cpu=%d,mem=%dM,node=%d is more than any machine has", cpus, memory, nodes)
	}
	var gres, licenses []cluster.Resource
	for _, key := range slices.Sorted(maps.Keys(amounts)) {
		kind, name, _ := strings.Cut(key, "/")
		name, model, _ := strings.Cut(name, ":")
		switch resource := (cluster.Resource{Name: name, Type: model, Count: amounts[key]}); {
		case resource.Count <= 0 || name == "":
		case name == "gpumem" || name == "gpuutil": // These measure use.
		case kind == "gres":
			gres = append(gres, resource)
		case kind == "license":
			licenses = append(licenses, resource)
		}
	}
	return Resources{
		CPUs: opt.Positive(cpus), Nodes: opt.Positive(nodes), Memory: opt.Positive(memory),
		Gres: cluster.FormatResources(disjoint(gres)), Licenses: cluster.FormatResources(licenses), Listed: len(amounts) > 0,
	}, nil
}

// disjoint takes the typed GRES out of the untyped count.
func disjoint(gres []cluster.Resource) []cluster.Resource {
	for i, untyped := range gres {
		for _, typed := range gres {
			if untyped.Type == "" && typed.Type != "" && typed.Name == untyped.Name {
				gres[i].Count -= typed.Count
			}
		}
	}
	return slices.DeleteFunc(gres, func(r cluster.Resource) bool { return r.Count <= 0 })
}

// Memo remembers the results of a parser. A site's jobs spell few different lists, so each is parsed once.
// The zero value is ready to use.
type Memo[T any] struct{ known map[string]T }

// Parse returns what parse makes of the text. The caller must not change it.
func (m *Memo[T]) Parse(text string, parse func(string) (T, error)) (T, error) {
	const maxKnown = 1 << 14
	value, found := m.known[text]
	if found {
		return value, nil
	}
	text = strings.Clone(text)
	value, err := parse(text)
	if err != nil {
		return value, err
	}
	if m.known == nil || len(m.known) >= maxKnown {
		m.known = map[string]T{}
	}
	m.known[text] = value
	return value, nil
}

// CutTRES takes the item that begins with a prefix, such as "energy=", out of a list of TRES.
func CutTRES(list, prefix string) (rest, amount string) {
	at := 0
	for item := range strings.SplitSeq(list, ",") {
		if amount, found := strings.CutPrefix(item, prefix); found {
			return strings.TrimSuffix(list[:at]+strings.TrimPrefix(list[at+len(item):], ","), ","), amount
		}
		at += len(item) + 1
	}
	return list, ""
}
