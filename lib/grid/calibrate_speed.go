package grid

import (
	"maps"
	"math"
	"slices"

	"github.com/montanaflynn/stats"
)

// speedFit is the sites' speeds as like jobs show them. A job's CPU time says nothing of its own
// site's speed, but a task that ran at two sites gives the ratio of theirs.
type speedFit struct {
	speed    []float64 // By site number.
	compared []bool    // The site shares a task with another.
	tasks    map[string]*task
}

// task is a set of jobs that do the same work. A job's cost is the logarithm of its CPU time, per byte of input where
// that fits better.
type task struct {
	perByte bool
	cells   []cell
	level   float64 // A job's cost at speed 1.
}

// cell is a task's jobs at one site.
type cell struct {
	site   int
	cost   float64 // The median.
	weight float64
}

// fitSpeeds solves cost = level(task) - log speed(site) by alternating weighted means of the cells'
// medians. Sites that are linked by tasks keep the mean speed that their cores had before.
func fitSpeeds(jobs []completion, before, cores []float64) speedFit {
	fit := speedFit{speed: slices.Clone(before), compared: make([]bool, len(before)), tasks: map[string]*task{}}
	byTask := map[string][]completion{}
	for _, job := range jobs {
		if job.task != "" && job.cpu > 0 {
			byTask[job.task] = append(byTask[job.task], job)
		}
	}
	var shared []*task
	groups := newLinkedSites(len(before))
	for _, name := range slices.Sorted(maps.Keys(byTask)) {
		t := newTask(byTask[name])
		fit.tasks[name] = t
		if len(t.cells) < 2 {
			continue
		}
		shared = append(shared, t)
		for _, c := range t.cells {
			fit.compared[c.site] = true
			groups.join(c.site, t.cells[0].site)
		}
	}
	logSpeeds := solve(shared, len(before))
	wanted, got := make([]float64, len(before)), make([]float64, len(before))
	for site, logSpeed := range logSpeeds {
		wanted[groups.root(site)] += cores[site] * before[site]
		got[groups.root(site)] += cores[site] * math.Exp(logSpeed)
	}
	for site, logSpeed := range logSpeeds {
		if group := groups.root(site); fit.compared[site] {
			fit.speed[site] = math.Exp(logSpeed) * wanted[group] / got[group]
		}
	}
	return fit
}

func solve(tasks []*task, sites int) (logSpeeds []float64) {
	const maxRounds, tolerance = 2000, 1e-8
	logSpeeds = make([]float64, sites)
	for range maxRounds {
		sums, weights := make([]float64, sites), make([]float64, sites)
		for _, t := range tasks {
			var sum, weight float64
			for _, c := range t.cells {
				sum += c.weight * (c.cost + logSpeeds[c.site])
				weight += c.weight
			}
			t.level = sum / weight
			for _, c := range t.cells {
				sums[c.site] += c.weight * (t.level - c.cost)
				weights[c.site] += c.weight
			}
		}
		var moved float64
		for site, weight := range weights {
			if weight > 0 {
				moved = max(moved, math.Abs(sums[site]/weight-logSpeeds[site]))
				logSpeeds[site] = sums[site] / weight
			}
		}
		if moved < tolerance {
			break
		}
	}
	return logSpeeds
}

func newTask(jobs []completion) *task {
	plain := new(task)
	plainSpread := plain.tabulate(jobs)
	if slices.ContainsFunc(jobs, func(job completion) bool { return job.inputBytes == 0 }) {
		return plain
	}
	if perByte := (&task{perByte: true}); perByte.tabulate(jobs) < plainSpread {
		return perByte
	}
	return plain
}

// tabulate fills in the cells, and returns how far the jobs lie from them.
func (t *task) tabulate(jobs []completion) (spread float64) {
	costs := map[int]stats.Float64Data{}
	for _, job := range jobs {
		costs[job.site] = append(costs[job.site], math.Log(job.cpu/t.size(job)))
	}
	for _, site := range slices.Sorted(maps.Keys(costs)) {
		// The square root keeps one large task from deciding alone.
		c := cell{site, median(costs[site]), math.Sqrt(float64(len(costs[site])))}
		t.cells = append(t.cells, c)
		for _, cost := range costs[site] {
			spread += math.Abs(cost - c.cost)
		}
	}
	return spread
}

func (t *task) size(job completion) float64 {
	if t.perByte {
		return max(job.inputBytes, 1)
	}
	return 1
}

// predictFromElsewhere returns a job's CPU time by its task's jobs at other sites: at equal speeds, and at those fitted.
func (f *speedFit) predictFromElsewhere(job completion) (equal, fitted float64, known bool) {
	t := f.tasks[job.task]
	if t == nil || !f.compared[job.site] {
		return 0, 0, false
	}
	var weight float64
	for _, c := range t.cells {
		if c.site != job.site {
			equal += c.weight * c.cost
			fitted += c.weight * (c.cost + math.Log(f.speed[c.site]/f.speed[job.site]))
			weight += c.weight
		}
	}
	return math.Exp(equal/weight) * t.size(job), math.Exp(fitted/weight) * t.size(job), weight > 0
}

// linkedSites is a union-find over site numbers.
type linkedSites []int

func newLinkedSites(size int) linkedSites {
	p := make(linkedSites, size)
	for i := range p {
		p[i] = i
	}
	return p
}

func (p linkedSites) root(i int) int {
	for p[i] != i {
		p[i] = p[p[i]]
		i = p[i]
	}
	return i
}

func (p linkedSites) join(i, j int) { p[p.root(i)] = p.root(j) }
