package nodeselect

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeset"
)

// Torus gives each job a brick of a three-dimensional torus. Nodes fill it in order, along X first.
type Torus struct {
	Gain   float64 // The share of its run time that a job of several nodes saves.
	size   brick
	bricks map[int][]brick // By the nodes that they are for.
	axes   [3]axis

	// The working space of a search, with a bit for each place.
	free, corners, spare nodeset.Set
	// Backfill asks the same questions pass after pass, so the answers are kept.
	question []byte
	answers  map[string]site
}

// site is where a brick lies. The zero value is nowhere.
type site struct {
	brick
	corner int
}

// axis is one direction of the torus.
type axis struct {
	stride, length int
	last           nodeset.Set // The places whose next one lies round the edge.
}

type brick struct{ x, y, z int }

func (b brick) volume() int { return b.x * b.y * b.z }

// NewTorus reads dimensions such as 8x8x4, which must hold all the nodes.
func NewTorus(dimensions string, nodes int, gain float64) (*Torus, error) {
	t := &Torus{Gain: gain, bricks: map[int][]brick{}, answers: map[string]site{}}
	_, err := fmt.Sscanf(strings.ToLower(dimensions)+"\n", "%dx%dx%d\n", &t.size.x, &t.size.y, &t.size.z)
	switch {
	case err != nil || min(t.size.x, t.size.y, t.size.z) < 1 || max(t.size.x, t.size.y, t.size.z) > nodes:
		return nil, fmt.Errorf("the setting Torus=%q does not give three dimensions for %d nodes; try --set Torus=8x8x4", dimensions, nodes)
	case t.size.volume() < nodes || t.size.volume() > 8*nodes:
		return nil, fmt.Errorf("the setting Torus=%s has %d places, but the machine has %d nodes", dimensions, t.size.volume(), nodes)
	case gain < 0 || gain >= 1:
		return nil, fmt.Errorf("CompactGain=%v is not a share from 0 up to 1", gain)
	}
	places, stride := t.size.volume(), 1
	t.free, t.corners, t.spare = nodeset.New(places), nodeset.New(places), nodeset.New(places)
	for i, length := range [...]int{t.size.x, t.size.y, t.size.z} {
		t.axes[i] = axis{stride, length, nodeset.New(places)}
		for place := range places {
			t.axes[i].last.Put(place, place/stride%length == length-1)
		}
		stride *= length
	}
	return t, nil
}

// bricksFor lists the smallest bricks that hold so many nodes, and those up to an eighth larger, the smallest and most compact first.
func (t *Torus) bricksFor(nodes int) []brick {
	if known, found := t.bricks[nodes]; found {
		return known
	}
	var bricks []brick
	for z := 1; z <= t.size.z; z++ {
		for y := 1; y <= t.size.y; y++ {
			if x := (nodes + y*z - 1) / (y * z); x <= t.size.x {
				bricks = append(bricks, brick{x, y, z})
			}
		}
	}
	slices.SortStableFunc(bricks, func(a, b brick) int { return cmp.Or(a.volume()-b.volume(), a.x+a.y+a.z-b.x-b.y-b.z) })
	if len(bricks) > 0 {
		largest := max(bricks[0].volume(), nodes+nodes/8)
		bricks = slices.DeleteFunc(bricks, func(b brick) bool { return b.volume() > largest })
	}
	t.bricks[nodes] = bricks
	return bricks
}

// find returns the first of the bricks for so many nodes that lies wholly in t.free, at its lowest corner.
func (t *Torus) find(nodes int) site {
	const maxKept = 4 << 20 // Bytes of questions.
	t.question = binary.AppendUvarint(t.question[:0], uint64(nodes))
	for _, word := range t.free {
		t.question = binary.LittleEndian.AppendUint64(t.question, word)
	}
	answer, known := t.answers[string(t.question)]
	if !known {
		if len(t.answers)*max(len(t.question), 256) > maxKept {
			clear(t.answers)
		}
		answer = t.search(nodes)
		t.answers[string(t.question)] = answer
	}
	return answer
}

func (t *Torus) search(nodes int) site {
	for _, b := range t.bricksFor(nodes) {
		copy(t.corners, t.free)
		if t.erode(&t.axes[2], b.z) && t.erode(&t.axes[1], b.y) && t.erode(&t.axes[0], b.x) {
			for corner := range t.corners.All {
				return site{b, corner}
			}
		}
	}
	return site{}
}

// erode keeps the corners that begin a row of so many corners along an axis. It gives up once none is left.
func (t *Torus) erode(a *axis, row int) bool {
	for ; row > 1; row-- {
		var left uint64
		for i, word := range t.corners {
			if word != 0 {
				next, round := t.corners.WordAt(i<<6+a.stride), t.corners.WordAt(i<<6-a.stride*(a.length-1))
				word &= next&^a.last[i] | round&a.last[i]
			}
			t.spare[i] = word
			left |= word
		}
		t.corners, t.spare = t.spare, t.corners
		if left == 0 {
			return false
		}
	}
	return true
}

// nodeOf returns a brick's nodes by number, along X first.
func (t *Torus) nodeOf(at site, i int) int {
	s, b, corner := t.size, at.brick, at.corner
	x, y, z := corner%s.x+i%b.x, corner/s.x%s.y+i/b.x%b.y, corner/s.x/s.y+i/b.x/b.y
	return x%s.x + s.x*(y%s.y+s.y*(z%s.z))
}

// pick takes the nodes of a brick that is large enough even if all offer as little as the smallest.
func (t *Torus) pick(p *picker, offers []offer) {
	clear(t.free)
	smallest := offers[0].cpus
	for _, o := range offers {
		t.free.Put(o.node, true)
		smallest = min(smallest, o.cpus)
	}
	found := t.find(min(max(p.minNodes, int(ceil.Div(p.cpus, smallest))), p.maxNodes))
	p.site = found
	for i := 0; i < found.volume() && p.wantsMore(); i++ {
		at, _ := slices.BinarySearchFunc(offers, t.nodeOf(found, i), func(o offer, node int) int { return o.node - node })
		p.take(offers[at])
	}
}

// findAmong is find among the nodes that are in both of two sets.
func (t *Torus) findAmong(count int, a, b nodeset.Set) site {
	clear(t.free)
	t.free[:len(a)].SetAnd(a, b)
	return t.find(count)
}

// brickOfWhole is Torus.pick for a number of whole nodes that are all alike, worked on bits.
func (m *Machine) brickOfWhole(count int, vacant nodeset.Set) bool {
	m.clearPicks()
	found := m.Torus.findAmong(count, vacant, vacant)
	m.site = found
	for i := range min(count, found.volume()) {
		m.chosen = m.chosen.Append(nodeset.Run{First: m.Torus.nodeOf(found, i), Length: 1})
	}
	m.chosen = m.chosen.Compact(m.taken)
	return found != site{}
}
