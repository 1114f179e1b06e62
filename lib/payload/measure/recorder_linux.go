package measure

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"os/user"
	"strconv"
	"syscall"
	"time"

	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload/internal/affinity"
	"github.com/jobtrace/jobtrace/lib/payload/internal/exits"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// firstDelay is the time to the first sample. The delays then double up to the interval, so that short jobs are seen too.
const firstDelay = 250 * time.Millisecond

// subject is a job under watch.
type subject interface {
	// scan returns the job's processes, and all that it has used so far as far as can be told.
	scan() ([]proc.Process, totals)
}

// recorder turns scans into a job's records.
type recorder struct {
	Options
	out      trace.Sink
	subject  subject
	began    time.Time
	watched  time.Time // Since when.
	job      trace.Job
	ledger   ledger
	used     totals // It never falls, though a scan may miss a process.
	last     trace.PayloadSample
	profiler profiler.Profiler
	peak     int64 // KiB.
	confiner confiner

	feed           *exits.Feed // Nil where the kernel refuses one.
	overheadBefore int64       // hostOverheadMicros when it was opened.
}

func newRecorder(options Options, out trace.Sink) (*recorder, error) {
	options.Cores = max(options.Cores, 1)
	options.Interval = cmp.Or(options.Interval, DefaultInterval)
	r := &recorder{Options: options, out: out, ledger: newLedger(), confiner: confiner{Options: options}}
	return r, out.Write(&trace.Header{Source: "payload", Options: []string{fmt.Sprint("interval=", options.Interval.Seconds())}})
}

// begin names the job, which has run since the given time.
func (r *recorder) begin(job subject, pid int, name string, began time.Time) {
	r.subject, r.began, r.watched = job, began, time.Now()
	r.job = trace.Job{
		ID:          cmp.Or(r.JobID, int64(pid)),
		Name:        name,
		User:        ownerOf(pid),
		Submit:      began.Unix(),
		CPUsPerTask: opt.Of(r.Cores),
	}
	r.confiner.watch(job)
}

// follow asks the kernel for the job's exit events, or says why short-lived processes will go unnamed.
func (r *recorder) follow(start func(*exits.Feed) error) (stop func()) {
	if r.NoExitEvents {
		return func() {}
	}
	feed, err := openFeed(start)
	if err != nil {
		r.Remarks.Sayf("processes that live between two samples are counted but not named, because the kernel gives no exit events: %v", err)
		return func() {}
	}
	r.feed, r.overheadBefore = feed, hostOverheadMicros()
	return func() {
		r.Remarks.Count(feed.Lost(), "process event", "lost, so some processes are counted but not named")
		feed.Close()
	}
}

func openFeed(start func(*exits.Feed) error) (*exits.Feed, error) {
	cpus, err := affinity.Allowed()
	if err != nil {
		return nil, err
	}
	feed, err := exits.Open(cpus)
	if err != nil {
		return nil, err
	}
	if err := start(feed); err != nil {
		feed.Close()
		return nil, err
	}
	return feed, nil
}

// backlog is ready when the ledger should take the feed's events without waiting for a sample.
func (r *recorder) backlog() <-chan struct{} {
	if r.feed == nil {
		return nil
	}
	return r.feed.Backlog
}

func ownerOf(pid int) string {
	info, err := os.Stat(proc.Real.Path(pid))
	if err != nil {
		return ""
	}
	uid := strconv.Itoa(int(info.Sys().(*syscall.Stat_t).Uid))
	if owner, err := user.LookupId(uid); err == nil {
		return owner.Username
	}
	return uid
}

func (r *recorder) nextSample() <-chan time.Time {
	return time.After(min(max(time.Since(r.watched), firstDelay), r.Interval))
}

func (r *recorder) sample() error {
	stats, used := r.subject.scan()
	elapsed := time.Since(r.began).Seconds()
	sample := trace.PayloadSample{Time: r.job.Submit + int64(elapsed), Job: r.job.ID,
		Elapsed: profiler.Round(elapsed), Pinned: r.confiner.cpus.String()}
	r.ledger.update(r.feed)
	r.census(stats, &sample)
	r.raiseTotals(used)
	sample.CPUSeconds = measured(r.used.cpuSeconds())
	sample.Counters = r.used.counters()
	profiler.SetEfficiency(&sample, &r.last, r.Cores)
	r.profiler.Add(&sample)
	r.last = sample
	return r.out.Write(&sample)
}

// raiseTotals takes a scan's totals. The ledger may know more: of processes that nobody waited for.
func (r *recorder) raiseTotals(scanned totals) {
	named := r.ledger.named
	namedMicros := named[userMicros]
	if r.feed != nil {
		namedMicros -= hostOverheadMicros() - r.overheadBefore
	}
	named[userMicros] = 0
	r.used = r.used.atLeast(scanned).atLeast(named)
	r.used[userMicros] = max(r.used[userMicros], namedMicros-r.used[systemMicros])
}

// hostOverheadMicros is the host's time so far that exit events may count, though no process used it.
func hostOverheadMicros() int64 {
	stat, _ := proc.Real.Stat()
	return int64(1e6 * (stat.CPUTotal.Steal + stat.CPUTotal.IRQ + stat.CPUTotal.SoftIRQ))
}

// census fills in what the processes are and hold at this moment.
func (r *recorder) census(stats []proc.Process, sample *trace.PayloadSample) {
	type presence struct{ processes, pss int64 }
	var (
		present                     = map[*program]presence{}
		memory                      proc.Memory
		processes, threads, virtual int64
	)
	for _, stat := range stats {
		p := r.ledger.observe(stat)
		if stat.Zombie {
			continue
		}
		held, err := proc.Real.Memory(stat.PID)
		if os.IsPermission(err) {
			r.Remarks.Sayf("the memory and I/O of %s are left out: this user may not read them", stat.Name)
		}
		present[p] = presence{present[p].processes + 1, present[p].pss + held.PSS}
		memory = proc.Memory{PSS: memory.PSS + held.PSS, RSS: memory.RSS + held.RSS, Swap: memory.Swap + held.Swap}
		processes++
		threads += stat.Threads
		virtual += stat.VirtualBytes >> 10
	}
	for _, p := range r.ledger.programs {
		now, running := present[p]
		if running || p.used[userMicros] > p.reported {
			sample.Programs = append(sample.Programs, p.use(now.processes, now.pss))
		}
		p.peakPSS = max(p.peakPSS, now.pss)
		p.reported = p.used[userMicros]
	}
	sortPrograms(sample.Programs)
	sample.Processes, sample.Threads = opt.Of(processes), opt.Of(threads)
	r.peak = max(r.peak, memory.PSS)
	if memory.RSS > 0 {
		sample.PSS, sample.RSS = mebibytes(memory.PSS), mebibytes(memory.RSS)
		sample.Swap, sample.Virtual = mebibytes(memory.Swap), mebibytes(virtual)
	}
}

// finish writes a last sample and the job, whose state the caller has set, and ends the trace.
func (r *recorder) finish(method Method) error {
	if err := r.sample(); err != nil {
		return err
	}
	job, seconds := &r.job, int64(math.Ceil(r.last.Elapsed))
	job.Start = opt.Of(job.Submit)
	job.Duration = opt.Of(seconds)
	job.Alloc = trace.Alloc{CPUs: opt.Of(r.Cores)}
	if job.State != trace.Running {
		job.End = opt.Of(job.Submit + seconds)
	}
	teardown := r.ledger.settle(r.used)
	job.Use = trace.Use{CPUSeconds: r.last.CPUSeconds, PeakMemory: opt.Positive((r.peak + 1023) >> 10), Detail: &trace.UseDetail{
		Method: string(method), WallSeconds: opt.OfFloat(r.last.Elapsed), Counters: r.last.Counters,
		Programs: r.ledger.summary(r.used), Profile: r.profiler.Phases(), Pinned: r.last.Pinned,
	}}
	if r.feed != nil {
		job.Detail.TeardownSeconds = measured(teardown)
	}
	if err := r.out.Write(job); err != nil {
		return err
	}
	return r.out.Write(&trace.End{})
}
