package replay

import (
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	// patience is how long an idle cluster must start nothing for its queue to be stuck for good.
	patience = 10 * units.Minute
	// longestIdle is how long, in real time, an idle cluster waits for a start that Slurm foresees.
	longestIdle = time.Hour
)

// hopeless are the reasons that time does not change.
var hopeless = cluster.Words{"DependencyNeverSatisfied", "JobHeldUser", "JobHeldAdmin", "BadConstraints"}

// queueWatch follows the queue, to show progress and to know when nothing more will happen.
type queueWatch struct {
	nextLook int64
	// horizon is the last time at which, as far as is known, something happens or can.
	horizon int64
	settled bool
}

// queued is a job as squeue shows it.
type queued struct {
	name     string // As in 1001, 1001_3 or 1001+1.
	pending  bool
	expected int64 // Its start, or 0.
	reason   string
}

func (p *player) listQueue() ([]queued, error) {
	text, err := p.lab.Output(p.ctx, lab.Command{
		Args: []string{"squeue", "--all", "--noheader", "--array", "--format=%i|%T|%S|%r"}, Env: []string{"SLURM_TIME_FORMAT=%s"},
	})
	var queue []queued
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", 4); len(fields) == 4 {
			expected, _ := strconv.ParseInt(fields[2], 10, 64) // N/A is 0.
			reason, _, _ := strings.Cut(fields[3], ",")
			queue = append(queue, queued{fields[0], fields[1] == "PENDING", max(0, expected-p.shift), reason})
		}
	}
	return queue, err
}

func (p *player) watchQueue() error {
	w, now := &p.queue, p.loop.Now()
	if now < w.nextLook {
		return nil
	}
	w.nextLook = max(now, p.now()) + max(1, p.simulated(500*time.Millisecond))
	over := p.loop.Exhausted() || p.unplayed() == 0
	if !over && p.Progress == nil {
		return nil
	}
	queue, err := p.listQueue()
	if err != nil {
		return err
	}
	if p.Progress != nil {
		p.Progress(p.survey.jobs-p.unplayed()-int64(len(queue)), p.survey.jobs)
	}
	hope := false
	for _, q := range queue {
		hope = hope || !q.pending || !hopeless.Has(q.reason)
		if !q.pending {
			w.horizon = max(w.horizon, now)
		} else if q.expected > now+patience/2 { // A nearer one may slide for ever, and patience outlasts it if it does not.
			p.expect(q.expected)
		}
	}
	if len(queue) > 0 && len(p.chores) > 0 {
		hope = p.expect(p.chores[0].at) || hope
	}
	w.settled = over && len(queue) == 0 || p.loop.Exhausted() && (!hope || now > w.horizon+p.patience())
	return nil
}

// expect keeps the replay going until a moment, and reports whether that is near enough to wait for.
func (p *player) expect(moment int64) bool {
	near := moment-p.loop.Now() <= p.simulated(longestIdle)
	if near {
		p.queue.horizon = max(p.queue.horizon, moment)
	}
	return near
}

func (p *player) unplayed() int64 { return p.survey.jobs - int64(len(p.jobs)) - p.targets.finished }

func (p *player) patience() int64 {
	parameters := p.machine.Settings.SchedulerParameters
	return max(patience, 2*parameters.BfInterval.Or(0), 2*parameters.SchedInterval.Or(0))
}
