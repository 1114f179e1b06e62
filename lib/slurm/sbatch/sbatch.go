// Package sbatch turns the options of sbatch, salloc and srun into a job's request, and back.
package sbatch

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// Split returns the words of a command line as a shell would, expanding nothing.
func Split(line string) ([]string, error) { return shellquote.Split(line) }

// Apply sets a job's fields from options, which end at the first word that is none: the script.
// Set Submit first, since --begin may be relative to it. Of --array it takes only the throttle.
//
// It returns the options that are unknown, or that can affect a schedule and have no field.
// After a bad value it goes on, and the error names them all.
func Apply(job *trace.Job, args []string) (ignored []string, err error) {
	p := parser{request: request{Job: job, zone: time.Local}, args: args}
	return p.run()
}

// ApplySubmitLine is Apply for the command line that Slurm's accounting keeps, which begins
// with the program and has lost its quotes. Set Name first, in case it holds spaces.
func ApplySubmitLine(job *trace.Job, line string, zone *time.Location) (ignored []string, err error) {
	if name := job.Name; strings.Contains(name, " ") {
		line = strings.Replace(line, name, "name", 1)
		defer func() { job.Name = name }()
	}
	words := strings.Fields(line)
	if len(words) == 0 || !slices.Contains([]string{"sbatch", "salloc", "srun"}, path.Base(words[0])) {
		return nil, nil
	}
	p := parser{request: request{Job: job, zone: zone}, args: words[1:], unquoted: true}
	return p.run()
}

type parser struct {
	request
	args     []string
	unquoted bool
	inText   bool // The words may belong to a --wrap or a --comment.
	failures []error
}

func (p *parser) run() ([]string, error) {
	for len(p.args) > 0 {
		word := p.args[0]
		p.args = p.args[1:]
		switch isOption := len(word) > 1 && word[0] == '-' && word != "--"; {
		case isOption && word[1] == '-':
			p.long(word[2:])
		case p.inText:
		case isOption:
			p.short(word[1:])
		default:
			p.args = nil
		}
	}
	p.finish()
	return p.ignored, errors.Join(p.failures...)
}

func (p *parser) long(text string) {
	name, value, hasValue := strings.Cut(text, "=")
	o := findLong(name, !p.inText)
	switch {
	case o == nil && p.inText:
	case o == nil:
		p.ignored = append(p.ignored, "--"+name)
	default:
		p.apply(o, value, hasValue)
	}
}

func (p *parser) short(letters string) {
	for i := range len(letters) {
		o := byLetter[letters[i]]
		if o == nil {
			p.ignored = append(p.ignored, "-"+letters[i:])
			return
		}
		if rest := letters[i+1:]; o.takes != nothing {
			p.apply(o, rest, rest != "")
			return
		}
		p.apply(o, "", false)
	}
}

func (p *parser) apply(o *option, value string, hasValue bool) {
	if o.takes == aValue && !hasValue {
		if len(p.args) == 0 {
			p.failures = append(p.failures, fmt.Errorf("--%s needs a value", o.name))
			return
		}
		value, p.args = p.args[0], p.args[1:]
	}
	p.inText = p.inText || p.unquoted && (o.name == "wrap" || o.name == "comment")
	if o.set == nil {
		return
	}
	if err := o.set(&p.request, value); err != nil {
		p.failures = append(p.failures, fmt.Errorf("--%s: %w", o.name, err))
	}
}

// Args returns the options that ask for what the job asks for. The user, and the tasks of an
// array or the components of a heterogeneous job, are left to the caller.
func Args(job *trace.Job) []string {
	var args []string
	for _, o := range requestOptions {
		if o.get == nil {
			continue
		}
		switch value := o.get(job); {
		case value == "":
		case value == isOn && o.takes != aValue:
			args = append(args, "--"+o.name)
		default:
			args = append(args, "--"+o.name+"="+value)
		}
	}
	return args
}
