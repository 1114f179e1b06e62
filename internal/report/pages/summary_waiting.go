package pages

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/report"
)

// textRows is how many rows of each table on waiting the text has.
const textRows = 3

// longestBlocks say who waits longest, and why.
func longestBlocks(s *metrics.Summary) []report.Block {
	users := report.Table{
		Title:   "The users who wait most, from eligibility",
		Columns: []string{"user", "jobs", "mean wait", "of all waiting"}, TextLimit: textRows,
	}
	for _, u := range s.Longest.Users {
		users.Add(report.Text(u.User), report.Count.OfInt(u.Jobs), report.Span.Maybe(u.MeanWait), report.Percent.Maybe(u.Share))
	}
	jobs := report.Table{
		Title: "The longest waits, one for each user", Columns: []string{"job", "user", "wait", "asked for"}, TextLimit: textRows,
	}
	for _, j := range s.Longest.Jobs {
		jobs.Add(report.Text(strconv.FormatInt(j.ID, 10)), report.Text(j.User),
			report.Span.OfInt(j.Wait), report.Text(requestOf(&j)))
	}
	blocks := append(reasonBlocks(s.Reasons), kindTable(s.NodeKinds), users, jobs)
	if len(s.Longest.Jobs) > 0 && s.Engine == "native" && s.Grid == nil && s.Oversubscription == nil {
		const hint = "For one job's story, run the simulation again with --explain %d. --advise %[1]d tries what its owner could change."
		blocks = append(blocks, widget.Note(fmt.Sprintf(hint, s.Longest.Jobs[0].ID)))
	}
	return blocks
}

func reasonBlocks(r *metrics.Reasons) []report.Block {
	if r == nil {
		return nil
	}
	reasons := report.Table{
		Title: "Waiting by Slurm's reason", Columns: []string{"reason", "of all waiting", "weighted by CPUs"}, TextLimit: 5,
	}
	for _, w := range r.Waiting {
		reasons.Add(report.Text(w.Reason), report.Percent.Of(w.Share), report.Percent.Of(w.CPUShare))
	}
	caps := report.Table{Title: "Caps that cut backfill short", Columns: []string{"parameter", "of passes"}}
	for _, hit := range r.BackfillCaps {
		caps.Add(report.Text(hit.Name), report.Percent.Of(hit.Share))
	}
	return []report.Block{reasons, caps}
}

func requestOf(j *metrics.WaitingJob) string {
	request := report.Count.OfInt(j.CPUs).String() + " CPUs"
	if j.CPUs == 1 {
		request = "1 CPU"
	}
	if limit, limited := j.TimeLimit.Get(); limited {
		request += " for " + report.Span.OfInt(limit).String()
	}
	if j.Partition != "" {
		request += " in " + j.Partition
	}
	parts := []string{request}
	if j.Gres != "" {
		parts = append(parts, j.Gres)
	}
	if j.Exclusive {
		parts = append(parts, "exclusive")
	}
	return strings.Join(parts, ", ")
}

func kindTable(kinds []metrics.NodeKind) report.Table {
	t := report.Table{
		Title:     "The nodes that jobs wait for, and what is allocated on them meanwhile",
		Columns:   []string{"nodes", "each has", "of all waiting", "CPUs", "memory", "GPUs", "binds"},
		TextLimit: textRows, MaxCell: 28,
	}
	for _, k := range kinds {
		t.Add(report.Text(k.Names), report.Text(shapeOf(&k)), report.Percent.Of(k.Waiting),
			report.Percent.Maybe(k.CPUsFull), report.Percent.Maybe(k.MemoryFull),
			report.Percent.Maybe(k.GPUsFull), report.Text(k.Binds))
	}
	return t
}
