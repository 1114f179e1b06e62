package acctdb

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/slurm/history"
	"github.com/jobtrace/jobtrace/lib/units"
)

// usageEdges cuts the time before a window into periods that grow with their age, since decay
// needs recent use placed exactly and old use only roughly. The edges rise, up to the window's start.
func usageEdges(start, lookBack int64) []int64 {
	const shortest, growth = 5 * units.Minute, 8
	edges := []int64{start}
	for age := int64(0); age < min(lookBack, start); {
		age = min(age+max(shortest, age/growth), lookBack, start)
		edges = append(edges, start-age)
	}
	slices.Reverse(edges)
	return edges
}

// lookBack is a year, or longer where the site's usage decays too slowly for that to be enough.
func (h *reader) lookBack() int64 {
	const halfLives = 10
	if h.Machine == nil || h.Machine.Settings == nil {
		return units.Year
	}
	halfLife := h.Machine.Settings.PriorityDecayHalfLife.Or(units.Week)
	if halfLife == 0 {
		return h.window.start
	}
	return max(units.Year, halfLives*halfLife)
}

type usageKey struct {
	association, qos int64
	partition        string
	period           int
}

// readUsage sums what jobs held before the window, those still running at its start included.
func (h *reader) readUsage() error {
	if !h.window.warm {
		return nil
	}
	edges := usageEdges(h.window.start, h.lookBack())
	sums := map[usageKey]*cluster.Usage{}
	var holdings history.Memo[cluster.TRES]
	columns := strings.Fields("time_start time_end time_suspended state timelimit id_assoc id_qos partition tres_alloc cpus_alloc nodes_alloc")
	clause := fmt.Sprintf("WHERE (time_end > %d OR time_end = 0) AND time_start > 0 AND time_start < %d AND nodes_alloc > 0", edges[0], h.window.start)
	err := h.scan(h.jobTable, columns, clause, func(c cells) error {
		var r history.Row
		h.parseRun(&c, &r)
		key := usageKey{association: c.number(), qos: c.number(), partition: c.text()}
		held, _ := holdings.Parse(string(c), h.parseHolding) // It cannot fail.
		if !r.IsRunaway(h.window.latest, h.overtime()) {
			h.spread(&r, held, key, edges, sums)
		}
		return nil
	})
	for _, key := range slices.SortedFunc(maps.Keys(sums), compareUsage) {
		usage := sums[key]
		usage.User, usage.Account, usage.QOS = h.accounting.owner(key.association, key.qos, 0, false)
		if usage.Account != "" {
			h.usage = append(h.usage, *usage)
		}
	}
	return err
}

// parseHolding reads the last cells of a row: tres_alloc, cpus_alloc and nodes_alloc.
func (h *reader) parseHolding(row string) (cluster.TRES, error) {
	c := cells(row)
	held := h.tres.named(c.text())
	held["cpu"], held["node"] = max(held["cpu"], count(c.number())), count(c.number())
	delete(held, "energy")
	return held, nil
}

func (h *reader) overtime() int64 {
	if h.Machine == nil || h.Machine.Settings == nil {
		return 0
	}
	return h.Machine.Settings.OverTimeLimit.Or(0)
}

func (h *reader) spread(r *history.Row, held cluster.TRES, key usageKey, edges []int64, sums map[usageKey]*cluster.Usage) {
	start, end := r.Start.Or(0), r.End.Or(h.window.latest)
	running := float64(end-start-r.Suspended.Or(0)) / float64(max(end-start, 1))
	first, _ := slices.BinarySearch(edges, start+1)
	for key.period = max(first-1, 0); key.period+1 < len(edges) && edges[key.period] < end; key.period++ {
		from, to := edges[key.period], edges[key.period+1]
		seconds := int64(float64(min(end, to)-max(start, from)) * running)
		if seconds <= 0 {
			continue
		}
		sum := sums[key]
		if sum == nil {
			key.partition = strings.Clone(key.partition)
			sum = &cluster.Usage{Partition: key.partition, Start: from, End: to, TRESSeconds: cluster.TRES{}}
			sums[key] = sum
		}
		sum.WallSeconds += seconds
		for name, amount := range held {
			const maxSum = 1<<53 - 1
			sum.TRESSeconds[name] = int64(min(float64(sum.TRESSeconds[name])+float64(amount)*float64(seconds), maxSum))
		}
	}
}

func compareUsage(a, b usageKey) int {
	return cmp.Or(cmp.Compare(a.period, b.period), cmp.Compare(a.association, b.association),
		cmp.Compare(a.qos, b.qos), cmp.Compare(a.partition, b.partition))
}
