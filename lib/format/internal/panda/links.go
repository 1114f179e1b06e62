package panda

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/montanaflynn/stats"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

const (
	// defaultLinkScale is the bytes a second that REDWOOD takes one unit of a measured rate for.
	defaultLinkScale = 1.25e7
	worstCloseness   = 11
)

type linkEntry struct {
	// REDWOOD's, from PanDA's network metrics.
	Source      string `json:"src"`
	Destination string `json:"dst"`
	Closeness   struct{ Latest *amount }
	Mbps        struct {
		Dashb struct {
			Hour amount `json:"1h"`
			Day  amount `json:"1d"`
			Week amount `json:"1w"`
		}
	}
	// CGSim's.
	Bandwidth *quantity
	Latency   quantity
}

// rawLink may lack its bandwidth.
type rawLink struct {
	cluster.Link
	closeness int64
}

func (r *reader) addLink(from, to string, e *linkEntry) error {
	link := rawLink{cluster.Link{From: from, To: to, Latency: float64(e.Latency)}, worstCloseness}
	if closeness := e.Closeness.Latest; closeness != nil {
		link.closeness = int64(min(max(*closeness, 0), worstCloseness))
		link.Latency = float64(link.closeness) / 100
	}
	if rates := e.Mbps.Dashb; e.Bandwidth != nil {
		link.Bandwidth = math.Round(float64(*e.Bandwidth))
		if link.Bandwidth <= 0 {
			return errors.New("bandwidth must be above 0")
		}
	} else if rate := cmp.Or(max(rates.Week, 0), max(rates.Day, 0), max(rates.Hour, 0)); rate > 0 {
		link.Bandwidth = math.Ceil(float64(rate) * cmp.Or(r.LinkScale, defaultLinkScale))
		if r.LinkScale == 0 {
			r.remarks.Sayf("a link's measured rate is read as REDWOOD reads it, in units of 100 Mbit/s; --link-scale 1e6 reads MB/s, and 125000 Mbit/s")
		}
	}
	r.links = append(r.links, link)
	return nil
}

// finishLinks keeps the links between known sites, and estimates the rates that were not measured.
func (r *reader) finishLinks() {
	estimates := r.estimates()
	seen, linked := map[[2]string]bool{}, map[string]bool{}
	siteAt := map[string]string{} // By end; "" for one that matches none.
	for _, link := range r.links {
		for _, end := range []*string{&link.From, &link.To} {
			if _, met := siteAt[*end]; !met {
				siteAt[*end] = r.siteAtEnd(strings.TrimSpace(*end))
			}
			*end = siteAt[*end]
		}
		switch ends := [2]string{link.From, link.To}; {
		case link.From == "" || link.To == "":
			r.remarks.Count(1, "link", "left out, because one end is not among the sites")
		case link.From == link.To || seen[ends]:
			r.remarks.Count(1, "link", "left out, for joining a site to itself or being given twice")
		case link.Bandwidth == 0 && estimates[link.closeness] == 0:
			r.remarks.Count(1, "link", "left out, because no link has a measured rate to estimate from")
		default:
			if link.Bandwidth == 0 {
				link.Bandwidth = estimates[link.closeness]
				link.Closeness = opt.Of(link.closeness)
				r.remarks.Count(1, "link", "no rate was measured; given the median of those of equal closeness, or else of all")
			}
			seen[ends], linked[link.From], linked[link.To] = true, true, true
			r.machine.Links = append(r.machine.Links, link.Link)
		}
	}
	if len(r.links) > 0 {
		r.remarkOnGaps(siteAt, linked)
	}
}

// siteAtEnd returns the site at a link's end, which may be given as a site, a queue or a centre.
func (r *reader) siteAtEnd(end string) string {
	if len(r.sites) == 0 {
		return end
	}
	if site := r.find(end); site != "" {
		return site
	}
	end = r.mapped(end)
	return cmp.Or(r.find(end), r.findCentre(end))
}

// remarkOnGaps names the ends that match no site, and the sites that no link reaches.
func (r *reader) remarkOnGaps(siteAt map[string]string, linked map[string]bool) {
	var unknown, unlinked []string
	for _, end := range slices.Sorted(maps.Keys(siteAt)) {
		if siteAt[end] == "" {
			unknown = append(unknown, end)
		}
	}
	for _, site := range r.machine.Sites {
		if !linked[site.Name] {
			unlinked = append(unlinked, site.Name)
		}
	}
	if len(unknown) > 0 {
		r.remarks.Sayf("no site matches these ends of links: %s; map them as in --queue-map %s=%s",
			remark.List(unknown), unknown[0], r.likelySite(unknown[0]))
	}
	if len(unlinked) > 0 {
		r.remarks.Sayf("no link reaches %s, so no data can go there or leave", remark.List(unlinked))
	}
}

// estimates returns a bandwidth for each closeness, or zeros if nothing was measured.
func (r *reader) estimates() (bandwidths [worstCloseness + 1]float64) {
	var all stats.Float64Data
	var byCloseness [worstCloseness + 1]stats.Float64Data
	for _, link := range r.links {
		if link.Bandwidth > 0 {
			all = append(all, link.Bandwidth)
			byCloseness[link.closeness] = append(byCloseness[link.closeness], link.Bandwidth)
		}
	}
	for closeness, measured := range byCloseness {
		if len(measured) == 0 {
			measured = all
		}
		if median, err := measured.Median(); err == nil {
			bandwidths[closeness] = median
		}
	}
	return bandwidths
}
