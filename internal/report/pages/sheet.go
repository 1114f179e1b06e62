package pages

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/report"
)

// record builds a table one named cell at a time, so that names and values cannot drift apart.
type record struct {
	names  []string
	values []report.Value
}

func (r *record) put(name string, value report.Value) {
	r.names, r.values = append(r.names, name), append(r.values, value)
}

func (r *record) number(name string, x opt.Float) { r.put(name, report.Number.Maybe(x)) }
func (r *record) count(name string, n int64)      { r.put(name, report.Count.OfInt(n)) }

func (r *record) distribution(name string, d *tally.Distribution) {
	for i, value := range distributionRow("", report.Number, d)[1:] {
		r.put(name+[]string{"_mean", "_p50", "_p90", "_p95", "_p99", "_max"}[i], value)
	}
}

// fields adds each field of the struct that item points to, under its name in JSON, so that CSV and JSON agree.
func (r *record) fields(prefix string, item any) {
	for field, value := range reflect.ValueOf(item).Elem().Fields() {
		if field.Anonymous {
			r.fields(prefix, value.Addr().Interface())
			continue
		}
		name, _, _ := strings.Cut(prefix+field.Tag.Get("json"), ",")
		switch x := value.Interface().(type) {
		case int64:
			r.count(name, x)
		case opt.Int:
			r.number(name, x.Float())
		case opt.Float:
			r.number(name, x)
		default:
			r.put(name, report.Text(fmt.Sprint(x)))
		}
	}
}

// addTo appends the record as a row, and starts a new one.
func (r *record) addTo(sheet *report.Table) {
	sheet.Columns = r.names
	sheet.Rows = append(sheet.Rows, r.values)
	*r = record{}
}

// group names a row's group: under its field's own name, unless there are several fields.
func (r *record) group(field, key string, fields int) {
	if fields > 1 {
		r.put("by", report.Text(field))
		field = "key"
	}
	r.put(field, report.Text(key))
}

// summarySheet has a row for each group, or else one for the trace.
func summarySheet(s *metrics.Summary) *report.Table {
	var sheet report.Table
	var r record
	begin := func() {
		if s.Run != "" {
			r.put("run", report.Text(s.Run))
			r.count("repeat", s.Repeat.Or(1))
		}
	}
	for i, breakdown := range s.Breakdowns {
		observed, sites := observedWaits(s, i), sitesOf(s, breakdown.Field)
		for _, g := range breakdown.Groups {
			begin()
			r.group(breakdown.Field, g.Key, len(s.Breakdowns))
			r.count("jobs", g.Jobs)
			r.count("never_ran", g.NeverRan)
			r.distribution("wait", &g.Wait)
			r.number("bounded_slowdown_mean", g.BoundedSlowdown)
			r.put("cpu_seconds", report.Number.Of(g.CPUSeconds))
			r.number("usage_share", g.UsageShare)
			r.number("utilization", g.Utilization)
			r.number("observed_wait_mean", observed[g.Key])
			if site := sites[g.Key]; sites != nil && len(s.Breakdowns) == 1 {
				r.count("cores", site.Cores)
				r.number("use", site.Use)
				r.gridWork(&site.GridWork)
				r.count("bytes_in", site.BytesIn)
				r.count("bytes_out", site.BytesOut)
			}
			r.addTo(&sheet)
		}
	}
	if len(sheet.Rows) == 0 {
		begin()
		r.schedule(s)
		r.addTo(&sheet)
	}
	return &sheet
}

func (r *record) gridWork(work *metrics.GridWork) {
	r.count("attempts", work.Attempts)
	r.count("failures", work.Failures)
	r.put("wasted_cpu_seconds", report.Number.Of(work.WastedCPU))
}

func (r *record) schedule(s *metrics.Summary) {
	r.count("jobs", s.Jobs)
	r.count("never_ran", s.NeverRan)
	r.count("makespan", s.Makespan)
	r.number("utilization", s.Utilization)
	r.number("jobs_per_hour", s.Throughput)
	r.distribution("wait", &s.Wait)
	r.distribution("eligible_wait", &s.EligibleWait)
	r.distribution("slowdown", &s.Slowdown)
	r.distribution("bounded_slowdown", &s.BoundedSlowdown)
	r.number("mean_queue_length", s.QueueLength)
	r.number("backfilled", s.Backfilled)
	r.put("lost_cpu_seconds", report.Number.Of(s.Lost.Total()))
	r.number("offered_load", s.Arrivals.OfferedLoad)
	if s.Energy != nil {
		r.put("energy_kwh", report.Number.Of(s.Energy.Total))
	}
	for _, m := range s.Asked {
		if !slices.Contains(r.names, m.Name) {
			r.number(m.Name, m.Of(s))
		}
	}
	var observed metrics.Schedule
	if s.Observed != nil {
		observed = *s.Observed
	}
	r.number("observed_wait_mean", observed.Wait.Mean)
	if s.Grid != nil {
		r.gridWork(&s.Grid.GridWork)
		r.count("bytes_moved", s.Grid.BytesMoved)
	}
	if o := s.Oversubscription; o != nil {
		r.put("extra_gained_cpu_seconds", report.Number.Of(o.Gained))
		r.put("extra_lost_cpu_seconds", report.Number.Of(o.Lost))
		r.number("regular_slowdown_mean", o.RegularSlowdown.Mean)
	}
}
