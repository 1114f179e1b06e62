package merge

import (
	"errors"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Renumber passes a job's id, its array's, its heterogeneous job's and the targets of its
// dependency through change. A job whose id changes keeps its first one as source_id.
func Renumber(job *trace.Job, change func(id int64) int64) {
	setID(job, change(job.ID))
	for _, group := range groupsOf(job) {
		if id, set := group.Get(); set {
			*group = opt.Of(change(id))
		}
	}
	retarget(job, change)
}

func groupsOf(job *trace.Job) [2]*opt.Int { return [2]*opt.Int{&job.ArrayID, &job.HetID} }

func setID(job *trace.Job, id int64) {
	if id != job.ID && !job.SourceID.IsSet() {
		job.SourceID = opt.Of(job.ID)
	}
	job.ID = id
}

// retarget leaves alone a dependency that cannot be parsed: whoever needs it will report it.
func retarget(job *trace.Job, change func(int64) int64) {
	if job.Dependency == "" {
		return
	}
	dependency, err := depend.Parse(job.Dependency)
	changed := false
	for i, condition := range dependency.Conditions {
		if condition.Kind != depend.Singleton {
			dependency.Conditions[i].Target = change(condition.Target)
			changed = changed || dependency.Conditions[i].Target != condition.Target
		}
	}
	if err == nil && changed {
		job.Dependency = dependency.String()
	}
}

// numbering sees each trace twice: note learns its ids, and rewrite changes those that must change.
type numbering struct {
	used    trace.IDSet // By the records passed on.
	groups  trace.IDSet // Array and heterogeneous ids of the earlier traces.
	earlier int64       // Above every number in the earlier traces.
	own     ownNumbers
}

// ownNumbers is what is known of the current trace, in its own numbers.
type ownNumbers struct {
	next    int64 // Above every number in it.
	clashes bool
	offset  int64
	// submitted holds when each array or heterogeneous job was submitted, to tell a recycled id from a second task.
	submitted       map[int64]int64
	renamed         map[int64]int64 // The latest holder of each repeated id.
	regrouped       map[int64]int64
	moved, repeated int64
}

func (n *numbering) hasEarlier() bool { return n.earlier > 0 }

// note learns a job's numbers, and reports whether the job can be passed on as it is.
func (n *numbering) note(job *trace.Job, holding bool) bool {
	own := &n.own
	own.next = max(own.next, job.ID+1)
	retarget(job, func(target int64) int64 {
		own.next = max(own.next, target+1)
		return target
	})
	for _, group := range groupsOf(job) {
		if id, set := group.Get(); set {
			own.next = max(own.next, id+1)
			own.clashes = own.clashes || n.hasEarlier() && n.groups.Has(id)
			if _, known := own.submitted[id]; !known {
				own.submitted = with(own.submitted, id, job.Submit)
			}
		}
	}
	if n.hasEarlier() {
		own.clashes = own.clashes || n.used.Has(job.ID)
		return false
	}
	return !holding && n.used.Add(job.ID)
}

func with(m map[int64]int64, key, value int64) map[int64]int64 {
	if m == nil {
		m = map[int64]int64{}
	}
	m[key] = value
	return m
}

// chooseOffset picks the trace's offset, once all of it has been noted.
func (n *numbering) chooseOffset() error {
	own := &n.own
	if !own.clashes {
		own.next = max(own.next, n.earlier)
		return nil
	}
	step := int64(10)
	for step < own.next && step < codec.MaxInteger/100 {
		step *= 10
	}
	own.offset = ceil.To(n.earlier, step)
	if own.offset+own.next > codec.MaxInteger {
		return errors.New("the traces share job ids that are too large to be moved apart")
	}
	return nil
}

func (n *numbering) rewrite(record trace.Record) {
	job, isJob := record.(*trace.Job)
	if !isJob {
		n.rewriteReference(record)
		return
	}
	own := &n.own
	retarget(job, own.target)
	id := job.ID + own.offset
	repeated := !n.used.Add(id)
	if repeated {
		id = own.fresh()
		n.used.Add(id)
		own.renamed = with(own.renamed, job.ID, id)
		own.repeated++
	} else if own.offset > 0 {
		own.moved++
	}
	for _, group := range groupsOf(job) {
		if old, set := group.Get(); set {
			*group = opt.Of(own.group(old, job, id, repeated))
		}
	}
	setID(job, id)
}

func (o *ownNumbers) fresh() int64 {
	o.next++
	return o.next - 1 + o.offset
}

// group returns the new id of a job's array or heterogeneous job. A repeated job that was
// submitted at another time than its group belongs to a new group with a recycled id.
func (o *ownNumbers) group(old int64, job *trace.Job, id int64, repeated bool) int64 {
	if repeated && o.submitted[old] != job.Submit {
		if old != job.ID {
			id = o.fresh()
		}
		o.submitted[old] = job.Submit
		o.regrouped = with(o.regrouped, old, id)
	}
	if renamed, found := o.regrouped[old]; found {
		return renamed
	}
	return old + o.offset
}

// target follows a reference to the latest holder of a number, an array before a job.
func (o *ownNumbers) target(old int64) int64 {
	names := o.renamed
	if _, isGroup := o.submitted[old]; isGroup {
		names = o.regrouped
	}
	if id, found := names[old]; found {
		return id
	}
	return old + o.offset
}

// rewriteReference changes the job that a measurement or an event speaks of.
func (n *numbering) rewriteReference(record trace.Record) {
	if n.own.offset == 0 && n.own.renamed == nil {
		return
	}
	fields := schema.Fields(record)
	if i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == "job" && f.Kind == schema.KindInt }); i >= 0 {
		if id, set := fields[i].Int(record).Get(); set {
			fields[i].SetInt(record, n.own.target(id))
		}
	}
}

func (n *numbering) endPart(remarks *remark.Log) {
	own := &n.own
	remarks.Count(own.moved, "job", "renumbered, because ids clash with an earlier trace's; source_id keeps the old id")
	remarks.Count(own.repeated, "job", "given a new id, because an earlier job has the same; source_id keeps the old id")
	for id := range own.submitted {
		n.groups.Add(id + own.offset)
	}
	n.earlier = max(n.earlier, own.next+own.offset)
	n.own = ownNumbers{}
}
