package report

import (
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const chartedGridRows = 12

// Grid returns the report on a grid's sites, links and errors. Text and HTML show so many rows of each table; 0 is all.
func Grid(g *metrics.Grid, rows int) *Document {
	d := &Document{Title: titleOf(&g.About), Notes: notesOf(&g.About), Data: struct {
		metrics.About
		*metrics.Grid
	}{g.About, g}}
	d.Add("", Figures{
		{Label: "Jobs", Value: Count.OfInt(g.Jobs), Detail: Count.OfInt(g.Completed).String() + " completed, " +
			Count.OfInt(g.Failed).String() + " failed, " + Count.OfInt(g.NeverRan).String() + " never ran"},
		{Label: "Makespan", Value: Span.OfInt(g.Makespan)},
		{Label: "Mean turnaround", Value: Span.Maybe(g.Turnaround.Mean), Detail: "p90 " + Span.Maybe(g.Turnaround.P90).String()},
		{Label: "Mean wait", Value: Span.Maybe(g.Wait.Mean), Detail: "of an attempt; p90 " + Span.Maybe(g.Wait.P90).String()},
	})
	addGrid(d, g, rows)
	return d
}

// addGrid adds a grid's sections to a document.
func addGrid(d *Document, g *metrics.Grid, rows int) {
	if g.Attempts == 0 {
		return
	}
	d.Add("The grid", gridFigures(g))
	d.Add("Sites", siteTable(g, rows), onPage(siteBars(g, "Use of the busiest sites", Percent,
		func(s *metrics.SiteUse) float64 { return s.Use.Or(math.NaN()) })),
		onPage(siteBars(g, "Mean wait at the busiest sites", Span,
			func(s *metrics.SiteUse) float64 { return s.Wait.Mean.Or(math.NaN()) })))
	d.Add("Links", linkTable(g, rows))
	d.Add("Errors", errorTable(g, rows), onPage(wasteBars(g)))
}

func gridFigures(g *metrics.Grid) Figures {
	input := float64(g.LocalBytes + g.SharedBytes + g.Moved[trace.ForInput])
	var purposes []string
	for _, purpose := range []trace.Purpose{trace.ForInput, trace.ForOutput, trace.ForReplica, trace.ForLog} {
		if g.Moved[purpose] > 0 {
			purposes = append(purposes, string(purpose)+" "+Bytes.OfInt(g.Moved[purpose]).String())
		}
	}
	return Figures{
		{Label: "Failed attempts", Value: Percent.Of(float64(g.Failures) / float64(g.Attempts)),
			Detail: Count.OfInt(g.Failures).String() + " of " + Count.OfInt(g.Attempts).String()},
		{Label: "Wasted CPU hours", Value: Number.Of(g.WastedCPU / units.Hour),
			Detail: Percent.Of(g.WastedCPU/g.CPUSeconds).String() + " of those held"},
		{Label: "Data moved", Value: Bytes.OfInt(g.BytesMoved), Detail: strings.Join(purposes, ", ")},
		{Label: "Input at hand", Value: Percent.Of(float64(g.LocalBytes) / input),
			Detail: Percent.Of(float64(g.SharedBytes)/input).String() + " more by shared transfers"},
		{Label: "Mean stage-in", Value: Span.Maybe(g.StageIn), Detail: "stage-out " + Span.Maybe(g.StageOut).String()},
	}
}

func siteTable(g *metrics.Grid, rows int) *Table {
	table := &Table{Limit: rows, Columns: []string{"site", "cores", "use", "jobs", "failures", "mean wait",
		"p90 wait", "stage-in", "wasted CPU h", "data in", "data out"}}
	for _, s := range g.Sites {
		table.Add(Text(s.Site), Count.OfInt(s.Cores), Percent.Maybe(s.Use), Count.OfInt(s.Jobs),
			Count.OfInt(s.Failures), Span.Maybe(s.Wait.Mean),
			Span.Maybe(s.Wait.P90), Span.Maybe(s.StageIn), Number.Of(s.WastedCPU/units.Hour),
			Bytes.OfInt(s.BytesIn), Bytes.OfInt(s.BytesOut))
	}
	return table
}

func siteBars(g *metrics.Grid, title string, unit Unit, value func(*metrics.SiteUse) float64) *Bars {
	bars := &Bars{Title: title, Unit: unit, Series: []Series{{}}}
	for i := range min(len(g.Sites), chartedGridRows) {
		bars.Labels = append(bars.Labels, g.Sites[i].Site)
		bars.Series[0].Values = append(bars.Series[0].Values, value(&g.Sites[i]))
	}
	return bars
}

func linkTable(g *metrics.Grid, rows int) *Table {
	table := &Table{Limit: rows, Columns: []string{"link", "use", "data moved", "capacity a second", "attempts", "failures"}}
	for _, l := range g.Links {
		table.Add(Text(l.From+" > "+l.To), Percent.Maybe(l.Use), Bytes.OfInt(l.Bytes), Bytes.Of(l.Bandwidth),
			Count.OfInt(l.Attempts), Count.OfInt(l.Failures))
	}
	return table
}

func errorName(e *metrics.ErrorUse) string {
	name := string(e.State)
	if e.Code.IsSet() {
		name = e.Code.String()
	}
	return strings.TrimSpace(name + " " + strings.ReplaceAll(string(e.Phase), "_", "-"))
}

func errorTable(g *metrics.Grid, rows int) *Table {
	table := &Table{Limit: rows, Columns: []string{"error", "attempts", "share", "jobs lost", "wasted CPU h", "data moved"}}
	for _, e := range g.Errors {
		table.Add(Text(errorName(&e)), Count.OfInt(e.Attempts),
			Percent.Of(float64(e.Attempts)/float64(g.Failures)), Count.OfInt(e.Jobs),
			Number.Of(e.WastedCPU/units.Hour), Bytes.OfInt(e.Bytes))
	}
	return table
}

func wasteBars(g *metrics.Grid) *Bars {
	bars := &Bars{Title: "Wasted CPU hours", Series: []Series{{}}}
	for _, e := range g.Errors[:min(len(g.Errors), chartedGridRows)] {
		bars.Labels = append(bars.Labels, errorName(&e))
		bars.Series[0].Values = append(bars.Series[0].Values, e.WastedCPU/units.Hour)
	}
	return bars
}
