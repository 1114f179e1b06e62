package observe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim/internal/site"
	"github.com/jobtrace/jobtrace/lib/sim/internal/slurmctld"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// noReason is Slurm's word for a job that no pass has seen yet.
const noReason = "None"

// detailOf names the limit or the jobs behind a waiting job's reason.
func detailOf(c *slurmctld.Controller, j *slurmctld.Job, reason string) string {
	o := &j.Options[0]
	switch reason {
	case lifecycle.Dependency, lifecycle.DependencyNeverSatisfied:
		return j.Awaits()
	case lifecycle.ArrayTaskLimit:
		return "its array may run only " + remark.Plural(j.Requested().ArrayLimit.Or(0), "task") + " at once"
	case site.ReasonResources:
		return "it is first in line, and its nodes are busy"
	case site.ReasonUnavailable:
		return "the nodes that it needs are out of service, or reserved before it could end"
	case site.ReasonReservation:
		return "its reservation has not begun"
	case site.ReasonLicenses:
		return j.Licenses + " held by " + runningJobs(c, func(other *slurmctld.Job) bool {
			return other.Placement.Licenses != nil
		})
	case site.ReasonPriority:
		if id, blocked := c.Blocker(o.Partition); blocked {
			return fmt.Sprintf("behind job %d, which waits for nodes", id)
		}
	}
	limit, _ := o.Rules.Find(reason, o.Wanted, o.MinSpan)
	return limit.Text
}

// runningJobs lists the started jobs that a test picks, those that may run longest first.
func runningJobs(c *slurmctld.Controller, picks func(*slurmctld.Job) bool) string {
	running := slices.DeleteFunc(c.Running(), func(j *slurmctld.Job) bool { return !picks(j) })
	slices.SortStableFunc(running, func(a, b *slurmctld.Job) int { return cmp.Compare(a.Run.End, b.Run.End) })
	var ids []string
	for _, j := range slices.Backward(running) {
		ids = append(ids, strconv.FormatInt(j.ID, 10))
	}
	const maxNamed = 3
	switch {
	case len(ids) == 0:
		return ""
	case len(ids) == 1:
		return "job " + ids[0]
	case len(ids) > maxNamed+1:
		return fmt.Sprintf("jobs %s and %d more", strings.Join(ids[:maxNamed], ", "), len(ids)-maxNamed)
	}
	return "jobs " + strings.Join(ids, ", ")
}

// relaxation is a job's request less one demand. If that would fit now, the demand is what the job waits for.
type relaxation struct {
	cause   string
	details *site.Details
}

// relaxationsOf returns those that apply to a job, the smallest sacrifice first.
func relaxationsOf(c *slurmctld.Controller, j *slurmctld.Job) (relaxations []relaxation) {
	if c.Hardware.Flat {
		return nil
	}
	add := func(applies bool, cause string, relax func(*trace.Job)) {
		if !applies {
			return
		}
		r := j.Request()
		relax(&r)
		desc := c.Describe(&r)
		desc.InReservation, desc.Accepted = j.InReservation, true
		if details, err := c.DetailsOf(desc); err == nil && details.Refusal == "" {
			relaxations = append(relaxations, relaxation{cause, details})
		}
	}
	leastMemory := func(r *trace.Job) { r.MemPerNode, r.MemPerCPU, r.MemPerGPU = opt.Of(1), opt.Int{}, opt.Int{} }
	r := j.Requested()
	add(r.Exclusive, "no whole node was free, although without --exclusive it would have fitted",
		func(r *trace.Job) { r.Exclusive = false })
	add(c.CountsMemory(), "the nodes with free CPUs had too little memory left for it", leastMemory)
	add(r.Exclusive, "no whole node was free, although without --exclusive and with less memory it would have fitted",
		func(r *trace.Job) {
			r.Exclusive = false
			leastMemory(r)
		})
	add(r.Constraint != "", "the nodes that match its constraint were busy, although others had room",
		func(r *trace.Job) { r.Constraint = "" })
	add(r.RequiredNodes != "", "the nodes that it names were busy, although others had room",
		func(r *trace.Job) { r.RequiredNodes = "" })
	add(j.WaitsForSwitches(), "the nodes with room lay under more switches than its --switches allows",
		func(r *trace.Job) { r.Switches = opt.Int{} })
	add(r.SpreadJob, "too few nodes had room to spread it over, although without --spread-job it would have fitted",
		func(r *trace.Job) { r.SpreadJob = false })
	add(j.Options[0].Rows > 1 && !j.Options[0].Oversubscribes,
		"its CPUs were in use, although with --oversubscribe it could have shared them",
		func(r *trace.Job) { r.Oversubscribe, r.Exclusive = true, false })
	add(r.Contiguous, "the nodes with room were not contiguous", func(r *trace.Job) { r.Contiguous = false })
	add(r.Gres != "" || r.RequestedGPUs() > 0,
		"the GPUs or other GRES that it needs were in use, although CPUs were free", func(r *trace.Job) {
			r.Gres, r.GPUType, r.GresFlags = "", "", ""
			r.GPUs = opt.Int{}
			r.GPUsPerTask = opt.Int{}
			r.GPUsPerSocket = opt.Int{}
			r.CPUsPerGPU = opt.Int{}
			r.MemPerGPU = opt.Int{}
		})
	return relaxations
}

// shortageOf says what a job lacks now whose reason is Resources or Priority. Slurm's reason tells only its place in line.
func shortageOf(c *slurmctld.Controller, j *slurmctld.Job, relaxations []relaxation) string {
	if fitsNow(c, j.Details) && isKeptOffByOwners(c, j.Details) {
		return "the nodes with room had other users' jobs, and they or it had asked for nodes with one user only"
	}
	if fitsNow(c, j.Details) {
		return "it fitted in what was free, but could not end before that was needed for jobs ahead of it or a reservation"
	}
	for _, r := range relaxations {
		if fitsNow(c, r.details) {
			return r.cause
		}
	}
	if j.Options[0].Whole && !c.Hardware.Flat {
		return "too few whole nodes were free"
	}
	return "too few CPUs were free where it may run"
}

func fitsNow(c *slurmctld.Controller, details *site.Details) bool {
	nodes := c.Machine.NewSet()
	return slices.ContainsFunc(details.Options, func(o site.Option) bool {
		nodes.SetAnd(o.Allowed, c.Up)
		return o.Bar == "" && c.Machine.Fits(&o.Request, nodes)
	})
}

func isKeptOffByOwners(c *slurmctld.Controller, details *site.Details) bool {
	nodes := c.Machine.NewSet()
	return !slices.ContainsFunc(details.Options, func(o site.Option) bool {
		nodes.SetAnd(o.Allowed, c.Up)
		c.ExcludeOwned(&slurmctld.Line{Option: &o, Details: details}, nodes)
		return o.Bar == "" && c.Machine.Fits(&o.Request, nodes)
	})
}

// describeRequest puts what a job asks for in a few words, with the defaults that it was given.
func describeRequest(r *trace.Job, j *slurmctld.Job) string {
	size := remark.Plural(r.RequestedCPUs(), "CPU")
	switch nodes := r.Nodes.Or(0); {
	case r.Exclusive && nodes > 0:
		size += " on " + remark.Plural(nodes, "whole node") + " (--exclusive)"
	case r.Exclusive:
		size += " on whole nodes (--exclusive)"
	case nodes > 0:
		size += " on " + remark.Plural(nodes, "node")
	}
	parts := []string{size}
	add := func(before, value, after string) {
		if value != "" {
			parts = append(parts, before+value+after)
		}
	}
	if r.MemPerNode == opt.Of(0) {
		parts = append(parts, "all their memory")
	}
	add("", memory(r.MemPerNode), " a node")
	add("", memory(r.MemPerCPU), " a CPU")
	add("", memory(r.MemPerGPU), " a GPU")
	add("", r.Gres, " a node")
	if gpus := r.RequestedGPUs(); gpus > 0 && r.Gres == "" {
		parts = append(parts, remark.Plural(gpus, "GPU"))
	}
	add("constraint ", r.Constraint, "")
	add("preferring ", r.Prefer, "")
	if r.Switches.IsSet() {
		add("--switches=", r.Switches.String(), "")
	}
	if deadline, set := r.Deadline.Get(); set {
		add("a deadline of ", stamp(deadline), "")
	}
	add("nodes ", r.RequiredNodes, "")
	add("licenses ", r.Licenses, "")
	limit, partition, qos := r.TimeLimit, r.Partition, r.QOS
	if j != nil {
		limit = j.Options[0].Limit
		partition = cmp.Or(partition, j.Options[0].Partition.Name)
		qos = cmp.Or(qos, j.QOS.Name)
	}
	add("a limit of ", span(limit), "")
	add("partition ", partition, "")
	add("QOS ", qos, "")
	add("reservation ", r.Reservation, "")
	return strings.Join(parts, ", ")
}

func memory(mib opt.Int) string {
	if mib.Or(0) <= 0 {
		return ""
	}
	return units.FormatMemory(mib.Or(0))
}

func span(seconds opt.Int) string {
	if seconds.Or(0) <= 0 {
		return ""
	}
	return units.FormatSpan(seconds.Or(0))
}

func describeUpdate(u *trace.JobUpdate) string {
	parts := []string{prefixed("a limit of ", span(u.TimeLimit)), prefixed("partition ", u.Partition), prefixed("QOS ", u.QOS)}
	if u.Nice.IsSet() {
		parts = append(parts, "nice "+u.Nice.String())
	}
	if u.Held != nil {
		parts = append(parts, map[bool]string{true: "held", false: "released"}[*u.Held])
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
