package metrics

import (
	"fmt"
	"slices"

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
	By       []Grouping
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

func (o *Options) counts(job *trace.Job) bool {
	return job.Submit >= o.From.Or(job.Submit) && job.Submit < o.To.Or(never)
}

// Collector is a [trace.Sink] that measures the timeline of one trace.
type Collector struct {
	header    trace.Header
	machine   *cluster.Machine
	options   Options
	early     []trace.NodeState // Those before the first job.
	hardware  *hardware
	current   *schedule
	observed  *schedule
	sharing   oversubscriptionTally
	grid      *GridCollector // Nil on a cluster.
	keys      []key
	simulated bool
	outcomes  bool
	replaced  bool // The simulation has replaced something that really happened.
}

// NewCollector returns a collector for the trace with this header and machine.
func NewCollector(header *trace.Header, machine *cluster.Machine, options Options) (*Collector, error) {
	hardware, err := newHardware(machine, header.Simulation != nil && header.Simulation.Flat, options.Remarks)
	if err != nil {
		return nil, err
	}
	c := &Collector{header: *header, machine: machine, options: options, hardware: hardware, keys: make([]key, len(options.By))}
	if machine.IsGrid() {
		c.grid, err = NewGridCollector(header, machine, options)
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
	case *trace.NodeState:
		err = c.observe(r)
	}
	if err != nil {
		return fmt.Errorf("a %s record: %w", record.RecordType(), err)
	}
	return nil
}

func (c *Collector) addJob(job *trace.Job) error {
	if c.current == nil {
		c.begin(job.Submit)
	}
	if c.grid != nil {
		if err := c.grid.Write(job); err != nil {
			return err
		}
	}
	picked, err := c.options.picks(job)
	if err != nil {
		return err
	}
	if picked {
		for i, grouping := range c.options.By {
			if c.keys[i], err = grouping.key(job); err != nil {
				return err
			}
		}
	}
	if picked && c.options.counts(job) {
		c.sharing.add(job)
	}
	c.simulated, c.outcomes = c.simulated || job.Simulated, c.outcomes || job.HasOutcome()
	if err := c.current.add(job, &job.Outcome, picked, c.keys); err != nil {
		return err
	}
	switch {
	case job.Observed != nil:
		// A snapshot knows nothing past its own moment, so a simulation from it is a forecast.
		c.replaced = c.replaced || max(job.Observed.Start.Or(-1), job.Observed.End.Or(-1)) > warmStart(&c.header).Or(-1)
		return c.observed.add(job, job.Observed, picked, c.keys)
	case c.header.Simulation != nil && !job.Simulated: // It ended before a warm start.
		return c.observed.add(job, &job.Outcome, picked, c.keys)
	}
	return nil
}

// backfilling lists the policies that mark backfilled jobs, so that under them no mark means none.
var backfilling = []string{"slurm", "easy", "conservative"}

// Summary returns the metrics. Call it once, after the last record.
func (c *Collector) Summary() *Summary {
	if c.current == nil {
		c.begin(c.header.To.Or(c.header.AsOf.Or(0)))
	}
	summary := &Summary{About: aboutOf(&c.header, c.simulated, c.outcomes), Schedule: c.current.result()}
	if summary.Ran > 0 && summary.Engine == "native" && !summary.Backfilled.IsSet() && slices.Contains(backfilling, summary.Policy) {
		summary.Backfilled = opt.OfFloat(0)
	}
	summary.Oversubscription = c.sharing.result()
	if c.grid != nil {
		summary.Grid = c.grid.Grid()
	}
	if c.replaced {
		summary.Observed = new(c.observed.result())
	}
	return summary
}
