// Package monitored sums up the samples and processes of a job that qsnap measured.
package monitored

import (
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	maxUsePoints       = 4096
	maxUseSteps        = 240
	maxChartedPrograms = 6
	otherPrograms      = "(others)"
)

// Job is what a monitor or strace saw inside one job.
type Job struct {
	ID          int64     `json:"id"`
	Name        string    `json:"name,omitempty"`
	Method      string    `json:"method,omitempty"`
	Cores       opt.Int   `json:"cores"` // Absent where the trace does not say; one is then assumed.
	Pinned      string    `json:"pinned,omitempty"`
	WallSeconds float64   `json:"wall_seconds"`
	CPUSeconds  opt.Float `json:"cpu_seconds"`
	Efficiency  opt.Float `json:"efficiency"` // Over all its cores.
	PeakMemory  opt.Float `json:"peak_memory"`
	// Attributed is the share of the CPU time that has a program's name.
	Attributed      opt.Float `json:"attributed,omitzero"`
	TeardownSeconds opt.Float `json:"teardown_seconds,omitzero"`
	trace.Counters
	Samples   int64            `json:"samples"`
	Programs  []ProgramCost    `json:"programs,omitempty"`
	Timeline  *UseTimeline     `json:"timeline,omitempty"`
	Processes *ProcessActivity `json:"process_activity,omitempty"`
}

// ProgramCost is what the processes of one name used.
type ProgramCost struct {
	Name       string    `json:"name"`
	Processes  opt.Int   `json:"processes"`
	CPUSeconds float64   `json:"cpu_seconds"`
	Efficiency opt.Float `json:"efficiency"` // Over the whole job, with 1 for one busy core.
	PeakMemory opt.Float `json:"peak_memory"`
	trace.Switches
}

// UseTimeline is a job's use over time: value i is of the Step from Start + i*Step.
type UseTimeline struct {
	Start      int64       `json:"start"`
	Step       int64       `json:"step"`
	Efficiency []opt.Float `json:"efficiency"` // With 1 for one busy core.
	PSS        []opt.Float `json:"pss"`        // The most.
	// Programs splits both among the busiest programs and, last, all the others.
	Programs []ProgramTimeline `json:"programs,omitempty"`
}

// ProgramTimeline is the use of the processes of one name over time.
type ProgramTimeline struct {
	Name       string      `json:"name"`
	Efficiency []opt.Float `json:"efficiency"`
	PSS        []opt.Float `json:"pss"`
}

// usePoint closes a stretch of a job.
type usePoint struct {
	elapsed float64
	useLevel
	programs map[string]useLevel
}

// useLevel is the CPU seconds so far, and the most memory in a stretch.
type useLevel struct{ cpu, pss opt.Float }

func (l useLevel) max(other useLevel) useLevel {
	return useLevel{larger(l.cpu, other.cpu), larger(l.pss, other.pss)}
}

// Tally accumulates a Job.
type Tally struct {
	Job
	start     int64
	programs  []trace.ProgramUse
	points    []usePoint
	width     float64 // The least time between points.
	processes processTally
}

// AddJob takes the job's own record.
func (m *Tally) AddJob(job *trace.Job) {
	m.Name = job.Name
	if job.Alloc.CPUs.IsSet() || job.Tasks.IsSet() || job.CPUsPerTask.IsSet() {
		m.Cores = opt.Of(job.Alloc.CPUs.Or(0))
		if job.Simulated || m.Cores.Or(0) == 0 {
			m.Cores = opt.Of(job.RequestedCPUs())
		}
	}
	m.CPUSeconds = larger(m.CPUSeconds, job.CPUSeconds)
	if peak, known := job.PeakMemory.Get(); known {
		m.PeakMemory = larger(m.PeakMemory, opt.OfFloat(float64(peak)))
	}
	if detail := job.Detail; detail != nil {
		m.Method = detail.Method
		m.Pinned = detail.Pinned
		m.Counters = detail.Counters
		m.programs = detail.Programs
		m.TeardownSeconds = detail.TeardownSeconds
		m.WallSeconds = max(m.WallSeconds, detail.WallSeconds.Or(0))
	}
}

// AddProcess takes one of the job's processes.
func (m *Tally) AddProcess(p *trace.Process) { m.processes.add(p) }

// AddSample takes one sample of the job's use.
func (m *Tally) AddSample(s *trace.PayloadSample) {
	m.Samples++
	if m.Samples == 1 {
		m.start = s.Time - int64(s.Elapsed)
	}
	m.CPUSeconds = larger(m.CPUSeconds, s.CPUSeconds)
	m.PeakMemory = larger(m.PeakMemory, s.PSS)
	m.WallSeconds = max(m.WallSeconds, s.Elapsed)
	programs := make(map[string]useLevel, len(s.Programs))
	for _, p := range s.Programs {
		programs[p.Name] = useLevel{opt.OfFloat(p.CPUSeconds), p.PSS}
	}
	m.addPoint(usePoint{s.Elapsed, useLevel{s.CPUSeconds, s.PSS}, programs})
	if fine := m.points; len(fine) > maxUsePoints {
		m.points, m.width = nil, 2*s.Elapsed/maxUsePoints
		for _, point := range fine {
			m.addPoint(point)
		}
	}
}

func (m *Tally) addPoint(point usePoint) {
	last := len(m.points) - 1
	if last < 0 || point.elapsed > m.points[last].elapsed &&
		(last < 1 || m.points[last].elapsed-m.points[last-1].elapsed >= m.width) {
		m.points = append(m.points, point)
		return
	}
	merged := &m.points[last]
	merged.elapsed, merged.useLevel = max(point.elapsed, merged.elapsed), merged.max(point.useLevel)
	for name, level := range point.programs {
		merged.programs[name] = level.max(merged.programs[name])
	}
}

// larger prefers any number to an absent one.
func larger(a, b opt.Float) opt.Float {
	if b.Or(math.Inf(-1)) > a.Or(math.Inf(-1)) {
		return b
	}
	return a
}

// Result returns the job as it was measured.
func (m *Tally) Result() Job {
	job := m.Job
	if cpu, known := job.CPUSeconds.Get(); known {
		job.Efficiency = tally.Ratio(cpu, job.WallSeconds*float64(job.Cores.Or(1)))
	}
	for _, p := range m.programs {
		if cpu := job.CPUSeconds.Or(0); p.Name == trace.Unsampled {
			job.Attributed = tally.Ratio(cpu-p.CPUSeconds, cpu)
		}
		job.Programs = append(job.Programs, ProgramCost{p.Name, opt.Positive(p.Processes), p.CPUSeconds,
			tally.Ratio(p.CPUSeconds, job.WallSeconds), p.PSS, p.Switches})
	}
	job.Timeline, job.Processes = m.timeline(), m.processes.result(job.WallSeconds)
	return job
}

// stepsOver returns whole steps that cover a span of seconds, and how many they are.
func stepsOver(seconds float64) (step float64, count int) {
	step = max(math.Ceil(seconds/maxUseSteps), 1)
	return step, int(min(max(math.Ceil(seconds/step), 1), maxUseSteps))
}

func (m *Tally) timeline() *UseTimeline {
	if len(m.points) == 0 {
		return nil
	}
	step, _ := stepsOver(m.WallSeconds)
	timeline := &UseTimeline{Start: m.start, Step: int64(step)}
	timeline.Efficiency, timeline.PSS = m.spread(func(p *usePoint) useLevel { return p.useLevel })
	others := ProgramTimeline{otherPrograms, slices.Clone(timeline.Efficiency), slices.Clone(timeline.PSS)}
	for _, program := range m.programs[:min(len(m.programs), maxChartedPrograms)] {
		isSampled := func(p usePoint) bool { return p.programs[program.Name].cpu.IsSet() }
		if !slices.ContainsFunc(m.points, isSampled) {
			continue
		}
		line := ProgramTimeline{Name: program.Name}
		line.Efficiency, line.PSS = m.spread(func(p *usePoint) useLevel {
			return p.programs[program.Name].max(useLevel{opt.OfFloat(0), opt.OfFloat(0)})
		})
		timeline.Programs = append(timeline.Programs, line)
		subtract(others.Efficiency, line.Efficiency)
		subtract(others.PSS, line.PSS)
	}
	if len(timeline.Programs) > 0 {
		timeline.Programs = append(timeline.Programs, others)
	}
	return timeline
}

func subtract(from, values []opt.Float) {
	for i := range from {
		if whole, known := from[i].Get(); known {
			from[i] = opt.OfFloat(max(whole-values[i].Or(0), 0))
		}
	}
}

// spread shares each stretch between two samples among the steps that it overlaps.
func (m *Tally) spread(levelAt func(*usePoint) useLevel) (cores, pss []opt.Float) {
	step, count := stepsOver(m.WallSeconds)
	pss = make([]opt.Float, count)
	cpu, covered := make([]float64, count), make([]float64, count)
	var from, cpuBefore float64
	for p := range m.points {
		to, level := m.points[p].elapsed, levelAt(&m.points[p])
		used := max(level.cpu.Or(0)-cpuBefore, 0)
		for i := int(from / step); i >= 0 && i < count && float64(i)*step < to; i++ {
			pss[i] = larger(pss[i], level.pss)
			if overlap := min(to, float64(i+1)*step) - max(from, float64(i)*step); level.cpu.IsSet() && overlap > 0 {
				cpu[i] += used * overlap / (to - from)
				covered[i] += overlap
			}
		}
		from = to
		cpuBefore += used
	}
	for i := range count {
		cores = append(cores, tally.Ratio(cpu[i], covered[i]))
	}
	return cores, pss
}
