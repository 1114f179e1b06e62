package experiment

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/units"
)

// Limits of an experiment.
const (
	maxRuns   = 10_000
	maxJitter = 365 * units.Day
	maxSeed   = 1<<53 - 1 - 2*maxRuns // Each repeat's seed must survive JSON.
)

var errTooManyRuns = fmt.Errorf("an experiment may have at most %d runs", maxRuns)

// Design is all that shapes an experiment's results, beside its traces.
type Design struct {
	// Scenarios, if any, are each run in turn, after a baseline with no changes.
	Scenarios []Scenario `json:"scenarios"`
	// Axes are crossed with each other and with the scenarios; the last one changes fastest.
	Axes []Axis `json:"axes"`
	// Repeats is how often each combination is run. 0 is once, and not counted as a repeat.
	Repeats int `json:"repeats"`
	// Jitter is the most seconds by which a submission is moved, either way.
	Jitter int64 `json:"jitter"`
	// Seed is that of the first repeat. Each further one takes the next number.
	Seed int64 `json:"seed"`
	// Options are the caller's own, which it gets back in each Task.
	Options json.RawMessage `json:"options"`
	// Version names the simulator, so that a folder never mixes the results of two.
	Version string `json:"version"`
}

// Validate reports a design that is out of bounds.
func (d *Design) Validate() error {
	switch {
	case d.Repeats < 0:
		return fmt.Errorf("%d is not a number of repeats", d.Repeats)
	case d.Jitter < 0 || d.Jitter > maxJitter:
		return fmt.Errorf("a jitter of %d seconds is not from 0 to a year", d.Jitter)
	case d.Seed < -maxSeed || d.Seed > maxSeed:
		return fmt.Errorf("the seed must be from -%[1]d to %[1]d", int64(maxSeed))
	case d.runsPerTrace() > maxRuns:
		return errTooManyRuns
	}
	var keys []string
	for _, axis := range d.Axes {
		if len(axis.Values) == 0 {
			return fmt.Errorf("%s has no values", axis.Key)
		}
		keys = append(keys, axis.Key)
	}
	names := map[string]bool{baselineName: true}
	for _, scenario := range d.Scenarios {
		if names[scenario.Name] {
			return fmt.Errorf("two runs would be named %.80q; the baseline is added by itself, and each scenario needs a name of its own", scenario.Name)
		}
		names[scenario.Name] = true
	}
	return checkDistinct(keys)
}

// checkDistinct refuses a key that is varied twice. Those that add or remove may be.
func checkDistinct(keys []string) error {
	seen := map[string]bool{}
	for _, key := range keys {
		setting := Setting{Key: key}
		if seen[setting.Name()] && !setting.AddsOrRemoves() {
			return fmt.Errorf("%s is given twice; put its values in one list", key)
		}
		seen[setting.Name()] = true
	}
	return nil
}

// runsPerTrace stops counting just past maxRuns.
func (d *Design) runsPerTrace() int {
	runs := min(min(max(d.Repeats, 1), maxRuns+1)*(len(d.Scenarios)+1), maxRuns+1)
	for _, axis := range d.Axes {
		runs = min(runs*len(axis.Values), maxRuns+1)
	}
	return runs
}

// Variant is one scenario with one combination of the axes' values.
type Variant struct {
	Settings []Setting
	labels   []string // The settings as a header shows them.
	name     string
	scenario int    // Its place in the design, from 1. 0 is none.
	origin   string // The flag that it comes from.
}

// String names the variant as a header does.
func (v Variant) String() string { return v.name }

// IsScenario reports whether the variant has the changes of a scenario.
func (v Variant) IsScenario() bool { return v.scenario > 0 }

// Value returns what the variant sets a key to, by the key's [Setting.Name], or "".
func (v Variant) Value(name string) string {
	for _, setting := range slices.Backward(v.Settings) {
		if setting.Name() == name {
			return setting.Value
		}
	}
	return ""
}

// Blame adds to an error the variant that it is about. It returns nil for nil.
func (v Variant) Blame(err error) error {
	if err == nil || v.origin == "" {
		return err
	}
	return fmt.Errorf("%s %s: %w", v.origin, v.name, err)
}

// with returns the variant with one more setting, which its name then shows too.
func (v Variant) with(setting Setting, label string) Variant {
	v.Settings = append(slices.Clip(v.Settings), setting)
	v.labels = append(slices.Clip(v.labels), label)
	v.name = strings.TrimSpace(v.name + " " + label)
	return v
}

const baselineName = "baseline"

// scenarioVariants returns the baseline and the scenarios, or else one variant with no name.
func (d *Design) scenarioVariants() []Variant {
	if len(d.Scenarios) == 0 {
		return []Variant{{}}
	}
	variants := []Variant{{name: baselineName}}
	for i, scenario := range d.Scenarios {
		v := Variant{Settings: scenario.Settings, name: scenario.Name, scenario: i + 1, origin: "--scenario"}
		for _, setting := range scenario.Settings {
			v.labels = append(v.labels, setting.label())
		}
		variants = append(variants, v)
	}
	return variants
}

// Variants returns the cross product of a valid design's scenarios and axes, in sweep order.
func (d *Design) Variants() []Variant {
	variants := d.scenarioVariants()
	for _, axis := range d.Axes {
		var crossed []Variant
		labels := axis.labels()
		for _, v := range variants {
			for i, value := range axis.Values {
				v.origin = cmp.Or(v.origin, "--sweep")
				crossed = append(crossed, v.with(Setting{axis.Key, value}, labels[i]))
			}
		}
		variants = crossed
	}
	return variants
}
