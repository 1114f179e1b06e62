package trust_test

import (
	"math"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// replayed returns a job that was submitted at 0 and waited so long in the record and in a replay.
func replayed(id, recorded, simulated int64) *trace.Job {
	job := &trace.Job{ID: id, Simulated: true, Observed: &trace.Outcome{Start: opt.Of(recorded)}}
	job.Start = opt.Of(simulated)
	return job
}

func tallyOf(job func(n int64) *trace.Job) *trust.Tally {
	tally := trust.NewTally(&trace.Header{})
	for n := range int64(100) {
		tally.Add(job(n))
	}
	return tally
}

func TestErrorsByHand(t *testing.T) {
	const day = units.Day
	// The first job waits an hour too little on day 0, and the second an hour too much on day 1.
	e := trust.ErrorsOf([]trust.Wait{
		{Real: trust.Interval{From: 0, To: 4200}, Simulated: trust.Interval{From: 0, To: 600}},
		{Real: trust.Interval{From: day, To: day + 600}, Simulated: trust.Interval{From: day, To: day + 4200}},
	})
	if e.Mean != 0 || e.P90 != 0 || e.Queue != 1.5 || math.Abs(e.Single-math.Log(4)) > 1e-9 || e.Near != 0 {
		t.Errorf("got %+v", e)
	}
}

func TestGrades(t *testing.T) {
	for name, c := range map[string]struct {
		job    func(n int64) *trace.Job
		want   trace.Trust
		reason string
	}{
		"the same starts":   {func(n int64) *trace.Job { return replayed(n, 100*n, 100*n+20) }, trace.TrustStarts, ""},
		"the reverse order": {func(n int64) *trace.Job { return replayed(n, 100*n, 100*(99-n)) }, trace.TrustTotals, "start near"},
		"half the waits":    {func(n int64) *trace.Job { return replayed(n, 100*n, 50*n) }, trace.TrustNothing, "mean wait is off by 50%"},
		"an idle machine":   {func(n int64) *trace.Job { return replayed(n, 2, 0) }, trace.TrustStarts, "does not test the queue"},
		"most starts exact, and all the waiting missed": {func(n int64) *trace.Job {
			return replayed(n, max(n-73, 0)*units.Hour, 0)
		}, trace.TrustNothing, "mean wait is off by 100%"},
		"lost jobs": {func(n int64) *trace.Job {
			job := replayed(n, 100*n, 100*n)
			if n < 5 {
				job.Start = opt.Int{}
			}
			return job
		}, trace.TrustNothing, "5% of the jobs"},
		"inferred holds are no credit": {func(n int64) *trace.Job {
			job := replayed(n, units.Day+units.Hour, units.Day)
			job.InferredWait, job.Begin = opt.Of(units.Day), opt.Of(units.Day)
			return job
		}, trace.TrustNothing, "mean wait is off by 100%"},
		"waits that are all copied earn no trust": {func(n int64) *trace.Job {
			job := replayed(n, units.Day, units.Day)
			job.InferredWait, job.Begin = opt.Of(units.Day), opt.Of(units.Day)
			return job
		}, trace.TrustNothing, "100% of the waiting is copied"},
		"starts that are mostly copied prove only totals": {func(n int64) *trace.Job {
			job := replayed(n, 4*units.Hour+n, 4*units.Hour+n)
			job.InferredWait, job.Begin = opt.Of(3*units.Hour), opt.Of(3*units.Hour)
			return job
		}, trace.TrustTotals, "75% of the waiting is copied"},
		"no share of a short wait is stated": {func(n int64) *trace.Job { return replayed(n, 1, 271) }, trace.TrustNothing, "too far off"},
		"an idle time that was held out proves nothing": {func(n int64) *trace.Job {
			job := replayed(n, max(n-30, 0)*units.Hour, 0)
			job.HeldOut = n < 30
			return job
		}, trace.TrustNothing, "mean wait is off by 100%"},
		"fitted jobs excuse none that were held out": {func(n int64) *trace.Job {
			job := replayed(n, 1000, 1000)
			if n < 10 {
				job.HeldOut, job.Start = true, opt.Of(0)
			}
			return job
		}, trace.TrustNothing, "mean wait is off by 100%"},
	} {
		if v := trust.Judge(tallyOf(c.job)).Verdict; v.Trust != c.want || !strings.Contains(v.Reason, c.reason) {
			t.Errorf("%s: %s (%s), want %s (%s)", name, v.Trust, v.Reason, c.want, c.reason)
		}
	}
}

func TestNoiseExcusesAnErrorOfItsOwnSize(t *testing.T) {
	scaled := func(percent int64) *trust.Tally {
		return tallyOf(func(n int64) *trace.Job { return replayed(n, 100*n, percent*n) })
	}
	if j := trust.Judge(scaled(130), scaled(130)); j.Verdict.Trust != trace.TrustNothing || j.Noise.Mean != 0 {
		t.Errorf("steady repeats that are 30%% late: %+v", j)
	}
	if j := trust.Judge(scaled(110), scaled(150)); j.Verdict.Trust != trace.TrustTotals {
		t.Errorf("repeats that are 30%% late and 36%% apart: %+v", j)
	}
}

func TestNoRecordNoJudgement(t *testing.T) {
	if j := trust.Judge(tallyOf(func(n int64) *trace.Job { return &trace.Job{ID: n, Simulated: true} })); j != nil {
		t.Errorf("got %+v", j)
	}
}
