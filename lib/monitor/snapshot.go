package monitor

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	shownRows    = 12 // Of links and of failures.
	shownOutages = 2000
	mostMoments  = 400
)

// snapshot is what the page shows. Nothing changes it, so the server needs no lock that could hold the run up.
type snapshot struct {
	Status  Status  `json:"status"`
	Stuck   bool    `json:"stuck"` // Jobs wait for something that the page switched off.
	Time    int64   `json:"time"`
	Pace    float64 `json:"pace"`
	Policy  string  `json:"policy"`
	IsGrid  bool    `json:"grid"`
	Nodes   int     `json:"nodes"`
	Total   group   `json:"total"`
	Groups  []group `json:"groups"`
	Down    string  `json:"down"` // Host lists.
	Drained string  `json:"drained"`

	Transfers int64          `json:"transfers"`
	Bytes     int64          `json:"bytes"`
	Links     []link         `json:"links"`
	Failures  []failureCount `json:"failures"`
	Events    []switched     `json:"events"`
	Waiting   []switched     `json:"waiting"` // Switches that take effect when the clock next moves.
	History   []moment       `json:"history"`

	inventory *cluster.Inventory
}

type failureCount struct {
	failure
	Count int64 `json:"count"`
}

type moment struct {
	Time     int64 `json:"time"`
	UsedCPUs int64 `json:"used_cpus"`
	Pending  int64 `json:"pending"`
}

// history is a bounded series of moments, whose spacing doubles as the run goes on.
type history struct {
	moments []moment
	spacing int64
}

func (h *history) add(now int64, total *group) {
	if last := len(h.moments) - 1; last >= 0 && now < h.moments[last].Time+h.spacing {
		return
	}
	if len(h.moments) == mostMoments {
		for i := range mostMoments / 2 {
			h.moments[i] = h.moments[2*i]
		}
		h.moments, h.spacing = h.moments[:mostMoments/2], 2*(now-h.moments[0].Time)/mostMoments
	}
	h.moments = append(h.moments, moment{now, total.UsedCPUs, total.Pending})
}

func (w *watcher) snapshot(status Status) *snapshot {
	b := w.board
	s := &snapshot{Status: status, Stuck: w.stuck && status == Paused, Time: max(w.clock, w.loop.Now()), Pace: w.Server.pace, IsGrid: b.isGrid,
		Nodes: len(b.nodes), Total: b.total, Events: slices.Clone(b.lastEvents), Waiting: slices.Clone(w.switches), inventory: &b.inventory}
	s.History = append(slices.Clone(b.history.moments), moment{s.Time, b.total.UsedCPUs, b.total.Pending})
	if simulation := w.loop.Trace.Header.Simulation; simulation != nil {
		s.Policy = simulation.Policy
	}
	for _, g := range b.groups {
		if s.Groups = append(s.Groups, *g); g.State == trace.Down {
			s.Total.CPUs -= g.CPUs
		}
	}
	s.Down, s.Drained = b.nodesIn(trace.Down), b.nodesIn(trace.Drain)
	for _, l := range b.links {
		if s.Transfers, s.Bytes = s.Transfers+l.Transfers, s.Bytes+l.Bytes; l.Transfers > 0 {
			s.Links = append(s.Links, *l)
		}
	}
	slices.SortFunc(s.Links, func(a, b link) int {
		return cmp.Or(cmp.Compare(b.Transfers, a.Transfers), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	for kind, count := range b.failures {
		s.Failures = append(s.Failures, failureCount{kind, count})
	}
	slices.SortFunc(s.Failures, func(a, b failureCount) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.State, b.State), cmp.Compare(a.Code, b.Code))
	})
	s.Links, s.Failures = s.Links[:min(len(s.Links), shownRows)], s.Failures[:min(len(s.Failures), shownRows)]
	return s
}

func (b *board) nodesIn(state trace.Service) string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(b.outOfService)), func(name string) bool { return b.outOfService[name] != state })
	slices.SortFunc(names, hostlist.Compare)
	list := hostlist.Compress(names)
	if len(list) > shownOutages {
		return list[:shownOutages] + "..."
	}
	return list
}
