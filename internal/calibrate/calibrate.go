// Package calibrate fits to a history what its configuration does not say, and judges the replay that a what-if goes on from.
//
// Each conclusion begins as evidence in the record. It is tried in a replay, chosen by its error on one
// part of the history, and kept only if it also helps on the rest.
package calibrate

import (
	"cmp"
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

// step is a conclusion that was considered.
type step struct {
	subject       trace.Subject
	text          string
	without, with score
	kept          bool
	untried       bool // The budget had run out.
}

// conclusion is something that may be true of the site.
type conclusion struct {
	subject trace.Subject
	text    string
	apply   func(*model)
	// local means that it concerns only some jobs or days, so it need only do no harm where it was not fitted.
	local bool
}

// with returns the best model so far with one more conclusion.
func (s *search) with(c conclusion) model {
	m := s.best
	c.apply(&m)
	return m
}

func newSearch(h *history, options Options) *search {
	return &search{history: h, options: options, runner: newRunner(h, options), best: model{history: h}, scores: map[trial]score{}}
}

// run goes from the causes that move most jobs to those that move few, since a small gain shows only once the large errors are gone.
func (s *search) run() error {
	s.likelyCaps = s.evidence.Caps()
	holds := s.holdsApartFrom(s.likelyCaps)
	first := []model{s.best}
	for _, c := range holds {
		first = append(first, s.with(c))
	}
	if _, err := s.replay(first, nil); err != nil {
		return err
	}
	s.score, s.first = s.scores[s.best.trial()], s.scores[s.best.trial()]
	stages := []func() error{
		func() error { return s.try(holds...) },
		s.fitRoughOrder,
		func() error { return s.fitRecord(s.runner.affords() < plenty) },
		func() error { return s.try(s.holdsApartFrom(s.best.caps)...) }, // Now also of the jobs whose caps were dropped.
		s.fitOrder,
		func() error { return s.fitRecord(true) }, // A true cap or outage may help only now.
		s.fitBackfill,
	}
	for _, fit := range stages {
		if err := fit(); err != nil {
			return err
		}
	}
	return nil
}

// fitRecord tries what the record shows of the machine. All are replayed side by side, and those
// that help are then added one by one, the best first. The users' standing mimics any order, so it waits until the
// true one has been searched for, if that can be afforded.
func (s *search) fitRecord(withStanding bool) error {
	var models []model
	all := slices.Concat(s.likelyOutages(), s.likelyAbsences(), s.likelySizes(), s.likelyLimits())
	if withStanding {
		all = append(all, s.likelyStanding()...)
	}
	for _, c := range all {
		models = append(models, s.with(c))
	}
	if _, err := s.replay(models, &s.score); err != nil {
		return err
	}
	all = slices.DeleteFunc(all, func(c conclusion) bool {
		verdict := s.judge(c)
		if !verdict.kept {
			s.note(verdict)
		}
		return !verdict.kept
	})
	slices.SortStableFunc(all, func(a, b conclusion) int {
		return cmp.Compare(s.judge(a).with.fitted.loss(), s.judge(b).with.fitted.loss())
	})
	for _, c := range all {
		if err := s.try(c); err != nil {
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
	holds, absences int
	outages         int64 // The sum of their ends.
	caps            string
}

func (m *model) trial() trial {
	t := trial{policy: m.policy, layout: m.layout, sizes: m.sizes, enforces: m.enforces, holds: len(m.holds), absences: len(m.absences)}
	for _, o := range m.outages {
		t.outages += o.To
	}
	for _, c := range m.caps {
		t.caps += c.Owner() + c.Account + c.Amount()
	}
	return t
}

// replay scores models, as far as the budget allows. None is replayed twice, and none to the end that is far worse than the rival.
func (s *search) replay(models []model, rival *score) (results []scored, err error) {
	var fresh []model
	for _, m := range models {
		_, known := s.scores[m.trial()]
		known = known || slices.ContainsFunc(fresh, func(other model) bool { return other.trial() == m.trial() })
		if !known && len(fresh) < s.runner.affords() {
			fresh = append(fresh, m)
		}
	}
	scores, err := s.runner.score(fresh, rival)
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

// try replays some rival conclusions. Of those that help on both parts, it keeps the best on the fitted one.
func (s *search) try(rivals ...conclusion) error {
	var models []model
	for _, c := range rivals {
		models = append(models, s.with(c))
	}
	if _, err := s.replay(models, &s.score); err != nil || len(rivals) == 0 {
		return err
	}
	best := slices.MinFunc(rivals, func(a, b conclusion) int {
		first, second := s.judge(a), s.judge(b)
		return cmp.Or(first.standing()-second.standing(), byCost(scored{s.with(a), first.with}, scored{s.with(b), second.with}))
	})
	verdict := s.judge(best)
	s.note(verdict)
	if verdict.kept {
		s.best, s.score = s.with(best), verdict.with
	}
	return nil
}

// judge says whether a conclusion helps the best model so far, by the replays that were made.
func (s *search) judge(c conclusion) step {
	m := s.with(c)
	with, tried := s.scores[m.trial()]
	fitted, heldOut := s.score.fitted.loss()-with.fitted.loss(), s.score.heldOut.loss()-with.heldOut.loss()
	helps := fitted > minGain && heldOut > 0
	if c.local {
		helps = min(fitted, heldOut) > -minGain && max(fitted, heldOut) > minGain
	}
	return step{c.subject, c.text, s.score, with, tried && helps, !tried}
}

// standing orders steps: those kept, those dropped, and those that were not tried.
func (s step) standing() int {
	switch {
	case s.kept:
		return 0
	case s.untried:
		return 2
	}
	return 1
}

// note records a step. It takes the place of an earlier try of the same conclusion that came to less.
func (s *search) note(next step) {
	rivals := func(earlier step) bool { // A site has one order, and one set of holds.
		return earlier.subject == next.subject && (next.subject == trace.AboutOrder || next.subject == trace.AboutHolds)
	}
	same := func(earlier step) bool { return earlier.text == next.text || rivals(earlier) }
	if !next.kept && slices.ContainsFunc(s.steps, func(earlier step) bool { return same(earlier) && earlier.standing() < next.standing() }) {
		return
	}
	s.steps = slices.DeleteFunc(s.steps, func(earlier step) bool { return same(earlier) && !earlier.kept })
	switch last := len(s.steps) - 1; {
	case last >= 0 && rivals(s.steps[last]):
		s.steps[last].text, s.steps[last].with = next.text, next.with
		return
	case slices.ContainsFunc(s.steps, rivals):
		next.text = "then instead " + next.text
	}
	s.steps = append(s.steps, next)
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
		case step.untried:
			say("  untried, as the replays ran out: %s", step.text)
		case step.with.abandoned:
			say("  dropped  %.2f -> more  %s", without, step.text)
		case with < without-minGain:
			say("  dropped  %.2f -> %.2f  %s; the fitted jobs or the mean wait speak against it", without, with, step.text)
		default:
			say("  dropped  %.2f -> %.2f  %s", without, with, step.text)
		}
	}
	say("the error went from %.2f to %.2f, and from %.2f to %.2f on the fitted jobs; tracestat accuracy gives the verdict",
		s.first.heldOut.error, s.score.heldOut.error, s.first.fitted.error, s.score.fitted.error)
}

func rounded(x float64) opt.Float { return opt.OfFloat(float64(int64(1000*x+0.5)) / 1000) }
