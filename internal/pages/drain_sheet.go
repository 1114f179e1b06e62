package pages

import (
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/drain"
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
				r.drainState(s)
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
		return sheetOf(result.Users, (*record).drainOwner)
	case DrainAccounts:
		return sheetOf(result.Accounts, (*record).drainOwner)
	case DrainJobs:
		return sheetOf(result.Jobs, (*record).drainJob)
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

func (r *record) truth(name string, is bool) { r.put(name, report.Text(strconv.FormatBool(is))) }

func (r *record) drainResult(result *drain.Result) {
	r.put("run", report.Text(result.Run))
	r.count("from", result.From)
	r.count("to", result.To)
	r.count("nodes", result.Nodes)
	r.drainTotals(&result.Totals)
	r.count("job_drain_node_seconds", result.ForJobs)
	r.count("reservation_drain_node_seconds", result.ForReservations)
	r.drainGroup("wasted_", &result.Wasted)
	r.drainGroup("never_launched_", &result.NeverLaunched)
	r.drainGroup("sliding_", &result.Sliding)
	r.drainGroup("outliers_", &result.Outliers)
}

func (r *record) drainTotals(t *drain.Totals) {
	r.count("drain_node_seconds", t.Drain)
	r.count("allocated_node_seconds", t.Allocated)
	r.count("schedulable_node_seconds", t.Schedulable)
	r.count("error_node_seconds", t.Error)
	r.count("basis_node_seconds", t.Basis)
	r.count("expected_node_seconds", t.Expected)
	r.number("drain_share", t.DrainShare)
	r.number("allocated_share", t.AllocatedShare)
	r.number("basis_share", t.BasisShare)
}

func (r *record) drainGroup(prefix string, g *drain.Group) {
	r.count(prefix+"jobs", g.Jobs)
	r.count(prefix+"drain_node_seconds", g.Drain)
	r.number(prefix+"equivalent_nodes", g.EquivalentNodes)
}

func (r *record) drainState(s *drain.State) {
	r.put("state", report.Text(string(s.State)))
	r.truth("reserved", s.Reserved)
	r.truth("has_jobs", s.HasJobs)
	r.count("node_seconds", s.NodeSeconds)
}

func (r *record) drainClass(c *drain.Class) {
	r.put("class", report.Text(c.Name))
	r.count("nodes", c.Nodes)
	r.drainTotals(&c.Totals)
}

func (r *record) drainPeriod(p *drain.Period) {
	r.put("period", report.Text(p.Name))
	r.count("from", p.From)
	r.count("to", p.To)
	r.drainTotals(&p.Totals)
}

func (r *record) drainSize(s *drain.Size) {
	r.count("most_nodes", s.MaxNodes)
	r.drainGroup("", &s.Group)
	r.number("median_node_seconds", s.Median)
	r.number("seconds_per_node", s.PerNode)
}

func (r *record) drainOwner(o *drain.Owner) {
	r.put("name", report.Text(o.Name))
	r.drainGroup("", &o.Group)
	r.count("wasted_node_seconds", o.Wasted)
}

func (r *record) drainJob(j *drain.Job) {
	r.put("id", report.Text(j.ID))
	r.count("drain_node_seconds", j.Drain)
	r.count("nodes", j.Nodes)
	r.count("held_from", j.HeldFrom)
	r.count("held_to", j.HeldTo)
	r.count("slides", j.Slides)
	r.truth("launched", j.Launched)
	r.put("run_time", known(report.Span, j.RunTime))
	r.truth("wasted", j.Wasted)
	r.truth("outlier", j.Outlier)
	r.put("name", report.Text(j.Name))
	r.put("user", report.Text(j.User))
	r.put("account", report.Text(j.Account))
	r.put("state", report.Text(string(j.State)))
}
