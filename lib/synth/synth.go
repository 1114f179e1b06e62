// Package synth makes seeded synthetic workloads, each with a machine to run on.
package synth

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/synth/gridpreset"
	"github.com/jobtrace/jobtrace/lib/synth/payloadpreset"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Options say what to make. Whatever is zero or absent takes the preset's default.
type Options struct {
	Preset string
	Jobs   int64
	Nodes  int64
	Seed   int64
	// Load is the CPU-seconds that the jobs use over those that the machine offers
	// between the first submission and the last.
	Load    float64
	Start   opt.Int
	FirstID opt.Int
	Users   []string
	Shape
}

// Shape is the job that the fixed, random and gaussian presets repeat or vary.
type Shape struct {
	Duration     opt.Int
	Tasks        opt.Int
	CPUsPerTask  opt.Int
	TasksPerNode opt.Int
	Step         opt.Int   // Seconds between submissions.
	Spread       opt.Float // The gaussian preset's standard deviation, as a share of the mean.
}

// Preset is a kind of workload. It has a model, or else writes a whole trace by itself.
type Preset struct {
	Name    string
	Summary string
	model   func(Options) (*workload, error)
	shaped  bool // It takes a Shape.
	write   func(out trace.Sink, jobs, nodes, seed int64, load float64) error
}

// Presets lists the presets, the default first.
func Presets() []Preset {
	return []Preset{
		{Name: "cluster", Summary: "a university cluster: partitions, accounts, QOS, users with habits", model: clusterModel},
		{Name: "lublin", Summary: "the Lublin-Feitelson model of rigid parallel jobs", model: lublinModel},
		{Name: "fixed", Summary: "identical jobs at even steps", model: fixedModel, shaped: true},
		{Name: "random", Summary: "run times and sizes uniform up to those given", model: randomModel, shaped: true},
		{Name: "gaussian", Summary: "run times, sizes and steps normal around those given", model: gaussianModel, shaped: true},
		{Name: "torus", Summary: "whole-node jobs on a 3-D torus", model: torusModel},
		{Name: "grid", Summary: "150 sites with links, datasets and failures", write: gridpreset.Write},
		{Name: "payload", Summary: "I/O-bound analysis mixed with CPU-bound simulation", write: payloadpreset.Write},
	}
}

// Write writes one whole trace. Its memory does not grow with the number of jobs.
func Write(out trace.Sink, options Options) error {
	return write(out, options, "synth")
}

// WriteDemo writes the demo: a few days of a small cluster that is busy enough for settings to matter.
func WriteDemo(out trace.Sink) error {
	return write(out, Options{Jobs: 2000, Nodes: 16, Seed: 1, Load: 0.95}, trace.SourceDemo)
}

func write(out trace.Sink, options Options, source string) error {
	if err := options.Check(); err != nil {
		return err
	}
	preset, _ := options.preset()
	if preset.write != nil {
		return preset.write(out, options.Jobs, options.Nodes, options.Seed, options.Load)
	}
	w, err := preset.model(options)
	if err != nil {
		return err
	}
	return w.write(out, options, trace.Header{Source: source, Options: options.describe("preset=" + preset.Name)})
}

func (o *Options) preset() (Preset, error) {
	wanted := o.Preset
	if o.Shape != (Shape{}) {
		wanted = cmp.Or(wanted, "fixed")
	}
	var names []string
	for _, preset := range Presets() {
		if wanted == "" || strings.EqualFold(wanted, preset.Name) {
			return preset, nil
		}
		names = append(names, preset.Name)
	}
	return Preset{}, fmt.Errorf("there is no preset %q, only %s%s", wanted, remark.List(names), remark.Suggest(wanted, names))
}

// Check reports options that are out of range, or that the preset would have to ignore.
func (o *Options) Check() error {
	preset, err := o.preset()
	switch {
	case err != nil:
		return err
	case o.Shape != (Shape{}) && !preset.shaped:
		return fmt.Errorf("the %s preset draws its own run times, sizes and steps; to give them, use fixed, random or gaussian",
			preset.Name)
	case o.Spread.IsSet() && preset.Name != "gaussian":
		return errors.New("a spread needs the gaussian preset")
	case o.Step.IsSet() && o.Load != 0:
		return errors.New("the step between jobs and the load decide each other; give only one")
	case preset.write != nil && (o.Start.IsSet() || o.FirstID.IsSet() || o.Users != nil):
		return fmt.Errorf("the %s preset has its own start, ids and users; change them with tracedit", preset.Name)
	}
	return o.checkRanges()
}

func (o *Options) checkRanges() error {
	const maxTasks = 1 << 20
	for _, r := range []struct {
		name             string
		value, low, high float64
	}{
		{"jobs", float64(o.Jobs), 0, 1e12},
		{"nodes", float64(cmp.Or(o.Nodes, 1)), 1, hostlist.MaxHosts},
		{"load", cmp.Or(o.Load, 1), 0.001, 1000},
		{"start", float64(o.Start.Or(0)), 0, units.MaxTime},
		{"first id", float64(o.FirstID.Or(0)), 0, 1e15},
		{"duration", float64(o.Duration.Or(1)), 1, units.Year},
		{"tasks", float64(o.Tasks.Or(1)), 1, maxTasks},
		{"CPUs per task", float64(o.CPUsPerTask.Or(1)), 1, 1024},
		{"tasks per node", float64(o.TasksPerNode.Or(1)), 1, 1024},
		{"step", float64(o.Step.Or(0)), 0, units.Year},
		{"spread", o.Spread.Or(0), 0, 10},
	} {
		if r.value < r.low || r.value > r.high || math.IsNaN(r.value) {
			return fmt.Errorf("%s: %s is not between %s and %s", r.name, plain(r.value), plain(r.low), plain(r.high))
		}
	}
	return nil
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// describe lists the options that were given, for the header.
func (o *Options) describe(model string) []string {
	var load opt.Float
	if o.Load != 0 {
		load = opt.OfFloat(o.Load)
	}
	described := []string{model, "seed=" + strconv.FormatInt(o.Seed, 10)}
	for _, option := range [][2]string{
		{"jobs", opt.Positive(o.Jobs).String()}, {"nodes", opt.Positive(o.Nodes).String()},
		{"load", load.String()}, {"start", o.Start.String()}, {"first_id", o.FirstID.String()},
		{"users", opt.Positive(int64(len(o.Users))).String()}, {"duration", o.Duration.String()},
		{"tasks", o.Tasks.String()}, {"cpus_per_task", o.CPUsPerTask.String()},
		{"tasks_per_node", o.TasksPerNode.String()}, {"step", o.Step.String()}, {"spread", o.Spread.String()},
	} {
		if option[1] != "" {
			described = append(described, option[0]+"="+option[1])
		}
	}
	return described
}
