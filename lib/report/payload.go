package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const payloadRows = 20

// Payload returns the report on what a trace's jobs really used.
func Payload(p *metrics.Payload) *Document {
	d := &Document{Title: "What jobs really used", Data: p}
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
		d.Add("", Note(remark.Plural(p.MoreMonitored, "more monitored job")+" not shown: pick with --where."))
	}
	return d
}

func coreHours(seconds float64) Value { return Number.Of(seconds / units.Hour) }

func addIdleCores(d *Document, p *metrics.Payload) {
	if p.Unmeasured > 0 {
		d.Notes = append(d.Notes, "Left out, for want of cpu_seconds: "+remark.Plural(p.Unmeasured, "job")+".")
	}
	figures := Figures{
		{"Jobs", Count.OfInt(p.Jobs), ""},
		{"Efficiency", Percent.Maybe(p.Efficiency), fmt.Sprintf("of %s allocated core-hours", coreHours(p.Allocated))},
		{"Idle", coreHours(p.Idle), "core-hours"},
		{"Overuse", coreHours(p.Overuse), "core-hours beyond what jobs held"},
	}
	if p.MemoryUsed.IsSet() {
		figures = append(figures, Figure{"Memory", Percent.Maybe(p.MemoryUsed), "of what was held is used at the peak"})
	}
	d.Add("", figures)
	columns := []string{"core-hours", "idle", "overuse", "efficiency", "memory used"}
	values := func(u *metrics.CoreUse) []Value {
		return []Value{coreHours(u.Allocated), coreHours(u.Idle), coreHours(u.Overuse),
			Percent.Maybe(u.Efficiency), Percent.Maybe(u.MemoryUsed)}
	}
	for _, breakdown := range p.Breakdowns {
		t := Table{Columns: append([]string{breakdown.Field, "jobs"}, columns...), Limit: payloadRows}
		for _, g := range breakdown.Groups {
			t.Add(append([]Value{groupName(g.Key), Count.OfInt(g.Jobs)}, values(&g.CoreUse)...)...)
		}
		d.Add("Idle cores by "+breakdown.Field, t)
	}
	t := Table{Columns: append([]string{"job", "name", "user"}, columns...)}
	for _, job := range p.Idlest {
		t.Add(append([]Value{Text(fmt.Sprint(job.ID)), Text(job.Name), Text(job.User)}, values(&job.CoreUse)...)...)
	}
	d.Add("The idlest jobs", t)
}

func addMonitored(d *Document, job *metrics.MonitoredJob) {
	blocks := []Block{monitoredFigures(job)}
	if line := job.Timeline; line != nil && len(line.PSS) > 1 {
		chart := func(name string, unit Unit, values []opt.Float) {
			if slices.ContainsFunc(values, opt.Float.IsSet) {
				blocks = append(blocks, TimeSeries{Title: name + " over time", Unit: unit, Start: line.Start,
					Step: line.Step, Series: []Series{seriesOf(name, values, 1)}})
			}
		}
		chart("Efficiency", Percent, line.Efficiency)
		chart("PSS", Memory, line.PSS)
		blocks = append(blocks, programCharts(line)...)
	}
	t := Table{Columns: []string{"process name", "processes", "CPU seconds", "of a core", "peak PSS", "voluntary", "involuntary"},
		Limit: 2 * payloadRows}
	for _, p := range job.Programs {
		t.Add(Text(p.Name), known(Count, p.Processes), Number.Of(p.CPUSeconds),
			Percent.Maybe(p.Efficiency), Memory.Maybe(p.PeakMemory),
			known(Count, p.Voluntary), known(Count, p.Involuntary))
	}
	blocks = append(blocks, t)
	if job.Processes != nil {
		blocks = append(blocks, processBlocks(job.Processes)...)
	}
	d.Add(monitoredName(job), blocks...)
}

func monitoredName(job *metrics.MonitoredJob) string {
	return strings.TrimSuffix(fmt.Sprintf("Job %d, %s", job.ID, job.Name), ", ")
}

// programCharts stacks the programs' CPU and memory over time.
func programCharts(line *metrics.UseTimeline) []Block {
	cpu := TimeSeries{Title: "Busy cores by program", Unit: Number, Start: line.Start, Step: line.Step, Stacked: true}
	memory := TimeSeries{Title: "PSS by program", Unit: Memory, Start: line.Start, Step: line.Step, Stacked: true}
	for _, p := range line.Programs {
		cpu.Series = append(cpu.Series, seriesOf(p.Name, p.Efficiency, 1))
		memory.Series = append(memory.Series, seriesOf(p.Name, p.PSS, 1))
	}
	return []Block{cpu, onPage(memory)}
}

// attribution says how much of the CPU time has a name, and how that was found.
func attribution(job *metrics.MonitoredJob) Figure {
	if !job.Attributed.IsSet() {
		return Figure{}
	}
	how := "by samples alone, without the kernel's exit events"
	if teardown, hasEvents := job.TeardownSeconds.Get(); hasEvents {
		how = fmt.Sprintf("of the CPU time; %s is teardown, shared out by exits", Percent.Of(teardown/job.CPUSeconds.Or(0)))
	}
	return Figure{"Attributed", Percent.Maybe(job.Attributed), how}
}

// known shows an integer that may be absent.
func known(unit Unit, n opt.Int) Value {
	if !n.IsSet() {
		return Value{}
	}
	return unit.OfInt(n.Or(0))
}

func monitoredFigures(job *metrics.MonitoredJob) Figures {
	figures := Figures{{"Wall seconds", Number.Of(job.WallSeconds), ""}}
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
			Figure{"CPU seconds", Number.Maybe(job.CPUSeconds),
				fmt.Sprintf("%s in the kernel; method: %s", Number.Maybe(job.SystemSeconds), cmp.Or(job.Method, "unknown"))},
			Figure{"Efficiency", Percent.Maybe(job.Efficiency), cores},
			attribution(job))
	}
	figures = append(figures,
		Figure{"Peak memory", Memory.Maybe(job.PeakMemory), ""},
		Figure{"Context switches", known(Count, job.Voluntary),
			fmt.Sprintf("voluntary, and %s involuntary", known(Count, job.Involuntary))},
		Figure{"Read", known(Bytes, job.ReadChars), fmt.Sprintf("%s from storage", known(Bytes, job.ReadBytes))},
		Figure{"Written", known(Bytes, job.WriteChars), fmt.Sprintf("%s to storage", known(Bytes, job.WriteBytes))})
	return slices.DeleteFunc(figures, func(f Figure) bool { return f.Value == Value{} })
}

func milliseconds(seconds opt.Float) Value {
	if !seconds.IsSet() {
		return Value{}
	}
	return Number.Of(1000 * seconds.Or(0))
}

func processBlocks(a *metrics.ProcessActivity) []Block {
	blocks := []Block{Figures{
		{"Processes", Count.OfInt(a.Processes), "and " + remark.Plural(a.Threads, "further thread")},
		{"Start rate", Number.Maybe(a.StartRate), fmt.Sprintf("a second; at most %d in one", a.PeakRate)},
		{"Lifetime", milliseconds(a.Lifetime.P50),
			fmt.Sprintf("ms at the median; p90 %s, longest %s", milliseconds(a.Lifetime.P90), milliseconds(a.Lifetime.Max))},
		{"Execs", Count.OfInt(a.Execs), fmt.Sprintf("and %s that failed", Count.OfInt(a.FailedExecs))},
	}}
	if len(a.Starts) > 1 {
		blocks = append(blocks, TimeSeries{Title: "Starts over time", Start: a.Start, Step: a.Step,
			Series: []Series{seriesOf("processes a second", a.Starts, 1)}})
	}
	programs := Table{
		Columns: []string{"program", "processes", "threads", "median ms", "p90 ms", "longest ms"}, Limit: payloadRows,
	}
	for _, p := range a.Programs {
		programs.Add(Text(p.Name), Count.OfInt(p.Processes), Count.OfInt(p.Threads), milliseconds(p.Lifetime.P50),
			milliseconds(p.Lifetime.P90), milliseconds(p.Lifetime.Max))
	}
	const deepest = 20
	tree := Table{Columns: []string{"process tree", "processes", "threads"}, Limit: 3 * payloadRows}
	for _, branch := range a.Tree {
		tree.Add(Text(strings.Repeat("· ", min(branch.Depth, deepest))+branch.Program),
			Count.OfInt(branch.Processes), Count.OfInt(branch.Threads))
	}
	return append(blocks, programs, tree, failedSearches("sought in vain", a.Searches),
		failedSearches("folder tried in vain", a.Folders))
}

func failedSearches(what string, searches []metrics.FailedSearch) Table {
	t := Table{Columns: []string{what, "failed execs"}, Limit: payloadRows / 2}
	for _, search := range searches {
		t.Add(Text(search.Name), Count.OfInt(search.Attempts))
	}
	return t
}
