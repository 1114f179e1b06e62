package simtest

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (d *drawer) drawEvents() {
	for range pick(d, 0, 0, 1, 2) {
		nodes, at := d.hosts(2), Epoch+d.between(0, Span)
		d.Events = append(d.Events, &trace.NodeEvent{Time: at, Nodes: nodes, State: pick(d, trace.Drain, trace.Down)})
		if !d.oneIn(5) {
			d.Events = append(d.Events, &trace.NodeEvent{Time: at + d.between(1, 2000), Nodes: nodes, State: trace.Up})
		}
	}
	end := int64(Epoch)
	for i := range pick(d, 0, 0, 1, 2) {
		// They are made before any job, and never overlap, as Slurm would insist.
		r := &trace.Reservation{Name: fmt.Sprint("r", i), Created: opt.Of(Epoch),
			Start: end + d.between(0, Span/2), Nodes: d.hosts(4),
			Users: pick(d, "ann", "ann,bob", "-di"), Licenses: pick(d, "", "", "", "abc:2"),
			Flags: pick(d, "", "", "", "MAINT", "FLEX", "MAGNETIC", "ANY_NODES",
				"DAILY", "PURGE_COMP", "NO_HOLD_JOBS_AFTER", "REPLACE")}
		if r.Flags == "REPLACE" || d.oneIn(6) {
			r.Nodes, r.NodeCount = "", opt.Of(d.between(1, 2))
		} else if r.Flags == "MAINT" {
			r.Nodes = "ALL"
		}
		r.End = r.Start + d.between(300, 3000)
		d.Events = append(d.Events, r)
		d.reservations = append(d.reservations, r)
		end = r.End
	}
}

func (d *drawer) drawJobs() {
	count, submit := d.between(5, 50), int64(Epoch)
	// Most workloads lack each feature, so that the shortcuts for plain jobs are taken too.
	rarity := pick[int64](d, 6, 12, 40, 1000)
	wholeNodes, gap := d.oneIn(3), pick(d, 10, 60, Span/count)
	for int64(len(d.Jobs)) < count {
		submit += pick(d, 0, 1, d.between(0, gap), d.between(0, gap))
		job := d.job(submit, rarity)
		job.Exclusive = job.Exclusive || wholeNodes
		if len(d.Jobs) > 0 && d.oneIn(rarity) {
			job.Dependency = d.dependency()
		}
		switch {
		case d.oneIn(rarity):
			d.addArray(job)
		case d.oneIn(2 * rarity):
			d.addHet(job)
		default:
			d.add(job)
		}
	}
}

func (d *drawer) nextID() int64 { return int64(len(d.Jobs)) + 1 }

func (d *drawer) add(job trace.Job) {
	job.ID = d.nextID()
	d.Jobs = append(d.Jobs, job)
}

func (d *drawer) addArray(job trace.Job) {
	job.ArrayID, job.ArrayLimit = opt.Of(d.nextID()), d.maybe(2, 1, 3)
	for task := range d.between(2, 6) {
		job.ArrayTask, job.Duration = opt.Of(task), opt.Of(d.between(1, 900))
		d.add(job)
	}
}

func (d *drawer) addHet(job trace.Job) {
	job.HetID, job.TimeMin = opt.Of(d.nextID()), opt.Int{}
	for offset := range int64(2) {
		job.HetOffset = opt.Of(offset)
		d.add(job)
	}
}

func (d *drawer) job(submit, rarity int64) trace.Job {
	limit := 60 * pick(d, d.between(1, 10), d.between(1, 60))
	partitions := d.Machine.Partitions
	job := trace.Job{
		Submit:        submit,
		Name:          pick(d, "a", "b"),
		User:          pick(d, users...),
		QOS:           pick(d, qosNames...),
		Partition:     pick(d, partitions...).Name,
		TimeLimit:     opt.Of(limit),
		Duration:      opt.Of(d.between(0, limit*9/8)),
		ExitCode:      d.maybe(8, 1, 1),
		NoRequeue:     d.oneIn(rarity),
		Begin:         d.maybe(rarity, submit, submit+900),
		Cancel:        d.maybe(rarity, submit, submit+1800),
		Nice:          d.maybe(rarity, -100, 500),
		Held:          d.oneIn(8 * rarity),
		FixedPriority: d.maybe(4*rarity, 1, 5000),
		TimeMin:       d.maybe(rarity, 60, limit),
	}
	if d.oneIn(2 * rarity) {
		job.TimeLimit, job.TimeMin = opt.Int{}, opt.Int{}
	}
	if len(partitions) > 1 && d.oneIn(rarity) {
		job.Partition = "p0,p1"
	}
	if d.oneIn(rarity) {
		job.Licenses = fmt.Sprint("abc:", d.between(1, 3))
	}
	if len(d.reservations) > 0 && d.oneIn(6) {
		job.Reservation, job.User = pick(d, d.reservations...).Name, "ann"
	}
	d.shape(&job, rarity)
	return job
}

func (d *drawer) shape(job *trace.Job, rarity int64) {
	nodes := pick(d, 1, 1, d.between(1, 3), d.between(1, d.nodes))
	switch d.between(0, 3) {
	case 0:
		job.Tasks = opt.Of(d.between(1, nodes*d.smallest/2))
		job.CPUsPerTask = d.maybe(3, 2, 2)
	case 1:
		job.Nodes, job.TasksPerNode = opt.Of(nodes), opt.Of(d.between(1, d.smallest))
	case 2:
		job.Nodes, job.Tasks = opt.Of(nodes), opt.Of(d.between(nodes, nodes*d.smallest))
	default:
		job.Nodes, job.MaxNodes = opt.Of(nodes), d.maybe(rarity, nodes, nodes+2)
	}
	job.MemPerCPU = d.maybe(4, 100, 1500)
	if !job.MemPerCPU.IsSet() {
		job.MemPerNode = d.maybe(4, 0, 4000)
	}
	job.Exclusive, job.Contiguous = d.oneIn(6), d.oneIn(3*rarity)
	//nolint:gocritic // The cases look alike, but each is a new draw.
	switch {
	case d.oneIn(rarity):
		job.Gres = pick(d, "gpu:1", "gpu:2", "gpu:a:1")
	case d.oneIn(2 * rarity):
		job.GPUs = opt.Of(d.between(nodes, 2*nodes))
	case d.oneIn(rarity):
		job.Constraint = pick(d, "fast", "fast|big", "fast&big", "[fast|big]", "fast*1")
	case d.oneIn(2 * rarity):
		job.RequiredNodes = d.hosts(1)
	case d.oneIn(2 * rarity):
		job.ExcludedNodes = d.hosts(2)
	}
}

func (d *drawer) dependency() string {
	var conditions []string
	for range pick(d, 1, 1, 2) {
		target := pick(d, d.Jobs[max(len(d.Jobs)-8, 0):]...)
		form := pick(d, "after:%d", "after:%d+2", "afterany:%d", "afterok:%d", "afternotok:%d", "aftercorr:%d")
		conditions = append(conditions, fmt.Sprintf(form, target.ArrayID.Or(target.ID)))
	}
	if d.oneIn(5) {
		return "singleton"
	}
	return strings.Join(conditions, pick(d, ",", "?"))
}
