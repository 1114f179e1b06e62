package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/replay/internal/sandbox"
)

// Command is a program to run inside a lab.
type Command struct {
	Args []string // The program is looked for on the lab's PATH, unless it is named in full.
	User string   // "" is root.
	Env  []string // Beside PATH, HOME, USER, TZ, SLURM_CONF and the clock; these win.
	Dir  string   // "" is the user's home.
	// RealClock keeps the program off the lab's clock. A job takes the clock of its sbatch,
	// and a Go program is always on the real one.
	RealClock bool

	Stdin          io.Reader // Nil streams are /dev/null.
	Stdout, Stderr io.Writer
}

// ExitError is the status of a command that ran and failed.
type ExitError = sandbox.ExitError

// Run runs a command to its end. Cancelling the context sends it SIGTERM.
func (l *Lab) Run(ctx context.Context, command Command) error {
	inside, err := l.prepare(command)
	if err != nil {
		return err
	}
	return l.box.Socket().Run(ctx, inside)
}

// Output runs a command and returns what it prints. If it fails, the error holds what it said.
func (l *Lab) Output(ctx context.Context, command Command) (string, error) {
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	err := l.Run(ctx, command)
	if status, ran := errors.AsType[ExitError](err); ran {
		err = &Failure{
			Args: command.Args, Status: status, Said: strings.Join(strings.Fields(stderr.String()+stdout.String()), " "),
		}
	}
	return stdout.String(), err
}

// Admin runs a command as root, on the lab's clock, and returns what it prints.
func (l *Lab) Admin(ctx context.Context, args ...string) (string, error) {
	return l.Output(ctx, Command{Args: args})
}

// Failure is the error of Output for a command that ran and failed.
type Failure struct {
	Args   []string
	Status ExitError
	Said   string // Its output, on one line.
}

func (f *Failure) Error() string {
	return fmt.Sprintf("%.300s: %.500s (%v)", strings.Join(f.Args, " "), f.Said, f.Status)
}

// Unwrap returns the status.
func (f *Failure) Unwrap() error { return f.Status }

func (l *Lab) prepare(command Command) (sandbox.Command, error) {
	if command.User == "" {
		command.User = "root"
	}
	id, known := l.users[command.User]
	if !known {
		return sandbox.Command{}, fmt.Errorf("the lab has no user %q", command.User)
	}
	if len(command.Args) == 0 {
		return sandbox.Command{}, errors.New("a command needs a program")
	}
	args := slices.Clone(command.Args)
	if !strings.Contains(args[0], "/") {
		args[0] = l.find(args[0])
		if args[0] == "" {
			return sandbox.Command{}, fmt.Errorf("%s is not installed", command.Args[0])
		}
	}
	env := []string{
		"PATH=" + strings.Join(l.programs.path, ":"), "HOME=" + home(command.User), "USER=" + command.User,
		"TZ=UTC", "SLURM_CONF=" + confFile,
	}
	if !command.RealClock {
		env = append(env, l.clockEnv()...)
	}
	if command.Dir == "" {
		command.Dir = home(command.User)
	}
	return sandbox.Command{
		Args: args, Env: overlay(env, command.Env), Dir: command.Dir, ID: id,
		Stdin: command.Stdin, Stdout: command.Stdout, Stderr: command.Stderr,
	}, nil
}

// find returns a program's path without resolving links, since some programs behave according to the name that they
// are called by.
func (l *Lab) find(program string) string {
	for _, folder := range l.programs.path {
		if lookIn([]string{folder}, program) != "" {
			return folder + "/" + program
		}
	}
	return ""
}

// overlay returns the variables of both environments, with the values of over where both have one.
func overlay(base, over []string) []string {
	kept := slices.DeleteFunc(slices.Clone(base), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.ContainsFunc(over, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	})
	return append(kept, over...)
}
