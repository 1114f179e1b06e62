package lifecycle

import (
	"cmp"
	"slices"
	"sort"
)

// array is the tasks of one job array that are in the system.
type array struct {
	id, limit  int64
	order      int64 // Of its first task.
	tasks      int64
	turns      int64 // Tasks that count against the limit: those that are eligible or running.
	unstarted  int64
	lastStart  int64
	throttled  []throttledTask // By number, as Slurm takes them.
	dependents []dependent
}

type throttledTask struct {
	ref
	number int64
}

func (t *Tracker) joinArray(job *Job) {
	id, inArray := job.ticket.ArrayID.Get()
	if !inArray {
		return
	}
	if t.arrays[id] == nil {
		put(&t.arrays, id, &array{id: id, order: job.Order})
	}
	job.array = t.arrays[id]
	job.array.limit = max(job.array.limit, job.ticket.ArrayLimit.Or(0))
	job.array.tasks++
	job.array.unstarted++
}

// leaveQueue notes that a task has started, or never will.
func (t *Tracker) leaveQueue(task *Job, at int64) {
	if task.leftQueue {
		return
	}
	a := task.array
	task.leftQueue = true
	a.lastStart = max(a.lastStart, at)
	a.unstarted--
	if a.unstarted == 0 {
		t.wake(a.dependents)
	}
}

func (t *Tracker) leaveArray(task *Job) {
	t.leaveQueue(task, t.loop.Now())
	t.passTurn(task)
	a := task.array
	a.tasks--
	if a.tasks == 0 {
		delete(t.arrays, a.id)
		t.wake(a.dependents)
	}
}

// askTurn reports whether its array's throttle lets a task become eligible. If not, the task waits for a turn.
func (j *Job) askTurn() bool {
	a := j.array
	if j.hasTurn || a.limit == 0 || a.turns < a.limit {
		j.takeTurn()
		return true
	}
	if !j.throttled {
		task := throttledTask{j.ref(), j.ticket.ArrayTask.Or(0)}
		place := sort.Search(len(a.throttled), func(i int) bool { return a.throttled[i].number > task.number })
		j.throttled, a.throttled = true, slices.Insert(a.throttled, place, task)
	}
	return false
}

func (j *Job) takeTurn() {
	if !j.hasTurn {
		j.hasTurn, j.throttled = true, false
		j.array.turns++
	}
}

// passTurn gives a task's turn, if it has one, to the next that waits.
func (t *Tracker) passTurn(task *Job) {
	if !task.hasTurn {
		return
	}
	a := task.array
	task.hasTurn = false
	a.turns--
	for a.turns < a.limit && len(a.throttled) > 0 {
		next := a.throttled[0]
		a.throttled = a.throttled[1:]
		if next.present() {
			next.job.takeTurn()
			t.recheck = append(t.recheck, next.job)
		}
	}
}

// byTask orders jobs by arrival, but an array's tasks by number, which need not be the order of their ids.
func byTask(a, b *Job) int {
	key := func(j *Job) (order, task int64) {
		if j.array == nil || j.phase == Gone {
			return j.Order, 0
		}
		return j.array.order, j.ticket.ArrayTask.Or(0)
	}
	aOrder, aTask := key(a)
	bOrder, bTask := key(b)
	return cmp.Or(cmp.Compare(aOrder, bOrder), cmp.Compare(aTask, bTask))
}
