package nodeselect

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
)

// socketFilter cuts what a node offers a job with GPUs down to the sockets and cores that it needs (gres_filter_sock_core).
// In the first pass, or if the job enforces binding, those are only the sockets of its GPUs.
type socketFilter struct {
	r           *Request
	sockets     []socket
	threads     int64
	isFirstPass bool
}

// socketFit is what the filter leaves. With no CPUs, the job does not fit. One that enforces binding gets them all.
type socketFit struct{ cpus, gpus int64 }

func (f *socketFilter) isStrict() bool { return f.isFirstPass || f.r.Binding == EnforcesBinding }

func (f *socketFilter) coresFor(cpus int64) int64 { return ceil.Div(cpus, f.threads) }

// run filters the sockets of a node that has so many CPUs for the job, and so many GPUs that are bound to none.
func (f *socketFilter) run(cpus, unbound int64) socketFit {
	r := f.r
	perGPU := r.CPUsPerGPU
	if f.isFirstPass {
		perGPU = cmp.Or(perGPU, r.TaskCPUsPerGPU)
	}
	leastTasks, tasks := r.tasksOn(cpus)
	gpus, required := f.chooseSockets(unbound, perGPU)
	if perGPU > 0 {
		gpus = min(gpus, cpus/perGPU)
		tasks = min(tasks, max(gpus*perGPU/r.CPUsPerTask, leastTasks))
	}
	if r.GPUsPerTask > 0 {
		tasks = min(tasks, gpus/r.GPUsPerTask)
	}
	usable := f.dropOtherSockets(0, f.isStrict())
	tasks = min(tasks, usable*f.threads/r.CPUsPerTask)
	if r.GPUsPerTask > 0 {
		gpus = min(gpus, tasks*r.GPUsPerTask)
	}
	cores := f.coresFor(max(tasks*r.CPUsPerTask, gpus*perGPU))
	if r.Binding == EnforcesBinding {
		cores = max(cores, required)
	}
	tooFewGPUs := gpus == 0 || r.GPUs.Count == 0 && gpus < r.gpuNeed().Count
	if tooFewGPUs || tasks < leastTasks || cores > usable || r.Binding == EnforcesBinding && cores*f.threads > cpus {
		return socketFit{}
	}
	trimFullest(f.sockets, f.dropOtherSockets(cores, true)-cores)
	return socketFit{cpus: min(cpus, cores*f.threads), gpus: gpus}
}

// tasksOn returns the fewest and the most tasks that a job can have on a node with so many CPUs (eval_nodes_select_cores).
func (r *Request) tasksOn(cpus int64) (least, most int64) {
	most = cpus / r.CPUsPerTask
	switch {
	case r.TasksPerNode > 0:
		return min(r.TasksPerNode, r.Tasks), min(most, r.TasksPerNode)
	case r.CountsTasks:
		return 1, min(most, r.Tasks)
	}
	return 1, most
}

// chooseSockets marks the sockets with the most cores as required until they have the job's GPUs.
// It returns the GPUs that the job can have, and the number of those sockets.
func (f *socketFilter) chooseSockets(unbound, cpusPerGPU int64) (gpus, required int64) {
	slices.SortFunc(f.sockets, byMostCores)
	wanted := f.r.maxNodeGPUs()
	if f.r.GPUsPerSocket > 0 {
		wanted = int64(len(f.sockets)) * f.r.GPUsPerSocket
	}
	gpus = unbound
	for i := range f.sockets {
		s := &f.sockets[i]
		own := s.gpus
		if f.isStrict() && cpusPerGPU > 0 {
			own = min(own, s.cores*f.threads/cpusPerGPU)
		}
		if f.isStrict() && s.cores == 0 || own+unbound < f.r.GPUsPerSocket {
			continue
		}
		s.required = unbound > 0 || own > 0 && gpus < wanted
		if s.required {
			required++
		}
		gpus += own
	}
	return min(gpus, wanted), required
}

// dropOtherSockets takes cores from the sockets that are not required until so many are left, and returns how many are.
func (f *socketFilter) dropOtherSockets(keep int64, drops bool) (left int64) {
	slices.SortFunc(f.sockets, byNumber)
	for _, s := range f.sockets {
		left += s.cores
	}
	for i := range f.sockets {
		if s := &f.sockets[i]; drops && !s.required {
			dropped := min(s.cores, max(left-keep, 0))
			s.drop(dropped)
			left -= dropped
		}
	}
	return left
}

func (s *socket) drop(cores int64) {
	s.cores -= cores
	s.spare += cores
}

// trimFullest takes so many cores away, each from the first required socket that has the most.
func trimFullest(sockets []socket, cores int64) {
	for range cores {
		fullest := -1
		for i, s := range sockets {
			if s.required && s.cores > 0 && (fullest < 0 || s.cores > sockets[fullest].cores) {
				fullest = i
			}
		}
		if fullest < 0 {
			return
		}
		sockets[fullest].drop(1)
	}
}

// trimForGres is the filter for a job whose GRES are near all sockets.
func trimForGres(sockets []socket, r *Request, k *kind) {
	if !r.HasGres() {
		return
	}
	var cores int64
	for i := range sockets {
		sockets[i].required = true
		cores += sockets[i].cores
	}
	threads := k.threadsUsed(r)
	_, tasks := r.tasksOn(cores * threads)
	trimFullest(sockets, cores-ceil.Div(tasks*r.CPUsPerTask, threads))
}
