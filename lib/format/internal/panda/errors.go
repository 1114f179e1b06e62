package panda

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
)

const maxJobs = 1 << 40

// errorColumns are the places of an error table's columns, or -1. It has a row for each queue
// and code, or else a row for each queue and a column for each code.
type errorColumns struct {
	queue, jobs, code, count, phase int
	codes                           [][2]int64 // A column and its code.
}

func errorColumnsOf(names []string) (c errorColumns) {
	names = keys(names)
	find := func(spellings string) int {
		return slices.IndexFunc(names, func(name string) bool { return slices.Contains(strings.Fields(spellings), name) })
	}
	c.queue, c.jobs = find("queue computingsite pandaqueue site"), find("jobs total totaljobs jobtotal jobstotal njobs")
	c.code, c.count, c.phase = find("code errorcode piloterrorcode error"), find("count errors failures failed"), find("phase")
	for column, name := range names {
		if code, isCode := tabular.Digits(name); isCode {
			c.codes = append(c.codes, [2]int64{int64(column), code})
		}
	}
	return c
}

func findErrors(head []byte, whole bool, delimiter string) *tabular.Header {
	return tabular.FindHeader(head, whole, delimiter, func(header *tabular.Header) int {
		names := header.Names
		const maxOthers = 7 // With more it is a table of jobs, whose columns may have these names too.
		c := errorColumnsOf(names)
		if c.queue >= 0 && len(names)-len(c.codes) <= maxOthers &&
			(c.code >= 0 && c.count >= 0 || c.jobs >= 0 && len(c.codes) > 0) {
			return named(names)
		}
		return 0
	})
}

// tally is a queue's table while it is read. Code 0 counts the jobs that did not fail.
type tally struct {
	cluster.ErrorTable
	line         int64
	counted      int64
	hasSuccesses bool
}

func (r *reader) readErrors(in *foreign.Input, header *tabular.Header) error {
	columns, table := errorColumnsOf(header.Names), in.Text().Table(header)
	numbers := tabular.Numbers{EitherMark: header.Delimiter != ","}
	var order []*tally
	tallies := map[string]*tally{}
	for {
		row, err := table.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		queue := strings.ToLower(row[columns.queue])
		if tallies[queue] == nil {
			tallies[queue] = &tally{ErrorTable: cluster.ErrorTable{Queue: row[columns.queue]}, line: table.Line}
			order = append(order, tallies[queue])
		}
		if bad := tallies[queue].addRow(row, &columns, numbers); bad != nil {
			if err := in.BadRow(table.Line, bad); err != nil {
				return err
			}
		}
	}
	for _, t := range order {
		if bad := t.finish(); bad == nil {
			r.machine.ErrorTables = append(r.machine.ErrorTables, t.ErrorTable)
		} else if err := in.BadRow(t.line, fmt.Errorf("queue %.80q %w", t.Queue, bad)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) addRow(row []string, columns *errorColumns, numbers tabular.Numbers) (bad error) {
	whole := func(column int, name string, limit int64) (n int64) {
		if column >= 0 && !tabular.IsAbsent(row[column]) && bad == nil {
			n, bad = numbers.Whole(row[column], limit)
			if bad != nil {
				bad = fmt.Errorf("%s: %w", name, bad)
			}
		}
		return n
	}
	jobs := whole(columns.jobs, "jobs", maxJobs)
	var counts []cluster.ErrorCount
	for _, c := range columns.codes {
		counts = append(counts, cluster.ErrorCount{Code: c[1], Count: whole(int(c[0]), fmt.Sprint(c[1]), maxJobs)})
	}
	if columns.code >= 0 {
		count := cluster.ErrorCount{
			Code: whole(columns.code, "code", math.MaxInt32), Count: whole(columns.count, "count", maxJobs),
		}
		if count.Count > 0 && tabular.IsAbsent(row[columns.code]) {
			return errors.New("code is missing")
		}
		if columns.phase >= 0 && row[columns.phase] != "" {
			count.Phase = phases[tabular.Key(row[columns.phase])]
			if count.Phase == "" {
				return fmt.Errorf("phase: %.40q is not stage_in, compute or stage_out", row[columns.phase])
			}
		}
		counts = append(counts, count)
	}
	if bad == nil && jobs > 0 && t.Jobs > 0 && jobs != t.Jobs {
		bad = fmt.Errorf("jobs: the queue's total is %d here, but %d above", jobs, t.Jobs)
	}
	if bad == nil {
		t.add(jobs, counts)
	}
	return bad
}

var phases = map[string]cluster.Phase{"stagein": cluster.StageIn, "compute": cluster.Compute,
	"payload": cluster.Compute, "stageout": cluster.StageOut}

func (t *tally) add(jobs int64, counts []cluster.ErrorCount) {
	t.Jobs = max(t.Jobs, jobs)
	for _, count := range counts {
		t.counted = min(t.counted+count.Count, maxJobs+1)
		if count.Code == 0 {
			t.hasSuccesses = true
		} else if count.Count > 0 {
			t.Errors = append(t.Errors, count)
		}
	}
}

func (t *tally) finish() error {
	if t.Jobs == 0 && t.hasSuccesses {
		t.Jobs = t.counted
	}
	switch {
	case t.Queue == "":
		return errors.New("has no name")
	case t.Jobs == 0:
		return errors.New("has no job total; add a column named jobs, or a row with code 0 for those that did not fail")
	case t.counted > t.Jobs:
		return fmt.Errorf("counts %d jobs, more than its total of %d", t.counted, t.Jobs)
	}
	return nil
}
