package monitor

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	shownRows      = 12 // Of links, failures and reasons.
	shownListBytes = 2000
)

// snapshot is what the page shows. Nothing changes it, so the server needs no lock that could hold the run up.
type snapshot struct {
	Status   runStatus `json:"status"`
	Error    string    `json:"error"` // Why the run failed.
	Stuck    bool      `json:"stuck"` // Jobs wait for something that the page switched off.
	Time     int64     `json:"time"`
	Pace     float64   `json:"pace"`
	Policy   string    `json:"policy"`
	IsGrid   bool      `json:"grid"`
	HasNodes bool      `json:"has_nodes"` // The model places jobs on nodes, so it heeds their switches.
	Total    group     `json:"total"`
	Groups   []group   `json:"groups"`
	Unplaced group     `json:"unplaced"`
	Down     string    `json:"down"` // Host lists.
	Drained  string    `json:"drained"`

	Transfers int64      `json:"transfers"`
	Bytes     int64      `json:"bytes"`
	Links     []link     `json:"links"`
	Reasons   []tally    `json:"reasons"`
	Failures  []tally    `json:"failures"`
	Events    []switched `json:"events"`
	Waiting   []switched `json:"waiting"` // Switches that take effect when the clock next moves.
	History   []moment   `json:"history"`
	Peaks     peaks      `json:"peaks"`

	inventory *cluster.Inventory
}

// tally is how many jobs wait for one reason, or have failed in one way.
type tally struct {
	failure
	Meaning string `json:"meaning"`
	Count   int64  `json:"count"`
}

func (w *watcher) snapshot(status runStatus) *snapshot {
	b := w.board
	simulation := cmp.Or(w.loop.Trace.Header.Simulation, new(trace.Simulation))
	s := &snapshot{
		Status: status, Stuck: w.stuck && status == paused, Time: max(w.clock, w.loop.Now()), Pace: w.Server.pace,
		Policy: simulation.Policy, IsGrid: b.isGrid, HasNodes: len(b.nodes) > 0 && !simulation.Flat,
		Total: b.total, Groups: []group{}, Unplaced: b.unplaced, Down: b.nodesIn(trace.Down), Drained: b.nodesIn(trace.Drain),
		Events: append([]switched{}, b.lastEvents...), Waiting: append([]switched{}, w.switches...),
		Peaks: b.history.peaks, inventory: &b.inventory,
	}
	if w.failure != nil {
		s.Error = w.failure.Error()
	}
	s.History = append(slices.Clone(b.history.moments), moment{s.Time, b.total.UsedCPUs, b.total.Pending})
	for _, g := range b.groups {
		s.Groups = append(s.Groups, *g)
		if g.State == trace.Down {
			s.Total.CPUs -= g.CPUs
		}
	}
	s.addLinks(b)
	s.addTallies(b)
	return s
}

func (s *snapshot) addLinks(b *board) {
	s.Links = make([]link, 0, shownRows+1)
	for _, l := range b.links {
		s.Transfers += l.Transfers
		s.Bytes += l.Bytes
		if place, _ := slices.BinarySearchFunc(s.Links, *l, busierFirst); place < shownRows {
			s.Links = slices.Insert(s.Links[:min(len(s.Links), shownRows-1)], place, *l)
		}
	}
}

func busierFirst(a, b link) int {
	return cmp.Or(cmp.Compare(b.Transfers, a.Transfers), cmp.Compare(b.Bytes, a.Bytes),
		cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
}

func (s *snapshot) addTallies(b *board) {
	var reasons, failures []tally
	for reason, count := range b.reasons {
		if count > 0 {
			reasons = append(reasons, tally{Meaning: meaningOfReason(reason), Count: count})
		}
	}
	for kind, count := range b.failures {
		failures = append(failures, tally{kind, kind.meaning(), count})
	}
	s.Reasons, s.Failures = commonest(reasons), commonest(failures)
}

func commonest(tallies []tally) []tally {
	slices.SortFunc(tallies, func(a, b tally) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Meaning, b.Meaning),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.State, b.State))
	})
	return append([]tally{}, tallies[:min(len(tallies), shownRows)]...)
}

func (b *board) nodesIn(state trace.Service) string {
	var names []string
	for name, its := range b.outOfService {
		if its == state {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, hostlist.Compare)
	list := hostlist.Compress(names)
	if len(list) > shownListBytes {
		return list[:shownListBytes] + "..."
	}
	return list
}
