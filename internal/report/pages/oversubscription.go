package pages

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/units"
)

// addOversubscription adds the section on an oversubscribed run, if the trace is of one.
func addOversubscription(d *report.Document, o *metrics.Oversubscription) {
	if o == nil {
		return
	}
	figures := report.Figures{
		{Label: "Work gained", Value: report.Number.Of(o.Gained / units.Hour),
			Detail: fmt.Sprintf("CPU-hours by %s: %s on top of the regular jobs'",
				remark.Plural(o.ExtraJobs, "extra job"), report.Percent.Maybe(o.Gain))},
		{
			Label: "Work lost", Value: report.Number.Of(o.Lost / units.Hour),
			Detail: "CPU-hours in " + remark.Plural(o.Preemptions, "preemption"),
		},
	}
	if o.Confined > 0 {
		figures = append(figures, report.Figure{
			Label: "Confined", Value: report.Count.OfInt(o.Confined), Detail: "jobs that overused",
		})
	}
	slowdowns := distributions("slowdown for want of CPU")
	slowdowns.Add(distributionRow("regular jobs", report.Number, &o.RegularSlowdown)...)
	slowdowns.Add(distributionRow("those within their CPUs", report.Number, &o.NeighbourSlowdown)...)
	if o.ExtraJobs > 0 {
		slowdowns.Add(distributionRow("extra jobs", report.Number, &o.ExtraSlowdown)...)
	}
	d.Add("Oversubscription", figures, slowdowns)
}
