package grid

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// holdOutRound seeds the choice of held-out jobs apart from the draws of every attempt.
const holdOutRound = -1

// Calibrate fits each site's speed, idle time, setup and queue delay to the jobs that really ran
// there. It marks a share of the completed jobs as held out, learns nothing from them, and says
// how well the fit predicts them. The trace can be read afterwards.
func Calibrate(t *trace.Trace, holdOut float64, seed int64, remarks *remark.Log) error {
	grid, err := newTopology(&t.Machine, nil)
	if err != nil {
		return err
	}
	c := &calibration{topology: grid, holdOut: holdOut, seed: seed, histories: make([]siteHistory, len(grid.sites))}
	if err := eachJob(t, c.add); err != nil {
		return err
	}
	if len(c.fitted) == 0 {
		return errors.New("there is nothing to calibrate from: no job outside those held out really completed at one of the grid's sites")
	}
	c.fit(t.Machine.Sites, remarks)
	c.reportHeldOut(t.Machine.Sites, remarks)
	return eachJob(t, c.rescale)
}

func eachJob(t *trace.Trace, visit func(*trace.Job)) error {
	return t.Preview(trace.JobSink(func(job *trace.Job) error {
		visit(job)
		return nil
	}))
}

type calibration struct {
	*topology
	holdOut         float64
	seed            int64
	histories       []siteHistory // By site number.
	fitted, heldOut []completion
	speeds          speedFit
}

// siteHistory is what a site's jobs show of it.
type siteHistory struct {
	completions               int64
	speeds, stretches, setups stats.Float64Data
	queue                     queueHistory
}

// completion is a job that really completed. Times are seconds.
type completion struct {
	site         int
	task         string
	cpu, elapsed float64 // The CPU time is per core, and 0 unless it was measured at the site.
	inputBytes   float64
}

// add learns from a job, or else marks it as held out.
func (c *calibration) add(job *trace.Job) {
	job.HeldOut = false
	observed := &job.Outcome
	if job.Simulated {
		observed = job.Observed
	}
	if observed == nil || !observed.Start.IsSet() {
		return
	}
	s := c.byName[cmp.Or(observed.Site, job.Queue)]
	if s == nil {
		return
	}
	history := &c.histories[s.Number]
	done := completion{site: s.Number, task: taskOf(job), elapsed: float64(observed.End.Or(0) - observed.Start.Or(0)),
		inputBytes: float64(gridOf(job).InputBytes.Or(0))}
	isMeasured := gridOf(job).Measured != nil
	if isMeasured {
		done.cpu = cpuPerCore(job)
	}
	if observed.State == trace.Completed && done.elapsed > 0 && workOf(job) > 0 {
		dice := diceFor(c.seed, job.ID, holdOutRound)
		// Without its CPU time, nothing would be left of a measured job to predict it from.
		job.HeldOut = dice.roll() < c.holdOut && (done.cpu > 0 || !isMeasured)
		if job.HeldOut {
			c.heldOut = append(c.heldOut, done)
		} else {
			c.fitted = append(c.fitted, done)
			history.addCompletion(job, observed.Staging, done)
		}
	}
	history.queue.add(job, observed)
}

func (h *siteHistory) addCompletion(job *trace.Job, staging *trace.Staging, done completion) {
	h.completions++
	compute := done.elapsed
	if staging != nil && staging.Compute > 0 {
		compute = min(staging.Compute, done.elapsed)
		if len(staging.Transfers) == 0 && staging.SharedBytes == 0 { // The model adds the time of transfers by itself.
			h.setups = append(h.setups, done.elapsed-compute)
		}
	}
	switch {
	case gridOf(job).Measured == nil: // Its work is known apart from the site, so it shows the speed directly.
		h.speeds = append(h.speeds, workOf(job)/compute)
	case done.cpu > 0:
		h.stretches = append(h.stretches, compute/done.cpu)
	}
}

// fit gives each site the medians of its jobs.
func (c *calibration) fit(records []cluster.Site, remarks *remark.Log) {
	speeds, cores := make([]float64, len(c.sites)), make([]float64, len(c.sites))
	for i, s := range c.sites {
		speeds[i] = cmp.Or(median(c.histories[i].speeds), s.Speed, 1)
		cores[i] = float64(max(s.Cores, 1))
	}
	c.speeds = fitSpeeds(c.fitted, speeds, cores)
	var fitted int64
	var unseen []string
	for i, s := range c.sites {
		record, history := &records[i], &c.histories[i]
		if history.completions == 0 {
			remarks.Count(1, "site", "not calibrated, for want of completed jobs")
			c.speeds.speed[i] = s.Speed
			continue
		}
		fitted++
		if c.speeds.compared[i] || len(history.speeds) > 0 {
			c.speeds.speed[i] = max(roundTo(c.speeds.speed[i], 1e6), 1e-6)
			setSpeed(record, c.speeds.speed[i])
		} else {
			unseen = append(unseen, s.Name)
		}
		if len(history.stretches) > 0 {
			record.Idle = opt.OfFloat(max(roundTo(median(history.stretches)-1, 1e4), minIdle))
		}
		if len(history.setups) > 0 {
			record.Setup = opt.Of(int64(math.Round(median(history.setups))))
		}
		record.QueueDelay = history.queue.delays(s.Cores)
	}
	remarks.Sayf("calibrated %s from %s, and held out %d; see the fit with tracestat accuracy",
		remark.Plural(fitted, "site"), remark.Plural(int64(len(c.fitted)), "job"), len(c.heldOut))
	if len(unseen) > 0 {
		remarks.Sayf("these jobs cannot show the speed of %s, because no task ran both there and at another site; it is left as it was",
			remark.List(unseen))
	}
}

// setSpeed gives all of a site's hosts one speed, because history does not tell them apart.
func setSpeed(record *cluster.Site, speed float64) {
	record.Speed, record.Classes = opt.OfFloat(speed), slices.Clone(record.Classes)
	for i := range record.Classes {
		record.Classes[i].Speed = opt.Float{}
	}
}

// reportHeldOut gives the median errors, which a few odd jobs do not sway as they do the sums of tracestat.
func (c *calibration) reportHeldOut(records []cluster.Site, remarks *remark.Log) {
	var runBefore, runAfter, cpuBefore, cpuAfter stats.Float64Data
	for _, job := range c.heldOut {
		if job.cpu == 0 {
			continue
		}
		record := &records[job.site]
		runBefore = append(runBefore, math.Abs(job.cpu/job.elapsed-1))
		predicted := job.cpu*(1+record.Idle.Or(0)) + float64(record.Setup.Or(0))
		runAfter = append(runAfter, math.Abs(predicted/job.elapsed-1))
		if before, after, known := c.speeds.predictFromElsewhere(job); known {
			cpuBefore = append(cpuBefore, math.Abs(before/job.cpu-1))
			cpuAfter = append(cpuAfter, math.Abs(after/job.cpu-1))
		}
	}
	if len(runAfter) > 0 {
		remarks.Sayf("held out: run time, predicted from CPU time, has a median error of %.1f%% (%.1f%% without calibration)",
			100*median(runAfter), 100*median(runBefore))
	}
	if len(cpuAfter) > 0 {
		remarks.Sayf("held out: CPU time, predicted from like jobs at other sites, has a median error of %.1f%% (%.1f%% at equal speeds)",
			100*median(cpuAfter), 100*median(cpuBefore))
	}
}

// rescale keeps a measured job's time at its own site, whose speed has changed.
func (c *calibration) rescale(job *trace.Job) {
	if gridOf(job).Measured == nil {
		return
	}
	if s := c.byName[job.Grid.Measured.Site]; s != nil && s.Speed > 0 {
		job.Grid.Work = opt.OfFloat(roundTo(workOf(job)*c.speeds.speed[s.Number]/s.Speed, 1e3))
	}
}

// median is 0 for no values.
func median(values stats.Float64Data) float64 {
	if m, err := values.Median(); err == nil {
		return m
	}
	return 0
}

func roundTo(x, stepsPerUnit float64) float64 { return math.Round(x*stepsPerUnit) / stepsPerUnit }
