package textbook

import (
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
)

// queue is the waiting jobs in the policy's order.
type queue interface {
	add(*engine.Job)
	remove(*engine.Job)
	// begin readies the queue for a pass.
	begin() error
	head() *engine.Job
	// mayFit reports false only if no job fits in the free CPUs.
	mayFit(free int64) bool
	// firstFit returns the first job that fits in the free CPUs and either ends within
	// the gap or fits in the extra CPUs. Within a pass, none of the three ever grows.
	firstFit(free, gap, extra int64) *engine.Job
}

// poolEasy starts jobs on a pool in order. With backfilling, a later job may pass if it does not delay the first.
type poolEasy struct {
	pool      *Pool
	backfills bool
	queue     queue
	ends      ends
}

// NewEasy returns EASY, or without backfilling first come first served. Ranking may be nil.
func NewEasy(machine Machine, backfills bool, ranking Ranking) Policy {
	if nodes, hasNodes := machine.(*Nodes); hasNodes {
		return newNodeEasy(nodes, backfills, ranking)
	}
	easy := &poolEasy{pool: machine.(*Pool), backfills: backfills, queue: &arrivalQueue{}}
	if ranking != nil {
		easy.queue = &rankedQueue{ranking: ranking}
	}
	return easy
}

// Enqueue implements Policy.
func (e *poolEasy) Enqueue(job *engine.Job) { e.queue.add(job) }

// Dequeue implements Policy.
func (e *poolEasy) Dequeue(job *engine.Job) { e.queue.remove(job) }

// Occupy implements Policy.
func (e *poolEasy) Occupy(job *engine.Job) { e.ends.add(job, e.pool.engine.Now()) }

// Release implements Policy.
func (e *poolEasy) Release(job *engine.Job) { e.ends.remove(job) }

// Next returns never: the policy acts only when jobs come or go.
func (*poolEasy) Next() int64 { return sim.Never }

// Stop implements Policy.
func (*poolEasy) Stop() {}

// Schedule runs one pass.
func (e *poolEasy) Schedule() error {
	free := &e.pool.engine.Free.Total
	if *free == 0 {
		return nil
	}
	if err := e.queue.begin(); err != nil {
		return err
	}
	head := e.queue.head()
	for ; head != nil && head.CPUs <= *free; head = e.queue.head() {
		if err := e.start(head, false); err != nil {
			return err
		}
	}
	if head == nil || !e.backfills || !e.queue.mayFit(*free) {
		return nil
	}
	shadow, extra := e.ends.shadow(*free, head.CPUs)
	for gap := shadow - e.pool.engine.Now(); ; {
		job := e.queue.firstFit(*free, gap, extra)
		if job == nil {
			return nil
		}
		if estimate(job) > gap {
			extra -= job.CPUs
		}
		if err := e.start(job, true); err != nil {
			return err
		}
	}
}

func (e *poolEasy) start(job *engine.Job, backfilled bool) error {
	e.queue.remove(job)
	if err := e.pool.Start(job, backfilled); err != nil {
		return err
	}
	e.Occupy(job)
	return nil
}
