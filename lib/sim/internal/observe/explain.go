package observe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// shownLines is how many lines a long story keeps at each end.
const shownLines = 12

// powerUp is Slurm's state for a job whose nodes are resuming.
const powerUp = "CONFIGURING"

// explainer tells why one job waited: a summary, and then the story in order of time.
type explainer struct {
	silent
	c   *slurmctld.Controller
	id  int64
	out io.Writer

	record  *trace.Job     // As last shown; nil until it is submitted.
	job     *slurmctld.Job // While it is in the system.
	request string
	lines   []string
	omitted int
	planned int64

	reason, detail, cause string // They hold since this time:
	since                 int64
	reasons, causes       tally
	relaxed               *site.Details // What the relaxations were made from.
	relaxations           []relaxation
}

// tally is seconds by name, in order of first appearance.
type tally []tallied

type tallied struct {
	name    string
	seconds int64
}

func (t *tally) add(name string, seconds int64) {
	i := slices.IndexFunc(*t, func(x tallied) bool { return x.name == name })
	switch {
	case name == "" || seconds <= 0:
	case i < 0:
		*t = append(*t, tallied{name, seconds})
	default:
		(*t)[i].seconds += seconds
	}
}

func (t tally) longestFirst() tally {
	return slices.SortedStableFunc(slices.Values(t), func(a, b tallied) int { return cmp.Compare(b.seconds, a.seconds) })
}

// WantsPlans reports whether backfill must plan in full, to show the job's planned start.
func (x *explainer) WantsPlans() bool { return x.job != nil && x.job.Pending != nil }

func (x *explainer) sayf(format string, args ...any) {
	if len(x.lines) == 2*shownLines {
		x.lines = slices.Delete(x.lines, shownLines, shownLines+1)
		x.omitted++
	}
	x.lines = append(x.lines, stamp(x.c.Now())+"  "+fmt.Sprintf(format, args...))
}

func stamp(moment int64) string { return units.FormatTime(moment, time.Local) }

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// Changed implements sim.Watcher.
func (x *explainer) Changed(record trace.Record) {
	r, isJob := record.(*trace.Job)
	if !isJob || r.ID != x.id {
		return
	}
	before := x.record
	x.record = new(*r)
	switch {
	case before == nil && r.Submit < x.c.Now():
		x.sayf("in the system at the warm start")
	case before == nil:
		x.sayf("submitted")
	case r.State == trace.Running && before.State == trace.Suspended:
		x.enter("", "", "")
		x.sayf("resumed")
	case r.State == trace.Running && len(r.Resized) > len(before.Resized) && before.State == trace.Running:
		x.sayf("shrank%s", prefixed(" to ", r.Resized[len(r.Resized)-1].Nodelist))
	case r.State == trace.Running && r.Start.Or(0) < x.c.Now() && x.c.IsWarmStart():
		x.sayf("already running, since %s", stamp(r.Start.Or(0)))
	case r.State == trace.Running && before.State == trace.Pending && r.Alloc.CPUs.Or(1) == 0:
		x.enter("", "", "")
		x.sayf("started as an extra job%s", prefixed(" on ", r.Nodelist))
	case r.State == trace.Suspended && before.State != trace.Suspended:
		x.enter(string(trace.Suspended), "", "it was suspended for other jobs")
	case r.State == trace.Pending && before.State != trace.Pending:
		x.sayf("requeued")
	case r.State != trace.Running && r.State != trace.Pending && r.State != trace.Suspended:
		x.enter("", "", "")
		x.sayf("%s%s", r.State, prefixed(": ", r.Reason))
		x.job = nil
	}
}

// Wait implements sim.Watcher. It notes why the job waits, once each second is over.
func (x *explainer) Wait(int64) ([]trace.Event, error) {
	if x.record != nil && x.request == "" {
		for given := range x.c.Engine.Jobs {
			if given.ID == x.id {
				x.job = x.c.JobOf(given)
			}
		}
		x.request = describeRequest(x.record, x.job)
	}
	j := x.job
	if j == nil || j.Phase() > engine.Eligible {
		return nil, nil
	}
	reason := x.c.ReasonOf(j)
	detail := detailOf(x.c, j, reason)
	switch reason {
	case noReason:
		x.enter(reason, "", "no pass of the scheduler had looked at it yet")
	case site.ReasonResources, site.ReasonPriority:
		if x.relaxed != j.Details {
			x.relaxed, x.relaxations = j.Details, relaxationsOf(x.c, j)
		}
		x.enter(reason, detail, shortageOf(x.c, j, x.relaxations))
	default:
		x.enter(reason, detail, reason+prefixed(": ", detail))
	}
	return nil, nil
}

// enter notes what holds from now on. An empty reason ends the wait.
func (x *explainer) enter(reason, detail, cause string) {
	x.reasons.add(x.reason, x.c.Now()-x.since)
	x.causes.add(x.cause, x.c.Now()-x.since)
	if reason != "" && reason != noReason && (reason != x.reason || detail != x.detail) {
		x.sayf("%s%s", reason, prefixed(": ", detail))
	}
	x.reason, x.detail, x.cause, x.since = reason, detail, cause, x.c.Now()
}

func (x *explainer) Planned(e *slurmctld.Entry, start int64, nodes nodeset.Sparse) {
	if !x.WantsPlans() || e.Pending != x.job.Pending || e.Planned.Or(0) != start || start == x.planned {
		return
	}
	x.planned = start
	set := x.c.Machine.NewSet()
	nodes.AddTo(set)
	freeAt := x.c.Now()
	after := runningJobs(x.c, func(j *slurmctld.Job) bool {
		if j.Run.Nodes.Meets(set) {
			freeAt = max(freeAt, j.Run.End)
		}
		return j.Run.Nodes.Meets(set)
	})
	if after != "" && start > freeAt+x.c.BfResolution.Or(0) {
		after += ", and what is planned or reserved before it"
	}
	x.sayf("planned for %s%s%s", stamp(start), x.onNodes(nodes), prefixed(", after ", after))
}

func (x *explainer) onNodes(nodes nodeset.Sparse) string {
	if x.c.Hardware.Flat {
		return ""
	}
	return " on " + x.c.Hardware.Names(slices.Collect(nodes.All))
}

func (x *explainer) Started(j *slurmctld.Job) {
	if j.ID != x.id || j.StartedAt < x.c.Now() {
		return
	}
	scheduler := "the main scheduler"
	if j.Placement.Backfilled {
		scheduler = "backfill"
	}
	x.enter("", "", "")
	x.sayf("started by %s%s, with priority %d", scheduler, x.onNodes(j.Run.Nodes), j.Run.Priority)
	if resuming := j.StartedAt - x.c.Now(); resuming > 0 {
		x.sayf("%s until %s", powerUp, stamp(j.StartedAt))
		x.reasons.add(powerUp, resuming)
		x.causes.add("power saving had switched its nodes off, and they had to resume", resuming)
	}
}

func (x *explainer) Amended(record trace.Event) {
	switch r := record.(type) {
	case *trace.ConfigChange:
		if x.job != nil && x.job.Run == nil {
			x.sayf("the settings changed: %s", strings.Join(r.Set, ", "))
		}
	case *trace.JobUpdate:
		if r.Job == x.id && x.job != nil {
			x.sayf("updated: %s", describeUpdate(r))
		}
	}
}

func (x *explainer) Preempted(victim, by *slurmctld.Job) {
	switch x.id {
	case victim.ID:
		x.sayf("preempted by job %d", by.ID)
	case by.ID:
		x.sayf("preempts job %d", victim.ID)
	}
}

// write tells it all, once the run is over.
func (x *explainer) write() error {
	if x.record == nil {
		return fmt.Errorf("--explain: no job %d was simulated", x.id)
	}
	if x.reason != "" {
		x.reasons.add(x.reason, max(x.c.Now()-x.since, 1))
		x.causes.add(x.cause, max(x.c.Now()-x.since, 1))
		x.sayf("still waiting at the end")
	}
	if x.omitted > 0 {
		x.lines = slices.Insert(x.lines, shownLines, fmt.Sprintf("(%s left out)", remark.Plural(int64(x.omitted), "line")))
	}
	var text strings.Builder
	text.WriteString(remark.Printable(x.headline()) + "\n")
	for _, line := range slices.Concat(x.summary(), x.lines) {
		text.WriteString("  " + remark.Printable(line) + "\n")
	}
	_, err := io.WriteString(x.out, text.String())
	return err
}

func (x *explainer) headline() string {
	r := x.record
	job := fmt.Sprintf("job %d%s", r.ID, prefixed(" of ", r.User))
	submitted := stamp(r.Submit)
	start, started := r.Start.Get()
	if len(r.Attempts) > 0 {
		start, started = r.Attempts[0].Start, true
	}
	switch {
	case !started:
		return fmt.Sprintf("%s was submitted at %s and did not start: %s%s", job, submitted, r.State, prefixed(", ", r.Reason))
	case start == r.Submit:
		return fmt.Sprintf("%s started at once, at %s", job, submitted)
	}
	return fmt.Sprintf("%s waited %s, from %s to %s", job, units.FormatSpan(start-r.Submit), submitted, stamp(start))
}

// summary is four lines at most: the request, the two main causes and Slurm's reasons.
func (x *explainer) summary() []string {
	lines := []string{"request  " + x.request}
	causes := x.causes.longestFirst()
	for i, label := range []string{"cause  ", "also   "}[:min(len(causes), 2)] {
		lines = append(lines, fmt.Sprintf("%s  %s (%s)", label, causes[i].name, units.FormatSpan(causes[i].seconds)))
	}
	var reasons []string
	for _, r := range x.reasons.longestFirst() {
		reasons = append(reasons, units.FormatSpan(r.seconds)+" for "+r.name)
	}
	if reasons != nil {
		lines = append(lines, "squeue   waited "+strings.Join(reasons, ", "))
	}
	return lines
}
