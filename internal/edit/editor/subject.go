package editor

import (
	"errors"
	"io"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// subject is the trace being edited. An operation changes its head at once, and wraps its
// timeline, which is read only when the head has been written.
type subject struct {
	*trace.Trace
	timeline trace.Source
	remarks  *remark.Log
	closers  []func()
}

type sourceFunc func() (trace.Record, error)

func (f sourceFunc) Next() (trace.Record, error) { return f() }

// visitor may change a record in place, and says whether to keep it.
type visitor func(trace.Record) (keep bool, err error)

func (s *subject) write(out trace.Sink) error {
	if err := s.WriteHead(out); err != nil {
		return err
	}
	if err := trace.Copy(out, s.timeline); err != nil {
		return err
	}
	return out.Write(&s.End)
}

func (s *subject) close() {
	for _, release := range s.closers {
		release()
	}
}

// eachInTimeline shows the visitor each record of the timeline as it is read.
func (s *subject) eachInTimeline(visit visitor) {
	source := s.timeline
	s.timeline = sourceFunc(func() (trace.Record, error) {
		for {
			record, err := source.Next()
			if err != nil {
				return nil, err
			}
			if keep, err := visit(record); keep || err != nil {
				return record, err
			}
		}
	})
}

// each shows the visitor all records between the header and the end: those of the head at once.
func (s *subject) each(visit visitor) error {
	head := s.head()
	s.Machine, s.Others = cluster.Machine{}, nil
	for _, record := range head {
		keep, err := visit(record)
		if err != nil {
			return err
		}
		if keep {
			s.addToHead(record)
		}
	}
	s.eachInTimeline(visit)
	return nil
}

func (s *subject) head() []trace.Record {
	var head []trace.Record
	for _, part := range s.Machine.Parts() {
		head = append(head, part)
	}
	return append(head, s.Others...)
}

func (s *subject) addToHead(record trace.Record) {
	if part, isPart := record.(cluster.Part); isPart {
		s.Machine.Add(part)
	} else {
		s.Others = append(s.Others, record)
	}
}

// atEnd calls finish when the timeline has been read.
func (s *subject) atEnd(finish func()) {
	s.timeline = chain(s.timeline, sourceFunc(func() (trace.Record, error) {
		finish()
		return nil, io.EOF
	}))
}

func chain(sources ...trace.Source) trace.Source {
	return sourceFunc(func() (trace.Record, error) {
		for ; len(sources) > 0; sources = sources[1:] {
			if record, err := sources[0].Next(); err == nil || !errors.Is(err, io.EOF) {
				return record, err
			}
		}
		return nil, io.EOF
	})
}

// expand replaces each record of the timeline with those that its source yields.
func (s *subject) expand(sourceOf func(trace.Record) trace.Source) {
	source, current := s.timeline, chain()
	s.timeline = sourceFunc(func() (trace.Record, error) {
		for {
			if record, err := current.Next(); !errors.Is(err, io.EOF) {
				return record, err
			}
			record, err := source.Next()
			if err != nil {
				return nil, err
			}
			current = sourceOf(record)
		}
	})
}

// lookAhead shows the timeline's records until look has seen enough, and then puts them back.
// Parts of the machine that an unsorted trace holds among them move to the head.
func (s *subject) lookAhead(look func(trace.Record) (more bool)) error {
	seen := new(trace.Spool)
	s.closers = append(s.closers, seen.Close)
	rest := s.timeline
	s.timeline = chain(seen, rest)
	for {
		record, err := rest.Next()
		if errors.Is(err, io.EOF) {
			s.timeline = seen
			return nil
		}
		if err != nil {
			return err
		}
		if part, isPart := record.(cluster.Part); isPart {
			s.Machine.Add(part)
			continue
		}
		more := look(record)
		if err := seen.Write(record); err != nil || !more {
			return err
		}
	}
}

// survey shows every job before any is written.
func (s *subject) survey(look func(*trace.Job)) error {
	return s.lookAhead(func(record trace.Record) bool {
		if job, isJob := record.(*trace.Job); isJob {
			look(job)
		}
		return true
	})
}

// gatherMachine makes sure that the head holds all of the machine.
func (s *subject) gatherMachine() error {
	if s.Header.Sorted {
		return nil
	}
	return s.survey(func(*trace.Job) {})
}

// beginning returns when the trace begins: its warm start, its window or else its first submission.
func (s *subject) beginning() (int64, error) {
	const unknown = -1
	if stated := s.Header.Beginning(unknown); stated != unknown {
		return stated, nil
	}
	first, found := int64(0), false
	err := s.lookAhead(func(record trace.Record) bool {
		if job, isJob := record.(*trace.Job); isJob && (!found || job.Submit < first) {
			first, found = job.Submit, true
		}
		return !found || !s.Header.Sorted
	})
	return first, err
}

// timeOf returns a moment's time in this trace, or the fallback where there is no moment.
func (s *subject) timeOf(moment units.Moment, fallback int64) (int64, error) {
	if !moment.IsRelative() {
		return moment.Or(fallback), nil
	}
	beginning, err := s.beginning()
	return moment.From(beginning).Or(fallback), err
}

func (s *subject) sort() error {
	if s.Header.Sorted {
		return nil
	}
	sorter := new(trace.Sorter)
	s.closers = append(s.closers, sorter.Close)
	err := trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if part, isPart := record.(cluster.Part); isPart {
			s.Machine.Add(part)
			return nil
		}
		return sorter.Write(record)
	}), s.timeline)
	s.timeline, s.Header.Sorted = sorter, true
	return err
}

// add puts events into the timeline, each before the first record that is later.
func (s *subject) add(events ...trace.Event) {
	slices.SortStableFunc(events, func(a, b trace.Event) int { return int(a.At() - b.At()) })
	source := chain(s.timeline)
	var ahead trace.Record
	s.timeline = sourceFunc(func() (record trace.Record, err error) {
		if ahead == nil {
			ahead, err = source.Next()
			if err != nil && (len(events) == 0 || !errors.Is(err, io.EOF)) {
				return nil, err
			}
		}
		if len(events) > 0 && (ahead == nil || isAfter(ahead, events[0].At())) {
			record, events = events[0], events[1:]
		} else {
			record, ahead = ahead, nil
		}
		return record, nil
	})
}

func isAfter(record trace.Record, moment int64) bool {
	at, timed := trace.TimeOf(record)
	return timed && at > moment
}
