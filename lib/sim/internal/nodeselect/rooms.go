package nodeselect

import (
	"math"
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
func (l *layout) NewRooms() *Rooms {
	m := l.NewView()
	m.vacated = 1 // What a machine remembers of its openings is never true of this one.
	return &Rooms{m: m, candidates: l.NewSet()}
}

// Select chooses among rooms, which must all be on allowed nodes. It may narrow their GRES.
func (x *Rooms) Select(r *Request, rooms []engine.Share) (Selection, bool) {
	clear(x.candidates)
	x.used = engine.Placement{Shares: x.used.Shares[:0], Partition: r.Partition}
	x.gres = x.gres[:0]
	for i := range rooms {
		room := &rooms[i]
		if x.m.sharesGPUs {
			x.closeMixedDevices(room)
		}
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
	// Who holds the rest is not known, so it counts against whatever part of a node the request may use.
	others := &Holder{Placement: &x.used, End: math.MaxInt64, rank: allEnded - 1}
	if r.within != nil {
		others.Reservation = r.within.Name
	}
	x.m.seat(others)
	defer x.m.unseat(others)
	return x.m.Select(r, x.candidates)
}

// closeMixedDevices takes a GPU out of a room if it is used in two ways, such as whole and in shards. No moment
// has that, but a room that is what stays free over a stretch of time can.
func (x *Rooms) closeMixedDevices(room *engine.Share) {
	usable, columns := x.m.Hardware.Nodes[room.Node].Usable.Gres, x.m.Hardware.Gres
	for a := range columns {
		for b := range a {
			sameDevice := columns[a].Device != engine.NoDevice && columns[a].Device == columns[b].Device
			if sameDevice && room.Gres[a] < usable[a] && room.Gres[b] < usable[b] {
				room.Gres[a], room.Gres[b] = 0, 0
			}
		}
	}
}

// Offers reports false only if a room has nothing for a request. Without GRES, a glance at it is enough.
func (x *Rooms) Offers(r *Request, room *engine.Share) bool {
	node, free := room.Node, x.m.Free
	if int64(room.CPUs) < r.NodeCPUs || r.Whole && room.CPUs < x.m.Hardware.Nodes[node].Usable.CPUs {
		return false
	}
	if !r.HasGres() {
		return !x.m.CountsMemory || x.m.backedCPUs(int(node), r, int64(room.CPUs), room.Memory, &x.m.kinds[x.m.kindOf[node]]) >= r.NodeCPUs
	}
	cpus, memory, gres := free.CPUs[node], free.Memory[node], free.Gres[node]
	free.CPUs[node], free.Memory[node], free.Gres[node] = room.CPUs, room.Memory, room.Gres
	offered := x.m.offerOf(int(node), r, noneEnded).cpus
	free.CPUs[node], free.Memory[node], free.Gres[node] = cpus, memory, gres
	return offered > 0
}
