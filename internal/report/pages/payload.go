package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/monitored"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const payloadRows = 20

// Payload returns the report on what a trace's jobs really used.
func Payload(p *metrics.Payload) *report.Document {
	d := &report.Document{Title: "What jobs really used", Data: p}
	if p.Source == trace.SourceDemo {
		d.Title = demoName + ": " + strings.ToLower(d.Title)
	} else if p.Source != "" {
		d.Title += " (source: " + p.Source + ")"
	}
	if p.Jobs > 1 || p.Jobs == 1 && len(p.Monitored) == 0 {
		addIdleCores(d, p)
	}
	addOversubscription(d, p.Oversubscription)
	for i := range p.Monitored {
		addMonitored(d, &p.Monitored[i])
	}
	if p.MoreMonitored > 0 {
		d.Add("", widget.Note(remark.Plural(p.MoreMonitored, "more monitored job")+" not shown: pick with --where."))
	}
	return d
}

func coreHours(seconds float64) report.Value { return report.Number.Of(seconds / units.Hour) }

func addIdleCores(d *report.Document, p *metrics.Payload) {
	if p.Unmeasured > 0 {
		d.Notes = append(d.Notes, "Left out, for want of cpu_seconds: "+remark.Plural(p.Unmeasured, "job")+".")
	}
	figures := report.Figures{
		{Label: "Jobs", Value: report.Count.OfInt(p.Jobs)},
		{
			Label: "Efficiency", Value: report.Percent.Maybe(p.Efficiency),
			Detail: fmt.Sprintf("of %s allocated core-hours", coreHours(p.Allocated)),
		},
		{Label: "Idle", Value: coreHours(p.Idle), Detail: "core-hours"},
		{Label: "Overuse", Value: coreHours(p.Overuse), Detail: "core-hours beyond what jobs held"},
	}
	if p.MemoryUsed.IsSet() {
		figures = append(figures, report.Figure{
			Label: "Memory", Value: report.Percent.Maybe(p.MemoryUsed), Detail: "of what was held is used at the peak",
		})
	}
	d.Add("", figures)
	columns := []string{"core-hours", "idle", "overuse", "efficiency", "memory used"}
	values := func(u *metrics.CoreUse) []report.Value {
		return []report.Value{coreHours(u.Allocated), coreHours(u.Idle), coreHours(u.Overuse),
			report.Percent.Maybe(u.Efficiency), report.Percent.Maybe(u.MemoryUsed)}
	}
	for _, breakdown := range p.Breakdowns {
		t := report.Table{Columns: append([]string{breakdown.Field, "jobs"}, columns...), Limit: payloadRows}
		for _, g := range breakdown.Groups {
			t.Add(append([]report.Value{groupName(g.Key), report.Count.OfInt(g.Jobs)}, values(&g.CoreUse)...)...)
		}
		d.Add("Idle cores by "+breakdown.Field, t)
	}
	t := report.Table{Columns: append([]string{"job", "name", "user"}, columns...)}
	for _, job := range p.Idlest {
		t.Add(append([]report.Value{report.Text(fmt.Sprint(job.ID)), report.Text(job.Name), report.Text(job.User)},
			values(&job.CoreUse)...)...)
	}
	d.Add("The idlest jobs", t)
}

func addMonitored(d *report.Document, job *monitored.Job) {
	blocks := []report.Block{monitoredFigures(job)}
	if line := job.Timeline; line != nil && len(line.PSS) > 1 {
		chart := func(name string, unit report.Unit, values []opt.Float) {
			if slices.ContainsFunc(values, opt.Float.IsSet) {
				blocks = append(blocks, widget.TimeSeries{Title: name + " over time", Unit: unit, Start: line.Start,
					Step: line.Step, Series: []widget.Series{seriesOf(name, values, 1)}})
			}
		}
		chart("Efficiency", report.Percent, line.Efficiency)
		chart("PSS", report.Memory, line.PSS)
		blocks = append(blocks, programCharts(line)...)
	}
	t := report.Table{Columns: []string{
		"process name", "processes", "CPU seconds", "of a core", "peak PSS", "voluntary", "involuntary",
	},
		Limit: 2 * payloadRows}
	for _, p := range job.Programs {
		t.Add(report.Text(p.Name), report.Count.Maybe(p.Processes.Float()), report.Number.Of(p.CPUSeconds),
			report.Percent.Maybe(p.Efficiency), report.Memory.Maybe(p.PeakMemory),
			report.Count.Maybe(p.Voluntary.Float()), report.Count.Maybe(p.Involuntary.Float()))
	}
	blocks = append(blocks, t)
	if job.Processes != nil {
		blocks = append(blocks, processBlocks(job.Processes)...)
	}
	d.Add(monitoredName(job), blocks...)
}

func monitoredName(job *monitored.Job) string {
	return strings.TrimSuffix(fmt.Sprintf("Job %d, %s", job.ID, job.Name), ", ")
}

// programCharts stacks the programs' CPU and memory over time.
func programCharts(line *monitored.UseTimeline) []report.Block {
	cpu := widget.TimeSeries{
		Title: "Busy cores by program", Unit: report.Number, Start: line.Start, Step: line.Step, Stacked: true,
	}
	memory := widget.TimeSeries{Title: "PSS by program", Unit: report.Memory, Start: line.Start, Step: line.Step, Stacked: true}
	for _, p := range line.Programs {
		cpu.Series = append(cpu.Series, seriesOf(p.Name, p.Efficiency, 1))
		memory.Series = append(memory.Series, seriesOf(p.Name, p.PSS, 1))
	}
	return []report.Block{cpu, widget.OnPage(memory)}
}

// attribution says how much of the CPU time has a name, and how that was found.
func attribution(job *monitored.Job) report.Figure {
	if !job.Attributed.IsSet() {
		return report.Figure{}
	}
	how := "by samples alone, without the kernel's exit events"
	if teardown, hasEvents := job.TeardownSeconds.Get(); hasEvents {
		how = fmt.Sprintf("of the CPU time; %s is teardown, shared out by exits",
			report.Percent.Of(teardown/job.CPUSeconds.Or(0)))
	}
	return report.Figure{Label: "Attributed", Value: report.Percent.Maybe(job.Attributed), Detail: how}
}

func monitoredFigures(job *monitored.Job) report.Figures {
	figures := report.Figures{{Label: "Wall seconds", Value: report.Number.Of(job.WallSeconds)}}
	if job.Samples > 0 {
		figures[0].Detail = remark.Plural(job.Samples, "sample")
	}
	if job.CPUSeconds.IsSet() {
		cores := "of " + remark.Plural(job.Cores.Or(1), "core")
		if !job.Cores.IsSet() {
			cores += ", since the trace does not say how many it had"
		} else if job.Pinned != "" {
			cores += "; confined to CPU " + job.Pinned
		}
		figures = append(figures,
			report.Figure{Label: "CPU seconds", Value: report.Number.Maybe(job.CPUSeconds),
				Detail: fmt.Sprintf("%s in the kernel; method: %s",
					report.Number.Maybe(job.SystemSeconds), cmp.Or(job.Method, "unknown"))},
			report.Figure{Label: "Efficiency", Value: report.Percent.Maybe(job.Efficiency), Detail: cores},
			attribution(job))
	}
	figures = append(figures,
		report.Figure{Label: "Peak memory", Value: report.Memory.Maybe(job.PeakMemory)},
		report.Figure{Label: "Context switches", Value: report.Count.Maybe(job.Voluntary.Float()),
			Detail: fmt.Sprintf("voluntary, and %s involuntary", report.Count.Maybe(job.Involuntary.Float()))},
		report.Figure{
			Label: "Read", Value: report.Bytes.Maybe(job.ReadChars.Float()),
			Detail: fmt.Sprintf("%s from storage", report.Bytes.Maybe(job.ReadBytes.Float())),
		},
		report.Figure{
			Label: "Written", Value: report.Bytes.Maybe(job.WriteChars.Float()),
			Detail: fmt.Sprintf("%s to storage", report.Bytes.Maybe(job.WriteBytes.Float())),
		})
	return slices.DeleteFunc(figures, func(f report.Figure) bool { return f.Value == report.Value{} })
}

func milliseconds(seconds opt.Float) report.Value {
	if !seconds.IsSet() {
		return report.Value{}
	}
	return report.Number.Of(1000 * seconds.Or(0))
}

func processBlocks(a *monitored.ProcessActivity) []report.Block {
	blocks := []report.Block{report.Figures{
		{Label: "Processes", Value: report.Count.OfInt(a.Processes), Detail: "and " + remark.Plural(a.Threads, "further thread")},
		{
			Label: "Start rate", Value: report.Number.Maybe(a.StartRate),
			Detail: fmt.Sprintf("a second; at most %d in one", a.PeakRate),
		},
		{Label: "Lifetime", Value: milliseconds(a.Lifetime.P50),
			Detail: fmt.Sprintf("ms at the median; p90 %s, longest %s",
				milliseconds(a.Lifetime.P90), milliseconds(a.Lifetime.Max))},
		{
			Label: "Execs", Value: report.Count.OfInt(a.Execs),
			Detail: fmt.Sprintf("and %s that failed", report.Count.OfInt(a.FailedExecs)),
		},
	}}
	if len(a.Starts) > 1 {
		blocks = append(blocks, widget.TimeSeries{Title: "Starts over time", Start: a.Start, Step: a.Step,
			Series: []widget.Series{seriesOf("processes a second", a.Starts, 1)}})
	}
	programs := report.Table{
		Columns: []string{"program", "processes", "threads", "median ms", "p90 ms", "longest ms"}, Limit: payloadRows,
	}
	for _, p := range a.Programs {
		programs.Add(report.Text(p.Name), report.Count.OfInt(p.Processes),
			report.Count.OfInt(p.Threads), milliseconds(p.Lifetime.P50),
			milliseconds(p.Lifetime.P90), milliseconds(p.Lifetime.Max))
	}
	const deepest = 20
	tree := report.Table{Columns: []string{"process tree", "processes", "threads"}, Limit: 3 * payloadRows}
	for _, branch := range a.Tree {
		tree.Add(report.Text(strings.Repeat("· ", min(branch.Depth, deepest))+branch.Program),
			report.Count.OfInt(branch.Processes), report.Count.OfInt(branch.Threads))
	}
	return append(blocks, programs, tree, failedSearches("sought in vain", a.Searches),
		failedSearches("folder tried in vain", a.Folders))
}

func failedSearches(what string, searches []monitored.FailedSearch) report.Table {
	t := report.Table{Columns: []string{what, "failed execs"}, Limit: payloadRows / 2}
	for _, search := range searches {
		t.Add(report.Text(search.Name), report.Count.OfInt(search.Attempts))
	}
	return t
}
