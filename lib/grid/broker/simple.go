package broker

import "github.com/jobtrace/jobtrace/lib/grid"

// searchDepth is how many hosts the simple dispatcher examines for one job.
const searchDepth = 20

// simple is REDWOOD's simple dispatcher. It fills the best-ranked site until half of it is
// taken, and otherwise gives the sites turns in order of rank. It takes no notice of data.
type simple struct{ rotation }

func (s *simple) choose(job *grid.Job, candidates []grid.Candidate) grid.Assignment {
	site := &candidates[0]
	for i, best := 1, rank(site); i < len(candidates); i++ {
		if r := rank(&candidates[i]); r > best {
			site, best = &candidates[i], r
		}
	}
	if site.Load() >= 0.5 {
		site = s.take(candidates, func(a, b *grid.Candidate) bool { return rank(a) > rank(b) })
	}
	assignment, best, examined := grid.Assignment{Site: site.Name}, 0.0, 0
	for host := range site.HostsFor(job) {
		const gigabyte = 1e9
		if score := quality(host.Speed, float64(host.FreeCores)) + (host.ReadRate+host.WriteRate)/gigabyte; score > best {
			assignment.Host, best = host.Name, score
		}
		examined++
		if examined == searchDepth {
			break
		}
	}
	return assignment
}

// quality is REDWOOD's flop/s over 1e8, plus cores. Speed 1 stands for 1e9 flop/s.
func quality(speed, cores float64) float64 { return 10*speed + cores }

// rank is the quality of a site's mean host.
func rank(c *grid.Candidate) float64 { return quality(c.Speed, float64(c.Cores)/float64(c.Hosts)) }
