package gridpreset

import (
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

const (
	maxSites     = 150
	hostsPerSite = 20 // The least, on average; a smaller grid has fewer sites.
	hostCores    = 32
	hostMemory   = 128 << 10
	gigabyte     = 1e9
)

// buildSites makes sites whose sizes fall off with their rank, as a real grid's do.
func (g *generator) buildSites(hosts int64) {
	count := int(min(max(hosts/hostsPerSite, 4), maxSites, hosts))
	g.hubs = max(count*8/100, min(count, 2))
	share := func(rank int) float64 { return math.Pow(float64(rank)+4, -0.9) }
	var total, sofar float64
	for rank := range count {
		total += share(rank)
	}
	spare, given := hosts-int64(count), int64(0)
	for rank := range count {
		sofar += share(rank)
		extra := int64(math.Round(float64(spare)*sofar/total)) - given
		given += extra
		name := fmt.Sprintf("site%03d", rank+1)
		nodes := fmt.Sprintf("%s-h[1-%d]", name, extra+1)
		g.hosts = append(g.hosts, extra+1)
		g.hostsUpTo = append(g.hostsUpTo, given+int64(rank)+1)
		g.machine.Nodes = append(g.machine.Nodes, cluster.Node{Names: nodes, CPUs: hostCores, Memory: opt.Of(hostMemory)})
		g.machine.Sites = append(g.machine.Sites, cluster.Site{Name: name, Nodes: nodes, Setup: opt.Of(20 + g.Int64N(40)),
			Speed: opt.OfFloat(float64(80+g.IntN(41)) / 100)})
	}
}

// siteBySize draws a site in proportion to its hosts.
func (g *generator) siteBySize() int {
	site, _ := slices.BinarySearch(g.hostsUpTo, 1+g.Int64N(g.hostsUpTo[len(g.hostsUpTo)-1]))
	return site
}

// buildLinks joins the hubs to all sites, and other pairs at random until two thirds of all pairs are joined.
func (g *generator) buildLinks() {
	sites := g.machine.Sites
	var pairs, optional [][2]int
	for a := range sites {
		for b := a + 1; b < len(sites); b++ {
			if a < g.hubs {
				pairs = append(pairs, [2]int{a, b})
			} else {
				optional = append(optional, [2]int{a, b})
			}
		}
	}
	g.Shuffle(len(optional), func(i, j int) { optional[i], optional[j] = optional[j], optional[i] })
	pairs = append(pairs, optional[:min(len(optional), max(0, len(sites)*len(sites)/3-len(pairs)))]...)
	slices.SortFunc(pairs, func(p, q [2]int) int { return slices.Compare(p[:], q[:]) })
	for _, pair := range pairs {
		a, b := pair[0], pair[1]
		megabytes := max(20, math.Round(g.logNormal(0.5*math.Sqrt(float64(g.hosts[a]*g.hosts[b])), 0.5)))
		link := cluster.Link{
			From: sites[a].Name, To: sites[b].Name, Bandwidth: megabytes * 1e6, Latency: float64(5+g.IntN(110)) / 1000,
		}
		back := link
		back.From, back.To = link.To, link.From
		g.machine.Links = append(g.machine.Links, link, back)
	}
}

// buildData puts each dataset at a hub and up to two more sites, and sizes the storage around them.
func (g *generator) buildData(jobs int64) {
	sites := g.machine.Sites
	held := make([]float64, len(sites))
	for i := range min(max(jobs/200, 10), 20_000) {
		files, bytes := 40+g.Int64N(320), (500+g.Int64N(3500))*1e6
		holders := []int{g.IntN(g.hubs)}
		for range g.IntN(3) {
			if site := g.siteBySize(); !slices.Contains(holders, site) {
				holders = append(holders, site)
			}
		}
		dataset := cluster.Dataset{Name: fmt.Sprintf("data%05d", i+1), Files: opt.Of(files), FileBytes: bytes}
		for _, site := range holders {
			dataset.Replicas = append(dataset.Replicas, sites[site].Name)
			held[site] += float64(files * bytes)
		}
		g.machine.Datasets = append(g.machine.Datasets, dataset)
	}
	for i := range sites {
		bytes := held[i] + float64(g.hosts[i]+1)*150*gigabyte
		if i < g.hubs {
			bytes += float64(jobs) * 2 * gigabyte / float64(g.hubs) // The output that it collects.
		}
		sites[i].Storage = opt.OfFloat(math.Ceil(bytes/gigabyte) * gigabyte)
	}
}

// errorMix is the PanDA pilot's common codes, each with its rough share of the failures.
var errorMix = []struct {
	code  int64
	share float64
}{{1305, 0.35}, {1099, 0.17}, {1137, 0.12}, {1201, 0.1}, {1150, 0.08}, {1151, 0.06}, {1235, 0.05}, {1152, 0.04}, {1110, 0.03}}

// buildErrors has each site fail about 5 to 10 jobs in a hundred.
func (g *generator) buildErrors() {
	const jobs = 100_000
	for _, site := range g.machine.Sites {
		table := cluster.ErrorTable{Queue: site.Name, Jobs: jobs}
		failures := jobs * (0.05 + 0.05*g.Float64())
		for _, kind := range errorMix {
			table.Errors = append(table.Errors, cluster.ErrorCount{Code: kind.code,
				Count: int64(failures * kind.share * (0.5 + g.Float64()))})
		}
		g.machine.ErrorTables = append(g.machine.ErrorTables, table)
	}
}
