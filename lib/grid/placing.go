package grid

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// spareIdle is how many more copies a placement policy may choose among than it must evict.
const spareIdle = 16

// placingBuffers holds what the views of the placement policy are built in.
type placingBuffers struct {
	view    PlacementView
	sites   []*Site
	holders []string
	idle    []File
	offered []*replica
}

// ask shows the placement policy an occasion and returns its moves, all of the one action that fits.
func (m *model) ask(view PlacementView, fitting Action) []Move {
	if m.err != nil {
		return nil
	}
	view.Time = m.loop.Now()
	m.placing.view = view
	moves, err := m.Placement.Decide(&m.placing.view)
	for _, move := range moves {
		if move.Action != fitting {
			err = fmt.Errorf("the placement policy answered %q with the action %.40q; only %q fits there",
				view.Occasion, move.Action, fitting)
		}
	}
	if err != nil {
		m.fail(err)
		return nil
	}
	return moves
}

func (m *model) keeps(r *replica) bool {
	return m.Placement != nil && r.file.name != "" &&
		len(m.ask(PlacementView{Occasion: Released, Site: r.site.Name, File: r.file.view()}, Keep)) > 0
}

// noteUse tells the placement policy that an attempt reads a file, and makes the copies that it asks for.
func (m *model) noteUse(f *file, a *attempt) {
	f.uses++
	if m.Placement == nil || f.name == "" || f.origin == nil {
		return
	}
	for _, s := range m.sites[len(m.placing.sites):] {
		m.placing.sites = append(m.placing.sites, &s.Site)
	}
	holders := m.placing.holders[:0]
	for _, s := range f.origin.sites {
		holders = append(holders, s.Name)
	}
	for _, c := range f.copies {
		holders = append(holders, c.site.Name)
	}
	m.placing.holders = holders
	view := PlacementView{Occasion: Used, Site: a.host.site.Name, File: f.view(), Holders: holders, Sites: m.placing.sites}
	for _, move := range slices.Clone(m.ask(view, Copy)) { // Making room asks again.
		to, err := m.site(move.Site)
		if err != nil {
			m.fail(fmt.Errorf("the placement policy asked for a copy, but %w", err))
			return
		}
		if !to.Up || f.origin.holds(to) || f.replicaAt(to) != nil {
			continue
		}
		if from := m.sourceOf(f, to); from != nil && m.makeRoom(to, f.bytes) {
			a.credit(m.fetch(f, from, to, trace.ForReplica).arriving, f.bytes)
		}
	}
}

// makeRoom reports whether a site has that many bytes free, after the evictions that the policy chooses.
func (m *model) makeRoom(s *site, bytes int64) bool {
	short := func() int64 { return bytes - (s.capacity - s.stored - s.inUse - s.idle) }
	needed := short()
	if bytes == 0 || needed <= 0 || s.capacity == unlimited {
		return true
	}
	if needed > s.idle {
		return false
	}
	idle, offered := m.placing.idle[:0], m.placing.offered[:0]
	for r, covered, spare := s.oldest, int64(0), spareIdle; r != nil && spare > 0; r = r.newer {
		if covered >= needed {
			spare--
		}
		idle = append(idle, r.file.view())
		offered = append(offered, r)
		covered += r.file.bytes
	}
	m.placing.idle, m.placing.offered = idle, offered
	for _, move := range m.ask(PlacementView{Occasion: Full, Site: s.Name, Needed: needed, Idle: idle}, Evict) {
		if move.Idle < 0 || move.Idle >= len(offered) || offered[move.Idle] == nil {
			m.fail(fmt.Errorf("the placement policy evicted idle copy %d twice, or it is not among the %d shown",
				move.Idle, len(offered)))
			return false
		}
		offered[move.Idle].markInUse()
		offered[move.Idle].remove()
		offered[move.Idle] = nil
	}
	return short() <= 0
}
