package calibrate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const defaultQOS = "normal"

// fitCaps tries the caps on every user one at a time, and then those on single users and accounts together.
func (s *search) fitCaps() error {
	const maxGeneral = 2
	if s.limitsAreDormant() {
		return nil
	}
	if err := s.fitEnforcement(); err != nil {
		return err
	}
	var general, personal []evidence.Cap
	for _, c := range s.likelyCaps {
		switch {
		case s.best.hasCap(c):
		case c.IsPersonal():
			personal = append(personal, c)
		case len(general) < maxGeneral:
			general = append(general, c)
		}
	}
	var candidates []candidate
	for _, c := range general {
		candidates = append(candidates, s.withCaps(c))
	}
	if _, err := s.try(trace.AboutLimits, candidates...); err != nil {
		return err
	}
	personal = slices.DeleteFunc(personal, s.best.hasCap)
	if len(personal) == 0 {
		return nil
	}
	_, err := s.try(trace.AboutLimits, s.withCaps(personal...))
	return err
}

// fitEnforcement tries the limits that the accounting database holds, where no slurm.conf says whether they apply.
func (s *search) fitEnforcement() error {
	if settings := s.best.machine().Settings.Effective(""); settings.Enforces("limits") {
		return nil
	}
	c := candidate{model: s.best, text: "the limits of the QOS and associations are enforced"}
	c.enforces = true
	_, err := s.try(trace.AboutLimits, c)
	return err
}

// refitCaps tries caps again once the order is known, if replays are cheap. A true cap may not have helped before.
func (s *search) refitCaps() error {
	if s.runner.draws == 1 && s.runner.affords() < plenty {
		return nil
	}
	return s.fitCaps()
}

func (s *search) withCaps(caps ...evidence.Cap) candidate {
	c := candidate{model: s.best}
	c.caps = slices.Concat(c.caps, caps)
	var texts []string
	for _, one := range caps {
		texts = append(texts, fmt.Sprintf("%s for %s", one.Amount(), one.Owner()))
	}
	c.text = "at most " + remark.List(texts)
	return c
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
		machine.QOS = []cluster.QOS{{Name: defaultQOS}}
		for _, name := range h.qosNames {
			if name != defaultQOS {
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

// applyCaps writes each cap where Slurm keeps such a one. A limit that the machine sets stays.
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
	name := strings.ToLower(cmp.Or(c.QOS, defaultQOS))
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
