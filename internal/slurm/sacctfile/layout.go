package sacctfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// layout is how a file's lines divide into columns.
type layout struct {
	columns []*column
	tabular.Dialect
	// ids lists the columns in which a step's row shows.
	ids []int
	// owners lists some that only a job's own row fills.
	owners []int
}

var otherColumn = &column{name: "an unknown column"}

// xdmodColumns are what Open XDMoD asks sacct for. Its older releases leave out the QOS.
const xdmodColumns = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,GID,User,UID,Submit,Eligible,Start,End,Elapsed," +
	"ExitCode,State,NNodes,NCPUS,ReqCPUS,ReqMem,ReqTRES,AllocTRES,Timelimit,NodeList,JobName"

// headerLayout returns the layout of which line is the header, or nil. Below is the line after it.
func headerLayout(line, below, delimiter string) *layout {
	header := tabular.HeaderOf(line, below, delimiter, scoreHeader)
	if header == nil {
		return nil
	}
	return layoutOf(header)
}

func layoutOf(header *tabular.Header) *layout {
	l := &layout{Dialect: header.Dialect}
	for _, name := range header.Names {
		if header.IsRuled() {
			l.add(columnBeginning(name))
		} else {
			l.add(columnNamed(strings.ReplaceAll(name, " ", "")))
		}
	}
	return l
}

// scoreHeader is strict with commas and the like. They mostly mean a table of someone's own,
// in which a column that is not sacct's may matter and a bare time limit is seconds.
func scoreHeader(header *tabular.Header) int {
	const manyColumns = 10
	named, exact := 0, true
	for _, name := range header.Names {
		if name != "" {
			named++
			exact = exact && columnNamed(name) != nil
		}
	}
	l := layoutOf(header)
	known := l.known()
	if known < 2 || known*10 < named*6 || l.isSpreadsheet() && !exact && (known < manyColumns || known*10 < named*9) {
		return 0
	}
	return known
}

// namedLayout is the layout of a file without a header. First is its first line.
func namedLayout(names []string, delimiter, first string) (*layout, error) {
	l := &layout{Dialect: tabular.Dialect{Delimiter: delimiter}}
	for _, name := range names {
		c := columnNamed(name)
		if c == nil {
			return nil, fmt.Errorf("--columns: %q is not one of sacct's%s", name, remark.Suggest(name, columnNames()))
		}
		l.add(c)
	}
	if delimiter == "" {
		l.Dialect = tabular.DialectOfRow(first, len(names)-1, append(punctuation.FindAllString(first, 8), "|", ",", "|")...)
	}
	if cells := l.split(nil, first); len(cells) > len(names) && cells[len(cells)-1] == "" && l.fitsAll(cells[:len(names)]) {
		l.add(nil) // sacct -p ends each line with the delimiter.
	}
	return l, nil
}

func columnNames() []string {
	var names []string
	for _, c := range columnsByName() {
		names = append(names, c.name)
	}
	slices.Sort(names)
	return names
}

var punctuation = regexp.MustCompile(`\|[^\w\s|/(\[."-]+|[|\t;^~#@!]`)

// xdmodLayout returns nil unless the line is a row in one of XDMoD's orders.
func xdmodLayout(line, delimiter string) *layout {
	for _, order := range []string{xdmodColumns, strings.Replace(xdmodColumns, "QOS,", "", 1)} {
		names := strings.Split(order, ",")
		l, _ := namedLayout(names, delimiter, line)
		cells := l.split(nil, line)
		submit := slices.Index(names, "Submit")
		if len(cells) >= len(names) && len(cells[submit]) >= 10 && l.fitsAll(cells[:len(names)]) {
			return l
		}
	}
	return nil
}

func (l *layout) add(c *column) {
	if c == nil {
		c = otherColumn
	}
	if c.name == "JobID" || c.name == "JobIDRaw" {
		l.ids = append(l.ids, len(l.columns))
	}
	if c.name == "User" || c.name == "Timelimit" || c.name == "TimelimitRaw" {
		l.owners = append(l.owners, len(l.columns))
	}
	l.columns = append(l.columns, c)
}

func (l *layout) known() (count int) {
	for _, c := range l.columns {
		if c != otherColumn {
			count++
		}
	}
	return count
}

func (l *layout) has(names ...string) bool {
	return slices.ContainsFunc(l.columns, func(c *column) bool { return slices.Contains(names, c.name) })
}

func (l *layout) isSpreadsheet() bool {
	return l.Delimiter == "," || l.Delimiter == ";" || l.Delimiter == "\t" || l.Delimiter == " "
}

// fitsAll reports whether each cell could be of the column in its place.
func (l *layout) fitsAll(cells []string) bool {
	for i, cell := range cells {
		if !l.columns[i].shape.fits(cell) {
			return false
		}
	}
	return true
}

// split appends a line's cells. Sacct never quotes, but a spreadsheet that has saved its output does.
func (l *layout) split(cells []string, line string) []string {
	if l.IsQuoted(line) {
		if quoted := l.Split(nil, line); l.isSpreadsheet() || len(quoted) == len(l.columns) {
			return append(cells, quoted...)
		}
	}
	return l.SplitPlain(cells, line)
}

const goodCommand = "sacct --allusers --duplicates --parsable2 --starttime=now-30days --format=JobID,JobIDRaw,User,Account," +
	"Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,State,ExitCode,ReqMem,ReqTRES,AllocTRES,NodeList,JobName"

func cannotReplay(name, cause string) error {
	return errors.Join(fmt.Errorf("%s: cannot be replayed: %s", name, cause), errors.New("make a good file with: "+goodCommand))
}

// missing names the columns without which there is nothing to replay.
func (l *layout) missing() (names []string) {
	if len(l.ids) == 0 {
		names = append(names, "JobID")
	}
	if !l.has("Submit", "Eligible") {
		names = append(names, "Submit")
	}
	if !l.has("Elapsed", "ElapsedRaw") && (!l.has("Start") || !l.has("End")) {
		names = append(names, slices.DeleteFunc([]string{"Start", "End", "Elapsed"},
			func(name string) bool { return l.has(name) })...)
	}
	return names
}
