// Package tabular reads tables as people save them: it finds the header and the delimiter, passes over
// titles and totals, and reads numbers, spans and dates in their common spellings.
package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// HeadSize is how much of a file is searched for its header and for the order of its dates.
const HeadSize = 64 << 10

// File is text to read, as UTF-8, and what its user has said about it.
type File struct {
	*bufio.Reader
	Name    string // As messages call it.
	Remarks *remark.Log

	Delimiter  string         // Between cells; "" is found from the file.
	Zone       *time.Location // Of times written without one.
	ZoneOption string         // How a user names another, where that is not --tz.
	DateOrder  string         // Of dates such as 01/02/2024: "dmy", "mdy", "ymd", or "" to go by the file.
	Origin     int64          // The Unix time from which bare seconds count.
	// BadRow, if set, decides what a row that cannot be read leads to. Where it returns nil, reading goes on.
	BadRow func(line int64, cause error) error
}

// Open returns the text of a file, which may be compressed.
func Open(r io.Reader, name string, remarks *remark.Log) (*File, error) {
	unpacked, err := input.Decompress(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &File{Reader: bufio.NewReaderSize(input.Text(unpacked), HeadSize), Name: name, Remarks: remarks, Zone: time.Local}, nil
}

func (f *File) zoneOption() string { return cmp.Or(f.ZoneOption, "--tz") }

// Head returns the start of what is unread, and whether that is all of it.
func (f *File) Head() (head []byte, whole bool) {
	head, err := f.Peek(f.Size()) // A failed read fails again for the caller.
	return head, err != nil
}

// Reject reports a row that cannot be read. Unless BadRow says otherwise, it is an error that names the line.
func (f *File) Reject(line int64, cause error) error {
	if f.BadRow != nil {
		return f.BadRow(line, cause)
	}
	return fmt.Errorf("%s:%d: %w", f.Name, line, cause)
}

// EachLine calls visit with each line that is not blank, and its number.
func (f *File) EachLine(visit func(line []byte, number int64) error) error {
	lines := input.NewLines(f)
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", f.Name, lines.Number, err)
		}
		if isBlank(line) {
			continue
		}
		if err := visit(line, lines.Number); err != nil {
			return err
		}
	}
}

func isBlank(line []byte) bool {
	for _, c := range line {
		if c != ' ' && c != '\t' && c != '\r' {
			return false
		}
	}
	return true
}

// FirstLines returns up to n lines from the head of a file, without blank ones and one that is cut short.
func FirstLines(head []byte, whole bool, n int) [][]byte {
	var lines [][]byte
	for len(head) > 0 && len(lines) < n {
		end := bytes.IndexAny(head, "\r\n")
		if end < 0 && !whole {
			break
		}
		if end < 0 {
			end = len(head)
		}
		if line := input.TrimMarks(head[:end]); !isBlank(line) {
			lines = append(lines, line)
		}
		head = head[min(end+1, len(head)):]
	}
	return lines
}
