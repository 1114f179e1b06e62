package pages

import (
	"fmt"

	"github.com/jobtrace/jobtrace/internal/metrics/headroom"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Headroom returns the report on what a fleet has to spare.
func Headroom(h *headroom.Report) *report.Document {
	fleet, hosts := &h.Fleet, hostTable(h)
	d := &report.Document{Title: "Headroom of " + remark.Plural(fleet.Hosts, "host"), Data: h, Sheet: &hosts}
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
		idle = fmt.Sprintf("%s idle on average", report.Number.Maybe(fleet.IdleCores))
	}
	d.Add("", report.Figures{
		{Label: "Cores", Value: report.Count.OfInt(fleet.Cores), Detail: idle},
		{Label: "Memory per core", Value: report.Memory.Maybe(fleet.MemoryPerCore), Detail: fmt.Sprintf("over 2 GiB on %s (%s)",
			remark.Plural(fleet.RichHosts, "host"), report.Percent.Of(float64(fleet.RichHosts)/float64(fleet.Hosts)))},
		{
			Label: "Backed cores", Value: report.Count.OfInt(fleet.BackedCores),
			Detail: fmt.Sprintf("%s beyond their hosts' own", report.Count.OfInt(fleet.ExtraCores)),
		},
	})
	slots := report.Table{Columns: []string{"lasting", "hosts", "mean", "least", "most"}}
	short := widget.Note("")
	for _, s := range fleet.Slots {
		slots.Add(report.Text(slotSpan(s.Span)), report.Count.OfInt(s.Hosts),
			report.Number.Maybe(s.Mean), report.Count.Maybe(s.Least.Float()), report.Count.Maybe(s.Most.Float()))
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
	return report.Span.OfInt(seconds).String()
}

func hostTable(h *headroom.Report) report.Table {
	t := report.Table{Columns: []string{"host", "cores", "memory", "per core", "swap", "backed", "idle", "free"}}
	for _, s := range h.Fleet.Slots {
		t.Columns = append(t.Columns, "slots "+slotSpan(s.Span))
	}
	for _, host := range h.Hosts {
		row := []report.Value{report.Text(host.Name), report.Count.OfInt(host.Cores),
			report.Memory.OfInt(host.Memory), report.Memory.Maybe(host.MemoryPerCore),
			report.Memory.Maybe(host.Swap.Float()), report.Count.OfInt(host.BackedCores),
			report.Number.Maybe(host.IdleCores), report.Memory.Maybe(host.FreeMemory)}
		for _, s := range host.Slots {
			row = append(row, report.Number.Maybe(s.Mean))
		}
		t.Add(row...)
	}
	return t
}
