package calibrate

import (
	"cmp"
	"io"
	"slices"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// model is a history with a set of conclusions.
type model struct {
	*history
	sizes      bool // Jobs ask for the CPUs that they really held.
	enforces   bool // The limits that the machine has apply.
	caps       []evidence.Cap
	capped     map[*evidence.Run]bool     // The waits that the caps explain.
	passedOver map[evidence.Owner]float64 // Those who have a low standing.
	holds      map[int]evidence.Hold      // By the job's place.
	outages    []evidence.Outage
	absences   []absence
	layout     *layout
	policy     policy
}

// machine returns the given machine with the conclusions filled in.
func (m *model) machine() *cluster.Machine {
	machine := m.given.Clone()
	machine.Settings = new(*cmp.Or(machine.Settings, &cluster.Settings{}))
	if m.layout != nil {
		m.layout.apply(machine)
	}
	m.nameQueues(machine)
	m.applyPolicy(machine)
	m.applyCaps(machine)
	return machine
}

// timeline returns the history's records with the conclusions filled in.
func (m *model) timeline() trace.Source {
	reservations, admitted := m.reservations()
	return &timeline{model: *m, rest: m.records, reservations: reservations, admitted: admitted}
}

type timeline struct {
	model
	rest         []trace.Record
	reservations []*trace.Reservation
	admitted     map[int]string // The reservation of each job that ran during an outage.
	place        int
	job          trace.Job
	ended        bool
}

func (t *timeline) Next() (trace.Record, error) {
	if len(t.reservations) > 0 && (len(t.rest) == 0 || !isBefore(t.rest[0], t.reservations[0].At())) {
		next := t.reservations[0]
		t.reservations = t.reservations[1:]
		return next, nil
	}
	if len(t.rest) == 0 {
		if t.ended {
			return nil, io.EOF
		}
		t.ended = true
		return &trace.End{}, nil
	}
	next := t.rest[0]
	t.rest = t.rest[1:]
	job, isJob := next.(*trace.Job)
	if !isJob {
		return trace.Clone(next), nil
	}
	t.job = *job
	if t.sizes {
		resize(&t.job)
	}
	if hold, held := t.holds[t.place]; held {
		t.applyHold(&t.job, hold)
	}
	if name, inOutage := t.admitted[t.place]; inOutage {
		t.job.Reservation = name
		mark(&t.job, "reservation")
	}
	t.place++
	return &t.job, nil
}

func isBefore(record trace.Record, moment int64) bool {
	at, timed := trace.TimeOf(record)
	return !timed || at < moment
}

// mark notes on a job that a field of its request was inferred.
func mark(job *trace.Job, field string) {
	if job.Inferred != "" {
		job.Inferred += ","
	}
	job.Inferred += field
}

// names returns the different values of a field among the jobs, in order of first use. A field may hold a comma list.
func (h *history) names(field func(*trace.Job) string) (names []string) {
	seen := map[string]bool{}
	for _, job := range h.jobs {
		list := field(job)
		if seen[list] {
			continue
		}
		seen[list] = true
		for _, name := range cluster.SplitWords(list) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
