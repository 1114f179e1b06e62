package history

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// ClockSlack is how many seconds apart Slurm may stamp two things that happened together.
const ClockSlack = 2

// Converter makes jobs of rows, and says what it had to infer. The zero value is ready to use.
//
// A request starts from the submit line. The columns correct it, because the line lacks the script's
// #SBATCH options and any later change. Then it is held against what the job was really given:
// where the two cannot be reconciled, the job asks for what it held.
type Converter struct {
	Site    *Site          // Nil where the machine is not known.
	Zone    *time.Location // Of the times in submit lines; nil is the local one.
	Remarks *remark.Log

	seen      trace.IDSet
	throttles map[int64]int64 // By array. Only the array's own row, which comes first, has it.
	widest    widest
	gres      Memo[[]cluster.Resource]
	line      parsedLine
}

// parsedLine is the latest submit line, which the tasks of an array share.
type parsedLine struct {
	text    string
	options trace.Job
	ignored []string
	unread  bool
}

func (c *Converter) count(what string) { c.Remarks.Count(1, "job", what) }

// Job makes the job of some rows, first to last.
func (c *Converter) Job(job *trace.Job, rows ...*Row) {
	trimResized(rows)
	rows = c.restoreRestarts(rows)
	first, last := rows[0], rows[len(rows)-1]
	sized := requestRow(rows)
	c.setOptions(job, sized, first.Submit.Or(0))
	c.setNames(job, sized)
	c.setGroups(job, last)
	c.setShape(job, sized)
	if !last.Current {
		c.setEligibility(job, first)
	}
	c.setOutcome(job, rows)
	c.seen.Add(job.ID)
	c.seen.Add(job.ArrayID.Or(job.ID))
}

// trimResized makes each later size of a run start where the one before it ended.
// Slurm gives its row the start of the whole run.
func trimResized(rows []*Row) {
	for i, row := range rows[1:] {
		resized := rows[i].End.Or(0)
		if early := resized - row.Start.Or(resized); rows[i].State == trace.Resizing && early > 0 {
			row.Start = opt.Of(min(resized, row.End.Or(resized)))
			if elapsed, known := row.Elapsed.Get(); known {
				row.Elapsed = opt.Of(max(elapsed-early, 0))
			}
		}
	}
}

// restoreRestarts puts back what accounting loses of a job that shrank and was requeued. It restarts at its first size,
// but Slurm keeps the time of the resize, and so writes no row until the next one (as_mysql_job_start).
func (c *Converter) restoreRestarts(rows []*Row) []*Row {
	resized := slices.IndexFunc(rows, func(row *Row) bool { return row.State == trace.Resizing })
	for i := resized + 2; resized >= 0 && i < len(rows); i++ {
		whole, before, row := rows[resized], rows[i-1], rows[i]
		if before.State == trace.Resizing || !row.Ran() || row.Allocated.Nodes.Or(0) >= whole.Allocated.Nodes.Or(0) {
			continue
		}
		c.count("requeued after a resize, of which Slurm loses the restart; taken to have run as before until it shrank again")
		lost := *whole
		lost.Start = opt.Of(max(row.Submit.Or(0)-whole.runTime(), before.End.Or(0)))
		lost.End = row.Submit
		lost.Eligible, lost.Elapsed, lost.Suspended = before.End, opt.Int{}, opt.Int{}
		lost.CPUMicroseconds, lost.Energy = opt.Int{}, opt.Int{}
		rows = slices.Insert(slices.Clone(rows), i, &lost)
		trimResized(rows[i : i+2])
	}
	return rows
}

// requestRow picks the row that shows the request: that of the last run, unless a resize has changed it by then.
func requestRow(rows []*Row) *Row {
	picked := rows[len(rows)-1]
	for _, row := range rows {
		if row.Ran() {
			picked = row
		}
		if row.State == trace.Resizing {
			break
		}
	}
	return picked
}

// setOptions takes the whole request from the options, so that no field needs naming here.
func (c *Converter) setOptions(job *trace.Job, row *Row, submit int64) {
	switch line := row.ownLine(); {
	case row.Options != nil:
		*job = *row.Options
	case strings.Contains(line, " -"):
		*job = *c.parseLine(line, row.Name, submit)
	default:
		*job = trace.Job{}
	}
	job.Submit, job.Origin = submit, row.Origin
}

// ownLine returns the part of a heterogeneous job's submit line that is the component's.
func (r *Row) ownLine() string {
	if r.HetOffset.Or(0) == 0 {
		return r.SubmitLine
	}
	parts := strings.Split(r.SubmitLine, " : ")
	if offset := r.HetOffset.Or(0); offset < int64(len(parts)) {
		return "sbatch " + parts[offset]
	}
	return ""
}

func (c *Converter) parseLine(text, name string, submit int64) *trace.Job {
	line := &c.line
	timed := line.options.Begin.IsSet() || line.options.Deadline.IsSet()
	if text != line.text || timed && submit != line.options.Submit {
		line.text, line.options = text, trace.Job{Name: name, Submit: submit}
		ignored, err := sbatch.ApplySubmitLine(&line.options, text, cmp.Or(c.Zone, time.Local))
		line.ignored, line.unread = ignored, err != nil
	}
	if line.unread {
		c.count("submitted with an option whose value cannot be read; the rest is kept")
	}
	for _, option := range line.ignored {
		c.count("submitted with " + option + ", which is not modelled")
	}
	return &line.options
}

func (c *Converter) setNames(job *trace.Job, row *Row) {
	job.ID, job.Name, job.User = row.number(), row.Name, row.User
	job.Account = cmp.Or(row.Account, job.Account)
	if !isListed(row.Partition, job.Partition) || !c.Site.hasPartitions(job.Partition) {
		job.Partition = cmp.Or(row.Partition, job.Partition)
	}
	job.QOS = cmp.Or(row.RequestedQOS, job.QOS)
	if !isListed(row.QOS, job.QOS) {
		job.QOS = cmp.Or(row.QOS, job.QOS)
	}
	// Under --time-min the column has the limit that was granted.
	if row.TimeLimit.IsSet() && (!job.TimeMin.IsSet() || job.TimeLimit.Or(0) < row.TimeLimit.Or(0)) {
		job.TimeLimit = row.TimeLimit
	}
	// Once a job has started on its preferred nodes, the column shows the preference.
	if row.Constraint != job.Prefer {
		job.Constraint = cmp.Or(row.Constraint, job.Constraint)
	}
	// A list of TRES has only the licenses that the site accounts for, and no alternatives.
	if job.Licenses == "" || strings.Contains(row.Requested.Licenses, "|") {
		job.Licenses = cmp.Or(row.Requested.Licenses, row.Allocated.Licenses)
	}
	job.Dependency = cmp.Or(row.Dependency, job.Dependency)
	job.Exclusive = job.Exclusive || row.Exclusive
	job.Oversubscribe = job.Oversubscribe || row.Oversubscribe
	job.RequiredNodes, job.ExcludedNodes = c.Site.existing(job.RequiredNodes), c.Site.existing(job.ExcludedNodes)
	job.Reservation = cmp.Or(row.Reservation, job.Reservation)
	if job.Reservation != "" && c.Site.lacksReservation(job.Reservation) {
		c.count("in a reservation that accounting no longer has; taken as an ordinary one")
		job.Reservation = ""
	}
}

func isListed(word, list string) bool {
	return word == list || strings.Contains(list, ",") && slices.Contains(strings.Split(list, ","), word)
}

func (c *Converter) setGroups(job *trace.Job, row *Row) {
	job.HetID, job.HetOffset = row.HetID, row.HetOffset
	job.ArrayID, job.ArrayTask = row.ArrayID, row.ArrayTask
	array, inArray := row.ArrayID.Get()
	if !inArray {
		job.ArrayLimit = opt.Int{}
		return
	}
	if limit, throttled := row.ArrayLimit.Get(); throttled {
		if c.throttles == nil {
			c.throttles = map[int64]int64{}
		}
		c.throttles[array] = limit
	} else if row.ID == row.ArrayID {
		delete(c.throttles, array) // Slurm may have given the id out again.
	}
	job.ArrayLimit = cmp.Or(opt.Positive(c.throttles[array]), job.ArrayLimit)
}

// setEligibility keeps the cause of a job's late eligibility where the trace can replay it, and else only its time.
func (c *Converter) setEligibility(job *trace.Job, first *Row) {
	eligible, known := first.Eligible.Get()
	explained := c.waitsForKnownJob(job) || job.ArrayLimit.IsSet() || c.Site.opensAt(job.Reservation, eligible)
	lingered := first.End.Or(units.MaxTime) > job.Submit+ClockSlack
	switch {
	case first.NeverEligible && !first.Ran() && lingered && !explained && !job.Begin.IsSet():
		if !job.Held {
			c.count("never became eligible, for a cause that is not recorded; marked as held")
		}
		job.Held = true
	case !known:
		job.Held = job.Held && !first.Ran()
	case explained && !job.Held:
		if job.Begin.Or(0) > eligible { // The line's own time may be in another zone.
			job.Begin = first.Eligible
		}
	case eligible > job.Submit+ClockSlack:
		if !job.Begin.IsSet() {
			c.count("became eligible late, for a cause that the trace cannot replay; that time is kept as begin")
		}
		job.Begin, job.Held = first.Eligible, false
		if first.Ran() {
			job.Begin = opt.Of(min(eligible, first.Start.Or(0)))
		}
	default:
		job.Begin, job.Held = opt.Int{}, false
	}
}

// waitsForKnownJob reports whether a job's dependency names anything in the trace.
func (c *Converter) waitsForKnownJob(job *trace.Job) bool {
	if job.Dependency == "" {
		return false
	}
	dependency, _ := depend.Parse(job.Dependency) // One that cannot be read names nothing.
	return slices.ContainsFunc(dependency.Conditions, func(condition depend.Condition) bool {
		return condition.Kind == depend.Singleton || c.seen.Has(condition.Target)
	})
}
