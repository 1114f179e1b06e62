package panda

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// REDWOOD's file of sites has an entry for each PanDA queue, but its links join the centres that
// run the queues. A storage element's name, such as BNL_DATADISK, tells its centre.

// centreOf returns the centre that runs a storage element, or "".
func centreOf(element string) string { return element[:max(strings.LastIndexByte(element, '_'), 0)] }

// centre returns the centre of a queue: by the user's map, or else by its main storage element.
func (r *reader) centre(queue string, e *siteEntry) string {
	if centre, given := r.QueueMap[queue]; given {
		r.queues.usedMaps[queue] = true
		return centre
	}
	rank := func(element string) (rank int) {
		if centre := centreOf(element); centre != "" && (strings.Contains(queue, centre) || strings.Contains(centre, queue)) {
			rank += 4
		}
		if strings.HasSuffix(element, "DATADISK") {
			rank += 2
		}
		if strings.Contains(element, "DISK") {
			rank++
		}
		return rank
	}
	elements := slices.Sorted(maps.Keys(e.RSE))
	if len(elements) == 0 {
		return ""
	}
	return centreOf(slices.MaxFunc(elements, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) }))
}

// disk is a storage element, and the first site that lists it.
type disk struct {
	site  int
	bytes float64
}

// addStorage notes an entry's disks. One that several entries list counts once.
func (r *reader) addStorage(site int, e *siteEntry) {
	record := &r.machine.Sites[site]
	if e.Properties != nil {
		addBytes(record, float64(e.Properties.Storage))
	}
	for _, name := range slices.Sorted(maps.Keys(e.RSE)) {
		if !strings.Contains(name, "DISK") || e.RSE[name] <= 0 {
			continue
		}
		r.remarks.Sayf("the sizes of storage elements are read as TB, and only those named DISK count")
		bytes := float64(e.RSE[name]) * 1e12
		if centreOf(name) == "" {
			addBytes(record, bytes)
		} else if _, known := r.disks[name]; !known {
			r.disks[name] = disk{site, bytes}
		}
	}
}

func addBytes(site *cluster.Site, bytes float64) {
	if bytes > 0 {
		site.Storage = opt.OfFloat(site.Storage.Or(0) + math.Round(bytes))
	}
}

// finishSites gives each disk to its centre's site, and names a site of several queues after its centre.
func (r *reader) finishSites() {
	for _, name := range slices.Sorted(maps.Keys(r.disks)) {
		site, known := r.centres[centreOf(name)]
		if !known {
			site = r.disks[name].site
		}
		addBytes(&r.machine.Sites[site], r.disks[name].bytes)
	}
	var joined []string
	for _, centre := range slices.Sorted(maps.Keys(r.centres)) {
		place := r.centres[centre]
		site := &r.machine.Sites[place]
		if len(site.Queues) == 0 {
			continue
		}
		if other, taken := r.sites[centre]; !taken || other == place {
			queues := slices.DeleteFunc(append(site.Queues, site.Name), func(queue string) bool { return queue == centre })
			site.Name, site.Queues = centre, slices.Sorted(slices.Values(queues))
			r.sites[centre] = place
		}
		joined = append(joined, site.Name)
	}
	if len(joined) > 0 {
		r.remarks.Sayf("queues of one centre share its storage and links, and so form one site: %s", remark.List(joined))
	}
	for _, site := range r.machine.Sites {
		if site.Nodes == "" {
			r.remarks.Count(1, "site", "without hosts, so only storage")
		}
		if !site.Storage.IsSet() {
			r.remarks.Count(1, "site", "no storage is given, so it never fills up")
		}
	}
}
