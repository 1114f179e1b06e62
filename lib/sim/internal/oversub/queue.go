package oversub

import (
	"cmp"
	"container/list"
	"iter"
	"slices"
)

// maxCandidates is how many waiting jobs of each lane are considered as extra jobs.
const maxCandidates = 100

// queue holds the waiting jobs that could be extra ones.
type queue struct{ lanes []*lane }

// lane is those of one pattern and partition, in order of submission.
type lane struct {
	pattern   pattern
	partition string
	jobs      list.List
}

func (l *lane) firstOrder() int64 {
	if l.jobs.Len() == 0 {
		return 0
	}
	return l.jobs.Front().Value.(*job).Order
}

func (q *queue) add(j *job) {
	if j.pattern == regularOnly {
		return
	}
	j.offered, j.lane = false, q.laneOf(j.pattern, j.Record().Partition)
	jobs := &j.lane.jobs
	if last := jobs.Back(); last == nil || last.Value.(*job).Order < j.Order {
		j.queued = jobs.PushBack(j)
		return
	}
	next := jobs.Front()
	for next.Value.(*job).Order < j.Order {
		next = next.Next()
	}
	j.queued = jobs.InsertBefore(j, next)
}

func (q *queue) laneOf(p pattern, partition string) *lane {
	i := slices.IndexFunc(q.lanes, func(l *lane) bool { return l.pattern == p && l.partition == partition })
	if i < 0 {
		i = len(q.lanes)
		q.lanes = append(q.lanes, &lane{pattern: p, partition: partition})
	}
	return q.lanes[i]
}

func (q *queue) remove(j *job) {
	if j.queued != nil {
		j.lane.jobs.Remove(j.queued)
		j.queued = nil
	}
}

// candidates yields the first jobs of a pattern's lanes, beginning with the lane of the oldest. One that is removed meanwhile makes room for another.
func (q *queue) candidates(p pattern) iter.Seq[*job] {
	return func(yield func(*job) bool) {
		slices.SortFunc(q.lanes, func(a, b *lane) int { return cmp.Compare(a.firstOrder(), b.firstOrder()) })
		for _, l := range q.lanes {
			if l.pattern != p {
				continue
			}
			for next, passed := l.jobs.Front(), 0; next != nil && passed < maxCandidates; {
				j := next.Value.(*job)
				next = next.Next()
				if !yield(j) {
					return
				}
				if j.queued != nil {
					passed++
				}
			}
		}
	}
}
