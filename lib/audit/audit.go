// Package audit verifies that a schedule breaks no rule of its machine or its jobs.
//
// It shares no code with the simulator, so that it can judge it. Where a trace leaves
// something open, such as how a real job's CPUs lay over its nodes, it takes the reading
// kindest to the schedule: whatever it reports did happen.
package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/agenda"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Rule names a kind of violation.
type Rule string

// The rules.
const (
	Accounted   Rule = "accounted"   // Every job has an outcome that agrees with itself.
	Start       Rule = "start"       // None starts before its time, while held, once cancelled or too late for its deadline.
	RunTime     Rule = "run-time"    // None outlives its limit, or completes too soon.
	Placement   Rule = "placement"   // Each gets what it asked for, on nodes that it may use.
	Overbooked  Rule = "overbooked"  // CPUs, memory, GRES, licenses and exclusive nodes.
	Outage      Rule = "outage"      // None starts on a node out of service, or survives one going down.
	Reservation Rule = "reservation" // Reserved nodes and times are kept.
	Dependency  Rule = "dependency"
	Throttle    Rule = "throttle" // An array's limit on running tasks.
	Limit       Rule = "limit"    // Those of partitions, QOS and associations.
)

// Violation is one broken rule.
type Violation struct {
	Rule   Rule   `json:"rule"`
	Job    int64  `json:"job"`
	Time   int64  `json:"time"`
	Detail string `json:"detail"`
}

func (v Violation) String() string {
	return fmt.Sprintf("%s: job %d at %d: %s", v.Rule, v.Job, v.Time, v.Detail)
}

// maxListed is how many violations a Result lists. It counts them all.
const maxListed = 1000

// Result is what an audit found.
type Result struct {
	Jobs       int64          `json:"jobs"`
	Broken     int64          `json:"violations"`
	ByRule     map[Rule]int64 `json:"by_rule"`
	Violations []Violation    `json:"listed"`
	// Unchecked says what this trace gave no means to verify.
	Unchecked []string `json:"unchecked"`

	ids trace.IDSet
}

// Err returns nil for a sound schedule, and otherwise an error that shows the first violations.
func (r *Result) Err() error {
	if r.Broken == 0 {
		return nil
	}
	return fmt.Errorf("%d violations, beginning with %v", r.Broken, r.Violations[:min(len(r.Violations), 5)])
}

// Expect adds a violation for each job of the simulation's input that the audited trace lacks.
func (r *Result) Expect(input trace.Source) error {
	return trace.Copy(trace.JobSink(func(job *trace.Job) error {
		if !r.ids.Has(job.ID) {
			r.add(Violation{Accounted, job.ID, job.Submit, "is in the input but not in the result"})
		}
		return nil
	}), input)
}

func (r *Result) add(v Violation) {
	r.Broken++
	r.ByRule[v.Rule]++
	if len(r.Violations) < maxListed {
		r.Violations = append(r.Violations, v)
	}
}

// Check audits one trace, which must be in order, as [trace.EachSorted] gives it.
// Its memory follows the jobs in the system. An error means that the trace could not be read.
func Check(t *trace.Trace) (*Result, error) {
	a := &auditor{
		header: &t.Header, result: &Result{ByRule: map[Rule]int64{}, Violations: []Violation{}, Unchecked: []string{}},
		jobs: map[int64]*job{}, targets: newTargets(), counters: map[counterKey]*counter{},
	}
	if err := a.readMachine(&t.Machine); err != nil {
		return nil, err
	}
	if err := trace.Copy(trace.SinkFunc(a.take), t); err != nil {
		return nil, err
	}
	a.playUntil(forever)
	if a.failure != nil {
		return nil, a.failure
	}
	slices.SortStableFunc(a.result.Violations, func(x, y Violation) int { return cmp.Compare(x.Time, y.Time) })
	return a.result, nil
}

const forever = math.MaxInt64 / 16

// auditor plays a schedule in the order of time.
type auditor struct {
	machine
	header       *trace.Header
	result       *Result
	agenda       agenda.Agenda[func()] // By second and phase.
	reservations []*reservation
	jobs         map[int64]*job // Those in the system.
	failure      error          // Of an event, which cannot return it.
	targets      targets
	counters     map[counterKey]*counter
}

func (a *auditor) take(record trace.Record) error {
	if event, timed := record.(trace.Event); timed {
		a.playUntil(event.At())
	}
	switch r := record.(type) {
	case *trace.Job:
		if err := a.takeJob(r); err != nil {
			return r.Errorf("%w", err)
		}
	case *trace.JobUpdate:
		a.takeUpdate(*r)
	case *trace.ConfigChange:
		return a.takeConfigChange(r)
	case *trace.NodeEvent:
		return a.takeNodeEvent(*r)
	case *trace.SiteEvent:
		return a.takeSiteEvent(r)
	case *trace.Reservation:
		return a.takeReservation(*r)
	}
	return a.failure
}

func (a *auditor) report(rule Rule, job *job, at int64, format string, args ...any) {
	if a.judges(job, at) {
		a.result.add(Violation{rule, job.ID, at, fmt.Sprintf(format, args...)})
	}
}

// judges is false for what a simulation was handed at a warm start, and did not decide.
func (a *auditor) judges(job *job, at int64) bool {
	if a.header.Simulation == nil {
		return true
	}
	warm := a.header.WarmStart()
	handed := warm.IsSet() && job.Submit <= warm.Or(0)
	return !handed || job.Simulated && at > warm.Or(0)
}

func (a *auditor) skip(what string) {
	if !slices.Contains(a.result.Unchecked, what) {
		a.result.Unchecked = append(a.result.Unchecked, what)
	}
}

// phase orders the events of one second, in the way kindest to the schedule.
type phase int

const (
	ending phase = iota
	returning
	submitting
	starting
	failing
	phases
)

// at plans an event.
func (a *auditor) at(moment int64, p phase, play func()) {
	a.agenda.Add(moment*int64(phases)+int64(p), play)
}

// playUntil plays the events before a time. No record still unread can precede them.
func (a *auditor) playUntil(moment int64) {
	for a.agenda.Next() < moment*int64(phases) {
		a.agenda.Pop()()
	}
}
