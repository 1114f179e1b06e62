// Package sacctfile reads what Slurm's sacct prints, in all its forms, and the job completion log.
package sacctfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Reader turns sacct's output into jobs. The zero value is ready to use.
type Reader struct {
	Columns []string // Those of a file that has no header.
	Cluster string   // The one to take from files that hold several.
	SkipBad bool     // The files' BadRow goes on after a bad row.
	// Machine, if set, is the one that ran the jobs. It tells what they must have asked for.
	Machine *cluster.Machine

	Site *history.Site // That of Machine, where a Query has added to it.
}

// Read writes the jobs of text or JSON, in no order of time. Files are read together, because dumps overlap.
func (r *Reader) Read(files []*tabular.File, out trace.Sink) error {
	return r.assemble(files, out, readFile)
}

var headerlessRow = regexp.MustCompile(`^[^{]*\|.*\|.?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\|`)

// Recognise reports whether a file that begins with head is sacct's. Whole says that head is all of it.
func Recognise(head []byte, whole bool) bool {
	if isJSON(head) {
		return recogniseJSON(head)
	}
	if tabular.FindHeader(head, whole, "", scoreHeader) != nil {
		return true
	}
	lines := tabular.FirstLines(head, whole, 1)
	return len(lines) > 0 && (headerlessRow.Match(lines[0]) || xdmodLayout(string(lines[0]), "") != nil)
}

// collector takes one file's rows, each job's followed by its steps'.
type collector struct {
	*Reader
	in          *tabular.File
	assembler   *history.Assembler
	jobs, steps int64
}

func (r *Reader) assemble(ins []*tabular.File, out trace.Sink, read func(*collector) error) error {
	first := ins[0]
	site := r.Site
	if site == nil {
		var err error
		if site, err = history.NewSite(r.Machine); err != nil {
			return err
		}
	}
	assembler := history.Assembler{Cluster: r.Cluster}
	assembler.Site, assembler.Zone, assembler.Remarks = site, first.Zone, first.Remarks
	defer assembler.Close()
	for _, in := range ins {
		c := collector{Reader: r, in: in, assembler: &assembler}
		if err := read(&c); err != nil {
			return err
		}
		if c.jobs == 0 && c.steps > 0 {
			return cannotReplay(in.Name,
				fmt.Sprintf("it holds only steps (%d) and no job's own row, so Submit, User, Partition and Timelimit are missing", c.steps))
		}
	}
	return assembler.Finish(out)
}

func (c *collector) add(row *history.Row, line int64) error {
	c.jobs++
	row.Origin = trace.Origin{File: c.in.Name, Line: line}
	return c.assembler.Add(row)
}

func readFile(c *collector) error {
	if head, _ := c.in.Peek(512); isJSON(head) { // A failed read fails again below.
		return readJSON(c)
	}
	r := textReader{collector: c, parser: parser{clock: c.in.Clock()}}
	r.lines = newLines(c.in)
	if err := r.findLayout(); err != nil {
		return err
	}
	for r.lines.has(0) {
		if err := r.readRow(); err != nil {
			return err
		}
	}
	if r.lines.err != nil {
		return r.lines.err
	}
	if doubt := r.parser.overruns.Doubt(); doubt != nil {
		return fmt.Errorf("%s: %w", c.in.Name, doubt)
	}
	r.report()
	return r.flush()
}

type textReader struct {
	*collector
	*layout
	parser parser
	lines  *lines
	cells  []string

	// The latest job waits here for its steps.
	waiting     bool
	job         history.Row
	jobLabel    string
	jobLine     int64
	jobUse      history.Use
	stepUse     []history.Use
	orphans     int64
	joined      int64
	firstJoined int64
}

func (r *textReader) findLayout() (err error) {
	for i := 0; i < tabular.MaxTitleLines && r.lines.has(i); i++ {
		if found := r.headerAt(i); found != nil && (len(r.Columns) == 0 || found.IsRuled()) {
			r.lines.drop(i + 1)
			return r.use(found)
		} else if found != nil {
			r.lines.drop(i + 1)
			break
		}
	}
	for r.lines.has(0) && tabular.Trim(r.lines.at(0)) == "" {
		r.lines.drop(1)
	}
	var found *layout
	switch first := r.lines.at(0); {
	case r.lines.err != nil:
		return r.lines.err
	case len(r.Columns) > 0:
		if found, err = namedLayout(r.Columns, r.in.Delimiter, first); err != nil {
			return err
		}
	default:
		found = xdmodLayout(first, r.in.Delimiter)
		if found == nil {
			return fmt.Errorf("%s: has no header of sacct's, and its columns are not in XDMoD's order; "+
				"name them as they were given to sacct, as in --columns JobID,User,Submit,Start,End", r.in.Name)
		}
		r.in.Remarks.Sayf("%s: has no header; its columns are read in XDMoD's order", r.in.Name)
	}
	return r.use(found)
}

func (r *textReader) headerAt(i int) *layout {
	return headerLayout(r.lines.at(i), r.lines.at(i+1), r.in.Delimiter)
}

func (r *textReader) use(found *layout) error {
	if missing := found.missing(); len(missing) > 0 {
		return cannotReplay(r.in.Name, "these columns are missing: "+strings.Join(missing, ", "))
	}
	r.layout, r.parser.cuts = found, found.IsRuled()
	r.parser.numbers = found.Numbers()
	r.parser.clock.Numbers, r.parser.spans.Numbers = r.parser.numbers, r.parser.numbers
	return nil
}

// readRow reads what begins at the first unread line: a row, or something to pass over.
func (r *textReader) readRow() error {
	number := r.lines.number(0)
	line, taken := r.quotedRow()
	r.cells = r.split(r.cells[:0], line)
	cells := r.cells
	var err error
	if len(cells) == len(r.columns) {
		err = r.parse(cells)
	}
	if len(cells) != len(r.columns) || err != nil {
		if passed, err := r.passOver(line); passed {
			return err
		}
		if mended, lineCount := r.mend(); mended != nil {
			cells, taken, err = mended, lineCount, r.parse(mended)
		} else if err == nil {
			err = r.wrongCount(cells)
		}
	}
	r.lines.drop(taken)
	if err != nil {
		return r.in.BadRow(number, err)
	}
	if r.takeTail() || taken > 1 {
		r.joined++
		if r.joined == 1 {
			r.firstJoined = number
		}
	}
	return r.keep(cells, number)
}

// wrongCount names the cell that does not fit, where one explains the count.
func (r *textReader) wrongCount(cells []string) error {
	if len(cells) > len(r.columns) && slices.ContainsFunc(r.columns, r.canHoldDelimiter) {
		return fmt.Errorf("the row has %d cells for %d columns, and no way to join them fits", len(cells), len(r.columns))
	}
	return tabular.WrongWidth(len(cells), len(r.columns))
}

// passOver skips an empty row, and follows a header that comes again where dumps were joined.
func (r *textReader) passOver(line string) (bool, error) {
	if r.IsEmpty(line) || r.in.SkipsTotals(r.cells, r.lines.number(0)) {
		r.lines.drop(1)
		return true, nil
	}
	if first := tabular.Trim(r.cells[0]); first != "" && first[0] <= '9' && first[0] != '"' {
		return false, nil
	}
	found := r.headerAt(0)
	if found == nil {
		return false, nil
	}
	r.lines.drop(1)
	return true, r.use(found)
}

// stepOf returns the job of a step's row, as the first id column spells it.
func (r *textReader) stepOf(cells []string) (job string, isStep bool) {
	job, step, isStep := strings.Cut(tabular.Trim(cells[r.ids[0]]), ".")
	if !isStep || strings.HasPrefix(step, ".") || strings.Contains(step, "E+") { // A list cut short, or a rounded number.
		return job, false
	}
	// Some tools save the job 12 as 12.0.
	isFilled := func(i int) bool { return tabular.Trim(cells[i]) != "" }
	return job, step != "0" || r.waiting && job == r.jobLabel || !slices.ContainsFunc(r.owners, isFilled)
}

func (r *textReader) parse(cells []string) error {
	job, isStep := r.stepOf(cells)
	if isStep && (job == "" || !figure.fits(job)) {
		return errors.New("the row has no job id")
	}
	return r.parser.parse(r.columns, cells, isStep)
}

// keep takes the row that was just parsed.
func (r *textReader) keep(cells []string, line int64) error {
	label, isStep := r.stepOf(cells)
	if isStep {
		r.steps++
		if r.waiting && label == r.jobLabel {
			_, r.parser.use.Step, _ = strings.Cut(tabular.Trim(cells[r.ids[0]]), ".")
			r.stepUse = append(r.stepUse, r.parser.use)
		} else {
			r.orphans++
		}
		return nil
	}
	err := r.flush()
	r.job = r.parser.row
	r.waiting, r.jobUse, r.jobLabel, r.jobLine = true, r.parser.use, label, line
	return err
}

func (r *textReader) flush() error {
	if !r.waiting {
		return nil
	}
	r.job.SetUse(r.jobUse, r.stepUse)
	r.waiting, r.stepUse = false, r.stepUse[:0]
	return r.collector.add(&r.job, r.jobLine)
}

func (r *textReader) report() {
	remarks := r.in.Remarks
	if !r.waiting {
		return
	}
	r.parser.clock.Report()
	r.parser.spans.Report(r.in)
	remarks.Count(r.steps-r.orphans, "step", "not jobs; they give their jobs' CPU time and peak memory where those are recorded")
	remarks.Count(r.orphans, "step", "left out, because the job's own row is not just above")
	remarks.Count(r.parser.cutCells, "cell",
		"cut short by sacct's fixed width; names are kept as cut and the rest is left out (use --parsable2)")
	if r.joined > 0 {
		remarks.Sayf("%s: %s with a line break inside a text, the first at line %d",
			r.in.Name, remark.Plural(r.joined, "row"), r.firstJoined)
	}
	if doubt := r.parser.limitUnit.Doubt(tabular.Minutes); doubt != nil {
		remarks.Sayf("%s: warning: %v with --from csv", r.in.Name, doubt)
	}
	if !r.has("Timelimit", "TimelimitRaw") {
		remarks.Sayf("%s: has no Timelimit column, so its jobs have no time limit for backfill to plan with", r.in.Name)
	}
}
