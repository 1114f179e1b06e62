// Package cli is what the commands share: parsing flags, opening files, remarks,
// progress, signals and exit codes.
package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

// version is set by the linker in a release.
var version string

// Version returns the release's name, or else what Go recorded of the build.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// Command describes a program.
type Command struct {
	Name        string
	Description string // The help's opening, with examples.
	// Flags points to kong's grammar. It, or the chosen subcommand, has Run(*Env) error.
	Flags   any
	Options []kong.Option
	// FirstGroups are the groups of flags that most users need, which the help shows before the others.
	FirstGroups []string
	// Rewrite, if set, changes the arguments before they are parsed.
	Rewrite func(args []string) []string
}

// Env is what a running command is given.
type Env struct {
	Remarks *remark.Log
	name    string
	given   []string // The flags on the command line.
	named   []namedPath
	signals *signals
	bar     progressLine
}

type commonFlags struct {
	Version versionFlag `help:"Print the version."`
	manualFlags
}

// Main runs the command and exits.
func Main(command Command) {
	env := &Env{name: command.Name, signals: watchSignals()}
	env.Remarks = remark.New(env.say)
	err := run(command, env)
	if err == nil {
		env.Remarks.Flush()
	}
	env.bar.clear()
	os.Exit(env.report(err))
}

// NewParser returns a parser that reads values as every command does.
func NewParser(grammar any, options ...kong.Option) (*kong.Kong, error) {
	return kong.New(grammar, append([]kong.Option{
		kong.WithHyphenPrefixedParameters(true), kong.KindMapper(reflect.Slice, kong.MapperFunc(decodeList)),
		kong.TypeMapper(reflect.TypeFor[units.Span](), kong.MapperFunc(decodeSpan)),
	}, options...)...)
}

func run(command Command, env *Env) error {
	parser, err := NewParser(command.Flags, append([]kong.Option{
		kong.Name(command.Name), kong.Description(command.Description), kong.Embed(&commonFlags{}, `group:"About this command"`),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.Help(printHelp),
	}, command.Options...)...)
	if err != nil {
		return err
	}
	putFirst(parser.Model.Flags, command.FirstGroups)
	args := os.Args[1:]
	if command.Rewrite != nil {
		args = command.Rewrite(args)
	}
	parsed, err := parser.Parse(args)
	if failed, is := errors.AsType[*fs.PathError](err); is && failed.Op == "write" { // Parsing prints the help.
		return writeError(stdoutName, failed)
	}
	if err != nil {
		return Usagef("%w (see %s --help)", err, command.Name)
	}
	env.given, env.named = givenFlags(parsed), namedPaths(parsed)
	return parsed.Run(env)
}

// decodeList lets a list flag's value begin with a hyphen, as in --sort -wait. Kong allows that to other flags alone.
func decodeList(ctx *kong.DecodeContext, list reflect.Value) error {
	if next := ctx.Scan.Peek(); ctx.Value.Flag != nil && !next.IsEOL() {
		ctx.Scan.PushTyped(ctx.Scan.Pop().Value, kong.FlagValueToken)
	}
	return kong.NewRegistry().RegisterDefaults().ForType(list.Type()).Decode(ctx, list)
}

func (e *Env) say(line string) {
	e.bar.clear()
	_, _ = io.WriteString(os.Stderr, e.name+": "+line+"\n") // There is nowhere left to report a failure.
}

// report prints an error, if it is worth printing, and returns the exit code.
func (e *Env) report(err error) int {
	if status, exits := errors.AsType[ExitStatus](err); exits {
		e.Remarks.Flush()
		return int(status)
	}
	if err == nil || errors.Is(err, errClosedPipe) {
		return 0
	}
	if signal := e.signals.received(); signal != 0 {
		e.say("interrupted")
		return exitCodeOf(signal)
	}
	for _, line := range lines(err) {
		e.say(remark.Printable(line))
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		return exitUsage
	}
	return exitFailure
}

// lines gives each of several joined errors a line of its own.
func lines(err error) []string {
	joined, isJoined := err.(interface{ Unwrap() []error }) //nolint:errorlint // Only the outermost error matters.
	if !isJoined || err.Error() != errors.Join(joined.Unwrap()...).Error() {
		return []string{err.Error()}
	}
	var all []string
	for _, part := range joined.Unwrap() {
		all = append(all, lines(part)...)
	}
	return all
}

func exitCodeOf(signal syscall.Signal) int { return 128 + int(signal) }

type usageError struct{ error }

func (u usageError) Unwrap() error { return u.error }

// Usagef returns an error in how the command was called, which exits with 2.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// ExitStatus is an error that ends the command silently with that status.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }
