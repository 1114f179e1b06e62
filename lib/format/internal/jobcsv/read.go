package jobcsv

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Format is any CSV of jobs.
var Format = foreign.Format{
	Name: "csv", Summary: "any table with one job a row; --map names columns that are not known", Read: read,
	Recognise: func(head []byte, whole bool) bool {
		header := tabular.FindHeader(head, whole, "", func(h *tabular.Header) int { return countKnown(h.Names, nil) })
		return header != nil && countKnown(header.Names, nil) >= 2 && !strings.HasPrefix(header.Names[0], "{")
	},
}

type reader struct {
	in      *foreign.Input
	header  *tabular.Header
	mapping mapping
	clock   *tabular.Clock
	numbers tabular.Numbers
	spans   tabular.Spans
	row     row
	common  []commonField
	// others are the fields that are set from their columns as they are.
	others        []otherField
	hasStart      bool
	idColumn      int
	plainDuration int // The column of run times, unless it names a unit; else -1.
	limitUnit     float64
	bareUnit      string // Of time limits whose column does not name one.
	converter     history.Converter
	history       history.Row // The current row.
	options       trace.Job   // The current row's options.
	limits        tabular.UnitCheck
	overruns      tabular.Overruns
	ids           idMaker

	bareLimit, bareLimits, bareMemory bool
}

type otherField struct {
	name   string
	field  *schema.Field // Nil for one of the user's own.
	column int
}

func read(in *foreign.Input, out trace.Sink) error {
	r := newReader(in)
	r.learnFromHead()
	if err := r.read(out); err != nil {
		return err
	}
	return r.report()
}

func newReader(in *foreign.Input) *reader {
	return &reader{in: in, clock: in.Text().Clock(), bareUnit: cmp.Or(in.LimitUnit, tabular.Seconds)}
}

// learnFromHead reads the first rows on trial, so that their run times can show what the spans mean.
func (r *reader) learnFromHead() {
	head, whole := r.in.Text().Head()
	if !whole {
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	trial := *r.in
	trial.Reader = bufio.NewReaderSize(bytes.NewReader(head), len(head)+1)
	trial.Remarks = nil
	trial.SkipBad = true
	first := newReader(&trial)
	_ = first.read(trace.SinkFunc(func(trace.Record) error { return nil })) // The real reading reports any error.
	r.spans = first.spans.Settled()
	if r.in.LimitUnit == "" {
		r.bareUnit = first.limits.Suggests(r.bareUnit)
	}
}

func (r *reader) read(out trace.Sink) error {
	in := r.in
	site, err := history.NewSite(in.Site)
	if err = cmp.Or(err, r.readHeader()); err != nil {
		return err
	}
	r.converter = history.Converter{Site: site, Remarks: in.Remarks}
	table := in.Text().Table(r.header)
	r.row = r.newRow()
	r.plan()
	var job trace.Job
	for {
		cells, err := table.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if r.isStep(cells) {
			in.Remarks.Count(1, "step", "left out, being part of a job")
			continue
		}
		if bad := r.convert(cells, &job); bad != nil {
			err = in.BadRow(table.Line, bad)
		} else {
			job.Origin = trace.Origin{File: in.Name, Line: table.Line}
			err = r.write(&job, out)
		}
		if err != nil {
			return err
		}
	}
}

// isStep reports whether a row is a step of the job above it, as 12.batch and 12.0 are of 12.
func (r *reader) isStep(cells []string) bool {
	if r.row.ID == "" {
		return false
	}
	job, _, hasStep := strings.Cut(cells[r.idColumn], ".")
	return hasStep && job == r.row.ID
}

// write writes the job, or one for each task where its row is like 12_[4-9].
func (r *reader) write(job *trace.Job, out trace.Sink) error {
	if r.history.ArrayTasks == "" || r.history.Ran() {
		return out.Write(job)
	}
	tasks, err := sbatch.ArrayTasks(r.history.ArrayTasks)
	for i := 0; i < len(tasks) && err == nil; i++ {
		one := *job
		one.ArrayTask = opt.Of(tasks[i])
		err = out.Write(&one)
	}
	return err
}

func (r *reader) readHeader() (err error) {
	in := r.in
	if len([]rune(in.Delimiter)) > 1 || strings.ContainsAny(in.Delimiter, "\"\r\n") {
		return errors.New("--delimiter: a CSV's is one character, and not a quote")
	}
	head, end := in.Peek(in.Size())
	r.header = tabular.FindHeader(head, end != nil, in.Delimiter, func(h *tabular.Header) int {
		names := h.Names
		if len(in.Columns) > 0 && !slices.Equal(names, in.Columns) {
			return 0
		}
		return countKnown(names, in.Mapping) * min(len(names)-1, 1)
	})
	if r.header == nil {
		r.header = firstLineAs(in, head, end != nil)
		if r.header == nil {
			return fmt.Errorf("%s: holds no table", in.Name)
		}
	}
	if r.mapping, err = mapColumns(r.header.Names, in.Mapping); err != nil {
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	if missing := r.mapping.missing(); len(missing) > 0 {
		return fmt.Errorf("%s: cannot be replayed: no column is known to hold %s; its columns are %s; name them as in --map submit=COLUMN,duration=COLUMN",
			in.Name, strings.Join(missing, " or "), remark.List(r.header.Names))
	}
	r.numbers = r.header.Numbers()
	r.spans.Numbers = r.numbers
	r.clock.Numbers, r.clock.Relative = r.numbers, true
	r.hasStart = r.mapping.has("start")
	r.idColumn = r.mapping["id"].column
	r.plainDuration = -1
	if duration, has := r.mapping["duration"]; has && duration.unit == 0 {
		r.plainDuration = duration.column
	}
	r.limitUnit = r.mapping["time_limit"].unit
	if r.limitUnit == 0 || in.LimitUnit != "" {
		r.limitUnit = float64(tabular.SecondsIn(r.bareUnit))
	}
	return nil
}

// firstLineAs splits the first line at its commonest delimiter, and names the columns as the user has, if at all.
func firstLineAs(in *foreign.Input, head []byte, whole bool) *tabular.Header {
	lines := tabular.FirstLines(head, whole, 1)
	if len(lines) == 0 {
		return nil
	}
	header := tabular.FindHeader(lines[0], true, in.Delimiter, func(h *tabular.Header) int { return len(h.Names) })
	if header != nil && len(in.Columns) > 0 {
		return &tabular.Header{Names: in.Columns, Dialect: header.Dialect}
	}
	return header
}

// plan notes the columns that fill a row, and those that are read apart or not at all.
func (r *reader) plan() {
	var guessed, unused []string
	for _, field := range slices.Sorted(maps.Keys(r.mapping)) {
		column := r.mapping[field].column
		if known, isField := jobFields()[field]; isCommon(field) {
			r.common = append(r.common, r.row.field(field, column))
		} else if isField {
			r.others = append(r.others, otherField{field, &known, column})
		} else {
			r.others = append(r.others, otherField{field, nil, column})
		}
		if written := r.header.Names[column]; tabular.Key(written) != tabular.Key(field) && r.in.Mapping[field] == "" {
			guessed = append(guessed, field+"="+written)
		}
	}
	for column, name := range r.header.Names {
		if slices.ContainsFunc(r.common, func(c commonField) bool { return c.column == column }) {
			continue
		}
		if slices.ContainsFunc(r.others, func(o otherField) bool { return o.column == column }) {
			continue
		}
		if trace.IsUserField(name) {
			r.others = append(r.others, otherField{name, nil, column})
		} else if name != "" {
			unused = append(unused, name)
		}
	}
	if len(guessed) > 0 {
		r.in.Remarks.Sayf("%s: columns matched by name: %s; --map changes that", r.in.Name, strings.Join(guessed, ", "))
	}
	if len(unused) > 0 {
		r.in.Remarks.Sayf("%s: columns not used: %s", r.in.Name, remark.List(unused))
	}
}

func (r *reader) convert(cells []string, job *trace.Job) error {
	if err := r.fillRow(cells); err != nil {
		return err
	}
	row, h := &r.row, &r.history
	if err := row.toHistory(h, r.hasStart); err != nil {
		return err
	}
	if err := cmp.Or(r.ids.set(h, row.ID, r.numbers), h.Check(r.clock.ComesTwice)); err != nil {
		return err
	}
	if max(h.Start.Or(0), h.End.Or(0)) > units.MaxTime {
		return errors.New("the job ends after the year 9999")
	}
	if err := r.weighSpans(h, cells); err != nil {
		return err
	}
	// The other columns first act as the job's options, and are then set exactly as they are written.
	row.setOptions(&r.options)
	h.Options = &r.options
	if err := r.setOthers(h.Options, cells); err != nil {
		return err
	}
	r.converter.Job(job, h)
	if job.DurationIs == trace.Guess && row.Duration.value.Or(0) > 0 {
		job.Duration = row.Duration.value
	}
	if err := r.setOthers(job, cells); err != nil {
		return err
	}
	if job.DurationIs != "" && job.DurationIs != trace.AtLeast && job.DurationIs != trace.Guess {
		return fmt.Errorf("duration_is: %.40q is not at_least or guess", job.DurationIs)
	}
	if job.Dependency == "" {
		return nil
	}
	_, err := depend.Parse(job.Dependency)
	return err
}

// weighSpans compares a row's spans with its other columns, which show in what notation and unit they are.
func (r *reader) weighSpans(h *history.Row, cells []string) error {
	var run opt.Int
	if h.Start.IsSet() && h.End.IsSet() {
		run = opt.Of(h.End.Or(0) - h.Start.Or(0))
	}
	if duration := r.plainDuration; duration >= 0 {
		again, err := r.spans.Settle(cells[duration], 1, run)
		if again {
			err = fmt.Errorf("by its start and end, %q is not in the unit of the rows above; save spans as HH:MM:SS", cells[duration])
		}
		if err != nil {
			return err
		}
	}
	if r.spans.AreRounded() {
		h.Elapsed = cmp.Or(run, h.Elapsed)
	} else if r.bareLimit && h.TimeLimit.Or(0) > 0 && r.mapping["time_limit"].unit == 0 {
		r.bareLimits = true
		r.limits.Add(int64(float64(h.TimeLimit.Or(0))/r.limitUnit), h.Elapsed.Or(run.Or(0)))
	}
	if limit, has := r.mapping["time_limit"]; has && limit.unit == 0 && r.in.LimitUnit == "" && !h.State.IsActive() {
		r.overruns.Add(cells[limit.column], h.TimeLimit.Or(0), h.Elapsed.Or(run.Or(0)))
	}
	return nil
}

func (r *reader) setOthers(job *trace.Job, cells []string) error {
	for _, other := range r.others {
		if err := r.setOther(job, other, cells[other.column]); err != nil {
			return fmt.Errorf("%s: %w", r.header.Names[other.column], err)
		}
	}
	return nil
}

func (r *reader) setOther(job *trace.Job, other otherField, cell string) error {
	switch {
	case cell == "":
		return nil
	case other.field == nil:
		value := []byte(cell)
		if _, err := strconv.ParseFloat(cell, 64); err != nil || !json.Valid(value) {
			value, _ = json.Marshal(tabular.Unguard(cell)) // Strings always encode.
		}
		job.Extra = job.Extra.With(other.name, string(value))
		return nil
	case other.field.Kind != schema.KindText && tabular.IsAbsent(cell) && cell != "-1":
		return nil
	case other.field.Kind == schema.KindTime:
		at, err := r.clock.Parse(cell)
		other.field.SetInt(job, at)
		return err
	}
	return other.field.Parse(job, tabular.Unguard(cell))
}

func (r *reader) report() error {
	in := r.in
	r.clock.Report()
	r.spans.Report(in.Text())
	in.Remarks.Count(r.ids.made, "job", "no id that is a number, so numbered after those before it")
	if r.bareMemory {
		in.Remarks.Sayf("%s: memory without a unit is read as MiB; a name such as mem_gb says otherwise", in.Name)
	}
	doubt := cmp.Or(r.limits.Doubt(r.bareUnit), r.overruns.Doubt())
	switch {
	case doubt != nil && in.LimitUnit != "":
		in.Remarks.Sayf("%s: warning: %v", in.Name, doubt)
	case doubt != nil:
		return fmt.Errorf("%s: %w", in.Name, doubt)
	case r.bareLimits && in.LimitUnit == "":
		in.Remarks.Sayf("%s: time limits are read as %s, which fits the run times; --limit-unit changes that", in.Name, r.bareUnit)
	}
	return nil
}

// idMaker gives an id to each row that lacks one.
type idMaker struct{ highest, made int64 }

func (m *idMaker) set(h *history.Row, label string, numbers tabular.Numbers) error {
	if number, server, _ := strings.Cut(label, "."); server != "" && server[0] > '9' && server != "batch" && server != "extern" {
		label = number // As PBS writes it: 12.head.
	}
	if label != "" && label[0]-'0' <= 9 {
		if err := h.SetLabel(label, numbers.ID); err != nil {
			return err
		}
		m.highest = max(m.highest, h.ID.Or(h.ArrayID.Or(h.HetID.Or(0))))
		return nil
	}
	m.highest, m.made = m.highest+1, m.made+1
	h.ID, h.Name = opt.Of(m.highest), cmp.Or(h.Name, label)
	return nil
}
