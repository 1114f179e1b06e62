// Package calibrate fits to a history what its configuration does not say, and judges the replay that a what-if goes on from.
//
// Each conclusion begins as evidence in the record. It is tried in a replay, chosen by its error on one
// part of the history, and kept only if it also helps on the rest.
package calibrate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/evidence"
	"github.com/jobtrace/jobtrace/lib/opt"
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
	t.Machine = *s.best.machine()
	t.SetTimeline(s.best.timeline())
	return nil
}

var errNoRecord = errors.New("no job has a real start to fit; calibrate a site's history, as in: tracebuild | simrun --calibrate")

// search is a calibration in progress.
type search struct {
	*history
	options Options
	runner  *runner
	best    model
	score   score
	first   score
	steps   []step

	scores     map[trial]score
	likelyCaps []evidence.Cap
}

// step is a conclusion that was tried.
type step struct {
	subject       trace.Subject
	text          string
	without, with score
	kept          bool
}

// candidate is the best model so far with one more conclusion.
type candidate struct {
	model
	text string
	// local means that it concerns only some jobs or days, so it need only do no harm where it was not fitted.
	local bool
}

func newSearch(h *history, options Options) *search {
	return &search{history: h, options: options, runner: newRunner(h, options), best: model{history: h}, scores: map[trial]score{}}
}

// run tries the causes that the record shows most directly first, since the queue's order is seen only once they are out of the way.
func (s *search) run() error {
	scores, err := s.runner.score([]model{s.best}, nil)
	if err != nil {
		return err
	}
	s.score, s.first = scores[0], scores[0]
	s.scores[s.best.trial()] = s.score
	s.likelyCaps = s.evidence.Caps(s.isFitted)
	stages := []func() error{
		func() error { return s.fitHolds(s.likelyCaps) },
		s.fitPartitions,
		s.fitSizes,
		s.fitCaps,
		func() error { return s.fitHolds(s.best.caps) }, // Now also of the jobs whose caps were dropped.
		s.fitOutages,
		s.fitOrder,
		s.refitCaps,
		s.fitBackfill,
	}
	for _, fit := range stages {
		if err := fit(); err != nil {
			return err
		}
	}
	return nil
}

// minGain is the least fall in the loss that counts as help. Less is within the noise of a replay.
const minGain = 0.005

// trial tells apart the models of one search, in which lists only grow.
type trial struct {
	policy
	layout          *layout
	sizes, enforces bool
	holds, outages  int
	caps            string
}

func (m *model) trial() trial {
	t := trial{policy: m.policy, layout: m.layout, sizes: m.sizes, enforces: m.enforces, holds: len(m.holds), outages: len(m.outages)}
	for _, c := range m.caps {
		t.caps += c.Owner() + c.Account + c.Amount()
	}
	return t
}

// replay scores models, as far as the budget allows. None is replayed twice.
func (s *search) replay(models []model) (results []scored, err error) {
	var fresh []model
	for _, m := range models {
		_, known := s.scores[m.trial()]
		known = known || slices.ContainsFunc(fresh, func(other model) bool { return other.trial() == m.trial() })
		if !known && len(fresh) < s.runner.affords() {
			fresh = append(fresh, m)
		}
	}
	scores, err := s.runner.score(fresh, &s.score)
	for i := range scores {
		s.scores[fresh[i].trial()] = scores[i]
	}
	for _, m := range models {
		if score, known := s.scores[m.trial()]; known {
			results = append(results, scored{m, score})
		}
	}
	return results, err
}

// try replays some candidates. Of those that help on both parts, it keeps the best on the fitted one.
func (s *search) try(subject trace.Subject, candidates ...candidate) (kept bool, err error) {
	var models []model
	for _, c := range candidates {
		models = append(models, c.model)
	}
	if _, err := s.replay(models); err != nil {
		return false, err
	}
	var best *candidate
	var with scored
	for i := range candidates {
		c := &candidates[i]
		score, afforded := s.scores[c.trial()]
		helps := afforded && s.helps(c, score)
		if afforded && (best == nil || helps && !kept || helps == kept && byCost(scored{c.model, score}, with) < 0) {
			best, with, kept = c, scored{c.model, score}, helps
		}
	}
	if best == nil {
		return false, nil
	}
	s.note(step{subject, best.text, s.score, with.score, kept})
	if kept {
		s.best, s.score = with.model, with.score
	}
	return kept, nil
}

func (s *search) helps(c *candidate, with score) bool {
	fitted, heldOut := s.score.fitted.loss()-with.fitted.loss(), s.score.heldOut.loss()-with.heldOut.loss()
	if c.local {
		return min(fitted, heldOut) > -minGain && max(fitted, heldOut) > minGain
	}
	return fitted > minGain && heldOut > 0
}

// note records a step. One that revises the last conclusion about its subject takes that one's place.
func (s *search) note(next step) {
	revisable := next.subject != trace.AboutLimits
	at := slices.IndexFunc(s.steps, func(earlier step) bool {
		return earlier.subject == next.subject && (revisable || earlier.text == next.text)
	})
	switch {
	case at < 0:
		s.steps = append(s.steps, next)
	case next.kept && s.steps[at].kept:
		s.steps[at].text = next.text
		s.steps[at].with.heldOut.error += next.with.heldOut.error - next.without.heldOut.error
	case next.kept:
		s.steps = append(slices.Delete(s.steps, at, at+1), next)
	}
}

// report tells what was concluded, and notes it in the header.
func (s *search) report(header *trace.Header) {
	say := s.options.Remarks.Sayf
	part := fmt.Sprintf("the %s held out", remark.Plural(s.heldOutJobs, "job"))
	if s.heldOutJobs == 0 {
		part = "the jobs that were fitted, so they flatter the model"
	}
	say("calibrated in %s; errors are on %s, and 1.00 is that of guessing the median wait", remark.Plural(s.runner.spent, "replay"), part)
	for _, step := range s.steps {
		without, with := step.without.heldOut.error, step.with.heldOut.error
		switch {
		case step.kept:
			say("  kept     %.2f -> %.2f  %s", without, with, step.text)
			header.Infer(trace.Inference{Subject: step.subject, Text: step.text, Without: rounded(without), With: rounded(with)})
		case step.with.abandoned:
			say("  dropped  %.2f -> more  %s", without, step.text)
		default:
			say("  dropped  %.2f -> %.2f  %s", without, with, step.text)
		}
	}
	say("the error went from %.2f to %.2f, and from %.2f to %.2f on the fitted jobs; tracestat accuracy gives the verdict",
		s.first.heldOut.error, s.score.heldOut.error, s.first.fitted.error, s.score.fitted.error)
}

func rounded(x float64) opt.Float { return opt.OfFloat(float64(int64(1000*x+0.5)) / 1000) }
