package grid

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// room is cores and MiB of memory.
type room struct{ cores, memory int64 }

func (r room) holds(want room) bool { return r.cores >= want.cores && r.memory >= want.memory }

// shape is a size of host, and how many of a site's hosts of that size are up.
type shape struct {
	room
	up int64
}

type host struct {
	name                       string
	site                       *site
	shape                      *shape
	free                       room
	speed, readRate, writeRate float64
	state                      trace.Service
	leaf                       int
	attempts                   []*attempt
}

// hostTree finds the fastest host with room. Each branch holds the largest free cores and memory of any host below it.
type hostTree struct {
	ranked  []*host
	largest []room // The root is at 1, and the leaves are the second half.
}

// search visits the hosts below a branch that have room, in rank order, until visit returns false.
func (t *hostTree) search(branch int, want room, visit func(*host) bool) bool {
	switch leaves := len(t.largest) / 2; {
	case !t.largest[branch].holds(want):
		return true
	case branch >= leaves:
		return visit(t.ranked[branch-leaves])
	}
	return t.search(2*branch, want, visit) && t.search(2*branch+1, want, visit)
}

func (t *hostTree) first(want room) (found *host) {
	t.search(1, want, func(h *host) bool { found = h; return false })
	return found
}

func (t *hostTree) set(leaf int, free room) {
	for branch := leaf; branch > 0 && t.largest[branch] != free; branch /= 2 {
		t.largest[branch] = free
		sibling := t.largest[branch^1]
		free = room{max(free.cores, sibling.cores), max(free.memory, sibling.memory)}
	}
}

func (s *site) shapeOf(size room) *shape {
	i := slices.IndexFunc(s.shapes, func(known *shape) bool { return known.room == size })
	if i < 0 {
		i = len(s.shapes)
		s.shapes = append(s.shapes, &shape{room: size})
	}
	return s.shapes[i]
}

// arrange ranks a new site's hosts and puts them in service.
func (s *site) arrange(hosts []host) {
	s.hosts = new(hostTree)
	leaves, cores := 1, 0.0
	for i := range hosts {
		s.hosts.ranked = append(s.hosts.ranked, &hosts[i])
		s.Speed += hosts[i].speed * float64(hosts[i].free.cores)
		cores += float64(hosts[i].free.cores)
	}
	s.Speed /= max(cores, 1)
	slices.SortStableFunc(s.hosts.ranked, func(a, b *host) int { return cmp.Compare(b.speed, a.speed) })
	for leaves < len(hosts) {
		leaves *= 2
	}
	s.hosts.largest = make([]room, 2*leaves)
	for i, h := range s.hosts.ranked {
		h.leaf = leaves + i
		if h.state == trace.Up {
			h.count(+1)
			s.hosts.set(h.leaf, h.free)
		}
	}
}

// fits reports whether one of the site's hosts is large enough, counting all or only those that are up.
func (s *site) fits(want room, onlyUp bool) bool {
	if s.oneUp.holds(want) {
		return true
	}
	for _, size := range s.shapes {
		if size.holds(want) && (size.up > 0 || !onlyUp) {
			return true
		}
	}
	return false
}

// count adds the host to its site's figures, or with -1 takes it out.
func (h *host) count(sign int64) {
	h.shape.up += sign
	if h.shape.up > 0 {
		h.site.oneUp = h.shape.room
	} else {
		h.site.oneUp = room{}
	}
	h.site.Hosts += sign
	h.site.Cores += sign * h.shape.cores
	h.site.FreeCores += sign * h.free.cores
}

func (h *host) setState(state trace.Service) {
	if h.state == trace.Up {
		h.count(-1)
		h.site.hosts.set(h.leaf, room{})
	}
	h.state = state
	if state == trace.Up {
		h.count(+1)
		h.site.hosts.set(h.leaf, h.free)
	}
}

// take gives room to a job, or with -1 takes it back.
func (h *host) take(want room, sign int64) {
	h.free.cores -= sign * want.cores
	h.free.memory -= sign * want.memory
	if h.state == trace.Up {
		h.site.FreeCores -= sign * want.cores
		h.site.hosts.set(h.leaf, h.free)
	}
}
