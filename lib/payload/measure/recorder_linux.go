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

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/payload/internal/procfs"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// firstDelay is the time to the first sample. The delays then double up to the interval, so that short jobs are seen too.
const firstDelay = 250 * time.Millisecond

// subject is a job under watch.
type subject interface {
	// scan returns the job's processes, and all that it has used so far as far as can be told.
	scan() ([]procfs.Stat, totals)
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
	profiler payload.Profiler
	peak     int64 // KiB.
	confiner confiner
}

func newRecorder(options Options, out trace.Sink) (*recorder, error) {
	options.Cores, options.Interval = max(options.Cores, 1), cmp.Or(options.Interval, DefaultInterval)
	r := &recorder{Options: options, out: out, ledger: newLedger()}
	return r, out.Write(&trace.Header{Source: "payload", Options: []string{fmt.Sprint("interval=", options.Interval.Seconds())}})
}

// begin names the job, which has run since the given time.
func (r *recorder) begin(job subject, pid int, name string, began time.Time) {
	r.subject, r.began, r.watched = job, began, time.Now()
	r.job = trace.Job{ID: cmp.Or(r.JobID, int64(pid)), Name: name, User: ownerOf(pid), Submit: began.Unix(), CPUsPerTask: opt.Of(r.Cores)}
	r.confiner = newConfiner(r.Options, job)
}

func ownerOf(pid int) string {
	info, err := os.Stat(fmt.Sprint(procfs.Real, "/", pid))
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
	sample := trace.PayloadSample{Time: r.job.Submit + int64(elapsed), Job: r.job.ID, Elapsed: payload.Round(elapsed), Pinned: r.confiner.cpus.String()}
	r.census(stats, &sample)
	r.ledger.forgetEnded(stats)
	r.used = r.used.atLeast(used).atLeast(r.ledger.named)
	sample.CPUSeconds, sample.Counters = measured(r.used.cpuSeconds()), r.used.counters()
	payload.SetEfficiency(&sample, &r.last, r.Cores)
	r.profiler.Add(&sample)
	r.last = sample
	return r.out.Write(&sample)
}

// census fills in what the processes are and hold at this moment.
func (r *recorder) census(stats []procfs.Stat, sample *trace.PayloadSample) {
	type presence struct{ processes, pss int64 }
	var (
		present                     = map[*program]presence{}
		memory                      procfs.Memory
		processes, threads, virtual int64
	)
	for _, stat := range stats {
		p := r.ledger.observe(stat)
		if stat.Zombie {
			continue
		}
		held, err := procfs.Real.Memory(stat.PID)
		if os.IsPermission(err) {
			r.Remarks.Sayf("the memory and I/O of %s are left out: this user may not read them", stat.Name)
		}
		present[p] = presence{present[p].processes + 1, present[p].pss + held.PSS}
		memory = procfs.Memory{PSS: memory.PSS + held.PSS, RSS: memory.RSS + held.RSS, Swap: memory.Swap + held.Swap}
		processes, threads, virtual = processes+1, threads+stat.Threads, virtual+stat.VirtualBytes>>10
	}
	for p, now := range present {
		p.peakPSS, sample.Programs = max(p.peakPSS, now.pss), append(sample.Programs, p.use(now.processes, now.pss))
	}
	sortPrograms(sample.Programs)
	sample.Processes, sample.Threads, r.peak = opt.Of(processes), opt.Of(threads), max(r.peak, memory.PSS)
	if memory.RSS > 0 {
		sample.PSS, sample.RSS, sample.Swap, sample.Virtual = mebibytes(memory.PSS), mebibytes(memory.RSS), mebibytes(memory.Swap), mebibytes(virtual)
	}
}

// finish writes a last sample and the job, whose state the caller has set, and ends the trace.
func (r *recorder) finish(method Method) error {
	if err := r.sample(); err != nil {
		return err
	}
	job, seconds := &r.job, int64(math.Ceil(r.last.Elapsed))
	job.Start, job.Duration, job.Alloc = opt.Of(job.Submit), opt.Of(seconds), trace.Alloc{CPUs: opt.Of(r.Cores)}
	if job.State != trace.Running {
		job.End = opt.Of(job.Submit + seconds)
	}
	job.Use = trace.Use{CPUSeconds: r.last.CPUSeconds, PeakMemory: opt.Positive((r.peak + 1023) >> 10), Detail: &trace.UseDetail{
		Method: string(method), WallSeconds: opt.OfFloat(r.last.Elapsed), Counters: r.last.Counters,
		Programs: r.ledger.summary(r.used), Profile: r.profiler.Phases(), Pinned: r.last.Pinned,
	}}
	if err := r.out.Write(job); err != nil {
		return err
	}
	return r.out.Write(&trace.End{})
}
