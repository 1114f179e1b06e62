package measure

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/jobtrace/jobtrace/lib/payload/internal/procfs"
)

// brood is a command and all its descendants. Orphans come to this process, which reaps them.
type brood struct {
	self, leader int
	strangers    []int // Children from before the command, such as a shell's process substitution.
	group        cgroup
	status       *unix.WaitStatus // The leader's, once it has ended.
	reaped       totals
	largest      int64 // The peak RSS of any one process, in KiB.
}

func startBrood(path string, command Command) (*brood, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("becoming a subreaper: %w", err)
	}
	b := &brood{self: os.Getpid()}
	b.strangers = b.children()
	if command.Method != Subreaper {
		err := b.startInCgroup(path, command)
		if err == nil {
			return b, nil
		}
		if command.Method == Cgroup {
			return nil, fmt.Errorf("cannot use a cgroup: %w", err)
		}
	}
	return b, b.start(path, command, syscall.SysProcAttr{})
}

func (b *brood) startInCgroup(path string, command Command) error {
	group, err := makeCgroup()
	if err != nil {
		return err
	}
	folder, err := os.Open(string(group))
	if err == nil {
		err = b.start(path, command, syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())})
		_ = folder.Close() // It was only a handle.
	}
	if err != nil {
		return errors.Join(err, group.remove())
	}
	b.group = group
	return nil
}

// start avoids os/exec, whose Wait would race with reap.
func (b *brood) start(path string, command Command, system syscall.SysProcAttr) (err error) {
	system.Pdeathsig = syscall.SIGKILL
	files := []uintptr{os.Stdin.Fd(), command.Stdout.Fd(), os.Stderr.Fd()}
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: files, Sys: &system}
	b.leader, err = syscall.ForkExec(path, command.Args, attributes)
	if errors.Is(err, syscall.ENOEXEC) { // A script without #!, which execvp too gives to the shell.
		b.leader, err = syscall.ForkExec("/bin/sh", append([]string{"sh", path}, command.Args[1:]...), attributes)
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

func (b *brood) children() []int {
	return slices.DeleteFunc(procfs.Real.Family(b.self).Children(b.self), func(pid int) bool { return slices.Contains(b.strangers, pid) })
}

func (b *brood) processes() []procfs.Stat {
	return procfs.Real.Family(b.self).Walk(b.children(), b.self)
}

// scan adds the living to the reaped. A process that has vanished is in its parent's figures.
func (b *brood) scan() ([]procfs.Stat, totals) {
	stats, used := b.processes(), b.reaped
	for _, stat := range stats {
		io, _ := ioOf(stat.PID)
		used = used.plus(cpuOf(stat)).plus(io)
	}
	return stats, used.atLeast(b.groupCPU())
}

func (b *brood) groupCPU() (used totals) {
	if b.group != "" {
		used, _ = b.group.cpu() // If the job has removed the group, its processes still count.
	}
	return used
}

// method returns what gave the CPU time. It is not the cgroup if processes have left that.
func (b *brood) method() Method {
	const agreement, rounding = 0.99, 0.01
	if b.group != "" && b.groupCPU().cpuSeconds() >= agreement*b.reaped.cpuSeconds()-rounding {
		return Cgroup
	}
	return Subreaper
}

// reap collects the children that have ended, after a last look at each, and reports whether any is left.
func (b *brood) reap(lastLook func(procfs.Stat)) (left bool) {
	for again := true; again; {
		again, left = false, false
		for _, pid := range b.children() {
			stat, found := procfs.Real.Stat(pid)
			if found && stat.Zombie {
				lastLook(stat)
			}
			if (!found || stat.Zombie) && b.collect(pid) {
				again = true // Its own children have come to this process.
			} else {
				left = true
			}
		}
	}
	return left || b.status == nil && !b.collect(b.leader)
}

func (b *brood) collect(pid int) bool {
	var (
		status unix.WaitStatus
		usage  unix.Rusage
	)
	// Only root may read a zombie's I/O, but waiting adds it to the parent's.
	before, fileSize := ioOf(b.self)
	if waited, _ := unix.Wait4(pid, &status, unix.WNOHANG|unix.WALL, &usage); waited != pid {
		return false
	}
	after, _ := ioOf(b.self)
	b.reaped = b.reaped.plus(after.beyond(before.plus(totals{readChars: fileSize}))).plus(totals{
		userMicros: usage.Utime.Nano() / 1e3, systemMicros: usage.Stime.Nano() / 1e3,
		voluntary: int64(usage.Nvcsw), involuntary: int64(usage.Nivcsw), //nolint:unconvert // Narrower on 32-bit systems.
	})
	b.largest = max(b.largest, int64(usage.Maxrss)) //nolint:unconvert // Likewise.
	if pid == b.leader && b.status == nil {
		b.status = &status
	}
	return true
}

// spike returns the peak RSS of the largest process, or 0 if that may be just the monitor's own,
// which the command inherits until its exec.
func (b *brood) spike() int64 {
	var own unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &own) != nil || b.largest <= int64(own.Maxrss) { //nolint:unconvert // Narrower on 32-bit systems.
		return 0
	}
	return b.largest
}

// signalAll signals every process that is left, and returns how many took it.
func (b *brood) signalAll(signal syscall.Signal) (count int64) {
	if signal == syscall.SIGKILL && b.group != "" {
		b.group.kill()
	}
	for _, stat := range b.processes() {
		if !stat.Zombie && unix.Kill(stat.PID, signal) == nil {
			count++
		}
	}
	return count
}

func (b *brood) release() error {
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
	if b.group != "" {
		err = errors.Join(err, b.group.remove())
	}
	return err
}
