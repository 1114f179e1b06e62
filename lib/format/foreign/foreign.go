// Package foreign is what every foreign format's package provides and is given.
package foreign

import (
	"bufio"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Format is a kind of file that can be imported.
type Format struct {
	Name    string // For --from.
	Summary string
	// Binary formats get their bytes as they are. The others get UTF-8 without a byte-order mark.
	Binary bool
	// Recognise reports whether a file that begins with head is of this format.
	// Whole says that head is all of the file.
	Recognise func(head []byte, whole bool) bool
	// Read writes the file's records in any order, with at most one header and no end.
	// Its caller sorts them, merges files and makes ids unique.
	Read func(in *Input, out trace.Sink) error
	// ReadAll, if set, is used instead, once, for all the files of this format: they depend on each other.
	ReadAll func(ins []*Input, out trace.Sink) error
	// Rotated formats may come as thousands of files. Each is opened only when it is read, and has Input.Rewind.
	Rotated bool
}

// Input is a file to import, already decompressed, and how to read it.
type Input struct {
	*bufio.Reader
	Name    string // As messages call it.
	Remarks *remark.Log
	// Rewind closes the file until the next read, which starts it over. It reports false for a pipe, which stays as it is.
	Rewind func() bool
	Options
}

// Options are the user's choices for an import.
type Options struct {
	Zone     *time.Location    // Of times written without one.
	SkipBad  bool              // Count bad rows and go on.
	MaxGap   int64             // Moab: the longest silence, in seconds, over which a node's state holds.
	QueueMap map[string]string // Grids: the site of each queue whose name matches none.
	// LinkScale is the bytes a second that one unit of a grid link's measured rate stands for; 0 is the format's default.
	LinkScale float64

	// Site, if set, is the machine that ran the jobs. It tells what they must have asked for.
	Site *cluster.Machine

	Columns   []string          // The names of the columns of a table that has no header.
	Delimiter string            // Between a table's cells; "" is found from the file.
	Mapping   map[string]string // CSV: the column that holds each job field.
	DateOrder string            // Of dates such as 01/02/2024: "dmy", "mdy" or "ymd".
	Cluster   string            // The one to take from a file that holds several.
	Layout    int               // BSC: the bytes of a record; 0 is found from the file.
	TasksAre  string            // BSC: "tasks" or "nodes"; "" is the variant's meaning.
	LimitUnit string            // Of time limits written as bare numbers: "seconds" or "minutes"; "" is the format's.
	Origin    int64             // The Unix time at which a file with relative times begins.
}

// BadRow reports a row that cannot be read. It returns an error that names the line, or under SkipBad counts it and returns nil.
func (in *Input) BadRow(line int64, cause error) error {
	if !in.SkipBad {
		return &rowError{in.Name, line, cause}
	}
	in.Remarks.Count(1, "bad row", "skipped in "+in.Name)
	return nil
}

// Text returns the file for the readers of lines, tables and dates.
func (in *Input) Text() *tabular.File {
	return &tabular.File{Reader: in.Reader, Name: in.Name, Remarks: in.Remarks, BadRow: in.BadRow,
		Delimiter: in.Delimiter, Zone: in.Zone, DateOrder: in.DateOrder, Origin: in.Origin}
}
