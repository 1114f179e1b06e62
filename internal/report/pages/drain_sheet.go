package pages

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/drain"
	"github.com/jobtrace/jobtrace/lib/report"
)

// DrainTable names one of a drain report's tables.
type DrainTable string

// The tables.
const (
	DrainTotals   DrainTable = "totals"
	DrainStates   DrainTable = "states" // By class.
	DrainClasses  DrainTable = "classes"
	DrainPeriods  DrainTable = "periods" // The named ones, then the calendar's.
	DrainSizes    DrainTable = "sizes"
	DrainUsers    DrainTable = "users"
	DrainAccounts DrainTable = "accounts"
	DrainJobs     DrainTable = "jobs"
)

// DrainSheet returns one table in full, for a Document's Sheet. Its columns have the names of the JSON.
func DrainSheet(result *drain.Result, table DrainTable) *report.Table {
	switch table {
	case DrainStates:
		var sheet report.Table
		for _, class := range result.Classes {
			states := sheetOf(class.States, func(r *record, s *drain.State) {
				r.put("class", report.Text(class.Name))
				r.fields("", s)
			})
			sheet.Columns = states.Columns
			sheet.Rows = append(sheet.Rows, states.Rows...)
		}
		return &sheet
	case DrainClasses:
		return sheetOf(result.Classes, (*record).drainClass)
	case DrainPeriods:
		return sheetOf(slices.Concat(result.Periods, result.Calendar), (*record).drainPeriod)
	case DrainSizes:
		return sheetOf(result.Sizes, (*record).drainSize)
	case DrainUsers:
		return sheetOf(result.Users, allFields)
	case DrainAccounts:
		return sheetOf(result.Accounts, allFields)
	case DrainJobs:
		return sheetOf(result.Jobs, allFields)
	}
	return sheetOf([]drain.Result{*result}, (*record).drainResult)
}

// sheetOf has a row for each item, and its columns even with none.
func sheetOf[T any](items []T, fill func(*record, *T)) *report.Table {
	var r record
	fill(&r, new(T))
	sheet := &report.Table{Columns: r.names}
	r = record{}
	for i := range items {
		fill(&r, &items[i])
		r.addTo(sheet)
	}
	return sheet
}

func allFields[T any](r *record, item *T) { r.fields("", item) }

func (r *record) drainResult(result *drain.Result) {
	r.put("run", report.Text(result.Run))
	r.count("from", result.From)
	r.count("to", result.To)
	r.count("nodes", result.Nodes)
	r.fields("", &result.Totals)
	r.count("job_drain_node_seconds", result.ForJobs)
	r.count("reservation_drain_node_seconds", result.ForReservations)
	r.fields("wasted_", &result.Wasted)
	r.fields("never_launched_", &result.NeverLaunched)
	r.fields("sliding_", &result.Sliding)
	r.fields("outliers_", &result.Outliers)
}

func (r *record) drainClass(c *drain.Class) {
	r.put("class", report.Text(c.Name))
	r.count("nodes", c.Nodes)
	r.fields("", &c.Totals)
}

func (r *record) drainPeriod(p *drain.Period) {
	r.put("period", report.Text(p.Name))
	r.count("from", p.From)
	r.count("to", p.To)
	r.fields("", &p.Totals)
}

func (r *record) drainSize(s *drain.Size) {
	r.count("most_nodes", s.MaxNodes)
	r.fields("", &s.Group)
	r.number("median_node_seconds", s.Median)
	r.number("seconds_per_node", s.PerNode)
}
