package drain

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// oneMoment is the seconds within which changes count as one: a dump of many nodes takes a while.
const oneMoment = 10

// ledger holds the jobs and reservations that have drain, and the jobs that may yet get some.
type ledger struct {
	byName  map[string]*holder
	sweepAt int // The size at which those that no longer matter are dropped.
}

// holder is a job or a reservation.
type holder struct {
	isJob  bool
	record *record

	drain          int64
	heldIn         interval
	held, maxHeld  int64 // Nodes.
	slides, slidAt int64

	running, maxRunning int64 // Nodes.
	ran                 interval
	cut                 bool // Its run began or ended out of sight.
}

// record is what is needed of a job's record.
type record struct {
	name, user, account string
	state               trace.State
	allocated, asked    int64 // Nodes.
	launched            bool
	runTime             opt.Int
	end                 int64
}

func newLedger() *ledger { return &ledger{byName: map[string]*holder{}} }

// find knows a job by its name: 4411, 4411.server, 4411[3] or Moab.4411.
func (l *ledger) find(name string) *holder {
	name = strings.TrimSpace(name)
	rest := strings.TrimLeft(name, "0123456789")
	numbered := rest != name && (rest == "" || rest[0] == '.' || rest[0] == '[')
	if numbered {
		name, _, _ = strings.Cut(name, ".")
	}
	h := l.byName[name]
	if h == nil {
		h = &holder{isJob: numbered || strings.HasPrefix(name, "Moab.")}
		l.byName[name] = h
	}
	return h
}

// sweep forgets what is over and had no drain, each time that the ledger has doubled.
func (l *ledger) sweep(now int64) {
	if len(l.byName) < l.sweepAt {
		return
	}
	maps.DeleteFunc(l.byName, func(_ string, h *holder) bool {
		return h.drain == 0 && h.held == 0 && h.running == 0 && (h.record == nil || h.record.end < now)
	})
	l.sweepAt = 2*len(l.byName) + 1024
}

func (l *ledger) record(job *trace.Job) {
	l.sweep(job.Submit)
	r := &record{name: job.Name, user: job.User, account: job.Account, state: job.State, allocated: job.Alloc.Nodes.Or(0),
		asked: job.Nodes.Or(0), launched: job.Start.IsSet() || len(job.Attempts) > 0, end: job.End.Or(math.MaxInt64)}
	if job.State == trace.Rejected {
		r.end = job.Submit
	}
	start, started := job.Start.Get()
	if started && job.End.IsSet() && !job.State.InProgress() {
		r.runTime = opt.Of(r.end - start - job.Suspended.Or(0))
	}
	l.find(strconv.FormatInt(job.ID, 10)).record = r
}

// holders returns whom the state's drain, if it is any, is charged to, and its jobs.
func (l *ledger) holders(state *trace.NodeState) (heldFor *holder, jobs []*holder) {
	l.sweep(state.Time)
	if state.IsDrain() {
		first, _, _ := strings.Cut(state.Reservations, ",")
		return l.find(first), nil
	}
	for name := range strings.SplitSeq(state.Jobs, ",") {
		if name == "" {
			continue
		}
		if h := l.find(name); !slices.Contains(jobs, h) { // Moab may name a job once for each task.
			h.isJob, jobs = true, append(jobs, h)
		}
	}
	return nil, jobs
}

// release charges the time that a node was held.
func (h *holder) release(spent interval) {
	if spent.length() > 0 {
		if h.drain == 0 {
			h.heldIn = spent
		}
		h.drain += spent.length()
		h.heldIn = interval{min(h.heldIn.from, spent.from), spent.to}
		h.maxHeld = max(h.maxHeld, h.held)
	}
	h.held--
}

// slide notes that a held node was given up.
func (h *holder) slide(now int64) {
	justStarted := h.maxRunning > 0 && now-h.ran.from < oneMoment
	if h.running == 0 && !justStarted && (h.slides == 0 || now-h.slidAt >= oneMoment) {
		h.slides++
		h.slidAt = now
	}
}

// replaceJobs follows the jobs on a node, which may have been out of sight before now, or be so after.
func replaceJobs(before, after []*holder, now int64, seenBefore, seenAfter bool) {
	for _, h := range after {
		if !slices.Contains(before, h) {
			h.arrive(now, seenBefore)
		}
	}
	for _, h := range before {
		if !slices.Contains(after, h) {
			h.running--
			h.ran.to = now
			h.cut = h.cut || !seenBefore || !seenAfter
		}
	}
}

// arrive notes a node that the job has come to. If it had left them all, a new run begins.
func (h *holder) arrive(now int64, seen bool) {
	if h.running == 0 {
		h.ran, h.cut, h.maxRunning = interval{now, now}, false, 0
		if h.slides > 0 && now-h.slidAt < oneMoment { // That was its start, on other nodes.
			h.slides, h.slidAt = h.slides-1, now-oneMoment
		}
	}
	h.running++
	h.cut = h.cut || !seen
	h.maxRunning = max(h.maxRunning, h.running)
}
