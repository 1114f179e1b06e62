package output

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/units"
)

// managerLimits maps the keys of scontrol show assoc_mgr to those of sacctmgr.
var managerLimits = map[string]string{
	"MaxWallPJ": "MaxWall", "MaxTRESPJ": "MaxTRES", "MaxTRESPN": "MaxTRESPerNode",
	"MaxTRESMinsPJ": "MaxTRESMins", "MinTRESPJ": "MinTRES",
}

var (
	limitKey = regexp.MustCompile(`^(Grp|Max|Min)`)
	// inBraces opens or closes one user's or account's figures under a QOS.
	inBraces = strings.NewReplacer("={", " ", "}", " ")
)

func (c *Cluster) readManager(content io.Reader, name string) error {
	return eachRecord(content, name, []string{"ClusterName=", "QOS="}, func(text string) error {
		text, _, _ = strings.Cut(text, " Comment=")
		r := c.parse(inBraces.Replace(text))
		if r.has("ClusterName") {
			return c.addManagedAssociation(r)
		}
		return c.addManagedQOS(r)
	})
}

func (c *Cluster) addManagedAssociation(r *record) error {
	const sharesKey, usageKey = "SharesRaw/Norm/Level/Factor", "UsageRaw/Norm/Efctv"
	r.require("Account", sharesKey, usageKey, "MaxWallPJ")
	key := associationKey{r.text("Account"), nameOf(r.text("UserName")), r.text("Partition")}
	_, listed := c.places[key]
	association := c.association(key)
	association.Default = strings.EqualFold(r.text("DefAssoc"), "yes")
	shares, _, _ := strings.Cut(r.text(sharesKey), "/")
	billing, _, _ := strings.Cut(r.text(usageKey), "/")
	used := spentIn(r)
	used.billing = r.real(usageKey, billing)
	c.usage[key] = used
	if listed && c.ownLimits {
		return r.err
	}
	settings := limitsIn(r)
	settings.pairs = append(settings.pairs, pair{"Fairshare", shares}, pair{"Parent", nameOf(r.text("ParentAccount"))})
	if priority := r.text("Priority"); priority != "0" && priority != "4294967295" {
		settings.pairs = append(settings.pairs, pair{"Priority", priority})
	}
	return c.assignAll(association, settings)
}

// addManagedQOS stands in for sacctmgr, which also gives flags, preemption and the limits of users who have no jobs.
func (c *Cluster) addManagedQOS(r *record) error {
	qos := &cluster.QOS{Name: nameOf(r.text("QOS"))}
	if c.qosUsage == nil {
		c.qosUsage = map[string]usage{}
	}
	c.qosUsage[qos.Name] = spentIn(r)
	if slices.ContainsFunc(c.QOS, func(known cluster.QOS) bool { return known.Name == qos.Name }) {
		return r.err
	}
	c.Remarks.Count(1, "QOS record", "read without sacctmgr show qos, so without flags, usage factor or preemption")
	r.require("Priority")
	settings := limitsIn(r)
	settings.pairs = append(settings.pairs, pair{"Priority", r.text("Priority")})
	err := c.assignAll(qos, settings)
	c.Add(qos)
	return err
}

// spentIn reads the minutes in brackets beside GrpWall and GrpTRESMins, as in cpu=N(337).
func spentIn(r *record) usage {
	seconds := func(key, item string) float64 {
		_, minutes, _ := strings.Cut(strings.TrimSuffix(item, ")"), "(")
		return min(r.real(key, minutes)*units.Minute, 1<<52)
	}
	used := usage{wall: seconds("GrpWall", r.text("GrpWall")), spent: cluster.TRES{}}
	for _, item := range cluster.SplitWords(r.text("GrpTRESMins")) {
		if name, amount, _ := strings.Cut(item, "="); name != "energy" {
			used.spent[strings.ToLower(name)] = int64(seconds("GrpTRESMins", amount))
		}
	}
	return used
}

// limitsIn returns a record's limits without the use beside them: 7(3) is 7, and N(3) is no limit.
func limitsIn(r *record) *record {
	limits := &record{err: r.err}
	for _, p := range r.pairs {
		if !limitKey.MatchString(p.key) {
			continue
		}
		var amounts []string
		for item := range strings.SplitSeq(p.value, ",") {
			if amount := nameOf(item); amount != "" && amount != "N" && !strings.HasSuffix(amount, "=N") {
				amounts = append(amounts, amount)
			}
		}
		if other, differs := managerLimits[p.key]; differs {
			p.key = other
		}
		if len(amounts) > 0 && !limits.has(p.key) {
			limits.pairs = append(limits.pairs, pair{p.key, strings.Join(amounts, ",")})
		}
	}
	return limits
}
