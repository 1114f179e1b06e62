package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Class is one bar of a histogram.
type Class struct {
	Label string `json:"label"`
	Jobs  int64  `json:"jobs"`
}

var (
	waitBounds = [...]int64{units.Minute, 10 * units.Minute, units.Hour, 6 * units.Hour, units.Day, units.Week}
	waitLabels = [...]string{"< 1m", "1m-10m", "10m-1h", "1h-6h", "6h-1d", "1d-7d", "7d+"}
)

func classOf(span int64, bounds []int64) int {
	for i, bound := range bounds {
		if span < bound {
			return i
		}
	}
	return len(bounds)
}

func classes(labels []string, counts []int64) []Class {
	all := make([]Class, len(labels))
	for i := range all {
		all[i] = Class{labels[i], counts[i]}
	}
	return all
}

// WaitByShape is the mean wait of ended jobs by the CPUs that they asked for and their duration.
type WaitByShape struct {
	Sizes, Lengths []string
	Means          [][]opt.Float // By size, then length.
}

// shapeTally accumulates a WaitByShape. The zero value is ready to use.
type shapeTally struct {
	size, length *query.Expr
	cells        map[[2]query.Value]tally.Mean
}

func (t *shapeTally) add(job *trace.Job, f jobResult) {
	// Derived fields always compile and evaluate.
	if t.cells == nil {
		t.size, _ = query.Scope{}.Compile("size_class")
		t.length, _ = query.Scope{}.Compile("duration_class")
		t.cells = map[[2]query.Value]tally.Mean{}
	}
	size, _ := t.size.Value(job)
	if length, _ := t.length.Value(job); length.Present {
		shape := [2]query.Value{size, length}
		t.cells[shape] = t.cells[shape].With(float64(f.Wait))
	}
}

func (t *shapeTally) result() WaitByShape {
	var sizes, lengths []query.Value
	for shape := range t.cells {
		sizes, lengths = append(sizes, shape[0]), append(lengths, shape[1])
	}
	var r WaitByShape
	sizes, r.Sizes = ordered(sizes)
	lengths, r.Lengths = ordered(lengths)
	for _, size := range sizes {
		var row []opt.Float
		for _, length := range lengths {
			row = append(row, t.cells[[2]query.Value{size, length}].Value())
		}
		r.Means = append(r.Means, row)
	}
	return r
}

// ordered returns the distinct classes in order, and their names.
func ordered(classes []query.Value) (distinct []query.Value, names []string) {
	slices.SortFunc(classes, func(a, b query.Value) int { return cmp.Compare(a.Number, b.Number) })
	distinct = slices.Compact(classes)
	for _, class := range distinct {
		names = append(names, class.Text)
	}
	return distinct, names
}
