package oversub

import (
	"cmp"
	"container/list"
	"math"

	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// slack absorbs the rounding of sums of cores and of seconds.
const slack = 1e-6

// cpuBoundShare is the share of its CPUs from which a job, or a node's load, counts as CPU-bound.
const cpuBoundShare = 0.7

// pattern is how a job uses its CPUs, as far as it matters for being an extra job.
type pattern int

const (
	regularOnly pattern = iota
	cpuBound
	ioBound
)

func patternOf(busy float64, cpus int64) pattern {
	if busy >= cpuBoundShare*float64(cpus) {
		return cpuBound
	}
	return ioBound
}

type job struct {
	*engine.Job
	wake int64

	phases      []phase
	busyUnknown bool  // Nothing says what it uses, so it keeps all its CPUs busy.
	memory      int64 // The most that it asks for or uses, if it runs on one node.
	meanUse     float64
	pattern     pattern

	lane    *lane
	queued  *list.Element
	offered bool // As an extra job, to every node that had room to spare.
	lostCPU float64
	attempt
}

// phase is a stretch of steady use, which ends when the job has made that many seconds' progress.
type phase struct {
	end    float64
	cores  float64
	memory opt.Int // On each node. Absent: all that it holds.
}

// attempt is the state of a started job.
type attempt struct {
	started   bool
	tenants   []*tenant
	tenancy   int64 // In the order in which jobs came onto their nodes.
	firstCPUs int64 // What it held before any resize.
	extra     bool
	confined  bool
	confineAt int64
	pacedIn   int64
	phase     int
	use       phase   // A copy of it, since every change on the node reads it.
	progress  float64 // Seconds of its duration that are done.
	since     int64   // The time up to which progress is counted.
	speed     float64 // The progress that each second brings.
}

// newJob works out what a job will really use.
func (m *Model) newJob(given *engine.Job) *job {
	j, record := &job{Job: given, wake: sim.Never}, given.Record()
	m.failure = cmp.Or(m.failure, j.readUse(record))
	if j.busyUnknown {
		m.engine.Remarks.Count(1, "job", "no cpu_seconds or profile, so taken to keep all their CPUs busy")
	}
	if then := given.Warm(); then != nil && then.Sharing != nil {
		j.lostCPU = then.Sharing.LostCPUSeconds
	}
	j.memory = record.MemPerNode.Or(int64(min(float64(record.MemPerCPU.Or(0))*float64(j.CPUs), engine.Boundless)))
	for _, p := range j.phases {
		j.memory = max(j.memory, p.memory.Or(0))
	}
	j.meanUse = j.phases[0].cores
	if duration := float64(j.Duration()); duration > 0 {
		j.meanUse = j.cpuSecondsBy(duration) / duration
	}
	if canBeExtra(record) {
		j.pattern = patternOf(j.meanUse, j.CPUs)
	}
	return j
}

// canBeExtra reports whether a job needs nothing but a part of one node's CPUs and memory, and may be requeued.
func canBeExtra(r *trace.Job) bool {
	wholeNode := r.Exclusive || r.MemPerNode == opt.Of(0)
	counted := r.Gres != "" || r.RequestedGPUs() > 0 || r.Licenses != "" || r.Reservation != ""
	return r.Nodes.Or(1) <= 1 && !wholeNode && !counted && !r.HetID.IsSet() && !r.NoRequeue
}

// readUse sets the phases. There is at least one, also after an error.
func (j *job) readUse(record *trace.Job) error {
	duration := float64(j.Duration())
	j.phases = []phase{{duration, float64(j.CPUs), record.PeakMemory}}
	if record.Detail != nil {
		if phases, err := phasesOf(record, duration); err != nil || phases != nil {
			if err == nil {
				j.phases = phases
			}
			return err
		}
	}
	seconds, known := record.CPUSeconds.Get()
	if !known {
		j.busyUnknown = true
		return nil
	}
	cores := seconds / max(duration, 1)
	if !isCores(cores) {
		return record.Errorf("cpu_seconds: %v is not a possible CPU time", seconds)
	}
	j.phases[0].cores = cores
	return nil
}

// phasesOf fits a job's profile to its duration: the last phase lasts to the end.
func phasesOf(record *trace.Job, duration float64) (phases []phase, err error) {
	end := 0.0
	for _, p := range record.Detail.Profile {
		if !isCores(p.Cores) {
			return nil, record.Errorf("use.profile: %v is not a number of cores", p.Cores)
		}
		if p.Seconds > 0 && end < duration {
			end += float64(p.Seconds)
			phases = append(phases, phase{end, p.Cores, cmp.Or(p.Memory, record.PeakMemory)})
		}
	}
	if phases != nil {
		phases[len(phases)-1].end = duration
	}
	return phases, nil
}

func isCores(cores float64) bool { return cores >= 0 && cores <= math.MaxInt32 }

// cpuSecondsBy returns the CPU time that so much progress takes.
func (j *job) cpuSecondsBy(progress float64) (seconds float64) {
	start := 0.0
	for _, p := range j.phases {
		seconds += p.cores * max(min(p.end, progress)-start, 0)
		start = p.end
	}
	return seconds
}

// advance brings a started job's progress and phase up to now.
func (j *job) advance(now int64) {
	j.progress += j.speed * float64(now-j.since)
	j.since = now
	for j.phase < len(j.phases)-1 && j.progress >= j.phases[j.phase].end-slack {
		j.phase++
	}
	j.use = j.phases[j.phase]
}

func (j *job) isDone() bool { return j.progress >= float64(j.Duration())-slack }

// allowed returns the cores that the job would keep busy now, within its confinement.
func (j *job) allowed() float64 {
	if j.confined {
		return min(j.use.cores, float64(j.firstCPUs))
	}
	return j.use.cores
}

// secondsTo returns how long a running job needs for so much progress, at its present speed.
func (j *job) secondsTo(progress float64) int64 {
	const farthest = 1 << 40
	left := max(progress-j.progress-slack/2, 0)
	return int64(min(math.Ceil(left/j.speed), farthest))
}

// nextChange returns when a running job next needs attention. Its end is the engine's business.
func (j *job) nextChange() int64 {
	next := j.confineAt
	if j.phase < len(j.phases)-1 {
		next = min(next, j.since+j.secondsTo(j.use.end))
	}
	if j.extra && j.LimitEnd() > j.since {
		next = min(next, j.LimitEnd())
	}
	return next
}

func (j *job) recordSharing(now int64) {
	done := min(j.progress, float64(j.Duration()))
	j.Record().Sharing = &trace.Sharing{
		IsExtra:        j.extra,
		Confined:       j.confined,
		Delay:          max(int64(math.Round(float64(j.Elapsed(now))-done)), 0),
		CPUSeconds:     profiler.Round(j.cpuSecondsBy(done)),
		LostCPUSeconds: profiler.Round(j.lostCPU),
	}
}

// recordLoss keeps the work that a job has lost in its outcome while it waits again.
func (j *job) recordLoss() {
	if j.lostCPU > 0 {
		j.Record().Sharing = &trace.Sharing{LostCPUSeconds: profiler.Round(j.lostCPU)}
	}
}
