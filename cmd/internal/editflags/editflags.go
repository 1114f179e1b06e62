// Package editflags turns tracedit's flags into operations, for tracedit and for the scenarios of simrun.
package editflags

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Flags is a grammar for kong. Its groups are in the order that their edits happen in.
type Flags struct {
	traceFlags    `group:"The trace and its machine"`
	jobFlags      `group:"Jobs"`
	workloadFlags `group:"The workload"`
	eventFlags    `group:"Time and events"`
	nameFlags     `group:"Anonymising"`
	bscFlags      `group:"edit_trace's options: lower case selects, upper case sets"`
}

// Operations returns the edits that the flags ask for, for one call of editor.Apply.
func (f *Flags) Operations(remarks *remark.Log, seed int64) ([]editor.Operation, error) {
	p := &plan{seed: seed}
	f.planTrace(p, remarks)
	f.planWorkload(p, f.planJobs(p))
	f.planEvents(p)
	f.planNames(p)
	if f.Sort {
		p.add(editor.Sort())
	}
	return p.operations, p.err
}

// Draws reports whether the edits depend on the seed.
func (f *Flags) Draws() bool {
	expressions := slices.Concat(f.Where, f.Set, f.NewJob)
	return f.Sample != nil || f.Grow != nil || f.Fill != "" || strings.Contains(strings.Join(expressions, " "), "random")
}

// plan gathers operations, and the first mistake in the flags that ask for them.
type plan struct {
	seed       int64
	operations []editor.Operation
	err        error
}

func (p *plan) add(operation editor.Operation) { p.operations = append(p.operations, operation) }

// check keeps a mistake in a flag, as bad usage.
func (p *plan) check(flag string, err error) {
	if err != nil {
		p.fail(cli.Usagef("%s: %w", flag, err))
	}
}

func (p *plan) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}
