package history

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/base/spill"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// A row continues the one before it, with the same id and user, if it was submitted at most this long
// after that one's end: longer where that end was one from which Slurm requeues.
const (
	requeueGap = units.Day
	rerunGap   = 10 * units.Minute
)

// sortBudget is small, because a buffer that is reused costs less than one that grows.
const sortBudget = 1 << 20

// Assembler takes rows in any order and makes one job of all the rows of each: repeats, requeues and resizes.
// The zero value is ready to use.
type Assembler struct {
	Converter
	// Cluster, if set, is the only one whose rows are wanted.
	Cluster string
	// Complete means that no row of a job is missing, so that one whose last row was requeued still waits.
	Complete bool
	// Wanted, if set, picks the jobs by their first submission and their end, which is 0 while they last.
	Wanted func(submit, end int64) bool
	// Latest is the last moment of the history, and NextID lies above all its ids. Rows raise both.
	Latest, NextID int64

	sorter       spill.Sorter
	buffer       []byte
	clusters     []string
	rows, others int64
	runaways     []string
}

// Add keeps a row that has passed its Check.
func (a *Assembler) Add(row *Row) error {
	const maxClusters = 100
	if row.Cluster != "" && !slices.Contains(a.clusters, row.Cluster) && len(a.clusters) < maxClusters {
		a.clusters = append(a.clusters, row.Cluster)
	}
	if a.Cluster != "" && row.Cluster != a.Cluster {
		a.others++
		return nil
	}
	a.rows++
	a.NextID = max(a.NextID, row.number()+1, row.ArrayID.Or(0)+1, row.HetID.Or(0)+1)
	a.Latest = max(a.Latest, row.Submit.Or(0), row.End.Or(0))
	if a.Site == nil {
		a.widest.observe(row)
	}
	return a.keep(row, row.Start.Or(0))
}

// AddUse keeps what some steps used, for the row with that id and submit time.
func (a *Assembler) AddUse(id, submit int64, use Use) error {
	row := Row{ID: opt.Of(id), Submit: opt.Of(submit), onlyUse: true}
	row.SetUse(use, nil)
	return a.keep(&row, math.MaxInt64)
}

func (a *Assembler) keep(row *Row, start int64) error {
	a.buffer = a.buffer[:0]
	for _, part := range [...]int64{row.number(), row.member(), row.Submit.Or(0), start} {
		a.buffer = spill.Key(a.buffer, part)
	}
	keySize := len(a.buffer)
	a.buffer = row.pack(a.buffer)
	a.sorter.Budget = sortBudget
	return a.sorter.Add(a.buffer[:keySize], a.buffer[keySize:])
}

// Finish writes the jobs, with unique ids and in no order of time.
func (a *Assembler) Finish(out trace.Sink) error {
	if a.Cluster != "" && a.rows == 0 && a.others > 0 {
		return fmt.Errorf("no job is of the cluster %q; the input names %s", a.Cluster, remark.List(a.clusters))
	}
	if a.Cluster == "" && len(a.clusters) > 1 {
		a.Remarks.Sayf("the jobs are of several clusters (%s) and are all in one trace; --cluster picks one",
			remark.List(a.clusters))
	}
	a.Remarks.Count(a.others, "row", "left out, being of another cluster")
	writer := jobWriter{out: out, nextID: a.NextID, remarks: a.Remarks, superseded: map[taskKey]bool{}}
	defer writer.lastTasks.Close()
	var job trace.Job
	err := a.eachJob(func(rows []*Row) error {
		if last := rows[len(rows)-1]; a.Complete && last.State == trace.Requeued && last.End.IsSet() {
			rows = append(rows, last.waitingAgain())
		}
		if !a.belongs(rows[0], rows[len(rows)-1]) {
			return nil
		}
		a.Job(&job, rows...)
		if len(job.Attempts) > 0 {
			a.count("requeued; each is one job with its earlier attempts")
		}
		return writer.write(&job, rows[len(rows)-1])
	})
	if err != nil {
		return err
	}
	if n := int64(len(a.runaways)); n > 0 {
		a.Remarks.Sayf("%s left out, whose end was never recorded (see `sacctmgr show runawayjobs`): %s",
			remark.Plural(n, "runaway job"), remark.List(a.runaways))
	}
	return writer.finish()
}

// Close releases the temporary space.
func (a *Assembler) Close() { a.sorter.Close() }

// eachJob calls visit with the rows of each job. They are valid only during the call.
func (a *Assembler) eachJob(visit func(rows []*Row) error) error {
	var rows []*Row
	next := new(Row)
	for {
		data, err := a.sorter.Next()
		switch {
		case errors.Is(err, io.EOF) && len(rows) > 0:
			return visit(rows)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		next.unpack(data)
		switch {
		case len(rows) > 0 && a.absorb(rows[len(rows)-1], next), next.onlyUse:
		case len(rows) == 0 || continues(rows[len(rows)-1], next):
			rows = append(rows, next)
			next = new(Row)
		default:
			if err := visit(rows); err != nil {
				return err
			}
			rows, rows[0], next = rows[:1], next, rows[0]
		}
	}
}

// belongs reports whether a job is part of the history.
func (a *Assembler) belongs(first, last *Row) bool {
	switch {
	case a.Wanted != nil && !a.Wanted(first.Submit.Or(0), last.End.Or(0)):
	case last.State == trace.Revoked:
		a.count("left out, for running on another cluster of the federation")
	case last.IsRunaway(a.Latest, a.Site.overtime()):
		a.runaways = append(a.runaways, strconv.FormatInt(last.number(), 10))
	case last.unfinished() && last.TimeLimit.Or(0) > 0 && last.isOverdue(last.Elapsed.Or(0), a.Site.overtime()):
		// The history ends too early to show that the job is a runaway, but the time at which it was printed does.
		a.count("shown as running long past its time limit; taken to have run for its limit")
		last.Elapsed = last.TimeLimit
		return true
	default:
		return true
	}
	return false
}

func sameJob(a, b *Row) bool {
	return a.number() == b.number() && a.member() == b.member() && a.User == b.User && a.Cluster == b.Cluster
}

// absorb folds a row into the one before it, if both tell of the same attempt.
func (a *Assembler) absorb(before, row *Row) bool {
	switch {
	case before.Submit != row.Submit:
		return false
	case row.onlyUse && before.ID == row.ID:
		before.CPUMicroseconds = opt.Positive(min(before.CPUMicroseconds.Or(0)+row.CPUMicroseconds.Or(0), maxMicroseconds))
		before.PeakMemory = opt.Positive(max(before.PeakMemory.Or(0), row.PeakMemory.Or(0)))
		return true
	case !sameJob(before, row):
		return false
	case before.unfinished() && before.Ran() && row.Ran() && before.Start != row.Start, isCutBetween(before, row):
		joinTruncated(before, row)
	case before.unfinished() && knowsMore(row, before):
		*before, *row = *row, *before
	case before.unfinished(), row.unfinished():
	case before.Start != row.Start, before.End != row.End, before.ArrayTask != row.ArrayTask, before.ArrayTasks != row.ArrayTasks:
		return false
	}
	before.addUse(row)
	a.Remarks.Count(1, "row", "a repeat of the same attempt of a job, and joined with it")
	return true
}

// knowsMore reports whether a row was written later than an unfinished one of the same attempt.
func knowsMore(row, unfinished *Row) bool {
	return !row.unfinished() || !unfinished.Ran() || row.Ran() && row.Elapsed.Or(0) >= unfinished.Elapsed.Or(0)
}

// isCutBetween reports whether two rows are pieces of one run that both show its final state, and meet where a window may end.
func isCutBetween(before, row *Row) bool {
	const quarterHour = 15 * units.Minute // Every zone's midnight is on one.
	cut := row.Start.Or(-1)
	meet := cut%quarterHour == 0 && cut > before.Start.Or(cut) && cut-before.End.Or(0) <= 1 && cut >= before.End.Or(0)
	return meet && before.State == row.State && row.State != trace.Resizing && before.Nodelist == row.Nodelist && before.ArrayTask == row.ArrayTask
}

// joinTruncated mends a run that sacct --truncate has cut at the edge of a window.
func joinTruncated(before, later *Row) {
	start := before.Start
	*before, *later = *later, *before
	if elapsed, known := before.Elapsed.Get(); known {
		before.Elapsed = opt.Of(elapsed + before.Start.Or(0) - start.Or(0))
	}
	before.Start = start
}

func continues(before, row *Row) bool {
	gap := int64(rerunGap)
	switch before.State {
	case trace.Requeued, trace.Preempted, trace.NodeFail, trace.BootFail, trace.Resizing:
		gap = requeueGap
	default:
		if row.Submit == before.Submit {
			return false
		}
	}
	return sameJob(before, row) && before.End.IsSet() && row.Submit.Or(0) <= before.End.Or(0)+gap
}

// waitingAgain returns the row that Slurm will write for a requeued job once it is eligible.
func (r *Row) waitingAgain() *Row {
	next := *r
	next.Submit = r.End
	next.State = trace.Pending
	next.Nodelist = NoNodes
	next.NeverEligible = true
	next.Eligible = opt.Int{}
	next.Start = opt.Int{}
	next.End = opt.Int{}
	next.Elapsed = opt.Int{}
	next.Energy = opt.Int{}
	return &next
}
