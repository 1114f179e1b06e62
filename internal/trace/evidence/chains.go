package evidence

import (
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/group"
)

// chains returns the parent of each run that is a link of a clear chain: jobs that a user submitted in a row, and
// that ran one after the other. A quarter of the links must have started as their parent ended, and one of those although it
// could have started before. On its parent's very nodes it proves nothing, since they may be the only ones that suit it.
func (h *History) chains() map[*Run]*Run {
	parents := map[*Run]*Run{}
	for _, runs := range group.By(h.Runs, userOf) {
		first := 0
		for i := 1; i <= len(runs); i++ {
			if i < len(runs) && runs[i].follows(runs[i-1]) {
				continue
			}
			if series := runs[first:i]; h.isChain(series) {
				for link := 1; link < len(series); link++ {
					parents[series[link]] = series[link-1]
				}
			}
			first = i
		}
	}
	return parents
}

func (r *Run) follows(previous *Run) bool {
	return r.User != "" && r.Submit < previous.End && previous.End <= r.Start
}

func (h *History) isChain(series []*Run) bool {
	tight, unforced := 0, false
	for i := 1; i < len(series); i++ {
		r, parent := series[i], series[i-1]
		if r.Start-parent.End > passTime || r.Wait() <= longWait {
			continue
		}
		tight++
		sameNodes := r.Nodelist != "" && r.Nodelist == parent.Nodelist
		unforced = unforced || !sameNodes && h.partitionOf(r).wasOpenTo(r, parent.Start)
	}
	return tight >= minChain && 4*tight >= len(series)-1 && unforced
}

// wasOpenTo reports whether a run had room just before its start that was not kept for another job:
// either a later job like it has started since a moment, or no other user's job was waiting for more room.
func (p *Partition) wasOpenTo(r *Run, since int64) bool {
	free := p.use.free(r.Start-longWait, r.Start-1)
	if !fits(r.Size, free) {
		return false
	}
	after := p.started(r.Start, stillRuns)
	return p.passed(r, since) || !slices.ContainsFunc(after[:min(len(after), maxWitnesses)], func(other *Run) bool {
		return other.Ready < r.Start && other.User != r.User && !fits(other.Size, free)
	})
}
