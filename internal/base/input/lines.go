package input

import (
	"bytes"
	"errors"
	"io"
)

// MaxLine is the length of the longest line that is read, in bytes.
const MaxLine = 16 << 20

var errLongLine = errors.New("the line is longer than the limit of 16 MiB")

// Lines reads lines that end in LF, CRLF or CR.
type Lines struct {
	source     io.Reader
	buffer     []byte
	start, end int
	afterCR    bool // The last byte read was a CR.
	err        error
	// Number counts from 1. It is the line last returned, or the one that failed.
	Number int64
	// Unended reports that the line last returned had no line end.
	Unended bool
}

// NewLines returns a reader of source's lines.
func NewLines(source io.Reader) *Lines {
	return &Lines{source: source, buffer: make([]byte, 128<<10)}
}

// Next returns a line without its end, valid until the next call, or io.EOF.
func (l *Lines) Next() ([]byte, error) {
	l.Number++
	for searched := 0; ; {
		unread := l.buffer[l.start:l.end]
		if i := bytes.IndexByte(unread[searched:], '\n'); i >= 0 {
			l.start += searched + i + 1
			return trimLine(unread[:searched+i])
		}
		switch {
		case len(unread) > MaxLine:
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
	l.end += len(l.endWithLF(l.buffer[l.end : l.end+n]))
}

// endWithLF makes each line end an LF, in place.
func (l *Lines) endWithLF(text []byte) []byte {
	if !l.afterCR && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	kept := text[:0]
	for _, c := range text {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterCR {
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return kept
}

func trimLine(line []byte) ([]byte, error) {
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
