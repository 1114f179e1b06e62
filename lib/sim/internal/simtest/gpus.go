package simtest

import (
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// drawGPUs gives a third of the scenarios bound and shared GPUs, every way to ask for them,
// reservations of cores, and choices of QOS and licenses.
func (d *drawer) drawGPUs() {
	if !d.oneIn(3) {
		return
	}
	settings := d.Machine.Settings
	settings.Licenses += ",xyz:2"
	settings.DefCPUPerGPU, settings.DefMemPerGPU = d.maybe(4, 1, 2), d.maybe(4, 500, 1500)
	for i := range d.Machine.Nodes {
		node := &d.Machine.Nodes[i]
		node.Gres = pick(d, "gpu:2", "gpu:a:2,gpu:b:1", "gpu:4", "gpu:2,shard:8", "gpu:2,mps:200")
		node.GPUSockets = cluster.SplitWords(pick(d, "", "0,1", "0,0,1,1", "1,any,0"))
	}
	for _, r := range d.reservations {
		if r.Flags != "MAINT" && d.oneIn(2) {
			r.Cores, r.Gres = d.maybe(1, 2, 6), pick(d, "", "", "gpu:1")
		}
	}
	for i := range d.Jobs {
		job := &d.Jobs[i]
		if job.ArrayTask.Or(0) > 0 || job.HetID.IsSet() {
			continue
		}
		if job.Gres == "" && !job.GPUs.IsSet() && d.oneIn(2) {
			d.askGPUs(job)
		}
		job.ThreadsPerCore, job.MinCPUs = d.maybe(8, 1, 1), d.maybe(10, 2, 4)
		if d.oneIn(8) {
			job.QOS = pick(d, "low,high", "normal,low")
		}
		if d.oneIn(8) {
			job.Licenses = "abc:3|xyz:1"
		}
	}
}

func (d *drawer) askGPUs(job *trace.Job) {
	switch d.between(0, 4) {
	case 0:
		job.Gres = pick(d, "shard:1", "shard:3", "mps:40")
		return
	case 1:
		job.GPUs = opt.Of(job.Nodes.Or(1) + d.between(0, 2))
		job.GPUType = pick(d, "", "", "a")
	case 2:
		job.Tasks = opt.Of(job.Nodes.Or(1) + d.between(0, 1))
		job.TasksPerNode = opt.Int{}
		job.GPUsPerTask = opt.Of(1)
	case 3:
		job.GPUsPerSocket, job.SocketsPerNode = opt.Of(1), opt.Of(d.between(1, 2))
	default:
		job.Gres = pick(d, "gpu:1", "gpu:2")
	}
	job.GresFlags = pick(d, "", "", "enforce-binding", "disable-binding")
	if !job.CPUsPerTask.IsSet() {
		job.CPUsPerGPU = d.maybe(4, 1, 3)
	}
	if !job.MemPerCPU.IsSet() && !job.MemPerNode.IsSet() {
		job.MemPerGPU = d.maybe(4, 500, 2000)
	}
}
