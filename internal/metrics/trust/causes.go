package trust

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// inquiry shares out a replay's early starts among the causes that the record suggests. The first cause of each takes it.
type inquiry struct {
	*Diagnoser
	explained map[*evidence.Run]bool
	findings  []finding
}

type finding struct {
	text  string
	share float64 // Of the error.
}

// causesInRecord names the caps, holds and outages that the record suggests and the replay lacks, the largest first.
func (d *Diagnoser) causesInRecord() (causes []string) {
	q := &inquiry{Diagnoser: d, explained: map[*evidence.Run]bool{}}
	for _, c := range d.history.Caps() {
		q.blame(c.Pressed, "jobs of %s waited while CPUs were free, with %s running: a limit?", c.Owner(), c.Amount())
	}
	q.blameHolds()
	if !d.header.HasInferred(trace.AboutOutages) {
		q.blameOutages()
		q.blameCeilings()
	}
	slices.SortStableFunc(q.findings, func(a, b finding) int { return cmp.Compare(b.share, a.share) })
	for _, f := range q.findings {
		causes = append(causes, fmt.Sprintf("%s (%.0f%% of the error)", f.text, 100*f.share))
	}
	return causes
}

// blame notes a cause of some runs' waits, if it explains enough that no other has.
func (q *inquiry) blame(runs []*evidence.Run, format string, args ...any) {
	var seconds int64
	for _, r := range runs {
		if !q.explained[r] {
			seconds += q.early[r.Place]
		}
	}
	share := float64(seconds) / max(q.missed, 1)
	if share < minShare/2 {
		return
	}
	q.findings = append(q.findings, finding{fmt.Sprintf(format, args...), share})
	for _, r := range runs {
		q.explained[r] = true
	}
}

func (q *inquiry) isExplained(r *evidence.Run) bool { return q.explained[r] }

func (q *inquiry) blameHolds() {
	var held []*evidence.Run
	for _, hold := range q.history.Holds(q.isExplained) {
		held = append(held, hold.Run)
	}
	q.blame(held, "%s waited while later and larger ones started at once: holds or dependencies?", remark.Plural(int64(len(held)), "job"))
}

func (q *inquiry) blameOutages() {
	for _, o := range q.history.Outages() {
		stranded := slices.DeleteFunc(slices.Clone(q.history.Runs), func(r *evidence.Run) bool {
			return r.Ready >= o.To || r.Start < o.To || o.Partition != "" && r.Partition != o.Partition
		})
		q.blame(stranded, "%s served nobody %s: an outage?", placeOf(o.Partition), during(o.From, o.To))
	}
}

func (q *inquiry) blameCeilings() {
	for _, c := range q.history.Ceilings(q.isExplained) {
		if c.IsUnder(c.Peak) {
			q.blame(c.Pressed, "jobs waited %s with %d CPUs in use in %s, which at other times had %d: nodes out of service?",
				during(c.From, c.To), c.CPUs, placeOf(c.Partition), c.Peak)
		}
	}
}

func placeOf(partition string) string {
	if partition == "" {
		return "the machine"
	}
	return "partition " + partition
}

func during(from, to int64) string {
	return fmt.Sprintf("from %s to %s", units.FormatTime(from, time.Local), units.FormatTime(to, time.Local))
}
