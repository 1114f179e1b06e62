package report

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Headroom returns the report on what a fleet has to spare.
func Headroom(h *metrics.Headroom) *Document {
	fleet, hosts := &h.Fleet, hostTable(h)
	d := &Document{Title: "Headroom of " + remark.Plural(fleet.Hosts, "host"), Data: h, Sheet: &hosts}
	var swapUnknown int64
	for _, host := range h.Hosts {
		if !host.Swap.IsSet() {
			swapUnknown++
		}
	}
	if swapUnknown > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("The swap of %s is unknown, so RAM alone decides the cores that are backed.",
			remark.Plural(swapUnknown, "host")))
	}
	idle := ""
	if fleet.IdleCores.IsSet() {
		idle = fmt.Sprintf("%s idle on average", Number.Maybe(fleet.IdleCores))
	}
	d.Add("", Figures{
		{"Cores", Count.OfInt(fleet.Cores), idle},
		{"Memory per core", Memory.Maybe(fleet.MemoryPerCore), fmt.Sprintf("over 2 GiB on %s (%s)",
			remark.Plural(fleet.RichHosts, "host"), Percent.Of(float64(fleet.RichHosts)/float64(fleet.Hosts)))},
		{
			"Backed cores", Count.OfInt(fleet.BackedCores),
			fmt.Sprintf("%s beyond their hosts' own", Count.OfInt(fleet.ExtraCores)),
		},
	})
	slots, short := Table{Columns: []string{"lasting", "hosts", "mean", "least", "most"}}, Note("")
	for _, s := range fleet.Slots {
		slots.Add(Text(slotSpan(s.Span)), Count.OfInt(s.Hosts), Number.Maybe(s.Mean), known(Count, s.Least), known(Count, s.Most))
		if s.Hosts < fleet.Hosts {
			short = "A host counts only if it was sampled for that long, as by qsnap host --watch 2h."
		}
	}
	d.Add(fmt.Sprintf("Extra %d-core slots", h.SlotCores), slots, short)
	shown := hosts
	shown.Limit = 100
	d.Add("Hosts", shown)
	return d
}

func slotSpan(seconds int64) string {
	if seconds%units.Hour == 0 {
		return fmt.Sprint(seconds/units.Hour, "h")
	}
	return Span.OfInt(seconds).String()
}

func hostTable(h *metrics.Headroom) Table {
	t := Table{Columns: []string{"host", "cores", "memory", "per core", "swap", "backed", "idle", "free"}}
	for _, s := range h.Fleet.Slots {
		t.Columns = append(t.Columns, "slots "+slotSpan(s.Span))
	}
	for _, host := range h.Hosts {
		row := []Value{Text(host.Name), Count.OfInt(host.Cores), Memory.OfInt(host.Memory), Memory.Maybe(host.MemoryPerCore),
			known(Memory, host.Swap), Count.OfInt(host.BackedCores), Number.Maybe(host.IdleCores), Memory.Maybe(host.FreeMemory)}
		for _, s := range host.Slots {
			row = append(row, Number.Maybe(s.Mean))
		}
		t.Add(row...)
	}
	return t
}
