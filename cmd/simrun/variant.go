package main

import (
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
	// Mixed means that the slurm policy is swept beside others, which do without what only it takes.
	Mixed bool
	// Plugins means that some swept value is a program, so that a timeout for programs has a use.
	Plugins bool
}

func newBaseline(env *cli.Env, s simulation, design *experiment.Design) (*baseline, error) {
	if s.Watch.active() || s.Batch.Explain != nil {
		return nil, cli.Usagef("--explain, --db and --monitor follow a single run, so they do not go with an experiment")
	}
	s.Settled = true
	b := &baseline{simulation: s}
	for _, axis := range design.Axes {
		name := keyName(axis.Key)
		if field := s.sweptField(name); field != nil && *field != "" || name == "cpus" && s.Machine.CPUs != nil {
			return nil, cli.Usagef("give --%[1]s or --sweep %[1]s, not both", name)
		}
		b.Mixed = b.Mixed || name == "policy" && slices.Contains(axis.Values, batch.Slurm)
		b.Plugins = b.Plugins || slices.ContainsFunc(axis.Values, isPlugin)
	}
	for _, variant := range design.Variants() {
		if _, err := b.vary(env, variant.Settings); err != nil {
			return nil, blame(variant, cli.Usagef("%w", err))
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

func blame(variant experiment.Variant, err error) error {
	if len(variant.Settings) == 0 {
		return err
	}
	return fmt.Errorf("--sweep %s: %w", variant, err)
}

func keyName(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(key, "--")), "_", "-")
}

func addsOrRemoves(key string) bool {
	return strings.HasSuffix(key, "+") || strings.HasSuffix(key, "-")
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
		name := keyName(setting.Key)
		switch field := s.sweptField(name); {
		case field != nil:
			*field = setting.Value
		case name == "cpus":
			cpus, err := strconv.ParseInt(setting.Value, 10, 64)
			if err != nil || cpus < 1 {
				return nil, fmt.Errorf("%.80q is not a number of CPUs", setting.Value)
			}
			s.Machine.CPUs = &cpus
		case addsOrRemoves(name) && (setting.Value == "" || setting.Value == "0"): // Nothing to add or remove.
		default:
			s.Machine.Set = append(s.Machine.Set, setting.String())
		}
	}
	if b.Mixed && s.Batch.Policy != batch.Slurm {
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
		_, refusal := (&batchFlags{Policy: batch.FCFS}).builder(env, nil, []string{assignment})
		return drop(key, refusal != nil)
	})
	drop("slurm-version", s.Batch.SlurmVersion != "")
	drop("--boot", s.Batch.Boot.IsSet())
	s.Batch.SlurmVersion, s.Batch.Boot = "", units.Moment{}
}

// settle calls then with the trace on the machine that all runs begin from, so that
// files are read, and a machine is inferred, only once.
func (b *baseline) settle(env *cli.Env, t *trace.Trace, design *experiment.Design, then func(*trace.Trace) error) error {
	sweepsCPUs := slices.ContainsFunc(design.Axes, func(axis experiment.Axis) bool { return keyName(axis.Key) == "cpus" })
	if design.Repeats > 1 && design.Jitter == 0 && !t.Machine.IsGrid() && b.Engine != "slurm" {
		env.Remarks.Sayf("without jitter the repeats are all alike, and say nothing about noise")
	}
	if t.Machine.IsGrid() || sweepsCPUs && b.Machine.Conf == "" && !b.Fit.Calibrate && !t.MayHaveRecord() {
		return then(t)
	}
	unsettled := b.simulation
	unsettled.Settled = false
	if err := unsettled.Batch.parse(); err != nil {
		unsettled.Batch.options = batch.Options{} // The flags hold only together with a swept policy.
	}
	if err := unsettled.prepare(env, t, len(design.Axes) > 0); err != nil {
		return err
	}
	return then(t)
}

// errRehearsed ends a rehearsal where the run would begin.
var errRehearsed = errors.New("the model can be built")

// rehearse takes each variant up to its first second on the trace's machine, to find what would fail.
func (b *baseline) rehearse(env *cli.Env, t *trace.Trace, design *experiment.Design) error {
	said := env.Remarks
	env.Remarks = nil // The runs will say it.
	defer func() { env.Remarks = said }()
	for _, variant := range design.Variants() {
		s, err := b.vary(env, variant.Settings)
		if err != nil {
			return err
		}
		var head trace.Buffer
		if err := errors.Join(t.WriteHead(&head), head.Write(&trace.End{})); err != nil {
			return err
		}
		if err := trace.Each(&head, func(t *trace.Trace) error { return s.rehearse(env, t) }); err != nil {
			return blame(variant, err)
		}
	}
	return nil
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
		if starts = starts || named; !named {
			continue
		}
		program, _, _ := strings.Cut(strings.TrimSpace(command), " ")
		if _, notFile := os.Stat(command); notFile != nil {
			if _, err := exec.LookPath(program); err != nil {
				return true, cli.Usagef("%w", err)
			}
		}
	}
	return starts, nil
}
