package pages

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/units"
)

func groupName(key string) report.Value { return report.Text(cmp.Or(key, "(none)")) }

// observedWaits returns each group's real mean wait, or nil where none is known.
func observedWaits(s *metrics.Summary, breakdown int) map[string]opt.Float {
	if s.Observed == nil {
		return nil
	}
	waits := map[string]opt.Float{}
	for _, group := range s.Observed.Breakdowns[breakdown].Groups {
		waits[group.Key] = group.Wait.Mean
	}
	return waits
}

// sitesOf returns the grid's own figures for each site, or nil where the groups are not sites.
func sitesOf(s *metrics.Summary, field string) map[string]metrics.SiteUse {
	if s.Grid == nil || field != "site" {
		return nil
	}
	sites := map[string]metrics.SiteUse{}
	for _, site := range s.Grid.Sites {
		sites[site.Site] = site
	}
	return sites
}

func addBreakdowns(d *report.Document, s *metrics.Summary) {
	for i, breakdown := range s.Breakdowns {
		observed, sites := observedWaits(s, i), sitesOf(s, breakdown.Field)
		periods := slices.ContainsFunc(breakdown.Groups, func(g metrics.Group) bool { return g.Utilization.IsSet() })
		var t report.Table
		var r record
		for _, g := range breakdown.Groups {
			r.put(breakdown.Field, groupName(g.Key))
			r.count("jobs", g.Jobs)
			if s.Kind == metrics.Requests {
				r.count("no outcome", g.NeverRan)
			} else {
				r.count("never ran", g.NeverRan)
			}
			r.put("mean wait", report.Span.Maybe(g.Wait.Mean))
			r.put("median", report.Span.Maybe(g.Wait.P50))
			r.put("p90", report.Span.Maybe(g.Wait.P90))
			r.number("bounded slowdown", g.BoundedSlowdown)
			r.put("CPU-hours", report.Number.Of(g.CPUSeconds/units.Hour))
			switch site := sites[g.Key]; {
			case sites != nil:
				r.count("cores", site.Cores)
				r.put("use", report.Percent.Maybe(site.Use))
				r.count("failures", site.Failures)
			case periods:
				r.put("utilisation", report.Percent.Maybe(g.Utilization))
			default:
				r.put("of use", report.Percent.Maybe(g.UsageShare))
			}
			if observed != nil {
				r.put("observed wait", report.Span.Maybe(observed[g.Key]))
			}
			r.addTo(&t)
		}
		d.Add("By "+breakdown.Field, t)
	}
}
