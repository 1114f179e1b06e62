package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Watch writes the snapshot, and then samples the nodes at intervals until the span has passed or the
// context ends. A node gets a record only when its state changes. If the sink has Flush, each sample is flushed.
func (s *Snapshot) Watch(ctx context.Context, out trace.Sink, options Options, span, every time.Duration) error {
	if _, isSaved := s.source.(*Saved); isSaved {
		return errors.New("saved output cannot be watched")
	}
	if err := s.writeDraw(out, options, 0); err != nil {
		return err
	}
	w := &watcher{Snapshot: s, out: out}
	ticker, over := time.NewTicker(every), time.NewTimer(span)
	defer ticker.Stop()
	for watching := true; watching; {
		if err := w.sample(ctx); err != nil {
			return err
		}
		select {
		case <-ticker.C:
		case <-over.C:
			watching = false
		case <-ctx.Done():
			watching = false
		}
	}
	if err := w.record(nil, trace.ActivityUnwatched); err != nil {
		return err
	}
	return out.Write(&trace.End{})
}

// activity is a node's measurement, less its time.
type activity struct {
	state              trace.Activity
	reservations, jobs string
}

type watcher struct {
	*Snapshot
	out  trace.Sink
	last map[string]activity // Nil before the first sample.
}

func (w *watcher) sample(ctx context.Context) error {
	now := w.cluster.Successor()
	err := w.source.read(ctx, output.Nodes, now)
	if err == nil {
		err = w.source.read(ctx, output.Plans, now)
	}
	switch {
	case ctx.Err() != nil:
		return nil
	case err != nil:
		w.remarks.Sayf("a sample failed: %v", err)
		w.remarks.Count(1, "sample", "failed; the nodes are in the error state until the next")
		return w.record(nil, trace.ActivityError)
	}
	return w.record(activities(now, w.cluster.Reservations, w.now()), trace.ActivityUnwatched)
}

// now follows the cluster's clock from the snapshot on.
func (w *watcher) now() int64 {
	return w.cluster.Time.Or(w.taken.Unix()) + int64(time.Since(w.taken).Round(time.Second).Seconds())
}

// record writes what has changed. Nodes that were seen before and are absent now get the given state.
func (w *watcher) record(seen map[string]activity, absent trace.Activity) error {
	if w.last == nil {
		w.last = map[string]activity{}
		for _, host := range w.cluster.Hosts {
			w.last[host.Name] = activity{state: trace.ActivityUnwatched}
		}
	}
	for name := range seen {
		w.last[name] = cmp.Or(w.last[name], activity{state: trace.ActivityUnwatched})
	}
	var changed []output.Host
	for name, before := range w.last {
		if after := cmp.Or(seen[name], activity{state: absent}); after != before {
			w.last[name] = after
			changed = append(changed, output.Host{Name: name})
		}
	}
	slices.SortFunc(changed, func(a, b output.Host) int { return hostlist.Compare(a.Name, b.Name) })
	now := w.now()
	for a, nodes := range output.GroupNodes(changed, func(h *output.Host) activity { return w.last[h.Name] }) {
		if err := w.out.Write(&trace.NodeState{
			Time:         now,
			Nodes:        nodes,
			State:        a.state,
			Reservations: a.reservations,
			Jobs:         a.jobs,
		}); err != nil {
			return err
		}
	}
	if flusher, flushes := w.out.(interface{ Flush() error }); flushes {
		return flusher.Flush()
	}
	return nil
}

// activities says what each node is doing, and for whom it is held.
func activities(c *output.Cluster, reservations []trace.Reservation, now int64) map[string]activity {
	running, planned, reserved := byNode{}, byNode{}, byNode{}
	slices.SortFunc(c.Jobs, func(a, b *output.Job) int {
		return cmp.Or(cmp.Compare(a.ExpectedStart.Or(0), b.ExpectedStart.Or(0)), cmp.Compare(a.ID, b.ID))
	})
	for _, job := range c.Jobs {
		switch job.State {
		case trace.Running:
			running.add(job.Nodelist, strconv.FormatInt(job.ID, 10))
		case trace.Pending:
			planned.add(job.PlannedNodes, strconv.FormatInt(job.ID, 10))
		}
	}
	for _, reservation := range reservations {
		if reservation.Start <= now && now < reservation.End {
			reserved.add(reservation.Nodes, reservation.Name)
		}
	}
	seen := make(map[string]activity, len(c.Hosts))
	for _, host := range c.Hosts {
		var holders []string
		if host.States.Has("RESERVED") || host.States.Has("MAINTENANCE") {
			holders = reserved.or(host.Name, "reserved")
		}
		if host.States.Has("PLANNED") {
			holders = slices.Concat(holders, planned.or(host.Name, "planned"))
		}
		state := host.Activity()
		if state == trace.ActivityIdle && host.States.Has("MAINTENANCE") { // Downtime, not drain.
			state = trace.ActivityDrained
		}
		seen[host.Name] = activity{state, strings.Join(holders, ","), strings.Join(running[host.Name], ",")}
	}
	return seen
}

// byNode lists the jobs or reservations on each node.
type byNode map[string][]string

func (b byNode) add(list, holder string) {
	nodes, _ := hostlist.Expand(list) // A list that cannot be read only leaves the holder unnamed.
	for _, node := range nodes {
		b[node] = append(b[node], holder)
	}
}

func (b byNode) or(node, unnamed string) []string {
	if len(b[node]) == 0 {
		return []string{unnamed}
	}
	return b[node]
}
