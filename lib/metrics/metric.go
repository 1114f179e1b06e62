package metrics

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Metric is one number about a run: a row of [Table], or a measure that [Parse] has read.
type Metric struct {
	Name  string // Its key in JSON and CSV, and what --metric takes.
	Label string // What people read.
	Unit  Unit
	Goal  Goal
	// OfJobs means that it is taken over the jobs that ran, so that losing jobs can improve it.
	OfJobs bool
	// Optional means that a report shows it only where some run has a value other than zero.
	Optional bool
	// Echo means that it mostly moves with another metric, so that a short list of a run's costs leaves it out.
	Echo bool

	alias   string
	get     func(*Summary) opt.Float
	formula *formula // Set for a measure that needs a tally of its own.
}

// Unit is what a metric counts.
type Unit int

// The units.
const (
	Number Unit = iota
	Count
	Share // From 0 to 1.
	Seconds
	CPUSeconds
	MiB
	Bytes
	KWh
)

// Goal is the direction in which a metric improves.
type Goal int

// The goals.
const (
	Lower Goal = iota
	Higher
	Neither
)

// Table lists the metrics of every comparison, in the order of its reports.
var Table = []Metric{
	{Name: metricname.MeanWait, Label: "mean wait", Unit: Seconds, OfJobs: true,
		get: func(s *Summary) opt.Float { return s.Wait.Mean }},
	{Name: metricname.BaselineWait, Label: "mean wait of the baseline's jobs", Unit: Seconds, OfJobs: true, Optional: true,
		get: func(s *Summary) opt.Float { return s.Cohort.MeanWait() }},
	{Name: "wait.p50", Label: "median wait", Unit: Seconds, OfJobs: true,
		get: func(s *Summary) opt.Float { return s.Wait.P50 }},
	{Name: metricname.P90Wait, Label: "p90 wait", Unit: Seconds, OfJobs: true,
		get: func(s *Summary) opt.Float { return s.Wait.P90 }},
	{Name: "wait.max", Label: "longest wait", Unit: Seconds, OfJobs: true,
		get: func(s *Summary) opt.Float { return s.Wait.Max }},
	{Name: metricname.Turnaround, Label: "mean turnaround", Unit: Seconds, OfJobs: true, Optional: true,
		get: ofGrid(func(g *Grid) opt.Float { return g.Turnaround.Mean })},
	{Name: "turnaround.p90", Label: "p90 turnaround", Unit: Seconds, OfJobs: true, Optional: true,
		get: ofGrid(func(g *Grid) opt.Float { return g.Turnaround.P90 })},
	{Name: "mean_stage_in", Label: "mean stage-in", Unit: Seconds, OfJobs: true, Optional: true,
		get: ofGrid(func(g *Grid) opt.Float { return g.StageIn })},
	{Name: metricname.BytesMoved, Label: "data moved", Unit: Bytes, OfJobs: true, Optional: true,
		get: ofGrid(func(g *Grid) opt.Float { return countOf(g.BytesMoved) })},
	{Name: "bounded_slowdown.mean", Label: "bounded slowdown", OfJobs: true,
		get: func(s *Summary) opt.Float { return s.BoundedSlowdown.Mean }},
	{Name: "mean_queue_length", Label: "jobs waiting", OfJobs: true, Echo: true,
		get: func(s *Summary) opt.Float { return s.QueueLength }},
	{Name: metricname.Utilization, alias: "utilisation", Label: "utilisation", Unit: Share, Goal: Higher,
		get: func(s *Summary) opt.Float { return s.Utilization }},
	{Name: "drain_share", alias: "drain", Label: "drain", Unit: Share, Optional: true,
		get: func(s *Summary) opt.Float { return s.Drain }},
	{Name: metricname.OfferedLoad, Label: "offered load", Unit: Share, Goal: Neither,
		get: func(s *Summary) opt.Float { return s.Arrivals.OfferedLoad }},
	{Name: "makespan", Label: "makespan", Unit: Seconds, OfJobs: true,
		get: func(s *Summary) opt.Float { return countOf(s.Makespan) }},
	{Name: "jobs_per_hour", Label: "jobs an hour", Goal: Higher, OfJobs: true, Echo: true,
		get: func(s *Summary) opt.Float { return s.Throughput }},
	{Name: "jobs", Label: "jobs", Unit: Count, Goal: Neither,
		get: func(s *Summary) opt.Float { return countOf(s.Jobs) }},
	{Name: metricname.Completed, Label: "jobs completed", Unit: Count, Goal: Higher, Echo: true,
		get: func(s *Summary) opt.Float { return countOf(s.Work.Completed.Jobs) }},
	{Name: "completed_cpu_seconds", Label: "work completed", Unit: CPUSeconds, Goal: Neither,
		get: func(s *Summary) opt.Float { return opt.OfFloat(s.Work.Completed.CPUSeconds) }},
	{Name: metricname.Killed, Label: "jobs killed", Unit: Count,
		get: func(s *Summary) opt.Float { return countOf(s.Work.Killed.Jobs) }},
	{Name: "killed_cpu_seconds", Label: "work killed", Unit: CPUSeconds, Optional: true,
		get: func(s *Summary) opt.Float { return opt.OfFloat(s.Work.Killed.CPUSeconds) }},
	{Name: metricname.NeverRan, Label: "jobs that never ran", Unit: Count, Echo: true,
		get: func(s *Summary) opt.Float { return countOf(s.NeverRan) }},
	{Name: "rejected", Label: "jobs rejected", Unit: Count, Optional: true,
		get: func(s *Summary) opt.Float { return countOf(s.Work.Rejected.Jobs) }},
	{Name: "rejected_cpu_seconds", Label: "work rejected", Unit: CPUSeconds, Optional: true,
		get: func(s *Summary) opt.Float { return opt.OfFloat(s.Work.Rejected.CPUSeconds) }},
	{Name: metricname.Preempted, Label: "jobs preempted", Unit: Count, Optional: true,
		get: func(s *Summary) opt.Float { return countOf(s.Work.Preempted.Jobs) }},
	{Name: "preempted_cpu_seconds", Label: "work preempted", Unit: CPUSeconds, Optional: true,
		get: func(s *Summary) opt.Float { return opt.OfFloat(s.Work.Preempted.CPUSeconds) }},
	{Name: "lost_cpu_seconds", Label: "work lost", Unit: CPUSeconds, Echo: true,
		get: func(s *Summary) opt.Float { return opt.OfFloat(s.Lost.Total()) }},
	{Name: metricname.Nodes, Label: "nodes", Unit: Count, Goal: Neither, Optional: true,
		get: func(s *Summary) opt.Float { return s.NodeCount }},
	{Name: metricname.CPUs, Label: "CPUs", Unit: Count, Goal: Neither, Optional: true,
		get: func(s *Summary) opt.Float { return s.Resources.CPUs.capacity() }},
	{Name: metricname.EnergyUsed, Label: "energy", Unit: KWh, OfJobs: true, Optional: true,
		get: func(s *Summary) opt.Float { return s.Energy.total() }},
}

// Named returns the row of [Table] with this name, or nil.
func Named(name string) *Metric {
	i := slices.IndexFunc(Table, func(m Metric) bool { return m.Name == name || m.alias != "" && m.alias == name })
	if i < 0 {
		return nil
	}
	return &Table[i]
}

// Of returns the metric's value. One from [Parse] must have been among the summary's Options.Metrics.
func (m *Metric) Of(s *Summary) opt.Float {
	if m.formula != nil {
		return s.Measured[m.Name]
	}
	return m.get(s)
}

// ofGrid makes the getter of a metric that only grids have.
func ofGrid(get func(*Grid) opt.Float) func(*Summary) opt.Float {
	return func(s *Summary) opt.Float {
		if s.Grid == nil {
			return opt.Float{}
		}
		return get(s.Grid)
	}
}

func countOf(n int64) opt.Float { return opt.OfFloat(float64(n)) }

func (r *Resource) capacity() opt.Float {
	if r == nil || r.Inferred {
		return opt.Float{}
	}
	return opt.OfFloat(r.Capacity)
}
