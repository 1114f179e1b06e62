package panda

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/remark"
)

// queues remembers the site of each queue name that was met. That of one which matches none is "".
type queues struct {
	sites    map[string]string
	jobs     map[string]int64
	usedMaps map[string]bool
}

func (r *reader) siteNames() []string { return slices.Sorted(maps.Keys(r.sites)) }

func (r *reader) checkQueueMap() error {
	for _, queue := range slices.Sorted(maps.Keys(r.QueueMap)) {
		site := r.QueueMap[queue]
		_, isSite := r.sites[site]
		_, isCentre := r.centres[site]
		if site == "" || r.siteFiles && !isSite && !isCentre && !strings.Contains(site, "*") {
			return fmt.Errorf("--queue-map %s=%s: there is no such site%s", queue, site, remark.Suggest(site, r.siteNames()))
		}
	}
	return nil
}

// siteOf returns a queue's site, or "". Without a file of sites, every queue is one.
func (r *reader) siteOf(queue string) string {
	site, met := r.queues.sites[queue]
	if !met && queue != "" {
		site = r.mapped(queue)
		if r.siteFiles {
			site = cmp.Or(r.find(queue), r.find(site))
		}
		if r.siteFiles && site == "" && r.mapped(queue) != queue {
			site = r.findCentre(r.mapped(queue))
		}
		r.queues.sites[queue] = site
	}
	return site
}

// find returns the site that has a name, or a queue of that name, in any letter case.
func (r *reader) find(name string) string { return r.lookUp(r.sites, name) }

// findCentre returns the site that a centre runs.
func (r *reader) findCentre(name string) string { return r.lookUp(r.centres, name) }

func (r *reader) lookUp(places map[string]int, name string) string {
	if place, known := places[name]; known {
		return r.machine.Sites[place].Name
	}
	for _, other := range slices.Sorted(maps.Keys(places)) {
		if strings.EqualFold(name, other) {
			return r.machine.Sites[places[other]].Name
		}
	}
	return ""
}

// mapped follows the user's map, in which a * stands for any text, and for the same text in the site.
// The longest pattern wins.
func (r *reader) mapped(queue string) string {
	if site, given := r.QueueMap[queue]; given {
		r.queues.usedMaps[queue] = true
		return site
	}
	site, best := queue, ""
	for _, pattern := range slices.Sorted(maps.Keys(r.QueueMap)) {
		prefix, suffix, wild := strings.Cut(pattern, "*")
		rest, hasPrefix := strings.CutPrefix(queue, prefix)
		if stem, hasSuffix := strings.CutSuffix(rest, suffix); wild && hasPrefix && hasSuffix && len(pattern) > len(best) {
			site, best = strings.Replace(r.QueueMap[pattern], "*", stem, 1), pattern
		}
	}
	r.queues.usedMaps[best] = true
	return site
}

// finishQueues lists each queue with its site, and reports those that have none.
func (r *reader) finishQueues() {
	if len(r.sites) == 0 {
		return
	}
	for _, table := range r.machine.ErrorTables {
		r.siteOf(table.Queue)
		r.queues.jobs[table.Queue] += 0
	}
	var unmatched []string
	var jobs int64
	for _, queue := range slices.Sorted(maps.Keys(r.queues.jobs)) {
		place, known := r.sites[r.queues.sites[queue]]
		if _, isSite := r.sites[queue]; !known {
			unmatched = append(unmatched, queue)
			jobs += r.queues.jobs[queue]
		} else if !isSite {
			r.machine.Sites[place].Queues = append(r.machine.Sites[place].Queues, queue)
		}
	}
	if len(unmatched) > 0 {
		r.remarks.Sayf("no site matches %s, with %s: %s; map them as in --queue-map %s=%s",
			remark.Plural(int64(len(unmatched)), "queue"),
			remark.Plural(jobs, "job"), remark.List(unmatched), unmatched[0], r.likelySite(unmatched[0]))
	}
	for _, pattern := range slices.Sorted(maps.Keys(r.QueueMap)) {
		if !r.queues.usedMaps[pattern] {
			r.remarks.Sayf("--queue-map %s matches no queue", pattern)
		}
	}
}

// likelySite is the first whose name holds the queue's, or the other way round.
func (r *reader) likelySite(queue string) string {
	for _, site := range r.machine.Sites {
		if strings.Contains(site.Name, queue) || strings.Contains(queue, site.Name) {
			return site.Name
		}
	}
	return "SITE"
}
