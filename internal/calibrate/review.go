package calibrate

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// question is whether one part of a model is right: the conclusion of that number, or one of these two.
type question int

const (
	ofOrder question = iota + 32
	ofBackfill
)

// step is the test of one part: two trials that differ only in it.
type step struct {
	conclusion
	without, with trial
}

// stepFor sets the best trial against the same with one part changed.
func (s *search) stepFor(q question) step {
	test := step{without: s.best, with: s.best}
	switch q {
	case ofOrder:
		test.conclusion = conclusion{subject: trace.AboutOrder, text: s.best.order.String()}
		test.without.order = order{}
	case ofBackfill:
		test.conclusion = conclusion{subject: trace.AboutBackfill, text: s.best.backfill.String()}
		test.without.backfill = backfill{}
	default:
		test.conclusion = s.conclusions[q]
		test.with.accepted |= 1 << q
		test.without.accepted &^= 1 << q
	}
	return test
}

// minGain is the least fall in the loss that counts as help. Less is within the noise of a replay.
const minGain = 0.005

// helps judges a step whose trials have been replayed.
func (s *search) helps(test step) bool {
	without, with := s.scores[test.without], s.scores[test.with]
	fitted, heldOut := without.fitted.loss()-with.fitted.loss(), without.heldOut.loss()-with.heldOut.loss()
	if test.local {
		return heldOut > -minGain && fitted+heldOut > minGain
	}
	return fitted > minGain && heldOut > 0
}

func (s *search) better(test step) trial {
	if s.helps(test) {
		return test.with
	}
	return test.without
}

// review tests every part of the best trial side by side. It then settles them one by one, the worst mistake first,
// because two conclusions that explain the same waits would each look needless beside the other.
func (s *search) review() error {
	var questions []question
	for i := range s.conclusions {
		questions = append(questions, question(i))
	}
	if s.best.order != (order{}) {
		questions = append(questions, ofOrder)
	}
	var trials []trial
	for _, q := range questions {
		test := s.stepFor(q)
		s.steps[q] = test
		trials = append(trials, test.without, test.with)
	}
	if err := s.replay(trials, false); err != nil {
		return err
	}
	mistakes := slices.DeleteFunc(questions, func(q question) bool { return s.better(s.steps[q]) == s.best })
	slices.SortStableFunc(mistakes, func(a, b question) int { return s.byCost(s.better(s.steps[a]), s.better(s.steps[b])) })
	for _, q := range mistakes {
		if err := s.settle(q); err != nil {
			return err
		}
	}
	return nil
}

// settle keeps one part if it helps, and otherwise drops it.
func (s *search) settle(q question) error {
	test := s.stepFor(q)
	if err := s.replay([]trial{test.without, test.with}, false); err != nil {
		return err
	}
	s.steps[q], s.best = test, s.better(test)
	return nil
}

// adding returns a stage that tests what a finder has to add by then.
func (s *search) adding(find func(*model) []conclusion) func() error {
	return func() error {
		for _, c := range find(s.model(s.best)) {
			if slices.ContainsFunc(s.conclusions, func(old conclusion) bool { return old.text == c.text }) {
				continue
			}
			s.conclusions = append(s.conclusions, c)
			if err := s.settle(question(len(s.conclusions) - 1)); err != nil {
				return err
			}
		}
		return nil
	}
}

// report tells what was concluded, and notes it in the header.
func (s *search) report(header *trace.Header) {
	say := s.options.Remarks.Sayf
	part := fmt.Sprintf("the %s held out", remark.Plural(s.heldOutJobs, "job"))
	if s.heldOutJobs == 0 {
		part = "the jobs that were fitted, so they flatter the model"
	}
	say("calibrated in %s; errors are on %s, without and with each conclusion, and 1.00 is that of guessing the median wait",
		remark.Plural(s.runner.spent, "replay"), part)
	for _, q := range slices.Sorted(maps.Keys(s.steps)) {
		test := s.steps[q]
		without, with := s.scores[test.without].heldOut.error, s.scores[test.with].heldOut.error
		switch {
		case s.isKept(q):
			say("  kept     %.2f -> %.2f  %s", without, with, test.text)
			header.Infer(trace.Inference{Subject: test.subject, Text: test.text, Without: rounded(without), With: rounded(with)})
		case s.scores[test.with].abandoned:
			say("  dropped  %.2f -> more  %s", without, test.text)
		case with < without-minGain:
			say("  dropped  %.2f -> %.2f  %s; %s", without, with, test.text, s.objection(test))
		default:
			say("  dropped  %.2f -> %.2f  %s", without, with, test.text)
		}
	}
	first, last := s.scores[trial{}], s.scores[s.best]
	say("the error went from %.2f to %.2f, and from %.2f to %.2f on the fitted jobs; tracestat accuracy gives the verdict",
		first.heldOut.error, last.heldOut.error, first.fitted.error, last.fitted.error)
	if len(s.model(s.best).holds) > 0 {
		say("without the held and chained jobs, whose waits come from the record, the error is %.2f", last.heldOut.unheld)
	}
}

func (s *search) isKept(q question) bool {
	test := s.stepFor(q)
	return test.with == s.best && test.without != s.best && (!test.needsLayout || s.model(s.best).layout != nil)
}

// objection says why a part was dropped although it lowered the error on the jobs held out.
func (s *search) objection(test step) string {
	without, with := s.scores[test.without], s.scores[test.with]
	switch {
	case s.helps(test):
		return "it helped only beside others that were dropped"
	case with.fitted.error > without.fitted.error-minGain:
		return "it did not help on the fitted jobs"
	}
	return "it put the mean wait further off"
}

func rounded(x float64) opt.Float { return opt.OfFloat(math.Round(1000*x) / 1000) }
