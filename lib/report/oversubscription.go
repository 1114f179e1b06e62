package report

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/units"
)

// addOversubscription adds the section on an oversubscribed run, if the trace is of one.
func addOversubscription(d *Document, o *metrics.Oversubscription) {
	if o == nil {
		return
	}
	figures := Figures{
		{"Work gained", Number.Of(o.Gained / units.Hour),
			fmt.Sprintf("CPU-hours by %s: %s on top of the regular jobs'",
				remark.Plural(o.ExtraJobs, "extra job"), Percent.Maybe(o.Gain))},
		{"Work lost", Number.Of(o.Lost / units.Hour), "CPU-hours in " + remark.Plural(o.Preemptions, "preemption")},
	}
	if o.Confined > 0 {
		figures = append(figures, Figure{"Confined", Count.OfInt(o.Confined), "jobs that overused"})
	}
	slowdowns := distributions("slowdown for want of CPU")
	slowdowns.Add(distributionRow("regular jobs", Number, &o.RegularSlowdown)...)
	slowdowns.Add(distributionRow("those within their CPUs", Number, &o.NeighbourSlowdown)...)
	if o.ExtraJobs > 0 {
		slowdowns.Add(distributionRow("extra jobs", Number, &o.ExtraSlowdown)...)
	}
	d.Add("Oversubscription", figures, slowdowns)
}
