package main

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// This file has the kinds of scenario that are about what a job gets of a node.

// gpuJobs submits jobs of one node on three nodes with four GPUs each, and lets ask fill them in.
func (s *scenario) gpuJobs(count int, ask func(*trace.Job)) {
	s.Nodes[0].Names, s.Nodes[0].Gres, s.Partitions[0].Nodes = "n[01-03]", "gpu:4", "n[01-03]"
	for range count {
		job := s.submit(s.between(70, 110), 400, 1000)
		job.Nodes, job.Tasks = opt.Of(1), opt.Of(1)
		ask(job)
	}
}

// gpuRequests asks for GPUs in each of sbatch's ways, on nodes with threads.
func (s *scenario) gpuRequests() {
	s.Settings.SelectTypeParameters, s.Settings.DefMemPerCPU = cluster.Words{"CR_Core_Memory"}, opt.Of(1000)
	s.Nodes[0].CPUs, s.Nodes[0].ThreadsPerCore = 16, opt.Of(2)
	if s.IntN(2) == 0 {
		s.Partitions[0].DefCPUPerGPU, s.Partitions[0].DefMemPerGPU = opt.Of(4), opt.Of(6000)
	}
	s.gpuJobs(12, func(job *trace.Job) {
		switch s.IntN(5) {
		case 0:
			job.Nodes, job.Tasks, job.GPUs = opt.Int{}, opt.Int{}, opt.Of(s.between(1, 6))
		case 1:
			job.Nodes, job.Tasks, job.GPUsPerTask = opt.Int{}, opt.Of(s.between(1, 5)), opt.Of(1)
		case 2:
			job.Gres, job.CPUsPerGPU, job.MemPerGPU = fmt.Sprint("gpu:", s.between(1, 2)), opt.Of(s.between(2, 6)), opt.Of(1000*s.between(2, 12))
		case 3:
			job.CPUsPerTask, job.ThreadsPerCore = opt.Of(s.between(2, 6)), opt.Of(1)
		default:
			job.Gres, job.CPUsPerTask = fmt.Sprint("gpu:", s.between(1, 3)), opt.Of(s.between(1, 8))
		}
	})
}

func (s *scenario) gpuBinding() {
	s.Nodes[0].GPUSockets = cluster.Words{"0", "0", "1", "1"}
	s.gpuJobs(14, func(job *trace.Job) {
		job.CPUsPerTask = opt.Of(s.between(1, 4))
		if s.IntN(4) == 0 {
			job.Tasks, job.CPUsPerTask = job.CPUsPerTask, opt.Int{}
			return
		}
		job.Gres = fmt.Sprint("gpu:", s.between(1, 3))
		if s.IntN(2) == 0 {
			job.GresFlags = "enforce-binding"
		}
	})
}

func (s *scenario) shards() {
	s.gpuJobs(14, func(job *trace.Job) {
		job.Gres = fmt.Sprint("shard:", s.between(1, 4))
		if s.IntN(3) == 0 {
			job.Gres = fmt.Sprint("gpu:", s.between(1, 2))
		}
	})
	s.Nodes[0].Names, s.Nodes[0].Gres, s.Partitions[0].Nodes = "n[01-02]", "gpu:2,shard:8", "n[01-02]"
}

// reservedCores reserves a part of one node, with GPUs where Slurm can (from 23.11).
func (s *scenario) reservedCores(gres string) {
	r := &trace.Reservation{
		Name: "part", Created: opt.Of(zero), Start: zero + 60, End: zero + 2*units.Hour,
		Nodes: "n01", Cores: opt.Of(s.between(3, 5)), Gres: gres, Users: user(0),
	}
	s.events = append(s.events, r)
	s.now += 60
	s.gpuJobs(12, func(job *trace.Job) {
		job.Tasks = opt.Of(s.between(2, 7))
		if gres != "" && s.IntN(2) == 0 {
			job.Gres = fmt.Sprint("gpu:", s.between(1, 2))
		}
		if job.User == r.Users {
			job.Reservation, job.Tasks = r.Name, opt.Of(s.between(1, 3))
		}
	})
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
