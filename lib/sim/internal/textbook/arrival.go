package textbook

import (
	"math"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// arrivalQueue orders jobs by when they became eligible. It also files them by size and
// estimate: of jobs that are alike only the first can be the next to start, so a pass costs
// as much as there are shapes of job, however deep the queue.
type arrivalQueue struct {
	all     line
	sizes   []size // By rising CPUs.
	bySlot  []*entry
	unfiled *entry // It and all after it. Most jobs start before anybody looks for a fit.
	spare   []*entry
	shapes  [][]shape // Spare.
}

type size struct {
	cpus   int64
	shapes []shape // By rising estimate.
}

type shape struct {
	estimate int64
	first    int64 // The turn of the line's first entry.
	line     line
}

type entry struct {
	job   *engine.Job
	turn  int64
	filed bool
	links [2]struct{ previous, next *entry }
}

// The two lines that an entry stands in.
const (
	inQueue = iota
	inShape
)

type line struct{ first, last *entry }

// insert puts an entry in its turn, which is nearly always the last.
func (l *line) insert(e *entry, which int) {
	previous, next := l.last, (*entry)(nil)
	for previous != nil && previous.turn > e.turn {
		previous, next = previous.links[which].previous, previous
	}
	e.links[which].previous, e.links[which].next = previous, next
	if previous == nil {
		l.first = e
	} else {
		previous.links[which].next = e
	}
	if next == nil {
		l.last = e
	} else {
		next.links[which].previous = e
	}
}

func (l *line) remove(e *entry, which int) {
	previous, next := e.links[which].previous, e.links[which].next
	if previous == nil {
		l.first = next
	} else {
		previous.links[which].next = next
	}
	if next == nil {
		l.last = previous
	} else {
		next.links[which].previous = previous
	}
}

func take[T any](spare *[]T) (item T) {
	if last := len(*spare) - 1; last >= 0 {
		item, *spare = (*spare)[last], (*spare)[:last]
	}
	return item
}

func (q *arrivalQueue) add(job *engine.Job) {
	e := take(&q.spare)
	if e == nil {
		e = new(entry)
	}
	e.job, e.turn, e.filed = job, job.Place, false
	*engine.At(&q.bySlot, job) = e
	q.all.insert(e, inQueue)
	switch {
	case q.unfiled != nil && e.turn > q.unfiled.turn:
	case e == q.all.last:
		q.unfiled = e
	default:
		q.file(e)
	}
}

// locate returns where a job's size and shape are, or would be.
func (q *arrivalQueue) locate(job *engine.Job) (i, j int) {
	for i < len(q.sizes) && q.sizes[i].cpus < job.CPUs {
		i++
	}
	if i == len(q.sizes) || q.sizes[i].cpus != job.CPUs {
		q.sizes = slices.Insert(q.sizes, i, size{job.CPUs, take(&q.shapes)})
	}
	shapes, span := q.sizes[i].shapes, estimate(job)
	return i, sort.Search(len(shapes), func(j int) bool { return shapes[j].estimate >= span })
}

func (q *arrivalQueue) file(e *entry) {
	i, j := q.locate(e.job)
	s := &q.sizes[i]
	if j == len(s.shapes) || s.shapes[j].estimate != estimate(e.job) {
		s.shapes = slices.Insert(s.shapes, j, shape{estimate: estimate(e.job)})
	}
	s.shapes[j].line.insert(e, inShape)
	s.shapes[j].first = s.shapes[j].line.first.turn
	e.filed = true
}

func (q *arrivalQueue) remove(job *engine.Job) {
	e := q.bySlot[job.Slot]
	if q.unfiled == e {
		q.unfiled = e.links[inQueue].next
	}
	q.all.remove(e, inQueue)
	q.spare = append(q.spare, e)
	if !e.filed {
		return
	}
	i, j := q.locate(job)
	s := &q.sizes[i]
	line := &s.shapes[j].line
	line.remove(e, inShape)
	if line.first != nil {
		s.shapes[j].first = line.first.turn
		return
	}
	s.shapes = slices.Delete(s.shapes, j, j+1)
	if len(s.shapes) == 0 {
		q.shapes = append(q.shapes, s.shapes)
		q.sizes = slices.Delete(q.sizes, i, i+1)
	}
}

func (q *arrivalQueue) begin() error { return nil }

func (q *arrivalQueue) head() *engine.Job {
	if q.all.first == nil {
		return nil
	}
	return q.all.first.job
}

func (q *arrivalQueue) mayFit(free int64) bool {
	for ; q.unfiled != nil; q.unfiled = q.unfiled.links[inQueue].next {
		q.file(q.unfiled)
	}
	return q.sizes[0].cpus <= free
}

func (q *arrivalQueue) firstFit(free, gap, extra int64) *engine.Job {
	var best *shape
	earliest := int64(math.MaxInt64)
	for i := 0; i < len(q.sizes) && q.sizes[i].cpus <= free; i++ {
		shapes, anyLength := q.sizes[i].shapes, q.sizes[i].cpus <= extra
		for j := 0; j < len(shapes) && (anyLength || shapes[j].estimate <= gap); j++ {
			if shapes[j].first < earliest {
				best, earliest = &shapes[j], shapes[j].first
			}
		}
	}
	if best == nil {
		return nil
	}
	return best.line.first.job
}
