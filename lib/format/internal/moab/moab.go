// Package moab reads the node dumps in Moab server logs as node_state records.
package moab

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/agenda"
	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Format is a Moab server log. The files of one server are read together.
var Format = foreign.Format{
	Name: "moab", Summary: "Moab server logs: the state of each node, for tracestat drain",
	Recognise: recognise, ReadAll: readAll, Rotated: true,
}

const defaultMaxGap = units.Hour

// opening is how any line of the log begins. The first dump may lie beyond the head.
var opening = regexp.MustCompile(`^\s*\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[-+]\d{4}[ \t]`)

func recognise(head []byte, _ bool) bool {
	_, _, _, dumps := cutNodeLine(head)
	return dumps && bytes.Contains(head, []byte("rsvlist=")) || opening.Match(head)
}

// readAll merges the files by time, so they may come in any order and overlap.
func readAll(ins []*foreign.Input, out trace.Sink) error {
	logs, err := openAll(ins)
	if err != nil {
		return err
	}
	nodes := newBoard(out, cmp.Or(ins[0].MaxGap, defaultMaxGap), ins[0].Remarks)
	// Within a second, the log that was rotated out comes first.
	slices.SortFunc(logs, func(a, b *log) int { return cmp.Or(cmp.Compare(a.began, b.began), cmp.Compare(a.Name, b.Name)) })
	var due agenda.Agenda[int]
	plan := func(rank int) { due.Add(logs[rank].time*int64(len(logs))+int64(rank), rank) }
	for rank := range logs {
		plan(rank)
	}
	for due.Len() > 0 {
		first := logs[due.Peek()]
		if err := first.resume(); err != nil {
			return err
		}
		if err := nodes.note(first); err != nil {
			return err
		}
		before := first.time
		switch err := first.advance(); {
		case errors.Is(err, io.EOF):
			first.Rewind()
			due.Pop()
		case err != nil:
			return err
		case first.time != before:
			plan(due.Pop())
		}
	}
	return nodes.close()
}

// openAll returns the logs that hold a node line, each at its first.
func openAll(ins []*foreign.Input) (logs []*log, err error) {
	var without []string
	for _, in := range ins {
		l := &log{Input: in, lines: input.NewLines(in), clock: clock{zone: in.Zone}}
		switch err := l.advance(); {
		case errors.Is(err, io.EOF):
			without = append(without, in.Name)
		case err != nil:
			return nil, err
		default:
			l.began, logs = l.time, append(logs, l)
		}
		if len(ins) > 1 {
			l.shelve()
		}
	}
	if len(logs) == 0 {
		return nil, fmt.Errorf("%s: no line gives a node's status, as in: Node '17' status: state='Idle' rsvlist='none' joblist='none'", remark.List(without))
	}
	if len(without) > 0 {
		ins[0].Remarks.Sayf("%s: no line gives a node's status", remark.List(without))
	}
	return logs, nil
}

// log is a file, at one of its node lines.
type log struct {
	*foreign.Input
	lines *input.Lines
	clock clock
	began int64 // The time of its first node line.
	skip  int64 // The lines before that one, while the file is shelved.

	time         int64
	node, status []byte
}

// shelve closes the file until its time comes, so that memory does not grow with the number of files.
func (l *log) shelve() {
	if l.Rewind() {
		l.skip, l.lines, l.node, l.status = l.lines.Number-1, nil, nil, nil
	}
}

// resume returns a shelved log to its first node line.
func (l *log) resume() error {
	if l.lines != nil {
		return nil
	}
	var err error
	for l.lines = input.NewLines(l.Reader); err == nil && l.lines.Number < l.skip; {
		_, err = l.lines.Next()
	}
	if err == nil {
		err = l.advance()
	}
	if errors.Is(err, io.EOF) || err == nil && l.time != l.began {
		return fmt.Errorf("%s was rotated while the logs were read; run again, or on copies", l.Name)
	}
	return err
}

// advance goes to the next node line, or returns io.EOF.
func (l *log) advance() error {
	for {
		line, err := l.lines.Next()
		if errors.Is(err, io.EOF) {
			return io.EOF
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", l.Name, l.lines.Number, err)
		}
		lead, node, status, isNodeLine := cutNodeLine(line)
		if !isNodeLine {
			continue
		}
		l.node, l.status = node, status
		l.time, err = l.clock.read(lead)
		if err == nil {
			return nil
		}
		if err := l.reject(err); err != nil {
			return err
		}
	}
}

// reject reports the current line as bad, unless the server may still be writing it.
func (l *log) reject(cause error) error {
	if l.lines.Unended && errors.Is(cause, errIncomplete) {
		l.Remarks.Sayf("%s:%d: dropped this unfinished last line", l.Name, l.lines.Number)
		return nil
	}
	return l.BadRow(l.lines.Number, cause)
}
