package main

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// shapes has brief jobs of random shapes come one at a time, beside a few that stay. One that does not fit is cancelled.
func (s *scenario) shapes() {
	const count, apart = 70, 50
	node, part := &s.Nodes[0], &s.Partitions[0]
	consumed := []string{"CR_Core_Memory", "CR_Core_Memory", "CR_CPU_Memory"}[s.IntN(3)]
	s.Settings.SelectTypeParameters = cluster.Words{consumed}
	s.Settings.DefMemPerCPU = opt.Of(1000)
	node.CPUs, node.Memory = 16, opt.Of(64000)
	if s.IntN(2) == 0 {
		node.ThreadsPerCore = opt.Of(2)
	} else {
		node.CoresPerSocket = opt.Of(8)
	}
	if s.IntN(2) == 0 {
		part.MaxMemPerCPU = opt.Of(3000)
	}
	hasGPUs := s.IntN(3) > 0
	if hasGPUs {
		node.Gres = "gpu:4"
	}
	if hasGPUs && s.IntN(2) == 0 {
		node.GPUSockets = cluster.Words{"0", "0", "1", "1"}
	}
	if hasGPUs && s.IntN(3) == 0 {
		part.DefCPUPerGPU = opt.Of(s.between(2, 4))
	}
	for i := range 3 {
		job := s.submit(20, (count+3)*apart, (count+3)*apart)
		job.Nodes = opt.Of(1)
		job.Tasks = opt.Of(s.between(1, 11))
		job.RequiredNodes = fmt.Sprint("n0", i+1)
		if hasGPUs && s.IntN(2) == 0 {
			job.Gres, job.CPUsPerTask = "gpu:1", opt.Of(1)
		}
	}
	for range count {
		job := s.submit(apart, 10, 10)
		job.TimeLimit, job.Cancel = opt.Of(units.Minute), opt.Of(job.Submit+apart-5)
		s.askTasks(job)
		if hasGPUs && s.IntN(3) > 0 {
			s.askGPUs(job)
		}
		s.askMore(job)
	}
}

func (s *scenario) askTasks(job *trace.Job) {
	nodes := s.between(1, 3)
	switch s.IntN(6) {
	case 0:
		job.Tasks = opt.Of(s.between(1, 12))
	case 1:
		job.Nodes = opt.Of(nodes)
	case 2:
		job.Nodes, job.TasksPerNode = opt.Of(nodes), opt.Of(s.between(1, 4))
	case 3:
		job.Nodes, job.Tasks = opt.Of(nodes), opt.Of(nodes+s.between(0, 6))
	case 4:
		job.Nodes, job.Tasks = opt.Of(1), opt.Of(s.between(1, 3))
	default:
		job.Tasks = opt.Of(1)
	}
	if s.IntN(2) == 0 {
		job.CPUsPerTask = opt.Of(s.between(2, 4))
	}
}

func (s *scenario) askGPUs(job *trace.Job) {
	switch s.IntN(8) {
	case 0, 1:
		job.GPUs = opt.Of(job.Nodes.Or(1) + s.between(0, 3))
	case 2, 3:
		job.Tasks, job.GPUsPerTask = opt.Of(job.TaskCount()), opt.Of(1)
	case 4:
		job.GPUsPerSocket, job.SocketsPerNode = opt.Of(s.between(1, 2)), opt.Of(s.between(1, 2))
	default:
		job.Gres = fmt.Sprint("gpu:", s.between(1, 3))
	}
	if s.IntN(4) == 0 && !job.CPUsPerTask.IsSet() {
		job.CPUsPerGPU = opt.Of(s.between(2, 4))
	}
	if s.IntN(3) == 0 {
		job.GresFlags = "enforce-binding"
	}
}

func (s *scenario) askMore(job *trace.Job) {
	switch s.IntN(12) {
	case 0, 1:
		job.MemPerNode = opt.Of(1000 * s.between(2, 20))
	case 2, 3:
		job.MemPerCPU = opt.Of(1000 * s.between(2, 7))
	case 4:
		job.ThreadsPerCore = opt.Of(1)
	case 5:
		job.MinCPUs = opt.Of(s.between(2, 6))
	}
}
