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
	wanted := lane{pattern: p, partition: partition}
	i, found := slices.BinarySearchFunc(q.lanes, &wanted, func(a, b *lane) int {
		return cmp.Or(cmp.Compare(a.pattern, b.pattern), cmp.Compare(a.partition, b.partition))
	})
	if !found {
		q.lanes = slices.Insert(q.lanes, i, &lane{pattern: p, partition: partition})
	}
	return q.lanes[i]
}

func (q *queue) remove(j *job) {
	if j.queued != nil {
		j.lane.jobs.Remove(j.queued)
		j.queued = nil
	}
}

// candidates yields the first jobs of a pattern's lanes. One that is removed meanwhile makes room for another.
func (q *queue) candidates(p pattern) iter.Seq[*job] {
	return func(yield func(*job) bool) {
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
