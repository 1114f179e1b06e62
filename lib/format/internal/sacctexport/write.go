// Package sacctexport writes a trace as sacct would print it.
package sacctexport

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/loss"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	exportHeader = "JobID|JobIDRaw|JobName|User|Account|Partition|QOS|Submit|Eligible|Start|End|Elapsed|Suspended|Timelimit|State|" +
		"ExitCode|Reason|Flags|Priority|ReqCPUS|ReqMem|ReqTRES|NCPUS|NNodes|AllocTRES|NodeList|Constraints|Reservation|TotalCPU|MaxRSS|ConsumedEnergyRaw\n"
	heldFields = `id name user account partition qos submit begin cancel duration duration_is time_limit nodes tasks cpus_per_task
		mem_per_node mem_per_cpu gres gpus constraint licenses reservation array_id array_task het_id het_offset exit_code cpu_seconds
		peak_memory eligible start end state reason nodelist restarts suspended priority backfilled alloc attempts simulated
		resizes resized energy_joules gpu_type`
)

type exporter struct {
	foreign.ExportOptions
	out  *bufio.Writer
	lost *loss.Tally
}

// New returns an exporter of what sacct --parsable2 --duplicates --allocations prints.
func New(out io.Writer, options foreign.ExportOptions) foreign.Exporter {
	e := &exporter{ExportOptions: options, out: bufio.NewWriter(out), lost: loss.New("sacct's output", heldFields, "")}
	_, _ = e.out.WriteString(exportHeader) // Close reports a failure.
	return e
}

// Write gives each attempt a row, which is submitted when the one before it ends.
func (e *exporter) Write(record trace.Record) error {
	job, isJob := record.(*trace.Job)
	if !isJob {
		e.lost.Record(record)
		return nil
	}
	e.lost.Job(job)
	if !job.HasOutcome() {
		e.Remarks.Count(1, "job", "without an outcome, so written as PENDING, with no run time; simrun gives it one")
	}
	if job.State == trace.Rejected {
		e.Remarks.Count(1, "job", "rejected, which sacct has no state for; written as CANCELLED")
	}
	submit := job.Submit
	for _, attempt := range job.Attempts {
		earlier := *job
		earlier.Use, earlier.ExitCode = trace.Use{}, opt.Int{}
		earlier.Outcome = trace.Outcome{
			Start: opt.Of(attempt.Start), End: opt.Of(attempt.End), State: cmp.Or(attempt.State, trace.Requeued),
			Nodelist: attempt.Nodelist, Suspended: attempt.Suspended, Alloc: attempt.Alloc, Resized: attempt.Resized,
		}
		if err := e.writeRun(&earlier, submit); err != nil {
			return err
		}
		submit = max(attempt.End, submit+1)
	}
	return e.writeRun(job, submit)
}

// writeRun gives each size of an attempt a row. As in Slurm, a later one is submitted when it starts.
func (e *exporter) writeRun(job *trace.Job, submit int64) error {
	if len(job.Resized) == 0 {
		return e.writeRow(job, submit)
	}
	run := job.LastAttempt(units.MaxTime)
	for size := range run.Sizes() {
		part := *job
		part.Start = opt.Of(size.Start)
		part.Nodelist = size.Nodelist
		part.Suspended = size.Suspended
		part.Alloc = size.Alloc
		part.Duration = opt.Positive(job.Duration.Or(0) - size.Start + run.Start)
		if size.State == trace.Resizing {
			part.End = opt.Of(size.End)
			part.State = size.State
			part.Use = trace.Use{}
			part.ExitCode = opt.Int{}
		}
		if err := e.writeRow(&part, submit); err != nil {
			return err
		}
		submit = size.End
	}
	return nil
}

func (e *exporter) writeRow(job *trace.Job, submit int64) error {
	cpus, nodes := job.CPUs(), cmp.Or(job.Alloc.Nodes, job.Nodes)
	nodelist, allocated, flags, limit := history.NoNodes, "", "", "Partition_Limit"
	if job.Start.IsSet() {
		nodelist = job.Nodelist
		allocated = tresList(cpus, nodes, job.Alloc.Memory, job.Alloc.Gres, 1, job.Licenses)
	}
	if job.Backfilled {
		flags = "SchedBackfill"
	}
	if seconds, limited := job.TimeLimit.Get(); seconds > 0 {
		limit = units.FormatSpan(seconds)
	} else if limited {
		limit = "UNLIMITED"
	}
	eligible := cmp.Or(job.Eligible, opt.Of(max(submit, job.Begin.Or(0))))
	if job.Held && !job.Start.IsSet() {
		eligible = job.Eligible
	}
	memory, memoryCell := requestedMemory(job)
	cells := []string{
		labelOf(job), strconv.FormatInt(job.ID, 10), e.text(job.Name), e.word(job.User), e.word(job.Account),
		e.word(cmp.Or(job.Alloc.Partition, job.Partition)), e.word(cmp.Or(job.Alloc.QOS, job.QOS)),
		e.time(opt.Of(submit)), e.time(eligible), e.time(job.Start), e.time(job.End),
		units.FormatSpan(elapsedOf(job)), units.FormatSpan(job.Suspended.Or(0)), limit, e.word(string(stateOf(job))),
		fmt.Sprintf("%d:0", max(job.ExitCode.Or(0), -job.ExitCode.Or(0))),
		e.word(cmp.Or(job.Reason, "None")), flags, job.Priority.String(),
		strconv.FormatInt(job.RequestedCPUs(), 10), memoryCell, e.word(requestedTRES(job, memory)),
		strconv.FormatInt(cpus, 10), nodes.String(), e.word(allocated),
		e.word(nodelist), e.text(job.Constraint), e.word(job.Reservation),
		cpuTimeOf(job), memoryOf(job.PeakMemory), job.Energy.String(),
	}
	_, err := e.out.WriteString(strings.Join(cells, "|") + "\n")
	return err
}

func labelOf(job *trace.Job) string {
	switch {
	case job.ArrayID.IsSet() && job.ArrayTask.IsSet():
		return job.ArrayID.String() + "_" + job.ArrayTask.String()
	case job.HetID.IsSet() && job.HetOffset.IsSet():
		return job.HetID.String() + "+" + job.HetOffset.String()
	}
	return strconv.FormatInt(job.ID, 10)
}

func stateOf(job *trace.Job) trace.State {
	switch {
	case job.State == trace.Rejected:
		return trace.Cancelled
	case !job.HasOutcome():
		return trace.Pending
	}
	return job.State
}

func elapsedOf(job *trace.Job) int64 {
	start, started := job.Start.Get()
	if end, ended := job.End.Get(); started && ended {
		return max(end-start-job.Suspended.Or(0), 0)
	} else if started && job.DurationIs == trace.AtLeast {
		return job.Duration.Or(0)
	}
	return 0
}

// requestedMemory returns the total, and ReqMem in the older spelling, which says what was asked for.
func requestedMemory(job *trace.Job) (total opt.Int, cell string) {
	if each, set := job.MemPerCPU.Get(); set {
		return opt.Positive(int64(min(float64(each)*float64(job.RequestedCPUs()),
			units.MaxMemory))), memoryOf(job.MemPerCPU) + "c"
	}
	if each, set := job.MemPerNode.Get(); set {
		return opt.Positive(int64(min(float64(each)*float64(job.Nodes.Or(1)), units.MaxMemory))), memoryOf(job.MemPerNode) + "n"
	}
	return opt.Int{}, ""
}

func memoryOf(mib opt.Int) string {
	if !mib.IsSet() {
		return ""
	}
	return units.FormatMemory(mib.Or(0))
}

func cpuTimeOf(job *trace.Job) string {
	milliseconds := int64(job.CPUSeconds.Or(0)*1000 + 0.5)
	if milliseconds%1000 == 0 {
		return units.FormatSpan(milliseconds / 1000)
	}
	return fmt.Sprintf("%s.%03d", strings.TrimPrefix(units.FormatSpan(milliseconds/1000), "00:"), milliseconds%1000)
}

func requestedTRES(job *trace.Job, memory opt.Int) string {
	nodes := max(job.Nodes.Or(1), 1)
	if gpus := job.RequestedGPUs(); gpus > 0 && job.Gres == "" {
		total := cluster.Resource{Name: "gpu", Type: job.GPUType, Count: gpus}
		return tresList(job.RequestedCPUs(), opt.Of(nodes), memory, total.String(), 1, job.Licenses)
	}
	return tresList(job.RequestedCPUs(), opt.Of(nodes), memory, job.Gres, nodes, job.Licenses)
}

func tresList(cpus int64, nodes, memory opt.Int, gres string, times int64, licenses string) string {
	amounts := cluster.TRES{"cpu": cpus}
	if nodes.IsSet() {
		amounts["node"] = nodes.Or(0)
	}
	resources, _ := cluster.ParseResources(gres) // A list that Slurm would not take has no TRES.
	for _, r := range resources {
		amounts["gres/"+r.Name] += r.Count * times
		if r.Type != "" {
			amounts["gres/"+r.Name+":"+r.Type] += r.Count * times
		}
	}
	resources, _ = cluster.ParseResources(licenses)
	for _, r := range resources {
		amounts["license/"+r.Name] += r.Count
	}
	if !memory.IsSet() {
		return slurmconf.FormatTRES(amounts)
	}
	amounts["mem"] = 0
	return strings.Replace(slurmconf.FormatTRES(amounts), ",mem=0", ",mem="+memoryOf(memory), 1)
}

func (e *exporter) time(at opt.Int) string {
	if !at.IsSet() {
		return "Unknown"
	}
	return units.FormatTime(at.Or(0), e.Zone)
}

// text keeps a row on one line. A | stays, as it does in sacct's own output.
func (e *exporter) text(value string) string {
	safe := remark.Printable(value)
	if safe != value {
		e.Remarks.Count(1, "text", "line breaks and other control characters are written as escapes")
	}
	return safe
}

// word is text for a column in which no reader expects a |.
func (e *exporter) word(value string) string {
	if strings.Contains(value, "|") {
		e.Remarks.Count(1, "name", "| is written as _")
	}
	return e.text(strings.ReplaceAll(value, "|", "_"))
}

func (e *exporter) Close() error {
	e.lost.Report(e.Remarks)
	return e.out.Flush()
}
