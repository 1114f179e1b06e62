package history

import (
	"cmp"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

const gpu = "gpu"

// parseGres returns a list that the caller must not change.
func (c *Converter) parseGres(list string) []cluster.Resource {
	if list == "" {
		return nil
	}
	gres, _ := c.gres.Parse(list, cluster.ParseResources) // The readers have checked it.
	return gres
}

func countOf(gres []cluster.Resource, name string) (total int64) {
	for _, resource := range gres {
		if resource.Name == name {
			total += resource.Count
		}
	}
	return total
}

// gpusOn returns the GPUs that the request comes to on so many nodes.
func (s *shape) gpusOn(nodes int64) int64 {
	job := s.job
	if job.Gres == "" && !cmp.Or(job.GPUs, job.GPUsPerTask, job.GPUsPerSocket).IsSet() {
		return 0
	}
	if !cmp.Or(job.GPUs, job.GPUsPerTask, job.GPUsPerSocket).IsSet() {
		return min(countOf(s.parseGres(job.Gres), gpu), math.MaxInt32) * nodes
	}
	own := job.Nodes
	job.Nodes = opt.Of(nodes)
	gpus := job.RequestedGPUs()
	job.Nodes = own
	return min(gpus, math.MaxInt32)
}

func (s *shape) wantedGPUs() int64 { return s.gpusOn(cmp.Or(s.nodes, s.askedNodes())) }

// setGres keeps the options' form, and so a type that the site does not account for, wherever the totals agree.
func (s *shape) setGres() {
	job, row := s.job, s.row
	if job.Gres == "" && s.gpusOn(1) == 0 {
		job.Gres = row.NodeGres
	}
	asked, nodes := s.parseGres(row.Requested.Gres), s.askedNodes()
	if len(asked) == 0 && !row.Requested.Listed && job.Gres == "" && s.gpusOn(1) == 0 {
		asked, nodes = untyped(s.parseGres(row.Allocated.Gres)), max(s.nodes, 1)
	}
	if row.NodeGres != "" || len(asked) == 0 {
		return
	}
	stated := s.parseGres(job.Gres)
	gpus := countOf(asked, gpu)
	gpusAgree := gpus == s.gpusOn(nodes) || s.gpus > 0 && s.gpus == s.wantedGPUs() || row.Current && s.gpusOn(1) > 0
	asked = slices.DeleteFunc(slices.Clone(asked), func(resource cluster.Resource) bool {
		return resource.Name == gpu && gpusAgree || resource.Name != gpu && countOf(stated, resource.Name) > 0
	})
	s.askFor(asked, nodes)
}

// untyped drops the types of what a job held, which it need not have asked for.
func untyped(gres []cluster.Resource) (totals []cluster.Resource) {
	for _, resource := range gres {
		if countOf(totals, resource.Name) == 0 {
			totals = append(totals, cluster.Resource{Name: resource.Name, Count: countOf(gres, resource.Name)})
		}
	}
	return totals
}

// askFor turns totals over some nodes into amounts per node, or into --gpus where that cannot have been the request.
func (s *shape) askFor(totals []cluster.Resource, nodes int64) {
	if len(totals) == 0 {
		return
	}
	job, gpus := s.job, countOf(totals, gpu)
	replaced := func(stated cluster.Resource) bool { return countOf(totals, stated.Name) > 0 }
	perNode := slices.DeleteFunc(slices.Clone(s.parseGres(job.Gres)), replaced)
	if gpus > 0 {
		job.GPUs = opt.Int{}
		job.GPUsPerTask = opt.Int{}
		job.GPUsPerSocket = opt.Int{}
		job.GPUType = ""
	}
	spreadWithoutGrowing := s.nodes > nodes && s.gpus == gpus
	for _, resource := range totals {
		if resource.Name == gpu && (gpus%nodes != 0 || spreadWithoutGrowing) {
			job.GPUs = opt.Of(min(gpus, math.MaxInt32))
			if resource.Count == gpus {
				job.GPUType = resource.Type
			}
			continue
		}
		resource.Count = ceil.Div(resource.Count, nodes)
		perNode = append(perNode, resource)
	}
	job.Gres = cluster.FormatResources(perNode)
}

// reconcileGPUs accounts for a job that held more GPUs than it asked for. An exclusive job gets all of its nodes'.
func (s *shape) reconcileGPUs() {
	if s.gpus == 0 || s.job.Exclusive || s.gpus <= s.wantedGPUs() || s.hadTaskOnEachCPU() {
		return
	}
	if on := s.Site.nodes(s.row.Nodelist); s.cpus == on.cpus && s.gpus == on.gpus {
		s.makeExclusive()
		return
	}
	s.count("held more GPUs than its recorded request; the request is raised to match")
	s.askFor([]cluster.Resource{{Name: gpu, Type: s.job.GPUType, Count: s.gpus}}, max(s.nodes, 1))
	if s.cpus > 0 && s.job.CPUsPerGPU.Or(0)*s.gpus > s.cpus {
		s.job.CPUsPerGPU = opt.Of(max(s.cpus/s.gpus, 1))
	}
}

// hadTaskOnEachCPU reports whether the job's GPUs are those that 22.05 gives to --gpus-per-task=TYPE:N with --cpus-per-gpu.
func (s *shape) hadTaskOnEachCPU() bool {
	job := s.job
	return job.GPUType != "" && job.CPUsPerGPU.IsSet() && s.gpus <= s.cpus*job.GPUsPerTask.Or(0) && s.Site.isBefore("23.02")
}
