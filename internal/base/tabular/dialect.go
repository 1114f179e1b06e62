package tabular

import (
	"encoding/binary"
	"encoding/csv"
	"io"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// Dialect is how a table's lines divide into cells.
type Dialect struct {
	// Delimiter stands between cells. A space stands for any run of blanks. It is "" in a ruled table.
	Delimiter string
	// starts holds where each column of a ruled table begins.
	starts []int
}

var (
	ruler  = regexp.MustCompile(`^ *-+( +-+)+ *$`)
	dashes = regexp.MustCompile(`-+`)
)

// ruledBy returns the dialect of a table whose header has this line of dashes below it.
func ruledBy(line string) (d Dialect) {
	for _, column := range dashes.FindAllStringIndex(line, -1) {
		d.starts = append(d.starts, column[0])
	}
	return d
}

// IsRuled reports whether columns have fixed widths, as Slurm's clients print them by default.
func (d *Dialect) IsRuled() bool { return d.starts != nil }

// Numbers returns the reader of the table's numbers. Spreadsheets use semicolons where the comma is the decimal mark.
func (d *Dialect) Numbers() Numbers { return Numbers{EitherMark: d.Delimiter == ";"} }

// IsEmpty reports whether a line has nothing but delimiters, blanks and quotes, or is a ruler.
func (d *Dialect) IsEmpty(line string) bool {
	return strings.Trim(line, d.Delimiter+" \t\"") == "" || ruler.MatchString(line)
}

// IsQuoted reports whether one of a line's cells begins with a quote.
func (d *Dialect) IsQuoted(line string) bool {
	if strings.IndexByte(line, '"') < 0 || utf8.RuneCountInString(d.Delimiter) != 1 || !utf8.ValidString(d.Delimiter) {
		return false
	}
	for cell := range strings.SplitSeq(line, d.Delimiter) {
		if strings.HasPrefix(strings.TrimLeft(cell, " "), `"`) {
			return true
		}
	}
	return false
}

// Split appends the cells of one row. Quotes that do not pair up as CSV's do are taken for text.
func (d *Dialect) Split(cells []string, line string) []string {
	if d.IsQuoted(line) {
		if quoted, err := d.newCSV(strings.NewReader(line)).Read(); err == nil {
			return append(cells, quoted...)
		}
	}
	return d.SplitPlain(cells, line)
}

func (d *Dialect) newCSV(source io.Reader) *csv.Reader {
	reader := csv.NewReader(source)
	reader.Comma, _ = utf8.DecodeRuneInString(d.Delimiter)
	reader.FieldsPerRecord, reader.TrimLeadingSpace = -1, d.Delimiter != "\t"
	return reader
}

// SplitPlain is Split for a line in which quotes mean nothing.
func (d *Dialect) SplitPlain(cells []string, line string) []string {
	switch {
	case d.IsRuled():
		return d.splitRuled(cells, line)
	case d.Delimiter == " ":
		return slices.AppendSeq(cells, strings.FieldsSeq(line))
	case len(d.Delimiter) > 1:
		return slices.AppendSeq(cells, strings.SplitSeq(line, d.Delimiter))
	}
	return splitAt(cells, line, d.Delimiter[0])
}

func (d *Dialect) splitRuled(cells []string, line string) []string {
	for i, start := range d.starts {
		end := len(line)
		if i+1 < len(d.starts) {
			end = min(d.starts[i+1], end)
		}
		cells = append(cells, line[min(start, end):end])
	}
	return cells
}

func splitAt(cells []string, line string, delimiter byte) []string {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	start, at := 0, 0
	for ; at+8 <= len(line); at += 8 { // Cells are short, so eight bytes at a time beats a search for each.
		word := binary.LittleEndian.Uint64([]byte(line[at:at+8])) ^ ones*uint64(delimiter)
		for zeros := ^(word&low + low | word | low); zeros != 0; zeros &= zeros - 1 {
			end := at + bits.TrailingZeros64(zeros)/8
			cells = append(cells, line[start:end])
			start = end + 1
		}
	}
	for ; at < len(line); at++ {
		if line[at] == delimiter {
			cells = append(cells, line[start:at])
			start = at + 1
		}
	}
	return append(cells, line[start:])
}

// DialectOfRow returns the dialect of a row that has no header: that of the first of the delimiters
// that it holds so many times, or else of the last one.
func DialectOfRow(line string, times int, delimiters ...string) Dialect {
	for _, delimiter := range delimiters {
		if strings.Count(line, delimiter) >= times {
			return Dialect{Delimiter: delimiter}
		}
	}
	return Dialect{Delimiter: delimiters[len(delimiters)-1]}
}
