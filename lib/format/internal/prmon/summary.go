package prmon

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const longestSummary = 16 << 20

var summaryShape = regexp.MustCompile(`(?s)\A\s*\{.*"Max"\s*:\s*\{[^{}]*"wtime"`)

func isSummary(head []byte) bool { return summaryShape.Match(head) }

func readSummary(in *foreign.Input, out trace.Sink) error {
	var summary struct{ Max map[string]float64 }
	whole, err := io.ReadAll(io.LimitReader(in, longestSummary))
	if err == nil {
		err = json.Unmarshal(whole, &summary)
	}
	if err != nil {
		return fmt.Errorf("%s: this is not one whole summary of prmon: %w", in.Name, err)
	}
	var job series
	for name, number := range summary.Max {
		if c, known := columnsByName[name]; known && !job.peaks.set(c, number) {
			return fmt.Errorf("%s: Max holds a value that is not a whole number from 0", in.Name)
		}
	}
	job.last.Elapsed = job.peaks[wallTime].Or(units.Unlimited)
	if job.last.Elapsed >= units.Unlimited {
		return fmt.Errorf("%s: Max.wtime is missing, or too long", in.Name)
	}
	in.Remarks.Sayf("prmon's summary has no date, so its job is submitted at 0; the table of samples has the same totals, and more")
	return out.Write(job.describe())
}
