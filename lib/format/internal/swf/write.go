package swf

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/loss"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const heldFields = `id source_id name user account partition qos submit cancel duration duration_is time_limit tasks cpus_per_task
	mem_per_node mem_per_cpu dependency exit_code cpu_seconds start end state alloc simulated`

// exporter holds the jobs back, because the header counts them and names are numbered clear of one another.
type exporter struct {
	out     *bufio.Writer
	remarks *remark.Log
	lost    *loss.Tally
	jobs    trace.Spool
	machine cluster.Machine
	header  comments
	wasSWF  bool
	count   int64
	first   int64
	numbers [len(prefixes)]numberer
}

// numberer gives a number to each name that does not spell one.
type numberer struct {
	highest float64
	given   map[string]float64
}

func (n *numberer) number(name string) float64 {
	if _, known := n.given[name]; !known {
		if n.given == nil {
			n.given = map[string]float64{}
		}
		n.highest++
		n.given[name] = n.highest
	}
	return n.given[name]
}

// NewExporter returns an exporter of SWF.
func NewExporter(out io.Writer, options foreign.ExportOptions) foreign.Exporter {
	return &exporter{
		out:     bufio.NewWriter(out),
		remarks: options.Remarks,
		lost:    loss.New("SWF", heldFields, keptMember),
		first:   math.MaxInt64,
	}
}

func (e *exporter) Write(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		e.count++
		e.first = min(e.first, r.Submit)
		for kind, name := range namesOf(r) {
			id, _ := numberOf(kind, *name)
			e.numbers[kind].highest = max(e.numbers[kind].highest, id)
		}
		e.lost.Job(r)
		return e.jobs.Write(r)
	case *trace.Header:
		e.header, e.wasSWF = commentsOf(r.Extra), r.Source == "swf"
	case *cluster.Pool:
		e.machine.Add(r)
	case *cluster.Node:
		e.machine.Add(r)
	default:
		e.lost.Record(record)
	}
	return nil
}

func (e *exporter) Close() error {
	defer e.jobs.Close()
	origin, err := e.writeHeader()
	if err != nil {
		return err
	}
	var names namer
	err = trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		return e.writeJob(record.(*trace.Job), origin, &names)
	}), &e.jobs)
	if err != nil {
		return err
	}
	for kind, noun := range [...]string{"user name", "account name", "job name", "QOS name", "partition name"} {
		e.remarks.Count(int64(len(e.numbers[kind].given)), noun, "written as numbers, in the order of first appearance")
	}
	e.lost.Report(e.remarks)
	return e.out.Flush()
}

// writeHeader returns the time from which submit times count.
func (e *exporter) writeHeader() (origin int64, err error) {
	if !e.wasSWF && len(e.header) == 0 {
		e.header.add("Version: 2.2")
	}
	e.header.set("MaxJobs", e.count)
	e.header.set("MaxRecords", e.count)
	origin = e.header.number("UnixStartTime")
	if e.count > 0 && (!e.wasSWF || origin > e.first) {
		origin = e.first
		e.header.set("UnixStartTime", origin)
	}
	hosts, err := e.machine.Hosts()
	if err != nil {
		return 0, err
	}
	var cpus int64
	for _, host := range hosts {
		cpus += host.UsableCPUs()
	}
	if len(hosts) > 0 {
		e.header.set("MaxNodes", int64(len(hosts)))
		e.header.set("MaxProcs", cpus)
	} else if e.machine.Pool != nil {
		e.header.set("MaxProcs", e.machine.Pool.CPUs)
	}
	for _, line := range e.header {
		_, err = e.out.WriteString("; " + remark.Printable(line) + "\n")
	}
	return origin, err
}

func (e *exporter) writeJob(job *trace.Job, origin int64, names *namer) error {
	job.Partition = cmp.Or(job.Alloc.Partition, job.Partition)
	fields := rowOf(job, origin)
	fields.restore(job, origin, names)
	for kind, name := range namesOf(job) {
		if _, spellsNumber := numberOf(kind, *name); *name != "" && !spellsNumber {
			fields[user+kind] = e.numbers[kind].number(*name)
		}
	}
	if job.Dependency != "" && (!strings.HasPrefix(job.Dependency, "afterany:") || strings.Count(job.Dependency, ":") > 1) {
		e.remarks.Count(1, "dependency", "reduced to one preceding job, whatever its outcome")
	}
	if fields[status] == failed && job.State != trace.Failed && job.State != "" {
		e.remarks.Count(1, "job", "written as failed, because SWF has no status for "+string(job.State))
	}
	line := e.out.AvailableBuffer()
	for _, value := range fields {
		line = append(appendNumber(line, value), ' ')
	}
	line[len(line)-1] = '\n'
	_, err := e.out.Write(line)
	return err
}
