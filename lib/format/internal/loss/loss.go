// Package loss counts what an export leaves out, so that the user can be told.
package loss

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Tally counts the fields and records that a format has no place for.
type Tally struct {
	format  string
	unheld  []schema.Field
	own     string
	fields  map[string]int64
	records map[string]int64
}

// New returns a tally for a format that holds the job fields in held, a list separated by spaces.
// Own names the member in which the format's importer keeps what no field holds.
func New(format, held, own string) *Tally {
	tally := &Tally{format: format, own: own, fields: map[string]int64{}, records: map[string]int64{}}
	names := strings.Fields(held)
	for _, field := range schema.Fields(&trace.Job{}) {
		if !slices.Contains(names, field.Name) && !strings.Contains(field.Name, ".") {
			tally.unheld = append(tally.unheld, field)
		}
	}
	return tally
}

// Job counts the fields of a job that are not held.
func (t *Tally) Job(job *trace.Job) {
	for i := range t.unheld {
		if t.unheld[i].IsSet(job) {
			t.fields[t.unheld[i].Name]++
		}
	}
	for _, member := range job.Extra {
		if member.Name != t.own {
			t.fields[member.Name]++
		}
	}
}

// Record counts a record that is left out.
func (t *Tally) Record(record trace.Record) {
	switch record.(type) {
	case *trace.Header, *trace.End:
	default:
		t.records[record.RecordType()]++
	}
}

// Report makes the remarks.
func (t *Tally) Report(remarks *remark.Log) {
	if len(t.fields) > 0 {
		remarks.Sayf("%s has no place for these job fields: %s", t.format, listCounts(t.fields))
	}
	if len(t.records) > 0 {
		remarks.Sayf("%s has no place for these records: %s", t.format, listCounts(t.records))
	}
}

func listCounts(counts map[string]int64) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		items = append(items, fmt.Sprintf("%s (%d)", name, counts[name]))
	}
	return strings.Join(items, ", ")
}
