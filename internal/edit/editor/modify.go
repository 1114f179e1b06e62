package editor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Change is an edit of one record: see Set, Unset, Estimates and Join.
type Change struct {
	description string   // For the header.
	fields      []string // Those that it may change.
	// prepare, if set, is called for each trace.
	prepare func(*subject) error
	apply   func(trace.Record, *remark.Log) (changed bool, err error)
	report  func(*remark.Log)
}

type changes []Change

func (list changes) touch(names ...string) bool {
	return slices.ContainsFunc(list, func(c Change) bool {
		return slices.ContainsFunc(c.fields, func(field string) bool { return slices.Contains(names, field) })
	})
}

// describe leaves out changes to the user's own fields, which no simulation reads.
func (list changes) describe() string {
	var parts []string
	for _, change := range list {
		if slices.ContainsFunc(change.fields, func(field string) bool { return !trace.IsUserField(field) }) {
			parts = append(parts, change.description)
		}
	}
	return strings.Join(parts, ", ")
}

func (list changes) prepare(s *subject) error {
	for _, change := range list {
		if change.prepare == nil {
			continue
		}
		if err := change.prepare(s); err != nil {
			return err
		}
	}
	return nil
}

func (list changes) apply(record trace.Record, remarks *remark.Log) (changed bool, err error) {
	for i := range list {
		did, err := list[i].apply(record, remarks)
		if err != nil {
			return false, err
		}
		changed = changed || did
	}
	return changed, nil
}

// finish estimates the run times that the changes have made matter.
func (list changes) finish(s *subject, noted *timeouts) error {
	if !list.touch("time_limit") {
		return nil
	}
	return noted.extend(s)
}

func (list changes) report(remarks *remark.Log) {
	for _, change := range list {
		if change.report != nil {
			change.report(remarks)
		}
	}
}

// orderingFields are those by which some type of record has its place in the timeline.
var orderingFields = []string{"submit", "created", "time"}

// Modify makes the changes, in their order, to each selected record.
// Where a job's id changes it keeps the old one as source_id, and references to it follow.
func Modify(selection Selection, list ...Change) Operation {
	m := &modification{picker: selection.picker(), changes: list}
	return Operation{apply: m.apply, report: func(remarks *remark.Log) {
		m.picker.report(remarks, "changed", m.changed)
		m.changes.report(remarks)
	}}
}

type modification struct {
	picker   *picker
	changes  changes
	changed  int64
	timeouts timeouts
}

func (m *modification) apply(s *subject) error {
	if err := m.changes.prepare(s); err != nil {
		return err
	}
	m.picker.begin(s, m.changes.describe())
	s.Header.Sorted = s.Header.Sorted && !m.changes.touch(orderingFields...)
	visit := func(record trace.Record) (bool, error) { return true, m.modify(record, s.remarks) }
	if m.picker.Type != "job" {
		return s.each(visit)
	}
	m.timeouts = timeouts{}
	if !m.changes.touch("id") {
		s.eachInTimeline(visit)
	} else if err := m.renumber(s); err != nil {
		return err
	}
	return m.changes.finish(s, &m.timeouts)
}

func (m *modification) modify(record trace.Record, remarks *remark.Log) error {
	picked, err := m.picker.picks(record)
	if !picked {
		return err
	}
	job, isJob := record.(*trace.Job)
	var limit, duration opt.Int
	if isJob {
		limit, duration = job.Limit(), job.Duration
	}
	changed, err := m.changes.apply(record, remarks)
	if changed {
		m.changed++
	}
	if isJob && job.Limit() != limit {
		m.timeouts.note(job, limit, duration)
	}
	return err
}

// renumber learns all new ids before it gives out any, because a reference may come first.
func (m *modification) renumber(s *subject) error {
	renamed := map[int64]int64{}
	s.eachInTimeline(func(record trace.Record) (bool, error) {
		job, isJob := record.(*trace.Job)
		if !isJob {
			return true, nil
		}
		old := job.ID
		err := m.modify(job, s.remarks)
		if job.ID != old {
			renamed[old], job.ID = job.ID, old
		}
		return true, err
	})
	if err := s.survey(func(*trace.Job) {}); err != nil {
		return err
	}
	ids := renumbering{change: func(id int64) int64 {
		if to, found := renamed[id]; found {
			return to
		}
		return id
	}}
	s.eachInTimeline(func(record trace.Record) (bool, error) {
		ids.rewrite(record)
		return true, nil
	})
	return nil
}

// blame names the record that an error is about.
func blame(record trace.Record, err error) error {
	if job, isJob := record.(*trace.Job); isJob {
		return job.Errorf("%w", err)
	}
	return fmt.Errorf("%s record: %w", record.RecordType(), err)
}
