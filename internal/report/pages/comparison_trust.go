package pages

import (
	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// trustLine gives the verdict on the replay that the runs go on from: that of the first run that has one.
func trustLine(c *compare.Comparison) string {
	verdict := &trace.Verdict{Trust: trace.NoRecord}
	for _, run := range c.Runs {
		for _, summary := range run.Summaries {
			switch v := summary.Verdict; {
			case v == nil || v.Trust == trace.NoRecord:
			case v.Trust == trace.Unchecked:
				verdict = v
			default:
				return verdictLine(v)
			}
		}
	}
	return verdictLine(verdict)
}
