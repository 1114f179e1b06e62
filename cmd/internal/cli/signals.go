package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// signals ends the command on Ctrl-C without leaving unfinished files behind.
type signals struct {
	mu         sync.Mutex
	unfinished map[string]bool
	cancel     context.CancelFunc // Set once the command stops by itself.
	last       syscall.Signal
}

func watchSignals() *signals {
	s := &signals{unfinished: map[string]bool{}}
	// With this a write to a closed pipe fails instead of killing, so the command can clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	arrivals := make(chan os.Signal, 1)
	for _, ending := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(ending) { // As under nohup.
			signal.Notify(arrivals, ending)
		}
	}
	go func() {
		for arrival := range arrivals {
			s.handle(arrival.(syscall.Signal))
		}
	}()
	return s
}

func (s *signals) handle(arrival syscall.Signal) {
	s.mu.Lock()
	s.last = arrival
	if s.cancel != nil {
		s.cancel()
		s.mu.Unlock()
		return
	}
	// The lock is kept to the end, so that no other file is begun.
	for path := range s.unfinished {
		_ = os.Remove(path) // The exit status already says that the run failed.
	}
	os.Exit(exitCodeOf(arrival))
}

func (s *signals) received() syscall.Signal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// createUnfinished makes a temporary file that a signal removes.
func (s *signals) createUnfinished(folder, pattern string) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := os.CreateTemp(folder, pattern)
	if err == nil {
		s.unfinished[file.Name()] = true
	}
	return file, err
}

// Interruptible is for a command with processes or files of its own to clean up. From this
// call on, Ctrl-C cancels the context instead of ending the command.
func (e *Env) Interruptible() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	e.signals.mu.Lock()
	defer e.signals.mu.Unlock()
	earlier := e.signals.cancel
	e.signals.cancel = func() {
		cancel()
		if earlier != nil {
			earlier()
		}
	}
	return ctx
}
