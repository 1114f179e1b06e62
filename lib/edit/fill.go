package edit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// scavenger is the filler jobs' user, account and QOS, unless they are given others.
const scavenger = "scavenger"

// Fill adds a steady stream of equal jobs, which the changes describe. They ask for a share of the
// machine's CPU time, or where share is 0 for all that the other jobs leave. If the machine lacks
// their QOS, Fill adds it as one that every other QOS may preempt.
func Fill(share float64, list ...Change) Operation {
	return Operation{apply: func(s *subject) error {
		d := &demand{first: math.MaxInt64, held: map[int64]int64{}, qos: map[string]bool{}, asOf: s.Header.AsOf.Or(0)}
		if err := s.survey(d.add); err != nil {
			return err
		}
		filler := &trace.Job{Name: "filler", User: scavenger, Account: scavenger, QOS: scavenger, AddedBy: trace.AddedByFill}
		if err := fillIn(filler, list, s); err != nil {
			return err
		}
		if filler.DurationIs == trace.Guess {
			filler.DurationIs = ""
		}
		from, to := max(s.Header.From.Or(d.first), d.asOf), s.Header.To.Or(d.last)
		count, err := d.fillers(s, filler, share, to-from)
		if err != nil {
			return err
		}
		if err := admit(s, filler, slices.Sorted(maps.Keys(d.qos))); err != nil {
			return err
		}
		s.Header.Change(fmt.Sprintf("fill with %s in QOS %s", remark.Plural(count, "job"), filler.QOS))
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
	asOf, first, last, highest int64
	cpuSeconds                 float64
	held                       map[int64]int64 // The change in the CPUs that jobs held, by time.
	qos                        map[string]bool
}

func (d *demand) add(job *trace.Job) {
	d.first, d.last = min(d.first, job.Submit), max(d.last, job.Submit)
	d.highest = max(d.highest, highestNumber(job))
	for _, name := range cluster.SplitWords(cmp.Or(job.QOS, "normal")) {
		d.qos[name] = true
	}
	start, started := job.Start.Get()
	d.cpuSeconds += cpuSecondsOf(job)
	if started && start < d.asOf {
		d.cpuSeconds -= min(cpuSecondsOf(job), float64(job.CPUs())*float64(d.asOf-start))
	}
	if started {
		d.held[start] += job.CPUs()
		d.held[job.End.Or(start+runTimeOf(job))] -= job.CPUs()
	}
}

// cpus returns the machine's CPUs, or without a machine the most that its jobs held at once.
func (d *demand) cpus(machine *cluster.Machine) (int64, error) {
	if machine.Pool != nil {
		return machine.Pool.CPUs, nil
	}
	hosts, err := machine.Hosts()
	var cpus, held int64
	for _, host := range hosts {
		cpus += host.UsableCPUs()
	}
	if len(hosts) == 0 {
		for _, at := range slices.Sorted(maps.Keys(d.held)) {
			held += d.held[at]
			cpus = max(cpus, held)
		}
	}
	return cpus, err
}

// fillers returns how many filler jobs make up the share over a span.
func (d *demand) fillers(s *subject, filler *trace.Job, share float64, span int64) (int64, error) {
	cpus, err := d.cpus(&s.Machine)
	capacity := float64(cpus) * float64(span)
	switch {
	case err != nil:
		return 0, err
	case span <= 0:
		return 0, errors.New("there is no time to fill: the trace has no window, and its jobs are submitted at once")
	case cpus == 0:
		return 0, errors.New("the trace has neither a machine nor outcomes that show its size; give one with --conf")
	case cpuSecondsOf(filler) == 0:
		return 0, errors.New("a filler job must run for some time")
	case share == 0 && d.cpuSeconds >= capacity:
		return 0, fmt.Errorf("the jobs already ask for %.0f%% of the CPU time; say how much to add with --fill-load", 100*d.cpuSeconds/capacity)
	case share == 0:
		share = 1 - d.cpuSeconds/capacity
	}
	count := math.Ceil(share * capacity / cpuSecondsOf(filler))
	if count > maxAddedJobs {
		return 0, errors.New("filling the machine with such small jobs is past the limit of a billion jobs")
	}
	s.remarks.Sayf("added %s, which ask for %.1f%% of the time of %d CPUs", remark.Plural(int64(count), "filler job"), 100*share, cpus)
	return int64(count), nil
}

// admit changes the machine so that it runs the filler jobs: in every partition, unless they name one.
func admit(s *subject, filler *trace.Job, usedQOS []string) error {
	m := &s.Machine
	if filler.Partition == "" && len(m.Partitions) > 1 {
		var names []string
		for _, partition := range m.Partitions {
			names = append(names, partition.Name)
		}
		filler.Partition = strings.Join(names, ",")
	}
	if len(m.Associations) > 0 && !slices.ContainsFunc(m.Associations, func(a cluster.Association) bool { return a.User == filler.User }) {
		if !slices.ContainsFunc(m.Associations, func(a cluster.Association) bool { return a.Account == filler.Account }) {
			m.Add(&cluster.Association{Account: filler.Account, Shares: opt.Of(0)})
		}
		m.Add(&cluster.Association{Account: filler.Account, User: filler.User, Default: true, QOS: cluster.Words{filler.QOS}})
	}
	if hasQOS(m, filler.QOS) || slices.Contains(usedQOS, filler.QOS) {
		return nil
	}
	return addScavengerQOS(s, filler.QOS, usedQOS)
}

func hasQOS(m *cluster.Machine, name string) bool {
	return slices.ContainsFunc(m.QOS, func(qos cluster.QOS) bool { return strings.EqualFold(qos.Name, name) })
}

func addScavengerQOS(s *subject, name string, usedQOS []string) error {
	m := &s.Machine
	m.Settings = new(*cmp.Or(m.Settings, &cluster.Settings{}))
	if kind := m.Settings.PreemptType; kind != "" && kind != "preempt/none" && kind != "preempt/qos" {
		return fmt.Errorf("under PreemptType=%s no QOS can be preempted; add the QOS %s yourself, with --add-qos", kind, name)
	}
	if m.Settings.PreemptType != "preempt/qos" {
		m.Settings.PreemptType, m.Settings.PreemptMode = "preempt/qos", cluster.Words{"REQUEUE"}
		for i := range m.QOS {
			m.QOS[i].Preempt = nil // These lists had no effect, and must not gain one.
		}
	}
	if len(m.QOS) == 0 {
		for _, used := range usedQOS {
			m.Add(&cluster.QOS{Name: used})
		}
	}
	for i := range m.QOS {
		m.QOS[i].Preempt = append(slices.Clone(m.QOS[i].Preempt), name)
	}
	for i := range m.Partitions {
		if allowed := m.Partitions[i].AllowQOS; len(allowed) > 0 {
			m.Partitions[i].AllowQOS = append(slices.Clone(allowed), name)
		}
	}
	m.Add(&cluster.QOS{Name: name, Flags: cluster.Words{"NoReserve"}, UsageFactor: opt.OfFloat(0), PreemptMode: cluster.Words{"REQUEUE"}})
	s.remarks.Sayf("added the QOS %s, which reserves no nodes and which every other QOS may preempt and requeue", name)
	return nil
}
