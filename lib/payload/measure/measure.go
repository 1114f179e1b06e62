// Package measure measures what a job's processes really use, and what a host has to spare.
// It works only on Linux, and needs no privileges.
package measure

import (
	"errors"
	"os"
	"time"

	"github.com/jobtrace/jobtrace/lib/payload/pin"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// DefaultInterval is the time between samples, once a job has run for that long.
const DefaultInterval = 30 * time.Second

// Method is a source of a job's CPU time.
type Method string

// The methods.
const (
	Auto      Method = ""          // Cgroup where one can be made, else Subreaper.
	Cgroup    Method = "cgroup"    // Misses nothing.
	Subreaper Method = "subreaper" // Without exit events, misses short-lived children of a parent that ignores SIGCHLD.
	Proc      Method = "proc"      // For Attach. Misses orphans that it never saw, and the last moments.
)

// Options say how to watch a job.
type Options struct {
	JobID    int64 // 0 for the pid.
	Cores    int64 // That the job was given; at least 1.
	Interval time.Duration
	// NoExitEvents spares each fork the cost of exit events, and leaves short-lived processes unnamed.
	NoExitEvents bool
	Confine      *Confinement
	Remarks      *remark.Log
}

// Confinement says when and how a job that overuses is pinned.
type Confinement struct {
	Grace  time.Duration // With none, the job is pinned from its start.
	Layout pin.Layout
	Seed   int64
}

// Command is a program to run. It inherits the environment and every open file but standard output.
type Command struct {
	Args   []string
	Stdout *os.File
	Method Method
	// Linger is how long processes may outlive the command before they are ended.
	Linger time.Duration
}

// ErrCannotStart is wrapped, beside its cause, by the error for a command that never ran.
var ErrCannotStart = errors.New("cannot run")

// Host says how to sample this host.
type Host struct {
	Name     string
	Interval time.Duration
	Count    int64 // 0 goes on until it is stopped.
}
