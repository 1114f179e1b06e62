package lifecycle

import "slices"

// singleton is what a singleton dependency tells jobs apart by.
type singleton struct{ user, name string }

func singletonOf(job *Job) singleton { return singleton{job.ticket.User, job.ticket.Name} }

// singletonGroup is the jobs in the system with one user and name.
type singletonGroup struct {
	all     []ref // In order of arrival. The first is always present.
	running []ref // Some may have stopped since.
	count   int
}

func (g *singletonGroup) add(job *Job) {
	g.all = append(g.all, job.ref())
	g.count++
	if job.phase > Eligible {
		g.noteStart(job)
	}
}

func (g *singletonGroup) noteStart(job *Job) {
	if len(g.running) == cap(g.running) {
		g.dropStopped()
		g.running = slices.Grow(g.running, len(g.running)+1)
	}
	g.running = append(g.running, job.ref())
}

func (g *singletonGroup) dropStopped() {
	g.running = slices.DeleteFunc(g.running, func(r ref) bool { return !r.present() || r.job.phase <= Eligible })
}

// noteGone notes that one of the jobs has gone, and returns the earliest that is left, or nil.
func (g *singletonGroup) noteGone() *Job {
	g.count--
	if g.count == 0 {
		return nil
	}
	for !g.all[0].present() {
		g.all = g.all[1:]
	}
	if len(g.all) > 2*g.count+64 {
		g.all = slices.DeleteFunc(g.all, func(r ref) bool { return !r.present() })
	}
	return g.all[0].job
}

// allows reports whether no other job of the group is running or came earlier.
func (g *singletonGroup) allows(job *Job) bool {
	if g.all[0].job != job {
		return false
	}
	g.dropStopped()
	return len(g.running) == 0
}
