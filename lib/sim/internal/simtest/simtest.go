// Package simtest draws random clusters with workloads that use every feature, and runs them, for property tests.
package simtest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Epoch is when a scenario begins. Its last job is submitted within Span.
const (
	Epoch = 1740988800
	Span  = 2 * 3600
)

// Scenario is a machine, whose settings name a version of Slurm, and a timeline in no order.
type Scenario struct {
	Machine cluster.Machine
	Jobs    []trace.Job
	Events  []trace.Event
}

// Draw returns a random scenario, and logs it. Rapid chooses only a seed and which records to keep,
// so that the features stay evenly mixed and a failure still shrinks to few jobs.
func Draw(t *rapid.T) *Scenario {
	s := New(rapid.Uint64().Draw(t, "seed"))
	s.Jobs, s.Events = thin(t, s.Jobs, "jobs kept"), thin(t, s.Events, "events kept")
	t.Logf("input:\n%s", s.JSON())
	return s
}

// thin drops a few items at first, and more as rapid shrinks.
func thin[T any](t *rapid.T, items []T, label string) []T {
	kept := rapid.SliceOfN(rapid.Uint8Range(0, 255), len(items), len(items)).Draw(t, label)
	i := -1
	return slices.DeleteFunc(items, func(T) bool { i++; return kept[i] == 0 })
}

// New returns the scenario of a seed.
func New(seed uint64) *Scenario {
	d := &drawer{random: rand.New(rand.NewPCG(seed, 0))}
	d.drawMachine()
	d.drawEvents()
	d.drawJobs()
	d.drawOptions()
	d.drawGPUs()
	return &d.Scenario
}

// AddUse has the jobs use a little of their CPUs, most of them, more than all, or some of these in turn.
// It gives the nodes memory enough to back extra jobs.
func (s *Scenario) AddUse() {
	for i := range s.Machine.Nodes {
		s.Machine.Nodes[i].Memory = opt.Of(256 << 10)
	}
	for i := range s.Jobs {
		job := &s.Jobs[i]
		duration, cpus := job.Duration.Or(0), float64(job.RequestedCPUs())
		job.PeakMemory = opt.Of(100)
		switch kind := job.ID % 8; kind {
		case 0: // Nothing is known.
		case 1, 2:
			job.Detail = &trace.UseDetail{Profile: []trace.Phase{
				{Seconds: duration / 3, Cores: cpus / 10}, {Seconds: duration / 3, Cores: cpus * float64(kind)}, {Seconds: duration, Cores: cpus / 2}}}
		default:
			job.CPUSeconds = opt.OfFloat(float64(duration) * cpus * []float64{0.1, 0.8}[kind%2])
		}
	}
}

// JSON returns the scenario as a trace.
func (s *Scenario) JSON() []byte {
	var records []trace.Record
	for _, part := range s.Machine.Parts() {
		records = append(records, part)
	}
	for _, event := range s.Events {
		records = append(records, event)
	}
	for i := range s.Jobs {
		records = append(records, &s.Jobs[i])
	}
	var text []byte
	for _, record := range records {
		var err error
		if text, err = trace.Append(text, record); err != nil {
			panic(err)
		}
		text = append(text, '\n')
	}
	return text
}

// Run simulates a trace, from JSON to JSON.
func Run(input []byte, options sim.Options) ([]byte, error) {
	var output bytes.Buffer
	writer := trace.NewWriter(&output)
	err := trace.EachSorted(trace.NewReader(bytes.NewReader(input), "input"), func(t *trace.Trace) error {
		return sim.Run(t, writer, options)
	})
	if err == nil {
		err = writer.Close()
	}
	return output.Bytes(), err
}

// Records returns those of one type in a trace that Run wrote.
func Records[R trace.Record](output []byte) (records []R) {
	err := trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if _, wanted := record.(R); wanted {
			records = append(records, trace.Clone(record).(R))
		}
		return nil
	}), trace.NewReader(bytes.NewReader(output), "output"))
	if err != nil {
		panic(err)
	}
	return records
}

// Schedule returns a line for each job of such a trace: when and where it ran, and how it ended.
func Schedule(output []byte) (lines []string) {
	for _, job := range Records[*trace.Job](output) {
		line := fmt.Sprintf("job %d %s %v-%v on %s (%v CPUs)",
			job.ID, job.State, job.Start, job.End, job.Nodelist, job.Alloc.CPUs)
		for _, attempt := range job.Attempts {
			line += fmt.Sprintf(", earlier %s %d-%d on %s", attempt.State, attempt.Start, attempt.End, attempt.Nodelist)
		}
		lines = append(lines, line)
	}
	return lines
}

// drawer builds a scenario.
type drawer struct {
	Scenario
	random       *rand.Rand
	nodes        int64
	smallest     int64 // The CPUs of the smallest node.
	reservations []*trace.Reservation
}

func (d *drawer) between(low, high int64) int64 { return low + d.random.Int64N(high-low+1) }

func (d *drawer) oneIn(n int64) bool { return d.between(1, n) == n }

// maybe returns a number once in so many times.
func (d *drawer) maybe(n, low, high int64) opt.Int {
	if !d.oneIn(n) {
		return opt.Int{}
	}
	return opt.Of(d.between(low, high))
}

func pick[T any](d *drawer, choices ...T) T { return choices[d.between(0, int64(len(choices)-1))] }

// some returns each of the words once in so many times.
func (d *drawer) some(n int64, words ...string) cluster.Words {
	return slices.DeleteFunc(slices.Clone(words), func(string) bool { return !d.oneIn(n) })
}

// hosts names a run of the machine's nodes.
func (d *drawer) hosts(limit int64) string {
	first := d.between(1, d.nodes)
	return hostRange(first, min(first+d.between(0, limit-1), d.nodes))
}

func hostRange(first, last int64) string { return fmt.Sprintf("n[%02d-%02d]", first, last) }

// WithSureJob adds a job that no limit, outage or reservation can stop, and returns the trace. A run in which none starts is an error.
func (s *Scenario) WithSureJob() []byte {
	const name = "sure"
	m := &s.Machine
	m.Partitions = append(m.Partitions, cluster.Partition{Name: name, Nodes: "n01"})
	m.QOS = append(m.QOS, cluster.QOS{Name: name})
	m.Associations = append(m.Associations, cluster.Association{Account: name}, cluster.Association{Account: name, User: name})
	s.Jobs = append(s.Jobs, trace.Job{ID: 1000, Submit: Epoch - 300, User: name, Partition: name, QOS: name, Duration: opt.Of(1), TimeLimit: opt.Of(60)})
	return s.JSON()
}
