package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Grid is what happened at a grid's sites, on its links and with each error. Amounts of data are bytes.
type Grid struct {
	About     `json:"-"`
	Jobs      int64 `json:"jobs"`
	Completed int64 `json:"completed"`
	Failed    int64 `json:"failed"` // For good.
	NeverRan  int64 `json:"never_ran"`
	Makespan  int64 `json:"makespan"` // From the first submission to the last end: the window of all use.
	// Turnaround runs from a job's submission to its completion.
	Turnaround tally.Distribution `json:"turnaround"`
	GridWork
	Moved       map[trace.Purpose]int64 `json:"bytes_moved_for"`
	BytesMoved  int64                   `json:"bytes_moved"`
	LocalBytes  int64                   `json:"local_input_bytes"`
	SharedBytes int64                   `json:"shared_input_bytes"`
	Sites       []SiteUse               `json:"sites"`  // The busiest first.
	Links       []LinkUse               `json:"links"`  // The busiest first.
	Errors      []ErrorUse              `json:"errors"` // The commonest first.
}

// GridWork sums some attempts.
type GridWork struct {
	Attempts int64 `json:"attempts"`
	Failures int64 `json:"failures"`
	// Wait runs from the job's submission, or from the end of its attempt before.
	Wait       tally.Distribution `json:"wait"`
	StageIn    opt.Float          `json:"mean_stage_in"`
	StageOut   opt.Float          `json:"mean_stage_out"`
	CPUSeconds float64            `json:"cpu_seconds"` // Held, in any phase.
	// WastedCPU is the computing of the attempts that failed.
	WastedCPU float64 `json:"wasted_cpu_seconds"`

	waits             tally.Sample
	staged            float64
	stageIn, stageOut float64
}

// SiteUse is one site's share.
type SiteUse struct {
	Site      string `json:"site"`
	Cores     int64  `json:"cores"`
	Jobs      int64  `json:"jobs"` // Those whose last attempt was there.
	Completed int64  `json:"completed"`
	GridWork
	Use      opt.Float `json:"use"` // Of all its cores, in service or not.
	BytesIn  int64     `json:"bytes_in"`
	BytesOut int64     `json:"bytes_out"`
}

// LinkUse is one link's share, in both directions where it carries both.
type LinkUse struct {
	From      string    `json:"from"`
	To        string    `json:"to"`
	Bandwidth float64   `json:"bandwidth"`
	Attempts  int64     `json:"attempts"` // Those that moved data over it.
	Failures  int64     `json:"failures"`
	Bytes     int64     `json:"bytes"`
	Use       opt.Float `json:"use"`

	lastAttempt int64
}

// ErrorUse is the attempts that failed in one way.
type ErrorUse struct {
	ErrorKind
	Attempts  int64   `json:"attempts"`
	Jobs      int64   `json:"jobs"` // Those that it ended for good.
	WastedCPU float64 `json:"wasted_cpu_seconds"`
	Bytes     int64   `json:"bytes_moved"`
}

// ErrorKind is a way to fail. A host that goes down gives no code.
type ErrorKind struct {
	Code  opt.Int       `json:"code,omitzero"`
	State trace.State   `json:"state"`
	Phase cluster.Phase `json:"phase,omitempty"`
}

// gridCollector is a [trace.Sink] that measures the timeline of a grid's trace.
type gridCollector struct {
	header              trace.Header
	options             Options
	grid                Grid
	sites               map[string]*SiteUse
	links               map[[2]string]*LinkUse
	errors              map[ErrorKind]*ErrorUse
	turnaround          tally.Sample
	first, last         opt.Int
	simulated, outcomes bool
}

// newGridCollector returns a collector for the trace with this header and machine. It ignores the options' groupings.
func newGridCollector(header *trace.Header, machine *cluster.Machine, options Options) (*gridCollector, error) {
	c := &gridCollector{header: *header, options: options, grid: Grid{Moved: map[trace.Purpose]int64{}},
		sites: map[string]*SiteUse{}, links: map[[2]string]*LinkUse{}, errors: map[ErrorKind]*ErrorUse{}}
	cores, err := machine.SiteCores()
	if err != nil {
		return nil, err
	}
	for i, site := range machine.Sites {
		c.site(site.Name).Cores = cores[i]
	}
	for _, link := range machine.Links {
		use := &LinkUse{From: link.From, To: link.To, Bandwidth: link.Bandwidth}
		back := [2]string{link.To, link.From}
		c.links[[2]string{link.From, link.To}] = use
		if c.links[back] == nil {
			c.links[back] = use
		}
	}
	return c, nil
}

// GridOf measures a grid's trace.
func GridOf(t *trace.Trace, options Options) (*Grid, error) {
	collector, err := newGridCollector(&t.Header, &t.Machine, options)
	if err != nil {
		return nil, err
	}
	if err := trace.Copy(collector, t); err != nil {
		return nil, err
	}
	return collector.Grid(), nil
}

// Write takes the next record of the timeline.
func (c *gridCollector) Write(record trace.Record) error {
	job, isJob := record.(*trace.Job)
	if !isJob {
		return nil
	}
	c.simulated = c.simulated || job.Simulated
	c.outcomes = c.outcomes || job.HasOutcome()
	if picked, err := c.options.selects(&c.header, job); !picked {
		return err
	}
	c.grid.Jobs++
	c.first = cmp.Or(c.first, opt.Of(job.Submit))
	ready := job.Submit
	for i := range job.Attempts {
		c.addAttempt(job, &job.Attempts[i], ready)
		ready = job.Attempts[i].End
	}
	c.addLast(job, ready)
	return nil
}

func (c *gridCollector) addLast(job *trace.Job, ready int64) {
	start, ran := job.Start.Get()
	if !ran {
		if len(job.Attempts) == 0 {
			c.grid.NeverRan++
		}
		return
	}
	last := job.LastAttempt(max(start, c.header.AsOf.Or(0)))
	site, failure := c.addAttempt(job, &last, ready)
	site.Jobs++
	if failure != nil {
		failure.Jobs++
		c.grid.Failed++
	} else if job.State == trace.Completed {
		site.Completed++
		c.grid.Completed++
		c.turnaround.Add(float64(max(last.End-job.Submit, 0)))
	}
}

var noStaging trace.Staging

// addAttempt returns the attempt's site, and its kind of failure or nil.
func (c *gridCollector) addAttempt(job *trace.Job, a *trace.Attempt, ready int64) (site *SiteUse, failure *ErrorUse) {
	site, staging := c.site(cmp.Or(a.Site, job.Queue)), cmp.Or(a.Staging, &noStaging)
	cpus := float64(job.CPUs())
	held, wasted := cpus*float64(a.End-a.Start), 0.0
	if a.State != trace.Completed && !a.State.InProgress() && a.State != "" {
		wasted = held
		if a.Staging != nil {
			wasted = cpus * staging.Compute
		}
		failure = c.failure(ErrorKind{a.ErrorCode, a.State, staging.FailedIn})
		failure.Attempts++
		failure.WastedCPU += wasted
	}
	for _, work := range []*GridWork{&c.grid.GridWork, &site.GridWork} {
		work.Attempts++
		work.CPUSeconds += held
		work.WastedCPU += wasted
		work.waits.Add(float64(max(a.Start-ready, 0)))
		if failure != nil {
			work.Failures++
		}
		if a.Staging != nil {
			work.staged++
			work.stageIn += staging.StageIn
			work.stageOut += staging.StageOut
		}
	}
	c.last = opt.Of(max(c.last.Or(0), a.End))
	c.addData(staging, failure)
	return site, failure
}

func (c *gridCollector) addData(staging *trace.Staging, failure *ErrorUse) {
	c.grid.LocalBytes += staging.LocalBytes
	c.grid.SharedBytes += staging.SharedBytes
	for _, t := range staging.Transfers {
		c.grid.BytesMoved += t.Bytes
		c.grid.Moved[t.For] += t.Bytes
		c.site(t.From).BytesOut += t.Bytes
		c.site(t.To).BytesIn += t.Bytes
		ends := [2]string{t.From, t.To}
		if c.links[ends] == nil {
			c.links[ends] = &LinkUse{From: t.From, To: t.To}
		}
		link := c.links[ends]
		link.Bytes += t.Bytes
		if failure != nil {
			failure.Bytes += t.Bytes
		}
		if link.lastAttempt != c.grid.Attempts {
			link.lastAttempt = c.grid.Attempts
			link.Attempts++
			if failure != nil {
				link.Failures++
			}
		}
	}
}

func (c *gridCollector) site(name string) *SiteUse {
	use := c.sites[name]
	if use == nil {
		use = &SiteUse{Site: name}
		c.sites[name] = use
	}
	return use
}

func (c *gridCollector) failure(kind ErrorKind) *ErrorUse {
	if c.errors[kind] == nil {
		c.errors[kind] = &ErrorUse{ErrorKind: kind}
	}
	return c.errors[kind]
}

func (w *GridWork) finish() {
	w.Wait = w.waits.Distribution()
	w.StageIn = tally.Ratio(w.stageIn, w.staged)
	w.StageOut = tally.Ratio(w.stageOut, w.staged)
}

// Grid returns the metrics. Call it once, after the last record.
func (c *gridCollector) Grid() *Grid {
	g := &c.grid
	g.About = aboutOf(&c.header, c.simulated, c.outcomes)
	g.Turnaround = c.turnaround.Distribution()
	g.Makespan = max(c.last.Or(0)-c.first.Or(0), 0)
	g.Sites, g.Links, g.Errors = []SiteUse{}, []LinkUse{}, []ErrorUse{}
	g.finish()
	for _, site := range c.sites {
		site.finish()
		site.Use = tally.Ratio(site.CPUSeconds, float64(site.Cores)*float64(g.Makespan))
		g.Sites = append(g.Sites, *site)
	}
	for ends, link := range c.links {
		if link.Bytes > 0 && ends[0] == link.From {
			link.Use = tally.Ratio(float64(link.Bytes), link.Bandwidth*float64(g.Makespan))
			g.Links = append(g.Links, *link)
		}
	}
	for _, failure := range c.errors {
		g.Errors = append(g.Errors, *failure)
	}
	slices.SortFunc(g.Sites, func(a, b SiteUse) int {
		return cmp.Or(cmp.Compare(b.CPUSeconds, a.CPUSeconds), cmp.Compare(a.Site, b.Site))
	})
	slices.SortFunc(g.Links, func(a, b LinkUse) int {
		return cmp.Or(cmp.Compare(b.Use.Or(0), a.Use.Or(0)), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	slices.SortFunc(g.Errors, func(a, b ErrorUse) int {
		return cmp.Or(cmp.Compare(b.Attempts, a.Attempts), cmp.Compare(a.Code.Or(-1), b.Code.Or(-1)),
			cmp.Compare(a.State, b.State), cmp.Compare(a.Phase, b.Phase))
	})
	return g
}
