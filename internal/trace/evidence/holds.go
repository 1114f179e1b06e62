package evidence

import (
	"cmp"
	"slices"
	"sort"

	"github.com/jobtrace/jobtrace/internal/base/group"
)

// Hold is a run that could not start for a while, whatever the scheduler would have done.
type Hold struct {
	Run    *Run
	Until  int64
	Parent *Run // The job whose end released it, if one did.
}

// witness is a job that started at once, in room that had been free for a while.
// An earlier job that is no larger and no longer would have taken that room if it could.
type witness struct {
	*Run
	free Amounts
	// alone means that no waiting job was too wide for the room, so backfill was keeping it for nobody.
	alone bool
}

// suspect is what is known of one long wait.
type suspect struct {
	*Run
	parent    *Run
	proven    bool
	lastProof int64 // When it was last seen to be passed over.
}

const (
	// manyUsers is how many users' jobs must pass a job before their priority is no likely cause.
	manyUsers = 5
	// minChain is how many of a user's jobs must be proven to follow others before more are believed to.
	minChain = 3
	// maxWitnesses bounds the search for each job.
	maxWitnesses = 4096
)

// Holds returns the runs that were clearly held or chained, apart from those that excused accepts.
//
// The proof is a later job of the same kind, no smaller and no shorter, that started at once.
// Priority could explain that too, so the job must be the same user's, or no job may have been waiting
// for nodes to drain, or jobs of many users must have passed. A recorded eligible time needs no proof,
// and neither does a link of a clear chain.
func (h *History) Holds(excused func(*Run) bool) (holds []Hold) {
	parents := h.parents()
	var suspects []*suspect
	for _, p := range h.Partitions() {
		var own []*suspect
		for _, r := range p.Runs {
			switch {
			case r.constrained:
			case r.eligible:
				holds = append(holds, Hold{Run: r, Until: r.Ready})
			case r.Wait() > longWait && !excused(r):
				own = append(own, &suspect{Run: r, parent: parents.endingAt(r, r.Start)})
			}
		}
		p.try(own)
		suspects = append(suspects, own...)
	}
	links := map[string]int{}
	for _, s := range suspects {
		if s.proven && s.parent != nil {
			links[s.User]++
		}
	}
	chains := h.chains()
	for _, s := range suspects {
		hadRoom := h.hadRoom(s.Run, s.Start-longWait, s.Start-1)
		switch parent := chains[s.Run]; {
		case parent != nil && parent.End+passTime >= s.lastProof:
			holds = append(holds, Hold{s.Run, parent.End, parent})
		case s.parent != nil && (s.proven || hadRoom && links[s.User] >= minChain):
			holds = append(holds, Hold{s.Run, s.parent.End, s.parent})
		case s.proven && hadRoom:
			holds = append(holds, Hold{Run: s.Run, Until: s.Start})
		case s.proven: // It then waited for room, from some time after the last proof.
			holds = append(holds, Hold{Run: s.Run, Until: s.lastProof})
		}
	}
	slices.SortFunc(holds, func(a, b Hold) int { return cmp.Compare(a.Run.Place, b.Run.Place) })
	return holds
}

// try looks for proof against each suspect. A job that proves to be held keeps no nodes idle, which may prove others held.
func (p *Partition) try(suspects []*suspect) {
	const rounds = 3
	var witnesses []witness
	for _, r := range p.byStart {
		if r.Wait() <= atOnce && !r.constrained {
			witnesses = append(witnesses, witness{Run: r, free: p.use.free(r.Start-passTime, r.Start-1)})
		}
	}
	heldUntil := map[*Run]int64{}
	for range rounds {
		markAlone(witnesses, p.Runs, heldUntil)
		before := len(heldUntil)
		for _, s := range suspects {
			if !s.proven && s.isProvenBy(during(witnesses, s.Ready+passTime, s.Start-passTime)) {
				s.proven, heldUntil[s.Run] = true, s.lastProof
			}
		}
		if len(heldUntil) == before {
			return
		}
	}
}

func during(witnesses []witness, from, to int64) []witness {
	first, last := firstFrom(witnesses, from), firstFrom(witnesses, to)
	return witnesses[max(min(first, last), last-maxWitnesses):last]
}

func firstFrom(witnesses []witness, moment int64) int {
	return sort.Search(len(witnesses), func(i int) bool { return witnesses[i].Start >= moment })
}

func (s *suspect) isProvenBy(witnesses []witness) bool {
	needed := manyUsers
	if s.parent != nil { // A start just as the user's own job ends suggests a dependency, but does not prove one.
		needed = 2
	}
	var users []string
	for i := len(witnesses) - 1; i >= 0; i-- {
		w := &witnesses[i]
		if !fits(s.Size, w.free) || !s.couldReplace(w.Run) {
			continue
		}
		s.lastProof = max(s.lastProof, w.Start)
		if !slices.Contains(users, w.User) {
			users = append(users, w.User)
		}
		if w.alone || w.User == s.User && w.Account == s.Account || len(users) >= needed {
			return true
		}
	}
	return false
}

// couldReplace reports whether this run would have fitted into the time and the nodes of another, as far as their shapes tell.
func (r *Run) couldReplace(other *Run) bool {
	if !fits(r.Size, other.Size) || r.TimeLimit > other.TimeLimit || r.nodes > other.nodes {
		return false
	}
	if r.kind != other.kind || r.exclusive && !other.exclusive {
		return false
	}
	return r.Size[CPUs]*other.nodes <= other.Size[CPUs]*r.nodes || r.nodes == 0
}

// markAlone notes for each witness whether every job that waited then would have fitted into its room.
func markAlone(witnesses []witness, runs []*Run, heldUntil map[*Run]int64) {
	waiters := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return r.Wait() <= passTime })
	slices.SortStableFunc(waiters, func(a, b *Run) int { return cmp.Compare(b.Size[CPUs], a.Size[CPUs]) })
	// The widest waiter decides, so each witness is visited once: next skips those that are done.
	next := make([]int, len(witnesses)+1)
	for i := range next {
		next[i] = i
	}
	find := func(i int) int {
		for next[i] != i {
			next[i] = next[next[i]]
			i = next[i]
		}
		return i
	}
	for i := range witnesses {
		witnesses[i].alone = true
	}
	for _, r := range waiters {
		end := firstFrom(witnesses, r.Start)
		for i := find(firstFrom(witnesses, max(r.Ready, heldUntil[r]+1))); i < end; i = find(i) {
			witnesses[i].alone = fits(r.Size, witnesses[i].free)
			next[i] = i + 1
		}
	}
}

// parents is each user's runs in order of their ends.
type parents map[string][]*Run

func (h *History) parents() parents {
	byUser := parents{}
	for _, runs := range group.By(h.Runs, userOf) {
		slices.SortStableFunc(runs, func(a, b *Run) int { return cmp.Compare(a.End, b.End) })
		byUser[runs[0].User] = runs
	}
	return byUser
}

// endingAt returns the user's earlier job that ended last before a moment, if that was within a pass of it.
func (p parents) endingAt(r *Run, moment int64) *Run {
	const maxTried = 64
	runs := p[r.User]
	after := sort.Search(len(runs), func(i int) bool { return runs[i].End > moment })
	for i := after - 1; i >= max(after-maxTried, 0) && runs[i].End >= max(moment-passTime, r.Submit); i-- {
		if runs[i].Place < r.Place && r.User != "" {
			return runs[i]
		}
	}
	return nil
}
