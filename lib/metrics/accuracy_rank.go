package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
)

// RankByFit judges the repeats of each run together, and ranks the runs by how near they come to the record.
// Each must have a Judgement.
func RankByFit(all []*Accuracy) {
	var runs [][]*Accuracy
	for i, a := range all {
		a.Number = i + 1
		at := slices.IndexFunc(runs, func(repeats []*Accuracy) bool {
			return a.Repeat.IsSet() && repeats[0].Run == a.Run && !slices.ContainsFunc(repeats, func(b *Accuracy) bool {
				return b.Repeat == a.Repeat
			})
		})
		if at < 0 {
			at = len(runs)
			runs = append(runs, nil)
		}
		runs[at] = append(runs[at], a)
	}
	for _, repeats := range runs {
		var tallies []*trust.Tally
		for _, a := range repeats {
			tallies = append(tallies, a.tally)
		}
		judgement := trust.Judge(tallies...)
		for _, a := range repeats {
			a.Judgement = judgement
			if a.Next == trust.Repeat && len(repeats) > 1 {
				a.Next = ""
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b []*Accuracy) int {
		return cmp.Compare(a[0].Judgement.Misfit(), b[0].Judgement.Misfit())
	})
	for rank, repeats := range runs {
		for _, a := range repeats {
			a.Rank = rank + 1
		}
	}
}
