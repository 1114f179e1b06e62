package measure

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload/internal/exits"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// What is left of a job gets SIGTERM, then SIGKILL. A process of another user, or one stuck in the kernel, survives both.
const (
	killAfter   = 2 * time.Second
	giveUpAfter = 30 * time.Second
	sweepEvery  = 50 * time.Millisecond
)

var (
	stopSignals  = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
	otherSignals = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGXCPU}
	// underNohup is found at start-up, because asking for a signal stops it being ignored.
	underNohup = signal.Ignored(syscall.SIGHUP)
)

// Run runs a command, writes a whole trace of it, and returns its exit status as a shell gives it.
// It passes signals on, and leaves nothing running. The caller must start no other process meanwhile.
func Run(command Command, options Options, out trace.Sink) (status int, err error) {
	path, err := exec.LookPath(command.Args[0])
	if err != nil && !errors.Is(err, exec.ErrDot) {
		return 0, cannotStart(command, err)
	}
	r := run{linger: command.Linger, signals: make(chan os.Signal, 16), deaths: make(chan os.Signal, 1)}
	signal.Notify(r.signals, slices.Concat(stopSignals, otherSignals)...)
	defer signal.Stop(r.signals)
	if underNohup {
		signal.Ignore(syscall.SIGHUP) // The command inherits this.
	}
	if r.recorder, err = newRecorder(options, out); err != nil {
		return 0, err
	}
	signal.Notify(r.deaths, syscall.SIGCHLD)
	defer signal.Stop(r.deaths)
	// The command is killed if the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	defer r.follow((*exits.Feed).FollowCommand)()
	var began time.Time
	r.confiner.launch(func() {
		began = time.Now()
		r.tree, err = startChildTree(path, command)
	})
	if err != nil {
		return 0, err
	}
	defer func() {
		if err := r.tree.release(); err != nil {
			r.Remarks.Sayf("cleaning up: %v", err)
		}
	}()
	r.begin(r.tree, r.tree.leader, filepath.Base(path), began)
	err = r.watch()
	if err := errors.Join(err, r.sweep()); err != nil {
		return 0, err
	}
	return r.conclude()
}

type run struct {
	*recorder
	tree            *childTree
	linger          time.Duration
	signals, deaths chan os.Signal
}

func (r *run) reap() (left bool) {
	return r.tree.reap(func(zombie proc.Process) {
		r.ledger.catchUp(r.feed)
		r.ledger.observe(zombie)
	})
}

// watch samples until every process has ended, or the command has and the rest have lingered enough.
func (r *run) watch() (err error) {
	var lingered <-chan time.Time
	sampleDue, stopping := r.nextSample(), false
	for err == nil && (!stopping || r.tree.status == nil) {
		select {
		case <-sampleDue:
			err = r.sample()
			sampleDue = r.nextSample()
		case <-r.backlog():
			r.ledger.update(r.feed)
		case <-r.confiner.due:
			r.confiner.check(time.Now())
		case arrival := <-r.signals:
			stopping = stopping || slices.Contains(stopSignals, arrival)
			if r.tree.status == nil {
				_ = syscall.Kill(r.tree.leader, arrival.(syscall.Signal)) // It may have just ended.
			}
		case <-r.deaths:
			if !r.reap() {
				return nil
			}
			if r.tree.status != nil && lingered == nil {
				lingered = time.After(r.linger)
			}
		case <-lingered:
			return r.sample() // The last chance to see their memory.
		}
	}
	return err
}

// sweep ends whatever is still running.
func (r *run) sweep() error {
	if !r.reap() {
		return nil
	}
	r.Remarks.Count(r.tree.signalAll(syscall.SIGTERM), "process", "still running after the command, and ended")
	for began := time.Now(); r.reap(); time.Sleep(sweepEvery) {
		if time.Since(began) > giveUpAfter {
			return errors.New("some of the command's processes cannot be killed")
		}
		if time.Since(began) > killAfter {
			r.tree.signalAll(syscall.SIGKILL)
		}
	}
	return nil
}

func (r *run) conclude() (status int, err error) {
	const signalled = 128
	switch ended := r.tree.status; {
	case ended.Signaled():
		status, r.job.State = signalled+int(ended.Signal()), trace.Failed
		if ended.Signal() == syscall.SIGKILL || slices.Contains(stopSignals, os.Signal(ended.Signal())) {
			r.job.State, r.job.DurationIs = trace.Cancelled, trace.AtLeast
		}
	case ended.ExitStatus() != 0:
		status, r.job.State = ended.ExitStatus(), trace.Failed
	default:
		r.job.State = trace.Completed
	}
	r.job.ExitCode = opt.Of(int64(status))
	r.peak = max(r.peak, r.tree.largestRSS())
	return status, r.finish(r.tree.method())
}
