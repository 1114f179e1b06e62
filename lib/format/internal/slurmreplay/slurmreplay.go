// Package slurmreplay reads the trace of CSCS's Slurm-Replay: a query's text, then its jobs, reservations and node events.
package slurmreplay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/cstruct"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Format is Slurm-Replay's trace.
var Format = foreign.Format{
	Name:      "slurm-replay",
	Summary:   "Slurm-Replay's binary trace",
	Binary:    true,
	Recognise: recognise,
	Read:      read,
}

// The sizes of the parts.
const (
	countSize       = 8
	longestQuery    = 1 << 20
	jobSize         = 20738
	reservationSize = 4384
	eventSize       = 168
)

func recognise(head []byte, _ bool) bool {
	if len(head) < 2*countSize {
		return false
	}
	size := cstruct.Record(head).Int64(0)
	return size > 0 && size <= longestQuery &&
		bytes.Contains(bytes.ToLower(head[countSize:min(len(head), 4*countSize)]), []byte("select"))
}

type reader struct {
	in     *foreign.Input
	out    trace.Sink
	jobs   history.Assembler
	number int64 // Of the record, through all three lists.
	// The window opens after the last start of a job that was already running, and by the first submission of another.
	lastPreset, firstOther opt.Int
}

func read(in *foreign.Input, out trace.Sink) error {
	r := reader{in: in, out: out}
	r.jobs.Remarks = in.Remarks
	defer r.jobs.Close()
	size, err := r.count()
	if err == nil && size > longestQuery {
		err = fmt.Errorf("%s: does not begin with the length of a query", in.Name)
	}
	if err != nil {
		return err
	}
	if err := r.fill(make([]byte, size)); err != nil {
		return err
	}
	for _, list := range []struct {
		size int
		read func(cstruct.Record) (bad, err error)
	}{{jobSize, r.readJob}, {reservationSize, r.readReservation}, {eventSize, r.readEvent}} {
		if err := r.readList(list.size, list.read); err != nil {
			return err
		}
	}
	header := &trace.Header{Source: "slurm-replay"}
	if last, warm := r.lastPreset.Get(); warm {
		header.AsOf = opt.Of(max(last, r.firstOther.Or(0)))
	}
	in.Remarks.Sayf("Slurm-Replay counts no CPUs, so each job asks for whole nodes with one task on each")
	return cmp.Or(r.jobs.Finish(out), out.Write(header))
}

func (r *reader) fill(data []byte) error {
	err := cstruct.Fill(r.in, data)
	if errors.Is(err, io.EOF) || errors.Is(err, cstruct.ErrCut) {
		return fmt.Errorf("%s:%d: %w", r.in.Name, r.number, cstruct.ErrCut)
	}
	return err
}

func (r *reader) count() (uint64, error) {
	data := make(cstruct.Record, countSize)
	err := r.fill(data)
	return uint64(data.Int64(0)), err
}

func (r *reader) readList(size int, read func(cstruct.Record) (bad, err error)) error {
	count, err := r.count()
	data := make(cstruct.Record, size)
	for ; err == nil && count > 0; count-- {
		var bad error
		r.number++
		err = r.fill(data)
		if err == nil {
			bad, err = read(data)
		}
		if bad != nil {
			err = r.in.BadRow(r.number, bad)
		}
	}
	return err
}

// timeAt is absent for Slurm's marks for not yet and never.
func timeAt(data cstruct.Record, at int) opt.Int {
	if t := data.Int64(at); t < math.MaxUint32-1 {
		return opt.Positive(t)
	}
	return opt.Int{}
}

var states = map[int64]trace.State{
	0: trace.Pending, 1: trace.Running, 2: trace.Suspended, 3: trace.Completed,
	4: trace.Cancelled, 5: trace.Failed, 6: trace.Timeout,
	7: trace.NodeFail, 8: trace.Preempted, 9: trace.BootFail, 10: trace.Deadline, 11: trace.OutOfMemory,
	1024: trace.Requeued, 8192: trace.Resizing, 524288: trace.Revoked,
}

func (r *reader) readJob(data cstruct.Record) (bad, err error) {
	nodes := opt.Positive(data.Int32(4260))
	status := data.Int32(10)
	state := data.Int32(20662)
	row := history.Row{
		ID: opt.Positive(data.Int32(142)), Name: data.String(14, 128), Account: data.String(0, 10), QOS: data.String(146, 10),
		User: cmp.Or(data.String(20728, 10), strconv.FormatInt(data.Int32(156), 10)), Partition: data.String(4264, 10),
		Reservation: data.String(164, 2048), Nodelist: data.String(2212, 2048), Dependency: data.String(4274, 16384),
		Submit: timeAt(data, 20670), Eligible: timeAt(data, 20678), Start: timeAt(data, 20686), End: timeAt(data, 20694),
		Suspended: timeAt(data, 20702), State: cmp.Or(states[state], states[state&0xff]),
		Priority: opt.Positive(data.Int32(20724)),
		ExitCode: opt.Positive(status >> 8 & 0xff), Signal: opt.Positive(status & 0x7f),
		Requested: history.Resources{Nodes: nodes}, Allocated: history.Resources{Nodes: nodes}, Exclusive: true,
		Origin: trace.Origin{File: r.in.Name, Line: r.number},
	}
	if minutes := data.Int32(20666); minutes < units.Unlimited/units.Minute {
		row.TimeLimit = opt.Positive(minutes * units.Minute)
	}
	if gres, err := cluster.ParseResources(data.String(20710, 10)); err == nil {
		row.NodeGres = cluster.FormatResources(gres)
	} else {
		r.in.Remarks.Count(1, "job", "its GRES cannot be read from the 10 bytes kept of it, and is left out")
	}
	_, bad = depend.Parse(row.Dependency)
	if !row.ID.IsSet() {
		bad = errors.New("the job has no id")
	}
	bad = cmp.Or(bad, row.Check(nil))
	if bad != nil {
		return bad, nil
	}
	if data.Int32(20720) == 1 {
		r.lastPreset = opt.Of(max(r.lastPreset.Or(0), row.Start.Or(0)))
	} else {
		r.firstOther = opt.Of(min(r.firstOther.Or(units.MaxTime), row.Submit.Or(0)))
	}
	return nil, r.jobs.Add(&row)
}

var reservationFlags = []struct {
	bit  int64
	name string
}{{0x1, "MAINT"}, {0x40, "IGNORE_JOBS"}, {0x100, "ANY_NODES"}, {0x400, "STATIC_ALLOC"}, {0x4000, "OVERLAP"}, {1 << 25, "FLEX"}}

// readReservation leaves out the flags that repeat one, since each recurrence has a record of its own.
func (r *reader) readReservation(data cstruct.Record) (bad, err error) {
	var flags []string
	for _, flag := range reservationFlags {
		if data.Int32(4376)&flag.bit != 0 {
			flags = append(flags, flag.name)
		}
	}
	reservation := &trace.Reservation{
		Name: data.String(2072, 2048), Start: timeAt(data, 8).Or(0), End: timeAt(data, 16).Or(units.MaxTime),
		Nodes: data.String(24, 2048), Accounts: data.String(4120, 128), Flags: strings.Join(flags, ","),
	}
	if reservation.End < reservation.Start {
		return errors.New("the reservation ends before it starts"), nil
	}
	return nil, r.out.Write(reservation)
}

func (r *reader) readEvent(data cstruct.Record) (bad, err error) {
	const baseState, down = 0xf, 1
	event := trace.NodeEvent{
		Time: timeAt(data, 0).Or(0), Nodes: data.String(16, 10), Reason: data.String(26, 128), State: trace.Drain,
	}
	if data.Int32(156)&baseState == down {
		event.State = trace.Down
	}
	end, ended := timeAt(data, 8).Get()
	if event.Nodes == "" || ended && end < event.Time {
		return errors.New("the event names no node, or ends before it starts"), nil
	}
	if err := r.out.Write(&event); err != nil || !ended {
		return nil, err
	}
	return nil, r.out.Write(&trace.NodeEvent{Time: end, Nodes: event.Nodes, State: trace.Up})
}
