package sacctfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// parser turns cells into a row.
type parser struct {
	clock   *tabular.Clock
	numbers tabular.Numbers
	spans   tabular.Spans
	// overruns and limitUnit weigh a Timelimit column that sacct itself did not write.
	overruns  tabular.Overruns
	limitUnit tabular.UnitCheck
	// cuts says that a cell which ends in + was too long for its column.
	cuts      bool
	cutCells  int64
	knownTRES history.Memo[history.Resources]
	parsed
}

// parsed is what has been read of one row.
type parsed struct {
	row                  history.Row
	use                  history.Use
	requested, allocated history.Resources // From the lists of TRES.
	uid, licenses        string
	elapsed, timeLimit   string // The cells as they were written.
}

// parse reads a row's cells. Of a step's it reads only the use.
func (p *parser) parse(columns []*column, cells []string, isStep bool) error {
	p.parsed = parsed{}
	for i, c := range columns {
		if c.set == nil || isStep && !c.inSteps {
			continue
		}
		cell := tabular.Trim(cells[i])
		if cell == "" {
			continue
		}
		if p.cuts && c.shape != stateName && c.name != "JobID" && strings.HasSuffix(cell, "+") {
			p.cutCells++
			if c.shape != anyWord && c.name != "JobName" && c.name != "Partition" {
				continue // Half a list or half a number would mislead.
			}
		}
		if err := c.set(p, cell); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	p.use.Nodes = cmp.Or(p.allocated.Nodes, p.row.Allocated.Nodes).Or(1)
	if isStep {
		return nil
	}
	if err := p.finish(); err != nil {
		return err
	}
	again, err := p.spans.Settle(p.elapsed, 1, p.runTime())
	if again {
		return p.parse(columns, cells, isStep)
	}
	if p.spans.AreRounded() {
		p.row.Elapsed = cmp.Or(p.runTime(), p.row.Elapsed)
	}
	if strings.Count(p.timeLimit, ":") < 2 && p.row.End.IsSet() {
		p.weighLimit()
	}
	return err
}

func (p *parser) weighLimit() {
	ran := p.row.Elapsed.Or(p.runTime().Or(0))
	p.overruns.Add(p.timeLimit, p.row.TimeLimit.Or(0), ran)
	if bare, isBare := tabular.Digits(p.timeLimit); isBare && !p.spans.AreRounded() {
		p.limitUnit.Add(bare, ran)
	}
}

// runTime is how long the job ran by its start and end, where the row has both.
func (p *parser) runTime() opt.Int {
	if !p.row.Start.IsSet() || !p.row.End.IsSet() {
		return opt.Int{}
	}
	return opt.Of(max(p.row.End.Or(0)-p.row.Start.Or(0)-p.row.Suspended.Or(0), 0))
}

func (p *parser) finish() error {
	row := &p.row
	if !row.ID.IsSet() && !row.ArrayID.IsSet() && !row.HetID.IsSet() {
		return errors.New("the row has no job id")
	}
	row.User = cmp.Or(row.User, p.uid)
	if row.Reason == "None" {
		row.Reason = ""
	}
	p.requested.Licenses = cmp.Or(p.licenses, p.requested.Licenses)
	combine(&row.Requested, &p.requested)
	combine(&row.Allocated, &p.allocated)
	return row.Check(p.clock.ComesTwice)
}

// combine prefers the list's counts to the columns', which sacct may round to thousands.
func combine(columns, list *history.Resources) {
	columns.CPUs, columns.Nodes = cmp.Or(list.CPUs, columns.CPUs), cmp.Or(list.Nodes, columns.Nodes)
	columns.Memory, columns.Gres = cmp.Or(list.Memory, columns.Memory), cmp.Or(list.Gres, columns.Gres)
	columns.Licenses, columns.Listed = list.Licenses, list.Listed
}

func (*parser) word(cell string) string {
	if cell == "(null)" {
		return ""
	}
	return cell
}

func (p *parser) setLabel(cell string) error { return p.row.SetLabel(cell, p.numbers.ID) }

func (p *parser) setID(cell string) error {
	id, err := p.numbers.ID(cell)
	p.row.ID = opt.Of(id)
	return err
}

func (p *parser) setState(cell string) (err error) {
	p.row.State, err = history.ParseState(cell)
	return err
}

// setExitCode reads code:signal, to which a spreadsheet may have added seconds.
func (p *parser) setExitCode(cell string) error {
	first, rest, _ := strings.Cut(cell, ":")
	second, _, _ := strings.Cut(rest, ":")
	code, isCode := tabular.Digits(first)
	signal, isSignal := tabular.Digits(cmp.Or(second, "0"))
	p.row.ExitCode, p.row.Signal = opt.Positive(code), opt.Positive(signal)
	if isCode && isSignal || tabular.IsAbsent(cell) {
		return nil
	}
	return fmt.Errorf("%.40q is not an exit code such as 1:0", cell)
}

func (p *parser) setFlags(cell string) error {
	p.row.Backfilled = strings.Contains(cell, "SchedBackfill")
	return nil
}

func (p *parser) setExclusive(cell string) error {
	p.row.Exclusive = strings.EqualFold(cell, "NODE")
	return nil
}

func (p *parser) setOversubscribe(cell string) error {
	p.row.Oversubscribe = strings.EqualFold(cell, "YES")
	return nil
}

// setEnergy reads joules, as in 1520 or 1.52K. It passes over what is no amount, since a faulty sensor gives such.
func (p *parser) setEnergy(cell string) error {
	digits := strings.TrimRight(cell, "KMGTP")
	joules, err := p.numbers.Parse(digits)
	if len(digits) < len(cell) {
		joules *= math.Pow(1000, float64(1+strings.IndexByte("KMGTP", cell[len(digits)])))
	}
	if exact := len(digits) == len(cell); err == nil && joules < history.MaxEnergy && (exact || !p.row.Energy.IsSet()) {
		p.row.Energy = opt.Positive(int64(joules))
	}
	return nil
}

func (p *parser) time(field *opt.Int, cell string) error {
	if tabular.IsAbsent(cell) {
		return nil
	}
	at, err := p.clock.Parse(cell)
	*field = opt.Of(at)
	return err
}

func (p *parser) setEligible(cell string) error {
	err := p.time(&p.row.Eligible, cell)
	if p.row.Eligible.Or(0) >= math.MaxUint32-units.Day { // How Slurm marks a task that its array's throttle holds.
		p.row.Eligible = opt.Int{}
	} else {
		p.row.NeverEligible = !p.row.Eligible.IsSet()
	}
	return err
}

func (p *parser) span(field *opt.Int, cell string, unit float64) error {
	if tabular.IsAbsent(cell) {
		return nil
	}
	seconds, err := p.spans.Parse(cell, unit)
	*field = opt.Of(seconds)
	return err
}

// rawSpan reads a column of plain numbers, which a spreadsheet leaves as they are.
func (p *parser) rawSpan(field *opt.Int, cell string, unit float64) error {
	if tabular.IsAbsent(cell) {
		return nil
	}
	seconds, err := p.numbers.Span(cell, unit)
	*field = opt.Of(seconds)
	return err
}

func (p *parser) setElapsed(cell string) error {
	p.elapsed = cell
	return p.span(&p.row.Elapsed, cell, 1)
}

func (p *parser) setLimit(cell string) error {
	p.timeLimit = cell
	return p.limit(cell, (*parser).span)
}

func (p *parser) setRawLimit(cell string) error { return p.limit(cell, (*parser).rawSpan) }

func (p *parser) limit(cell string, read func(*parser, *opt.Int, string, float64) error) error {
	if strings.EqualFold(cell, "UNLIMITED") || cell == "4294967295" {
		p.row.TimeLimit = opt.Of(0)
		return nil
	}
	if isUnlimited(cell) || cell == "0" || cell == "4294967294" {
		return nil
	}
	err := read(p, &p.row.TimeLimit, cell, units.Minute)
	p.row.TimeLimit = opt.Positive(p.row.TimeLimit.Or(0))
	return err
}

// count reads 12, or 1.50K as sacct abbreviates it. Zero is no count.
func (p *parser) count(field *opt.Int, cell string) error {
	n, err := p.numbers.Whole(cell, math.MaxInt32)
	if err != nil && !tabular.IsAbsent(cell) {
		digits, abbreviated := strings.CutSuffix(cell, "K")
		thousands, failed := p.numbers.Parse(digits)
		if !abbreviated || failed != nil || thousands > 1<<20 {
			return err
		}
		n = int64(math.Round(thousands * 1024))
	}
	*field = cmp.Or(opt.Positive(n), *field)
	return nil
}

func (p *parser) setNodes(cell string) error {
	least, _, _ := strings.Cut(cell, "-")
	return p.count(&p.row.Allocated.Nodes, least)
}

func (p *parser) setTasks(cell string) error {
	var tasks opt.Int
	err := p.count(&tasks, cell)
	p.use.Tasks = tasks.Or(0)
	return err
}

func (p *parser) setPriority(cell string) error {
	if tabular.IsAbsent(cell) {
		return nil
	}
	priority, err := p.numbers.Whole(cell, math.MaxUint32)
	p.row.Priority = opt.Of(priority)
	return err
}

func (*parser) gres(field *string, cell string) error {
	if tabular.IsAbsent(cell) {
		return nil
	}
	resources, err := cluster.ParseResources(strings.ReplaceAll(cell, "PER_NODE:", ""))
	*field = cluster.FormatResources(resources)
	return err
}

// cpuTime reads [D-][HH:]MM:SS[.mmm] as microseconds.
func (p *parser) cpuTime(field *int64, cell string) error {
	whole, fraction, _ := strings.Cut(cell, ".")
	if len(whole) == len("MM:SS") && whole[2] == ':' {
		whole = "00:" + whole
	}
	var seconds opt.Int
	if days, clock, _ := strings.Cut(whole, "-"); len(days) > 4 && clock != "" { // More than a span may be.
		count, _ := tabular.Digits(days)
		*field, whole = min(count, 1<<24)*units.Day*1e6, clock
	}
	err := p.rawSpan(&seconds, whole, 1)
	milliseconds, _ := tabular.Digits((fraction + "000")[:3])
	*field += seconds.Or(0)*1e6 + milliseconds*1e3
	return err
}
