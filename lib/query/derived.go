package query

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const observed = "observed."

// derivedField is computed from a job and one of its outcomes.
type derivedField struct {
	name  string
	kind  schema.Kind
	from  string // The stored fields that Reads reports.
	value func(*trace.Job, *trace.Outcome) Value
}

func derivedFields(zone *time.Location) []derivedField {
	ofOutcome := []derivedField{
		{"ran", schema.KindBool, "start", func(_ *trace.Job, o *trace.Outcome) Value { return boolean(o.Start.IsSet()) }},
		{"wait", schema.KindSpan, "start submit", wait},
		{"eligible_wait", schema.KindSpan, "start eligible begin submit", eligibleWait},
		{"run_time", schema.KindSpan, "start end suspended", runTime},
		{"turnaround", schema.KindSpan, "start end submit", turnaround},
		{"slowdown", schema.KindFloat, "start end submit suspended", slowdown(0)},
		{"bounded_slowdown", schema.KindFloat, "start end submit suspended", slowdown(trace.SlowdownBound)},
		{"cpus", schema.KindInt, "", cpus},
		{"cpu_hours", schema.KindFloat, "start end suspended", cpuHours},
	}
	fields := slices.Concat(ofOutcome, []derivedField{
		{"wait_change", schema.KindSpan, "start observed.start", waitChange},
		{"requested_cpus", schema.KindInt, "", func(j *trace.Job, _ *trace.Outcome) Value { return cpus(j, &noOutcome) }},
		{"node_count", schema.KindInt, "", nodeCount},
		{"gpu_count", schema.KindInt, "", gpuCount},
		{"limit_used", schema.KindFloat, "duration time_limit", limitUsed},
		{"size_class", schema.KindText, "", sizeClass},
		{"duration_class", schema.KindText, "duration", durationClass},
	}, calendarFields(zone))
	for _, d := range ofOutcome {
		from := observed + strings.ReplaceAll(d.from, " ", " "+observed)
		from = strings.NewReplacer(observed+"submit", "submit", observed+"begin", "begin").Replace(strings.TrimSuffix(from, "."))
		fields = append(fields, derivedField{observed + d.name, d.kind, from, func(j *trace.Job, _ *trace.Outcome) Value {
			if j.Observed == nil {
				return Value{}
			}
			return d.value(j, j.Observed)
		}})
	}
	return fields
}

var noOutcome trace.Outcome

func (c *compiler) derived(name string) (term, bool) {
	if _, isJob := c.Record.(*trace.Job); !isJob {
		return term{}, false
	}
	for _, d := range derivedFields(c.Zone) {
		if d.name == name {
			c.read(name)
			c.read(strings.Fields(d.from)...)
			return term{field: name, kind: d.kind, eval: func(s *state) Value {
				job := s.record.(*trace.Job)
				return d.value(job, &job.Outcome)
			}}, true
		}
	}
	return term{}, false
}

// spanIf is a span that may be absent.
func spanIf(known bool, seconds int64) Value {
	if !known {
		return Value{}
	}
	return integer(schema.KindSpan, opt.Of(seconds))
}

func wait(j *trace.Job, o *trace.Outcome) Value {
	t := j.Timing(o)
	return spanIf(t.Started, t.Wait)
}

func eligibleWait(j *trace.Job, o *trace.Outcome) Value {
	t := j.Timing(o)
	return spanIf(t.Started, t.EligibleWait)
}

func runTime(j *trace.Job, o *trace.Outcome) Value {
	t := j.Timing(o)
	return spanIf(t.Ended, t.Run)
}

func turnaround(j *trace.Job, o *trace.Outcome) Value {
	t := j.Timing(o)
	return spanIf(t.Ended, t.Turnaround)
}

func slowdown(bound int64) func(*trace.Job, *trace.Outcome) Value {
	return func(j *trace.Job, o *trace.Outcome) Value {
		t := j.Timing(o)
		if !t.Ended {
			return Value{}
		}
		return number(schema.KindFloat, t.Slowdown(bound))
	}
}

func waitChange(j *trace.Job, o *trace.Outcome) Value {
	if j.Observed == nil || !j.Observed.Start.IsSet() {
		return Value{}
	}
	return spanIf(o.Start.IsSet(), o.Start.Or(0)-j.Observed.Start.Or(0))
}

func cpus(j *trace.Job, o *trace.Outcome) Value {
	return integer(schema.KindInt, opt.Of(o.Alloc.CPUs.Or(j.RequestedCPUs())))
}

func cpuHours(j *trace.Job, o *trace.Outcome) Value {
	run := runTime(j, o)
	if !run.Present {
		return run
	}
	if len(o.Resized) == 0 {
		return number(schema.KindFloat, run.Number*cpus(j, o).Number/units.Hour)
	}
	var cpuSeconds float64
	whole := o.LastAttempt(0)
	for part := range whole.Sizes() {
		seconds := max(part.End-part.Start-part.Suspended.Or(0), 0)
		cpuSeconds += float64(seconds) * float64(part.Alloc.CPUs.Or(j.RequestedCPUs()))
	}
	return number(schema.KindFloat, cpuSeconds/units.Hour)
}

func nodeCount(j *trace.Job, o *trace.Outcome) Value {
	if o.Alloc.Nodes.IsSet() {
		return integer(schema.KindInt, o.Alloc.Nodes)
	}
	return integer(schema.KindInt, j.Nodes)
}

func gpuCount(j *trace.Job, o *trace.Outcome) Value {
	return integer(schema.KindInt, opt.Of(j.Holding(&o.Alloc).GPUs))
}

func limitUsed(j *trace.Job, _ *trace.Outcome) Value {
	if !j.Duration.IsSet() {
		return Value{}
	}
	return number(schema.KindFloat, float64(j.Duration.Or(0))/float64(j.TimeLimit.Or(0)))
}

func rankedText(rank int, name string) Value {
	return Value{Kind: schema.KindText, Present: true, Number: float64(rank), Text: name}
}

// sizeClasses end at the powers of four: 1, 2-4, 5-16 and so on.
var sizeClasses = func() []string {
	names := []string{"1"}
	for top := int64(4); len(names) < 32; top *= 4 {
		names = append(names, fmt.Sprintf("%d-%d", top/4+1, top))
	}
	return names
}()

// sizeClass goes by the request, so that a job is in the same class in every simulation.
func sizeClass(j *trace.Job, _ *trace.Outcome) Value {
	rank := (bits.Len64(uint64(j.RequestedCPUs()-1)) + 1) / 2
	return rankedText(rank, sizeClasses[rank])
}

var durationClasses = []struct {
	below int64
	name  string
}{
	{10 * units.Minute, "0-10m"}, {units.Hour, "10m-1h"}, {6 * units.Hour, "1h-6h"},
	{units.Day, "6h-1d"}, {units.Unlimited + 1, "1d+"},
}

func durationClass(j *trace.Job, _ *trace.Outcome) Value {
	for rank, class := range durationClasses {
		if j.Duration.IsSet() && j.Duration.Or(0) < class.below {
			return rankedText(rank, class.name)
		}
	}
	return Value{}
}
