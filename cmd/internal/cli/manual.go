package cli

import (
	"io"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/jobtrace/jobtrace/cmd/internal/manual"
)

// manualFlags print what is generated from the flag definitions.
type manualFlags struct {
	Man        manFlag        `help:"Print the manual page."`
	Markdown   markdownFlag   `hidden:"" help:"Print the page of docs/reference."`
	Completion completionFlag `placeholder:"bash|zsh|fish" help:"Print the completion script for a shell."`
}

type versionFlag bool

// BeforeReset prints the version. Kong's own flag would pass over a failed write.
func (versionFlag) BeforeReset(app *kong.Kong) error {
	return printAndExit(app, app.Model.Name+" "+Version()+"\n")
}

type manFlag bool

// BeforeReset is kong's first hook, so the command's other arguments need not be valid.
func (manFlag) BeforeReset(app *kong.Kong) error {
	return printAndExit(app, manual.Page(app.Model, Version()))
}

type markdownFlag bool

// BeforeReset prints the page.
func (markdownFlag) BeforeReset(app *kong.Kong) error {
	return printAndExit(app, manual.Markdown(app.Model))
}

type completionFlag string

// BeforeReset prints the script.
func (completionFlag) BeforeReset(app *kong.Kong, parsed *kong.Context, path *kong.Path) error {
	shell, _ := parsed.FlagValue(path.Flag).(completionFlag)
	script, err := manual.Completion(app.Model, string(shell))
	if err != nil {
		return err
	}
	return printAndExit(app, script)
}

func printAndExit(app *kong.Kong, text string) error {
	if _, err := io.WriteString(app.Stdout, text); err != nil {
		return err
	}
	app.Exit(0)
	return nil
}

// putFirst moves the flags of some groups to the front, since kong lists groups in the order of their flags.
func putFirst(flags []*kong.Flag, groups []string) {
	rank := func(flag *kong.Flag) int {
		if flag.Group != nil && slices.Contains(groups, flag.Group.Title) {
			return slices.Index(groups, flag.Group.Title)
		}
		return len(groups)
	}
	slices.SortStableFunc(flags, func(a, b *kong.Flag) int { return rank(a) - rank(b) })
}

// printHelp is kong's help, with the default subcommand's flags among the program's own,
// since that is where they are typed.
func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	if program := parsed.Model; parsed.Selected() == nil && program.DefaultCmd != nil {
		program.Flags = slices.Concat(program.DefaultCmd.Flags, program.Flags)
	}
	return kong.DefaultHelpPrinter(options, parsed)
}
