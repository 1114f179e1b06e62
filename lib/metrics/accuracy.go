package metrics

import (
	"cmp"
	"math"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Accuracy is how near a simulation came to what really happened.
type Accuracy struct {
	About
	// Judgement is nil where no job that really ran can be compared.
	Judgement *trust.Judgement `json:"judgement,omitempty"`
	trust.Diagnosis
	// Rank and Number are its run's place by fit, and its own in the input, from 1. See RankByFit.
	Rank   int `json:"rank,omitzero"`
	Number int `json:"-"`
	Fit
	// The jobs that were not compared.
	Pinned        int64 `json:"pinned"` // Started before a warm start, so not simulated.
	Unpaired      int64 `json:"unpaired"`
	OnlyObserved  int64 `json:"ran_only_observed"`
	OnlySimulated int64 `json:"ran_only_simulated"`
	Neither       int64 `json:"ran_in_neither"`
	// The fit on the jobs that a calibration was fitted to, and on those held out.
	Calibration *Fit `json:"calibration,omitempty"`
	HeldOut     *Fit `json:"held_out,omitempty"`

	Breakdowns     []FitBreakdown `json:"by,omitempty"`
	ErrorHistogram []Class        `json:"start_error_histogram"`
	Misses         []Pair         `json:"largest_misses"`
	// Sample is some of the pairs, evenly spread, for a chart.
	Sample []Pair `json:"-"`

	tally *trust.Tally
}

// Fit is the agreement over jobs that ran both in reality and in the simulation.
type Fit struct {
	Jobs          int64              `json:"jobs"`
	ObservedWait  tally.Distribution `json:"observed_wait"`
	SimulatedWait tally.Distribution `json:"simulated_wait"`
	StartError    tally.Distribution `json:"start_error"` // Without its sign.
	Bias          opt.Float          `json:"bias"`        // The mean error; above 0 the simulation is late.
	WithinMinute  opt.Float          `json:"within_minute"`
	SameState     opt.Float          `json:"same_state"`
	SameNodes     opt.Float          `json:"same_nodes"`
	// RunTimeError is the sum of the errors in run time, without their signs, over that of the real run times.
	RunTimeError opt.Float `json:"run_time_error"`
	RunTimeBias  opt.Float `json:"run_time_bias"` // The same with their signs.
	// Correlation is Spearman's, of the waits. Only the whole trace has one.
	Correlation opt.Float `json:"wait_correlation,omitzero"`
}

// FitBreakdown is the fit in each group of one grouping.
type FitBreakdown struct {
	Field  string     `json:"field"`
	Groups []GroupFit `json:"groups"`
}

// GroupFit is the fit on some of the jobs.
type GroupFit struct {
	Key string `json:"key"`
	Fit
	HeldOut *Fit `json:"held_out,omitempty"`
	order   float64
}

// Pair is one job's real and simulated start.
type Pair struct {
	ID            int64   `json:"id"`
	Name          string  `json:"name,omitempty"`
	User          string  `json:"user,omitempty"`
	CPUs          int64   `json:"cpus"`
	ObservedWait  int64   `json:"observed_wait"`
	SimulatedWait int64   `json:"simulated_wait"`
	Error         int64   `json:"error"`
	ObservedRun   opt.Int `json:"observed_run_time"`
	SimulatedRun  opt.Int `json:"simulated_run_time"`
}

func (p *Pair) miss() int64 { return max(p.Error, -p.Error) }

const maxSampled = 1 << 16

// AccuracyOf compares a trace's simulated outcomes with its observed ones. It lists so many
// of the largest misses; a negative number lists every job.
func AccuracyOf(t *trace.Trace, options Options, misses int) (*Accuracy, error) {
	a := &accuracyTally{
		header: &t.Header, options: options, maxMisses: misses, every: 1,
		pairing: trust.PairingOf(&t.Header), diagnoser: trust.NewDiagnoser(t),
	}
	a.result.tally = trust.NewTally(&t.Header)
	for range options.By {
		a.groups = append(a.groups, map[key]*splitFit{})
	}
	err := trace.Copy(trace.JobSink(func(job *trace.Job) error {
		return a.add(job)
	}), t)
	a.result.About = aboutOf(&t.Header, a.simulated, true)
	return a.finish(), err
}

type accuracyTally struct {
	header      *trace.Header
	options     Options
	maxMisses   int
	pairing     trust.Pairing
	diagnoser   *trust.Diagnoser
	simulated   bool
	every       int64 // One pair in so many is sampled.
	all         splitFit
	calibration fitTally
	groups      []map[key]*splitFit
	errors      [len(waitLabels)]int64
	result      Accuracy
}

// splitFit is the fit on some jobs, and on those of them that were held out.
type splitFit struct{ all, heldOut fitTally }

func (s *splitFit) add(job *trace.Job, pair *Pair) {
	s.all.add(job, pair)
	if job.HeldOut {
		s.heldOut.add(job, pair)
	}
}

func (a *accuracyTally) add(job *trace.Job) error {
	a.simulated = a.simulated || job.Simulated
	picked, err := a.options.selects(a.header, job)
	if err != nil {
		return err
	}
	a.diagnoser.Add(job, picked)
	if !picked {
		return nil
	}
	a.result.tally.Add(job)
	switch r := &a.result; a.pairing.Standing(job) {
	case trust.Paired:
		return a.addPair(job)
	case trust.Pinned:
		r.Pinned++
	case trust.Unpaired:
		r.Unpaired++
	case trust.OnlyReal:
		r.OnlyObserved++
	case trust.OnlySimulated:
		r.OnlySimulated++
	case trust.Neither:
		r.Neither++
	}
	return nil
}

func pairOf(job *trace.Job) Pair {
	observed, simulated := resultOf(job, job.Observed), resultOf(job, &job.Outcome)
	pair := Pair{
		ID: job.ID, Name: job.Name, User: job.User, CPUs: job.CPUs(),
		ObservedWait: observed.Wait, SimulatedWait: simulated.Wait, Error: simulated.Wait - observed.Wait,
	}
	if observed.Ended && simulated.Ended {
		pair.ObservedRun, pair.SimulatedRun = opt.Of(observed.Run), opt.Of(simulated.Run)
	}
	return pair
}

func (a *accuracyTally) addPair(job *trace.Job) error {
	pair, r := pairOf(job), &a.result
	a.sample(pair)
	a.all.add(job, &pair)
	if !job.HeldOut {
		a.calibration.add(job, &pair)
	}
	a.errors[classOf(pair.miss(), waitBounds[:])]++
	r.Misses = append(r.Misses, pair)
	if a.maxMisses >= 0 && len(r.Misses)/2 > a.maxMisses {
		a.rankMisses()
	}
	for i, grouping := range a.options.By {
		k, err := grouping.key(job)
		if err != nil {
			return err
		}
		if a.groups[i][k] == nil {
			a.groups[i][k] = new(splitFit)
		}
		a.groups[i][k].add(job, &pair)
	}
	return nil
}

func (a *accuracyTally) sample(pair Pair) {
	if a.all.all.startError.Count%a.every != 0 {
		return
	}
	a.result.Sample = append(a.result.Sample, pair)
	if sample := a.result.Sample; len(sample) == maxSampled {
		for i := range maxSampled / 2 {
			sample[i] = sample[2*i]
		}
		a.result.Sample, a.every = sample[:maxSampled/2], 2*a.every
	}
}

func (a *accuracyTally) rankMisses() {
	misses := a.result.Misses
	slices.SortFunc(misses, func(x, y Pair) int { return cmp.Or(cmp.Compare(y.miss(), x.miss()), cmp.Compare(x.ID, y.ID)) })
	if a.maxMisses >= 0 {
		a.result.Misses = misses[:min(len(misses), a.maxMisses)]
	}
}

func (a *accuracyTally) finish() *Accuracy {
	r := &a.result
	a.rankMisses()
	r.Judgement = trust.Judge(r.tally)
	r.Diagnosis = a.diagnoser.Diagnosis(r.Judgement)
	r.Fit = a.all.all.result()
	r.ErrorHistogram = classes(waitLabels[:], a.errors[:])
	r.Correlation = correlation(r.Sample)
	r.HeldOut = a.all.heldOut.resultIfAny()
	if r.HeldOut != nil {
		r.Calibration = a.calibration.resultIfAny()
	}
	for i, tallies := range a.groups {
		var groups []GroupFit
		for k, tally := range tallies {
			groups = append(groups, GroupFit{k.label, tally.all.result(), tally.heldOut.resultIfAny(), k.order})
		}
		slices.SortFunc(groups, func(x, y GroupFit) int {
			return cmp.Or(cmp.Compare(x.order, y.order), cmp.Compare(y.Jobs, x.Jobs), cmp.Compare(x.Key, y.Key))
		})
		r.Breakdowns = append(r.Breakdowns, FitBreakdown{a.options.By[i].Name, groups})
	}
	return r
}

// correlation is absent where either side's waits are all alike.
func correlation(pairs []Pair) opt.Float {
	var observed, simulated stats.Float64Data
	for _, pair := range pairs {
		observed = append(observed, float64(pair.ObservedWait))
		simulated = append(simulated, float64(pair.SimulatedWait))
	}
	rho, err := stats.Spearman(observed, simulated)
	if err != nil || math.IsNaN(rho) || slices.Min(observed) == slices.Max(observed) ||
		slices.Min(simulated) == slices.Max(simulated) {
		return opt.Float{}
	}
	return opt.OfFloat(rho)
}
