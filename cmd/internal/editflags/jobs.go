package editflags

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type jobFlags struct {
	Where     []string `sep:"none" placeholder:"EXPR" help:"Pick the jobs to change; the rest pass through. Default: all."`
	Type      string   `default:"job" placeholder:"TYPE" help:"Pick and change records of this type instead, such as node_event."`
	Delete    bool     `short:"X" aliases:"remove_jobs" xor:"removal" help:"Remove the picked jobs."`
	Keep      bool     `xor:"removal" help:"Remove all other jobs."`
	Sample    *float64 `placeholder:"0.1" help:"Keep only this share of the picked jobs, at random."`
	Join      string   `placeholder:"CSV" help:"Fill fields by job id from a file with a header such as id,dependency."`
	Set       []string `sep:"none" placeholder:"F=VALUE" help:"Set a field: f=literal, f:=expression, f+=, f-=, f*= or f/=."`
	Unset     []string `placeholder:"FIELD" help:"Remove a field."`
	Estimates string   `placeholder:"QUALITY" help:"Make time limits perfect, 3x the run time, or scale their unused part, as by 0.5."`
	Insert    bool     `help:"Add a job, described by the field=value pairs that follow or by --set. With --where, add a changed copy of each picked job."`
	NewJob    []string `hidden:"" sep:"none" help:"The pairs of one --insert."`
}

var pairArgument = regexp.MustCompile(`^\s*(\{|[A-Za-z_][\w.]*[:+*/-]?=)`)

// GatherInsertPairs gives the pairs that follow an --insert to --new-job, because kong
// has no flag that takes any number of values.
func GatherInsertPairs(args []string) (rewritten []string) {
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			return append(rewritten, args[i:]...)
		}
		first, attached := strings.CutPrefix(args[i], "--insert=")
		if !attached && (args[i] != "--insert" || i+1 == len(args) || !pairArgument.MatchString(args[i+1])) {
			rewritten = append(rewritten, args[i])
			continue
		}
		pairs := "--new-job="
		if attached {
			pairs += first
		}
		for ; i+1 < len(args) && pairArgument.MatchString(args[i+1]); i++ {
			pairs += " " + args[i+1]
		}
		rewritten = append(rewritten, pairs)
	}
	return rewritten
}

// planJobs returns the selection that later edits work on.
func (f *Flags) planJobs(p *plan) editor.Selection {
	scope := query.Scope{Record: trace.New(f.Type), Seed: p.seed}
	selection, changes := f.selection(p, scope), f.changes(p, scope)
	picks := selection.Where != nil || selection.Index > 0
	copies := f.Copy || f.Insert && (picks || f.setsBSCFields())
	p.fail(f.checkCombination(picks, len(changes) > 0))
	if f.Keep {
		p.add(editor.Keep(selection))
		selection = editor.Selection{Type: f.Type}
	}
	if f.Sample != nil {
		p.add(editor.Sample(selection, *f.Sample, p.seed))
	}
	switch {
	case f.Delete:
		p.add(editor.Delete(selection))
	case copies:
		p.add(editor.Duplicate(selection, changes...))
	case f.Insert:
		p.add(editor.Insert(changes...))
	case len(changes) > 0:
		p.add(editor.Modify(selection, changes...))
	}
	for _, list := range f.NewJob {
		pairs, err := editor.Pairs(list)
		p.check("--insert", err)
		p.add(editor.Insert(assignments(p, "--insert", scope, pairs)...))
	}
	return selection
}

func (f *Flags) checkCombination(picks, changes bool) error {
	inserts := f.Insert || f.Copy
	switch {
	case f.Delete && (changes || inserts || f.Sample != nil || f.usesSelection()):
		return cli.Usagef("--delete removes the picked jobs, so it cannot go with edits to them; use two tracedits in a pipe")
	case f.Keep && !picks:
		return cli.Usagef("--keep needs --where, to say which jobs")
	case picks && !changes && !inserts && !f.Delete && !f.Keep && f.Sample == nil && !f.usesSelection():
		return cli.Usagef("jobs are picked, but nothing is done to them; add --set, --unset, --delete, --keep, --grow, --split or a plain --insert")
	case f.Insert && !picks && !changes:
		return cli.Usagef("--insert needs the new job's fields, as in --insert user=ana tasks=8 time_limit=2h")
	case f.Sample != nil && !(*f.Sample > 0 && *f.Sample <= 1):
		return cli.Usagef("--sample: the share must be above 0 and at most 1, as in 0.1")
	case f.Sample != nil && f.Index != nil:
		return cli.Usagef("--sample changes the places that --index counts; use two tracedits in a pipe")
	case f.Type != "job" && (inserts || len(f.NewJob) > 0 || f.Sample != nil || f.Join != "" || f.Estimates != "" || f.usesSelection()):
		return cli.Usagef("--type goes only with --where, --set, --unset, --delete and --keep")
	case f.Type != "job" && !changes && !f.Delete && !f.Keep:
		return cli.Usagef("--type picks records, but nothing is done to them; add --set, --unset, --delete or --keep")
	case f.Type == "trace" || f.Type == "end":
		return cli.Usagef("--type: a trace's header and end cannot be edited")
	}
	return nil
}

func (f *Flags) selection(p *plan, scope query.Scope) editor.Selection {
	selection := editor.Selection{Type: f.Type}
	conditions := slices.Clone(f.Where)
	if f.Index == nil {
		conditions = append(conditions, f.bscConditions()...)
	} else {
		selection.Index = *f.Index
		if selection.Index < 1 {
			p.check("--index", errors.New("jobs are counted from 1"))
		}
	}
	if slices.ContainsFunc(conditions, func(condition string) bool { return strings.TrimSpace(condition) == "" }) {
		p.check("--where", errors.New("the expression is empty")) // An unset shell variable must not pick every job.
	}
	var err error
	selection.Where, err = scope.Filter(query.All(conditions...))
	p.check("--where", err)
	return selection
}

func (f *Flags) changes(p *plan, scope query.Scope) (changes []editor.Change) {
	if f.Join != "" {
		change, err := readJoin(scope, f.Join)
		p.fail(err)
		changes = append(changes, change)
	}
	changes = append(changes, assignments(p, "edit_trace's options", scope, f.bscAssignments())...)
	changes = append(changes, assignments(p, "--set", scope, f.Set)...)
	for _, name := range f.Unset {
		change, err := editor.Unset(scope, name)
		p.check("--unset", err)
		changes = append(changes, change)
	}
	if f.Estimates != "" {
		change, err := editor.Estimates(f.Estimates)
		p.check("--estimates", err)
		changes = append(changes, change)
	}
	return changes
}

func assignments(p *plan, flag string, scope query.Scope, list []string) (changes []editor.Change) {
	for _, assignment := range list {
		change, err := editor.Set(scope, assignment)
		if name, _, _ := strings.Cut(assignment, "="); err != nil && flag == "--set" && name != strings.ToLower(name) {
			err = fmt.Errorf("%w (a setting of slurm.conf goes with --machine)", err)
		}
		p.check(flag, err)
		changes = append(changes, change)
	}
	return changes
}

func readJoin(scope query.Scope, path string) (editor.Change, error) {
	file, name, err := cli.OpenFile(path)
	if err != nil {
		return editor.Change{}, err
	}
	change, err := editor.Join(scope, file, name)
	return change, errors.Join(err, file.Close())
}
