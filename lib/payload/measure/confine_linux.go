package measure

import (
	"time"

	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/payload/internal/affinity"
	"github.com/jobtrace/jobtrace/lib/payload/pin"
)

// The bounds of the time between checks. Over a shorter time, a single tick of CPU time would decide the result.
const (
	shortestCheck = 250 * time.Millisecond
	longestCheck  = 5 * time.Second
)

// confiner pins a job once it has overused for the whole of the grace period.
type confiner struct {
	Options
	subject subject
	due     <-chan time.Time // Never ready without confinement.
	checked time.Time
	cpu     float64   // The job's CPU seconds at that time.
	behaved time.Time // The last check that found no overuse.
	cpus    pin.CPUs
}

// launch calls start, which starts the job. Without a grace period the job inherits its CPUs, so
// that even its first instruction, which may size a thread pool, runs on them.
func (c *confiner) launch(start func()) {
	if c.Confine == nil || c.Confine.Grace > 0 || c.Confine.Layout == pin.Unpinned {
		start()
		return
	}
	cpus, err := affinity.Launch(c.request(), start)
	if err != nil {
		start() // The first check tries again, and says what is wrong.
		return
	}
	c.confinedTo(cpus)
}

func (c *confiner) watch(job subject) {
	c.subject = job
	if c.Confine != nil {
		c.check(time.Now())
	}
}

func (c *confiner) request() affinity.Request {
	return affinity.Request{Cores: int(c.Cores), Layout: c.Confine.Layout, Seed: c.Confine.Seed}
}

func (c *confiner) confinedTo(cpus pin.CPUs) {
	c.cpus = cpus
	c.Remarks.Sayf("confined the job to CPU %v", cpus)
}

func (c *confiner) check(now time.Time) {
	c.due = time.After(min(max(c.Confine.Grace/4, shortestCheck), longestCheck))
	var err error
	if c.cpus != nil {
		c.due = time.After(longestCheck)
		err = affinity.Apply(c.processes, c.cpus) // A job can change its own affinity.
	} else if c.Confine.Grace == 0 || c.overusedFor(now) >= c.Confine.Grace {
		err = c.confine()
	}
	if err != nil {
		c.due = time.After(longestCheck)
		c.Remarks.Sayf("cannot confine the job for now: %v", err)
	}
}

func (c *confiner) overusedFor(now time.Time) time.Duration {
	_, used := c.subject.scan()
	cpu := max(used.cpuSeconds(), c.cpu)
	if c.checked.IsZero() || !payload.Overuses((cpu-c.cpu)/now.Sub(c.checked).Seconds(), c.Cores) {
		c.behaved = now
	}
	c.checked, c.cpu = now, cpu
	return now.Sub(c.behaved)
}

func (c *confiner) confine() error {
	if c.Confine.Layout == pin.Unpinned {
		c.Remarks.Sayf("the job is due to be confined, but its layout is unpinned")
		c.due = nil
		return nil
	}
	cpus, err := affinity.Confine(c.processes, c.request())
	if err == nil {
		c.confinedTo(cpus)
	}
	return err
}

func (c *confiner) processes() []int {
	stats, _ := c.subject.scan()
	pids := make([]int, len(stats))
	for i, stat := range stats {
		pids[i] = stat.PID
	}
	return pids
}
