package affinity

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/payload/pin"
)

// Job lists the processes of a job, as they are at each call.
type Job func() []int

// Allowed returns the CPUs that this process may use.
func Allowed() (pin.CPUs, error) { return affinity(os.Getpid()) }

// Confine pins a job to CPUs that this process may use and that nobody else has pinned.
func Confine(job Job, request Request) (pin.CPUs, error) {
	defer lockHost()()
	chosen, _, err := chooseFree(job, request)
	if err != nil {
		return nil, err
	}
	return chosen, Apply(job, chosen)
}

// Launch chooses CPUs as Confine does, and calls start on a thread that is pinned to them, so that
// the processes which it starts are pinned from their birth. After an error, start has not been called.
func Launch(request Request, start func()) (pin.CPUs, error) {
	defer lockHost()()
	chosen, allowed, err := chooseFree(func() []int { return nil }, request)
	if err != nil {
		return nil, err
	}
	const thisThread = 0
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.SchedSetaffinity(thisThread, maskOf(chosen)); err != nil {
		return nil, err
	}
	start()
	_ = unix.SchedSetaffinity(thisThread, maskOf(allowed)) // At worst one thread of the monitor stays with the job.
	return chosen, nil
}

func chooseFree(job Job, request Request) (chosen, allowed pin.CPUs, err error) {
	topology, err := ReadTopology(os.DirFS("/sys"))
	if err != nil {
		return nil, nil, err
	}
	allowed, err = Allowed()
	if err != nil {
		return nil, nil, err
	}
	chosen, err = topology.Choose(request, allowed, pinnedByOthers(job, allowed))
	return chosen, allowed, err
}

func maskOf(c pin.CPUs) *unix.CPUSet {
	var mask unix.CPUSet
	for _, cpu := range c {
		mask.Set(cpu)
	}
	return &mask
}

// lockHost keeps two monitors from choosing at once. Every user can lock this folder, and
// nothing is left behind. After a second it goes ahead without the lock.
func lockHost() (unlock func()) {
	folder, err := os.Open("/sys/devices/system/cpu")
	if err != nil {
		return func() {}
	}
	for tries := 0; tries < 50 && errors.Is(unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK); tries++ {
		time.Sleep(20 * time.Millisecond)
	}
	return func() { _ = folder.Close() }
}

// pinnedByOthers returns the CPUs of the threads outside the job that may not use all the allowed ones.
func pinnedByOthers(job Job, allowed pin.CPUs) pin.CPUs {
	var taken pin.CPUs
	all := proc.Real.PIDs()
	own := job() // Listed second, so that it has whatever the job started meanwhile.
	for _, pid := range all {
		if stat, found := proc.Real.Process(pid); !found || stat.Kernel || stat.Zombie || slices.Contains(own, pid) {
			continue
		}
		for _, thread := range proc.Real.Threads(pid) {
			if cpus, err := affinity(thread); err == nil && !covers(cpus, allowed) {
				taken = append(taken, cpus...)
			}
		}
	}
	slices.Sort(taken)
	return slices.Compact(taken)
}

// Apply keeps every thread of a job within the CPUs. Affinity is per thread, and one that is
// still free may start others meanwhile, so it goes round until it finds none.
func Apply(job Job, cpus pin.CPUs) (failure error) {
	const maxRounds = 20 // A job may keep freeing itself.
	for round, changed := 0, true; changed && round < maxRounds; round++ {
		changed = false
		for _, pid := range job() {
			for _, thread := range proc.Real.Threads(pid) {
				if now, err := affinity(thread); err != nil || covers(cpus, now) {
					continue
				}
				if err := unix.SchedSetaffinity(thread, maskOf(cpus)); err == nil {
					changed = true
				} else if !errors.Is(err, unix.ESRCH) {
					failure = fmt.Errorf("pinning process %d: %w", pid, err)
				}
			}
		}
	}
	return failure
}

func affinity(thread int) (cpus pin.CPUs, err error) {
	var mask unix.CPUSet
	err = unix.SchedGetaffinity(thread, &mask)
	for cpu, count := 0, mask.Count(); len(cpus) < count; cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, err
}

func covers(c pin.CPUs, other pin.CPUs) bool {
	return !slices.ContainsFunc(other, func(cpu int) bool { return !c.Has(cpu) })
}
