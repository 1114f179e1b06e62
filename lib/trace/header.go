package trace

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Version is the newest version of the format, and the one that is written.
const Version = 1

// SourceDemo is the Source of the built-in synthetic demo.
const SourceDemo = "demo"

// Header opens a trace. It never holds secrets, paths, hosts or the time of day.
type Header struct {
	Version int64   `json:"version,omitzero"`
	Source  string  `json:"source"`            // What made the trace, such as slurmdbd or demo.
	Sorted  bool    `json:"sorted"`            // The machine comes first and the timeline is in order.
	Sealed  bool    `json:"sealed"`            // The trace is whole only with its end record.
	AsOf    opt.Int `json:"as_of" unit:"time"` // The moment of a warm start.
	// From is the beginning of the window over which utilisation is measured.
	From opt.Int `json:"from" unit:"time"`
	To   opt.Int `json:"to" unit:"time"` // The window's end.
	// Options are those that shaped the trace at its source, as name=value.
	Options []string `json:"options"`
	// Changes lists the edits to requests and settings since then. With any, a simulation is a what-if.
	Changes    []string    `json:"changes"`
	Stale      bool        `json:"stale"` // The outcomes are older than the last change.
	Simulation *Simulation `json:"simulation"`
	Run        *Run        `json:"run"`
	// Inferred lists what the source did not say, and simrun concluded from the jobs.
	Inferred []Inference `json:"inferred"`
	// Baseline is the verdict on the replay of unchanged history that a what-if goes on from.
	Baseline *Verdict `json:"baseline"`
	Extra    opt.Extra
}

// RecordType returns "trace".
func (*Header) RecordType() string { return "trace" }

// Change notes an edit to requests or settings, which makes the outcomes stale.
func (h *Header) Change(description string) {
	h.Changes = append(h.Changes[:len(h.Changes):len(h.Changes)], description)
	h.Stale = true
}

// Simulation says what made a trace's outcomes.
type Simulation struct {
	Engine  string   `json:"engine"` // Either native or slurm.
	Policy  string   `json:"policy"`
	Flat    bool     `json:"flat"`    // The machine was taken as one pool of CPUs.
	Stopped bool     `json:"stopped"` // The run was ended early, at the header's as_of.
	Options []string `json:"options"` // Others that shaped the run, as name=value.
	Extra   opt.Extra
}

// Run names one run of an experiment.
type Run struct {
	Name     string   `json:"name"`     // The same for all repeats of one set of settings.
	Settings []string `json:"settings"` // As Key=Value.
	Seed     opt.Int  `json:"seed" unit:"signed"`
	Repeat   opt.Int  `json:"repeat"` // From 1.
	Number   opt.Int  `json:"number"` // From 1, up to Of: a stream that stops short of it is not whole.
	Of       opt.Int  `json:"of"`
	// Scenario means that its user chose the name, which therefore need not say what was changed.
	Scenario bool    `json:"scenario"`
	Search   *Search `json:"search"` // Set where the run checks the result of a search.
	Extra    opt.Extra
}

// Search is the question that a search was asked, and what it tried.
type Search struct {
	Goal     string   `json:"goal"`     // The metric that it improved.
	Maximize bool     `json:"maximize"` // Otherwise it minimised.
	Require  []string `json:"require"`  // Conditions on other metrics.
	Keys     []string `json:"keys"`     // As given to --tune.
	// Scenario names the changes that every trial had beside its settings, and the baseline has not.
	Scenario string `json:"scenario"`
	// MayLose is how many of the baseline's jobs a trial may lose, since that scenario or chance loses as many.
	MayLose opt.Float `json:"may_lose"`
	Runs    int64     `json:"runs"`   // All that it took, these too.
	Trials  []Trial   `json:"trials"` // In the order in which they were first run. Only the last run has them.
	Extra   opt.Extra
}

// Trial is one set of settings that a search tried.
type Trial struct {
	Settings []string  `json:"settings"` // As Key=Value.
	Runs     int64     `json:"runs"`
	Value    opt.Float `json:"value"` // The goal's mean over those runs.
	// Measured is the mean of the first requirement's metric.
	Measured opt.Float `json:"measured"`
	Meets    bool      `json:"meets"` // It meets the requirements, and loses no jobs.
	Extra    opt.Extra
}

// End closes a trace.
type End struct {
	Error string `json:"error"` // Why the writer failed, if it did.
	Extra opt.Extra
}

// RecordType returns "end".
func (*End) RecordType() string { return "end" }

// ScanOptions reads each option that is written name=value into the pointer of that name, if there is one.
func (s *Simulation) ScanOptions(pointers map[string]any) error {
	for _, option := range s.Options {
		name, text, _ := strings.Cut(option, "=")
		if pointer := pointers[name]; pointer != nil {
			if _, err := fmt.Sscan(text, pointer); err != nil {
				return fmt.Errorf("the header's simulation.options: %.80q: %w", option, err)
			}
		}
	}
	return nil
}
