package trace

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Inference is something that a trace did not say, and that was concluded from its jobs.
type Inference struct {
	Subject Subject `json:"subject"`
	Text    string  `json:"text"`
	// With and Without are the errors that a calibration found on the jobs that it held out,
	// as shares of the error of guessing the median wait.
	With    opt.Float `json:"error_with"`
	Without opt.Float `json:"error_without"`
	Extra   opt.Extra
}

// Subject is what an inference is about.
type Subject string

// The subjects.
const (
	AboutHardware   Subject = "hardware"
	AboutDefaults   Subject = "defaults"
	AboutPartitions Subject = "partitions"
	AboutOrder      Subject = "order"
	AboutBackfill   Subject = "backfill"
	AboutLimits     Subject = "limits"
	AboutOutages    Subject = "outages"
	AboutHolds      Subject = "holds"
	AboutSizes      Subject = "sizes"
)

// Infer notes a conclusion.
func (h *Header) Infer(inference Inference) {
	h.Inferred = append(h.Inferred[:len(h.Inferred):len(h.Inferred)], inference)
}

// HasInferred reports whether a conclusion about the subject was noted.
func (h *Header) HasInferred(subject Subject) bool {
	return slices.ContainsFunc(h.Inferred, func(i Inference) bool { return i.Subject == subject })
}

// Forget removes the conclusions about some subjects.
func (h *Header) Forget(subjects ...Subject) {
	h.Inferred = slices.DeleteFunc(slices.Clone(h.Inferred), func(i Inference) bool {
		return slices.Contains(subjects, i.Subject)
	})
}

// Fitted is what a calibration concluded about one job.
type Fitted struct {
	// Inferred lists the fields of the request that come from the record of the job's outcome, as in begin,tasks.
	Inferred string `json:"inferred"`
	// InferredWait is the part of the real wait that an inferred begin or dependency explains.
	InferredWait opt.Int `json:"inferred_wait" unit:"span"`
}

// Verdict says how far a replay of unchanged history can be trusted.
type Verdict struct {
	Trust         Trust     `json:"trust"`
	Jobs          int64     `json:"jobs,omitzero"`  // Those that it stands on.
	RealWait      opt.Float `json:"real_wait"`      // Their mean wait, without inferred holds.
	SimulatedWait opt.Float `json:"simulated_wait"` // The same in the replay.
	Reason        string    `json:"reason"`         // Why the trust is no higher.
	Extra         opt.Extra `json:"-"`
}

// Trust is what a replay is good for.
type Trust string

// The grades of trust.
const (
	TrustStarts  Trust = "starts"    // Single starts, and so totals too.
	TrustTotals  Trust = "totals"    // Means and percentiles only.
	TrustNothing Trust = "none"      // The replay is far from the record.
	Unchecked    Trust = "unchecked" // There is a record, but it was not replayed before it was changed.
	NoRecord     Trust = "no_record" // There are no real outcomes.
)

// Recorded returns what really became of the job, or nil where that is not known.
func (j *Job) Recorded() *Outcome {
	if !j.Simulated && j.HasOutcome() {
		return &j.Outcome
	}
	return j.Observed
}

// MayHaveRecord reports whether a trace that has not been read may hold real outcomes.
// One that opens with a job that has none is taken to hold requests alone.
func (t *Trace) MayHaveRecord() bool {
	job, isJob := t.first.(*Job)
	return !isJob || job.Recorded() != nil
}
