package priority

import (
	"math"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Multifactor is the formula of priority/multifactor for one machine.
type Multifactor struct {
	settings               *cluster.Settings
	maxAge                 float64
	ageWeight, shareWeight float64
	nodes, cpus            float64
	// The divisors of the factors: the largest value of each, or 1 under NO_NORMAL.
	topAssociation, topPartition, topQOS float64
	relativeSize, rawTRES                bool
}

// NewMultifactor returns the formula for a machine of so many nodes and CPUs.
func NewMultifactor(machine *cluster.Machine, s *cluster.Settings, nodes int, cpus int64) *Multifactor {
	f := &Multifactor{settings: s, maxAge: float64(s.PriorityMaxAge.Or(units.Week)), nodes: float64(nodes), cpus: float64(cpus),
		ageWeight: float64(s.PriorityWeightAge.Or(0)), shareWeight: float64(s.PriorityWeightFairshare.Or(0)),
		topAssociation: 1, topPartition: 1, topQOS: 1, relativeSize: s.PriorityFlags.Has("SMALL_RELATIVE_TO_TIME")}
	normalises := func(factor string) bool {
		return !s.PriorityFlags.Has("NO_NORMAL_ALL") && !s.PriorityFlags.Has("NO_NORMAL_"+factor)
	}
	for i := 0; i < len(machine.Associations) && normalises("ASSOC"); i++ {
		f.topAssociation = max(f.topAssociation, float64(machine.Associations[i].Priority.Or(0)))
	}
	for i := 0; i < len(machine.Partitions) && normalises("PART"); i++ {
		f.topPartition = max(f.topPartition, float64(machine.Partitions[i].PriorityJobFactor.Or(1)))
	}
	for i := 0; i < len(machine.QOS) && normalises("QOS"); i++ {
		f.topQOS = max(f.topQOS, float64(machine.QOS[i].Priority.Or(0)))
	}
	f.rawTRES = !normalises("TRES")
	return f
}

// Job is what the formula needs to know of a job in one partition.
type Job struct {
	Assoc       *Assoc
	Partition   *cluster.Partition
	QOS         *cluster.QOS
	Nodes, CPUs int64
	TimeLimit   int64
	// TRES is the job's amounts, PartitionTRES the partition's totals, and TRESWeights their weights.
	TRES, PartitionTRES []int64
	TRESWeights         []float64
}

// Terms are the weighted parts of a priority that do not change while a job waits.
type Terms struct{ Association, JobSize, Partition, QOS, TRES float64 }

// Sum adds them up.
func (t Terms) Sum() float64 { return t.Association + t.JobSize + t.Partition + t.QOS + t.TRES }

// Terms returns a job's lasting terms.
func (f *Multifactor) Terms(job Job) Terms {
	s := f.settings
	terms := Terms{
		JobSize:   float64(s.PriorityWeightJobSize.Or(0)) * f.size(job),
		Partition: float64(s.PriorityWeightPartition.Or(0)) * (float64(job.Partition.PriorityJobFactor.Or(1)) / f.topPartition),
		QOS:       float64(s.PriorityWeightQOS.Or(0)) * (float64(job.QOS.Priority.Or(0)) / f.topQOS),
	}
	for m := job.Assoc; m != nil; m = m.Parent {
		if value, set := m.Priority.Get(); set {
			terms.Association = float64(s.PriorityWeightAssoc.Or(0)) * (float64(value) / f.topAssociation)
			break
		}
	}
	for i, weight := range job.TRESWeights {
		if f.rawTRES {
			terms.TRES += weight * float64(job.TRES[i])
		} else {
			terms.TRES += weight * ratio(float64(job.TRES[i]), float64(job.PartitionTRES[i]))
		}
	}
	return terms
}

func (f *Multifactor) size(job Job) float64 {
	nodes, cpus := float64(job.Nodes), float64(job.CPUs)
	size := (nodes/f.nodes + cpus/f.cpus) / 2
	if f.relativeSize {
		size = max(cpus, nodes*f.cpus/f.nodes) / max(float64(job.TimeLimit/units.Minute), 1) / f.cpus
	}
	if f.settings.PriorityFavorSmall {
		size = 1 - size
	}
	return max(0, min(size, 1))
}

// Age returns the term for so many seconds of waiting.
func (f *Multifactor) Age(seconds int64) float64 {
	switch waited := float64(seconds); {
	case waited <= 0:
		return 0
	case waited < f.maxAge:
		return f.ageWeight * (waited / f.maxAge)
	}
	return f.ageWeight
}

// Fairshare returns the term of an association.
func (f *Multifactor) Fairshare(m *Assoc) float64 { return f.shareWeight * m.factor }

// Priority returns that of a job which has waited so many seconds, and whose other terms add up to base.
func (f *Multifactor) Priority(m *Assoc, seconds int64, base float64) float64 {
	return float64(Clamp(f.Age(seconds) + f.Fairshare(m) + base))
}

// Moves reports whether a priority can change while its job waits.
func (f *Multifactor) Moves() bool { return f.ageWeight != 0 || f.shareWeight != 0 }

// UsesFairshare reports whether usage can affect a priority.
func (f *Multifactor) UsesFairshare() bool { return f.shareWeight != 0 }

// Clamp turns a sum of terms into a priority.
func Clamp(sum float64) int64 {
	if sum < 1 {
		return 1
	}
	if sum > math.MaxUint32 {
		return math.MaxUint32
	}
	return int64(sum)
}
