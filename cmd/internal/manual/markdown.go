package manual

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Markdown returns the command's page of the reference. A flag that several subcommands share is described once.
func Markdown(app *kong.Application) string {
	page := &markdown{described: map[string]bool{}}
	fmt.Fprintf(page, "# %s\n\n%s. [Conventions](conventions.md) has what all commands share.\n",
		app.Name, firstSentence(app.Help))
	page.options(app.Node, "##")
	for _, command := range subcommands(app.Node) {
		fmt.Fprintf(page, "\n## %s\n\n%s.\n", command.FullPath(), asMarkdown(firstSentence(command.Help)))
		page.options(command, "###")
	}
	return page.String()
}

type markdown struct {
	strings.Builder
	described map[string]bool
}

func (m *markdown) options(command *kong.Node, heading string) {
	var repeated []string
	for _, group := range groupsOf(command) {
		var items []string
		for _, flag := range group.flags {
			item := fmt.Sprintf("- `%s`: %s\n", flag, asMarkdown(kong.DefaultHelpValueFormatter(flag.Value)))
			switch {
			case slices.Contains(conventionalFlags, flag.Name):
			case m.described[item]:
				repeated = append(repeated, "`--"+flag.Name+"`")
			default:
				m.described[item] = true
				items = append(items, item)
			}
		}
		if len(items) > 0 && group.title != "" {
			fmt.Fprintf(m, "\n%s %s\n", heading, group.title)
		}
		if len(items) > 0 {
			m.WriteString("\n" + strings.Join(items, ""))
		}
	}
	if len(repeated) > 0 {
		fmt.Fprintf(m, "\nAs above: %s.\n", strings.Join(repeated, ", "))
	}
}

// conventionalFlags mean the same in every command that has them.
var conventionalFlags = []string{"help", "version", "man", "completion", "output", "partial"}

// typedText is a quoted example, a flag or a word with signs that Markdown would read.
var typedText = regexp.MustCompile(`\B'[^']+'\B|\B--[a-z][\w-]*(=\S*\w)?|[^\s(]*[*<\[|~][^\s]*[^\s.,;:)]`)

func asMarkdown(help string) string {
	return typedText.ReplaceAllStringFunc(help, func(text string) string { return "`" + strings.Trim(text, "'") + "`" })
}
