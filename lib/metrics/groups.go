package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/calendar"
	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Grouping splits jobs into groups.
type Grouping struct {
	Name   string
	key    func(*trace.Job) (key, error)
	period func(at int64) interval // Set where the groups are stretches of time.
}

// key names a group. Groups are listed by rising order, then with the busiest first.
type key struct {
	label string // Empty for jobs that lack the field.
	order float64
}

// By groups jobs by a field or expression of package query, by size, or by the day or week
// of their submission in the given zone.
func By(field string, zone *time.Location) (Grouping, error) {
	text := field
	switch field {
	case "day", "week":
		return byPeriod(calendar.Unit(field), zone), nil
	case "size":
		text = "size_class"
	}
	expr, err := query.Scope{Zone: zone}.Compile(text)
	return Grouping{Name: field, key: func(job *trace.Job) (key, error) {
		value, err := expr.Value(job)
		if value.Present && value.Kind == schema.KindText {
			return key{value.Text, value.Number}, err
		}
		return key{value.String(), value.Number}, err
	}}, err
}

// byPeriod names a week after its Monday.
func byPeriod(unit calendar.Unit, zone *time.Location) Grouping {
	period := func(at int64) interval {
		from, to := unit.Bounds(time.Unix(at, 0).In(zone))
		return interval{from, to}
	}
	return Grouping{Name: string(unit), period: period, key: func(job *trace.Job) (key, error) {
		first := period(job.Submit).from
		return key{time.Unix(first, 0).In(zone).Format(time.DateOnly), float64(first)}, nil
	}}
}

// Breakdown is the groups of one grouping.
type Breakdown struct {
	Field  string  `json:"field"`
	Groups []Group `json:"groups"`
}

// Group is the metrics of some of the jobs.
type Group struct {
	Key             string             `json:"key"`
	Jobs            int64              `json:"jobs"`
	NeverRan        int64              `json:"never_ran"`
	Wait            tally.Distribution `json:"wait"`
	BoundedSlowdown opt.Float          `json:"mean_bounded_slowdown"`
	CPUSeconds      float64            `json:"cpu_seconds"`
	UsageShare      opt.Float          `json:"usage_share"` // Of all groups' CPU-seconds.
	// Utilization, for a day or week, is the machine's during it, whenever its jobs were submitted.
	Utilization opt.Float `json:"utilization,omitzero"`
	Cohort      Cohort    `json:"-"` // The baseline's jobs alone.
	order       float64
}

type breakdown struct {
	Grouping
	groups     map[string]*groupTally
	periods    map[int64]periodUse // By their start.
	cpuSeconds float64
}

type groupTally struct {
	order               float64
	jobs, ended         int64
	wait                tally.Sample
	cohort              cohortTally
	bounded, cpuSeconds float64
}

func (b *breakdown) add(k key, f jobResult, cpuSeconds float64) {
	g := b.groups[k.label]
	if g == nil {
		g = &groupTally{order: k.order}
		b.groups[k.label] = g
	}
	g.jobs++
	g.cohort.add(f)
	g.cpuSeconds += cpuSeconds
	b.cpuSeconds += cpuSeconds
	if f.Started && !f.aside {
		g.wait.Add(float64(f.Wait))
	}
	if f.Ended && !f.aside {
		g.ended++
		g.bounded += f.bounded
	}
}

func (b *breakdown) result(sharesJobs bool) Breakdown {
	groups := make([]Group, 0, len(b.groups))
	for label, g := range b.groups {
		group := Group{
			Key: label, Jobs: g.jobs, NeverRan: g.jobs - g.cohort.all.Ran, Wait: g.wait.Distribution(), order: g.order,
			BoundedSlowdown: tally.Ratio(g.bounded, float64(g.ended)),
			CPUSeconds:      g.cpuSeconds, UsageShare: tally.Ratio(g.cpuSeconds, b.cpuSeconds),
			Cohort: g.cohort.result(sharesJobs),
		}
		if use, isPeriod := b.periods[int64(g.order)]; isPeriod {
			group.Utilization = tally.Ratio(use.allocated, use.inService)
		}
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(b.CPUSeconds, a.CPUSeconds), cmp.Compare(a.Key, b.Key))
	})
	return Breakdown{b.Name, groups}
}

// periodUse is the CPU-seconds of one day or week.
type periodUse struct{ allocated, inService float64 }

// spread shares an amount of one of usage's channels among the periods that it lasts for.
func (b *breakdown) spread(channel int, stretch interval, amount float64) {
	if channel != allocated+cpus && channel != inService+cpus {
		return
	}
	for stretch.from < stretch.to {
		period := b.period(stretch.from)
		use := b.periods[period.from]
		until := min(max(period.to, stretch.from+1), stretch.to)
		if area := amount * float64(until-stretch.from); channel == allocated+cpus {
			use.allocated += area
		} else {
			use.inService += area
		}
		b.periods[period.from], stretch.from = use, until
	}
}
