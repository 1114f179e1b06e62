// Package sacct imports a history by running sacct, for those who have no login to the database.
package sacct

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/slurm/client"
	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// defaultSlice is short enough for a busy site's slurmdbd to answer without strain.
const defaultSlice = units.Day

const maxSlices = 100_000

// Query is a window of history to ask sacct for.
type Query struct {
	Start, End int64
	Slice      int64  // The span of each call; 0 is a day.
	Cluster    string // "" is the local one.
	NoSteps    bool   // Quicker, but without the jobs' CPU time and peak memory.
	SkipBad    bool
	Machine    *cluster.Machine // Written with the jobs, if set.
	Remarks    *remark.Log
	Progress   func(done, total int64) // Of the slices, if set.
}

// Every version of sacct has the basic columns. Of the later ones, those that it lists are used.
var (
	basicColumns = strings.Fields(`JobID JobIDRaw Cluster User UID Account Partition QOS Submit Eligible Start End Elapsed Suspended
		Timelimit State ExitCode Priority ReqCPUS ReqMem NCPUS NNodes NodeList Reservation NTasks TotalCPU MaxRSS AveRSS`)
	laterColumns = strings.Fields(`ReqNodes ReqTRES AllocTRES Reason Flags Restarts
		QOSREQ Exclusive OverSubscribe Licenses ConsumedEnergyRaw Constraints`)
)

// Write writes the window as a trace that starts warm.
func (q *Query) Write(ctx context.Context, out trace.Sink) error {
	step := q.Slice
	if step <= 0 {
		step = defaultSlice
	}
	if q.End <= q.Start || (q.End-q.Start)/step > maxSlices {
		return fmt.Errorf("the window must end after it starts, and within the limit of %d slices", maxSlices)
	}
	ctx, cancel := context.WithCancel(ctx)
	printed, sink := io.Pipe()
	fetched := make(chan error, 1)
	go func() {
		err := q.fetch(ctx, step, sink)
		fetched <- err
		_ = sink.CloseWithError(err) // Closing a pipe cannot fail.
	}()
	err := q.convert(ctx, printed, out)
	select {
	case failure := <-fetched:
		cancel()
		if failure != nil {
			return failure // It explains more than the reader's error does.
		}
	default:
		cancel()
		_ = printed.Close()
		<-fetched
	}
	return err
}

func (q *Query) convert(ctx context.Context, printed io.Reader, out trace.Sink) error {
	merger := merge.Merger{Remarks: q.Remarks, NamesOveruse: true}
	defer merger.Close()
	reader := sacctfile.Reader{SkipBad: q.SkipBad, Machine: q.Machine}
	around := surroundings{Query: q, out: &merger}
	merger.Adjust = func(header *trace.Header, machine *cluster.Machine) {
		header.Source = "sacct"
		header.AsOf = opt.Of(q.Start)
		header.From = opt.Of(q.Start)
		header.To = opt.Of(q.End)
		if q.Machine != nil {
			*machine = *q.Machine
			machine.Usage = around.usage
		}
	}
	var err error
	if reader.Site, err = around.fetch(ctx); err != nil {
		return err
	}
	if err := reader.ReadStream(printed, "sacct", time.UTC, q.Remarks, &around); err != nil {
		return err
	}
	if err := around.writeOutages(); err != nil {
		return err
	}
	return merger.Finish(out)
}

func (q *Query) fetch(ctx context.Context, step int64, out io.Writer) error {
	listed, err := client.Output(ctx, "sacct", "--helpformat")
	if errors.Is(err, client.ErrMissing) {
		return fmt.Errorf("%w, or import a saved dump with tracebuild FILE", err)
	} else if err != nil {
		return err
	}
	columns := columnsAmong(strings.Fields(listed))
	args := []string{"sacct", "--allusers", "--duplicates", "--parsable2", "--format=" + strings.Join(columns, ",")}
	pass := func(printed io.Reader) error {
		_, err := io.Copy(out, printed)
		return err
	}
	if q.Cluster != "" {
		args = append(args, "--clusters="+q.Cluster)
	}
	if q.NoSteps {
		args = append(args, "--allocations")
	}
	for from := q.Start; from < q.End; from += step {
		if q.Progress != nil {
			q.Progress((from-q.Start)/step, ceil.Div(q.End-q.Start, step))
		}
		to := min(from+step, q.End)
		window := []string{"--starttime=" + units.FormatTime(from, time.UTC), "--endtime=" + units.FormatTime(to, time.UTC)}
		if err := client.Run(ctx, slices.Concat(args, window), pass); err != nil {
			return err
		}
	}
	return nil
}

// columnsAmong keeps the free texts apart and away from the end, so that a | or a line break in one is never in doubt.
func columnsAmong(listed []string) []string {
	known := func(names ...string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !cluster.Words(listed).Has(name) })
	}
	return slices.Concat(basicColumns, known(laterColumns...),
		[]string{"GID", "JobName", "DerivedExitCode"}, known("SubmitLine"), []string{"AssocID"})
}
