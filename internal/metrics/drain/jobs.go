package drain

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// An outlier lies beyond Tukey's outer fence, among enough jobs of its size to have one.
const (
	fenceRanges = 3
	minFenced   = 6
)

// fill adds all that is known per job.
func (l *ledger) fill(r *Result) {
	r.Jobs, r.Reservations, r.Sizes = []Job{}, []Reservation{}, []Size{}
	for name, h := range l.byName {
		switch {
		case h.drain == 0:
		case h.isJob:
			r.ForJobs += h.drain
			r.Jobs = append(r.Jobs, h.job(name, r.Short))
		default:
			r.ForReservations += h.drain
			r.Reservations = append(r.Reservations, Reservation{name, h.drain})
		}
	}
	slices.SortFunc(r.Jobs, func(a, b Job) int { return cmp.Or(cmp.Compare(b.Drain, a.Drain), hostlist.Compare(a.ID, b.ID)) })
	slices.SortFunc(r.Reservations, func(a, b Reservation) int {
		return cmp.Or(cmp.Compare(b.Drain, a.Drain), cmp.Compare(a.Name, b.Name))
	})
	r.sumSizes()
	r.Users = r.owners(func(j *Job) string { return j.User })
	r.Accounts = r.owners(func(j *Job) string { return j.Account })
	r.Wasted = r.group(func(j *Job) bool { return j.Wasted })
	r.NeverLaunched = r.group(func(j *Job) bool { return !j.Launched })
	r.Sliding = r.group(func(j *Job) bool { return !j.Launched && j.Slides >= 2 })
	r.Outliers = r.group(func(j *Job) bool { return j.Outlier })
}

// job prefers the job's record to what the nodes showed of it.
func (h *holder) job(id string, short int64) Job {
	known := cmp.Or(h.record, &record{})
	j := Job{
		ID: id, Drain: h.drain, Nodes: cmp.Or(known.allocated, h.maxRunning, known.asked, h.maxHeld),
		HeldFrom: h.heldIn.from, HeldTo: h.heldIn.to, Slides: h.slides,
		Launched: known.launched || h.maxRunning > 0, RunTime: known.runTime,
		Name: known.name, User: known.user, Account: known.account, State: known.state,
	}
	if !j.RunTime.IsSet() && h.maxRunning > 0 && !h.cut {
		j.RunTime = opt.Of(h.ran.length())
	}
	j.Wasted = j.RunTime.Or(short) < short
	return j
}

func (r *Result) group(member func(*Job) bool) (g Group) {
	for i := range r.Jobs {
		if member(&r.Jobs[i]) {
			g.Jobs++
			g.Drain += r.Jobs[i].Drain
		}
	}
	g.EquivalentNodes = tally.Ratio(g.Drain, r.To-r.From)
	return g
}

// sumSizes groups the jobs by powers of two, and marks each group's outliers.
func (r *Result) sumSizes() {
	var byPower [64][]*Job
	for i := range r.Jobs {
		power := bits.Len64(uint64(max(r.Jobs[i].Nodes, 1) - 1))
		byPower[power] = append(byPower[power], &r.Jobs[i])
	}
	for power, jobs := range byPower {
		if len(jobs) > 0 {
			r.Sizes = append(r.Sizes, sizeOf(1<<power, jobs, r.To-r.From))
		}
	}
}

func sizeOf(maxNodes int64, jobs []*Job, span int64) Size {
	size := Size{Label: fmt.Sprint(maxNodes), MaxNodes: maxNodes, Group: Group{Jobs: int64(len(jobs))}}
	if maxNodes > 2 {
		size.Label = fmt.Sprint(maxNodes/2+1, "-", maxNodes)
	}
	var nodes int64
	drains := make([]float64, len(jobs))
	for i, job := range jobs {
		size.Drain, nodes, drains[i] = size.Drain+job.Drain, nodes+job.Nodes, float64(job.Drain)
	}
	median, _ := stats.Median(drains) // These fail only for too few numbers.
	size.Median = opt.OfFloat(median)
	size.PerNode = tally.Ratio(size.Drain, nodes)
	size.EquivalentNodes = tally.Ratio(size.Drain, span)
	if len(jobs) >= minFenced {
		q, _ := stats.Quartile(drains)
		for _, job := range jobs {
			job.Outlier = float64(job.Drain) > q.Q3+fenceRanges*(q.Q3-q.Q1)
		}
	}
	return size
}
