package acctdb

import (
	"fmt"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const defaultSpan = 30 * units.Day

// window is the part of the history that is read.
type window struct {
	start, end int64 // Jobs submitted from end on are left out.
	latest     int64 // The last moment that the job table knows of.
	warm, cut  bool  // The history goes on before start; after end.
	from       opt.Int
}

func (h *reader) findWindow() (err error) {
	jobs, w := h.jobTable.quoted, &h.window
	// Each of these is answered from an index, or by the table's first rows.
	ask := func(format string, args ...any) (n int64) {
		if err == nil {
			n, err = h.number(fmt.Sprintf(format, args...))
		}
		return n
	}
	w.latest = max(ask("SELECT MAX(time_end) FROM %s WHERE time_end < %d", jobs, int64(noValue)),
		ask("SELECT MAX(GREATEST(time_submit, time_start)) FROM %s WHERE time_end = 0", jobs))
	w.end = min(h.End.Or(w.latest+1), w.latest+1)
	w.start = h.Start.Or(max(min(w.end, w.latest)-defaultSpan, 0))
	w.cut = w.end <= w.latest
	w.warm = ask("SELECT 1 FROM %s WHERE time_submit > 0 AND time_submit < %d LIMIT 1", jobs, w.start) == 1
	w.from = opt.Of(w.start)
	if !w.warm {
		first := ask("SELECT MIN(time_submit) FROM %s WHERE time_submit > 0", jobs)
		if !h.Start.IsSet() || w.start < min(first, h.inventory.begins(first)) {
			w.start, w.from = first, opt.Int{}
		}
	}
	h.jobs.NextID = 1 + ask("SELECT MAX(id_job) FROM %s", jobs)
	switch {
	case err != nil:
	case w.latest == 0:
		h.Remarks.Sayf("the cluster %s has no jobs", h.Cluster)
	case w.start > w.latest:
		err = fmt.Errorf("the history of %s ends at %s, before --start", h.Cluster, units.FormatTime(w.latest, time.Local))
	case w.start >= w.end:
		err = fmt.Errorf("the history of %s begins at %s, after --end", h.Cluster, units.FormatTime(w.start, time.Local))
	case w.warm && !h.Start.IsSet():
		h.Remarks.Sayf("reading the 30 days from %s; --start goes further back", units.FormatTime(w.start, time.Local))
	}
	return err
}

// jobFilter picks all rows of each job id that was in the system during the window, since a job's
// earlier and later attempts are rows of their own.
func (h *reader) jobFilter() string {
	w := h.window
	if !w.warm && !w.cut {
		return "TRUE"
	}
	return fmt.Sprintf("%[1]s.id_job IN (SELECT alive.id_job FROM %[1]s AS alive "+
		"WHERE (alive.time_end >= %[2]d OR alive.time_end = 0) AND alive.time_submit < %[3]d)", h.jobTable.quoted, w.start, w.end)
}

// overlaps reports whether a period, which is open if it ends at 0, reaches into the window.
func (w window) overlaps(begin, end int64) bool {
	return begin < w.end && (end == 0 || end > w.start || begin >= w.start)
}

func (w window) header(cluster string) trace.Header {
	header := trace.Header{Source: "slurmdbd", From: w.from, Options: []string{"cluster=" + cluster}}
	if w.warm {
		header.AsOf = w.from
	}
	if w.from.IsSet() {
		header.Options = append(header.Options, "start="+w.from.String())
	}
	if w.cut {
		header.To = opt.Of(w.end)
		header.Options = append(header.Options, "end="+header.To.String())
	} else if w.warm {
		header.To = opt.Of(w.latest)
	}
	return header
}
