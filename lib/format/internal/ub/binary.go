package ub

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/cstruct"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Binary is the older form, with records of varying length.
var Binary = foreign.Format{
	Name:      "ub-trace",
	Summary:   "the UB simulator's binary .trace",
	Binary:    true,
	Recognise: recogniseBinary,
	Read:      readBinary,
}

const longestString = 32 << 10

func recogniseBinary(head []byte, _ bool) bool {
	d := decoder{in: &foreign.Input{Reader: bufio.NewReader(bytes.NewReader(head))}}
	var job trace.Job
	return d.decode(&job) == nil && d.err == nil && job.User != ""
}

// decoder reads one value after another. After a failure it reads nothing more: the next record cannot be found.
type decoder struct {
	in     *foreign.Input
	buffer cstruct.Record
	err    error
}

func (d *decoder) next(size int) cstruct.Record {
	d.buffer = append(d.buffer[:0], make([]byte, size)...)
	if d.err == nil {
		d.err = cstruct.Fill(d.in, d.buffer)
		if errors.Is(d.err, io.EOF) {
			d.err = cstruct.ErrCut
		}
	}
	return d.buffer
}

func (d *decoder) int32() int64 { return d.next(4).Int32(0) }
func (d *decoder) int64() int64 { return d.next(8).Int64(0) }

func (d *decoder) string() string {
	size := d.int32()
	if size < 0 || size > longestString {
		d.err = cmp.Or(d.err, fmt.Errorf("a string cannot be %d bytes long; the file is damaged", size))
		return ""
	}
	chars := d.next(int(size))
	if !cstruct.IsText(chars) {
		d.err = cmp.Or(d.err, errors.New("a string is not text; the file is damaged"))
	}
	return strings.ToValidUTF8(string(chars), "\ufffd")
}

// decode returns what is wrong with a record that could be read.
func (d *decoder) decode(job *trace.Job) error {
	*job = trace.Job{ID: d.int32(), User: d.string(), Submit: d.int64(), Duration: opt.Of(d.int32())}
	if minutes := d.int32(); minutes < units.Unlimited/units.Minute {
		job.TimeLimit = opt.Positive(minutes * units.Minute)
	}
	job.Tasks = opt.Positive(d.int32())
	job.QOS = d.string()
	job.Partition = d.string()
	job.Account = d.string()
	job.CPUsPerTask = opt.Positive(d.int32())
	job.TasksPerNode = opt.Positive(d.int32())
	job.Reservation = d.string()
	job.Dependency = d.string()
	if mib, perCPU, set := cstruct.Memory(d.int64()); set && perCPU {
		job.MemPerCPU = opt.Positive(mib)
	} else if set {
		job.MemPerNode = opt.Positive(mib)
	}
	job.Constraint = d.string()
	job.Gres = d.string()
	job.Exclusive = d.int32() == 0
	job.Cancel = opt.Positive(d.int64())
	if job.ID < 0 || job.Duration.Or(0) < 0 || job.Submit < 0 || max(job.Submit, job.Cancel.Or(0)) > units.MaxTime/2 {
		return errors.New("the id, the duration or a time is out of range")
	}
	_, badDependency := depend.Parse(job.Dependency)
	_, badGres := cluster.ParseResources(job.Gres)
	return cmp.Or(badDependency, badGres)
}

func readBinary(in *foreign.Input, out trace.Sink) error {
	d := decoder{in: in}
	var job trace.Job
	for number := int64(1); ; number++ {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		err := d.decode(&job)
		switch {
		case errors.Is(d.err, cstruct.ErrCut):
			return in.BadRow(number, d.err)
		case d.err != nil:
			return fmt.Errorf("%s:%d: %w", in.Name, number, d.err)
		case err != nil:
			err = in.BadRow(number, err)
		default:
			trace.MapTimes(&job, func(at int64) int64 { return at + in.Origin })
			job.Origin = trace.Origin{File: in.Name, Line: number}
			err = out.Write(&job)
		}
		if err != nil {
			return err
		}
	}
}
