package metrics

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/internal/metrics/monitored"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	maxMonitored = 20 // Jobs shown in detail.
	maxIdleJobs  = 10
)

// Payload is what the jobs of a trace really used.
type Payload struct {
	About
	CoreUse
	Unmeasured       int64             `json:"unmeasured_jobs"` // That have no cpu_seconds.
	Breakdowns       []UseBreakdown    `json:"by,omitempty"`
	Idlest           []JobUse          `json:"idlest_jobs,omitempty"`
	Monitored        []monitored.Job   `json:"monitored,omitempty"`
	MoreMonitored    int64             `json:"more_monitored,omitempty"` // Left out, beyond the first twenty.
	Oversubscription *Oversubscription `json:"oversubscription,omitempty"`
}

// CoreUse sets what some jobs used against what they held. Idle and Overuse add up job by job.
type CoreUse struct {
	Jobs       int64     `json:"jobs"`
	Allocated  float64   `json:"allocated_core_seconds"`
	Used       float64   `json:"cpu_seconds"`
	Idle       float64   `json:"idle_core_seconds"`
	Overuse    float64   `json:"overuse_core_seconds"`
	Efficiency opt.Float `json:"efficiency"`
	// MemoryUsed is peak memory over the memory held, weighted by run time, where both are known.
	MemoryUsed opt.Float `json:"memory_used"`

	peakMemory, heldMemory float64
}

func (u *CoreUse) add(other CoreUse) {
	u.Jobs += other.Jobs
	u.Allocated += other.Allocated
	u.Used += other.Used
	u.Idle += other.Idle
	u.Overuse += other.Overuse
	u.peakMemory += other.peakMemory
	u.heldMemory += other.heldMemory
	u.Efficiency, u.MemoryUsed = tally.Ratio(u.Used, u.Allocated), tally.Ratio(u.peakMemory, u.heldMemory)
}

// UseBreakdown is the groups of one grouping, the idlest first.
type UseBreakdown struct {
	Field  string     `json:"field"`
	Groups []GroupUse `json:"groups"`
}

// GroupUse is the use of some of the jobs.
type GroupUse struct {
	Key string `json:"key"`
	CoreUse
}

// JobUse is the use of one job.
type JobUse struct {
	ID   int64  `json:"id"`
	Name string `json:"name,omitempty"`
	User string `json:"user,omitempty"`
	CoreUse
}

// PayloadOf measures a trace's real use.
func PayloadOf(t *trace.Trace, options Options) (*Payload, error) {
	tally := payloadTally{header: &t.Header, options: options, monitored: map[int64]*monitored.Tally{}}
	for range options.By {
		tally.groups = append(tally.groups, map[string]*GroupUse{})
	}
	if err := trace.Copy(trace.SinkFunc(tally.add), t); err != nil {
		return nil, err
	}
	p := &tally.Payload
	p.About = aboutOf(&t.Header, false, tally.outcomes)
	p.Oversubscription = tally.sharing.result()
	for i, groups := range tally.groups {
		breakdown := UseBreakdown{Field: options.By[i].Name, Groups: []GroupUse{}}
		for _, label := range slices.Sorted(maps.Keys(groups)) {
			breakdown.Groups = append(breakdown.Groups, *groups[label])
		}
		slices.SortStableFunc(breakdown.Groups, func(a, b GroupUse) int { return cmp.Compare(b.Idle, a.Idle) })
		p.Breakdowns = append(p.Breakdowns, breakdown)
	}
	for _, id := range slices.Sorted(maps.Keys(tally.monitored)) {
		p.Monitored = append(p.Monitored, tally.monitored[id].Result())
	}
	return p, nil
}

type payloadTally struct {
	header *trace.Header
	Payload
	options   Options
	groups    []map[string]*GroupUse
	monitored map[int64]*monitored.Tally
	leftOut   trace.IDSet
	sharing   oversubscriptionTally
	outcomes  bool
}

func (t *payloadTally) add(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		return t.addJob(r)
	case *trace.PayloadSample:
		if m := t.monitor(r.Job); m != nil {
			m.AddSample(r)
		}
	case *trace.Process:
		if m := t.monitor(r.Job); m != nil {
			m.AddProcess(r)
		}
	}
	return nil
}

// monitor returns a job's tally, or nil if it is not shown. A job's first records may come before the job.
func (t *payloadTally) monitor(id int64) *monitored.Tally {
	switch {
	case t.monitored[id] != nil || t.leftOut.Has(id):
	case len(t.monitored) < maxMonitored:
		t.monitored[id] = &monitored.Tally{Job: monitored.Job{ID: id}}
	default:
		t.leftOut.Add(id)
		t.MoreMonitored++
	}
	return t.monitored[id]
}

func (t *payloadTally) addJob(job *trace.Job) error {
	t.outcomes = t.outcomes || job.HasOutcome()
	if picked, err := t.options.selects(t.header, job); !picked {
		delete(t.monitored, job.ID)
		if !t.leftOut.Add(job.ID) {
			t.MoreMonitored--
		}
		return err
	}
	t.sharing.add(job)
	if job.Detail != nil && job.Detail.WallSeconds.IsSet() {
		t.monitor(job.ID)
	}
	if m := t.monitored[job.ID]; m != nil {
		m.AddJob(job)
	}
	seconds, ran := secondsHeld(job)
	if !ran {
		return nil
	}
	if !job.CPUSeconds.IsSet() && job.Sharing == nil {
		t.Unmeasured++
		return nil
	}
	return t.addUse(job, coreUseOf(job, seconds))
}

func (t *payloadTally) addUse(job *trace.Job, use CoreUse) error {
	t.CoreUse.add(use)
	for i, grouping := range t.options.By {
		k, err := grouping.key(job)
		if err != nil {
			return err
		}
		if t.groups[i][k.label] == nil {
			t.groups[i][k.label] = &GroupUse{Key: k.label}
		}
		t.groups[i][k.label].add(use)
	}
	place := len(t.Idlest)
	for place > 0 && t.Idlest[place-1].Idle < use.Idle {
		place--
	}
	if place < maxIdleJobs && use.Idle > 0 {
		t.Idlest = slices.Insert(t.Idlest, place, JobUse{job.ID, job.Name, job.User, use})
		t.Idlest = t.Idlest[:min(len(t.Idlest), maxIdleJobs)]
	}
	return nil
}

// secondsHeld returns the time over which a job's CPU time was used, unless it held no CPUs.
func secondsHeld(job *trace.Job) (seconds float64, ran bool) {
	switch {
	case job.HasOutcome() && !job.Start.IsSet(), job.CPUs() == 0:
		return 0, false
	case job.Sharing == nil && job.Detail != nil && job.Detail.WallSeconds.IsSet():
		return job.Detail.WallSeconds.Get()
	case job.End.IsSet() && (!job.Simulated || job.Sharing != nil):
		return float64(max(job.End.Or(0)-job.Start.Or(0)-job.Suspended.Or(0), 0)), true
	}
	// Other simulations take no notice of cpu_seconds, which therefore still goes with the duration.
	return float64(job.Duration.Or(0)), job.Duration.IsSet() && job.Sharing == nil
}

func coreUseOf(job *trace.Job, seconds float64) CoreUse {
	use := CoreUse{Jobs: 1, Allocated: seconds * float64(job.CPUs()), Used: job.CPUSeconds.Or(0)}
	if job.Sharing != nil {
		use.Used = job.Sharing.CPUSeconds
	}
	use.Idle, use.Overuse = max(use.Allocated-use.Used, 0), max(use.Used-use.Allocated, 0)
	nodes := float64(max(job.Alloc.Nodes.Or(job.Nodes.Or(1)), 1))
	perNode := cmp.Or(float64(job.Alloc.Memory.Or(0))/nodes, float64(job.MemPerNode.Or(0)),
		float64(job.MemPerCPU.Or(0))*float64(job.CPUs())/nodes)
	if peak, known := job.PeakMemory.Get(); known && perNode > 0 {
		use.peakMemory, use.heldMemory = float64(peak)*nodes*seconds, perNode*nodes*seconds
	}
	use.add(CoreUse{}) // Works out the shares.
	return use
}
