// Package proc answers the questions that measuring a job asks of Linux's /proc. A process may
// vanish at any moment, so most readers report failure as a bool, or as nothing found.
package proc

import (
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// TicksPerSecond is the unit of CPU time in /proc, on every architecture that Go supports.
const TicksPerSecond = 100

// FS is a mounted /proc.
type FS struct {
	procfs.FS
	root string
}

// Real is the running system's. Where /proc is not mounted, it finds nothing.
var Real = At(procfs.DefaultMountPoint)

// At returns the /proc in a folder.
func At(root string) FS {
	fs, _ := procfs.NewFS(root) // Each read reports the failure again.
	return FS{fs, root}
}

// Path returns the name of a file in a process's folder.
func (fs FS) Path(pid int, file ...string) string {
	return filepath.Join(fs.root, strconv.Itoa(pid), filepath.Join(file...))
}

// ID tells a process from a later one with the same pid.
type ID struct {
	PID     int
	Started int64 // In ticks since boot.
}

// Process is a process's stat file. Times are ticks.
type Process struct {
	ID
	Name                   string
	Parent                 int
	Zombie, Kernel         bool
	User, System           int64
	ChildUser, ChildSystem int64 // Of the children that it has waited for.
	Threads, VirtualBytes  int64
}

// read calls one of procfs's readers on a process.
func read[T any](fs FS, pid int, reader func(procfs.Proc) (T, error)) (value T, err error) {
	process, err := fs.Proc(pid)
	if err != nil {
		return value, err
	}
	return reader(process)
}

// Process looks a process up.
func (fs FS) Process(pid int) (Process, bool) {
	const kernelThread = 0x200000 // PF_KTHREAD
	stat, err := read(fs, pid, procfs.Proc.Stat)
	if err != nil {
		return Process{}, false
	}
	return Process{
		ID:     ID{PID: pid, Started: int64(stat.Starttime)},
		Name:   strings.ToValidUTF8(stat.Comm, "?"),
		Parent: stat.PPID,
		// A main thread that ends before the others shows as a zombie too.
		Zombie: (stat.State == "Z" || stat.State == "X") && stat.NumThreads <= 1,
		Kernel: stat.Flags&kernelThread != 0,
		User:   int64(stat.UTime), ChildUser: int64(stat.CUTime),
		System: int64(stat.STime), ChildSystem: int64(stat.CSTime),
		Threads: int64(stat.NumThreads), VirtualBytes: int64(stat.VSize),
	}, true
}

// HasPID reports whether any process has the pid.
func (fs FS) HasPID(pid int) bool {
	_, err := fs.Proc(pid)
	return err == nil
}

// Exists reports whether a process has not been reaped yet.
func (fs FS) Exists(id ID) bool {
	process, found := fs.Process(id.PID)
	return found && process.ID == id
}

// PIDs lists every process.
func (fs FS) PIDs() []int { return pidsOf(fs.AllProcs()) }

// Threads lists a process's threads.
func (fs FS) Threads(pid int) []int { return pidsOf(fs.AllThreads(pid)) }

func pidsOf(found procfs.Procs, _ error) []int {
	pids := make([]int, len(found))
	for i, process := range found {
		pids[i] = process.PID
	}
	return pids
}

// Switches returns a thread's context switches. No file has them for a whole process.
func (fs FS) Switches(pid, tid int) (voluntary, involuntary int64) {
	thread, err := fs.Thread(pid, tid)
	if err != nil {
		return 0, 0
	}
	status, _ := thread.NewStatus()
	return int64(status.VoluntaryCtxtSwitches), int64(status.NonVoluntaryCtxtSwitches)
}

// Memory is in KiB.
type Memory struct{ PSS, RSS, Swap int64 }

// Memory returns what a process holds.
func (fs FS) Memory(pid int) (Memory, error) {
	bytes, err := read(fs, pid, procfs.Proc.ProcSMapsRollup)
	return Memory{PSS: int64(bytes.Pss >> 10), RSS: int64(bytes.Rss >> 10), Swap: int64(bytes.Swap >> 10)}, err
}

// IO returns the bytes that a process, and the children that it has waited for, have read and written.
func (fs FS) IO(pid int) procfs.ProcIO {
	io, _ := read(fs, pid, procfs.Proc.IO)
	return io
}

// Cgroup returns the folder of a process's version 2 cgroup.
func (fs FS) Cgroup(pid int) (folder string, found bool) {
	groups, _ := read(fs, pid, procfs.Proc.Cgroups)
	mounts, _ := fs.GetProcMounts(pid)
	for _, group := range groups {
		path := strings.TrimSuffix(group.Path, "/") + "/"
		if group.HierarchyID != 0 || strings.Contains(path, "/../") { // With dots it lies outside this namespace.
			continue
		}
		for _, mount := range mounts {
			below, inside := strings.CutPrefix(path, strings.TrimSuffix(mount.Root, "/")+"/")
			if inside && mount.FSType == "cgroup2" {
				return filepath.Join(mount.MountPoint, below), true
			}
		}
	}
	return "", false
}
