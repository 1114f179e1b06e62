package report

import (
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/metrics"
)

// textRows is how many rows of each table on waiting the text has.
const textRows = 3

// longestBlocks say who waits longest, and why.
func longestBlocks(s *metrics.Summary) []Block {
	users := Table{
		Title:   "The users who wait most, from eligibility",
		Columns: []string{"user", "jobs", "mean wait", "of all waiting"}, textLimit: textRows,
	}
	for _, u := range s.Longest.Users {
		users.Add(Text(u.User), Count.OfInt(u.Jobs), Span.Maybe(u.MeanWait), Percent.Maybe(u.Share))
	}
	jobs := Table{
		Title: "The longest waits, one for each user", Columns: []string{"job", "user", "wait", "asked for"}, textLimit: textRows,
	}
	for _, j := range s.Longest.Jobs {
		jobs.Add(Text(strconv.FormatInt(j.ID, 10)), Text(j.User), Span.OfInt(j.Wait), Text(requestOf(&j)))
	}
	blocks := append(reasonBlocks(s.Reasons), kindTable(s.NodeKinds), users, jobs)
	if len(s.Longest.Jobs) > 0 && s.Engine == "native" && s.Grid == nil && s.Oversubscription == nil {
		blocks = append(blocks, Note("For one job's story, run the simulation again with --explain "+
			strconv.FormatInt(s.Longest.Jobs[0].ID, 10)+"."))
	}
	return blocks
}

func reasonBlocks(r *metrics.Reasons) []Block {
	if r == nil {
		return nil
	}
	reasons := Table{
		Title: "Waiting by Slurm's reason", Columns: []string{"reason", "of all waiting", "weighted by CPUs"}, textLimit: 5,
	}
	for _, w := range r.Waiting {
		reasons.Add(Text(w.Reason), Percent.Of(w.Share), Percent.Of(w.CPUShare))
	}
	caps := Table{Title: "Caps that cut backfill short", Columns: []string{"parameter", "of passes"}}
	for _, hit := range r.BackfillCaps {
		caps.Add(Text(hit.Name), Percent.Of(hit.Share))
	}
	return []Block{reasons, caps}
}

func requestOf(j *metrics.WaitingJob) string {
	request := Count.OfInt(j.CPUs).String() + " CPUs"
	if j.CPUs == 1 {
		request = "1 CPU"
	}
	if limit, limited := j.TimeLimit.Get(); limited {
		request += " for " + Span.OfInt(limit).String()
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

func kindTable(kinds []metrics.NodeKind) Table {
	t := Table{
		Title:     "The nodes that jobs wait for, and what is allocated on them meanwhile",
		Columns:   []string{"nodes", "each has", "of all waiting", "CPUs", "memory", "GPUs", "binds"},
		textLimit: textRows, maxCell: 28,
	}
	for _, k := range kinds {
		t.Add(Text(k.Names), Text(shapeOf(&k)), Percent.Of(k.Waiting),
			Percent.Maybe(k.CPUsFull), Percent.Maybe(k.MemoryFull), Percent.Maybe(k.GPUsFull), Text(k.Binds))
	}
	return t
}
