package jobcsv

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// cell is a number of a row, with the way to read it.
type cell struct {
	value opt.Int
	parse func(string) (int64, error)
	// plainUpTo is the largest bare number that means itself, and so needs no parse.
	plainUpTo int64
}

func (c *cell) read(written string) error {
	c.value = opt.Int{}
	if c.plainUpTo > 0 {
		if n, plain := tabular.Digits(written); plain && n > 0 && n <= c.plainUpTo {
			c.value = opt.Of(n)
			return nil
		}
	}
	if tabular.IsAbsent(written) {
		return nil
	}
	n, err := c.parse(written)
	if n >= 0 {
		c.value = opt.Of(n)
	}
	return err
}

func (c *cell) positive() opt.Int { return opt.Positive(c.value.Or(0)) }

// row holds the fields in commonNames.
type row struct {
	ID        string
	Name      string
	User      string
	Account   string
	Partition string
	QOS       string
	State     string
	Nodelist  string

	Submit    cell
	Eligible  cell
	Start     cell
	End       cell
	Wait      cell
	Duration  cell
	TimeLimit cell

	Nodes        cell
	CPUs         cell
	AllocNodes   cell
	AllocCPUs    cell
	Tasks        cell
	CPUsPerTask  cell
	TasksPerNode cell
	GPUs         cell
	Memory       cell
	MemPerNode   cell
	MemPerCPU    cell
	ExitCode     cell
}

// commonField is a column, and the text or the number of a row that it fills.
type commonField struct {
	column int
	text   *string
	number *cell
}

func (r *row) field(name string, column int) commonField {
	texts := map[string]*string{
		"id":        &r.ID,
		"name":      &r.Name,
		"user":      &r.User,
		"account":   &r.Account,
		"partition": &r.Partition,
		"qos":       &r.QOS,
		"state":     &r.State,
		"nodelist":  &r.Nodelist,
	}
	numbers := map[string]*cell{
		"submit":         &r.Submit,
		"eligible":       &r.Eligible,
		"start":          &r.Start,
		"end":            &r.End,
		"wait":           &r.Wait,
		"duration":       &r.Duration,
		"time_limit":     &r.TimeLimit,
		"nodes":          &r.Nodes,
		"cpus":           &r.CPUs,
		"alloc.nodes":    &r.AllocNodes,
		"alloc.cpus":     &r.AllocCPUs,
		"tasks":          &r.Tasks,
		"cpus_per_task":  &r.CPUsPerTask,
		"tasks_per_node": &r.TasksPerNode,
		"gpus":           &r.GPUs,
		"memory":         &r.Memory,
		"mem_per_node":   &r.MemPerNode,
		"mem_per_cpu":    &r.MemPerCPU,
		"exit_code":      &r.ExitCode,
	}
	return commonField{column, texts[name], numbers[name]}
}

func (r *reader) fillRow(cells []string) error {
	for _, field := range r.common {
		if field.text != nil {
			*field.text = cells[field.column]
		} else if err := field.number.read(cells[field.column]); err != nil {
			return fmt.Errorf("%s: %w", r.header.Names[field.column], err)
		}
	}
	return nil
}

func (r *reader) newRow() row {
	at, count := cell{parse: r.clock.Parse}, cell{parse: r.parseCount, plainUpTo: math.MaxInt32}
	return row{
		Submit:       at,
		Eligible:     at,
		Start:        at,
		End:          at,
		Wait:         r.span("wait"),
		Duration:     r.span("duration"),
		TimeLimit:    r.limit(),
		Nodes:        count,
		CPUs:         count,
		AllocNodes:   count,
		AllocCPUs:    count,
		Tasks:        count,
		CPUsPerTask:  count,
		TasksPerNode: count,
		GPUs:         count,
		Memory:       r.memory("memory"),
		MemPerNode:   r.memory("mem_per_node"),
		MemPerCPU:    r.memory("mem_per_cpu"),
		ExitCode:     cell{parse: r.parseExitCode},
	}
}

func (r *reader) span(field string) cell {
	unit := cmp.Or(r.mapping[field].unit, 1)
	parse := r.spanParser(field)
	return cell{parse: func(s string) (int64, error) { return parse(s, unit) }}
}

// spanParser leaves a column that names its unit out of the table's notation.
func (r *reader) spanParser(field string) func(string, float64) (int64, error) {
	if r.mapping[field].unit != 0 {
		return r.numbers.Span
	}
	return r.spans.Parse
}

func (r *reader) parseCount(s string) (int64, error) { return r.numbers.Whole(s, math.MaxInt32) }

func (r *reader) limit() cell {
	parse := r.spanParser("time_limit")
	return cell{parse: func(s string) (int64, error) { return r.parseLimit(s, parse) }}
}

// parseLimit returns -1 for the partition's limit, and 0 for none.
func (r *reader) parseLimit(s string, parse func(string, float64) (int64, error)) (int64, error) {
	if s[0] > '9' && strings.HasPrefix(strings.ToLower(s), "partition") {
		return -1, nil
	}
	r.bareLimit = !strings.ContainsFunc(s, func(c rune) bool { return c != '.' && (c < '0' || c > '9') })
	if r.bareLimit && r.in.LimitUnit != "" {
		parse = r.numbers.Span
	}
	seconds, err := parse(s, r.limitUnit)
	if seconds == units.Unlimited {
		return 0, err
	}
	if seconds == 0 {
		return -1, err
	}
	return seconds, err
}

func (r *reader) memory(field string) cell {
	unit := r.mapping[field].unit
	return cell{parse: func(s string) (int64, error) {
		if s[len(s)-1] > '9' {
			return units.ParseMemory(s)
		}
		amount, err := r.numbers.Parse(s)
		r.bareMemory = r.bareMemory || unit == 0 && amount > 0
		if amount*cmp.Or(unit, 1) > units.MaxMemory {
			return 0, fmt.Errorf("%.40q is more memory than any machine has", s)
		}
		return int64(math.Ceil(amount * cmp.Or(unit, 1))), err
	}}
}

// parseExitCode also reads Slurm's code:signal.
func (r *reader) parseExitCode(s string) (int64, error) {
	code, _, _ := strings.Cut(strings.TrimPrefix(s, "-"), ":")
	return r.numbers.Whole(code, math.MaxUint32)
}

// toHistory fills in all but the id.
func (r *row) toHistory(h *history.Row, hasStart bool) (err error) {
	*h = history.Row{
		Name:       tabular.Unguard(r.Name),
		User:       tabular.Unguard(r.User),
		Account:    tabular.Unguard(r.Account),
		Partition:  tabular.Unguard(r.Partition),
		QOS:        tabular.Unguard(r.QOS),
		Submit:     r.Submit.value,
		Eligible:   r.Eligible.value,
		Start:      r.Start.value,
		End:        r.End.value,
		Elapsed:    r.Duration.value,
		TimeLimit:  r.TimeLimit.value,
		MemPerCPU:  r.MemPerCPU.positive(),
		MemPerNode: r.MemPerNode.positive(),
		Requested:  history.Resources{CPUs: r.cpus(), Nodes: r.Nodes.positive(), Memory: r.Memory.positive()},
		Allocated:  history.Resources{CPUs: r.AllocCPUs.positive(), Nodes: r.AllocNodes.positive()},
		ExitCode:   r.ExitCode.positive(),
		Nodelist:   r.Nodelist,
	}
	if gpus, asked := r.GPUs.positive().Get(); asked {
		h.Requested.Gres = fmt.Sprintf("gpu:%d", gpus)
	}
	if !tabular.IsAbsent(r.State) {
		if h.State, err = history.ParseState(r.State); err != nil {
			return fmt.Errorf("%w; --map state= leaves the column out", err)
		}
	}
	r.settleRun(h, hasStart)
	if !h.Elapsed.IsSet() && !h.End.IsSet() && h.State == "" {
		return errors.New("the job has no duration, end or state")
	}
	return nil
}

// settleRun makes the row say whether and when the job ran.
func (r *row) settleRun(h *history.Row, hasStart bool) {
	if submit := h.Submit.Or(0); submit > 0 { // Databases write 0 for not yet.
		h.Eligible, h.Start, h.End = r.Eligible.positive(), r.Start.positive(), r.End.positive()
	}
	if wait, known := r.Wait.value.Get(); known && !hasStart {
		h.Start = opt.Of(h.Submit.Or(0) + wait)
	}
	switch start, started := h.Start.Get(); {
	case !started && hasStart && h.State != "":
		h.Nodelist, h.Elapsed = history.NoNodes, opt.Int{}
	case started && !h.End.IsSet() && h.Elapsed.IsSet() && h.State == "":
		h.End = opt.Of(start + h.Elapsed.Or(0))
	}
}

func (r *row) cpus() opt.Int {
	tasks := r.Tasks.value.Or(max(r.Nodes.value.Or(1), 1) * r.TasksPerNode.value.Or(0))
	if tasks == 0 && r.CPUsPerTask.value.IsSet() {
		tasks = max(r.Nodes.value.Or(1), 1)
	}
	return cmp.Or(r.CPUs.positive(), opt.Positive(min(min(tasks, math.MaxInt32)*max(r.CPUsPerTask.value.Or(1), 1), math.MaxInt32)))
}

// setOptions gives a job only the counts that say how its CPUs divide into tasks.
func (r *row) setOptions(job *trace.Job) {
	*job = trace.Job{}
	job.Nodes, job.Tasks = r.Nodes.positive(), r.Tasks.positive()
	job.CPUsPerTask, job.TasksPerNode = r.CPUsPerTask.positive(), r.TasksPerNode.positive()
}
