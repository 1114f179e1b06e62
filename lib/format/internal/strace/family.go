package strace

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// task is a process or a thread. Its record is written once it has ended and its origin is known.
type task struct {
	trace.Process
	began, exited int64 // Microseconds; exited is 0 until then.
	pending       call
	ended         bool
	// process is the task itself or, for a thread, its leader. It is nil while the origin is unknown.
	process *task
	waiting []*task // Its children, while its origin is unknown.
}

// family holds the tasks that are not yet written.
type family struct {
	out  trace.Sink
	err  error
	live map[int64]*task // By tid; 0 is a first task whose id has not been shown.
	// unclaimed tasks appeared before the call that made them had returned their id.
	unclaimed map[int64]*task
	unwritten map[int64]*task // By number.
	cloning   int             // Calls in progress that make a task.
	sole      *task           // The task that the last line without an id was about.
	root      *task
	job       trace.Job
	numbers   int64
	first     int64
	last      int64
}

func newFamily(out trace.Sink) family {
	return family{out: out, live: map[int64]*task{}, unclaimed: map[int64]*task{}, unwritten: map[int64]*task{}}
}

func (f *family) add(tid, micros int64) *task {
	f.numbers++
	t := &task{Process: trace.Process{Number: f.numbers, PID: opt.Positive(tid)}, began: micros}
	f.live[tid], f.unwritten[t.Number] = t, t
	return t
}

// taskOf returns the task that a line is about.
func (f *family) taskOf(l line, resumed bool) *task {
	f.last = max(f.last, l.micros)
	if l.tid == 0 && len(f.live) > 0 {
		if f.sole == nil || f.sole.ended {
			f.sole = slices.MinFunc(slices.Collect(maps.Values(f.live)), byNumber)
		}
		return f.sole
	}
	if t := f.live[l.tid]; t != nil {
		return t
	}
	if nameless := f.live[0]; nameless != nil && (resumed || f.cloning == 0) {
		delete(f.live, 0)
		nameless.PID, f.live[l.tid] = opt.Of(l.tid), nameless
		return nameless
	}
	t := f.add(l.tid, l.micros)
	if f.root == nil {
		f.root, f.first, f.job.ID = t, l.micros, cmp.Or(l.tid, 1)
	}
	if f.cloning > 0 {
		f.unclaimed[l.tid] = t
	} else {
		t.process = t
	}
	return t
}

func byNumber(a, b *task) int { return cmp.Compare(a.Number, b.Number) }

// setPending replaces a task's unfinished call, and returns the old one.
func (f *family) setPending(t *task, c call) (old call) {
	old, t.pending = t.pending, c
	if old.makesTask() {
		f.cloning--
	}
	if c.makesTask() {
		f.cloning++
	}
	return old
}

func (f *family) born(tid int64, maker *task, thread bool, micros int64) {
	t := f.unclaimed[tid]
	delete(f.unclaimed, tid)
	if t == nil || t == maker {
		t = f.add(tid, micros)
	}
	t.began, t.Thread = micros, thread
	if maker.process == nil {
		maker.waiting = append(maker.waiting, t)
	} else {
		f.place(t, maker.process)
	}
}

// place settles a task's origin, and so its children's. One with no parent was there before the log.
func (f *family) place(t, parent *task) {
	if t.process != nil { // In a damaged log, two tasks may each claim to have made the other.
		return
	}
	t.process = t
	if parent != nil {
		t.Parent = opt.Of(parent.Number)
		t.Program = cmp.Or(t.Program, parent.Program)
		if t.Thread {
			t.process = parent
		}
	}
	for _, child := range t.waiting {
		f.place(child, t.process)
	}
	t.waiting = nil
	if t.ended {
		f.write(t)
	}
}

func (f *family) executed(t *task, program string) {
	t.Program = program
	t.Execs++
	if f.job.Name == "" {
		f.job.Name = path.Base(program)
	}
}

func (f *family) end(t *task, micros int64) {
	f.setPending(t, call{})
	delete(f.live, t.PID.Or(0))
	t.exited, t.ended = micros, true
	if t.process != nil {
		f.write(t)
	}
}

func (f *family) write(t *task) {
	delete(f.unwritten, t.Number)
	t.Job = f.job.ID
	t.Time = max(t.began, f.first) / 1e6
	t.Elapsed = seconds(t.began - f.first)
	if t.exited > 0 {
		t.Lifetime = opt.OfFloat(seconds(t.exited - t.began))
	}
	if f.err == nil {
		f.err = f.out.Write(&t.Process)
	}
}

func seconds(micros int64) float64 { return float64(max(micros, 0)) / 1e6 }

// finish writes the tasks that are left and the job, and returns how many were not seen to end.
func (f *family) finish() (unended int64, err error) {
	for _, t := range slices.SortedFunc(maps.Values(f.unwritten), byNumber) {
		if t.process == nil {
			f.place(t, nil)
		}
		if !t.ended {
			f.write(t)
		}
		if t.exited == 0 && !t.Thread {
			unended++
		}
	}
	if f.err != nil {
		return 0, f.err
	}
	return unended, f.out.Write(f.describeJob())
}

func (f *family) describeJob() *trace.Job {
	job, duration := &f.job, ceil.Div(f.last-f.first, 1e6)
	job.Submit = f.first / 1e6
	job.Duration = opt.Of(duration)
	job.ExitCode = f.root.ExitCode
	job.Start = opt.Of(job.Submit)
	job.End = opt.Of(job.Submit + duration)
	job.State = trace.Completed
	job.Detail = &trace.UseDetail{WallSeconds: opt.OfFloat(seconds(f.last - f.first))}
	switch {
	case f.root.exited == 0:
		job.End, job.State, job.DurationIs = opt.Int{}, trace.Running, trace.AtLeast
	case f.root.Signal != "":
		job.State, job.DurationIs = trace.Cancelled, trace.AtLeast
	case job.ExitCode.Or(0) != 0:
		job.State = trace.Failed
	}
	return job
}
