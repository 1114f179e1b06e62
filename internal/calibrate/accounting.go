package calibrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// likelyLimits returns the caps on every user one at a time, and those on single users and accounts together.
func (m *model) likelyLimits() (limits []conclusion) {
	const (
		maxGeneral = 2
		minShare   = 0.01 // Of all waiting. A cap that explains less is not worth a replay.
	)
	if m.limitsAreDormant() {
		return nil
	}
	// The accounting database may hold limits, while no slurm.conf says whether they apply.
	if settings := m.machine().Settings.Effective(""); !settings.Enforces("limits") {
		limits = append(limits, conclusion{subject: trace.AboutLimits, text: "the limits of the QOS and associations are enforced",
			apply: func(m *model) { m.enforces = true }})
	}
	var general int
	var personal []evidence.Cap
	for _, c := range m.evidence.Caps() {
		switch {
		case float64(c.Waiting()) < minShare*float64(m.evidence.Waiting()):
		case c.IsPersonal():
			personal = append(personal, c)
		case general < maxGeneral:
			general++
			limits = append(limits, capping(c))
		}
	}
	if len(personal) > 0 {
		limits = append(limits, capping(personal...))
	}
	return limits
}

func capping(caps ...evidence.Cap) conclusion {
	var texts []string
	for _, c := range caps {
		texts = append(texts, fmt.Sprintf("%s for %s", c.Amount(), c.Owner()))
	}
	return conclusion{subject: trace.AboutLimits, text: "at most " + remark.List(texts), local: true, apply: func(m *model) { m.addCaps(caps) }}
}

func (m *model) addCaps(caps []evidence.Cap) {
	for _, c := range caps {
		for _, r := range c.Pressed {
			m.capped[r] = true
		}
		if !m.hasCap(c) {
			m.caps = append(m.caps, c)
		}
	}
}

// limitsAreDormant reports whether the site's slurm.conf is known and does not enforce limits, so that there can be no cap.
func (h *history) limitsAreDormant() bool {
	settings := h.given.Settings.Effective("")
	return !h.hardwareIsVague() && h.setsOrder() && !settings.Enforces("limits")
}

// hasCap reports whether a cap on every user that was concluded already covers this one.
func (m *model) hasCap(c evidence.Cap) bool {
	return slices.ContainsFunc(m.caps, func(kept evidence.Cap) bool {
		same := kept.Owner() == c.Owner() || !kept.IsPersonal() && c.User != ""
		return same && kept.Measure == c.Measure && kept.Limit <= c.Limit
	})
}

// nameQueues gives the machine the QOS and partitions that jobs name, if it has none, so that a what-if can change them.
func (h *history) nameQueues(machine *cluster.Machine) {
	if len(machine.QOS) == 0 {
		machine.QOS = []cluster.QOS{{Name: cluster.NormalQOS}}
		for _, name := range h.qosNames {
			if name != cluster.NormalQOS {
				machine.QOS = append(machine.QOS, cluster.QOS{Name: name})
			}
		}
	}
	if len(machine.Partitions) == 0 {
		for i, name := range h.partitionNames {
			machine.Partitions = append(machine.Partitions, cluster.Partition{Name: name, Nodes: cluster.AllNodes, Default: i == 0})
		}
	}
	if !h.limitsAreDormant() && len(machine.Associations) == 0 {
		enforceLimits(machine.Settings)
	}
}

func enforceLimits(settings *cluster.Settings) {
	if effective := settings.Effective(""); !effective.Enforces("limits") {
		settings.AccountingStorageEnforce = slices.Concat(settings.AccountingStorageEnforce, cluster.Words{"limits"})
	}
}

// applyCaps writes each cap as a limit of a QOS or an association. A limit that the machine sets stays.
func (m *model) applyCaps(machine *cluster.Machine) {
	if m.enforces || len(m.caps) > 0 {
		enforceLimits(machine.Settings)
	}
	for _, c := range m.caps {
		if !c.IsPersonal() {
			qos := qosFor(machine, c)
			setCap(c, &qos.MaxJobsPerUser, &qos.MaxTRESPerUser)
			continue
		}
		m.addAssociations(machine)
		for i := range machine.Associations {
			a := &machine.Associations[i]
			if a.User == c.User && strings.EqualFold(a.Account, cmp.Or(c.Account, cluster.RootAccount)) {
				setCap(c, &a.GrpJobs, &a.GrpTRES)
			}
		}
	}
}

// qosFor returns the QOS that holds a cap on each user: the jobs' own, or the partition's, which it adds if need be.
func qosFor(machine *cluster.Machine, c evidence.Cap) *cluster.QOS {
	name := strings.ToLower(cmp.Or(c.QOS, cluster.NormalQOS))
	for i := range machine.Partitions {
		if p := &machine.Partitions[i]; p.Name == c.Partition {
			p.QOS = cmp.Or(p.QOS, strings.ToLower(p.Name)+"_limits")
			name = p.QOS
		}
	}
	at := slices.IndexFunc(machine.QOS, func(q cluster.QOS) bool { return strings.EqualFold(q.Name, name) })
	if at < 0 {
		at = len(machine.QOS)
		machine.QOS = append(machine.QOS, cluster.QOS{Name: name})
	}
	return &machine.QOS[at]
}

func setCap(c evidence.Cap, jobs *opt.Int, tres *cluster.TRES) {
	if c.Measure == evidence.Jobs {
		*jobs = opt.Of(jobs.Or(c.Limit))
		return
	}
	limits := cluster.TRES{map[evidence.Measure]string{evidence.CPUs: "cpu", evidence.GPUs: "gres/gpu"}[c.Measure]: c.Limit}
	maps.Copy(limits, *tres)
	*tres = limits
}

// addAssociations gives a machine that has none those of the history's jobs and earlier usage, with one share each.
func (h *history) addAssociations(machine *cluster.Machine) {
	if len(machine.Associations) > 0 {
		return
	}
	seen := map[[2]string]bool{{cluster.RootAccount, ""}: true}
	add := func(account, user string) {
		for _, key := range [][2]string{{cmp.Or(account, cluster.RootAccount), ""}, {cmp.Or(account, cluster.RootAccount), user}} {
			if !seen[key] {
				seen[key] = true
				machine.Associations = append(machine.Associations, cluster.Association{Account: key[0], User: key[1]})
			}
		}
	}
	for _, job := range h.jobs {
		add(job.Account, job.User)
	}
	for _, usage := range machine.Usage {
		add(usage.Account, usage.User)
	}
}
