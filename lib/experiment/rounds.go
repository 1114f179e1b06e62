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

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/lib/experiment/internal/search"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/metrics/compare"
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
	r := &rounds{Searcher: s, experiment: e, options: options, baselines: map[int]*metrics.Summary{}}
	r.reader.Options.Metrics = s.question.Metrics()
	problem := &search.Problem{Seed: e.plan.Seed}
	problem.Evaluate = func(requests []search.Request) ([]search.Observation, error) { return r.evaluate(ctx, requests) }
	for _, key := range s.keys {
		problem.Keys = append(problem.Keys, search.Key{Values: len(key.Values), Ordered: key.ordered})
	}
	candidates, err := r.find(problem)
	if err != nil {
		return nil, err
	}
	for i, candidate := range candidates {
		checked, err := r.check(ctx, candidate)
		if err != nil {
			return nil, err
		}
		defer checked.close()
		isLast := i == len(candidates)-1 || r.runs+2*r.repeats > r.Budget
		if isLast || !slices.ContainsFunc(checked.comparison.Search.Checks, func(c compare.Check) bool { return !c.Met }) {
			return checked.comparison, checked.writeTo(out)
		}
	}
	return nil, errors.New("the search tried nothing")
}

// rounds is a search under way.
type rounds struct {
	*Searcher
	experiment  *Experiment
	options     Options
	reader      compare.Reader
	baselines   map[int]*metrics.Summary // By seed, counted from the design's.
	trials      []*trial
	count, runs int
}

// trial is all that was measured of one point.
type trial struct {
	point            search.Point
	values, required stats.Float64Data // Of the goal, and of the first requirement's metric.
	observations     []search.Observation
}

// find returns the winner, and in sizing the next sizes, for the case that it falls short on fresh seeds.
func (r *rounds) find(problem *search.Problem) ([]search.Point, error) {
	budget := r.Budget - 2*r.repeats
	if !r.bisects {
		winner, err := problem.Optimize(budget)
		return []search.Point{winner}, err
	}
	sizes := problem.Keys[0].Values
	takesAway := r.keys[0].Key[len(r.keys[0].Key)-1] == '-'
	enough, err := problem.Bisect(min(budget/(search.BisectionSteps(sizes)+1), r.repeats), takesAway)
	return enough[:min(len(enough), 1+sizingRetries)], err
}

// do carries out one round.
func (r *rounds) do(ctx context.Context, runs []run, isTrial bool, send func(io.Reader) error) error {
	r.count++
	options, before := r.options, int64(r.runs)
	options.isTrial = isTrial
	if options.Folder != "" {
		options.Folder = filepath.Join(options.Folder, fmt.Sprint("round-", r.count))
	}
	if r.options.Progress != nil {
		options.Progress = func(ended, _ int64) { r.options.Progress(before+ended, int64(r.Budget)) }
	}
	r.runs += len(runs)
	return r.experiment.carryOut(ctx, runs, send, options)
}

// evaluate runs the requests, and before them the baseline on each seed that is new.
func (r *rounds) evaluate(ctx context.Context, requests []search.Request) ([]search.Observation, error) {
	var runs []run
	var newSeeds []int
	add := func(v Variant, seed int) {
		runs = append(runs, r.experiment.traces[0].repeats(v, r.experiment.plan.Seed+int64(seed), 0)...)
	}
	for _, request := range requests {
		if r.baselines[request.Seed] == nil && !slices.Contains(newSeeds, request.Seed) {
			newSeeds = append(newSeeds, request.Seed)
			add(Variant{name: baselineName}, request.Seed)
		}
	}
	for _, request := range requests {
		add(r.variant(request.Point), request.Seed)
	}
	var measured []compare.Run
	if err := r.do(ctx, runs, true, measureInto(&measured, &r.reader)); err != nil {
		return nil, err
	}
	for i, seed := range newSeeds {
		r.baselines[seed] = measured[i].Summary
	}
	if !r.question.Metric.Of(r.baselines[requests[0].Seed]).IsSet() {
		return nil, fmt.Errorf("the baseline has no %s: no job counts towards it, or the machine does not say", r.question.Metric.Name)
	}
	observations := make([]search.Observation, len(requests))
	for i, request := range requests {
		observations[i] = r.observe(request, measured[len(newSeeds)+i].Summary)
	}
	return observations, nil
}

// measureInto passes over a run that failed, since that fails its round.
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
		place, r.trials = len(r.trials), append(r.trials, &trial{point: request.Point})
	}
	t, baseline := r.trials[place], r.baselines[request.Seed]
	o := search.Observation{Cost: math.Inf(1)}
	if value, has := r.question.Metric.Of(s).Get(); has {
		t.values, o.Cost = append(t.values, value), value
		if r.Maximize {
			o.Cost = -value
		}
	}
	for i, requirement := range r.question.Requirements {
		value := requirement.Metric.Of(s)
		met, excess := requirement.Check(value, requirement.Metric.Of(baseline))
		if met != (excess <= 0) { // It lies on the bound.
			excess = map[bool]float64{true: 0, false: 1e-9}[met]
		}
		o.Excess = append(o.Excess, excess)
		if i == 0 && value.IsSet() {
			t.required = append(t.required, value.Or(0))
		}
	}
	if r.question.Scenario == "" {
		// No trial may win by losing jobs. Only under preemption does their number vary by chance.
		lost := float64(baseline.Cohort.Survived - s.Cohort.Survived)
		o.Excess = append(o.Excess, lost-math.Sqrt(float64(baseline.Work.Preempted.Jobs)))
	}
	t.observations = append(t.observations, o)
	return o
}

func meanOf(values stats.Float64Data) opt.Float {
	mean, err := values.Mean()
	if err != nil {
		return opt.Float{}
	}
	return opt.OfFloat(mean)
}

// checked is the baseline and a candidate on the fresh seeds.
type checked struct {
	comparison *compare.Comparison
	stream     *os.File
}

func (r *rounds) check(ctx context.Context, candidate search.Point) (c checked, err error) {
	given, seed := &r.experiment.traces[0], r.experiment.plan.Seed+freshSeeds
	runs := append(given.repeats(Variant{name: baselineName}, seed, r.repeats), given.repeats(r.variant(candidate), seed, r.repeats)...)
	asked := r.question.Search
	asked.Runs = int64(r.runs + len(runs))
	for i := range runs {
		runs[i].Header.Search = new(asked)
	}
	history := runs[len(runs)-1].Header.Search
	for _, t := range r.trials {
		history.Trials = append(history.Trials, trace.Trial{
			Settings: r.variant(t.point).labels, Runs: int64(len(t.observations)),
			Value: meanOf(t.values), Measured: meanOf(t.required), Meets: search.Meets(t.observations),
		})
	}
	if c.stream, err = newTempFile(); err != nil {
		return c, err
	}
	var reader compare.Reader
	var measured []compare.Run
	measure := measureInto(&measured, &reader)
	if err := r.do(ctx, runs, false, func(text io.Reader) error { return measure(io.TeeReader(text, c.stream)) }); err != nil {
		c.close()
		return c, err
	}
	c.comparison = reader.Compare(measured)
	return c, nil
}

func (c checked) close() { _ = c.stream.Close() }

func (c checked) writeTo(out io.Writer) error {
	return copyTo(out)(io.NewSectionReader(c.stream, 0, math.MaxInt64))
}
