package broker

import (
	"math/rand/v2"
	"strings"

	"github.com/jobtrace/jobtrace/lib/grid"
)

const (
	shortlisted = 10 // The heaviest sites, among which a job is placed.
	// maxOnLink is the transfers at which the link to a job's destination counts as blocked.
	maxOnLink = 300
)

// panda follows the job brokerage of PanDA's ATLAS production: filters, a weight, and a
// draw among the heaviest sites in proportion to it.
type panda struct {
	random    *rand.Rand
	shortlist []weighed
}

type weighed struct {
	site   string
	weight float64
}

func newPanda(seed int64) *panda {
	return &panda{random: rand.New(rand.NewPCG(uint64(seed), 0))}
}

func (p *panda) choose(job *grid.Job, candidates []grid.Candidate) grid.Assignment {
	p.shortlist = p.shortlist[:0]
	var bar float64 // The weight to beat.
	for i := range candidates {
		c := &candidates[i]
		if !mayOutweigh(job, c, bar) {
			continue
		}
		if w := weight(job, c); w > bar && passes(job, c) {
			p.enter(weighed{c.Name, w})
			if len(p.shortlist) == shortlisted {
				bar = p.shortlist[shortlisted-1].weight
			}
		}
	}
	var total float64
	for _, entry := range p.shortlist {
		total += entry.weight
	}
	lot := p.random.Float64() * total
	for i, entry := range p.shortlist {
		lot -= entry.weight
		if lot < 0 || i == len(p.shortlist)-1 {
			return grid.Assignment{Site: entry.site}
		}
	}
	return grid.Assignment{}
}

// enter puts a site in the shortlist, which is kept heaviest first.
func (p *panda) enter(entry weighed) {
	if len(p.shortlist) < shortlisted {
		p.shortlist = append(p.shortlist, entry)
	}
	i := len(p.shortlist) - 1
	for ; i > 0 && p.shortlist[i-1].weight < entry.weight; i-- {
		p.shortlist[i] = p.shortlist[i-1]
	}
	p.shortlist[i] = entry
}

// running is the jobs that compute or stage out, raised to the site's slots: the jobs of this size that it can hold.
func running(job *grid.Job, c *grid.Candidate) float64 {
	return float64(max((c.Running-c.StagingIn)*job.Cores, c.Cores)) / float64(job.Cores)
}

// passes applies the filters that being a candidate does not already stand for.
func passes(job *grid.Job, c *grid.Candidate) bool {
	return float64(c.Queued+c.StagingIn) <= 2*running(job, c) &&
		(c.Outbound == nil || c.Outbound.Transfers <= maxOnLink) &&
		c.FreeStorage.Or(job.InputBytes+job.OutputBytes) >= job.InputBytes-c.LocalBytes+job.OutputBytes &&
		!isTest(c.Name)
}

func isTest(name string) bool {
	for i := range len(name) - 3 {
		if name[i]|0x20 == 't' && strings.EqualFold(name[i:i+4], "test") {
			return true
		}
	}
	return false
}

// mayOutweigh is a cheap bound on the weight, which spares most sites the full sum.
func mayOutweigh(job *grid.Job, c *grid.Candidate, bar float64) bool {
	most := 2 * float64(max((c.Running-c.StagingIn)*job.Cores, c.Cores)+job.Cores)
	if c.LocalBytes > 0 {
		most *= 2
	}
	return most > bar*float64((c.Queued-c.QueuedForData+c.StagingIn+10)*job.Cores)
}

// weight is PanDA's:
//
//	(running + 1) / ((activated + assigned + staging in + 10) × clamp(assigned / activated, 1, 2))
//	× (local bytes + input bytes) / (input bytes × (missing files / 100 + 1))
//	× network weight
//
// A queued job is activated if its input was at the site, and otherwise assigned.
func weight(job *grid.Job, c *grid.Candidate) float64 {
	activated, assigned := float64(c.Queued-c.QueuedForData), float64(c.QueuedForData)
	if c.MissingFiles == 0 {
		assigned = 0
	}
	many := 1.0
	if assigned > activated {
		many = min(assigned/max(activated, 0.5), 2)
	}
	above := running(job, c) + 1
	below := (activated + assigned + float64(c.StagingIn) + 10) * many
	if total := float64(job.InputBytes); total > 0 {
		above *= (float64(c.LocalBytes) + total)
		below = below * total * (float64(c.MissingFiles)*0.01 + 1)
	}
	link := c.Outbound
	if job.Destination == "" {
		link = c.Inbound
	}
	return above * networkWeight(link) / below
}

// throughputSteps are the megabytes a second from which a link gets each weight.
var throughputSteps = [...]struct{ rate, weight float64 }{{200, 2}, {100, 1.9}, {75, 1.8}, {50, 1.7}, {20, 1.5}, {10, 1.3}}

// networkWeight runs from 1, for a slow and crowded link, to 2, which is also that of needing none.
func networkWeight(link *grid.Link) float64 {
	if link == nil {
		return 2
	}
	queued, throughput := 2-float64(min(link.Transfers, maxOnLink))/maxOnLink, 1.0
	if closeness, given := link.Closeness.Get(); given {
		return (queued + 1 + float64(11-closeness)/11) / 2
	}
	for _, step := range &throughputSteps {
		if link.Bandwidth >= step.rate*1e6 {
			throughput = step.weight
			break
		}
	}
	return (queued + throughput) / 2
}
