//go:build !linux

package measure

import (
	"context"
	"errors"

	"github.com/jobtrace/jobtrace/lib/trace"
)

var errNotLinux = errors.New("measuring needs Linux's /proc; traces measured there can be read anywhere")

// Run fails: it needs Linux.
func Run(Command, Options, trace.Sink) (status int, err error) { return 0, errNotLinux }

// Attach fails: it needs Linux.
func Attach(context.Context, int, Options, trace.Sink) error { return errNotLinux }

// Record fails: it needs Linux.
func (Host) Record(context.Context, trace.Sink) error { return errNotLinux }
