package observe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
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

// shownLines is how many lines a long explanation keeps at each end.
const shownLines = 25

// explainer tells the story of one job's wait.
type explainer struct {
	silent
	c       *slurmctld.Controller
	id      int64
	out     io.Writer
	job     *slurmctld.Job // While it is in the system.
	seen    bool
	lines   []string
	omitted int

	reason, detail string
	since          int64
	waits          []wait
	planned        int64
}

// wait is the time spent under one reason.
type wait struct {
	reason  string
	seconds int64
}

func (x *explainer) follows(j *slurmctld.Job) bool { return j.ID == x.id }

// WantsPlans reports whether backfill must plan in full, to show the job's planned start.
func (x *explainer) WantsPlans() bool { return x.job != nil && x.job.Pending != nil }

func (x *explainer) sayf(format string, args ...any) {
	if len(x.lines) == 2*shownLines {
		x.lines, x.omitted = slices.Delete(x.lines, shownLines, shownLines+1), x.omitted+1
	}
	x.lines = append(x.lines, "  "+stamp(x.c.Now())+"  "+remark.Printable(fmt.Sprintf(format, args...)))
}

func stamp(moment int64) string { return units.FormatTime(moment, time.Local) }

func (x *explainer) Changed(record trace.Record) {
	r, isJob := record.(*trace.Job)
	if !isJob || r.ID != x.id {
		return
	}
	switch {
	case !x.seen:
		x.seen = true
		x.sayf("submitted%s for %s", prefixed(" by ", r.User), remark.Plural(r.RequestedCPUs(), "CPU"))
	case r.State == trace.Running && x.reason == string(trace.Suspended):
		x.enter("", "")
		x.sayf("resumed")
	case r.State == trace.Running && r.Start.Or(0) < x.c.Now() && x.c.IsWarmStart():
		x.sayf("already running, since %s", stamp(r.Start.Or(0)))
	case r.State == trace.Suspended:
		x.enter(string(trace.Suspended), "")
	case r.State == trace.Pending && !r.Eligible.IsSet() && r.Restarts.IsSet() && r.Reason == "":
		x.sayf("requeued")
	case r.State != trace.Running && r.State != trace.Pending:
		x.enter("", "")
		x.sayf("%s%s", r.State, prefixed(": ", r.Reason))
		x.job = nil
	}
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

func (x *explainer) Wait(int64) ([]trace.Event, error) {
	if x.seen && x.job == nil && x.since <= 0 {
		for given := range x.c.Engine.Jobs {
			if given.ID == x.id {
				x.job = x.c.JobOf(given)
			}
		}
		x.since = max(x.c.Now(), 1)
	}
	if j := x.job; j != nil && j.Run == nil {
		if reason := x.c.ReasonOf(j); reason != "None" {
			x.enter(reason, x.cause(j, reason))
		}
	}
	return nil, nil
}

// enter notes the reason that holds from now on. An empty one ends the wait.
func (x *explainer) enter(reason, detail string) {
	if reason == x.reason && detail == x.detail {
		return
	}
	if x.reason != "" && x.c.Now() > x.since {
		i := slices.IndexFunc(x.waits, func(w wait) bool { return w.reason == x.reason })
		if i < 0 {
			i, x.waits = len(x.waits), append(x.waits, wait{reason: x.reason})
		}
		x.waits[i].seconds += x.c.Now() - x.since
	}
	x.reason, x.detail, x.since = reason, detail, x.c.Now()
	if reason != "" {
		x.sayf("%s%s", reason, prefixed(": ", detail))
	}
}

// cause names the limit or the jobs behind a reason.
func (x *explainer) cause(j *slurmctld.Job, reason string) string {
	c, o := x.c, &j.Options[0]
	switch reason {
	case "Dependency", "DependencyNeverSatisfied":
		return j.Awaits()
	case site.ReasonResources:
		return "it is first in line, and its nodes are busy"
	case site.ReasonUnavailable:
		return "the nodes that it needs are out of service, or reserved before it could end"
	case site.ReasonReservation:
		return "its reservation has not begun"
	case site.ReasonLicenses:
		return j.Licenses + " held by " + x.holders(func(other *slurmctld.Job) bool { return other.LicenseCounts != nil })
	case site.ReasonPriority:
		if id, blocked := c.Blocker(o.Partition); blocked {
			return fmt.Sprintf("behind job %d, which waits for nodes", id)
		}
	}
	limit, _ := o.Rules.Find(reason, o.Wanted, o.MinSpan)
	return limit.Text
}

// holders lists the started jobs that a test picks, those that may run longest first.
func (x *explainer) holders(picks func(*slurmctld.Job) bool) string {
	var ids []string
	running := x.c.Running()
	slices.SortStableFunc(running, func(a, b *slurmctld.Job) int { return cmp.Compare(a.Run.End, b.Run.End) })
	for _, j := range slices.Backward(running) {
		if picks(j) {
			ids = append(ids, strconv.FormatInt(j.ID, 10))
		}
	}
	if len(ids) == 1 {
		return "job " + ids[0]
	}
	return prefixed("jobs ", strings.TrimPrefix(remark.List(ids), "none"))
}

func (x *explainer) Planned(e *slurmctld.Entry, start int64, nodes nodeset.Sparse) {
	if !x.WantsPlans() || e.Pending != x.job.Pending || e.Planned.Or(0) != start || start == x.planned {
		return
	}
	x.planned = start
	set := x.c.Machine.NewSet()
	nodes.AddTo(set)
	var shares []engine.Share
	for node := range set.All {
		shares = append(shares, engine.Share{Node: int32(node)})
	}
	var freeAt int64
	after := x.holders(func(j *slurmctld.Job) bool {
		if j.Run.Nodes.Meets(set) {
			freeAt = max(freeAt, j.Run.End)
		}
		return j.Run.Nodes.Meets(set)
	})
	if after != "" && start > max(freeAt, x.c.Now())+x.c.BfResolution.Or(0) {
		after += " and what is planned or reserved before it"
	}
	x.sayf("planned for %s%s%s", stamp(start), x.onNodes(shares), prefixed(", after ", after))
}

func (x *explainer) onNodes(shares []engine.Share) string {
	if x.c.Hardware.Flat {
		return ""
	}
	return " on " + x.c.Hardware.Nodelist(shares)
}

func (x *explainer) Started(j *slurmctld.Job) {
	if !x.follows(j) || j.StartedAt < x.c.Now() {
		return
	}
	scheduler := "the main scheduler"
	if j.Placement.Backfilled {
		scheduler = "backfill"
	}
	x.enter("", "")
	x.sayf("started by %s%s, with priority %d", scheduler, x.onNodes(j.Placement.Shares), j.Run.Priority)
}

func (x *explainer) Preempted(victim, by *slurmctld.Job) {
	switch {
	case x.follows(victim):
		x.sayf("preempted by job %d", by.ID)
	case x.follows(by):
		x.sayf("preempts job %d", victim.ID)
	}
}

// write tells the story, once the run is over.
func (x *explainer) write() error {
	if !x.seen {
		return fmt.Errorf("--explain: no job %d was simulated", x.id)
	}
	if x.reason != "" {
		x.enter("", "")
		x.sayf("still waiting at the end")
	}
	if x.omitted > 0 {
		x.lines = slices.Insert(x.lines, shownLines, fmt.Sprintf("  (%s left out)", remark.Plural(int64(x.omitted), "line")))
	}
	slices.SortStableFunc(x.waits, func(a, b wait) int { return cmp.Compare(b.seconds, a.seconds) })
	var waits []string
	for _, w := range x.waits {
		waits = append(waits, units.FormatSpan(w.seconds)+" for "+w.reason)
	}
	_, err := fmt.Fprintf(x.out, "job %d\n%s\n%s", x.id, strings.Join(x.lines, "\n"), prefixed("  waited ", strings.Join(waits, ", ")+strings.Repeat("\n", min(len(waits), 1))))
	return err
}
