package trace

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// IDSet remembers job ids in about two bits each, where they lie close together.
// The zero value is empty.
type IDSet struct {
	words map[int64]uint64
	index int64  // Of the word in use.
	word  uint64 // The word in use, which is kept out of the map for speed.
}

// Add puts an id in the set, and reports whether it was new.
func (s *IDSet) Add(id int64) bool {
	if id>>6 != s.index {
		if s.words == nil {
			s.words = map[int64]uint64{}
		}
		s.words[s.index] = s.word
		s.index, s.word = id>>6, s.words[id>>6]
	}
	before := s.word
	s.word |= 1 << (id & 63)
	return s.word != before
}

// Has reports whether an id is in the set.
func (s *IDSet) Has(id int64) bool {
	word := s.word
	if id>>6 != s.index {
		word = s.words[id>>6]
	}
	return word&(1<<(id&63)) != 0
}

// checker holds one trace to the rules that go beyond a single field.
type checker struct {
	sorted   bool
	timeline bool // It has begun.
	latest   int64
	ids      IDSet
}

const unsortedHint = `; sort it, or take "sorted" out of the header`

func (c *checker) check(record Record) error {
	switch r := record.(type) {
	case *Job:
		if err := checkJob(r); err != nil {
			return err
		}
		return c.checkPlace(r.ID, r.Submit)
	case *NodeEvent:
		if err := r.State.check(); err != nil {
			return err
		}
		if r.Nodes == "" {
			return errors.New("nodes is missing")
		}
	case *JobUpdate:
		if err := r.check(); err != nil {
			return err
		}
	case *ConfigChange:
		if err := r.check(); err != nil {
			return err
		}
	case *SiteEvent:
		if err := r.State.check(); err != nil {
			return err
		}
	case *Reservation:
		if r.End < r.Start {
			return fmt.Errorf("end: %d is before the start, %d", r.End, r.Start)
		}
	case cluster.Part:
		if c.sorted && c.timeline {
			return fmt.Errorf("this %s record follows the timeline, but the machine comes first%s", r.RecordType(), unsortedHint)
		}
	}
	if event, isEvent := record.(Event); isEvent {
		return c.checkOrder(event.At())
	}
	return nil
}

// checkJob holds a job to the rules that concern it alone.
func checkJob(job *Job) error {
	if end, ended := job.End.Get(); ended && end < job.Start.Or(0) {
		return fmt.Errorf("end: %d is before the start, %d", end, job.Start.Or(0))
	}
	if job.DurationIs != "" && job.DurationIs != AtLeast && job.DurationIs != Guess {
		return fmt.Errorf("duration_is: %q is not at_least or guess", job.DurationIs)
	}
	if job.EndsAs != "" && job.EndsAs != Cancelled && job.EndsAs != OutOfMemory {
		return fmt.Errorf("ends_as: %q is not CANCELLED or OUT_OF_MEMORY", job.EndsAs)
	}
	if job.State != "" && job.State != Completed {
		job.State = job.State.respelt()
	}
	return checkResizes(job)
}

// respelt keeps a state that a newer Slurm may have, but in Slurm's upper case.
func (s State) respelt() State {
	if known, found := respell(s, states); found {
		return known
	}
	return State(strings.ToUpper(string(s)))
}

func (s *Service) check() error {
	var found bool
	if *s, found = respell(*s, []Service{Up, Drain, Down}); !found {
		return fmt.Errorf("state: %q is not drain, down or up", *s)
	}
	return nil
}

func (c *checker) checkPlace(id, submit int64) error {
	if !c.ids.Add(id) {
		return fmt.Errorf("id: %d is used by an earlier job of this trace", id)
	}
	return c.checkOrder(submit)
}

func (c *checker) checkOrder(at int64) error {
	if c.sorted && at < c.latest {
		return fmt.Errorf("time %d is out of order, after %d%s", at, c.latest, unsortedHint)
	}
	c.timeline, c.latest = true, at
	return nil
}
