package advice

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Write gives the best change in a sentence, and then a table of all that let the job run.
func (a *Advice) Write(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "advice for job %d: %s\n", a.Job.ID, a.verdict())
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  CHANGE\tSTART\tWAIT\tEND\tNOTE")
	var refused []string
	for i, try := range slices.Concat([]Try{{"none", a.Job}}, a.Tries) {
		if i > 0 && firstStart(&try.Job) == sim.Never {
			refused = append(refused, fmt.Sprintf("%s (%s)", try.Change, cmp.Or(try.Job.Reason, string(try.Job.State))))
			continue
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\t%s\t%s\n", remark.Printable(try.Change),
			stamp(firstStart(&try.Job)), waitOf(&try.Job), stamp(try.Job.End.Or(sim.Never)), a.note(&try.Job))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if refused != nil {
		fmt.Fprintf(&text, "  it would not run with %s\n", remark.Printable(remark.List(refused)))
	}
	for line := range strings.Lines(text.String()) {
		if _, err := fmt.Fprintln(out, strings.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// verdict passes over a change that starts the job sooner only to have it killed, or end later.
func (a *Advice) verdict() string {
	before := firstStart(&a.Job)
	for _, try := range a.Tries {
		start := firstStart(&try.Job)
		switch {
		case start >= before:
		case before == sim.Never:
			return fmt.Sprintf("%s lets it run", remark.Printable(try.Change))
		case try.Job.State == a.Job.State && try.Job.End.Or(0) <= a.Job.End.Or(0):
			return fmt.Sprintf("%s starts it %s sooner", remark.Printable(try.Change), units.FormatSpan(before-start))
		}
	}
	if len(a.Tries) == 0 {
		return "its request leaves nothing to change"
	}
	return "no change helps"
}

// note says what else differs from the job as it is.
func (a *Advice) note(job *trace.Job) string {
	if firstStart(job) == sim.Never {
		return "never runs: " + cmp.Or(job.Reason, string(job.State))
	}
	var notes []string
	if a.Job.Start.IsSet() && job.CPUs() != a.Job.CPUs() {
		notes = append(notes, fmt.Sprintf("holds %s, not %d", remark.Plural(job.CPUs(), "CPU"), a.Job.CPUs()))
	}
	if requeues := len(job.Attempts); requeues > 0 {
		notes = append(notes, "requeued "+remark.Plural(int64(requeues), "time"))
	}
	if job.State != trace.Completed {
		notes = append(notes, string(job.State))
	}
	return strings.Join(notes, "; ")
}

func stamp(moment int64) string {
	if moment == sim.Never {
		return "-"
	}
	return units.FormatTime(moment, time.Local)
}

func waitOf(job *trace.Job) string {
	if firstStart(job) == sim.Never {
		return "-"
	}
	return units.FormatSpan(firstStart(job) - job.Submit)
}
