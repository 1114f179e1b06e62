// Package live takes a snapshot of a running Slurm cluster, as a trace that a simulation
// continues from. It reads Slurm's clients, slurmrestd, or their saved output.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// defaultTimeout is how long one call may take, unless a source says otherwise.
const defaultTimeout = time.Minute

// Source is where a cluster is read from: [Clients], [REST] or [Saved].
type Source interface {
	// read adds what the source says on a subject to what is known.
	read(ctx context.Context, subject output.Subject, known *output.Cluster) error
	// history gives a sink the ended jobs of the users, from a moment on.
	history(ctx context.Context, users []string, since int64, sink trace.Sink) error
}

var (
	// errNotOffered is the answer of a source that has nothing on a subject.
	errNotOffered = errors.New("not offered")
	errTimeout    = errors.New("no answer")
)

// Snapshot is a cluster at one moment.
type Snapshot struct {
	source  Source
	cluster *output.Cluster
	remarks *remark.Log
	taken   time.Time // By this host's clock, which need not be the cluster's.
	past    past
}

// Take reads the cluster. It makes the same few calls however long the queue is.
func Take(ctx context.Context, source Source, remarks *remark.Log) (*Snapshot, error) {
	s := &Snapshot{source: source, cluster: &output.Cluster{Zone: time.UTC, Remarks: remarks}, remarks: remarks}
	saved, isSaved := source.(*Saved)
	for _, subject := range output.Subjects {
		switch err := source.read(ctx, subject, s.cluster); {
		case err == nil, errors.Is(err, errNotOffered):
		case isSaved || ctx.Err() != nil || isEssential(subject):
			return nil, err
		default:
			remarks.Sayf("going on without the %s: %v", subject, err)
		}
	}
	if isSaved {
		if err := saved.checkQueue(s.cluster); err != nil {
			return nil, err
		}
	}
	s.taken = time.Now()
	if err := s.complete(); err != nil {
		return nil, err
	}
	return s, nil
}

// isEssential tells what the controller always has from what needs accounting, which a site may lack.
func isEssential(subject output.Subject) bool {
	return subject != output.QOS && subject != output.Associations && subject != output.Shares &&
		subject != output.Manager && subject != output.Topology && subject != output.Licenses
}

// within limits a call's time, and gives running out of it a clear error.
func within(ctx context.Context, limit time.Duration, name string, call func(context.Context) error) error {
	if limit <= 0 {
		limit = defaultTimeout
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := call(limited)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fmt.Errorf("%s: %w within %s; see that Slurm's daemons are up, or raise --timeout", name, errTimeout, limit)
	}
	return err
}

// consumer takes the output of one call, which messages call by name.
type consumer func(name string, content io.Reader) error
