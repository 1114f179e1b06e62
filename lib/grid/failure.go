package grid

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"

	"github.com/jobtrace/jobtrace/internal/cluster/piloterror"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

type errorTable struct {
	jobs     int64
	errors   []cluster.ErrorCount
	fromJobs bool
}

// fate is how an attempt will fail. The zero value is success.
type fate struct {
	phase    cluster.Phase
	code     int64
	share    float64 // Of its computing that is done first, for a failure in that phase.
	final    bool    // It is not tried again.
	timedOut bool
}

// losesOutput reports whether the attempt fails before it has any output to send.
func (f fate) losesOutput() bool { return f.phase == cluster.StageIn || f.phase == cluster.Compute }

func checkPhase(phase cluster.Phase) error {
	if phase != cluster.StageIn && phase != cluster.Compute && phase != cluster.StageOut {
		return fmt.Errorf("phase: %q is not stage_in, compute or stage_out", phase)
	}
	return nil
}

// addErrors keeps a table for its queue, and adds it to its site's, which serves jobs of other queues.
func (t *topology) addErrors(record cluster.ErrorTable, remarks *remark.Log) error {
	table := &errorTable{jobs: record.Jobs, fromJobs: record.FromJobs}
	failed := int64(0)
	for _, count := range record.Errors {
		count.Phase = cmp.Or(count.Phase, piloterror.Of(count.Code).Phase)
		if err := checkPhase(count.Phase); err != nil {
			return err
		}
		failed += count.Count
		if failed > record.Jobs {
			return fmt.Errorf("it counts more errors than its %d jobs", record.Jobs)
		}
		table.errors = append(table.errors, count)
	}
	s := t.byName[record.Queue]
	switch {
	case t.errors[record.Queue] != nil:
		return errors.New("it is defined twice")
	case s == nil:
		remarks.Count(1, "error table", "unused, because the queue matches no site")
		return nil
	case s.errors == nil:
		s.errors = &errorTable{fromJobs: true}
	}
	t.errors[record.Queue] = table
	s.errors.jobs += table.jobs
	s.errors.errors = append(s.errors.errors, table.errors...)
	s.errors.fromJobs = s.errors.fromJobs && table.fromJobs
	return nil
}

// drawFate decides whether and how a job's next attempt fails at a site.
func (m *model) drawFate(j *job, s *site) fate {
	table := s.errors
	if j.home == s {
		table = cmp.Or(m.errors[j.Queue], table)
	}
	if table == nil || table.fromJobs && s == cmp.Or(j.demand.site, j.home) {
		return j.recordedFate()
	}
	dice := diceFor(m.Seed, j.ID, int64(len(j.Attempts)))
	place := int64(dice.roll() * float64(table.jobs))
	for _, count := range table.errors {
		place -= count.Count
		if place < 0 {
			// PanDA retries a job as a new one, so a history holds its retries already.
			return fate{phase: count.Phase, code: count.Code, share: dice.roll(), final: table.fromJobs}
		}
	}
	return fate{}
}

// recordedFate is the failure that a job's exit code stands for.
func (j *job) recordedFate() fate {
	code := j.ExitCode.Or(0)
	if code == 0 {
		return fate{}
	}
	phase := piloterror.Of(code).Phase
	if measured := gridOf(&j.Job).Measured; measured != nil {
		phase = cmp.Or(measured.FailedIn, phase)
	}
	return fate{phase: phase, code: max(code, -code), share: 1, final: true}
}

// queueDelay draws how long a job waits at a site before it can start.
func (m *model) queueDelay(j *job, s *site) int64 {
	if len(s.delays) == 0 {
		return 0
	}
	// Steps of the golden ratio spread neighbouring jobs evenly over the delays, so even a few have the right mean.
	dice := diceFor(m.Seed, 0, holdOutRound-1-int64(len(j.Attempts)))
	class, _ := bits.Mul64(dice.source.Uint64()+uint64(j.ID)*golden, uint64(len(s.delays)))
	return s.delays[class]
}

// golden is 2^64 over the golden ratio. Multiplying by it spreads neighbouring numbers apart.
const golden = 0x9e3779b97f4a7c15

// dice draws numbers that depend only on the seed, the job and the attempt, so that a job fails alike under every
// policy.
type dice struct{ source rand.PCG }

func diceFor(seed, id, round int64) dice {
	var d dice
	d.source.Seed(uint64(seed)*golden+uint64(round), uint64(id)*golden)
	d.source.Seed(d.source.Uint64(), d.source.Uint64())
	return d
}

// roll returns a number from 0 up to 1.
func (d *dice) roll() float64 { return float64(d.source.Uint64()>>11) / (1 << 53) }
