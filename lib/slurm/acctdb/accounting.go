package acctdb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// accounting is the QOS and associations, by id. Deleted ones are kept, because old jobs name them.
type accounting struct {
	qos          map[int64]*qosRow
	associations map[int64]*associationRow
	assigner     slurmconf.Assigner
}

type qosRow struct {
	cluster.QOS
	wanted bool // It is not deleted, or a job names it.
}

type associationRow struct {
	cluster.Association
	wanted bool
	ranAs  cluster.Words // The QOS under which its jobs ran.
}

// The columns that hold a plain value, each with sacctmgr's key for it. The later ones are from before TRES.
var (
	sharedLimits = strings.Fields(`priority=Priority grp_jobs=GrpJobs grp_jobs_accrue=GrpJobsAccrue
		grp_submit_jobs=GrpSubmitJobs grp_wall=GrpWall min_prio_thresh=MinPrioThreshold grp_tres=GrpTRES
		grp_tres_mins=GrpTRESMins grp_tres_run_mins=GrpTRESRunMins max_tres_pj=MaxTRES max_tres_pn=MaxTRESPerNode
		max_tres_mins_pj=MaxTRESMins grp_cpus=GrpCPUs grp_mem=GrpMem grp_nodes=GrpNodes grp_cpu_mins=GrpCPUMins
		grp_cpu_run_mins=GrpCPURunMins max_cpus_pj|max_cpus_per_job=MaxCPUs max_nodes_pj|max_nodes_per_job=MaxNodes
		max_cpu_mins_pj|max_cpu_mins_per_job=MaxCPUMins max_wall_pj|max_wall_duration_per_job=MaxWall`)
	qosLimits = slices.Concat(sharedLimits, strings.Fields(`usage_factor=UsageFactor usage_thres=UsageThreshold
		limit_factor=LimitFactor grace_time=GraceTime preempt_exempt_time=PreemptExemptTime min_tres_pj=MinTRES
		max_jobs_per_user=MaxJobsPU max_jobs_accrue_pu=MaxJobsAccruePU max_submit_jobs_per_user=MaxSubmitPU
		max_jobs_pa=MaxJobsPA max_jobs_accrue_pa=MaxJobsAccruePA max_submit_jobs_pa=MaxSubmitPA max_tres_pu=MaxTRESPU
		max_tres_pa=MaxTRESPA max_tres_run_mins_pu=MaxTRESRunMinsPU max_tres_run_mins_pa=MaxTRESRunMinsPA
		max_cpus_per_user=MaxCPUsPerUser max_nodes_per_user=MaxNodesPerUser min_cpus_per_job=MinCPUs`))
	associationLimits = slices.Concat(sharedLimits, strings.Fields(`shares=Fairshare max_jobs=MaxJobs
		max_jobs_accrue=MaxJobsAccrue max_submit_jobs=MaxSubmitJobs max_tres_run_mins=MaxTRESRunMins`))

	qosFlags = strings.Fields(`PartitionMinNodes PartitionMaxNodes PartitionTimeLimit EnforceUsageThreshold NoReserve
		RequiresReservation DenyOnLimit OverPartQOS NoDecay UsageFactorSafe Relative`)
	preemptModes = []string{0: "SUSPEND", 1: "REQUEUE", 3: "CANCEL", 4: "OFF", 13: "PRIORITY", 14: "WITHIN", 15: "GANG"}
)

func withLimits(columns, limits []string) []string {
	for _, limit := range limits {
		column, _, _ := strings.Cut(limit, "=")
		columns = append(columns, column)
	}
	return columns
}

func (h *reader) assignLimits(record cluster.Part, limits []string, c cells) error {
	for _, limit := range limits {
		_, key, _ := strings.Cut(limit, "=")
		value := c.text()
		switch n := toNumber(value); {
		case strings.Contains(key, "TRES"):
			value = slurmconf.FormatTRES(h.tres.named(value))
		case n < 0 || n == noValue || n == infinite:
			continue
		case key == "PreemptExemptTime" && value != "":
			value += "s"
		}
		if value == "" {
			continue
		}
		if err := h.accounting.assigner.Assign(record, key, value); err != nil {
			return err
		}
	}
	return nil
}

func (h *reader) readQOS() error {
	t, err := h.table("qos_table")
	if err != nil {
		return err
	}
	h.accounting.qos = map[int64]*qosRow{}
	victims := map[*qosRow]string{}
	columns := withLimits([]string{"id", "name", "deleted", "flags", "preempt_mode", "preempt"}, qosLimits)
	err = h.scan(t, columns, "ORDER BY id", func(c cells) error {
		q := new(qosRow)
		h.accounting.qos[c.number()] = q
		q.Name, q.wanted = c.text(), c.number() == 0
		flags := strings.Join(flagNames(c.number(), qosFlags), ",")
		modes := strings.Join(flagNames(c.number(), preemptModes), ",")
		victims[q] = c.text()
		assigner := &h.accounting.assigner
		err := cmp.Or(assigner.Assign(&q.QOS, "Flags", flags), assigner.Assign(&q.QOS, "PreemptMode", modes),
			h.assignLimits(&q.QOS, qosLimits, c))
		if err != nil {
			return fmt.Errorf("QOS %s: %w", q.Name, err)
		}
		return nil
	})
	for q, list := range victims {
		q.Preempt = h.accounting.qosNames(list)
	}
	return err
}

// qosNames spells a list of ids, signs kept.
func (a *accounting) qosNames(list string) (names cluster.Words) {
	for _, signed := range ids(list) {
		id := strings.TrimLeft(signed, "+-")
		if q := a.qos[toNumber(id)]; q != nil && q.wanted {
			names = append(names, signed[:len(signed)-len(id)]+q.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (h *reader) readAssociations() error {
	t, err := h.clusterTable("assoc")
	if err != nil {
		return err
	}
	h.accounting.associations = map[int64]*associationRow{}
	columns := []string{
		"id_assoc", "deleted", "acct", "user", "partition", "parent_acct", "is_def", "def_qos_id", "qos", "delta_qos",
	}
	err = h.scan(t, withLimits(columns, associationLimits), "ORDER BY id_assoc", func(c cells) error {
		a := new(associationRow)
		h.accounting.associations[c.number()] = a
		a.wanted = c.number() == 0
		a.Account = c.text()
		a.User = c.text()
		a.Partition = c.text()
		a.Parent = c.text()
		a.Default = c.number() == 1 && a.User != "" && a.wanted
		a.DefaultQOS = strings.Join(h.accounting.qosNames(c.text()), "")
		if own, delta := c.text(), c.text(); len(ids(own)) > 0 {
			a.QOS = h.accounting.qosNames(own)
		} else {
			a.QOS = h.accounting.qosNames(delta)
		}
		if a.Parent == cluster.RootAccount || a.User != "" {
			a.Parent = ""
		}
		if err := h.assignLimits(&a.Association, associationLimits, c); err != nil {
			return fmt.Errorf("association %s/%s: %w", a.Account, a.User, err)
		}
		return nil
	})
	h.accounting.assigner.Report(h.Remarks)
	return err
}

// owner returns the names behind a job's ids, and keeps their records. A user without an association is a number.
func (a *accounting) owner(associationID, qosID, uid int64, ran bool) (user, account, qos string) {
	if q := a.qos[qosID]; q != nil {
		qos, q.wanted = q.Name, true
	}
	association := a.associations[associationID]
	if association == nil || association.User == "" {
		return strconv.FormatInt(uid, 10), "", qos
	}
	association.wanted = true
	if ran && qos != "" && !association.ranAs.Has(qos) {
		association.ranAs = append(association.ranAs, qos)
	}
	return association.User, association.Account, qos
}

func (a *accounting) qosRecords() (records []cluster.QOS) {
	for _, id := range slices.Sorted(maps.Keys(a.qos)) {
		if a.qos[id].wanted {
			records = append(records, a.qos[id].QOS)
		}
	}
	return records
}

// associationRecords lists the wanted associations, each after the accounts above it.
func (a *accounting) associationRecords(remarks *remark.Log) (records []cluster.Association) {
	order := slices.Sorted(maps.Keys(a.associations))
	accounts := map[string]cluster.Association{}
	for _, id := range order {
		if row := a.associations[id]; row.User == "" {
			accounts[row.Account] = row.Association
		}
	}
	allowed := map[string]cluster.Words{} // By account, once it is listed.
	var list func(name string) cluster.Words
	list = func(name string) cluster.Words {
		if _, listed := allowed[name]; !listed {
			allowed[name] = nil
			account := accounts[name]
			account.Account = name
			allowed[name] = inherit(list(cmp.Or(account.Parent, cluster.RootAccount)), account.QOS)
			records = append(records, account)
		}
		return allowed[name]
	}
	for _, id := range order {
		row := a.associations[id]
		if !row.wanted {
			continue
		}
		if inherited := list(row.Account); row.User != "" {
			own := inherit(inherited, row.QOS)
			for _, qos := range row.ranAs {
				if len(own) > 0 && !own.Has(qos) {
					remarks.Count(1, "association", "given back a QOS that its jobs ran under, and that it has since lost")
					own = append(own, qos)
					row.QOS = own
				}
			}
			records = append(records, row.Association)
		}
	}
	return records
}

// inherit returns the QOS that an association may use, given its parent's.
func inherit(parent, own cluster.Words) cluster.Words {
	allowed := slices.Clone(parent)
	for _, signed := range own {
		name := strings.TrimLeft(signed, "+-")
		if name == signed {
			return slices.Clone(own)
		}
		allowed = slices.DeleteFunc(allowed, func(held string) bool { return held == name })
		if signed[0] == '+' {
			allowed = append(allowed, name)
		}
	}
	return allowed
}
