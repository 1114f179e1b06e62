// Package lab runs the Slurm that is installed, unmodified, on emulated nodes and a fast clock.
//
// A lab is MariaDB, slurmdbd, slurmctld and one slurmd per node, sealed off in namespaces of
// their own. They have no network but a loopback, and see none of the host's files but its
// programs and libraries, so they cannot reach a real Slurm on the same host. A lab lives in
// memory and ends with the process that started it. It needs Linux, but not root.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/replay/internal/sandbox"
)

// Limits of a lab.
const (
	MaxNodes = 1000
	MaxRate  = 1000
)

// ErrUnavailable is in the error of a host that cannot run a lab: a program is missing, or namespaces are forbidden.
var ErrUnavailable = errors.New("real Slurm cannot run here")

// Options describe a lab.
type Options struct {
	// Machine must have nodes. If it has no partitions, it gets one that holds all nodes.
	Machine *cluster.Machine
	// Site adds what a machine does not describe.
	Site Site
	// Users are those who can run commands, beside root and the users of the machine's associations.
	Users []string
	// Groups are each user's Unix groups. One who is not named here is in every group that a partition allows.
	Groups map[string]cluster.Words
	// Rate is the lab's seconds per real second. 0 is 1.
	Rate int
	// Start is the lab's time when slurmctld is started. 0 is the time of day.
	Start int64
	// Share lists host folders that are visible and writable inside, at the same paths.
	Share []string
	// Nice is the daemons' niceness, where the system allows it.
	Nice int
	// KeepLogs names a folder into which the logs and the configuration are copied at the end.
	KeepLogs string
	Remarks  *remark.Log
}

// Lab is a running cluster. It is safe for concurrent use.
type Lab struct {
	options      Options
	programs     programs
	box          *sandbox.Sandbox
	users        map[string]int
	clock        clock
	setup        *setup
	version      string
	reconfigured bool
	// alive is cancelled, with the cause, when a daemon dies or the lab is closed.
	alive   context.Context
	fail    context.CancelCauseFunc
	daemons sync.WaitGroup
	closing sync.Once
}

// Start returns a lab whose nodes have all registered. Close it.
func Start(ctx context.Context, options Options) (*Lab, error) {
	if options.Rate == 0 {
		options.Rate = 1
	}
	if options.Rate < 1 || options.Rate > MaxRate {
		return nil, fmt.Errorf("the clock's rate is %d; it must be from 1 to %d", options.Rate, MaxRate)
	}
	setup, err := configure(options)
	if err != nil {
		return nil, err
	}
	l := &Lab{options: options, setup: setup}
	if l.users, err = numberUsers(options); err != nil {
		return nil, err
	}
	if l.programs, err = findPrograms(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	l.box, err = sandbox.Start(sandbox.Spec{
		Hostname: hostname,
		ReadOnly: l.programs.folders(),
		Writable: options.Share,
		Nice:     options.Nice,
	})
	if errors.Is(err, sandbox.ErrForbidden) {
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if err != nil {
		return nil, err
	}
	l.alive, l.fail = context.WithCancelCause(context.Background())
	if err := l.boot(ctx, setup); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close ends every process of the lab, and with them its files.
func (l *Lab) Close() (err error) {
	l.closing.Do(func() {
		if l.options.KeepLogs != "" {
			err = errors.Join(l.keepConfiguration(), l.keep(logFolder))
		}
		l.fail(errors.New("the lab is closed"))
		l.box.Close()
		l.daemons.Wait()
	})
	return err
}

// Err says why the lab no longer works, if it does not.
func (l *Lab) Err() error { return context.Cause(l.alive) }

// Machine returns the machine as Slurm has it, which must not be changed.
func (l *Lab) Machine() *cluster.Machine { return l.setup.machine }

// Version returns that of the installed Slurm, such as 22.05.8.
func (l *Lab) Version() string { return l.version }

// DSN returns the address of the accounting database, for a program outside the lab.
func (l *Lab) DSN() string { return "root@unix(" + l.box.Path(databaseSocket) + ")/" + databaseName }

// Conf returns the path of slurm.conf, for a program outside the lab.
func (l *Lab) Conf() string { return l.box.Path(confFile) }

// Log opens a daemon's log, such as that of slurmctld.
func (l *Lab) Log(daemon string) (fs.File, error) { return l.box.Files.Open("." + logFile(daemon)) }

// WriteFile makes a file inside the lab, for all to read and run.
func (l *Lab) WriteFile(path string, data []byte) error { return l.box.WriteFile(path, data, 0o755) }
