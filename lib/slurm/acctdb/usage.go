package acctdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/units"
)

// lookBack is a year, or longer where the site's usage decays too slowly for that to be enough.
func (h *reader) lookBack() int64 {
	const halfLives = 10
	halfLife := h.settings().PriorityDecayHalfLife.Or(0)
	if halfLife == 0 {
		return h.window.start
	}
	return max(units.Year, halfLives*halfLife)
}

// readUsage sums what jobs held before the window, those still running at its start included.
func (h *reader) readUsage() error {
	if !h.window.warm {
		return nil
	}
	ledger := cluster.UsageLedger{From: max(h.window.start-h.lookBack(), 0), Until: h.window.start}
	var holdings history.Memo[cluster.TRES]
	columns := strings.Fields(`time_submit time_start time_end time_suspended state timelimit
		id_assoc id_qos partition tres_alloc cpus_alloc nodes_alloc`)
	clause := fmt.Sprintf("WHERE (time_end > %d OR time_end = 0) AND time_start > 0 AND time_start < %d AND nodes_alloc > 0",
		ledger.From, ledger.Until)
	err := h.scan(h.jobTable, columns, clause, func(c cells) error {
		var r history.Row
		submit := c.time()
		h.parseRun(&c, &r)
		association, qos := c.number(), c.number()
		owner := cluster.Owner{Partition: strings.Clone(c.text())}
		if r.IsRunaway(h.window.latest, h.settings().OverTimeLimit.Or(0)) {
			return nil
		}
		owner.User, owner.Account, owner.QOS = h.accounting.owner(association, qos, 0, false)
		held, err := holdings.Parse(string(c), h.parseHolding)
		if owner.Account != "" {
			// The row of a later size has the start of the whole run, and is submitted at the resize.
			ledger.Charge(owner, held, max(r.Start.Or(0), submit), r.End.Or(h.window.latest), r.Suspended.Or(0))
		}
		return err
	})
	h.usage = ledger.Entries
	slices.SortFunc(h.usage, func(a, b cluster.Usage) int { // The server's order is its own choice.
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Account, b.Account), cmp.Compare(a.User, b.User),
			cmp.Compare(a.QOS, b.QOS), cmp.Compare(a.Partition, b.Partition))
	})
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

// settings returns the configured ones, or else the defaults.
func (h *reader) settings() cluster.Effective {
	return cmp.Or(h.Machine, new(cluster.Machine)).Settings.Effective("")
}
