package metrics

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Options choose what is measured. The zero value measures every job.
type Options struct {
	// Where, if set, picks the jobs. The machine stays whole.
	Where func(*trace.Job) (bool, error)
	// From and To replace the window. Only jobs submitted from From and before To are counted,
	// but what any job holds inside the window counts as used.
	From, To units.Moment
	// UntilLastSubmit takes utilisation and idle energy only while jobs arrive, which is the same
	// stretch in every run of the same jobs.
	UntilLastSubmit bool
	By              []Grouping
	Metrics         []*Metric // More to measure.
	// Roster, if set, has every trace's jobs picked and grouped as they were in the first.
	Roster *Roster
	Watts  Watts // Of the nodes that state none.
	// Pictures asks for a summary's Occupancy and WaitByShape too, which take longer.
	Pictures bool
	Remarks  *remark.Log
}

// anchor fixes the window's ends once the trace's beginning is known.
func (o *Options) anchor(beginning int64) {
	o.From, o.To = o.From.From(beginning), o.To.From(beginning)
}

func (o *Options) picks(job *trace.Job) (bool, error) {
	if o.Where == nil {
		return true, nil
	}
	return o.Where(job)
}

// selects reports whether a job is picked and lies in the window. Jobs must come in order.
func (o *Options) selects(header *trace.Header, job *trace.Job) (bool, error) {
	o.anchor(header.Beginning(job.Submit))
	picked, err := o.picks(job)
	return err == nil && picked && o.counts(job), err
}

func (o *Options) counts(job *trace.Job) bool {
	return job.Submit >= o.From.Or(job.Submit) && job.Submit < o.To.Or(never)
}

// Collector is a [trace.Sink] that measures the timeline of one trace.
type Collector struct {
	unmodelled   OptionCounts
	header       trace.Header
	machine      *cluster.Machine
	options      Options
	early        []trace.NodeState // Those before the first job.
	hardware     *hardware
	current      *schedule
	observed     *schedule
	sharing      oversubscriptionTally
	grid         *gridCollector // Nil on a cluster.
	reasons      reasonTally
	trust        *trust.Tally
	gauges       []*gauge
	accounts     map[string]string // Each user's default.
	own          membership        // That of the job in hand, by its own fields.
	roster       *Roster           // Nil unless the trace may have the baseline's jobs.
	jobs, shared int               // The second counts those that the baseline has too.
	simulated    bool
	outcomes     bool
	replaced     bool // The simulation has replaced something that really happened.
}

// NewCollector returns a collector for the trace with this header and machine.
func NewCollector(header *trace.Header, machine *cluster.Machine, options Options) (*Collector, error) {
	hardware, err := newHardware(machine, header.Simulation != nil && header.Simulation.Flat, options)
	if err != nil {
		return nil, err
	}
	c := &Collector{
		header: *header, machine: machine, options: options, hardware: hardware, trust: trust.NewTally(header),
		accounts: machine.DefaultAccounts(), roster: rosterFor(options.Roster, header),
		own: membership{keys: make([]key, len(options.By)), passes: make([]bool, len(options.Metrics))},
	}
	for _, metric := range options.Metrics {
		g, err := c.newGauge(metric)
		if err != nil {
			return nil, err
		}
		c.gauges = append(c.gauges, g)
	}
	if machine.IsGrid() {
		c.grid, err = newGridCollector(header, machine, options)
	}
	return c, err
}

// begin opens the window, which may depend on the first submission.
func (c *Collector) begin(firstSubmit int64) {
	c.options.anchor(c.header.Beginning(firstSubmit))
	plain := c.options
	plain.Pictures, plain.Remarks = false, nil
	c.observed = newSchedule(c, plain, firstSubmit)
	c.current = newSchedule(c, c.options, firstSubmit)
	for _, state := range c.early {
		_ = c.observe(&state) // Write has found its nodes already.
	}
}

func (c *Collector) observe(state *trace.NodeState) error {
	switch {
	case !c.options.Pictures || len(c.hardware.hosts) == 0:
		return nil
	case c.current == nil:
		c.early = append(c.early, *state)
		_, _, err := c.hardware.inventory.Find(state.Nodes)
		return err
	}
	return c.current.use.picture.observe(state)
}

// Summarize measures a trace.
func Summarize(t *trace.Trace, options Options) (*Summary, error) {
	collector, err := NewCollector(&t.Header, &t.Machine, options)
	if err != nil {
		return nil, err
	}
	if err := trace.Copy(collector, t); err != nil {
		return nil, err
	}
	return collector.Summary(), nil
}

// Write takes the next record of the timeline.
func (c *Collector) Write(record trace.Record) error {
	var err error
	switch r := record.(type) {
	case *trace.Job:
		return c.addJob(r)
	case *trace.NodeEvent:
		err = c.hardware.apply(r)
	case *trace.SiteEvent:
		err = c.hardware.apply(&trace.NodeEvent{Time: r.Time, Nodes: c.hardware.siteNodes[r.Site], State: r.State})
	case *trace.NodePower:
		err = c.hardware.switchPower(r)
	case *trace.SchedulerStats:
		c.reasons.add(r)
	case *trace.NodeState:
		err = c.observe(r)
	}
	if err != nil {
		return fmt.Errorf("a %s record: %w", record.RecordType(), err)
	}
	for _, g := range c.gauges {
		if g.inner != nil {
			_ = g.inner.Write(record) // This collector has accepted it.
		}
	}
	return nil
}

func (c *Collector) addJob(job *trace.Job) error {
	if c.current == nil {
		c.begin(job.Submit)
	}
	if job.Account == "" && len(c.accounts) > 0 {
		job.Account = c.accounts[job.User]
		defer func() { job.Account = "" }()
	}
	if c.grid != nil {
		if err := c.grid.Write(job); err != nil {
			return err
		}
	}
	m, added, err := c.membershipOf(job)
	if err != nil {
		return err
	}
	if m.picked && c.options.counts(job) {
		c.sharing.add(job)
	}
	if err := c.measure(job, m); err != nil {
		return err
	}
	c.simulated = c.simulated || job.Simulated
	c.outcomes = c.outcomes || job.HasOutcome()
	c.unmodelled.add(job)
	c.trust.Add(job)
	if err := c.current.add(job, &job.Outcome, m, added); err != nil {
		return err
	}
	switch {
	case job.Observed != nil:
		// A snapshot knows nothing past its own moment, so a simulation from it is a forecast.
		c.replaced = c.replaced || max(job.Observed.Start.Or(-1), job.Observed.End.Or(-1)) > c.header.WarmStart().Or(-1)
		return c.observed.add(job, job.Observed, m, added)
	case c.header.Simulation != nil && !job.Simulated: // It ended before a warm start.
		return c.observed.add(job, &job.Outcome, m, added)
	}
	return nil
}

// measure gives a job to the metrics that were asked for.
func (c *Collector) measure(job *trace.Job, m *membership) (err error) {
	for i, g := range c.gauges {
		passes := m.picked && m.passes[i]
		if m.picked && g.formula != nil && g.formula.ofOutcome {
			if passes, err = g.formula.where.Match(job); err != nil {
				return err
			}
		}
		if err := g.add(job, passes, c.options.counts(job)); err != nil {
			return err
		}
	}
	return nil
}

// verdict judges a replay by its own jobs, whichever are picked. A what-if has only what simrun noted of its baseline.
func (c *Collector) verdict(about *About) *trace.Verdict {
	switch {
	case about.Kind == Replay && !about.Stale:
		if judgement := trust.Judge(c.trust); judgement != nil {
			return &judgement.Verdict
		}
		return nil
	case about.Kind != WhatIf:
		return nil
	case !c.replaced:
		return &trace.Verdict{Trust: trace.NoRecord}
	}
	return cmp.Or(about.Verdict, &trace.Verdict{Trust: trace.Unchecked})
}

// backfilling lists the policies that mark backfilled jobs, so that under them no mark means none.
var backfilling = []string{"slurm", "easy", "conservative"}

// Summary returns the metrics. Call it once, after the last record.
func (c *Collector) Summary() *Summary {
	if c.current == nil {
		c.begin(c.header.To.Or(c.header.AsOf.Or(0)))
	}
	sharesJobs := c.closeRoster()
	summary := &Summary{About: aboutOf(&c.header, c.simulated, c.outcomes), Schedule: c.current.result(sharesJobs)}
	summary.Verdict = c.verdict(&summary.About)
	summary.UnmodelledOptions = c.unmodelled
	if nodes := c.hardware.nodeCount; nodes > 0 {
		summary.NodeCount = countOf(nodes)
	}
	if summary.Ran > 0 && summary.Engine == "native" &&
		!summary.Backfilled.IsSet() && slices.Contains(backfilling, summary.Policy) {
		summary.Backfilled = opt.OfFloat(0)
	}
	summary.Reasons = c.reasons.result()
	summary.Oversubscription = c.sharing.result()
	if c.grid != nil {
		summary.Grid = c.grid.Grid()
	}
	if c.replaced {
		summary.Observed = new(c.observed.result(sharesJobs))
	}
	if len(c.gauges) > 0 {
		summary.Asked, summary.Measured = c.options.Metrics, map[string]opt.Float{}
	}
	for _, g := range c.gauges {
		summary.Measured[g.Name] = g.result(summary)
	}
	return summary
}
