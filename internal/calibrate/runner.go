package calibrate

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// The budget is counted in jobs, not in time, so that any machine comes to the same conclusions.
const (
	budgetJobs = 400_000
	minReplays = 14
	maxReplays = 600
	// A short history's schedule is chaotic, so a model is judged by several replays, with the timers out of step.
	maxDraws        = 4
	candidatesDrawn = 100 // Models that must be affordable before replays are spent on more draws.
)

// leastError is the least that the guess counts for a job, so that a history in which nobody waited still has a scale.
const leastError = 0.02

// runner replays models on all cores, within a budget.
type runner struct {
	*history
	options       Options
	draws         int64
	budget, spent int64
	reserved      int        // Models that may not be tried yet.
	guess         [2]float64 // The guess's summed error on the fitted jobs, and on those held out.
	median        int64      // The wait that is guessed.
	played        atomic.Int64
	progress      sync.Mutex
}

// score is how near a model's replay comes to the record.
type score struct {
	fitted, heldOut fit
	abandoned       bool // It was so far off that its replay was not finished.
}

// fit is the agreement on a part of the jobs.
type fit struct {
	error float64 // The jobs' errors, as a share of those of guessing the median.
	bias  float64 // The error of the mean wait, measured like a job's.
	// unheld is the error of those jobs alone that have no inferred hold.
	unheld float64
}

// add counts one of so many draws in a mean.
func (f *fit) add(draw fit, draws int64) {
	f.error += draw.error / float64(draws)
	f.bias += draw.bias / float64(draws)
	f.unheld += draw.unheld / float64(draws)
}

// loss is what calibration lowers. Most jobs wait little, so their errors alone would neglect the mean.
func (f fit) loss() float64 {
	const biasWeight = 0.2
	return f.error + biasWeight*f.bias
}

func newRunner(h *history, options Options) *runner {
	r := &runner{history: h, options: options}
	r.budget = min(max(budgetJobs/int64(len(h.jobs)), minReplays), maxReplays)
	r.draws = min(max(r.budget/candidatesDrawn, 1), maxDraws)
	var waits []trust.Wait
	for _, job := range h.jobs {
		if h.isCompared(job) {
			waits = append(waits, trust.Wait{ID: int64(partOf(job)), Real: trust.Interval{From: job.Submit, To: job.Recorded().Start.Or(0)}})
		}
	}
	var least [2]float64
	for _, w := range trust.Guess(waits) {
		r.guess[w.ID] += trust.JobError(w.Real.Length(), w.Simulated.Length())
		least[w.ID] += leastError
		r.median = w.Simulated.Length()
	}
	r.guess = [2]float64{max(r.guess[0], least[0]), max(r.guess[1], least[1])}
	return r
}

func partOf(job *trace.Job) int {
	if job.HeldOut {
		return 1
	}
	return 0
}

// affords returns how many more models can be tried.
func (r *runner) affords() int { return int((r.budget-r.spent)/r.draws) - r.reserved }

// score replays models. A replay is abandoned once it is sure to be much worse than the rival.
func (r *runner) score(models []*model, rival *score) ([]score, error) {
	draws := make([]score, int64(len(models))*r.draws)
	errs := make([]error, len(draws))
	r.spent += int64(len(draws))
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), len(draws)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(draws)); i = next.Add(1) - 1 {
				draws[i], errs[i] = r.replay(models[i/r.draws], i%r.draws, rival)
			}
		})
	}
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	scores := make([]score, len(models))
	for i, draw := range draws {
		s := &scores[int64(i)/r.draws]
		s.fitted.add(draw.fitted, r.draws)
		s.heldOut.add(draw.heldOut, r.draws)
		s.abandoned = s.abandoned || draw.abandoned
	}
	return scores, nil
}

var errHopeless = errors.New("the replay cannot beat its rival")

func (r *runner) replay(m *model, draw int64, rival *score) (score, error) {
	const (
		hopeless  = 1.5 // Times the rival's loss.
		timerStep = 7   // Seconds, which share no factor with the schedulers' intervals.
	)
	t := &trace.Trace{Header: r.header, Machine: *m.machine()}
	t.SetTimeline(m.timeline())
	scheduler := r.options.Scheduler
	if draw > 0 {
		scheduler.Boot = opt.Of(max(scheduler.Boot.Or(r.header.AsOf.Or(r.jobs[0].Submit))-draw*timerStep, 0))
	}
	var parts [2]tally
	err := sim.Run(t, trace.SinkFunc(func(record trace.Record) error {
		job, isJob := record.(*trace.Job)
		if !isJob {
			return nil
		}
		r.count()
		if r.isCompared(job) {
			parts[partOf(job)].add(job, r.median)
		}
		if rival != nil && parts[0].errors > hopeless*rival.fitted.loss()*r.guess[0] {
			return errHopeless
		}
		return nil
	}), sim.Options{Build: batch.Model(scheduler)})
	if errors.Is(err, errHopeless) {
		worst := fit{error: math.Inf(1)}
		return score{worst, worst, true}, nil
	}
	s := score{fitted: parts[0].fit(r.guess[0]), heldOut: parts[1].fit(r.guess[1])}
	if r.heldOutJobs == 0 {
		s.heldOut = s.fitted
	}
	return s, err
}

// count notes one more replayed job, and now and then shows the progress.
func (r *runner) count() {
	const every = 1024
	if played := r.played.Add(1); played%every == 0 && r.options.Progress != nil {
		r.progress.Lock()
		defer r.progress.Unlock()
		r.options.Progress(played, max(r.budget, r.spent)*int64(len(r.jobs)))
	}
}

type tally struct {
	jobs, recorded, simulated int64
	errors                    float64
	// Of the jobs without an inferred hold:
	unheld, unheldErrors, unheldGuess float64
}

func (t *tally) add(job *trace.Job, median int64) {
	const never = units.Week // How much later than in the record a job that never starts is taken to.
	start := job.Recorded().Start.Or(0)
	recorded, simulated := max(start-job.Submit, 0), max(job.Start.Or(start+never)-job.Submit, 0)
	t.jobs++
	t.recorded += recorded
	t.simulated += simulated
	miss := trust.JobError(recorded, simulated)
	t.errors += miss
	if !job.InferredWait.IsSet() {
		t.unheld++
		t.unheldErrors += miss
		t.unheldGuess += trust.JobError(recorded, median)
	}
}

func (t *tally) fit(guess float64) fit {
	if t.jobs == 0 {
		return fit{}
	}
	return fit{
		error:  t.errors / guess,
		bias:   trust.JobError(t.recorded/t.jobs, t.simulated/t.jobs),
		unheld: t.unheldErrors / max(t.unheldGuess, leastError*max(t.unheld, 1)),
	}
}
