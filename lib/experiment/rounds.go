package experiment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/internal/base/tempfile"
	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/lib/experiment/internal/search"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Search does a search on the experiment's one trace. It then writes the baseline's repeats and the winner's,
// on seeds that the search did not use, and returns their comparison. A folder gets a subfolder for each round.
func (e *Experiment) Search(ctx context.Context, s *Searcher, out io.Writer, options Options) (*compare.Comparison, error) {
	if len(e.traces) != 1 {
		return nil, fmt.Errorf("a search takes one trace, not %d", len(e.traces))
	}
	e.plan.Search = &s.Search
	r := &rounds{Searcher: s, experiment: e, options: options}
	r.reader.Options.Metrics = s.question.Metrics()
	problem := &search.Problem{Seed: e.plan.Seed}
	problem.Evaluate = func(requests []search.Request) ([]search.Observation, error) { return r.evaluate(ctx, requests) }
	for _, key := range s.keys {
		problem.Keys = append(problem.Keys, search.Key{Values: len(key.Values), Ordered: key.ordered})
	}
	candidates, err := r.find(ctx, problem)
	if err != nil {
		return nil, err
	}
	baseline, err := r.check(ctx, Variant{name: baselineName})
	if err != nil {
		return nil, err
	}
	defer baseline.close()
	for i, candidate := range candidates {
		winner, err := r.check(ctx, r.variant(candidate))
		if err != nil {
			return nil, err
		}
		defer winner.close()
		comparison := r.checker.Compare(slices.Concat(baseline.runs, winner.runs))
		isLast := i == len(candidates)-1 || r.runs+r.repeats > r.Budget
		if isLast || !comparison.Search.NeedsNodes() {
			return comparison, errors.Join(baseline.writeTo(out), winner.writeTo(out))
		}
	}
	return nil, errors.New("the search tried nothing")
}

// rounds is a search under way.
type rounds struct {
	*Searcher
	experiment  *Experiment
	options     Options
	reader      compare.Reader // Of the trials.
	checker     compare.Reader // Of the runs on fresh seeds.
	baselines   []*metrics.Summary
	trials      []*trial
	count, runs int
}

// trial is all that was measured of one point.
type trial struct {
	point            search.Point
	values, required stats.Float64Data // Of the goal, and of the first requirement's metric.
	observations     []search.Observation
}

// find returns the winner. When the search counts nodes, the next larger sizes follow, in case the winner falls short
// on fresh seeds.
func (r *rounds) find(ctx context.Context, problem *search.Problem) ([]search.Point, error) {
	budget := r.Budget - 2*r.repeats
	if !r.bisects {
		if err := r.runUntuned(ctx, min(max(budget/12, 1), r.repeats)); err != nil {
			return nil, err
		}
		winner, err := problem.Optimize(budget - r.runs)
		return []search.Point{winner}, err
	}
	budget -= sizingRetries*r.repeats + r.scenarioRuns
	repeats := min(max(budget/(search.BisectionSteps(problem.Keys[0].Values)+1), 1), r.repeats)
	if err := r.runUntuned(ctx, repeats); err != nil {
		return nil, err
	}
	return problem.Bisect(repeats, strings.HasSuffix(r.keys[0].Key, "-"))
}

// runUntuned runs the baseline once, or as often as given if a requirement depends on its mean.
// It also runs a scenario that edits the jobs, to learn which of them are lost whatever is tuned.
func (r *rounds) runUntuned(ctx context.Context, repeats int) error {
	if !slices.ContainsFunc(r.question.Requirements, compare.Requirement.IsRelative) {
		repeats = 1
	}
	var measured []compare.Run
	runs := r.experiment.traces[0].repeats(Variant{name: baselineName}, r.experiment.plan.Seed, repeats)
	if r.scenarioRuns > 0 {
		runs = append(runs, r.experiment.traces[0].repeats(r.base, r.experiment.plan.Seed, 0)...)
	}
	if err := r.do(ctx, runs, true, measureInto(&measured, &r.reader)); err != nil {
		return err
	}
	for _, run := range measured[:repeats] {
		r.baselines = append(r.baselines, run.Summary)
	}
	untuned := r.baselines[0]
	if r.scenarioRuns > 0 {
		untuned = measured[repeats].Summary
	}
	// Only under preemption does the number of lost jobs vary by chance.
	r.question.MayLose = opt.OfFloat(max(r.jobsLost(untuned), 0) + math.Sqrt(float64(untuned.Work.Preempted.Jobs)))
	for _, m := range r.question.Metrics() {
		if !r.ofBaseline(m.Of).IsSet() && r.question.Scenario == "" {
			return fmt.Errorf("the baseline has no %s: no job counts towards it, or the machine does not say", m.Name)
		}
	}
	return nil
}

// jobsLost returns how many fewer of the baseline's jobs survive in a run.
func (r *rounds) jobsLost(s *metrics.Summary) float64 {
	return float64(r.baselines[0].Cohort.Survived - s.Cohort.Survived)
}

// ofBaseline returns the mean of a value over the baseline's runs.
func (r *rounds) ofBaseline(of func(*metrics.Summary) opt.Float) opt.Float {
	var values stats.Float64Data
	for _, summary := range r.baselines {
		if value, has := of(summary).Get(); has {
			values = append(values, value)
		}
	}
	return meanOf(values)
}

// do carries out one round.
func (r *rounds) do(ctx context.Context, runs []run, isTrial bool, send func(io.Reader) error) error {
	r.count++
	options, before := r.options, int64(r.runs)
	options.isTrial, options.searchFolder = isTrial, options.Folder
	if options.Folder != "" {
		options.Folder = filepath.Join(options.Folder, fmt.Sprint("round-", r.count))
	}
	if r.options.Progress != nil {
		options.Progress = func(ended, _ int64) { r.options.Progress(before+ended, int64(r.Budget)) }
	}
	r.runs += len(runs)
	return r.experiment.carryOut(ctx, runs, send, options)
}

func (r *rounds) evaluate(ctx context.Context, requests []search.Request) (observations []search.Observation, err error) {
	var runs []run
	for _, request := range requests {
		runs = append(runs, r.experiment.traces[0].repeats(r.variant(request.Point), r.experiment.plan.Seed+int64(request.Seed), 0)...)
	}
	var measured []compare.Run
	if err := r.do(ctx, runs, true, measureInto(&measured, &r.reader)); err != nil {
		return nil, err
	}
	for i, request := range requests {
		observations = append(observations, r.observe(request, measured[i].Summary))
	}
	return observations, nil
}

// measureInto returns a function that measures each run of a stream. It skips a run that failed, because the round
// reports that.
func measureInto(runs *[]compare.Run, reader *compare.Reader) func(io.Reader) error {
	return func(text io.Reader) error {
		err := trace.EachSorted(trace.NewReader(text, "a run of the search"), func(t *trace.Trace) error {
			run, err := reader.Read(t, nil)
			*runs = append(*runs, run)
			return err
		})
		if _, failed := errors.AsType[*trace.IncompleteError](err); failed {
			return nil
		}
		return err
	}
}

func (r *rounds) observe(request search.Request, s *metrics.Summary) search.Observation {
	place := slices.IndexFunc(r.trials, func(t *trial) bool { return slices.Equal(t.point, request.Point) })
	if place < 0 {
		place = len(r.trials)
		r.trials = append(r.trials, &trial{point: request.Point})
	}
	t := r.trials[place]
	o := search.Observation{Cost: math.Inf(1)}
	if value, has := r.question.Metric.Of(s).Get(); has {
		t.values = append(t.values, value)
		o.Cost = value
		if r.Maximize {
			o.Cost = -value
		}
	}
	for i, requirement := range r.question.Requirements {
		value := requirement.Metric.Of(s)
		o.Excess = append(o.Excess, requirement.Excess(value, r.ofBaseline(requirement.Metric.Of)))
		if i == 0 && value.IsSet() {
			t.required = append(t.required, value.Or(0))
		}
	}
	o.Excess = append(o.Excess, r.jobsLost(s)-r.question.MayLose.Or(0)) // No trial may win by losing jobs.
	t.observations = append(t.observations, o)
	if r.bisects {
		return r.withoutCaps(o)
	}
	return o
}

// withoutCaps excuses the requirements that more nodes work against, because bisection answers a miss with more nodes.
// The winner is still checked against them.
func (r *rounds) withoutCaps(o search.Observation) search.Observation {
	o.Excess = slices.Clone(o.Excess)
	for i, requirement := range r.question.Requirements {
		if requirement.CapsNodes() {
			o.Excess[i] = 0
		}
	}
	return o
}

func meanOf(values stats.Float64Data) opt.Float {
	mean, err := values.Mean()
	if err != nil {
		return opt.Float{}
	}
	return opt.OfFloat(mean)
}

// checked is the baseline or a candidate on the fresh seeds.
type checked struct {
	runs   []compare.Run
	stream *os.File
}

func (r *rounds) check(ctx context.Context, variant Variant) (c checked, err error) {
	runs := r.experiment.traces[0].repeats(variant, r.experiment.plan.Seed+freshSeeds, r.repeats)
	asked := r.question.Search
	asked.Runs = int64(r.runs + len(runs))
	for i := range runs {
		runs[i].Header.Search = new(asked)
	}
	if variant.name != baselineName {
		runs[len(runs)-1].Header.Search.Trials = r.history()
	}
	if c.stream, err = tempfile.New(); err != nil {
		return c, err
	}
	measure := measureInto(&c.runs, &r.checker)
	if err = r.do(ctx, runs, false, func(text io.Reader) error { return measure(io.TeeReader(text, c.stream)) }); err != nil {
		c.close()
	}
	return c, err
}

func (r *rounds) history() (trials []trace.Trial) {
	for _, t := range r.trials {
		trials = append(trials, trace.Trial{
			Settings: r.variant(t.point).labels, Runs: int64(len(t.observations)),
			Value: meanOf(t.values), Measured: meanOf(t.required), Meets: search.Meets(t.observations),
		})
	}
	return trials
}

func (c checked) close() { _ = c.stream.Close() }

func (c checked) writeTo(out io.Writer) error {
	return copyTo(out)(io.NewSectionReader(c.stream, 0, math.MaxInt64))
}
