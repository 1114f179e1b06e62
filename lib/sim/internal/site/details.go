package site

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Why a job waits, in Slurm's words.
const (
	ReasonResources   = "Resources"
	ReasonPriority    = "Priority"
	ReasonUnavailable = "ReqNodeNotAvail"
	ReasonReservation = "Reservation"
	ReasonLicenses    = "Licenses"

	partitionTimeLimit = "PartitionTimeLimit"
	partitionNodeLimit = "PartitionNodeLimit"
	partitionDown      = "PartitionDown"
	partitionInactive  = "PartitionInactive"
)

// JobDesc is what a job asks for. Jobs whose descriptions are equal are scheduled alike, but for their ids and times.
type JobDesc struct {
	resources
	User, Licenses           string
	account, partitions, qos string
	groups                   string
	hasDeadline              bool
	timeLimit, timeMin       opt.Int
	unlimited                bool // It asked for no time limit, so it gets no default.
	Nice, FixedPriority      opt.Int
	InReservation            bool
	AdminLimit               bool // An administrator has set its time limit, so no other limit on time applies.
	// Accepted means that Slurm had taken the job before a warm start, so what only bars submissions does not apply.
	Accepted bool
}

// Describe returns the description of a request.
func (s *Site) Describe(r *trace.Job) JobDesc {
	limit := WholeMinutes(opt.Positive(r.TimeLimit.Or(0)))
	return JobDesc{
		resources:     s.resourcesOf(r),
		User:          r.User,
		Licenses:      r.Licenses,
		account:       r.Account,
		partitions:    r.Partition,
		qos:           r.QOS,
		groups:        r.Groups,
		hasDeadline:   r.Deadline.IsSet(),
		timeLimit:     limit,
		timeMin:       WholeMinutes(opt.Positive(r.TimeMin.Or(0))),
		unlimited:     r.TimeLimit.IsSet() && !limit.IsSet(),
		Nice:          r.Nice,
		FixedPriority: r.FixedPriority,
		InReservation: r.Reservation != "",
	}
}

// LeastLimit returns the time that must be left until a job's deadline for it to start.
func (d *JobDesc) LeastLimit() int64 { return cmp.Or(d.timeMin, d.timeLimit).Or(units.Minute) }

// WholeMinutes rounds a limit up as Slurm does. UNLIMITED is no limit.
func WholeMinutes(limit opt.Int) opt.Int {
	if seconds, set := limit.Get(); set && seconds < units.Unlimited {
		return opt.Of((seconds + units.Minute - 1) / units.Minute * units.Minute)
	}
	return opt.Int{}
}

// Details is a JobDesc resolved against the site's partitions, QOS and defaults. Like jobs share one, so it must not
// be changed.
type Details struct {
	JobDesc
	Assoc         *priority.Assoc
	QOS           *QOS
	LicenseCounts []int64 // By the hardware's index; nil for none.
	// LicenseChoices is LicenseCounts, and after it any others that would do instead.
	LicenseChoices [][]int64
	byQOS          []*Details // Where the job names several.
	Options        []Option
	Refusal        string  // Why Slurm rejects such a job.
	refused        *Option // The one that the refusal is about, if it is about one.
}

// Option is how a job would run in one partition.
type Option struct {
	*Shape
	Partition *Partition
	Rules     *limits.Rules
	Limit     opt.Int // Absent for none.
	Span      int64   // The limit, or a year.
	MinSpan   int64   // What backfill plans for: less, if the job has a minimum time.
	LeastSpan int64   // It never starts with a shorter limit.
	Wanted    limits.Amounts
	Terms     priority.Terms
	// Preferred is the same on the nodes that the job prefers, or nil. That is tried first, and only for a start now.
	Preferred    *Option
	IsPreference bool
	Bar          string // Why the job pends for ever here.
}

// DetailsOf resolves a description against the site (_job_create).
func (s *Site) DetailsOf(desc JobDesc) (*Details, error) {
	if known := s.details[desc]; known != nil {
		return known, nil
	}
	d, err := s.detailsByQOS(desc)
	if err != nil {
		return nil, err
	}
	if len(s.details) >= maxCached {
		clear(s.details)
	}
	if d.Refusal == "" { // What is missing may be added later.
		s.details[desc] = d
	}
	return d, nil
}

func (s *Site) fill(d *Details, qos string) error {
	partitions := s.partitionsFor(d.partitions)
	if partitions == nil {
		d.Refusal = engine.InvalidPartition
		return nil
	}
	d.Assoc = s.assocFor(d.User, d.account, partitions[0].Name)
	if d.Assoc == nil {
		d.Refusal = engine.InvalidAccount
		return nil
	}
	d.QOS, d.Refusal = s.qosFor(qos, d.Assoc)
	if d.Refusal != "" {
		return nil
	}
	if exist, err := s.setLicenses(d); err != nil || !exist {
		d.Refusal = engine.InvalidLicenses
		return err
	}
	return s.addOptions(d, partitions)
}

// addOptions works a job out for each of its partitions, and refuses it if Slurm would (_valid_job_part).
func (s *Site) addOptions(d *Details, partitions []*Partition) error {
	enforce := strings.ToUpper(s.EnforcePartLimits)
	for _, part := range partitions {
		shape, err := s.shapeOf(d.resources, part)
		if err != nil {
			return err
		}
		o := Option{Shape: shape, Partition: part, Rules: s.RulesFor(d.Assoc, d.QOS, part)}
		bar := s.partitionBar(d, &o)
		barred := bar != "" && !d.Accepted
		refusal := shape.refusal
		switch {
		case barred && (enforce == "ALL" || enforce == "YES" && len(partitions) == 1):
			d.Refusal, d.refused = bar, &o
			d.Options = nil
			return nil
		case barred && s.EnforcesPartLimits(), !d.Accepted && (part.State == "inactive" || part.State == "drain"):
			refusal = cmp.Or(bar, partitionInactive)
		case !d.Accepted && !s.Since("23.02") && !s.allowsGroups(part, d.groups):
			refusal = engine.GroupNotAllowed
		case refusal == "":
			s.completeOption(d, &o, bar)
			if err := s.addPreference(d, &o); err != nil {
				return err
			}
			if bar == "" && o.Rules.DenyOnLimit && part.State == "" && !d.Accepted {
				refusal = o.Bar
			}
		}
		if refusal == "" {
			d.Options = append(d.Options, o)
		} else if d.Refusal == "" {
			d.Refusal, d.refused = refusal, &o
		}
	}
	if d.Options != nil {
		d.Refusal, d.refused = "", nil
	}
	return nil
}

// allowsGroups applies AllowGroups (validate_group).
func (s *Site) allowsGroups(part *Partition, groups string) bool {
	if len(part.AllowGroups) == 0 {
		return true
	}
	if groups == "" {
		s.remarks.Sayf("jobs that have no groups field are let into the partitions with AllowGroups")
		return true
	}
	return slices.ContainsFunc(cluster.SplitWords(groups), part.AllowGroups.Has)
}

// allowsAccount applies AllowAccounts, or without that DenyAccounts. From 23.02 they take in the accounts below a named one.
func (s *Site) allowsAccount(part *Partition, assoc *priority.Assoc) bool {
	names := func(list cluster.Words) bool {
		return list.Has(assoc.Account) || s.Since("23.02") && InAccounts(list, assoc)
	}
	if len(part.AllowAccounts) > 0 {
		return names(part.AllowAccounts)
	}
	return !names(part.DenyAccounts)
}

// partitionBar sets the option's time limit, and returns the partition's limit that the job breaks (job_limits_check).
func (s *Site) partitionBar(d *Details, o *Option) string {
	part, flags := o.Partition, d.QOS.Flags
	maxTime := WholeMinutes(part.MaxTime)
	o.Limit = d.timeLimit
	if !o.Limit.IsSet() {
		if !d.unlimited {
			o.Limit = WholeMinutes(part.DefaultTime)
		}
		if wall := WholeMinutes(o.Rules.MaxWall); wall.IsSet() && wall.Or(0) < o.Limit.Or(maxTime.Or(units.Unlimited)) {
			o.Limit = wall
		}
		o.Limit = cmp.Or(o.Limit, maxTime)
	}
	if longest, capped := maxTime.Get(); capped && o.Limit.Or(0) > longest && !flags.Has("PartitionTimeLimit") && !d.AdminLimit {
		if d.timeMin.Or(longest+1) > longest && d.timeLimit.IsSet() {
			return partitionTimeLimit
		}
		o.Limit = maxTime
	}
	nodes := int64(o.MinNodes)
	tooMany := nodes > part.MaxNodes.Or(nodes) && !flags.Has("PartitionMaxNodes")
	tooFew := int64(o.MaxNodes) < part.MinNodes.Or(0) && !flags.Has("PartitionMinNodes")
	switch {
	case (tooMany || tooFew) && !s.Hardware.Flat:
		return partitionNodeLimit
	case !s.allowsAccount(part, d.Assoc):
		return engine.AccountNotAllowed
	case s.Since("23.02") && !s.allowsGroups(part, d.groups):
		return engine.GroupNotAllowed
	case !part.AllowsQOS(d.QOS.Name):
		return engine.QOSNotAllowed
	case (part.NeedsReservation || flags.Has("RequiresReservation")) && !d.InReservation:
		return ReasonReservation
	}
	return ""
}

func (s *Site) completeOption(d *Details, o *Option, bar string) {
	o.Span = min(o.Limit.Or(units.Year), units.Year)
	o.MinSpan = min(o.Span, d.timeMin.Or(o.Span))
	o.LeastSpan = o.MinSpan
	checked := o.MinSpan
	if d.AdminLimit {
		checked = min(checked, o.Rules.MaxWall.Or(checked))
	}
	if d.hasDeadline { // Backfill then plans for the whole limit, and the start cuts it short.
		o.MinSpan = o.Span
		o.LeastSpan = min(o.LeastSpan, d.LeastLimit())
	}
	o.Wanted = o.amounts
	if d.LicenseCounts != nil {
		o.Wanted = slices.Clone(o.amounts)
		s.Catalog.AddLicenses(o.Wanted, d.LicenseCounts)
	}
	switch o.Partition.State {
	case "down":
		o.Bar = partitionDown
	case "inactive":
		o.Bar = partitionInactive
	default:
		o.Bar = cmp.Or(bar, o.Rules.CheckAlone(o.Wanted, checked))
	}
	o.Terms = s.Formula.Terms(priority.Job{Assoc: d.Assoc, Partition: o.Partition.Partition, QOS: d.QOS.QOS,
		Nodes: o.sizeNodes, CPUs: o.sizeCPUs, TimeLimit: o.Span,
		TRES: o.Wanted, PartitionTRES: o.Partition.totals, TRESWeights: s.tresWeights})
}

// Stranded returns details for a job that is in the system although the machine would now refuse it.
// If it is running in a partition, it keeps what it holds. In the queue it waits until the settings change.
func (s *Site) Stranded(refused *Details, partition string) (*Details, error) {
	d := &Details{
		JobDesc:        refused.JobDesc,
		LicenseCounts:  refused.LicenseCounts,
		LicenseChoices: refused.LicenseChoices,
		QOS:            refused.QOS,
		Assoc:          cmp.Or(refused.Assoc, s.Shares.Find(refused.account, "", ""), s.Shares.Root),
	}
	if d.QOS == nil {
		d.QOS = s.addQOS(&cluster.QOS{Name: refused.qos})
	}
	first, _, _ := strings.Cut(d.partitions, ",")
	part := cmp.Or(s.partitionNamed[partition], s.partitionNamed[first])
	if part == nil {
		part = s.defaultPartitions()[0]
	}
	shape, err := s.shapeOf(d.resources, part)
	if err != nil {
		return nil, err
	}
	d.Options = []Option{{Shape: shape, Partition: part, Rules: s.RulesFor(d.Assoc, d.QOS, part)}}
	s.partitionBar(d, &d.Options[0])
	s.completeOption(d, &d.Options[0], refused.Refusal)
	return d, nil
}

type rulesKey struct {
	assoc     *priority.Assoc
	qos       *QOS
	partition *Partition
}

var noRules limits.Rules

// RulesFor returns the limits on an association's jobs in a QOS and a partition, either of which may be nil.
func (s *Site) RulesFor(assoc *priority.Assoc, qos *QOS, part *Partition) *limits.Rules {
	if !s.enforcesLimits {
		return &noRules
	}
	key := rulesKey{assoc, qos, part}
	if s.rules[key] == nil {
		var qoses []*cluster.QOS // The first takes precedence.
		if part != nil && part.qos != nil {
			qoses = append(qoses, s.absolute(part.qos.QOS, part.totals))
		}
		if qos != nil {
			own := qos.QOS
			if qos.Flags.Has("Relative") {
				own = s.absolute(own, s.totalsOf(s.Machine.All))
			}
			qoses = append(qoses, own)
			if qos.Flags.Has("OverPartQOS") {
				slices.Reverse(qoses)
			}
		}
		s.rules[key] = s.Ledger.Compile(qoses, withLimitFactor(assoc.Lineage(), qoses), assoc.User)
		if qos != nil {
			s.rules[key].SetUsageFactor(qos.QOS)
		}
	}
	return s.rules[key]
}
