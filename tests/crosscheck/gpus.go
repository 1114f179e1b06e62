package main

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// This file has the scenarios and features that are about what a job gets of a node.

// gpuRequests asks for GPUs in each of sbatch's ways, on nodes with threads.
func (s *scenario) gpuRequests() {
	s.Settings.SelectTypeParameters = cluster.Words{"CR_Core_Memory"}
	s.Settings.DefMemPerCPU = opt.Of(1000)
	s.Nodes[0].CPUs, s.Nodes[0].ThreadsPerCore = 16, opt.Of(2)
	if s.IntN(2) == 0 {
		s.Partitions[0].DefCPUPerGPU, s.Partitions[0].DefMemPerGPU = opt.Of(4), opt.Of(6000)
	}
	s.Nodes[0].Names, s.Nodes[0].Gres, s.Partitions[0].Nodes = "n[01-03]", "gpu:4", "n[01-03]"
	for range 12 {
		job := s.submit(s.between(70, 110), 400, 1000)
		job.Nodes, job.Tasks = opt.Of(1), opt.Of(1)
		switch s.IntN(5) {
		case 0:
			job.Nodes, job.Tasks, job.GPUs = opt.Int{}, opt.Int{}, opt.Of(s.between(1, 6))
		case 1:
			job.Nodes = opt.Int{}
			job.Tasks = opt.Of(s.between(1, 5))
			job.GPUsPerTask = opt.Of(1)
		case 2:
			job.Gres, job.CPUsPerGPU, job.MemPerGPU = fmt.Sprint("gpu:",
				s.between(1, 2)), opt.Of(s.between(2, 6)), opt.Of(1000*s.between(2, 12))
		case 3:
			job.CPUsPerTask, job.ThreadsPerCore = opt.Of(s.between(2, 6)), opt.Of(1)
		default:
			job.Gres = fmt.Sprint("gpu:", s.between(1, 3))
			job.CPUsPerTask = opt.Of(s.between(1, 8))
		}
	}
}

func withGres(gres string) func(*scenario) {
	return func(s *scenario) {
		for i := range s.Nodes {
			s.Nodes[i].Gres = gres
		}
	}
}

// onOneNode makes a job small, as most are that ask for GPUs.
func (s *scenario) onOneNode(job *trace.Job) {
	job.Exclusive, job.Nodes, job.TasksPerNode = false, opt.Of(1), opt.Int{}
	job.Tasks, job.CPUsPerTask = opt.Of(1), opt.Of(s.between(1, 4))
	if s.IntN(3) == 0 {
		job.Tasks, job.CPUsPerTask = job.CPUsPerTask, opt.Int{}
	}
}

func (s *scenario) boundGPUs() {
	withGres("gpu:4")(s)
	for i := range s.Nodes {
		s.Nodes[i].GPUSockets = cluster.Words{"0", "0", "1", "1"}
	}
}

func (s *scenario) askBoundGPUs(job *trace.Job) {
	if s.IntN(3) > 0 {
		s.onOneNode(job)
	}
	job.Gres = fmt.Sprint("gpu:", s.between(1, 3))
	if s.IntN(2) == 0 {
		job.GresFlags = "enforce-binding"
	}
}

// askParts asks for quarters of a GPU, or for whole ones.
func askParts(name string, quarter int64) func(*scenario, *trace.Job) {
	return func(s *scenario, job *trace.Job) {
		if s.IntN(3) == 0 {
			job.Gres = fmt.Sprint("gpu:", s.between(1, 2))
			return
		}
		s.onOneNode(job)
		job.Gres = fmt.Sprint(name, ":", quarter*s.between(1, 4))
	}
}

func (s *scenario) askNoConsume(job *trace.Job) {
	job.Gres = fmt.Sprint([]string{"", "gpu:1,"}[s.IntN(2)], "lustre:", s.between(2, 4))
}

func (s *scenario) countMemory() {
	s.Settings.SelectTypeParameters = cluster.Words{"CR_Core_Memory"}
	s.Settings.DefMemPerCPU = opt.Of(1000)
}

func (s *scenario) askMemory(job *trace.Job) {
	job.MemPerNode = opt.Of(1000 * s.between(8, 24))
	if s.IntN(2) == 0 {
		job.MemPerNode, job.MemPerCPU = opt.Int{}, opt.Of(1000*s.between(2, 4))
	}
}

// reserve keeps a part of a node for the first user.
func (s *scenario) reserve(name, node, gres string) {
	s.events = append(s.events, &trace.Reservation{
		Name: name, Created: opt.Of(zero), Start: zero + 60, End: zero + 2*units.Hour,
		Nodes: node, Cores: opt.Of(s.between(4, 5)), Gres: gres, Users: user(0),
	})
}

func (s *scenario) reserveCores() { s.reserve("cores", "n01", "") }

// reserveGPUs needs 23.11.
func (s *scenario) reserveGPUs() {
	withGres("gpu:4")(s)
	s.reserve("gpus", "n02", "gpu:2")
}

func (s *scenario) askReservation(job *trace.Job) {
	if job.User == user(0) {
		s.onOneNode(job)
		job.Reservation = "cores"
	}
}

func (s *scenario) askReservedGPUs(job *trace.Job) {
	job.Gres = fmt.Sprint("gpu:", s.between(1, 3))
	if job.User == user(0) {
		s.onOneNode(job)
		job.Reservation, job.Gres = "gpus", fmt.Sprint("gpu:", s.between(1, 2))
	}
}

// choices has jobs name two QOS (from 24.11), or either of two licenses (from 25.05).
func (s *scenario) choices() {
	s.addQOS()
	s.QOS[0].GrpJobs, s.QOS[1].Priority, s.Settings.Licenses = opt.Of(2), opt.Of(10), "abc:2,xyz:1"
	for range 12 {
		job := s.submit(s.between(70, 110), 300, 700)
		if s.IntN(2) == 0 {
			job.QOS = "normal,single"
		}
		job.Licenses = []string{"", "abc:1", "xyz:1", "abc:2|xyz:1", "xyz:1|abc:1"}[s.IntN(5)]
	}
}
