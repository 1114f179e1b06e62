package acctdb

import (
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// The prefixes of two items in a list of TRES. Their ids are the same at every site.
const memoryTRES, energyTRES = "2=", "3="

// tresNames holds the name of each trackable resource by its id.
type tresNames map[string]string

func (s *session) readTRESNames() (tresNames, error) {
	names := tresNames{"1": "cpu", "2": "mem", "4": "node", "5": "billing"}
	t, err := s.table("tres_table")
	if err != nil {
		return nil, err
	}
	return names, s.scan(t, []string{"id", "type", "name"}, "", func(c cells) error {
		id, kind, name := c.text(), c.text(), c.text()
		names[id] = strings.TrimSuffix(kind+"/"+name, "/")
		return nil
	})
}

// named returns the amounts of a list such as 1=8,2=16000 by name, in lower case, but not Slurm's marks for "none".
func (names tresNames) named(list string) cluster.TRES {
	tres := cluster.TRES{}
	for item := range strings.SplitSeq(list, ",") {
		id, digits, _ := strings.Cut(item, "=")
		if name, amount := names[id], toNumber(digits); name != "" && amount >= 0 && amount < 1<<53 {
			tres[strings.ToLower(name)] = amount
		}
	}
	return tres
}

// resources is what some nodes have, as numbers that can be added up.
type resources struct {
	cpus, memory   int64
	gres, licenses []cluster.Resource
}

// resources reads the list of a node, a cluster or a reservation. An absurd one counts as empty.
func (names tresNames) resources(list string) resources {
	listed, _ := history.ResourcesOf(names.named(list))
	r := resources{cpus: listed.CPUs.Or(0), memory: listed.Memory.Or(0)}
	r.gres, _ = cluster.ParseResources(listed.Gres) // Both were just written from such lists.
	r.licenses, _ = cluster.ParseResources(listed.Licenses)
	return r
}
