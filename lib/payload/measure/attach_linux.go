package measure

import (
	"context"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jobtrace/jobtrace/lib/payload/internal/exits"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Whatever a process uses after its last sample is lost, so samples are taken as often as stays cheap.
const (
	lookPerProcess = 40 * time.Millisecond
	shortestLook   = 100 * time.Millisecond
)

// Attach watches a running process and its descendants until it or the context ends, and writes a
// whole trace of them. Times count from the process's own start. It never signals them.
func Attach(ctx context.Context, pid int, options Options, out trace.Sink) error {
	root, found := proc.Real.Process(pid)
	if !found || root.Zombie || pid == os.Getpid() {
		return fmt.Errorf("there is no process %d to watch", pid)
	}
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return err
	}
	age := time.Duration(uptime.Nano()) - time.Duration(root.Started)*(time.Second/proc.TicksPerSecond)
	r, err := newRecorder(options, out)
	if err != nil {
		return err
	}
	tree := &foreignTree{root: root.ID, known: []member{{Process: root}}}
	defer r.follow(tree.followAll)()
	r.begin(tree, pid, root.Name, time.Now().Add(-max(age, 0)))
	err = r.sample()
	sampleDue := r.nextSample()
	for err == nil && !tree.ended {
		select {
		case <-ctx.Done():
			r.job.State, r.job.DurationIs = trace.Running, trace.AtLeast
			return r.finish(Proc)
		case <-sampleDue:
			err = r.sample()
			sampleDue = r.nextSample()
		case <-r.backlog():
			r.ledger.update(r.feed)
		case <-r.confiner.due:
			r.confiner.check(time.Now())
		case <-time.After(max(time.Duration(len(tree.known))*lookPerProcess, shortestLook)):
			_, used := tree.scan()
			r.used = r.used.atLeast(used)
		}
	}
	if err != nil {
		return err
	}
	return r.finish(Proc) // With no state: only its parent learns how it ended.
}

// foreignTree is processes that somebody else reaps.
type foreignTree struct {
	root  proc.ID
	known []member // At the last scan, parents first.
	gone  totals   // Of those that ended with no ancestor left to count them.
	ended bool
}

type member struct {
	proc.Process
	used totals
}

// followAll has the feed follow every thread that runs now.
func (t *foreignTree) followAll(feed *exits.Feed) error {
	processes, _ := t.scan()
	var threads []int // Listed first: one that starts later inherits the feed, and must not be followed twice.
	for _, process := range processes {
		threads = append(threads, proc.Real.Threads(process.PID)...)
	}
	for _, thread := range threads {
		if err := feed.FollowThread(thread); err != nil {
			return err
		}
	}
	return nil
}

func (t *foreignTree) scan() ([]proc.Process, totals) {
	var survivors []int // Starting from all of them keeps orphans in view.
	counted := map[int]bool{}
	for _, m := range t.known {
		switch {
		case proc.Real.Exists(m.ID):
			survivors = append(survivors, m.PID)
			counted[m.PID] = true
		case counted[m.Parent]:
			counted[m.PID] = true
		default:
			t.gone = t.gone.plus(m.used)
		}
	}
	self := os.Getpid()
	stats, used := proc.Real.Family(self).Walk(survivors, self), t.gone
	t.known, t.ended = t.known[:0], true
	for _, stat := range stats {
		m := member{stat, cpuOf(stat).plus(ioOf(stat.PID))}
		t.known = append(t.known, m)
		used = used.plus(m.used)
		t.ended = t.ended && (stat.ID != t.root || stat.Zombie)
	}
	return stats, used
}
