package sacctfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
)

// The limits of a row that spans lines.
const (
	maxRowLines = 500
	maxRowBytes = 256 << 10
)

// lines lets a reader look at the lines ahead.
type lines struct {
	name   string
	source *input.Lines
	ahead  []string
	first  int64 // The number of ahead[0].
	ended  bool
	err    error
}

func newLines(in *tabular.File) *lines {
	return &lines{name: in.Name, source: input.NewLines(in), first: 1}
}

// has reports whether there is a line i lines ahead.
func (l *lines) has(i int) bool {
	for len(l.ahead) <= i && !l.ended {
		line, err := l.source.Next()
		l.ended = err != nil
		if err == nil {
			l.ahead = append(l.ahead, string(line))
		} else if !errors.Is(err, io.EOF) {
			l.err = fmt.Errorf("%s:%d: %w", l.name, l.source.Number, err)
		}
	}
	return i < len(l.ahead)
}

// at returns the line i lines ahead, or "".
func (l *lines) at(i int) string {
	if !l.has(i) {
		return ""
	}
	return l.ahead[i]
}

func (l *lines) number(i int) int64 { return l.first + int64(i) }

func (l *lines) drop(count int) {
	l.ahead = l.ahead[:copy(l.ahead, l.ahead[count:])]
	l.first += int64(count)
}

// quotedRow returns the next line or, where a spreadsheet has quoted a line break, all the lines of its row.
func (r *textReader) quotedRow() (row string, lineCount int) {
	first := r.lines.at(0)
	if !r.isSpreadsheet() || !r.IsQuoted(first) {
		return first, 1
	}
	row = first
	for lineCount = 1; strings.Count(row, `"`)%2 == 1; lineCount++ {
		if lineCount > maxRowLines || len(row) > maxRowBytes || !r.lines.has(lineCount) {
			return first, 1
		}
		row += "\n" + r.lines.at(lineCount)
	}
	return row, lineCount
}

// mend reads a row whose texts hold delimiters or line breaks, and says how many lines it takes.
// It returns nil where no such reading fits.
func (r *textReader) mend() (cells []string, lineCount int) {
	if r.IsRuled() {
		return nil, 0
	}
	row, tried := r.lines.at(0), len(r.columns)
	for lineCount = 1; ; lineCount++ {
		pieces := r.split(nil, row)
		if len(pieces) > tried || len(pieces) == tried && lineCount > 1 {
			cells, tried = r.align(pieces), len(pieces)
			if cells != nil {
				return cells, lineCount
			}
		}
		if lineCount == 1 && !r.endsInText(pieces) || lineCount > maxRowLines || len(row) > maxRowBytes ||
			len(pieces) > len(r.columns)+maxStrays || !r.lines.has(lineCount) || r.isRow(r.lines.at(lineCount)) {
			return nil, 0
		}
		row += "\n" + r.lines.at(lineCount)
	}
}

// isRow reports whether a line is a whole row by itself.
func (r *textReader) isRow(line string) bool {
	pieces := r.split(nil, line)
	if len(pieces) < len(r.columns) {
		return false
	}
	cells := r.align(pieces)
	return cells != nil && cells[r.ids[0]] != ""
}

// takeTail adds to the row just parsed the lines that go on with its last column. They cannot be
// told from damage for certain, so only those that look nothing like a row are taken.
func (r *textReader) takeTail() (took bool) {
	last := r.columns[len(r.columns)-1]
	if last.shape != freeText && last.shape != folder || r.IsRuled() || r.isSpreadsheet() {
		return false
	}
	for range maxRowLines {
		line := r.lines.at(0)
		if strings.Trim(line, " \t") == "" || line[0]-'0' <= 9 && !strings.Contains(line, " ") {
			break
		}
		delimiters := strings.Count(line, r.Delimiter)
		if delimiters > 0 && (last.name == "JobName" || delimiters >= len(r.columns)/3 || line[0]-'0' <= 9) {
			break
		}
		if last.name == "JobName" {
			r.parser.row.Name += "\n" + line
		}
		r.lines.drop(1)
		took = true
	}
	return took
}
