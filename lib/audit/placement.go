package audit

import (
	"slices"
	"strings"
)

// place finds a run's nodes, and checks that the job may use them.
func (a *auditor) place(r *run, partitions []string) error {
	j := r.job
	if !r.resized {
		a.checkAmounts(r)
	}
	if len(a.nodes) == 0 {
		return nil
	}
	if r.Nodelist == "" {
		a.skip("the nodes of jobs that have no nodelist")
		return nil
	}
	nodes, unknown, err := a.find(r.Nodelist)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		a.report(Placement, j, r.Start, "runs on %s, which the machine lacks", unknown[0])
		return nil
	}
	r.nodes = nodes
	if r.resized {
		return nil
	}
	if int64(len(nodes)) < j.Nodes.Or(1) {
		a.report(Placement, j, r.Start, "gets %d of its %s nodes", len(nodes), j.Nodes)
	}
	if j.Reservation == "" && !a.liesInOne(nodes, partitions) {
		a.report(Placement, j, r.Start, "runs outside partition %s", strings.Join(partitions, ","))
	}
	a.checkConstraint(r)
	a.checkSwitches(r)
	a.checkGroups(r)
	return a.checkNamedNodes(r)
}

// liesInOne is also true where a partition is not the machine's, since nothing is known of it.
func (m *machine) liesInOne(nodes []*node, partitions []string) bool {
	return len(partitions) == 0 || slices.ContainsFunc(partitions, func(name string) bool {
		p := m.partitions[name]
		return p == nil || !slices.ContainsFunc(nodes, func(n *node) bool { return !p.nodes[n] })
	})
}

func (a *auditor) checkNamedNodes(r *run) error {
	required, _, err := a.find(r.job.RequiredNodes)
	if err != nil {
		return err
	}
	for _, n := range required {
		if !slices.Contains(r.nodes, n) {
			a.report(Placement, r.job, r.Start, "lacks its required node %s", n.name)
		}
	}
	excluded, _, err := a.find(r.job.ExcludedNodes)
	for _, n := range excluded {
		if slices.Contains(r.nodes, n) {
			a.report(Placement, r.job, r.Start, "runs on its excluded node %s", n.name)
		}
	}
	return err
}

// checkConstraint accepts what the job prefers in place of its constraint, as Slurm does.
func (a *auditor) checkConstraint(r *run) {
	j := r.job
	if n := a.firstUnfit(r.nodes, j.Constraint); n != nil && (j.Prefer == "" || a.firstUnfit(r.nodes, j.Prefer) != nil) {
		a.report(Placement, j, r.Start, "runs on %s, which does not meet its constraint %s", n.name, j.Constraint)
	}
}

// firstUnfit returns a node that is known not to meet a constraint, or nil.
func (a *auditor) firstUnfit(nodes []*node, constraint string) *node {
	if constraint == "" {
		return nil
	}
	either := strings.Contains(constraint, "|")
	if strings.ContainsAny(constraint, "[(*") || either && strings.ContainsAny(constraint, "&,") {
		a.skip("constraints with counts, brackets or both operators")
		return nil
	}
	wanted := strings.FieldsFunc(constraint, func(c rune) bool { return strings.ContainsRune("&|,", c) })
	for _, n := range nodes {
		lacks := func(feature string) bool { return !n.features.Has(feature) }
		if !slices.ContainsFunc(wanted, n.features.Has) || !either && slices.ContainsFunc(wanted, lacks) {
			return n
		}
	}
	return nil
}
