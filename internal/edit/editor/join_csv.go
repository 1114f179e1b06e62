package editor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var keyColumns = []string{"id", "job_id", "jobid", "jobidraw", "source_id"}

func (j *join) read(scope query.Scope, content io.Reader) error {
	file, err := tabular.Open(content, j.name, j.remarks)
	if err != nil {
		return err
	}
	file.Zone, file.ZoneOption = cmp.Or(scope.Zone, file.Zone), "the variable TZ"
	header := file.FindHeader(func(h *tabular.Header) int {
		if len(h.Names) < 2 || !slices.ContainsFunc(h.Names, isKeyColumn) {
			return 0
		}
		return 1
	})
	if header == nil {
		return fmt.Errorf("%s: found no row of column names with id and a field, such as id,dependency", j.name)
	}
	if err := j.readTitles(scope, header.Names); err != nil {
		return fmt.Errorf("%s:%d: %w", j.name, header.Line, err)
	}
	j.clock = file.Clock()
	defer j.clock.ReportZone()
	j.clock.Numbers = header.Numbers()
	table := file.Table(header)
	table.ShortRows = true
	return table.Each(func(cells []string) error { return j.readRow(cells, int(table.Line)) })
}

// fieldName reads "Time Limit" as time_limit. The user's own fields keep their letter case.
func fieldName(title string) string {
	title = strings.TrimSpace(title)
	if trace.IsUserField(title) {
		return title
	}
	return strings.NewReplacer(" ", "_", "-", "_", "\u00a0", "_").Replace(strings.ToLower(title))
}

func isKeyColumn(title string) bool { return slices.Contains(keyColumns, fieldName(title)) }

func (j *join) readTitles(scope query.Scope, titles []string) error {
	j.key, j.fields = slices.IndexFunc(titles, isKeyColumn), make([]*field, len(titles))
	j.bySource = fieldName(titles[j.key]) == "source_id"
	j.passed = make([]error, len(titles))
	seen := map[string]bool{}
	for i, title := range titles {
		name := fieldName(title)
		if seen[name] && name != "" {
			return fmt.Errorf("two columns are called %s", name)
		}
		seen[name] = true
		if i != j.key && name != "" {
			j.fields[i], j.passed[i] = findField(scope, name)
		}
	}
	if slices.ContainsFunc(j.fields, func(f *field) bool { return f != nil }) {
		return nil
	}
	return cmp.Or(cmp.Or(j.passed...), errors.New("no column names a field"))
}

func (j *join) readRow(cells []string, line int) error {
	if strings.HasPrefix(cells[0], "#") && j.key == 0 {
		return nil
	}
	key, err := parseKey(cells[j.key])
	row := &joinRow{line: line, values: make([]query.Value, len(j.fields))}
	for i := 0; i < len(cells) && err == nil; i++ {
		switch {
		case i == j.key || cells[i] == "" || j.passed[i] != nil:
		case j.fields[i] == nil:
			err = fmt.Errorf("%.40q is in a column without a name; a cell that holds the delimiter needs quotes", cells[i])
		default:
			row.values[i], err = j.parse(j.fields[i], cells[i])
		}
	}
	if earlier := j.rows[key]; err == nil && earlier != nil && !slices.Equal(earlier.values, row.values) {
		return fmt.Errorf("job %s has other values on line %d", cells[j.key], earlier.line)
	}
	j.rows[key] = row
	return err
}

// parse reads a cell as any table's, and then as a value of its field.
func (j *join) parse(f *field, cell string) (query.Value, error) {
	plain, err := j.respell(f, tabular.Unguard(cell))
	if err != nil {
		return query.Value{}, fmt.Errorf("%s: %w", f.name, err)
	}
	return f.parse(plain)
}

// respell returns the number, span or time of a cell in plain digits.
func (j *join) respell(f *field, cell string) (string, error) {
	if f.stored == nil {
		return cell, nil
	}
	number, notNumber := j.clock.Numbers.Signed(cell)
	switch kind := f.stored.Kind; {
	case kind != schema.KindText && cell != "-1" && tabular.IsAbsent(cell):
		return "", nil
	case kind == schema.KindSpan:
		seconds, err := j.clock.Numbers.Span(cell, 1)
		return strconv.FormatInt(seconds, 10), err
	case kind == schema.KindTime && (notNumber != nil || number >= maxSpreadsheetDay):
		at, err := j.clock.Parse(cell)
		return strconv.FormatInt(at, 10), err
	case kind == schema.KindInt, kind == schema.KindFloat, kind == schema.KindMemory && cell[len(cell)-1] <= '9':
		return strconv.FormatFloat(number, 'f', -1, 64), notNumber
	}
	return cell, nil
}
