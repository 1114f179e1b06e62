package pages

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/internal/report/canvas"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Drain returns the report on drain time. Its lists of jobs show the top ones.
func Drain(r *drain.Result, top int) *report.Document {
	d := &report.Document{Title: fmt.Sprintf("Drain time of %s, %s to %s",
		remark.Plural(r.Nodes, "node"), report.Time.OfInt(r.From), report.Time.OfInt(r.To)),
		Notes: drainNotes(r), Data: r}
	if r.Header.Source == trace.SourceDemo {
		d.Title = demoName + ": d" + d.Title[1:]
	}
	d.Add("", drainFigures(r))
	d.Add("Node-seconds by state", drainStates(r.States))
	if len(r.Classes) > 1 {
		d.Add("By node class", drainClasses(r), widget.OnPage(drainClassStates(r)))
	}
	d.Add("Over time", drainTimeline(&r.Timeline), drainPeriods(r.Calendar, false))
	d.Add("By period", drainPeriods(r.Periods, true))
	d.Add("By job size", drainSizes(r), drainScatter(r))
	d.Add("By user", drainOwners(r, "user", r.Users, top))
	d.Add("By account", drainOwners(r, "account", r.Accounts, top))
	d.Add("Jobs with the most drain", drainJobs(r, top, func(*drain.Job) bool { return true }))
	d.Add("Outliers for their size", drainJobs(r, top, func(j *drain.Job) bool { return j.Outlier }))
	d.Add("Never launched", drainJobs(r, top, func(j *drain.Job) bool { return !j.Launched }))
	d.Add("Ran under "+report.Span.OfInt(r.Short).String(), drainJobs(r, top, func(j *drain.Job) bool { return j.Wasted }))
	reservations := report.Table{Columns: []string{"reservation", "drain", "of all"}, Limit: top}
	for _, reservation := range r.Reservations {
		reservations.Add(report.Text(reservation.Name), report.Count.OfInt(reservation.Drain), shareOfDrain(r, reservation.Drain))
	}
	d.Add("Held for reservations", reservations)
	return d
}

// DrainRuns returns the drain of several traces side by side.
func DrainRuns(results []*drain.Result, names []string) *report.Document {
	runs := report.Table{Columns: []string{"run", "drain", "share", "change", "allocated", "basis"}}
	for i, r := range results {
		runs.Add(report.Text(names[i]), report.Count.OfInt(r.Drain), report.Percent.Maybe(r.DrainShare),
			drainChange(results[0].DrainShare, r.DrainShare, i),
			report.Percent.Maybe(r.AllocatedShare), report.Percent.Maybe(r.BasisShare))
	}
	d := &report.Document{Title: "Drain time of " + remark.Plural(int64(len(results)), "trace"), Data: results}
	d.Add("", runs)
	return d
}

// estimateNote gives the error that the manual's page on drain has measured.
const estimateNote = "Estimated from starts and node lists. On simulations that know the truth, the total is typically 8% too high. " +
	"Without the site's settings it can be twice the truth."

func drainNotes(r *drain.Result) (notes []string) {
	if r.Estimated {
		notes = append(notes, estimateNote)
	}
	if r.Run != "" {
		notes = append(notes, "Run: "+r.Run)
	}
	if len(r.Header.Changes) > 0 {
		notes = append(notes, "Changed: "+remark.List(r.Header.Changes))
	}
	if r.Header.Stale {
		notes = append(notes, staleNote)
	}
	if r.To == r.From {
		notes = append(notes, "The nodes were measured at one moment only, so no time is accounted for.")
	}
	return notes
}

func drainFigures(r *drain.Result) report.Figures {
	hours := func(seconds int64) report.Value { return report.Number.Of(float64(seconds) / units.Hour) }
	group := func(g drain.Group) string {
		return fmt.Sprintf("of the drain: %s, as much as %s nodes always idle",
			remark.Plural(g.Jobs, "job"), report.Number.Maybe(g.EquivalentNodes))
	}
	return report.Figures{
		{
			Label: "Drain", Value: report.Percent.Maybe(r.DrainShare),
			Detail: fmt.Sprintf("%s of %s schedulable node-hours", hours(r.Drain), hours(r.Schedulable)),
		},
		{Label: "Allocated", Value: report.Percent.Maybe(r.AllocatedShare), Detail: "of the schedulable time"},
		{Label: "Basis", Value: report.Percent.Maybe(r.BasisShare),
			Detail: fmt.Sprintf("%s of %s node-seconds accounted for, %s as errors",
				report.Count.OfInt(r.Basis), report.Count.OfInt(r.Expected), report.Count.OfInt(r.Error))},
		{
			Label: "Held for jobs", Value: shareOfDrain(r, r.ForJobs),
			Detail: "of the drain: " + remark.Plural(int64(len(r.Jobs)), "job"),
		},
		{Label: "Wasted on short jobs", Value: shareOfDrain(r, r.Wasted.Drain), Detail: group(r.Wasted)},
		{Label: "Never launched", Value: shareOfDrain(r, r.NeverLaunched.Drain),
			Detail: fmt.Sprintf("of the drain: %s, of which %d kept sliding",
				remark.Plural(r.NeverLaunched.Jobs, "job"), r.Sliding.Jobs)},
	}
}

func shareOfDrain(r *drain.Result, part int64) report.Value {
	return report.Percent.Of(float64(part) / float64(r.Drain))
}

// drainChange is the difference from the first row, in percentage points.
func drainChange(first, share opt.Float, row int) report.Value {
	if row == 0 || !first.IsSet() || !share.IsSet() {
		return report.Value{}
	}
	tenths := int64(math.Round(1000 * (share.Or(0) - first.Or(0))))
	return report.Number.Of(float64(tenths) / 10).Signed().And(" points")
}

// drainStates has a row for each activity. The error state has only a total.
func drainStates(states []drain.State) report.Table {
	t := report.Table{Columns: []string{"state", "neither", "jobs", "reserved", "both", "total"}}
	for ; len(states) > 1; states = states[4:] {
		row, total := []report.Value{report.Text(string(states[0].State))}, int64(0)
		for _, state := range states[:4] {
			row = append(row, report.Count.OfInt(state.NodeSeconds))
			total += state.NodeSeconds
		}
		t.Add(append(row, report.Count.OfInt(total))...)
	}
	t.Add(report.Text(string(states[0].State)), report.Value{}, report.Value{},
		report.Value{}, report.Value{}, report.Count.OfInt(states[0].NodeSeconds))
	return t
}

var drainTotalColumns = []string{"drain", "schedulable", "share", "allocated", "errors", "basis"}

func drainTotals(t *drain.Totals, head ...report.Value) []report.Value {
	return append(head, report.Count.OfInt(t.Drain), report.Count.OfInt(t.Schedulable), report.Percent.Maybe(t.DrainShare),
		report.Percent.Maybe(t.AllocatedShare), report.Count.OfInt(t.Error), report.Percent.Maybe(t.BasisShare))
}

func drainClasses(r *drain.Result) report.Table {
	t := report.Table{Columns: append([]string{"class", "nodes"}, drainTotalColumns...), Limit: 50}
	for _, class := range r.Classes {
		t.Add(drainTotals(&class.Totals, report.Text(class.Name), report.Count.OfInt(class.Nodes))...)
	}
	return t
}

func drainClassStates(r *drain.Result) report.Table {
	t := report.Table{Title: "Node-seconds by class and state", Limit: 350}
	for _, class := range r.Classes {
		states := drainStates(class.States)
		t.Columns = states.Columns
		for _, row := range states.Rows {
			t.Add(append([]report.Value{report.Text(class.Name + ": " + row[0].String())}, row[1:]...)...)
		}
	}
	return t
}

func drainPeriods(periods []drain.Period, compared bool) report.Table {
	t := report.Table{Columns: append([]string{"period", "length"}, drainTotalColumns...), Limit: 400}
	if compared {
		t.Columns = append(t.Columns, "change")
	}
	for i, p := range periods {
		row := drainTotals(&p.Totals, report.Text(p.Name), report.Span.OfInt(p.To-p.From))
		if compared {
			row = append(row, drainChange(periods[0].DrainShare, p.DrainShare, i))
		}
		t.Add(row...)
	}
	return t
}

func drainTimeline(line *drain.Timeline) widget.TimeSeries {
	series := func(name string, shares []opt.Float) widget.Series {
		s := widget.Series{Name: name}
		for _, share := range shares {
			s.Values = append(s.Values, share.Or(math.NaN()))
		}
		return s
	}
	return widget.TimeSeries{Title: "Share of the schedulable time",
		Unit: report.Percent, Start: line.Start, Step: line.Step, Stacked: true,
		Series: []widget.Series{series("allocated", line.AllocatedShare), series("drain", line.DrainShare)}}
}

func drainSizes(r *drain.Result) report.Table {
	t := report.Table{Columns: []string{"nodes", "jobs", "drain", "of all", "median job", "per node"}}
	for _, size := range r.Sizes {
		t.Add(report.Text(size.Label), report.Count.OfInt(size.Jobs), report.Count.OfInt(size.Drain),
			shareOfDrain(r, size.Drain), report.Count.Maybe(size.Median), report.Span.Maybe(size.PerNode))
	}
	return t
}

func drainOwners(r *drain.Result, kind string, owners []drain.Owner, top int) report.Table {
	t := report.Table{Columns: []string{kind, "jobs", "drain", "of all", "wasted"}, Limit: top}
	for _, owner := range owners {
		t.Add(groupName(owner.Name), report.Count.OfInt(owner.Jobs), report.Count.OfInt(owner.Drain),
			shareOfDrain(r, owner.Drain), report.Count.OfInt(owner.Wasted))
	}
	return t
}

func drainScatter(r *drain.Result) widget.Scatter {
	s := widget.Scatter{
		Title: "Drain against job size", X: widget.Axis{Label: "nodes", Unit: report.Count, Log: true},
		Y: widget.Axis{Label: "node-seconds", Unit: report.Count, Log: true},
	}
	for _, job := range r.Jobs {
		s.Points = append(s.Points,
			widget.Point{X: float64(job.Nodes), Y: float64(job.Drain), Label: "job " + canvas.Shorten(job.ID, 24)})
	}
	return s
}

func drainJobs(r *drain.Result, top int, listed func(*drain.Job) bool) report.Table {
	t := report.Table{Columns: []string{"job", "user", "nodes", "drain", "of all", "held over", "slides", "ran"}, Limit: top}
	for i := range r.Jobs {
		job := &r.Jobs[i]
		if !listed(job) {
			continue
		}
		ran := report.Span.Maybe(job.RunTime.Float())
		if !job.Launched {
			ran = report.Text(cmp.Or(strings.ToLower(string(job.State)), "never"))
		}
		t.Add(report.Text(job.ID), report.Text(job.User), report.Count.OfInt(job.Nodes),
			report.Count.OfInt(job.Drain), shareOfDrain(r, job.Drain),
			report.Span.OfInt(job.HeldTo-job.HeldFrom), report.Count.OfInt(job.Slides), ran)
	}
	return t
}
