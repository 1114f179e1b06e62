package manual

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

func subcommands(program *kong.Node) []*kong.Node {
	return slices.DeleteFunc(slices.Clone(program.Children), func(command *kong.Node) bool { return command.Hidden })
}

func visibleFlags(command *kong.Node) []*kong.Flag {
	return slices.DeleteFunc(slices.Clone(command.Flags), func(flag *kong.Flag) bool { return flag.Hidden })
}

// group is the flags under one title. Those that have none come first.
type group struct {
	title string
	flags []*kong.Flag
}

func groupsOf(command *kong.Node) []group {
	groups := []group{{}}
	for _, flag := range visibleFlags(command) {
		title := ""
		if flag.Group != nil {
			title = flag.Group.Title
		}
		i := slices.IndexFunc(groups, func(g group) bool { return g.title == title })
		if i < 0 {
			i = len(groups)
			groups = append(groups, group{title: title})
		}
		groups[i].flags = append(groups[i].flags, flag)
	}
	return groups
}

func isImplied(command *kong.Node) bool {
	return command.Parent != nil && (command.Parent.DefaultCmd == command || command.Tag.Has("implied"))
}

func firstSentence(help string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(help), "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	return strings.TrimSuffix(sentence, ".")
}

// grammar is what may be typed after a program's name.
type grammar struct {
	Program     string
	Bare        form // With no subcommand named.
	Subcommands []form
}

type form struct {
	Name, Help string
	Options    []option
	TakesFiles bool
}

type option struct {
	Long, Short, Help string
	Value             string // The placeholder; empty for a switch.
	Choices           []string
	Files, Folders    bool
}

func grammarOf(program *kong.Node) grammar {
	g := grammar{Program: program.Name}
	g.Bare.add(program)
	for _, command := range subcommands(program) {
		named := form{Name: command.Name, Help: firstSentence(command.Help)}
		named.add(program)
		named.add(command)
		g.Subcommands = append(g.Subcommands, named)
		if isImplied(command) {
			g.Bare.add(command)
		}
	}
	return g
}

func (f *form) add(command *kong.Node) {
	f.TakesFiles = f.TakesFiles || len(command.Positional) > 0
	for _, flag := range visibleFlags(command) {
		if !slices.ContainsFunc(f.Options, func(o option) bool { return o.Long == flag.Name }) {
			f.Options = append(f.Options, optionOf(flag, command.Vars()))
		}
	}
}

var (
	filePlaceholder   = regexp.MustCompile(`^(FILE|TRACE|CSV)\b`)
	choicePlaceholder = regexp.MustCompile(`^[a-z]+(\|[a-z]+)+$`)
)

func optionOf(flag *kong.Flag, vars kong.Vars) option {
	o := option{Long: flag.Name, Help: firstSentence(flag.Help)}
	if flag.Short != 0 {
		o.Short = string(flag.Short)
	}
	if flag.IsBool() || flag.IsCounter() {
		return o
	}
	o.Value = flag.FormatPlaceHolder()
	o.Files = filePlaceholder.MatchString(o.Value)
	o.Folders = strings.HasPrefix(o.Value, "DIR")
	choices := flag.Enum + "," + os.Expand(flag.Tag.Get("suggest"), func(name string) string { return vars[name] })
	if flag.Enum == "" && choicePlaceholder.MatchString(o.Value) {
		choices = o.Value
	}
	o.Choices = strings.FieldsFunc(choices, func(r rune) bool { return strings.ContainsRune(", |", r) })
	return o
}
