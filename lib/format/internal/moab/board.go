package moab

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// board holds the last line of each node, and writes what changes.
type board struct {
	out     trace.Sink
	maxGap  int64
	remarks *remark.Log

	byName map[string]*node
	nodes  []*node
	last   *node // Of the line before.

	// The changes of one second wait in a batch, so that nodes that are alike share a record.
	second   int64
	batch    int64
	changes  []change
	changed  map[change][]string
	statuses map[string]*status
}

type node struct {
	name    string
	seen    int64
	status  *status // Nil before its first line.
	next    *node   // The one that followed it in the last dump.
	inBatch int64
}

type change struct {
	time int64
	measurement
}

func newBoard(out trace.Sink, maxGap int64, remarks *remark.Log) *board {
	return &board{out: out, maxGap: maxGap, remarks: remarks, last: &node{}, batch: 1,
		byName: map[string]*node{}, changed: map[change][]string{}, statuses: map[string]*status{}}
}

// note takes a log's current line.
func (b *board) note(l *log) error {
	n, err := b.find(l.node)
	if err != nil {
		return l.reject(err)
	}
	if l.time < n.seen {
		return b.passOver(l, n.seen-l.time)
	}
	now := n.status
	if now == nil || now.text != string(l.status) {
		if now, err = b.parse(l.status); err != nil {
			return l.reject(err)
		}
	}
	if now.oddState != "" {
		b.remarks.Count(1, "line", "in a state other than Moab's usual six, taken as the error state")
		if n.status != now {
			b.remarks.Sayf("%s: a node is in the state %s", l.Name, now.oddState)
		}
	}
	silent := n.status != nil && l.time-n.seen > b.maxGap
	if silent || n.status == nil || n.status != now && n.status.measurement != now.measurement {
		err = b.change(n, change{l.time, now.measurement}, silent)
	}
	n.seen, n.status = l.time, now
	return err
}

// find tries the order of the last dump before it looks a name up.
func (b *board) find(name []byte) (*node, error) {
	n := b.last.next
	if n == nil || n.name != string(name) {
		n = b.byName[string(name)]
	}
	switch {
	case n != nil:
	case len(name) == 0 || len(name) > 255 || bytes.ContainsAny(name, "[], \t") || !utf8.Valid(name):
		return nil, fmt.Errorf("%.40q is not a node's name", name)
	case len(b.nodes) == hostlist.MaxHosts:
		return nil, fmt.Errorf("the logs name more than the limit of %d nodes", hostlist.MaxHosts)
	default:
		n = &node{name: string(name)}
		b.byName[n.name] = n
		b.nodes = append(b.nodes, n)
	}
	b.last.next, b.last = n, n
	return n, nil
}

// passOver handles a line that goes back in time. It tells a clock that was set back from files that were joined in
// the wrong order.
func (b *board) passOver(l *log, back int64) error {
	if back > max(b.maxGap, defaultMaxGap) {
		return l.reject(fmt.Errorf("the time goes back by %s; give rotated logs as separate files, in any order",
			units.FormatSpan(back)))
	}
	b.remarks.Count(1, "line", "older than the node's line before, and passed over")
	return nil
}

func (b *board) parse(text []byte) (*status, error) {
	const maxKept = 1 << 12
	if known := b.statuses[string(text)]; known != nil {
		return known, nil
	}
	parsed, err := parseStatus(string(text))
	if err != nil {
		return nil, err
	}
	if len(b.statuses) > maxKept {
		clear(b.statuses)
	}
	b.statuses[parsed.text] = parsed
	return parsed, nil
}

func (b *board) change(n *node, to change, afterGap bool) error {
	if to.time != b.second || n.inBatch == b.batch {
		if err := b.flush(); err != nil {
			return err
		}
	}
	if afterGap {
		b.remarks.Count(1, "gap", "longer than --max-gap between a node's lines, taken as the error state")
		b.add(n, change{n.seen, measurement{state: trace.ActivityError}})
	}
	b.second, n.inBatch = to.time, b.batch
	b.add(n, to)
	return nil
}

func (b *board) add(n *node, c change) {
	names := b.changed[c]
	if names == nil {
		b.changes = append(b.changes, c)
	}
	b.changed[c] = append(names, n.name)
}

func (b *board) flush() error {
	for _, c := range b.changes {
		names := b.changed[c]
		delete(b.changed, c)
		slices.SortFunc(names, hostlist.Compare)
		record := trace.NodeState{
			Time:         c.time,
			Nodes:        hostlist.Compress(names),
			State:        c.state,
			Reservations: c.reservations,
			Jobs:         c.jobs,
		}
		if err := b.out.Write(&record); err != nil {
			return err
		}
	}
	b.changes = b.changes[:0]
	b.batch++
	return nil
}

// close ends each node's measurements at its last line.
func (b *board) close() error {
	if err := b.flush(); err != nil {
		return err
	}
	for _, n := range b.nodes {
		if n.status != nil {
			b.add(n, change{n.seen, measurement{state: trace.ActivityUnwatched}})
		}
	}
	return b.flush()
}
