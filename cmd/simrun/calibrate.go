package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/calibrate"
	"github.com/jobtrace/jobtrace/internal/sim/infer"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const defaultHoldOut = 0.3

type calibrateFlags struct {
	Calibrate bool     `help:"First fit to the record what the trace does not say: a cluster's queue order, caps, holds and outages, or each grid site's speed and delays."`
	HoldOut   *float64 `placeholder:"0.3" help:"The share of jobs that --calibrate leaves out, to judge the fit by."`
}

func (f *calibrateFlags) parse() error {
	switch {
	case f.HoldOut != nil && !f.Calibrate:
		return errors.New("--hold-out needs --calibrate")
	case f.HoldOut != nil && !(0 <= *f.HoldOut && *f.HoldOut < 1):
		return fmt.Errorf("--hold-out: %v is not a share from 0 up to 1; try 0.3", *f.HoldOut)
	}
	return nil
}

func (f *calibrateFlags) holdOut() float64 { return *cmp.Or(f.HoldOut, new(defaultHoldOut)) }

// prepare gives a cluster's trace the machine that a what-if goes on from: the one given, or else inferred,
// and calibrated if asked. Before anything is changed, it notes how far a replay on that machine can be trusted.
func (s *simulation) prepare(env *cli.Env, t *trace.Trace, varied bool) error {
	changed := len(t.Header.Changes) > 0
	whatIf := varied || len(s.Machine.Set) > 0 || s.Batch.Priority != ""
	replaces := s.Machine.replacements(t)
	switch {
	case s.Settled:
	case changed && t.Header.Baseline == nil:
		var err error
		if t.Header.Baseline, err = calibrate.EarlierBaseline(t); err != nil {
			return err
		}
	case !changed && s.Fit.Calibrate: // The machine that is given is the one to fit, and no change to it.
		replaces = nil
	case !changed && len(replaces) > 0 && !whatIf:
		if err := s.judgeBaseline(env, t); err != nil {
			return err
		}
	}
	for _, change := range replaces {
		t.Header.Change(change)
	}
	s.Machine.replace(t)
	if !s.Settled {
		sayInferred(env, &t.Header)
	}
	if err := s.complete(env, t); err != nil || s.Settled {
		return err
	}
	if s.Fit.Calibrate {
		if err := s.calibrate(env, t); err != nil {
			return err
		}
	}
	if whatIf && !changed {
		return s.judgeBaseline(env, t)
	}
	return nil
}

// sayInferred reminds the user of what an earlier simrun concluded.
func sayInferred(env *cli.Env, header *trace.Header) {
	var subjects []string
	for _, inference := range header.Inferred {
		subjects = append(subjects, string(inference.Subject))
	}
	if len(subjects) > 0 {
		env.Remarks.Sayf("these were inferred from the record, not configured: %s; tracestat accuracy lists them",
			remark.List(slices.Compact(subjects)))
	}
}

// complete infers what the machine lacks, and says what it has that cannot be followed.
func (s *simulation) complete(env *cli.Env, t *trace.Trace) error {
	if s.Engine != "slurm" {
		slurmconf.WarnUnmodelled(&t.Machine, env.Remarks)
	}
	switch {
	case !t.Machine.HasHardware():
		return infer.Hardware(t, env.Remarks)
	case s.usesSlurmRules():
		return infer.Defaults(t, env.Remarks)
	}
	return nil
}

func (s *simulation) usesSlurmRules() bool { return cmp.Or(s.Batch.Policy, batch.Slurm) == batch.Slurm }

// plainScheduler is the scheduler of the flags, without what changes it or only reports.
func (s *simulation) plainScheduler(t *trace.Trace) (batch.Options, error) {
	given, err := s.Batch.optionsFor(t)
	plain := batch.Options{SlurmVersion: given.SlurmVersion, Boot: given.Boot, ExactDepth: given.ExactDepth}
	if !isPlugin(given.Policy) {
		plain.Policy = given.Policy
	}
	return plain, err
}

func (s *simulation) calibrate(env *cli.Env, t *trace.Trace) error {
	if !s.usesSlurmRules() {
		return cli.Usagef("--calibrate fits the slurm policy; give --policy to a second simrun that reads its output")
	}
	if len(t.Header.Changes) > 0 {
		env.Remarks.Sayf("warning: calibration takes the trace for what really happened, and it was changed by %s; calibrate first, then change",
			remark.List(t.Header.Changes))
	}
	scheduler, err := s.plainScheduler(t)
	if err != nil {
		return err
	}
	return calibrate.Fit(t, calibrate.Options{Scheduler: scheduler, HoldOut: s.Fit.holdOut(), Seed: s.Seed,
		Remarks: env.Remarks, Progress: env.Progress("jobs replayed to calibrate")})
}

// judgeBaseline replays the trace as it is, so that the what-if can carry the verdict.
func (s *simulation) judgeBaseline(env *cli.Env, t *trace.Trace) error {
	if s.Engine == "slurm" { // The model's errors say nothing of real Slurm's.
		t.Header.Baseline = &trace.Verdict{Trust: trace.Unchecked}
		return nil
	}
	scheduler, err := s.plainScheduler(t)
	if err != nil {
		return err
	}
	if s.usesSlurmRules() {
		if err := infer.Defaults(t, env.Remarks); err != nil {
			return err
		}
	}
	until, err := s.Stop.until(t)
	if err != nil {
		return err
	}
	progress := env.Progress("jobs of the baseline")
	t.Header.Baseline, err = calibrate.Baseline(t,
		sim.Options{Build: batch.Model(scheduler), Until: until, UntilJobs: s.Stop.UntilJobs,
			Progress: func(jobs int64) { progress(jobs, 0) }})
	return err
}
