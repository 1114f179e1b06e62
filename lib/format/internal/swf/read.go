package swf

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Format is the Standard Workload Format.
var Format = foreign.Format{Name: "swf", Summary: "the Standard Workload Format", Recognise: recognise, Read: read}

// implausibleMemory is 4 TiB a processor, in KB. A log that asks for it counts in another unit.
const implausibleMemory = 1 << 32

func recognise(head []byte, whole bool) bool {
	var header comments
	for _, line := range tabular.FirstLines(head, whole, maxComments) {
		if comment, isComment := cutComment(line); isComment {
			header.add(string(comment))
		} else if _, err := new(row).parse(line); err == nil {
			return true
		}
	}
	return header.index("MaxProcs") >= 0 || header.index("MaxJobs") >= 0 || header.index("UnixStartTime") >= 0
}

func cutComment(line []byte) ([]byte, bool) {
	for i, c := range line {
		if c == ';' || c == '#' {
			return line[i+1:], true
		} else if c != ' ' && c != '\t' && c != '"' && c != ',' {
			return nil, false
		}
	}
	return nil, true
}

// parse reads a line's fields, also as a spreadsheet saves them, and reports whether more follow.
func (r *row) parse(line []byte) (more bool, err error) {
	more, err = r.parsePlain(line)
	if err == nil {
		return more, nil
	}
	saved := strings.ReplaceAll(string(line), "\u00a0", " ")
	dialect := tabular.DialectOfRow(saved, fieldCount-1, ";", "\t", ",", " ")
	cells := slices.DeleteFunc(dialect.Split(nil, saved), func(cell string) bool { return tabular.Trim(cell) == "" })
	if len(cells) < fieldCount {
		if inOneCell := strings.Trim(saved, `";, `); inOneCell != saved {
			return r.parse([]byte(inOneCell))
		}
		return false, err
	}
	numbers := tabular.Numbers{EitherMark: dialect.Delimiter != ","}
	for field := range r {
		if r[field], err = numbers.Signed(tabular.Trim(cells[field])); err != nil {
			return false, fmt.Errorf("%s: %w", fieldNames[field], err)
		}
	}
	return len(cells) > fieldCount, nil
}

func (r *row) parsePlain(line []byte) (more bool, err error) {
	at := 0
	for field := range r {
		for at < len(line) && line[at] <= ' ' {
			at++
		}
		if at == len(line) {
			return false, fmt.Errorf("the line has %d fields, and SWF has %d", field, fieldCount)
		}
		from, negative := at, line[at] == '-'
		if negative {
			at++
		}
		digits, n := at, int64(0)
		for ; at < len(line) && line[at]-'0' <= 9; at++ {
			n = n*10 + int64(line[at]-'0')
		}
		r[field] = float64(n)
		if negative {
			r[field] = float64(-n)
		}
		if at > digits && at-digits <= 15 && (at == len(line) || line[at] <= ' ') {
			continue
		}
		for at < len(line) && line[at] > ' ' {
			at++
		}
		r[field], err = strconv.ParseFloat(string(line[from:at]), 64)
		if err != nil || !(math.Abs(r[field]) < 1<<53) {
			return false, fmt.Errorf("%s: %.40q is not a number", fieldNames[field], line[from:at])
		}
	}
	return len(bytes.TrimSpace(line[at:])) > 0, nil
}

func (r *row) check(origin int64) error {
	if r[number] < 0 || r[submit] < 0 {
		return errors.New("a job needs a number and a submit time that are not negative")
	}
	if float64(origin)+r[submit]+max(r[wait], 0)+max(r[runTime], 0) >= units.MaxTime {
		return errors.New("the job ends after the year 9999")
	}
	for _, field := range [...]int{runTime, requestedTime, allocatedProcessors, requestedProcessors} {
		if r[field] > math.MaxInt32 {
			return fmt.Errorf("%s: %.0f is more than the limit of %d", fieldNames[field], r[field], math.MaxInt32)
		}
	}
	return nil
}

type reader struct {
	in     *foreign.Input
	out    trace.Sink
	header comments
	origin int64
	names  namer
	keeper keeper
	job    trace.Job
	seen   trace.IDSet
	// A column that is seen to mean something else is no longer used, only kept.
	oddMemory, oddPreceding bool

	jobs, widest, resized                    int64
	longLines, parts, sizeless, never, think int64
}

func read(in *foreign.Input, out trace.Sink) error {
	r := reader{in: in, out: out}
	if err := in.Text().EachLine(r.readLine); err != nil {
		return err
	}
	in.Remarks.Count(r.longLines, "line", "fields after the 18th are ignored")
	in.Remarks.Count(r.parts, "line", "left out: each is a part of a job that an earlier line sums up")
	in.Remarks.Count(r.sizeless, "job", "no processor count, so taken to need one")
	in.Remarks.Count(r.never, "job", "no run time, so taken as cancelled while waiting")
	in.Remarks.Count(r.think, "job", "think time is kept but not simulated; each waits only for the job before it")
	in.Remarks.Count(r.resized, "job", "held another number of processors than requested; a simulation uses the request")
	if cpus := r.machineSize(); cpus > 0 {
		if err := out.Write(&cluster.Pool{CPUs: cpus}); err != nil {
			return err
		}
	}
	return out.Write(&trace.Header{Source: "swf", Extra: r.header.member()})
}

// machineSize takes nodes for processors only where no job says otherwise.
func (r *reader) machineSize() int64 {
	if cpus := r.header.number("MaxProcs"); cpus > 0 {
		return cpus
	}
	if nodes := r.header.number("MaxNodes"); nodes >= r.widest {
		return nodes
	}
	return 0
}

func (r *reader) readLine(line []byte, lineNumber int64) error {
	if comment, isComment := cutComment(line); isComment {
		if r.jobs == 0 {
			r.header.add(string(comment))
			r.origin = r.header.number("UnixStartTime")
		}
		return nil
	}
	var fields row
	more, err := fields.parse(line)
	if err == nil {
		err = fields.check(r.origin + r.in.Origin)
	}
	if err != nil {
		return r.in.BadRow(lineNumber, err)
	}
	if more {
		r.longLines++
	}
	repeated := !r.seen.Add(fields.whole(number))
	if repeated && fields[status] >= partToBeContinued && fields[status] <= lastPartFailed {
		r.parts++
		return nil
	}
	trusted := r.trusted(fields, lineNumber)
	trusted.toJob(&r.job, r.origin+r.in.Origin, &r.names)
	derived := rowOf(&r.job, r.origin+r.in.Origin)
	if repeated {
		derived[number] = unknown // It will be renumbered.
	}
	r.job.Extra = r.keeper.differences(&fields, &derived)
	r.job.Origin = trace.Origin{File: r.in.Name, Line: lineNumber}
	r.count(&trusted)
	return r.out.Write(&r.job)
}

func (r *reader) trusted(fields row, line int64) row {
	if fields[requestedMemory] >= implausibleMemory && !r.oddMemory {
		r.oddMemory = true
		r.in.Remarks.Sayf("%s:%d: %.0f KB a processor cannot be meant; from here on requested memory is not used",
			r.in.Name, line, fields[requestedMemory])
	}
	if fields[precedingJob] > 0 && fields[precedingJob] >= fields[number] && !r.oddPreceding {
		r.oddPreceding = true
		r.in.Remarks.Sayf("%s:%d: the preceding job is not an earlier one; from here on that field is not used", r.in.Name, line)
	}
	if r.oddMemory {
		fields[requestedMemory] = unknown
	}
	if r.oddPreceding {
		fields[precedingJob] = unknown
	}
	return fields
}

func (r *reader) count(fields *row) {
	r.jobs++
	r.widest = max(r.widest, r.job.RequestedCPUs())
	if !r.job.Tasks.IsSet() {
		r.sizeless++
	}
	if r.job.CPUs() != r.job.RequestedCPUs() {
		r.resized++
	}
	if fields[runTime] < 0 && fields[status] != cancelled {
		r.never++
	}
	if fields[precedingJob] > 0 && fields[thinkTime] > 0 {
		r.think++
	}
}
