package output

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

type associationKey struct{ account, user, partition string }

// usage is decayed, and includes all that lies below the association.
type usage struct {
	billing, wall float64
	spent         cluster.TRES // Seconds that count against GrpTRESMins.
}

// add adds another usage so many times.
func (u usage) add(other usage, times int64) usage {
	sum := usage{u.billing + float64(times)*other.billing, u.wall + float64(times)*other.wall, maps.Clone(u.spent)}
	for name, seconds := range other.spent {
		if sum.spent == nil {
			sum.spent = cluster.TRES{}
		}
		sum.spent[name] += times * seconds
	}
	return sum
}

// accounts indexes the machine's associations, which several outputs each describe in part.
type accounts struct {
	places   map[associationKey]int
	usage    map[associationKey]usage
	qosUsage map[string]usage
	// ownLimits means that sacctmgr has given each association only the limits that are set on it.
	ownLimits bool
}

// association returns the record of that key, which it adds if need be. The pointer is good until the next call.
func (c *Cluster) association(key associationKey) *cluster.Association {
	if c.places == nil {
		c.places, c.usage = map[associationKey]int{}, map[associationKey]usage{}
	}
	if _, known := c.places[key]; !known {
		c.places[key] = len(c.Associations)
		c.Add(&cluster.Association{Account: key.account, User: key.user, Partition: key.partition})
	}
	return &c.Associations[c.places[key]]
}

// Enrol gives a user an association for the account and partitions, and reports whether they had none.
func (c *Cluster) Enrol(account, user, partitions string) bool {
	for _, partition := range append(cluster.SplitWords(partitions), "") {
		if _, known := c.places[associationKey{account, user, partition}]; known {
			return false
		}
	}
	c.association(associationKey{account: account})
	c.association(associationKey{account: account, user: user})
	return true
}

// TrustLimits notes that the associations read so far have all their own limits, and no others.
func (c *Cluster) TrustLimits() { c.ownLimits = true }

// AllowUnknownQOS opens every QOS to the associations for which the output gave no list, of their own or above them.
func (c *Cluster) AllowUnknownQOS() {
	var all cluster.Words
	for _, qos := range c.QOS {
		all = append(all, qos.Name)
	}
	for i := range c.Associations {
		if !c.inheritsQOS(i) {
			c.Associations[i].QOS = all
		}
	}
}

func (c *Cluster) inheritsQOS(place int) bool {
	for range c.Associations { // A tree is no deeper than that.
		association := &c.Associations[place]
		if len(association.QOS) > 0 {
			return true
		}
		above, known := c.places[parentOf(association)]
		if !known || above == place {
			return false
		}
		place = above
	}
	return false
}

// parentOf returns the key of the account above an association. That of the root is its own.
func parentOf(a *cluster.Association) associationKey {
	if a.User == "" {
		return associationKey{account: cmp.Or(a.Parent, cluster.RootAccount)}
	}
	return associationKey{account: a.Account}
}

// settleUsage gives each user their usage, and each account what is left of its own: that of users who have gone.
func (c *Cluster) settleUsage() {
	own := map[associationKey]usage{}
	for _, a := range c.Associations {
		key, above := associationKey{a.Account, a.User, a.Partition}, parentOf(&a)
		used := c.usage[key]
		own[key] = own[key].add(used, 1)
		if above != key {
			own[above] = own[above].add(used, -1)
		}
	}
	for _, a := range c.Associations {
		key := associationKey{a.Account, a.User, a.Partition}
		const rounding = 1e-4 // Of the figures that were subtracted.
		if used := own[key]; used.billing >= 1 && used.billing > rounding*c.usage[key].billing {
			c.addUsage(cluster.Usage{Account: a.Account, User: a.User, Partition: a.Partition}, used)
		}
	}
	for _, qos := range c.QOS {
		if used := c.qosUsage[qos.Name]; used.wall > 0 && (len(qos.GrpTRESMins) > 0 || qos.GrpWall.IsSet()) {
			c.addUsage(cluster.Usage{QOS: qos.Name}, used)
		}
	}
}

func (c *Cluster) addUsage(record cluster.Usage, used usage) {
	record.Start = c.Time.Or(0)
	record.End = c.Time.Or(0)
	record.WallSeconds = int64(math.Round(max(0, used.wall)))
	record.TRESSeconds = cluster.TRES{"billing": int64(math.Round(used.billing))}
	record.Spent = used.spent
	maps.DeleteFunc(record.Spent, func(_ string, seconds int64) bool { return seconds <= 0 })
	c.Add(&record)
}

func (r *record) real(key, text string) float64 {
	x, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if err != nil || !(x >= 0 && x < 1<<53) {
		r.fail(key, fmt.Errorf("%.40q is not an amount of usage", text))
		return 0
	}
	return x
}

func (c *Cluster) addShareObject(o *object) error {
	r := o.translate(translation{
		"Name":      "name",
		"Parent":    "parent",
		"Partition": "partition",
		"rawshares": "shares",
		"rawusage":  "usage",
	})
	if cluster.SplitWords((*o)["type"]).Has("USER") {
		return c.addShare(associationKey{r.text("Parent"), r.text("Name"), r.text("Partition")}, "", r)
	}
	return c.addShare(associationKey{account: r.text("Name")}, r.text("Parent"), r)
}

func (c *Cluster) addShare(key associationKey, parent string, r *record) error {
	if key.account == "" {
		return errors.New("the account is missing")
	}
	association := c.association(key)
	c.usage[key] = usage{billing: r.real("rawusage", r.text("rawusage"))}
	return cmp.Or(r.err, c.assigner.Assign(association, "Fairshare", r.text("rawshares")),
		c.assigner.Assign(association, "Parent", parent))
}

var associationPaths = translation{
	"Parent": "parent_account", "Fairshare": "shares_raw", "Priority": "priority",
	"QOS": "qos|QOS", "DefaultQOS": "default/qos",
	"GrpJobs": "max/jobs/per/count", "GrpJobsAccrue": "max/jobs/per/accruing", "GrpSubmitJobs": "max/jobs/per/submitted",
	"GrpTRES": "max/tres/total", "GrpTRESMins": "max/tres/group/minutes", "GrpTRESRunMins": "max/tres/group/active",
	"GrpWall": "max/per/account/wall_clock", "MaxJobs": "max/jobs/active", "MaxJobsAccrue": "max/jobs/accruing",
	"MaxSubmitJobs": "max/jobs/total", "MaxTRESMins": "max/tres/minutes/per/job", "MaxTRES": "max/tres/per/job",
	"MaxTRESPerNode": "max/tres/per/node", "MaxWall": "max/jobs/per/wall_clock", "MinPrioThreshold": "min/priority_threshold",
}

func (c *Cluster) addAssociationObject(o *object) error {
	// slurmrestd lists those of every cluster in the database.
	other := (*o)["cluster"]
	if c.Name() == "" && other != "" {
		c.name = other
		c.Remarks.Sayf("nothing names the cluster, so it is taken to be %s, the first that has associations", other)
	}
	if other != "" && !strings.EqualFold(other, c.Name()) {
		return nil
	}
	if (*o)["account"] == "" {
		return errors.New("the account is missing")
	}
	association := c.association(associationKey{(*o)["account"], (*o)["user"], (*o)["partition"]})
	association.Default = (*o)["is_default"] == "YES" || (*o)["is_default"] == "1"
	return c.assignAll(association, o.translate(associationPaths))
}

var qosPaths = translation{
	"Name": "name", "Priority": "priority", "Flags": "flags", "UsageFactor": "usage_factor", "GraceTime": "limits/grace_time",
	"Preempt": "preempt/list", "PreemptMode": "preempt/mode",
	"LimitFactor": "limits/factor", "UsageThreshold": "usage_threshold",
	"GrpJobs": "limits/max/active_jobs/count", "GrpJobsAccrue": "limits/max/active_jobs/accruing",
	"GrpSubmitJobs": "limits/max/jobs/count",
	"GrpTRES":       "limits/max/tres/total", "GrpTRESMins": "limits/max/tres/minutes/total",
	"GrpTRESRunMins": "limits/max/tres/minutes/per/qos",
	"GrpWall":        "limits/max/wall_clock/per/qos", "MaxWall": "limits/max/wall_clock/per/job",
	"MaxJobsPU": "limits/max/jobs/active_jobs/per/user", "MaxJobsPA": "limits/max/jobs/active_jobs/per/account",
	"MaxJobsAccruePU": "limits/max/accruing/per/user", "MaxJobsAccruePA": "limits/max/accruing/per/account",
	"MaxSubmitPU": "limits/max/jobs/per/user", "MaxSubmitPA": "limits/max/jobs/per/account",
	"MaxTRES": "limits/max/tres/per/job", "MaxTRESPerNode": "limits/max/tres/per/node",
	"MaxTRESMins": "limits/max/tres/minutes/per/job",
	"MaxTRESPU":   "limits/max/tres/per/user", "MaxTRESPA": "limits/max/tres/per/account",
	"MaxTRESRunMinsPU": "limits/max/tres/minutes/per/user", "MaxTRESRunMinsPA": "limits/max/tres/minutes/per/account",
	"MinTRES": "limits/min/tres/per/job", "MinPrioThreshold": "limits/min/priority_threshold",
}

var qosFlagSpellings = map[string]string{
	"NOT_SET": "", "PARTITION_QOS": "",
	"PARTITION_MINIMUM_NODE": "PartitionMinNodes", "PARTITION_MAXIMUM_NODE": "PartitionMaxNodes",
	"REQUIRED_RESERVATION": "RequiresReservation", "DENY_LIMIT": "DenyOnLimit", "OVERRIDE_PARTITION_QOS": "OverPartQOS",
}

func (c *Cluster) addQOSObject(o *object) error {
	if slices.Contains(cluster.SplitWords((*o)["flags"]), "DELETED") {
		return nil
	}
	(*o)["flags"] = strings.ReplaceAll(respell((*o)["flags"], qosFlagSpellings), "_", "")
	(*o)["preempt/mode"] = respell((*o)["preempt/mode"], map[string]string{"DISABLED": ""})
	r := o.translate(qosPaths)
	r.require("Name")
	qos := &cluster.QOS{PreemptExemptTime: opt.Positive(r.value("exempt_time", (*o)["preempt/exempt_time"], parseNumber).Or(0))}
	err := c.assignAll(qos, r)
	c.Add(qos)
	return err
}
