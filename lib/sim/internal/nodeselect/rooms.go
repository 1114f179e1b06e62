package nodeselect

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Rooms selects for a caller that keeps its own account of what will be free. A room is what is free of one node.
type Rooms struct {
	m          *Machine // Empty between calls.
	used       engine.Placement
	gres       []int64
	candidates nodeset.Set
}

// NewRooms returns a selector on the machine's nodes, for which the same requests serve.
func (l *layout) NewRooms() *Rooms { return &Rooms{m: l.NewView(), candidates: l.NewSet()} }

// Select chooses among rooms, which must all be on allowed nodes.
func (x *Rooms) Select(r *Request, rooms []engine.Share) (Selection, bool) {
	clear(x.candidates)
	x.used = engine.Placement{Shares: x.used.Shares[:0], Partition: r.Partition}
	x.gres = x.gres[:0]
	for i := range rooms {
		room := &rooms[i]
		if !x.Offers(r, room) {
			continue
		}
		x.candidates.Put(int(room.Node), true)
		usable := &x.m.Hardware.Nodes[room.Node].Usable
		if room.CPUs == usable.CPUs && room.Memory == usable.Memory && slices.Equal(room.Gres, usable.Gres) {
			continue
		}
		for kind, count := range usable.Gres {
			x.gres = append(x.gres, count-room.Gres[kind])
		}
		x.used.Shares = append(x.used.Shares, engine.Share{Node: room.Node, CPUs: usable.CPUs - room.CPUs,
			Memory: usable.Memory - room.Memory, Gres: x.gres[len(x.gres)-len(usable.Gres):]})
	}
	if x.candidates.Count() < r.MinNodes {
		return Selection{}, false
	}
	others := &Holder{Placement: &x.used, rank: allEnded - 1}
	x.m.seat(others)
	defer x.m.unseat(others)
	return x.m.Select(r, x.candidates)
}

// Offers reports false only if a room has nothing for a request.
func (x *Rooms) Offers(r *Request, room *engine.Share) bool {
	node, free := room.Node, x.m.Free
	if r.Whole && room.CPUs < x.m.Hardware.Nodes[node].Usable.CPUs {
		return false
	}
	cpus, memory, gres := free.CPUs[node], free.Memory[node], free.Gres[node]
	free.CPUs[node], free.Memory[node], free.Gres[node] = room.CPUs, room.Memory, room.Gres
	offered := x.m.offerOf(int(node), r, noneEnded).cpus
	free.CPUs[node], free.Memory[node], free.Gres[node] = cpus, memory, gres
	return offered > 0
}
