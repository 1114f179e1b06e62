// Package client runs Slurm's commands so that what they print does not depend on who runs them.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// ErrMissing is the cause of the error for a client that is not installed.
var ErrMissing = errors.New("is not on PATH; run this where Slurm's clients are installed")

// Name returns what messages call a command.
func Name(args []string) string { return fmt.Sprintf("%.60s", strings.Join(args, " ")) }

// Run calls a client and lets consume read its output. The client's own failure comes
// before that of consume, because it explains more.
func Run(ctx context.Context, args []string, consume func(io.Reader) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	printed, sink := io.Pipe()
	said := new(Complaint)
	command.Env = environment()
	command.Stdout = sink
	command.Stderr = said
	command.WaitDelay = time.Minute
	command.Cancel = func() error { return errors.Join(command.Process.Kill(), sink.Close()) }
	if _, limited := ctx.Deadline(); limited {
		command.WaitDelay = time.Second
	}
	if err := command.Start(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s %w", args[0], ErrMissing)
	} else if err != nil {
		return fmt.Errorf("%s: %w", Name(args), err)
	}
	ended := make(chan error, 1)
	go func() {
		ended <- command.Wait()
		_ = sink.Close() // Closing a pipe cannot fail.
	}()
	misread := consume(printed)
	const maxUnread = 1 << 20 // A client that prints more than this is not failing.
	if n, _ := io.CopyN(io.Discard, printed, maxUnread); n == maxUnread && misread != nil {
		stop()
		<-ended
		return misread
	}
	_, _ = io.Copy(io.Discard, printed) // The pipe has no errors of its own.
	if err := <-ended; err != nil {
		return fmt.Errorf("%s: %s", Name(args), cmp.Or(said.String(), err.Error()))
	}
	// Some versions exit with 0 after a query that failed.
	if text := said.String(); strings.Contains(text, "error:") && strings.Contains(strings.ToLower(text), "database") {
		return fmt.Errorf("%s: %s", Name(args), text)
	}
	return misread
}

// Output returns all that a client prints.
func Output(ctx context.Context, args ...string) (text string, err error) {
	err = Run(ctx, args, func(printed io.Reader) error {
		data, err := io.ReadAll(printed)
		text = string(data)
		return err
	})
	return text, err
}

// environment drops the user's own formats and filters, and asks for times in UTC and arrays in full.
func environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"SQUEUE_", "SCONTROL_", "SACCT_", "SLURM_TIME_FORMAT=", "SLURM_JSON=", "SLURM_YAML="},
			func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	return append(env, "TZ=UTC", "LC_ALL=C", "SLURM_BITSTR_LEN=0")
}

// Complaint keeps the start of what a failing program or server says.
type Complaint struct{ text []byte }

func (c *Complaint) Write(data []byte) (int, error) {
	const maxLength = 400
	c.text = append(c.text, data[:min(len(data), maxLength-len(c.text))]...)
	return len(data), nil
}

func (c *Complaint) String() string { return strings.Join(strings.Fields(string(c.text)), " ") }
