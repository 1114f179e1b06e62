// Package exits learns from the kernel of every process and thread that a job starts, however
// short its life: its name, and the CPU time that it had used when it exited.
//
// It uses the software events of perf_event_open(2), which children inherit. They need no
// privileges where kernel.perf_event_paranoid is at most 2, and take no hardware counter.
package exits

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Kind is what happened to a thread.
type Kind int

// The kinds.
const (
	Forked  Kind = iota // A new process has its Parent's name.
	Renamed             // A process has a new Name, usually by exec.
	Exited              // A thread of the process has ended. It comes once for each CPU that the thread used.
)

// Event is one thing that happened to a process.
type Event struct {
	Kind   Kind
	PID    int
	Parent int
	Name   string
	CPU    time.Duration
	time   int64 // On the monotonic clock.
}

// Feed collects the events of the threads that it follows, and of all their descendants.
type Feed struct {
	// Backlog is ready when so many events wait that they should be taken.
	Backlog <-chan struct{}

	backlog chan struct{}
	cpus    []int
	poller  int // An epoll instance that holds the rings and stop.
	stop    int // An eventfd.
	stopped chan struct{}

	mu      sync.Mutex
	files   []int
	rings   map[source]*ring
	waiting []Event
	lost    int64
}

const backlogEvents = 4096

// Open returns a feed that follows nothing yet. It sees the processes that start on the given CPUs.
func Open(cpus []int) (*Feed, error) {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	stop, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, errors.Join(err, unix.Close(poller))
	}
	f := &Feed{cpus: cpus, poller: poller, stop: stop, files: []int{poller, stop},
		backlog: make(chan struct{}, 1), stopped: make(chan struct{}), rings: map[source]*ring{}}
	f.Backlog = f.backlog
	if err := f.poll(stop); err != nil {
		f.release()
		return nil, err
	}
	go f.listen()
	return f, nil
}

// FollowCommand follows the programs that the calling thread goes on to start.
func (f *Feed) FollowCommand() error {
	return f.follow(0, unix.PerfBitDisabled|unix.PerfBitEnableOnExec)
}

// FollowThread follows what a running thread goes on to start. One that has ended is no error.
func (f *Feed) FollowThread(thread int) error {
	if err := f.follow(thread, 0); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return nil
}

func (f *Feed) follow(thread int, enabling uint64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The kernel may swap the events of a parent and a child that has inherited them all, and
	// reports no exit for the originals. One event that is not inherited keeps those in place.
	if _, err := f.open(thread, anyCPU, unix.PERF_COUNT_SW_DUMMY, 0); err != nil {
		return err
	}
	// Inherited events can only be read CPU by CPU. A thread's exit is reported for each CPU from
	// wherever it ran last, so those records must not share a ring with the CPU's own.
	for _, cpu := range f.cpus {
		for event, bits := range map[uint64]uint64{
			unix.PERF_COUNT_SW_TASK_CLOCK: unix.PerfBitInheritStat,
			unix.PERF_COUNT_SW_DUMMY:      unix.PerfBitTask | unix.PerfBitComm,
		} {
			file, err := f.open(thread, cpu, event, enabling|unix.PerfBitInherit|bits)
			if err != nil {
				return err
			}
			if err := f.connect(file, source{cpu, event}); err != nil {
				return err
			}
		}
	}
	return nil
}

// source is what shares a ring: one kind of event on one CPU.
type source struct {
	cpu   int
	event uint64
}

const anyCPU = -1

func (f *Feed) open(thread, cpu int, event, bits uint64) (int, error) {
	// Leaving the kernel out is what an ordinary user may do. The task clock runs there all the same.
	const always = unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll | unix.PerfBitUseClockID | unix.PerfBitWatermark
	attributes := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Config: event, Bits: always | bits,
		Sample_type: unix.PERF_SAMPLE_TIME, Clockid: unix.CLOCK_MONOTONIC, Wakeup: ringBytes / 8,
	}
	file, err := unix.PerfEventOpen(&attributes, thread, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if errors.Is(err, os.ErrPermission) {
		return 0, fmt.Errorf("perf_event_open: %w; it needs kernel.perf_event_paranoid at 2 or less, and no container that blocks it", err)
	}
	if err != nil {
		return 0, fmt.Errorf("perf_event_open: %w", err)
	}
	f.files = append(f.files, file)
	return file, nil
}

// connect has an event write to the ring of its source, which the first such event makes.
func (f *Feed) connect(file int, from source) error {
	if shared := f.rings[from]; shared != nil {
		return unix.IoctlSetInt(file, unix.PERF_EVENT_IOC_SET_OUTPUT, shared.file)
	}
	r, err := mapRing(file)
	if err != nil {
		return err
	}
	f.rings[from] = r
	return f.poll(file)
}

func (f *Feed) poll(file int) error {
	// Edges only: the event of a thread that has ended would be ready for ever.
	return unix.EpollCtl(f.poller, unix.EPOLL_CTL_ADD, file,
		&unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(file)})
}

// listen empties the rings before they overflow, even while the caller is busy.
func (f *Feed) listen() {
	defer close(f.stopped)
	ready := make([]unix.EpollEvent, 1)
	for {
		n, err := unix.EpollWait(f.poller, ready, -1)
		if err != nil && !errors.Is(err, unix.EINTR) || n == 1 && int(ready[0].Fd) == f.stop {
			return
		}
		f.mu.Lock()
		f.drain()
		if len(f.waiting) >= backlogEvents && len(f.backlog) == 0 {
			f.backlog <- struct{}{}
		}
		f.mu.Unlock()
	}
}

func (f *Feed) drain() {
	for _, r := range f.rings {
		r.drain(f.decode)
	}
}

// Take returns, in order, the events that have happened since the last call.
func (f *Feed) Take() []Event {
	// An event from after this moment may have a cause in a ring that was drained just before.
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Linux always has this clock.
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drain()
	slices.SortStableFunc(f.waiting, func(a, b Event) int { return cmp.Compare(a.time, b.time) })
	due, _ := slices.BinarySearchFunc(f.waiting, now.Nano(), func(e Event, time int64) int { return cmp.Compare(e.time, time) })
	taken := f.waiting[:due]
	f.waiting = slices.Clone(f.waiting[due:])
	return taken
}

// Lost returns how many events the kernel dropped because a ring was full.
func (f *Feed) Lost() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lost
}

// Close stops following.
func (f *Feed) Close() {
	_, _ = unix.Write(f.stop, []byte{1, 1, 1, 1, 1, 1, 1, 1}) // Any count above 0 wakes the listener.
	<-f.stopped
	f.release()
}

// release ignores errors, because nothing was written that could be lost.
func (f *Feed) release() {
	for _, r := range f.rings {
		_ = unix.Munmap(r.mapped)
	}
	for _, file := range f.files {
		_ = unix.Close(file)
	}
}
