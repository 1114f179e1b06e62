package grid

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// demand is the time that a job needs, in seconds.
type demand struct {
	work float64 // Computing at speed 1.
	// The rest is known only of a job that was measured.
	idle, stageIn, stageOut float64
	site                    *site // Where, if that is one of this grid's.
	measured                bool
}

// workOf returns a job's seconds of computing at speed 1.
func workOf(j *trace.Job) float64 { return gridOf(j).Work.Or(float64(j.Duration.Or(0))) }

func (t *topology) demandOf(j *trace.Job) demand {
	measured := gridOf(j).Measured
	if measured == nil {
		return demand{work: workOf(j)}
	}
	s := t.byName[measured.Site]
	if j.HeldOut && s != nil { // A held-out job tests the site's fitted figures, so its own measured times are not used.
		return demand{work: cpuPerCore(j) * s.Speed, site: s}
	}
	return demand{workOf(j), measured.Idle, measured.StageIn, measured.StageOut, s, true}
}

func cpuPerCore(j *trace.Job) float64 { return j.CPUSeconds.Or(0) / float64(j.RequestedCPUs()) }

// timing is the seconds that an attempt's phases take, apart from its transfers.
type timing struct {
	stageIn, compute, stageOut float64
	idle                       float64 // The part of compute that may go to waiting for transfers.
	// replays means that the times are those that were measured, transfers included.
	replays bool
}

// timingOn returns how long a job takes on a host.
func (j *job) timingOn(h *host) timing {
	d, s := j.demand, h.site
	if d.measured && d.site == s {
		// History does not say which host ran the job, so it gets the site's mean speed.
		return timing{d.stageIn, math.Round(d.work/s.Speed + d.idle), d.stageOut, d.idle, true}
	}
	if j.fullDemand != nil {
		d = *j.fullDemand
	}
	t := timing{stageIn: timeFor(j.inputBytes, h.readRate), stageOut: timeFor(j.outputBytes, h.writeRate)}
	if setup, known := s.setup.Get(); known {
		t.stageIn += float64(setup)
	} else {
		t.stageIn += d.stageIn
		t.stageOut += d.stageOut
	}
	speed := h.speed
	if d.site == s {
		speed = s.Speed
	}
	t.compute = (d.work/speed + d.idle) * s.stretch
	if d.measured && d.site != nil {
		t.compute /= d.site.stretch // Its own times hold the idle time of its own site.
	}
	return t
}

func timeFor(bytes int64, rate float64) float64 {
	if rate == 0 {
		return 0
	}
	return float64(bytes) / rate
}

// absorb takes the time of transfers out of a measured phase, and then out of the idle time.
// It returns the seconds that are left over.
func (t *timing) absorb(phase *float64, transfers float64) (overrun float64) {
	fromPhase := min(transfers, *phase)
	fromIdle := min(transfers-fromPhase, t.idle, t.compute)
	*phase -= fromPhase
	t.idle -= fromIdle
	t.compute -= fromIdle
	return transfers - fromPhase - fromIdle
}

// fitTransfers shortens a replayed job's measured phases by the time of its simulated transfers, so that it lasts as
// long as it really did. The output is taken to have its link to itself.
func (a *attempt) fitTransfers(m *model) {
	t, j := &a.timing, a.job
	if overrun := t.absorb(&t.stageIn, a.phaseTime(m)); overrun > 0 {
		// PanDA brings such input before the job starts, so the rest counts as waiting.
		later := int64(math.Ceil(overrun))
		j.Start = opt.Of(j.Start.Or(0) + later)
		a.since += later * ticksPerSecond
		t.stageIn = float64(later) - overrun
	}
	var overrun float64
	if to := j.destination; to != nil && to != a.host.site && j.outputBytes > 0 {
		l := m.link(a.host.site, to)
		overrun = t.absorb(&t.stageOut, l.latency+timeFor(j.outputBytes, l.Bandwidth))
	}
	if overrun >= 1 {
		m.loop.Remarks.Count(1, "job",
			"outlasted the real run at its own site, because the link to its destination is too slow for its output")
	}
}

// taskOf names the jobs that do like work: PanDA's task, or else those whose names differ only in a last number.
// It is empty for a job that has neither.
func taskOf(j *trace.Job) string {
	name := gridOf(j).Task.String()
	if name == "" {
		name = strings.TrimRight(j.Name, "0123456789")
		if !strings.HasSuffix(name, ".") { // In task7 the number names the task, not the job.
			name = j.Name
		}
	}
	if name == "" {
		return ""
	}
	return name + "/" + strconv.FormatInt(j.RequestedCPUs(), 10)
}

// maxTasks bounds the memory of precedents.
const maxTasks = 1 << 18

// precedents remembers the demand of the last job that really completed, by task and by queue.
type precedents struct{ byTask, byQueue map[string]*demand }

func (p *precedents) note(j *trace.Job, d demand) {
	if !d.measured || j.ExitCode.Or(0) != 0 || j.DurationIs != "" {
		return
	}
	if p.byTask == nil || len(p.byTask) >= maxTasks {
		p.byTask, p.byQueue = map[string]*demand{}, map[string]*demand{}
	}
	kept := new(d)
	p.byQueue[j.Queue] = kept
	if task := taskOf(j); task != "" {
		p.byTask[task] = kept
	}
}

func hasLength(j *trace.Job) bool { return j.Duration.IsSet() || gridOf(j).Work.IsSet() }

// fullDemand estimates what a job that really failed, or has not run yet, needs to complete. It is nil for others.
func (p *precedents) fullDemand(j *trace.Job, own demand) *demand {
	if hasLength(j) && (!own.measured || j.ExitCode.Or(0) == 0) {
		return nil
	}
	if like := cmp.Or(p.byTask[taskOf(j)], p.byQueue[j.Queue]); like != nil && like.work > own.work {
		return like
	}
	return nil
}
