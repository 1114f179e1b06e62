package bsc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/cstruct"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Binary is the trace of fixed-size records.
var Binary = foreign.Format{
	Name: "bsc", Summary: "BSC's and CSCS's binary trace, of any record size", Binary: true, Read: readBinary,
	Recognise: func(head []byte, whole bool) bool {
		_, found := detect(head, whole)
		return found
	},
}

// converter makes the jobs of one file.
type converter struct {
	variant
	in    *foreign.Input
	job   trace.Job
	units tabular.UnitCheck
	// unusable counts dependencies and reservations that are only uninitialised memory, or no dependency.
	unusable int64
}

func newConverter(in *foreign.Input, v variant) *converter {
	v.choose(in.TasksAre, in.LimitUnit)
	return &converter{in: in, variant: v}
}

func (c *converter) convert(r *record, line int64) *trace.Job {
	if !cstruct.IsText([]byte(r.Reservation)) {
		r.Reservation = ""
		c.unusable++
	}
	c.toJob(r, &c.job)
	if c.job.Dependency != r.Dependency {
		c.unusable++
	}
	c.job.Submit += c.in.Origin
	c.job.Origin = trace.Origin{File: c.in.Name, Line: line}
	c.units.Add(r.Limit, r.Duration)
	return &c.job
}

func (c *converter) report(kind string) {
	meaning := "tasks counts tasks"
	if c.tasksAre == countsNodes {
		meaning = "tasks counts nodes, with cpus_per_task CPUs on each"
	}
	if c.extended {
		meaning += " (where it is 0, min_cpus is the size)"
	}
	c.in.Remarks.Sayf("read as %s: %s, and time limits are %s; --tasks-are and --limit-unit change that",
		kind, meaning, c.limitUnit)
	c.doubtLimits()
	c.in.Remarks.Count(c.unusable, "field", "left out, holding no valid dependency or reservation (some builders never set them)")
}

func (c *converter) doubtLimits() {
	if doubt := c.units.Doubt(c.limitUnit); doubt != nil {
		c.in.Remarks.Sayf("%s: warning: %v", c.in.Name, doubt)
	}
}

func chooseLayout(in *foreign.Input) (layout, error) {
	if in.Layout != 0 {
		return layoutOf(in.Layout)
	}
	head, err := in.Peek(in.Size())
	if l, found := detect(head, err != nil); found {
		return l, nil
	}
	return layout{}, fmt.Errorf("%s: its records are not sane at any of the sizes 232, 1224, 2256, 2280 and 2776; --layout BYTES shows where one fails", in.Name)
}

func readBinary(in *foreign.Input, out trace.Sink) error {
	l, err := chooseLayout(in)
	if err != nil {
		return err
	}
	c, data := newConverter(in, l.variant), make(cstruct.Record, l.size)
	var seen trace.IDSet
	for number := int64(1); ; number++ {
		if next, _ := in.Peek(len(reservationCommand)); bytes.Equal(next, []byte(reservationCommand)) {
			line, _ := in.ReadSlice('\n') // This is what rsv_trace_builder appends. A failed read fails again.
			if err := readCommand(in, out, string(line), number, in.Origin); err != nil {
				return err
			}
			continue
		}
		err := cstruct.Fill(in, data)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, cstruct.ErrCut) {
			return err
		}
		var r record
		if err == nil {
			r, err = l.decode(data)
		}
		if err != nil {
			err = in.BadRow(number, err)
		} else {
			job := c.convert(&r, number)
			derived := c.recordOf(job)
			job.Extra = differences(&r, &derived, !seen.Add(r.ID))
			err = out.Write(job)
		}
		if err != nil {
			return err
		}
	}
	c.report(fmt.Sprintf("%d-byte records (%s)", l.size, l.owner))
	return out.Write(&trace.Header{Source: "bsc", Options: append([]string{"layout=" + strconv.Itoa(l.size)}, c.options()...)})
}
