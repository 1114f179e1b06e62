package editor

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Join returns the change that fills fields from a CSV file, which errors call by name. One
// column is id, or source_id for the ids before renumbering; the others are named after fields.
// An id may be a task, 12_3, or a whole array's. An empty cell leaves its field as it is.
// The file is held in memory.
func Join(scope query.Scope, file io.Reader, name string) (Change, error) {
	j := &join{name: name, rows: map[jobKey]*joinRow{}}
	j.remarks = remark.New(func(line string) { j.said = append(j.said, line) })
	if err := j.read(scope, file); err != nil {
		return Change{}, err
	}
	var names []string
	for _, f := range j.fields {
		if f != nil {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return Change{description: "join " + strings.Join(names, " "), fields: names, apply: j.apply, report: j.report}, nil
}

// A spreadsheet counts days from 1900. Taken as seconds they lie in the first days of 1970.
const maxSpreadsheetDay = 100_000

type join struct {
	name     string
	fields   []*field // By column; nil for the key and for one that names no field.
	passed   []error  // By column: why it is passed over.
	key      int
	bySource bool
	clock    *tabular.Clock
	remarks  *remark.Log // Writes to said.
	said     []string    // The remarks on reading the file, which wait for the report.
	rows     map[jobKey]*joinRow
}

type jobKey struct {
	id   int64
	task opt.Int
}

type joinRow struct {
	line   int
	values []query.Value
	used   bool
}

func (j *join) apply(record trace.Record, remarks *remark.Log) (changed bool, err error) {
	job, isJob := record.(*trace.Job)
	if !isJob {
		return false, nil
	}
	own := job.ID
	if j.bySource {
		own = job.SourceID.Or(own)
	}
	keys := []jobKey{{id: own}}
	if array, isTask := job.ArrayID.Get(); isTask { // The more exact row has the last word.
		keys = []jobKey{{id: array}, {id: own}, {array, job.ArrayTask}}
	}
	for _, key := range keys {
		if row := j.rows[key]; row != nil && err == nil {
			var did bool
			did, err = j.fill(job, row, remarks)
			changed = changed || did
		}
	}
	return changed, err
}

func (j *join) fill(job *trace.Job, row *joinRow, remarks *remark.Log) (changed bool, err error) {
	const realDate = 100_000_000
	row.used = true
	for column, value := range row.values {
		if !value.Present {
			continue
		}
		if value.Kind == schema.KindTime && value.Number > 0 && value.Number < maxSpreadsheetDay && job.Submit > realDate {
			return false, fmt.Errorf("%s:%d: %s: %s looks like a spreadsheet's day number; save the column as dates such as 2025-03-01T08:00:00",
				j.name, row.line, j.fields[column].name, value)
		}
		did, err := j.fields[column].store(job, value, remarks)
		changed = changed || did
		if err != nil {
			return false, err
		}
	}
	return changed, nil
}

func (j *join) report(remarks *remark.Log) {
	for _, line := range j.said {
		remarks.Sayf("%s", line)
	}
	for _, why := range j.passed {
		if why != nil {
			remarks.Sayf("warning: %s: passed over a column: %v", j.name, why)
		}
	}
	var unused []int
	for _, row := range j.rows {
		if !row.used {
			unused = append(unused, row.line)
		}
	}
	if len(unused) > 0 {
		remarks.Sayf("%s: no job for %s, the first on line %d",
			j.name, remark.Plural(int64(len(unused)), "row"), slices.Min(unused))
	}
}

func parseKey(cell string) (jobKey, error) {
	id, task, isTask := strings.Cut(strings.TrimSuffix(cell, ".0"), "_")
	n, err := strconv.ParseUint(id, 10, 53)
	key := jobKey{id: int64(n)}
	if isTask && err == nil {
		n, err = strconv.ParseUint(task, 10, 53)
		key.task = opt.Of(int64(n))
	}
	if err != nil {
		return key, fmt.Errorf("%.40q is not a job id; try 12 or 12_3", cell)
	}
	return key, nil
}
