package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// Socket is the path of a keeper's socket.
type Socket string

// Command is a program to run inside.
type Command struct {
	Args []string // The first is the program's full path.
	Env  []string
	Dir  string
	ID   int // Of both its user and its group.

	Stdin          io.Reader `json:"-"` // Nil streams are /dev/null.
	Stdout, Stderr io.Writer `json:"-"`
}

// ExitError is the status of a command that failed: 128 plus the number, if by a signal.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// reply is the keeper's only answer to a command.
type reply struct {
	Status int
	Error  string // Why it could not start.
}

// Run runs a command to its end. Cancelling the context sends it SIGTERM, and still waits.
func (s Socket) Run(ctx context.Context, command Command) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: string(s), Net: "unix"})
	if err != nil {
		return fmt.Errorf("the sandbox has ended: %w", err)
	}
	defer func() { _ = conn.Close() }()
	var streams streams
	defer streams.copying.Wait()
	if err := streams.send(conn, command); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.CloseWrite() })()
	var answer reply
	err = json.NewDecoder(conn).Decode(&answer)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("the sandbox has ended: %w", err)
	case answer.Error != "":
		return errors.New(answer.Error)
	case answer.Status != 0:
		return ExitError(answer.Status)
	}
	return nil
}

// streams turns a command's readers and writers into files that can be handed to the keeper.
type streams struct {
	opened  []*os.File
	copying sync.WaitGroup
}

func (s *streams) send(conn *net.UnixConn, command Command) error {
	defer func() {
		for _, file := range s.opened {
			_ = file.Close() // The keeper has its own copy by now.
		}
	}()
	stdin, inErr := s.input(command.Stdin)
	stdout, outErr := s.output(command.Stdout)
	stderr, errErr := stdout, error(nil)
	if command.Stderr != command.Stdout {
		stderr, errErr = s.output(command.Stderr)
	}
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return err
	}
	rights := syscall.UnixRights(int(stdin.Fd()), int(stdout.Fd()), int(stderr.Fd()))
	if _, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil); err != nil {
		return err
	}
	return json.NewEncoder(conn).Encode(command)
}

func (s *streams) input(from io.Reader) (*os.File, error) {
	if file, isFile := from.(*os.File); isFile {
		return file, nil
	}
	if from == nil {
		return s.null()
	}
	theirs, ours, err := os.Pipe()
	if err == nil {
		s.opened = append(s.opened, theirs)
		s.copying.Go(func() { pump(ours, from, ours) })
	}
	return theirs, err
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	if file, isFile := to.(*os.File); isFile {
		return file, nil
	}
	if to == nil {
		return s.null()
	}
	ours, theirs, err := os.Pipe()
	if err == nil {
		s.opened = append(s.opened, theirs)
		s.copying.Go(func() { pump(to, ours, ours) })
	}
	return theirs, err
}

// pump ignores errors: a command need not read all its input, and a closed pipe tells it of the rest.
func pump(to io.Writer, from io.Reader, pipe io.Closer) {
	_, _ = io.Copy(to, from)
	_ = pipe.Close()
}

func (s *streams) null() (*os.File, error) {
	file, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err == nil {
		s.opened = append(s.opened, file)
	}
	return file, err
}
