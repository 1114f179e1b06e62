package input

import (
	"bytes"
	"errors"
	"io"
)

// MaxLine is the length of the longest line that is read, in bytes.
const MaxLine = 16 << 20

var errLongLine = errors.New("the line is longer than the limit of 16 MiB")

// Lines reads lines that end in LF, CRLF or, in a file with no LF, CR.
type Lines struct {
	source     io.Reader
	buffer     []byte
	start, end int
	separator  byte
	settled    bool // The separator is known.
	err        error
	// Number counts from 1. It is the line last returned, or the one that failed.
	Number int64
	// Unended reports that the line last returned had no line end.
	Unended bool
}

// NewLines returns a reader of source's lines.
func NewLines(source io.Reader) *Lines {
	return &Lines{source: source, buffer: make([]byte, 128<<10), separator: '\n'}
}

// Next returns a line without its end, valid until the next call, or io.EOF.
func (l *Lines) Next() ([]byte, error) {
	l.Number++
	for searched := 0; ; {
		unread := l.buffer[l.start:l.end]
		if i := bytes.IndexByte(unread[searched:], l.separator); i >= 0 {
			l.start += searched + i + 1
			l.settled = true
			return trimLine(unread[:searched+i])
		}
		if !l.settled && len(unread) > 0 && bytes.IndexByte(unread[:len(unread)-1], '\r') >= 0 {
			l.separator, l.settled, searched = '\r', true, 0
			continue
		}
		switch {
		case len(unread) > MaxLine+1:
			return nil, errLongLine
		case errors.Is(l.err, io.EOF) && len(unread) > 0:
			l.start, l.Unended = l.end, true
			return trimLine(unread)
		case errors.Is(l.err, io.EOF):
			l.Number--
			return nil, l.err
		case l.err != nil:
			return nil, l.err
		}
		searched = len(unread)
		l.fill()
	}
}

func (l *Lines) fill() {
	if l.start > 0 {
		l.start, l.end = 0, copy(l.buffer, l.buffer[l.start:l.end])
	}
	if l.end == len(l.buffer) {
		l.buffer = append(l.buffer, make([]byte, len(l.buffer))...)
	}
	var n int
	n, l.err = l.source.Read(l.buffer[l.end:])
	l.end += n
}

func trimLine(line []byte) ([]byte, error) {
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		line = line[:last]
	}
	if len(line) > MaxLine {
		return nil, errLongLine
	}
	return TrimMarks(line), nil
}

// TrimMarks drops the byte-order mark that joining files leaves before a line, and the Ctrl-Z with
// which some programs end a file.
func TrimMarks(line []byte) []byte {
	const byteOrderMark, endOfFileMark = "\ufeff", 0x1a
	if last := len(line) - 1; last >= 0 && line[last] == endOfFileMark {
		line = line[:last]
	}
	if len(line) > 0 && line[0] == byteOrderMark[0] {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	return line
}
