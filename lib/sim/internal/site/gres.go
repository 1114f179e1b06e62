package site

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// gresOptions is what a job asks for in GRES, and what comes with its GPUs.
type gresOptions struct {
	gres, gpuType, gresFlags         string
	gpus, gpusPerTask, gpusPerSocket opt.Int
	cpusPerGPU, memPerGPU            opt.Int
	taskOnEachCPU                    bool // settleGPUs sets these two.
	ownCPUsPerGPU                    bool
}

func gresOptionsOf(r *trace.Job) gresOptions {
	return gresOptions{r.Gres, r.GPUType, r.GresFlags, r.GPUs, r.GPUsPerTask, r.GPUsPerSocket, r.CPUsPerGPU, r.MemPerGPU, false, false}
}

// settleGPUs works out the counts that follow from a job's GPUs, as sbatch does (_test_gres_cnt).
func (s *Site) settleGPUs(w *resources, p *Partition) {
	total := w.gpus.Or(0)
	perTask := w.gpusPerTask.Or(0)
	perNode := cluster.CountGPUs(w.gres)
	if total > 0 && perNode > 0 && !w.nodes.IsSet() {
		w.nodes = opt.Of(max(total/perNode, 1))
	}
	if perTask > 0 && total > 0 && !w.tasks.IsSet() {
		w.tasks = opt.Of(max(total/perTask, 1))
	}
	if perTask > 0 && perNode > 0 && !w.tasksPerNode.IsSet() {
		w.tasksPerNode = opt.Of(max(perNode/perTask, 1))
	}
	if total+perTask+perNode+w.gpusPerSocket.Or(0) == 0 {
		w.cpusPerGPU, w.memPerGPU = opt.Int{}, opt.Int{}
		return
	}
	if !w.cpusPerTask.IsSet() {
		usual := cmp.Or(p.DefCPUPerGPU, s.DefCPUPerGPU)
		// A type hides --cpus-per-gpu, but not the default, from the sum of a task's CPUs.
		// 22.05 then counts a task for each CPU (dist_tasks_compute_c_b).
		w.taskOnEachCPU = perTask > 0 && w.gpuType != "" && w.cpusPerGPU.IsSet() && !usual.IsSet() && !s.Since("23.02")
		w.ownCPUsPerGPU = w.cpusPerGPU.IsSet()
		w.cpusPerGPU = cmp.Or(w.cpusPerGPU, usual)
		if perTask > 0 {
			w.cpusPerTask = opt.Positive(min(perTask, math.MaxInt16) * min(w.cpusPerGPU.Or(0), math.MaxInt16))
		}
	}
	if !w.memPerCPU.IsSet() && !w.memPerNode.IsSet() {
		w.memPerGPU = cmp.Or(w.memPerGPU, p.DefMemPerGPU, s.DefMemPerGPU)
	}
}

// setGres adds the GRES, and the CPUs that come with GPUs.
func (s *Site) setGres(r *nodeselect.Request, w resources) error {
	gres, err := cluster.ParseResources(w.gres)
	if err != nil {
		return fmt.Errorf("gres: %w", err)
	}
	perNode := cluster.CountGPUs(w.gres)
	if each := w.gpusPerSocket.Or(0); each > 0 && perNode == 0 {
		r.GPUsPerSocket = min(each, math.MaxInt16)
		perNode = r.GPUsPerSocket * min(max(r.Sockets, 1), math.MaxInt16)
		gres = append(gres, cluster.Resource{Name: "gpu", Type: w.gpuType, Count: perNode})
	}
	// A typed need comes first, so that an untyped one cannot use up its kind.
	slices.SortStableFunc(gres, func(a, b cluster.Resource) int { return min(len(b.Type), 1) - min(len(a.Type), 1) })
	for _, resource := range gres {
		if resource.Count > 0 {
			r.Gres = append(r.Gres, s.Machine.Need(resource))
		}
	}
	total := w.gpus.Or(0)
	if each := w.gpusPerTask.Or(0); each > 0 && perNode == 0 {
		r.GPUsPerTask = min(each, math.MaxInt16)
		r.TaskOnEachCPU = w.taskOnEachCPU
		total = r.GPUsPerTask * r.Tasks
	}
	if total > 0 && perNode == 0 {
		r.GPUs = s.Machine.Need(cluster.Resource{Name: "gpu", Type: w.gpuType, Count: max(total, int64(r.MinNodes))})
		r.MaxNodes = max(r.MinNodes, min(r.MaxNodes, int(total)))
		if r.MaxNodes == 1 {
			r.NodeCPUs = max(r.NodeCPUs, r.CPUs)
		}
	}
	r.Binding = s.bindingOf(w.gresFlags)
	r.CPUsPerGPU = min(w.cpusPerGPU.Or(0), math.MaxInt16)
	r.OwnCPUsPerGPU = w.ownCPUsPerGPU
	raiseNodeCPUs(r, min(perNode, math.MaxInt32)*r.CPUsPerGPU)
	if gpus := r.GPUs.Count; gpus > 0 && w.tasks.IsSet() && r.CPUsPerGPU+r.GPUsPerTask == 0 && s.Since("23.02") {
		if (r.Tasks%gpus == 0 || gpus%r.Tasks == 0) && r.CPUs%gpus == 0 {
			r.TaskCPUsPerGPU = r.CPUs / gpus
		}
	}
	return nil
}

func (s *Site) bindingOf(gresFlags string) nodeselect.Binding {
	switch flags := cluster.SplitWords(gresFlags); {
	case flags.Has("disable-binding"):
		return nodeselect.IgnoresBinding
	case flags.Has("enforce-binding"), s.SelectTypeParameters.Has("ENFORCE_BINDING_GRES"):
		return nodeselect.EnforcesBinding
	}
	return nodeselect.PrefersBinding
}
