// Package evidence finds, in what really happened, the causes of waiting that a trace does not state:
// caps on users, holds and dependencies, outages, and nodes out of service.
package evidence

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/internal/base/group"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Measure is a thing that jobs use.
type Measure int

// The measures.
const (
	Jobs Measure = iota
	CPUs
	GPUs
	Memory
	measures
)

func (m Measure) String() string { return [...]string{"jobs", "CPUs", "GPUs", "MiB"}[m] }

// Amounts is so much of each measure.
type Amounts [measures]int64

// Run is a job that really ran.
type Run struct {
	Place                         int // Among the jobs that were added, whether they ran or not.
	ID                            int64
	User, Account, QOS, Partition string
	Submit                        int64
	Ready                         int64 // From when nothing that the trace states kept it back.
	Start, End                    int64
	Size                          Amounts
	TimeLimit                     int64
	Nodelist                      string

	kind        string // Its other demands on nodes. Jobs compare only with those of the same kind.
	nodes       int64
	exclusive   bool
	constrained bool // It may have waited for a cause that the trace states.
	eligible    bool // Ready is its recorded eligible time, which no request explains.
}

// Wait returns the seconds that the trace does not explain.
func (r *Run) Wait() int64 { return r.Start - r.Ready }

const (
	// clockSlack is by how many seconds accounting may show a job's end after the start of its successor.
	clockSlack = 2
	// atOnce is the longest wait of a job that found room when it came.
	atOnce = 10
	// passTime is how long the schedulers may take to react to a change.
	passTime = 60
	// longWait is the shortest wait that needs a cause.
	longWait  = 2 * passTime
	stillRuns = math.MaxInt64 / 4
)

// History is the runs of one trace.
type History struct {
	Runs []*Run

	warmStart  int64
	jobs       int
	waiting    int64
	partitions map[string]*Partition // Made when first needed, as is whole.
	whole      *Partition
}

// Partition is the runs of one partition, or of the whole machine.
type Partition struct {
	Name string
	Runs []*Run

	byStart []*Run
	use     curve
}

func newPartition(name string, runs []*Run) *Partition {
	byStart := slices.SortedStableFunc(slices.Values(runs), func(a, b *Run) int { return cmp.Compare(a.Start, b.Start) })
	return &Partition{Name: name, Runs: runs, byStart: byStart, use: curveOf(runs)}
}

// started returns the runs that started from one moment until just before another.
func (p *Partition) started(from, to int64) []*Run { return startedIn(p.byStart, from, to) }

func startedIn(byStart []*Run, from, to int64) []*Run {
	first := sort.Search(len(byStart), func(i int) bool { return byStart[i].Start >= from })
	end := sort.Search(len(byStart), func(i int) bool { return byStart[i].Start >= to })
	return byStart[first:max(first, end)]
}

func userOf(r *Run) string { return r.User }

// Peak returns the most that its jobs used at once.
func (p *Partition) Peak(m Measure) int64 { return p.use.peak[m] }

// New returns an empty history for a trace.
func New(header *trace.Header) *History { return &History{warmStart: header.AsOf.Or(math.MinInt64)} }

// Add takes the next job of a sorted trace.
func (h *History) Add(job *trace.Job) {
	h.jobs++
	record := job.Recorded()
	if record == nil || !record.Start.IsSet() {
		return
	}
	cpus := record.Alloc.CPUs.Or(job.RequestedCPUs())
	nodes := record.Alloc.Nodes.Or(job.Nodes.Or(0))
	r := &Run{
		Place: h.jobs - 1, ID: job.ID, User: job.User, Account: job.Account, QOS: job.QOS,
		Partition: cmp.Or(record.Alloc.Partition, job.Partition),
		Submit:    job.Submit, Ready: max(job.Submit, job.Begin.Or(0)), Start: record.Start.Or(0), End: record.End.Or(stillRuns),
		Size:      Amounts{1, cpus, job.RequestedGPUs(), max(job.MemPerNode.Or(0)*max(nodes, 1), job.MemPerCPU.Or(0)*cpus)},
		TimeLimit: cmp.Or(job.TimeLimit.Or(0), stillRuns),
		kind:      job.QOS + " " + job.Constraint + " " + job.GPUType + " " + job.Gres, nodes: nodes, Nodelist: record.Nodelist, exclusive: job.Exclusive,
		constrained: job.Dependency != "" || job.ArrayLimit.IsSet() || job.Reservation != "" || job.RequiredNodes != "" ||
			job.Licenses != "" || job.HetID.IsSet() || job.Held || len(record.Attempts) > 0 || record.Restarts.Or(0) > 0,
	}
	if eligible := min(record.Eligible.Or(0), r.Start); eligible > r.Ready+atOnce && !r.constrained {
		r.Ready, r.eligible = eligible, true
	}
	r.constrained = r.constrained || r.Start <= h.warmStart
	h.waiting += max(r.Start-r.Submit, 0)
	h.Runs = append(h.Runs, r)
	h.partitions = nil
	h.whole = nil
}

// Waiting returns the seconds that all runs waited.
func (h *History) Waiting() int64 { return h.waiting }

// Partitions returns those that had runs, by name.
func (h *History) Partitions() []*Partition {
	return slices.SortedFunc(maps.Values(h.byPartition()), func(a, b *Partition) int { return cmp.Compare(a.Name, b.Name) })
}

// Whole returns all runs as one partition.
func (h *History) Whole() *Partition {
	if h.whole == nil {
		h.whole = newPartition("", h.Runs)
	}
	return h.whole
}

func (h *History) byPartition() map[string]*Partition {
	if h.partitions == nil {
		h.partitions = map[string]*Partition{}
		for _, runs := range group.By(h.Runs, func(r *Run) string { return r.Partition }) {
			h.partitions[runs[0].Partition] = newPartition(runs[0].Partition, runs)
		}
	}
	return h.partitions
}

func (h *History) partitionOf(r *Run) *Partition { return h.byPartition()[r.Partition] }

// hadRoom reports whether the run's partition had enough free for it all through a time.
func (h *History) hadRoom(r *Run, from, to int64) bool {
	return fits(r.Size, h.partitionOf(r).use.free(from, to))
}

func fits(size, free Amounts) bool {
	return size[CPUs] <= free[CPUs] && size[GPUs] <= free[GPUs] && size[Memory] <= free[Memory]
}

// curve is what some runs used over time.
type curve struct {
	steps []step
	peak  Amounts
}

// step is the use from a time on.
type step struct {
	at  int64
	use Amounts
}

func curveOf(runs []*Run) (c curve) {
	type change struct {
		at, sign int64
		run      *Run
	}
	changes := make([]change, 0, 2*len(runs))
	for _, r := range runs {
		if end := r.End - clockSlack; r.Start < end {
			changes = append(changes, change{r.Start, 1, r}, change{end, -1, r})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	var use Amounts
	for i, next := range changes {
		for m := range use {
			use[m] += next.sign * next.run.Size[m]
		}
		if i+1 == len(changes) || changes[i+1].at > next.at {
			c.steps = append(c.steps, step{next.at, use})
			c.peak = larger(c.peak, use)
		}
	}
	return c
}

func larger(a, b Amounts) Amounts {
	for m := range a {
		a[m] = max(a[m], b[m])
	}
	return a
}

// stepAt returns the place of the step that holds at a moment, or else of the first.
func (c *curve) stepAt(moment int64) int {
	return max(sort.Search(len(c.steps), func(i int) bool { return c.steps[i].at > moment })-1, 0)
}

// most returns the highest use from one time to another.
func (c *curve) most(from, to int64) (most Amounts) {
	for _, s := range c.steps[c.stepAt(from):] {
		if s.at > to {
			break
		}
		most = larger(most, s.use)
	}
	return most
}

// free returns what stayed free all through a time, if the peak is all that there is.
func (c *curve) free(from, to int64) Amounts {
	free := c.most(from, to)
	for m := range free {
		free[m] = c.peak[m] - free[m]
	}
	return free
}
