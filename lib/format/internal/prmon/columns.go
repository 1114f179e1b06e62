package prmon

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type column int

const (
	timeColumn column = iota
	wallTime
	pss
	rss
	swap
	vmem
	processes
	threads
	userTime
	systemTime
	readChars
	writeChars
	readBytes
	writeBytes
	columnCount

	firstCounter = userTime // From here on they are running totals.
)

var columnsByName = map[string]column{
	"time": timeColumn, "wtime": wallTime, "pss": pss, "rss": rss, "swap": swap, "vmem": vmem,
	"nprocs": processes, "nthreads": threads, "utime": userTime, "stime": systemTime, "rchar": readChars, "wchar": writeChars,
	"read_bytes": readBytes, "rbytes": readBytes, "write_bytes": writeBytes, "wbytes": writeBytes,
}

const largestValue = 1<<53 - 1

// isHeader finds the columns' names, whose order varies between versions.
var isHeader = tabular.Having("time", "pss", "vmem")

// layout is how to read the rows of one file.
type layout struct {
	names  []string
	unused []string
	clock  *tabular.Clock
	tabular.Numbers
}

func newLayout(file *tabular.File, header *tabular.Header) *layout {
	if header.Delimiter == "\t" && slices.Contains(header.Names, "") { // MemoryMonitor pads its header with tabs.
		header.Delimiter = " "
		header.Names = slices.DeleteFunc(header.Names, func(name string) bool { return name == "" })
	}
	l := &layout{clock: file.Clock(), Numbers: header.Numbers()}
	l.clock.Relative = true
	for _, name := range header.Names {
		name = strings.ReplaceAll(strings.ToLower(name), " ", "_")
		l.names = append(l.names, name)
		if _, known := columnsByName[name]; !known && name != "" {
			l.unused = append(l.unused, name)
		}
	}
	return l
}

// row is one sample's values. Memory is KiB.
type row [columnCount]opt.Float

func (l *layout) parse(cells []string) (values row, err error) {
	for i, name := range l.names {
		c, known := columnsByName[name]
		if !known {
			continue
		}
		var n int64
		if c == timeColumn {
			n, err = l.clock.Parse(cells[i])
		} else {
			n, err = l.Whole(cells[i], largestValue)
		}
		if err != nil {
			return values, fmt.Errorf("%s: %w", name, err)
		}
		values[c] = opt.OfFloat(float64(n))
	}
	return values, nil
}

// set refuses fractions, which prmon never writes.
func (r *row) set(c column, number float64) bool {
	r[c] = opt.OfFloat(number)
	return number >= 0 && number <= largestValue && number == math.Trunc(number)
}

func (r *row) whole(c column) opt.Int {
	if !r[c].IsSet() {
		return opt.Int{}
	}
	return opt.Of(int64(r[c].Or(0)))
}

func (r *row) mebibytes(c column) opt.Float {
	if !r[c].IsSet() {
		return opt.Float{}
	}
	return opt.OfFloat(profiler.Round(r[c].Or(0) / 1024))
}

func (r *row) cpuSeconds() opt.Float {
	if !r[userTime].IsSet() {
		return opt.Float{}
	}
	return opt.OfFloat(r[userTime].Or(0) + r[systemTime].Or(0))
}

func (r *row) counters() trace.Counters {
	return trace.Counters{
		UserSeconds: r[userTime], SystemSeconds: r[systemTime],
		ReadChars: r.whole(readChars), WriteChars: r.whole(writeChars),
		ReadBytes: r.whole(readBytes), WriteBytes: r.whole(writeBytes),
	}
}
