package metrics

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// formula is a statistic of an expression over jobs, or a row of the table over some of the jobs.
type formula struct {
	row       *Metric
	value     *query.Expr
	statistic func(*tally.Sample) opt.Float
	where     *query.Expr // Nil for all jobs.
	// ofOutcome means that the condition reads what became of a job, so each run answers it anew.
	ofOutcome bool
	isDelay   bool
}

var (
	whereWord      = regexp.MustCompile(`\s+where(\s+|$)`)
	statisticCall  = regexp.MustCompile(`(?s)^([\w.]+)\s*\((.*)\)$`)
	percentileName = regexp.MustCompile(`^p(\d+(?:\.\d+)?)$`)
)

var statistics = map[string]func(*tally.Sample) opt.Float{
	"mean":   (*tally.Sample).Mean,
	"median": func(s *tally.Sample) opt.Float { return s.Percentile(50) },
	"min":    func(s *tally.Sample) opt.Float { return s.Percentile(0) },
	"max":    func(s *tally.Sample) opt.Float { return s.Percentile(100) },
	"sum":    func(s *tally.Sample) opt.Float { return opt.OfFloat(s.Sum) },
}

// delays are the fields of which less is better.
var delays = []string{"wait", "eligible_wait", "turnaround", "slowdown", "bounded_slowdown"}

// Parse reads a metric: a name in [Table], or a statistic of a job expression such as p95(wait).
// Either may be followed by "where" and a condition on jobs. The result is not safe for concurrent use.
func Parse(text string) (*Metric, error) {
	text = strings.TrimSpace(text)
	parts := whereWord.Split(text, 2)
	m, err := parseMeasure(parts[0])
	if err != nil || len(parts) == 1 {
		return m, err
	}
	where, err := query.Scope{}.Filter(parts[1])
	if err != nil {
		return nil, err
	}
	if where == nil {
		return nil, errors.New(`a condition must follow "where", as in p95(wait) where cpus <= 16`)
	}
	limited := *m
	limited.Name, limited.Label, limited.Optional = text, text, false
	if limited.formula == nil {
		limited.formula = &formula{row: m}
	}
	limited.formula.where = where
	limited.formula.ofOutcome = readsOutcome(where)
	return &limited, nil
}

func parseMeasure(text string) (*Metric, error) {
	if row := Named(text); row != nil {
		return row, nil
	}
	call := statisticCall.FindStringSubmatch(text)
	if call == nil {
		return nil, unknownMetric(text)
	}
	statistic, err := statisticNamed(call[1])
	if err != nil {
		return nil, err
	}
	value, err := query.Scope{}.Formula(call[2])
	if err != nil {
		return nil, err
	}
	m := &Metric{Name: text, Label: text, Goal: Neither, OfJobs: true, formula: &formula{value: value, statistic: statistic}}
	if slices.Contains(delays, strings.TrimSpace(call[2])) {
		m.Goal, m.formula.isDelay = Lower, true
	}
	kind, _ := value.Kind()
	m.Unit = map[schema.Kind]Unit{schema.KindSpan: Seconds, schema.KindMemory: MiB}[kind]
	return m, nil
}

func unknownMetric(text string) error {
	if _, err := (query.Scope{}).Formula(text); err == nil && text != "" {
		return fmt.Errorf("%.80q is a number for each job; take a statistic of it, as in mean(%.80[1]s)", text)
	}
	var names []string
	for _, row := range Table {
		names = append(names, row.Name)
	}
	if suggestion := remark.Suggest(text, names); suggestion != "" {
		return fmt.Errorf("%.80q is not a metric%s", text, suggestion)
	}
	return fmt.Errorf("%.80q is not a metric; write a statistic such as p95(wait), or one of %s", text, strings.Join(names, ", "))
}

func statisticNamed(name string) (func(*tally.Sample) opt.Float, error) {
	if statistic, known := statistics[name]; known {
		return statistic, nil
	}
	if digits := percentileName.FindStringSubmatch(name); digits != nil {
		if percent, _ := strconv.ParseFloat(digits[1], 64); percent <= 100 {
			return func(s *tally.Sample) opt.Float { return s.Percentile(percent) }, nil
		}
	}
	return nil, fmt.Errorf("%.80q is not a statistic; there are mean, median, min, max, sum and p0 to p100", name)
}

// readsOutcome reports whether a condition reads a field of the outcome, which is any field that "observed" has too.
func readsOutcome(condition *query.Expr) bool {
	return slices.ContainsFunc(schema.Fields(&trace.Job{}), func(field schema.Field) bool {
		name, ofOutcome := strings.CutPrefix(field.Name, "observed.")
		return ofOutcome && slices.Contains(condition.Reads(), name)
	})
}

// gauge accumulates one metric that was asked for.
type gauge struct {
	*Metric
	values tally.Sample
	// inner measures the jobs that meet the condition, for a row of the table.
	inner  *Collector
	passes bool // Whether the job in hand does.
}

func (c *Collector) newGauge(m *Metric) (g *gauge, err error) {
	g = &gauge{Metric: m}
	if m.formula == nil || m.formula.row == nil {
		return g, nil
	}
	g.inner, err = NewCollector(&c.header, c.machine, Options{
		Where: func(*trace.Job) (bool, error) { return g.passes, nil },
		From:  c.options.From, To: c.options.To, UntilLastSubmit: c.options.UntilLastSubmit, Watts: c.options.Watts,
	})
	return g, err
}

func (g *gauge) add(job *trace.Job, passes, inWindow bool) error {
	if g.inner != nil {
		g.passes = passes
		return g.inner.Write(job)
	}
	if g.formula == nil || !passes || !inWindow || g.formula.isDelay && waitIsNotCounted(job) {
		return nil
	}
	x, present, err := g.formula.value.Number(job)
	if present {
		g.values.Add(x)
	}
	return err
}

func (g *gauge) result(s *Summary) opt.Float {
	switch {
	case g.formula == nil:
		return g.get(s)
	case g.inner != nil:
		return g.formula.row.get(g.inner.Summary())
	}
	return g.formula.statistic(&g.values)
}
