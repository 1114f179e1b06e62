package pages

import (
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const chartedGridRows = 12

// Grid returns the report on a grid's sites, links and errors. Text and HTML show so many rows of each table; 0 is all.
func Grid(g *metrics.Grid, rows int) *report.Document {
	d := &report.Document{Title: titleOf(&g.About), Notes: notesOf(&g.About), Data: struct {
		metrics.About
		*metrics.Grid
	}{g.About, g}}
	d.Add("", report.Figures{
		{Label: "Jobs", Value: report.Count.OfInt(g.Jobs), Detail: report.Count.OfInt(g.Completed).String() + " completed, " +
			report.Count.OfInt(g.Failed).String() + " failed, " + report.Count.OfInt(g.NeverRan).String() + " never ran"},
		{Label: "Makespan", Value: report.Span.OfInt(g.Makespan)},
		{
			Label: "Mean turnaround", Value: report.Span.Maybe(g.Turnaround.Mean),
			Detail: "p90 " + report.Span.Maybe(g.Turnaround.P90).String(),
		},
		{
			Label: "Mean wait", Value: report.Span.Maybe(g.Wait.Mean),
			Detail: "of an attempt; p90 " + report.Span.Maybe(g.Wait.P90).String(),
		},
	})
	addGrid(d, g, rows)
	return d
}

// addGrid adds a grid's sections to a document.
func addGrid(d *report.Document, g *metrics.Grid, rows int) {
	if g.Attempts == 0 {
		return
	}
	d.Add("The grid", gridFigures(g))
	d.Add("Sites", siteTable(g, rows), widget.OnPage(siteBars(g, "Use of the busiest sites", report.Percent,
		func(s *metrics.SiteUse) float64 { return s.Use.Or(math.NaN()) })),
		widget.OnPage(siteBars(g, "Mean wait at the busiest sites", report.Span,
			func(s *metrics.SiteUse) float64 { return s.Wait.Mean.Or(math.NaN()) })))
	d.Add("Links", linkTable(g, rows))
	d.Add("Errors", errorTable(g, rows), widget.OnPage(wasteBars(g)))
}

func gridFigures(g *metrics.Grid) report.Figures {
	input := float64(g.LocalBytes + g.SharedBytes + g.Moved[trace.ForInput])
	var purposes []string
	for _, purpose := range []trace.Purpose{trace.ForInput, trace.ForOutput, trace.ForReplica, trace.ForLog} {
		if g.Moved[purpose] > 0 {
			purposes = append(purposes, string(purpose)+" "+report.Bytes.OfInt(g.Moved[purpose]).String())
		}
	}
	return report.Figures{
		{Label: "Failed attempts", Value: report.Percent.Of(float64(g.Failures) / float64(g.Attempts)),
			Detail: report.Count.OfInt(g.Failures).String() + " of " + report.Count.OfInt(g.Attempts).String()},
		{Label: "Wasted CPU hours", Value: report.Number.Of(g.WastedCPU / units.Hour),
			Detail: report.Percent.Of(g.WastedCPU/g.CPUSeconds).String() + " of those held"},
		{Label: "Data moved", Value: report.Bytes.OfInt(g.BytesMoved), Detail: strings.Join(purposes, ", ")},
		{Label: "Input at hand", Value: report.Percent.Of(float64(g.LocalBytes) / input),
			Detail: report.Percent.Of(float64(g.SharedBytes)/input).String() + " more by shared transfers"},
		{
			Label: "Mean stage-in", Value: report.Span.Maybe(g.StageIn),
			Detail: "stage-out " + report.Span.Maybe(g.StageOut).String(),
		},
	}
}

func siteTable(g *metrics.Grid, rows int) *report.Table {
	table := &report.Table{Limit: rows, Columns: []string{"site", "cores", "use", "jobs", "failures", "mean wait",
		"p90 wait", "stage-in", "wasted CPU h", "data in", "data out"}}
	for _, s := range g.Sites {
		table.Add(report.Text(s.Site), report.Count.OfInt(s.Cores), report.Percent.Maybe(s.Use), report.Count.OfInt(s.Jobs),
			report.Count.OfInt(s.Failures), report.Span.Maybe(s.Wait.Mean),
			report.Span.Maybe(s.Wait.P90), report.Span.Maybe(s.StageIn), report.Number.Of(s.WastedCPU/units.Hour),
			report.Bytes.OfInt(s.BytesIn), report.Bytes.OfInt(s.BytesOut))
	}
	return table
}

func siteBars(g *metrics.Grid, title string, unit report.Unit, value func(*metrics.SiteUse) float64) *widget.Bars {
	bars := &widget.Bars{Title: title, Unit: unit, Series: []widget.Series{{}}}
	for i := range min(len(g.Sites), chartedGridRows) {
		bars.Labels = append(bars.Labels, g.Sites[i].Site)
		bars.Series[0].Values = append(bars.Series[0].Values, value(&g.Sites[i]))
	}
	return bars
}

func linkTable(g *metrics.Grid, rows int) *report.Table {
	table := &report.Table{
		Limit: rows, Columns: []string{"link", "use", "data moved", "capacity a second", "attempts", "failures"},
	}
	for _, l := range g.Links {
		table.Add(report.Text(l.From+" > "+l.To), report.Percent.Maybe(l.Use),
			report.Bytes.OfInt(l.Bytes), report.Bytes.Of(l.Bandwidth),
			report.Count.OfInt(l.Attempts), report.Count.OfInt(l.Failures))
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

func errorTable(g *metrics.Grid, rows int) *report.Table {
	table := &report.Table{
		Limit: rows, Columns: []string{"error", "attempts", "share", "jobs lost", "wasted CPU h", "data moved"},
	}
	for _, e := range g.Errors {
		table.Add(report.Text(errorName(&e)), report.Count.OfInt(e.Attempts),
			report.Percent.Of(float64(e.Attempts)/float64(g.Failures)), report.Count.OfInt(e.Jobs),
			report.Number.Of(e.WastedCPU/units.Hour), report.Bytes.OfInt(e.Bytes))
	}
	return table
}

func wasteBars(g *metrics.Grid) *widget.Bars {
	bars := &widget.Bars{Title: "Wasted CPU hours", Series: []widget.Series{{}}}
	for _, e := range g.Errors[:min(len(g.Errors), chartedGridRows)] {
		bars.Labels = append(bars.Labels, errorName(&e))
		bars.Series[0].Values = append(bars.Series[0].Values, e.WastedCPU/units.Hour)
	}
	return bars
}
