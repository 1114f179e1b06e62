package editor

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// minFillShare is what filler jobs ask for on a machine that is full, where gaps still open before wide jobs.
const minFillShare = 0.1

// Fill adds a steady stream of equal jobs, which the changes describe. They ask for a share of the
// machine's CPU time, or where share is 0 for all that the other jobs leave. If the machine lacks
// their QOS, Fill adds it as one that every other QOS may preempt; under
// preempt/partition_prio it adds such a partition.
func Fill(share float64, list ...Change) Operation {
	return Operation{apply: func(s *subject) error {
		d := &demand{first: math.MaxInt64, held: map[int64]int64{}, qos: map[string]bool{}}
		if err := s.survey(d.add); err != nil {
			return err
		}
		filler := &trace.Job{Name: "filler", User: scavenger, Account: scavenger, AddedBy: trace.AddedByFill}
		if err := fillIn(filler, list, s); err != nil {
			return err
		}
		if filler.DurationIs == trace.Guess {
			filler.DurationIs = ""
		}
		from := max(s.Header.From.Or(d.first), s.Header.AsOf.Or(0))
		to := s.Header.To.Or(d.last)
		count, err := d.fillers(s, filler, share, from, to)
		if err != nil {
			return err
		}
		admit(s, filler, slices.Sorted(maps.Keys(d.qos)))
		s.Header.Change("fill with " + remark.Plural(count, "scavenger job"))
		number := int64(0)
		s.timeline = chain(s.timeline, sourceFunc(func() (trace.Record, error) {
			if number == count {
				return nil, io.EOF
			}
			filler.Submit = from + int64(float64(to-from)*float64(number)/float64(count))
			number++
			filler.ID = d.highest + number
			return filler, nil
		}))
		s.Header.Sorted = false
		return s.sort()
	}}
}

// demand sums up the jobs that a trace already has.
type demand struct {
	first, last, highest int64
	hasOutcomes          bool
	// held is the change in the CPUs that jobs hold, by time. A job without an outcome starts at once.
	held map[int64]int64
	qos  map[string]bool
}

func (d *demand) add(job *trace.Job) {
	d.first, d.last = min(d.first, job.Submit), max(d.last, job.Submit)
	d.highest = max(d.highest, highestNumber(job))
	for _, name := range cluster.SplitWords(cmp.Or(job.QOS, cluster.NormalQOS)) {
		d.qos[name] = true
	}
	d.hasOutcomes = d.hasOutcomes || job.Start.IsSet()
	if cpuSecondsOf(job) > 0 {
		start := job.Start.Or(job.Submit)
		d.held[start] += job.CPUs()
		d.held[start+runTimeOf(job)] -= job.CPUs()
	}
}

// use returns the CPU time that the jobs take within a window, and the most CPUs that they ever hold.
func (d *demand) use(from, to int64) (cpuSeconds float64, peak int64) {
	var held int64
	for _, at := range slices.Sorted(maps.Keys(d.held)) {
		held += d.held[at]
		peak = max(peak, held)
		cpuSeconds += float64(d.held[at]) * float64(to-min(max(at, from), to))
	}
	return cpuSeconds, peak
}

// fillers returns how many filler jobs make up the share of a window.
func (d *demand) fillers(s *subject, filler *trace.Job, share float64, from, to int64) (int64, error) {
	used, peak := d.use(from, to)
	cpus, err := s.Machine.UsableCPUs()
	if cpus == 0 && d.hasOutcomes {
		cpus = peak
	}
	capacity := float64(cpus) * float64(to-from)
	switch {
	case err != nil:
		return 0, err
	case to <= from:
		return 0, errors.New("there is no time to fill: the trace has no window, and its jobs are submitted at once")
	case cpus == 0:
		return 0, errors.New("the trace has neither a machine nor outcomes that show its size; give one with --conf")
	case cpuSecondsOf(filler) == 0:
		return 0, errors.New("a filler job must run for some time")
	case share == 0:
		share = max(1-used/capacity, minFillShare)
	}
	count := math.Ceil(share * capacity / cpuSecondsOf(filler))
	if count > maxAddedJobs {
		return 0, errors.New("filling the machine with such small jobs is past the limit of a billion jobs")
	}
	s.remarks.Sayf("added %s for %.1f%% of the time of %d CPUs", remark.Plural(int64(count), "filler job"), 100*share, cpus)
	return int64(count), nil
}
