package history

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// run is the rows of one attempt: one for each size that it had.
type run []*Row

func (r run) last() *Row { return r[len(r)-1] }

// firstRun splits off the rows of the first attempt.
func firstRun(rows []*Row) (first run, rest []*Row) {
	end := 1 + slices.IndexFunc(rows, func(row *Row) bool { return row.State != trace.Resizing })
	if end == 0 {
		end = len(rows)
	}
	return rows[:end], rows[end:]
}

func (r run) runTime() (seconds int64) {
	for _, row := range r {
		seconds += row.runTime()
	}
	return seconds
}

func (r run) attempt(job *trace.Job) trace.Attempt {
	first, last := r[0], r.last()
	attempt := trace.Attempt{
		Start: first.Start.Or(0), End: last.End.Or(last.Start.Or(0)), State: last.State,
		Nodelist: first.Nodelist, Alloc: first.alloc(job),
	}
	for i, row := range r {
		attempt.Suspended = opt.Positive(attempt.Suspended.Or(0) + row.suspension())
		if i > 0 {
			attempt.Resized = append(attempt.Resized,
				trace.Resized{Time: row.Start.Or(0), Nodelist: row.Nodelist, Alloc: row.alloc(job)})
		}
	}
	return attempt
}

// resizes returns the changes that make a replay follow the run's sizes.
func (r run) resizes() (resizes []trace.Resize) {
	for i := 1; i < len(r); i++ {
		if nodes := r[i].Allocated.Nodes; nodes.Or(0) > 0 && nodes != r[i-1].Allocated.Nodes {
			resizes = append(resizes, trace.Resize{After: r[:i].runTime(), Nodes: nodes.Or(0)})
		}
	}
	return resizes
}

func (r *Row) alloc(job *trace.Job) trace.Alloc {
	held := &r.Allocated
	alloc := trace.Alloc{
		Partition: r.Partition,
		CPUs:      held.CPUs,
		Nodes:     held.Nodes,
		Memory:    opt.Positive(held.Memory.Or(0)),
		Gres:      held.Gres,
	}
	if job.QOS != r.QOS {
		alloc.QOS = r.QOS
	}
	return alloc
}

func (c *Converter) setOutcome(job *trace.Job, rows []*Row) {
	job.Outcome = trace.Outcome{}
	for _, row := range rows {
		job.Energy = opt.Positive(job.Energy.Or(0) + row.Energy.Or(0))
	}
	var longest int64
	final, rest := firstRun(rows)
	for ; len(rest) > 0; final, rest = firstRun(rest) {
		if final[0].Ran() {
			job.Attempts = append(job.Attempts, final.attempt(job))
			longest = max(longest, final.runTime())
			if job.Resizes == nil {
				job.Resizes = final.resizes()
			}
		}
	}
	last := final.last()
	job.Eligible = final[0].Eligible
	job.End = last.End
	job.State = last.State
	job.Priority = last.Priority
	job.Restarts = opt.Positive(max(int64(len(job.Attempts)), last.Restarts.Or(0)))
	switch {
	case final[0].Ran():
		c.setRun(job, final)
	case last.ranAtUnknownTime():
		job.Duration, job.Outcome = last.Elapsed, trace.Outcome{}
		setEnding(job, last)
	case len(job.Attempts) > 0:
		job.Duration = opt.Of(longest)
		job.DurationIs = trace.AtLeast
		job.Reason = last.Reason
	default:
		c.setNeverRan(job, last)
	}
}

func (c *Converter) setRun(job *trace.Job, final run) {
	attempt, last := final.attempt(job), final.last()
	job.Start, job.Nodelist, job.Backfilled = final[0].Start, attempt.Nodelist, final[0].Backfilled
	job.Alloc, job.Resized, job.Suspended = attempt.Alloc, attempt.Resized, attempt.Suspended
	job.Duration = opt.Of(final.runTime())
	if job.Resizes == nil {
		job.Resizes = final.resizes()
	}
	if attempt.Start < job.Submit {
		c.count("started before it was submitted, by the recorded times; taken to have been submitted then")
		job.Submit = attempt.Start
	}
	switch {
	case !last.Suspended.IsSet() && last.suspension() > 0:
		c.count("ran for less than from its start to its end; the rest is taken as time suspended")
	case last.End.IsSet() && last.runTime() > last.End.Or(0)-last.Start.Or(0)+units.Minute:
		c.count("has a run time longer than from its start to its end; the run time is kept, so check its unit and the time zone")
	}
	if !last.End.IsSet() && !last.Elapsed.IsSet() {
		job.DurationIs = trace.AtLeast
	}
	var used int64
	for _, row := range final {
		used = min(used+row.CPUMicroseconds.Or(0), maxMicroseconds)
		job.PeakMemory = opt.Positive(max(job.PeakMemory.Or(0), row.PeakMemory.Or(0)))
	}
	if used >= 1e3 && last.End.IsSet() {
		job.CPUSeconds = opt.OfFloat(float64(used/1e3) / 1e3) // In milliseconds, as sacct prints it.
	}
	if last.Current { // Accounting has only why it last waited.
		job.Reason = last.Reason
	}
	setEnding(job, last)
}

// setEnding spells a signal in the exit code as a shell does.
func setEnding(job *trace.Job, row *Row) {
	if row.State != "" && row.State != trace.Completed && row.State != trace.Failed {
		job.NoteKill(row.State)
	}
	code := row.ExitCode.Or(0)
	if signal := row.Signal.Or(0); code == 0 && signal > 0 {
		code = 128 + signal
	}
	if row.State == trace.Failed || row.State == trace.OutOfMemory || row.State == "" && code != 0 {
		job.ExitCode = opt.Of(cmp.Or(code, 1))
	}
}

// ranAtUnknownTime tells a row that has a run time but no start, as in a table of requests.
func (r *Row) ranAtUnknownTime() bool {
	elapsed, known := r.Elapsed.Get()
	if !known || r.State == trace.Pending || r.Nodelist == NoNodes {
		return false
	}
	return elapsed > 0 || r.State != trace.Cancelled && !r.End.IsSet()
}

func (c *Converter) setNeverRan(job *trace.Job, row *Row) {
	job.Reason = row.Reason
	missedDeadline := row.State == trace.Deadline && job.Deadline.IsSet()
	if end, ended := row.End.Get(); ended && !missedDeadline {
		job.Cancel = opt.Of(max(end, job.Submit))
	}
	limit := opt.Positive(job.TimeLimit.Or(0))
	job.Duration, job.DurationIs = opt.Of(limit.Or(units.Hour)), trace.Guess
	switch {
	case row.Current: // A snapshot makes its own guesses.
	case limit.IsSet():
		c.count("never started; the time limit stands in for the run time")
	default:
		c.count("never started and without a time limit; the run time is taken as an hour")
	}
}
