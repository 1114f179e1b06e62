// Package strace reads the log of strace -f -ttt -e trace=process as one job and its processes.
package strace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Format is strace's log, written with -o or to standard error.
var Format = foreign.Format{
	Name:    "strace",
	Summary: "the log of strace -f -ttt -e trace=process",
	Recognise: func(head []byte, whole bool) bool {
		return slices.ContainsFunc(tabular.FirstLines(head, whole, 10), anyLine.Match)
	},
	Read: read,
}

// reader turns lines into what happens to tasks.
type reader struct {
	family
	in      *foreign.Input
	broken  string // The start of a line that a notice broke.
	ownFile bool   // The log was written with -o, so every line is strace's.
	bad     error  // Held back, because a log that was cut short ends in half a line.
	badLine int64
}

func read(in *foreign.Input, out trace.Sink) error {
	r := reader{in: in, family: newFamily(out)}
	if err := in.Text().EachLine(r.take); err != nil {
		return err
	}
	if r.root == nil {
		return fmt.Errorf("%s: it has no line of strace -f -ttt", in.Name)
	}
	if r.bad != nil {
		in.Remarks.Sayf("%s:%d: %v; dropped this unfinished last line", in.Name, r.badLine, r.bad)
	}
	unended, err := r.finish()
	in.Remarks.Count(unended, "process", "not seen to end in "+in.Name+", which was cut short or recorded without -f")
	return err
}

func (r *reader) take(raw []byte, number int64) error {
	if r.bad != nil {
		if err := r.in.BadRow(r.badLine, r.bad); err != nil {
			return err
		}
	}
	joined, broken := cutNotice(r.broken + string(raw))
	r.broken, r.bad = "", nil
	if broken {
		r.broken = joined
		return nil
	}
	l, err := parseLine(joined)
	if err == nil {
		r.ownFile = r.ownFile || r.root == nil && l.tid != 0 && !strings.HasPrefix(joined, "[")
		err = r.apply(l)
	}
	switch {
	case errors.Is(err, errNoTime) && r.root == nil:
		return fmt.Errorf("%s:%d: %w", r.in.Name, number, err)
	case errors.Is(err, errNotStrace) && !r.ownFile:
		r.in.Remarks.Count(1, "line", "not strace's, and skipped in "+r.in.Name)
	case err != nil:
		r.bad, r.badLine = err, number
	}
	return r.err
}

func (r *reader) apply(l line) error {
	rest, resumed := strings.CutPrefix(l.body, "<... ")
	t := r.taskOf(l, resumed)
	switch {
	case strings.HasPrefix(l.body, "--- "):
		return nil
	case strings.HasPrefix(l.body, "+++ "):
		return r.applyEnd(t, l)
	case !resumed:
		return r.applyCall(t, call{l.body, l.micros})
	}
	name, rest, _ := strings.Cut(rest, " resumed>")
	first := r.setPending(t, call{})
	if first.name() != name { // The log began inside the call.
		first = call{name + "(", l.micros}
	}
	return r.applyCall(t, call{first.text + rest, first.micros})
}

// call is a system call's text, and when it began.
type call struct {
	text   string
	micros int64
}

func (c call) name() string {
	name, _, _ := strings.Cut(c.text, "(")
	return name
}

func (c call) makesTask() bool {
	name := c.name()
	return name == "clone" || name == "clone3" || name == "clone2" || name == "fork" || name == "vfork"
}

func (r *reader) applyCall(t *task, c call) error {
	name := c.name()
	if name == "exit" || name == "exit_group" { // With -qq nothing else tells of the end.
		digits := strings.FieldsFunc(c.text, func(r rune) bool { return r < '0' || r > '9' })
		if len(digits) > 0 {
			t.exited, t.ExitCode = c.micros, exitCode(digits[0])
		}
	}
	if half, unfinished := cutUnfinished(c.text); unfinished {
		r.setPending(t, call{half, c.micros})
		return nil
	}
	result, err := resultOf(c.text)
	switch child, _ := strconv.ParseInt(result, 10, 32); {
	case err != nil:
		return err
	case c.makesTask() && child > 0:
		r.born(child, t, strings.Contains(c.text, "CLONE_THREAD"), c.micros)
	case strings.HasPrefix(name, "execve") && result == "0":
		r.executed(t, pathOf(c.text))
	case strings.HasPrefix(name, "execve") && result == "-1":
		t.FailedExecs = append(t.FailedExecs, pathOf(c.text))
	}
	return nil
}

func exitCode(digits string) opt.Int {
	code, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		return opt.Int{}
	}
	return opt.Of(int64(code & 0xff))
}

func (r *reader) applyEnd(t *task, l line) error {
	words := append(strings.Fields(l.body), "", "", "", "", "", "")
	switch words[1] {
	case "exited":
		t.ExitCode = exitCode(words[3])
	case "killed":
		t.ExitCode, t.Signal = opt.Int{}, cmp.Or(words[3], "unknown")
	case "superseded": // A thread's exec goes on under its leader's id.
		tid, _ := strconv.ParseInt(words[6], 10, 32)
		if thread := r.live[tid]; thread != nil && thread != t {
			r.setPending(t, r.setPending(thread, call{}))
			r.end(thread, l.micros)
		}
		return nil
	default:
		return errNotStrace
	}
	r.end(t, l.micros)
	return nil
}
