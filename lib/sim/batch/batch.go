// Package batch simulates a batch cluster: under Slurm's rules, a textbook policy, or a policy of your own.
//
// [Model] gives what [sim.Run] needs to build one.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/observe"
	"github.com/jobtrace/jobtrace/lib/sim/internal/oversub"
	"github.com/jobtrace/jobtrace/lib/sim/plugin"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The built-in policies.
const (
	Slurm        = "slurm"
	FCFS         = "fcfs"
	Easy         = "easy"
	Conservative = "conservative"
)

// Options choose the scheduler and what it reports.
type Options struct {
	// Policy is a built-in policy or exec:PROGRAM. The default is slurm, or where a
	// stopped run goes on, that run's policy.
	Policy string
	// Custom, if set, is the policy, and Policy only names it.
	Custom Policy
	// Plugin and Context govern an exec: program.
	Plugin  plugin.Options
	Context context.Context
	// Priority is an expression that orders the queue, highest first. See PriorityScope.
	Priority string
	Seed     int64 // Of random() in Priority.
	// Oversubscription, if set, simulates what jobs really use, on top of the policy.
	Oversubscription *Oversubscription

	// The rest is for the slurm policy alone.

	SlurmVersion string  // Default: the trace's, else the newest.
	Boot         opt.Int // When the controller started. Default: when the trace does.
	ExactDepth   bool    // Run the plain passes, which skip nothing and give the same result.
	At           []int64 // Times at which to sample the queue, priorities, shares and nodes.
	Every        int64   // Also sample at this interval, if it is positive.
	Drain        bool    // Record each change of a node's state, with what it is held for.
	Explain      opt.Int // A job whose wait is told to Explanation.
	Explanation  io.Writer
}

// Validate reports options that contradict each other or name nothing.
func (o *Options) Validate() error {
	_, isPlugin := plugin.Command(o.Policy)
	names := []string{Slurm, FCFS, Easy, Conservative}
	if o.Custom == nil && !isPlugin && o.Policy != "" && !slices.Contains(names, o.Policy) {
		return fmt.Errorf("policy %q is not %s or exec:PROGRAM%s", o.Policy, strings.Join(names, ", "), remark.Suggest(o.Policy, names))
	}
	if (o.Custom != nil || o.Policy != "" && o.Policy != Slurm) &&
		(o.SlurmVersion != "" || o.Boot.IsSet() || o.ExactDepth || len(o.At) > 0 || o.Every > 0 || o.Drain || o.Explain.IsSet()) {
		return errors.New("--slurm-version, --boot, --exact-depth, --at, --every, --drain and --explain need the slurm policy")
	}
	if (o.Custom != nil || isPlugin) && o.Priority != "" {
		return errors.New("--priority orders the queue of a built-in policy; your own policy has its own order")
	}
	if _, err := o.compilePriority(); err != nil {
		return err
	}
	return validateVersion(o.SlurmVersion)
}

// Model returns a function that builds the cluster. The trace must have nodes or a pool; see package infer.
func Model(options Options) func(*sim.Loop) (sim.Model, error) {
	return func(loop *sim.Loop) (sim.Model, error) {
		o, t := options, loop.Trace
		if err := o.Inherit(t.Header.Simulation); err != nil {
			return nil, err
		}
		if err := o.Validate(); err != nil {
			return nil, err
		}
		if !t.Machine.HasHardware() {
			return nil, errors.New("the trace has no nodes and no pool")
		}
		t.Header.Simulation = &trace.Simulation{Policy: o.policyName(), Flat: t.Machine.Pool != nil}
		if o.Priority != "" {
			t.Header.Simulation.Options = []string{priorityOption + o.Priority}
		}
		if o.Draws() {
			t.Header.Simulation.Options = append(t.Header.Simulation.Options, fmt.Sprint(seedOption, o.Seed))
		}
		t.Header.Simulation.Options = append(t.Header.Simulation.Options, describeOversubscription(o.Oversubscription)...)
		build := newTextbook
		if o.policyName() == Slurm {
			build = newSlurm
		}
		m, err := build(loop, o)
		if err != nil {
			return nil, err
		}
		if o.Oversubscription != nil {
			m.Overlay = oversub.New(m.Engine, *o.Oversubscription, m.checkpoint.Digest != "")
		}
		return m, nil
	}
}

// Unobserved returns the options without those that only ask for reports.
func (o *Options) Unobserved() Options {
	quiet := *o
	quiet.At, quiet.Every, quiet.Drain, quiet.Explain = nil, 0, false, opt.Int{}
	return quiet
}

// Resumable reports whether a run that is stopped and taken up again gives the uninterrupted schedule.
// A policy of your own may keep a state.
func (o *Options) Resumable() bool {
	_, isPlugin := plugin.Command(o.Policy)
	return !isPlugin && o.Custom == nil
}

// These are how a trace's header remembers the expression that ranked the queue.
const (
	priorityOption = "priority="
	seedOption     = "seed="
)

// Inherit lets a stopped run go on as it was, unless the options name a policy. Model calls it.
func (o *Options) Inherit(earlier *trace.Simulation) (err error) {
	if earlier == nil || !earlier.Stopped || o.Policy != "" || o.Custom != nil {
		return nil
	}
	o.Policy = earlier.Policy
	for _, option := range earlier.Options {
		if expression, found := strings.CutPrefix(option, priorityOption); found && o.Priority == "" {
			o.Priority = expression
			if err := earlier.ScanOptions(map[string]any{"seed": &o.Seed}); err != nil {
				return err
			}
		}
	}
	if o.Policy == oversubscribeOption {
		o.Policy = FCFS
	}
	if o.Oversubscription == nil {
		o.Oversubscription, err = readOversubscription(earlier)
	}
	return err
}

// policyName is the policy as a header may name it: without a path.
func (o *Options) policyName() string {
	if _, isPlugin := plugin.Command(o.Policy); isPlugin {
		return "exec"
	}
	if o.Custom != nil {
		return cmp.Or(o.Policy, "custom")
	}
	return cmp.Or(o.Policy, Slurm)
}

// model is an engine that leaves a checkpoint if it is stopped early, and closes what its policy opened.
type model struct {
	*engine.Engine
	loop       *sim.Loop
	checkpoint *cluster.Checkpoint
	closer     io.Closer
	reports    *observe.Reports // Under the slurm policy.
}

func (m *model) Advance() error {
	if m.reports != nil {
		m.reports.CatchUp()
	}
	return m.Engine.Advance()
}

func (m *model) Stop() error {
	if m.reports != nil {
		m.reports.CatchUp()
	}
	err := m.Engine.Stop()
	if m.reports != nil {
		err = cmp.Or(m.reports.Finish(), err)
	}
	if m.loop.Stopped() {
		m.checkpoint.Snapshots = m.Snapshots()
		if m.Power != nil {
			m.checkpoint.IdleNodes = m.Power.Idle()
		}
		m.loop.Trace.Machine.Checkpoint = m.checkpoint
		m.loop.Trace.SealCheckpoint()
	}
	return err
}

func (m *model) Close() error {
	if m.closer == nil {
		return nil
	}
	return m.closer.Close()
}
