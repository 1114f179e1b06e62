// Package agenda is a priority queue by time.
package agenda

import "math"

// Never is a time that does not come.
const Never = math.MaxInt64

// Agenda holds things to happen, earliest first; those of one time keep the order they were added in.
// The unit of time is the caller's choice. The zero value is empty.
type Agenda[T any] struct {
	heap  []appointment[T]
	added uint64
}

type appointment[T any] struct {
	at    int64
	order uint64
	item  T
}

func (a *appointment[T]) before(b *appointment[T]) bool {
	return a.at < b.at || a.at == b.at && a.order < b.order
}

// Add schedules an item.
func (a *Agenda[T]) Add(at int64, item T) {
	a.added++
	added := appointment[T]{at, a.added, item}
	a.heap = append(a.heap, added)
	i := len(a.heap) - 1
	for ; i > 0 && added.before(&a.heap[(i-1)/2]); i = (i - 1) / 2 {
		a.heap[i] = a.heap[(i-1)/2]
	}
	a.heap[i] = added
}

// Len returns the number of items.
func (a *Agenda[T]) Len() int { return len(a.heap) }

// Next returns the time of the earliest item, or Never.
func (a *Agenda[T]) Next() int64 {
	if len(a.heap) == 0 {
		return Never
	}
	return a.heap[0].at
}

// Peek returns the earliest item. The agenda must not be empty.
func (a *Agenda[T]) Peek() T { return a.heap[0].item }

// Pop removes the earliest item and returns it. The agenda must not be empty.
func (a *Agenda[T]) Pop() T {
	first, size := a.heap[0].item, len(a.heap)-1
	last, i := a.heap[size], 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && a.heap[child+1].before(&a.heap[child]) {
			child++
		}
		if !a.heap[child].before(&last) {
			break
		}
		a.heap[i], i = a.heap[child], child
	}
	a.heap[i] = last
	a.heap[size] = appointment[T]{}
	a.heap = a.heap[:size]
	return first
}
