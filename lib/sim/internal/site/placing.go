package site

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// placing is the part of a request that says where its resources should lie.
type placing struct {
	prefer                       string
	switches                     int
	spread                       bool
	oversubscribe, exclusiveUser bool
}

func placingOf(r *trace.Job) placing {
	return placing{prefer: r.Prefer, switches: int(r.Switches.Or(0)), spread: r.SpreadJob,
		oversubscribe: r.Oversubscribe, exclusiveUser: r.ExclusiveUser}
}

// WaitsForSwitches reports whether the job still insists on its --switches.
func (p *placing) WaitsForSwitches() bool { return p.switches > 0 }

// setPlacing follows the counts of nodes.
func (s *Site) setPlacing(r *nodeselect.Request, w resources, p *Partition) {
	r.Spread = w.spread && !s.Linear
	if w.spread && !w.nodes.IsSet() && w.tasks.IsSet() { // It then wants a node for each task (_copy_job_desc_to_job_record).
		r.MaxNodes = max(r.MinNodes, min(r.MaxNodes, len(s.Hardware.Nodes)))
		r.WantNodes = r.MaxNodes
	}
	// A job that gives neither nodes nor tasks has no most nodes in Slurm's eyes.
	isOneNode := r.MaxNodes == 1 && (w.nodes.IsSet() || w.tasks.IsSet() || p.MaxNodes == opt.Of(1))
	r.FirstFit = isOneNode && s.Since("26.05") && !s.Linear && !s.Hardware.Flat && s.Machine.Torus == nil
	// Only the tree's own way of choosing nodes counts switches.
	if s.Machine.Tree != nil && !r.Spread && !r.Contiguous && (!r.LeastLoaded || s.Linear) {
		r.Switches = w.switches
	}
}

// setSharing says with whom the job shares CPUs and nodes (_resolve_shared_status). As sbatch takes only one of the three
// options, --exclusive wins over --exclusive=user, and that over --oversubscribe.
func (s *Site) setSharing(sh *Shape, w resources, p *Partition) {
	rows, forced := p.MaxShare()
	owns := w.exclusiveUser && !w.exclusive || p.ExclusiveUser
	if s.Unshared || s.Hardware.Flat {
		if rows > 1 || owns {
			s.remarks.Sayf("OverSubscribe and exclusive users play no part, as they need the slurm policy and a machine with nodes")
		}
		return
	}
	sh.OwnsNodes = owns
	if s.Linear && rows < 2 {
		return
	}
	sh.MustShare = forced
	sh.Shares = forced || rows > 1 && w.oversubscribe && !w.exclusive && !w.exclusiveUser
	if rows > 1 {
		sh.Rows, sh.Oversubscribes = int(rows), sh.Shares || s.Machine.Gang
	} else if s.Machine.Gang && s.Preempts() { // A job then displaces those that have its very CPUs.
		sh.Rows = 1
	}
}

// addPreference gives an option its twin in which --prefer takes the constraint's place, if any nodes could hold that
// (job_queue_append_internal).
func (s *Site) addPreference(d *Details, o *Option) error {
	if d.prefer == "" {
		return nil
	}
	w := d.resources
	w.constraint, w.prefer = w.prefer, ""
	shape, err := s.shapeOf(w, o.Partition)
	if err != nil {
		return fmt.Errorf("prefer: %w", err)
	}
	if shape.refusal == "" {
		preferred := *o
		preferred.Shape, preferred.IsPreference = shape, true
		o.Preferred = &preferred
	} else if !s.IgnorePreferValidation && !d.Accepted && !strings.Contains(d.partitions, ",") {
		o.Bar = engine.BadConstraints
	}
	return nil
}
