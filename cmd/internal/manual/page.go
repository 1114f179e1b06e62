// Package manual writes a command's man page, its page of the reference and its shell completion
// from its flag definitions.
//
// It reads two tags beside kong's own: suggest lists values to offer for a flag that takes others
// too, and implied marks a subcommand whose name the program lets a user leave out.
package manual

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

var programs = []string{"qsnap", "simrun", "tracebuild", "tracedit", "tracelist", "tracestat"}

const exitStatuses = `0 is success, 1 bad data or a failed source, and 2 bad usage. Remarks and errors go to standard error.`

// Page returns the man page, in roff.
func Page(app *kong.Application, version string) string {
	var p page
	p.macro(`TH %s 1 "" "jobtrace %s" "jobtrace manual"`, strings.ToUpper(app.Name), escape(version))
	p.macro("nh") // A flag must not be hyphenated.
	p.macro("ad l")
	p.macro("SH NAME")
	summary := firstSentence(app.Help)
	p.line(app.Name + " - " + strings.ToLower(summary[:1]) + summary[1:])
	p.macro("SH SYNOPSIS")
	p.synopsis(app.Node)
	p.macro("SH DESCRIPTION")
	p.prose(app.Help)
	p.macro("SH OPTIONS")
	p.options(app.Node)
	for _, command := range subcommands(app.Node) {
		p.macro(`SH "%s"`, strings.ToUpper(command.FullPath()))
		p.prose(command.Help + "\n\n" + command.Detail)
		p.options(command)
	}
	p.macro(`SH "EXIT STATUS"`)
	p.line(exitStatuses)
	p.macro(`SH "SEE ALSO"`)
	others := slices.DeleteFunc(slices.Clone(programs), func(name string) bool { return name == app.Name })
	p.line(strings.Join(others, "(1), ") + "(1)")
	return p.String()
}

type page struct{ strings.Builder }

func (p *page) macro(format string, args ...any) { fmt.Fprintf(p, "."+format+"\n", args...) }

// line writes text, which the leading \& keeps from being taken for a macro.
func (p *page) line(text string) { p.WriteString(`\&` + escape(text) + "\n") }

// escape also keeps roff from prettifying what a reader will copy into a shell.
var escape = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace

func (p *page) synopsis(program *kong.Node) {
	forms := subcommands(program)
	if len(forms) == 0 {
		forms = []*kong.Node{program}
	}
	p.macro("nf")
	for _, form := range forms {
		words := []string{program.Name}
		switch {
		case isImplied(form):
			words = append(words, "["+form.Name+"]")
		case form != program:
			words = append(words, form.Name)
		}
		words = append(words, "[flags]")
		for _, argument := range form.Positional {
			words = append(words, argument.Summary())
		}
		p.line(strings.Join(words, " "))
	}
	p.macro("fi")
}

// prose writes help text, in which an indented paragraph is shown as it is.
func (p *page) prose(text string) {
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		paragraph = strings.Trim(paragraph, "\n")
		indent := paragraph[:len(paragraph)-len(strings.TrimLeft(paragraph, " \t"))]
		p.macro("PP")
		if indent == "" {
			p.line(strings.Join(strings.Fields(paragraph), " "))
			continue
		}
		p.macro("RS 4")
		p.macro("nf")
		for line := range strings.SplitSeq(paragraph, "\n") {
			p.line(strings.TrimPrefix(line, indent))
		}
		p.macro("fi")
		p.macro("RE")
	}
}

func (p *page) options(command *kong.Node) {
	for _, argument := range command.Positional {
		p.item(argument.Summary(), argument.Help)
	}
	for _, group := range groupsOf(command) {
		if group.title != "" {
			p.macro(`SS "%s"`, escape(group.title))
		}
		for _, flag := range group.flags {
			p.item(flag.String(), kong.DefaultHelpValueFormatter(flag.Value))
		}
	}
}

func (p *page) item(term, text string) {
	p.macro("TP")
	p.macro(`B "%s"`, escape(term))
	p.line(text)
}
