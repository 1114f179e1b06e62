package grid

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// storage is a site's bytes, by how firmly they are taken.
type storage struct {
	capacity int64
	stored   int64 // For good: datasets' replicas and finished output.
	inUse    int64 // The copies and output of jobs under way.
	idle     int64 // Copies that can be evicted.
	// The idle copies form a list, from the least to the most recently used.
	oldest, newest *replica
}

// replica is a temporary copy of a file.
type replica struct {
	file         *file
	site         *site
	pins         int       // The attempts that need it, and the copying that brings it.
	arriving     *transfer // Nil once it is whole.
	older, newer *replica
}

// couldHold reports whether that many bytes would fit if no other job were under way.
func (s *storage) couldHold(bytes int64) bool { return bytes == 0 || bytes <= s.capacity-s.stored }

func (s *site) showStorage() {
	if s.capacity < unlimited {
		s.FreeStorage = opt.Of(max(0, s.capacity-s.stored-s.inUse))
	}
}

// use takes bytes for a job under way, or gives them back.
func (s *site) use(bytes int64) {
	s.inUse += bytes
	s.showStorage()
}

// store keeps bytes that were in use for good.
func (s *site) store(bytes int64) {
	s.inUse -= bytes
	if s.capacity < unlimited {
		s.stored += bytes
	}
}

// fetch begins to bring a file to a site, which must have room for it.
func (m *model) fetch(f *file, from, to *site, purpose trace.Purpose) *replica {
	r := &replica{file: f, site: to, pins: 1}
	r.arriving = &transfer{from: from, to: to, bytes: f.bytes, purpose: purpose, replica: r}
	f.copies = append(f.copies, siteCopy{to, r})
	to.use(f.bytes)
	m.startTransfer(r.arriving)
	return r
}

func (m *model) arrived(r *replica) {
	purpose := r.arriving.purpose
	r.arriving = nil
	if purpose == trace.ForReplica {
		r.pins--
		if r.pins == 0 {
			r.markIdle()
			m.markChanged(r.site)
		}
	}
}

func (r *replica) pin() {
	r.pins++
	if r.pins == 1 {
		r.markInUse()
	}
}

// unpin ends one need for a copy. After the last, the placement policy says whether it stays.
func (m *model) unpin(r *replica) {
	r.pins--
	if r.pins > 0 {
		return
	}
	if r.arriving == nil && m.keeps(r) {
		r.markIdle()
	} else {
		r.remove()
	}
	m.markChanged(r.site)
}

// markIdle makes a copy that was in use the newest idle one.
func (r *replica) markIdle() {
	s := r.site
	s.idle += r.file.bytes
	s.use(-r.file.bytes)
	r.older = s.newest
	if s.newest == nil {
		s.oldest = r
	} else {
		s.newest.newer = r
	}
	s.newest = r
}

// markInUse puts an idle copy in use.
func (r *replica) markInUse() {
	s := r.site
	s.idle -= r.file.bytes
	s.use(r.file.bytes)
	if r.older == nil {
		s.oldest = r.newer
	} else {
		r.older.newer = r.newer
	}
	if r.newer == nil {
		s.newest = r.older
	} else {
		r.newer.older = r.older
	}
	r.older, r.newer = nil, nil
}

// remove deletes a copy that is in use.
func (r *replica) remove() {
	f := r.file
	f.copies = slices.DeleteFunc(f.copies, func(c siteCopy) bool { return c.replica == r })
	if len(f.copies) == 0 {
		f.copies = nil
	}
	r.site.use(-f.bytes)
}
