// Package replay plays a trace on the Slurm that is installed, in a sealed lab with a fast clock.
//
// It takes and gives what the native engine does, so a finding can be confirmed on the real
// scheduler, or tried with what is not modelled, such as a job_submit.lua.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Defaults and limits.
const (
	DefaultRate   = 60
	defaultMaxLag = 300
	// maxRecords is the longest timeline that is replayed. It is held in memory.
	maxRecords = 1_000_000
)

// ErrBehind is in the error of a replay that was spoiled because the host did not keep up with the clock.
var ErrBehind = errors.New("this host fell behind the replay's clock")

// Options shape a replay.
type Options struct {
	// Rate is simulated seconds per real second. 0 is DefaultRate.
	Rate int
	// MaxLag is how many simulated seconds late anything may happen before the replay fails. 0 is DefaultMaxLag.
	MaxLag int64
	// Conf is a slurm.conf, or its folder, from which to take what the trace's machine does not describe.
	Conf string
	// KeepLogs names a folder for the daemons' logs and the configuration as used.
	KeepLogs string
	// Nice is the daemons' niceness, where the system allows it.
	Nice    int
	Remarks *remark.Log
	// Ready, if set, is called once the lab is up.
	Ready func(*lab.Lab) error
	// Finished, if set, is called once the last job has ended, while the lab is still up.
	Finished func() error
	// Progress, if set, is told now and then how many jobs are finished.
	Progress func(done, total int64)
}

// Report says how a replay went. Its times are on the trace's clock.
type Report struct {
	SlurmVersion string
	// Boot is when slurmctld had started, which sets the phase of its timers.
	Boot int64
	// Lag is the most seconds by which a submission, an event, a job's end or a node's answer came late.
	Lag int64
	// Submitted holds, by job id, when Slurm really received each job.
	Submitted map[int64]int64
	// Events are the records other than jobs that were played, with the times at which Slurm really took them.
	Events []trace.Event
}

// Run replays a sorted trace, and writes it to the sink with new outcomes. A replay that fails writes nothing.
func Run(ctx context.Context, t *trace.Trace, sink trace.Sink, options Options) (report Report, err error) {
	options.Rate, options.MaxLag = cmp.Or(options.Rate, DefaultRate), cmp.Or(options.MaxLag, defaultMaxLag)
	input, err := load(t)
	if err != nil {
		return report, err
	}
	p := newPlayer(ctx, options, surveyOf(t.Header, input.Records))
	defer func() {
		if p.lab != nil {
			err = errors.Join(err, p.lab.Close())
		}
	}()
	var output trace.Buffer
	err = trace.Each(input, func(t *trace.Trace) error {
		return sim.Run(t, &output, sim.Options{Build: p.start, Remarks: options.Remarks})
	})
	if err == nil && options.Finished != nil {
		err = options.Finished()
	}
	if err != nil {
		return report, err
	}
	header := output.Records[0].(*trace.Header)
	header.Simulation = &trace.Simulation{
		Engine: "slurm", Policy: "slurm", Flat: p.flat,
		Options: []string{fmt.Sprint("rate=", options.Rate), fmt.Sprint("lag=", p.report.Lag)},
	}
	return p.report, trace.Copy(sink, &output)
}

// load reads a whole trace, because every user must exist before Slurm starts.
func load(t *trace.Trace) (*trace.Buffer, error) {
	var all trace.Buffer
	return &all, t.WriteAll(trace.SinkFunc(func(record trace.Record) error {
		if len(all.Records) > maxRecords {
			return fmt.Errorf("the trace has more than %d records, which is the limit for real Slurm", maxRecords)
		}
		return all.Write(record)
	}))
}

// realTime returns how long some simulated seconds take.
func (o Options) realTime(seconds int64) time.Duration {
	return time.Duration(seconds/int64(o.Rate)) * time.Second
}
