// Package calibrate fits to a history what its configuration does not say, and judges the replay that a what-if goes on from.
//
// Each conclusion begins as evidence in the record. Many help only together, so calibration begins with all of them,
// and then replays the history without each. One is kept if it helps on the part that is fitted, and also on the rest.
package calibrate

import (
	"errors"
	"slices"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Options shape a calibration.
type Options struct {
	Scheduler batch.Options // For the replays. The policy must be slurm.
	HoldOut   float64       // The share of the history that is not fitted, from 0 up to 1.
	Seed      int64         // Chooses that part.
	Remarks   *remark.Log
	// Progress, if set, is told how many jobs have been replayed, of the most that may be.
	Progress func(done, total int64)
}

// Fit changes a sorted trace's machine, and marks its jobs, so that a replay comes nearer to the record.
// The trace must have nodes or a pool. What was concluded is noted in its header and told as remarks.
func Fit(t *trace.Trace, options Options) error {
	h, err := load(t, options)
	if err != nil {
		return err
	}
	s := newSearch(h, options)
	if err := s.run(); err != nil {
		return err
	}
	s.report(&t.Header)
	fitted := s.model(s.best)
	t.Machine = *fitted.machine()
	t.SetTimeline(fitted.timeline())
	return nil
}

var errNoRecord = errors.New("no job has a real start to fit; calibrate a site's history, as in: tracebuild | simrun --calibrate")

// search is a calibration in progress.
type search struct {
	*history
	options     Options
	runner      *runner
	conclusions []conclusion
	best        trial
	scores      map[trial]score
	steps       map[question]step // The latest test of each.
}

// conclusion is something that the record suggests of the site.
type conclusion struct {
	subject trace.Subject
	text    string
	apply   func(*model)
	// local means that it concerns only some jobs or days, so it need not help both the fitted and the held-out jobs.
	local bool
	// needsLayout means that it names nodes which the layout made up.
	needsLayout bool
}

// trial is one model of a search.
type trial struct {
	accepted uint32 // A bit for each of the search's conclusions.
	policy
}

func newSearch(h *history, options Options) *search {
	return &search{history: h, options: options, runner: newRunner(h, options), scores: map[trial]score{}, steps: map[question]step{}}
}

func (s *search) model(t trial) *model {
	m := &model{history: s.history, policy: t.policy, holds: map[int]evidence.Hold{}, capped: map[*evidence.Run]bool{}}
	for i, c := range s.conclusions {
		if t.accepted&(1<<i) != 0 && (!c.needsLayout || m.layout != nil) {
			c.apply(m)
		}
	}
	return m
}

// suppose accepts, untested, what each finder makes of the record under the conclusions so far.
func (s *search) suppose(finders ...func(*model) []conclusion) {
	for _, find := range finders {
		for _, c := range find(s.model(s.best)) {
			s.best.accepted |= 1 << len(s.conclusions)
			s.conclusions = append(s.conclusions, c)
		}
	}
}

func (s *search) run() error {
	thorough := s.runner.affords() >= plenty
	s.suppose((*model).likelyLimits, (*model).likelyHolds, (*model).likelySizes,
		(*model).likelyLayout, (*model).likelyOutages, (*model).likelyAbsences)
	if !thorough { // The users' standing mimics any order, so it comes last if the true one can be searched for.
		s.suppose((*model).likelyStanding)
	}
	if err := s.replay([]trial{{}, s.best}, false); err != nil {
		return err
	}
	stages := []func() error{s.fitRoughOrder, s.review, s.fitOrder}
	if thorough {
		stages = append(stages, s.review, s.adding((*model).likelyStanding)) // A true cap may help only under the right order.
	}
	stages = append(stages, s.adding((*model).likelyHolds), s.fitBackfill) // A dropped cap leaves waits to explain.
	for _, stage := range stages {
		if err := stage(); err != nil {
			return err
		}
	}
	// The conclusions only cancelled each other out.
	if s.scores[trial{}].fitted.loss() <= s.scores[s.best].fitted.loss() {
		s.best = trial{}
	}
	return nil
}

// replay scores the trials that have no score yet. If it may abandon them, none is finished that is far worse than the best.
func (s *search) replay(trials []trial, mayAbandon bool) error {
	var fresh []trial
	var models []*model
	for _, t := range trials {
		score, known := s.scores[t]
		if (!known || score.abandoned && !mayAbandon) && !slices.Contains(fresh, t) {
			fresh, models = append(fresh, t), append(models, s.model(t))
		}
	}
	var rival *score
	if mayAbandon {
		rival = new(s.scores[s.best])
	}
	scores, err := s.runner.score(models, rival)
	for i := range scores {
		s.scores[fresh[i]] = scores[i]
	}
	return err
}
