package bsc

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/loss"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	defaultLayout = 2256
	heldFields    = "id source_id user account partition qos submit duration time_limit nodes tasks cpus_per_task tasks_per_node reservation dependency"
	extendedHolds = " mem_per_node mem_per_cpu exclusive"
)

type exporter struct {
	options foreign.ExportOptions
	layout
	out    *bufio.Writer
	data   []byte
	lost   *loss.Tally
	latest int64
	// originals holds the first id of each job that was renumbered only because its file repeats ids.
	originals map[int64]int64
}

// NewExporter returns an exporter of binary records.
func NewExporter(out io.Writer, options foreign.ExportOptions) (foreign.Exporter, error) {
	if t := options.TasksAre; t != "" && t != countsTasks && t != countsNodes {
		return nil, fmt.Errorf("--tasks-are: %q is not tasks or nodes", t)
	}
	if u := options.LimitUnit; u != "" && u != tabular.Seconds && u != tabular.Minutes {
		return nil, fmt.Errorf("--limit-unit: %q is not seconds or minutes", u)
	}
	e := &exporter{options: options, out: bufio.NewWriter(out), originals: map[int64]int64{}}
	return e, e.configure(nil)
}

// configure starts from the options under which the trace was imported, unless another layout is wanted.
func (e *exporter) configure(imported []string) (err error) {
	was := map[string]string{}
	for _, option := range imported {
		name, value, _ := strings.Cut(option, "=")
		was[name] = value
	}
	size, _ := strconv.Atoi(was["layout"]) // Absent is 0.
	if e.layout, err = layoutOf(cmp.Or(e.options.Layout, size, defaultLayout)); err != nil {
		return err
	}
	if e.size == size {
		e.choose(was["tasks_are"], was["limit_unit"])
	}
	e.choose(e.options.TasksAre, e.options.LimitUnit)
	held := heldFields
	if e.extended {
		held += extendedHolds
	}
	e.data = make([]byte, e.size)
	e.lost = loss.New(fmt.Sprintf("a BSC trace of %d-byte records", e.size), held, keptMember)
	return nil
}

func (e *exporter) Write(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		return e.writeJob(*r)
	case *trace.Header:
		if r.Source == "bsc" {
			return e.configure(r.Options)
		}
	}
	e.lost.Record(record)
	return nil
}

func (e *exporter) writeJob(job trace.Job) error {
	e.lost.Job(&job)
	if len(e.originals) > 0 {
		merge.Renumber(&job, func(id int64) int64 { return cmp.Or(e.originals[id], id) })
	}
	r := e.recordOf(&job)
	e.restore(&r, &job)
	if r.ID != job.ID {
		e.originals[job.ID] = r.ID
	}
	if max(r.ID, r.Duration, r.Limit, r.Tasks, r.CPUsPerTask, r.MinCPUs) > math.MaxInt32 {
		return job.Errorf("a BSC record cannot hold an id, a span or a count above %d", math.MaxInt32)
	}
	e.fit(&r)
	e.compare(&job, &r)
	e.encode(&r, e.data)
	_, err := e.out.Write(e.data)
	return err
}

func (e *exporter) fit(r *record) {
	for _, name := range []*string{&r.User, &r.QOS, &r.Partition, &r.Account, &r.Reservation} {
		if len(*name) >= nameSize {
			*name = strings.ToValidUTF8((*name)[:nameSize-1], "")
			e.options.Remarks.Count(1, "name", "cut to the 29 bytes that a record holds")
		}
	}
	if len(r.Dependency) >= e.dependencySize {
		r.Dependency = ""
		e.options.Remarks.Count(1, "dependency",
			fmt.Sprintf("left out, being longer than the %d bytes that a record holds", e.dependencySize-1))
	}
}

// compare counts the ways in which the simulator will see another job.
func (e *exporter) compare(job *trace.Job, r *record) {
	var seen trace.Job
	e.toJob(r, &seen)
	count := func(differs bool, what string) {
		if differs {
			e.options.Remarks.Count(1, "job", what)
		}
	}
	count(!job.Duration.IsSet(), "no duration, so written with 0")
	count(!job.TimeLimit.IsSet() && r.Limit == 0, "no time limit, so written with 0")
	count(job.TimeLimit.IsSet() && seen.TimeLimit != job.TimeLimit, "time limit rounded up to whole minutes")
	count(seen.RequestedCPUs() != job.RequestedCPUs(), "CPUs rounded up to the same number on each node")
	count(seen.RequestedCPUs() == job.RequestedCPUs() && seen.TaskCount() != job.TaskCount(),
		"written as one task a node with all its CPUs, because tasks counts nodes")
	count(seen.Nodes.IsSet() && !nodesOf(job).IsSet() && job.RequestedCPUs() > 1,
		"no node count, so written as one node; --tasks-are tasks avoids that")
	count(job.Submit < e.latest, "submitted before the job above it, but the simulators assume submit order")
	e.latest = job.Submit
}

func (e *exporter) Close() error {
	e.options.Remarks.Sayf("wrote %d-byte records (%s) in which tasks counts %s and time limits are %s; "+
		"--layout, --tasks-are and --limit-unit change that", e.size, e.owner, e.tasksAre, e.limitUnit)
	e.lost.Report(e.options.Remarks)
	return e.out.Flush()
}
