package measure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
)

// childTree is a command and all its descendants. Orphans come to this process, which reaps them.
type childTree struct {
	self, leader int
	strangers    []int // Children from before the command, such as a shell's process substitution.
	group        cgroup
	status       *unix.WaitStatus // The leader's, once it has ended.
	reaped       totals
	largest      int64 // The peak RSS of any one process, in KiB.
}

func startChildTree(path string, command Command) (*childTree, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("becoming a subreaper: %w", err)
	}
	t := &childTree{self: os.Getpid()}
	t.strangers = t.children()
	if command.Method != Subreaper {
		err := t.startInCgroup(path, command)
		if err == nil {
			return t, nil
		}
		if command.Method == Cgroup {
			return nil, fmt.Errorf("cannot use a cgroup: %w", err)
		}
	}
	return t, t.start(path, command, syscall.SysProcAttr{})
}

func (t *childTree) startInCgroup(path string, command Command) error {
	group, err := makeCgroup()
	if err != nil {
		return err
	}
	folder, err := os.Open(string(group))
	if err == nil {
		err = t.start(path, command, syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())})
		_ = folder.Close() // It was only a handle.
	}
	if err != nil {
		return errors.Join(err, group.remove())
	}
	t.group = group
	return nil
}

// start avoids os/exec, whose Wait would race with reap.
func (t *childTree) start(path string, command Command, system syscall.SysProcAttr) (err error) {
	system.Pdeathsig = syscall.SIGKILL
	files := []uintptr{os.Stdin.Fd(), command.Stdout.Fd(), os.Stderr.Fd()}
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &system}
	t.leader, err = syscall.ForkExec(path, command.Args, attributes)
	if errors.Is(err, syscall.ENOEXEC) { // A script without #!, which execvp too gives to the shell.
		t.leader, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, command.Args[1:]...), attributes)
	}
	if err != nil {
		return cannotStart(command, err)
	}
	return nil
}

func cannotStart(command Command, cause error) error {
	if lookup, ok := errors.AsType[*exec.Error](cause); ok {
		cause = lookup.Err
	}
	if stat, ok := errors.AsType[*os.PathError](cause); ok {
		cause = stat.Err
	}
	return fmt.Errorf("%w %s: %w", ErrCannotStart, command.Args[0], cause)
}

func (t *childTree) children() []int {
	return slices.DeleteFunc(proc.Real.Family(t.self).Children(t.self), func(pid int) bool {
		return slices.Contains(t.strangers, pid)
	})
}

func (t *childTree) processes() []proc.Process {
	return proc.Real.Family(t.self).Walk(t.children(), t.self)
}

// scan adds the use of the running processes to that of the reaped ones. A process that has vanished is in its
// parent's figures.
func (t *childTree) scan() ([]proc.Process, totals) {
	stats, used := t.processes(), t.reaped
	for _, stat := range stats {
		used = used.plus(cpuOf(stat)).plus(ioOf(stat.PID))
	}
	return stats, used.atLeast(t.groupCPU())
}

func (t *childTree) groupCPU() (used totals) {
	if t.group != "" {
		used, _ = t.group.cpu() // If the job has removed the group, its processes still count.
	}
	return used
}

// method returns what gave the CPU time. It is not the cgroup if processes have left that.
func (t *childTree) method() Method {
	const agreement, rounding = 0.99, 0.01
	if t.group != "" && t.groupCPU().cpuSeconds() >= agreement*t.reaped.cpuSeconds()-rounding {
		return Cgroup
	}
	return Subreaper
}

// reap collects the children that have ended, after a last look at each, and reports whether any is left.
func (t *childTree) reap(lastLook func(proc.Process)) (left bool) {
	for again := true; again; {
		again, left = false, false
		for _, pid := range t.children() {
			stat, found := proc.Real.Process(pid)
			if found && stat.Zombie {
				lastLook(stat)
			}
			if (!found || stat.Zombie) && t.collect(pid) {
				again = true // Its own children have come to this process.
			} else {
				left = true
			}
		}
	}
	return left || t.status == nil && !t.collect(t.leader)
}

func (t *childTree) collect(pid int) bool {
	var (
		status unix.WaitStatus
		usage  unix.Rusage
	)
	// Only root may read a zombie's I/O, but waiting adds it to the parent's.
	// Each look at those figures adds to them too, so a second look tells by how much.
	first, second := ioOf(t.self), ioOf(t.self)
	before := second.plus(totals{readChars: second[readChars] - first[readChars]})
	if waited, _ := unix.Wait4(pid, &status, unix.WNOHANG|unix.WALL, &usage); waited != pid {
		return false
	}
	t.reaped = t.reaped.plus(ioOf(t.self).beyond(before)).plus(totals{
		userMicros: usage.Utime.Nano() / 1e3, systemMicros: usage.Stime.Nano() / 1e3,
		voluntary: int64(usage.Nvcsw), involuntary: int64(usage.Nivcsw), //nolint:unconvert // Narrower on 32-bit systems.
	})
	t.largest = max(t.largest, int64(usage.Maxrss)) //nolint:unconvert // Likewise.
	if pid == t.leader && t.status == nil {
		t.status = &status
	}
	return true
}

// largestRSS returns the peak RSS of the largest process, or 0 if that may be just the monitor's own,
// which the command inherits until its exec.
func (t *childTree) largestRSS() int64 {
	var own unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &own) != nil || t.largest <= int64(own.Maxrss) { //nolint:unconvert // Narrower on 32-bit systems.
		return 0
	}
	return t.largest
}

// signalAll signals every process that is left, and returns how many took it.
func (t *childTree) signalAll(signal syscall.Signal) (count int64) {
	if signal == syscall.SIGKILL && t.group != "" {
		t.group.kill()
	}
	for _, stat := range t.processes() {
		if !stat.Zombie && unix.Kill(stat.PID, signal) == nil {
			count++
		}
	}
	return count
}

func (t *childTree) release() error {
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
	if t.group != "" {
		err = errors.Join(err, t.group.remove())
	}
	return err
}
