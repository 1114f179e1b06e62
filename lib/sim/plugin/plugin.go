// Package plugin lets a program in any language serve as a [sim.Policy].
//
// The two sides take turns, one line of JSON each, on the program's standard input and output:
//
//	to the program     {"protocol":1,"role":"broker"}
//	from it            {"protocol":1}
//	to the program     a view
//	from it            a list of decisions, which may be empty
//
// The last two repeat until the program's input closes. Its standard error is the user's.
package plugin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/sim"
)

// protocolVersion is the version of the conversation.
const protocolVersion = 1

// defaultTimeout is how long a program may take over one answer.
const defaultTimeout = 30 * time.Second

const longestAnswer = 64 << 20

// Command returns the PROGRAM of a policy named exec:PROGRAM, and whether the name has that form.
func Command(name string) (command string, isPlugin bool) { return strings.CutPrefix(name, "exec:") }

// Options shape a conversation.
type Options struct {
	Role    string        // What the program is asked to be: scheduler, broker or placement.
	Timeout time.Duration // For each answer. Zero is 30 seconds.
	Stderr  *os.File      // For the program's own messages. Nil is this process's standard error.
}

// Program is a running plug-in. Views and decisions go through encoding/json.
type Program[View, Decision any] struct {
	name    string
	timeout time.Duration
	process *process
	answers *bufio.Scanner
	failure error
}

var _ sim.Policy[int, int] = (*Program[int, int])(nil)

type greeting struct {
	Protocol int    `json:"protocol"`
	Role     string `json:"role"`
}

// Start runs a program and greets it. The command is a path, or a program and its arguments
// parted by spaces; no shell reads it. The program is killed when the context ends.
func Start[View, Decision any](ctx context.Context, command string, options Options) (*Program[View, Decision], error) {
	p := &Program[View, Decision]{name: options.Role + " exec:" + command, timeout: cmp.Or(options.Timeout, defaultTimeout)}
	var err error
	if p.process, err = startProcess(ctx, command, cmp.Or(options.Stderr, os.Stderr)); err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	p.answers = bufio.NewScanner(p.process.output)
	p.answers.Buffer(nil, longestAnswer)
	if err := p.greet(options.Role); err != nil {
		return nil, p.fail(err)
	}
	return p, nil
}

func (p *Program[View, Decision]) greet(role string) error {
	line, err := p.ask(greeting{protocolVersion, role})
	if err != nil {
		return err
	}
	var answer greeting
	switch err := json.Unmarshal(line, &answer); {
	case err != nil || answer.Protocol == 0:
		return fmt.Errorf(`answered the greeting with %.80q instead of {"protocol":%d}`, line, protocolVersion)
	case answer.Protocol != protocolVersion:
		return fmt.Errorf("speaks protocol %d, and this jobtrace speaks %d", answer.Protocol, protocolVersion)
	case answer.Role != "" && answer.Role != role:
		return fmt.Errorf("says that its role is %.40q", answer.Role)
	}
	return nil
}

// Decide sends a view and reads the decisions. After an error the program is gone.
func (p *Program[View, Decision]) Decide(view View) ([]Decision, error) {
	if p.failure != nil {
		return nil, p.failure
	}
	line, err := p.ask(view)
	if err != nil {
		return nil, p.fail(err)
	}
	decisions, err := parseDecisions[Decision](line)
	if err != nil {
		return nil, p.fail(fmt.Errorf("answered %.80q: %w", line, err))
	}
	return decisions, nil
}

func parseDecisions[Decision any](line []byte) (decisions []Decision, err error) {
	line = bytes.TrimSpace(line)
	if !bytes.HasPrefix(line, []byte("[")) || !json.Valid(line) {
		return nil, errors.New("an answer is a JSON list of decisions on one line, such as []")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&decisions); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a decision"), mismatch.Value)
		}
		return nil, errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	return decisions, nil
}

// ask sends one line and returns the one that answers it.
func (p *Program[View, Decision]) ask(message any) ([]byte, error) {
	question, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	err = p.process.setDeadline(time.Now().Add(p.timeout))
	if err == nil {
		_, err = p.process.input.Write(append(question, '\n'))
	}
	// A program that has gone may have left an answer that says more than the failed write.
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		if p.answers.Scan() && p.answers.Err() == nil {
			return p.answers.Bytes(), nil
		}
		err = cmp.Or(p.answers.Err(), io.EOF)
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, fmt.Errorf("gave no answer in %v; it must end each answer with a newline and flush it", p.timeout)
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errors.New("gave an answer longer than the limit of 64 MiB")
	}
	return nil, fmt.Errorf("ended without an answer (%w)", cmp.Or(p.process.stop(grace), errors.New("exit status 0")))
}

func (p *Program[View, Decision]) fail(cause error) error {
	_ = p.process.stop(0) // The cause says more than how the program ended.
	p.failure = fmt.Errorf("%s: %w", p.name, cause)
	return p.failure
}

// Close ends the program's input, gives it a moment to finish, and then kills what is left of
// it and its children. It reports a program that exits with an error by itself.
func (p *Program[View, Decision]) Close() error {
	if p.failure != nil {
		return nil
	}
	p.failure = fmt.Errorf("%s: closed", p.name)
	if err := p.process.stop(grace); err != nil && !errors.Is(err, errLingered) {
		return fmt.Errorf("%s: %w", p.name, err)
	}
	return nil
}
