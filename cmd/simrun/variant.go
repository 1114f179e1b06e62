package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/experiment"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/plugin"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// baseline is the flags that all the runs of an experiment share. Workers get it as JSON.
type baseline struct {
	simulation
	// Mixed means that some run has the slurm policy. The other runs then ignore the flags that only slurm takes.
	Mixed bool
	// Plugins means that some swept value is a program, so that a timeout for programs has a use.
	Plugins bool
}

func newBaseline(env *cli.Env, s simulation, variants []experiment.Variant) (*baseline, error) {
	if s.Watch.active() || s.Batch.Explain != nil || s.Batch.Advise != nil {
		return nil, cli.Usagef("--explain, --advise, --db and --monitor follow a single run, so they do not go with an experiment")
	}
	s.Settled = true
	b := &baseline{simulation: s}
	for _, variant := range variants {
		for _, setting := range variant.Settings {
			name := setting.Name()
			field := s.sweptField(name)
			if (field != nil && *field != "" || name == "cpus" && s.Machine.CPUs != nil) && !variant.IsScenario() {
				return nil, cli.Usagef("give --%[1]s or --sweep %[1]s, not both", name)
			}
			b.Plugins = b.Plugins || isPlugin(setting.Value)
		}
		b.Mixed = b.Mixed || cmp.Or(variant.Value("policy"), s.Batch.Policy, batch.Slurm) == batch.Slurm
	}
	b.Plugins = b.Plugins || isPlugin(s.Batch.Policy) && len(variants) > 1
	for _, variant := range variants {
		if _, err := b.vary(env, variant.Settings); err != nil {
			return nil, variant.Blame(cli.Usagef("%w", err))
		}
	}
	return b, b.Machine.load(env)
}

// forWorkers leaves out --conf, which settle has put into the trace. Real Slurm needs its other files too.
func (b baseline) forWorkers() baseline {
	if b.Engine != "slurm" {
		b.Machine.Conf = ""
	}
	return b
}

// sweptField returns the flag of text that a key of --sweep stands for, or nil.
func (s *simulation) sweptField(name string) *string {
	return map[string]*string{"policy": &s.Batch.Policy, "priority": &s.Batch.Priority, "slurm-version": &s.Batch.SlurmVersion,
		"broker": &s.Grid.Broker, "placement": &s.Grid.Placement}[name]
}

// vary returns the flags of one run, parsed.
func (b *baseline) vary(env *cli.Env, settings []experiment.Setting) (*simulation, error) {
	s := b.simulation
	s.Machine.Set, s.Machine.loaded = slices.Clone(s.Machine.Set), nil
	for _, setting := range settings {
		name := setting.Name()
		switch field := s.sweptField(name); {
		case field != nil:
			*field = setting.Value
		case name == "cpus":
			cpus, err := strconv.ParseInt(setting.Value, 10, 64)
			if err != nil || cpus < 1 {
				return nil, fmt.Errorf("%.80q is not a number of CPUs", setting.Value)
			}
			s.Machine.CPUs = &cpus
		case setting.AddsOrRemoves() && (setting.Value == "" || setting.Value == "0"): // Nothing to add or remove.
		default:
			s.Machine.Set = append(s.Machine.Set, setting.String())
		}
	}
	if b.Mixed && !s.usesSlurmRules() {
		s.dropSlurmOnly(env)
	}
	if b.Plugins && !isPlugin(s.Batch.Policy) {
		s.Batch.PolicyTimeout = units.Span{}
	}
	if b.Plugins && !isPlugin(s.Grid.Broker) && !isPlugin(s.Grid.Placement) {
		s.Grid.BrokerTimeout = units.Span{}
	}
	return &s, s.parse()
}

func isPlugin(name string) bool {
	_, is := plugin.Command(name)
	return is
}

func (s *simulation) dropSlurmOnly(env *cli.Env) {
	drop := func(what string, given bool) bool {
		if given {
			env.Remarks.Sayf("%s applies only to the runs of the slurm policy", what)
		}
		return given
	}
	s.Machine.Set = slices.DeleteFunc(s.Machine.Set, func(assignment string) bool {
		key, _, _ := strings.Cut(assignment, "=")
		return drop(key, !batch.TextbookHeeds(assignment))
	})
	drop("slurm-version", s.Batch.SlurmVersion != "")
	drop("--boot", s.Batch.Boot.IsSet())
	s.Batch.SlurmVersion, s.Batch.Boot = "", units.Moment{}
}

// settle gives the trace the machine that all runs begin from, so that files are read, and a machine is inferred, only once.
func (b *baseline) settle(env *cli.Env, t *trace.Trace, variants []experiment.Variant) error {
	sweepsCPUs := !slices.ContainsFunc(variants, func(v experiment.Variant) bool { return v.Value("cpus") == "" })
	if t.Machine.IsGrid() || sweepsCPUs && b.Machine.Conf == "" && !b.Fit.Calibrate && !t.MayHaveRecord() {
		return nil
	}
	unsettled := b.simulation
	unsettled.Settled = false
	if err := unsettled.Batch.parse(); err != nil {
		unsettled.Batch.options = batch.Options{} // The flags hold only together with a swept policy.
	}
	return unsettled.prepare(env, t, len(variants) > 1 || len(variants[0].Settings) > 0)
}

// errRehearsed ends a rehearsal where the run would begin.
var errRehearsed = errors.New("the model can be built")

// rehearse takes each variant up to its first second on the trace's machine, to find what would fail.
func (b *baseline) rehearse(env *cli.Env, e *experiment.Experiment, variants []experiment.Variant) error {
	said := env.Remarks
	env.Remarks = nil // The runs will say it.
	defer func() { env.Remarks = said }()
	return e.Rehearse(variants, func(variant experiment.Variant, t *trace.Trace) error {
		s, err := b.vary(env, variant.Settings)
		if err == nil {
			err = s.rehearse(env, t)
		}
		return variant.Blame(err)
	})
}

func (s *simulation) rehearse(env *cli.Env, t *trace.Trace) error {
	s.Fit = calibrateFlags{} // There are no jobs to fit.
	return s.withModel(env, t, func(t *trace.Trace, build modelBuilder) error {
		if starts, err := s.findPrograms(); starts || build == nil {
			return err
		}
		err := sim.Run(t, nil, sim.Options{Build: func(loop *sim.Loop) (sim.Model, error) {
			if _, err := build(loop); err != nil {
				return nil, err
			}
			return nil, errRehearsed
		}})
		if errors.Is(err, errRehearsed) {
			return nil
		}
		return err
	})
}

// findPrograms reports whether the run starts programs of the user's, and one that is missing.
func (s *simulation) findPrograms() (starts bool, err error) {
	for _, name := range []string{s.Batch.Policy, s.Grid.Broker, s.Grid.Placement} {
		command, named := plugin.Command(name)
		if !named {
			continue
		}
		starts = true
		program, _, _ := strings.Cut(strings.TrimSpace(command), " ")
		if _, notFile := os.Stat(command); notFile != nil {
			if _, err := exec.LookPath(program); err != nil {
				return true, cli.Usagef("%w", err)
			}
		}
	}
	return starts, nil
}
