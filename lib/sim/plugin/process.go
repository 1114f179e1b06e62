package plugin

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// grace is how long a program has to exit once its input is closed.
const grace = 2 * time.Second

var errLingered = errors.New("it did not exit, and was killed")

// process is a program in a process group of its own, so that its children end with it.
type process struct {
	input, output *os.File
	kill          context.CancelFunc
	exited        chan struct{}
	status        error // Valid once exited is closed.
}

func startProcess(ctx context.Context, command string, stderr *os.File) (*process, error) {
	words := strings.Fields(command)
	if info, err := os.Stat(command); err == nil && !info.IsDir() {
		words = []string{command}
		if !strings.Contains(command, "/") {
			words[0] = "./" + command
		}
	}
	if len(words) == 0 {
		return nil, errors.New("no program is named; try exec:./my-policy")
	}
	theirInput, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeAll(theirInput)
	output, theirOutput, err := os.Pipe()
	if err != nil {
		closeAll(input)
		return nil, err
	}
	defer closeAll(theirOutput)

	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdin = theirInput
	cmd.Stdout = theirOutput
	cmd.Stderr = stderr
	cmd.SysProcAttr = ownGroup()
	if err := cmd.Start(); err != nil {
		kill()
		closeAll(input, output)
		return nil, errors.New("cannot be started: " + strings.TrimPrefix(strings.TrimPrefix(err.Error(), "fork/exec "),
			"exec: "))
	}
	p := &process{input: input, output: output, kill: kill, exited: make(chan struct{})}
	go func() {
		p.status = cmd.Wait()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It fails where no child is left.
		close(p.exited)
	}()
	return p, nil
}

func (p *process) setDeadline(deadline time.Time) error {
	return errors.Join(p.input.SetWriteDeadline(deadline), p.output.SetReadDeadline(deadline))
}

// stop closes the program's input, kills it if it does not exit in time, and returns how it ended.
func (p *process) stop(patience time.Duration) error {
	closeAll(p.input)
	defer closeAll(p.output)
	defer p.kill()
	select {
	case <-p.exited:
		return p.status
	case <-time.After(patience):
		p.kill()
		<-p.exited
		return errLingered
	}
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // A pipe holds nothing back, so nothing can be lost.
	}
}
