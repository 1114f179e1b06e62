package trace

import (
	"errors"
	"fmt"
	"iter"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Resize is a running job's own change to its count of nodes. No scheduler knows of it beforehand.
type Resize struct {
	After int64 `json:"after" unit:"span"` // The seconds that it has run by then.
	Nodes int64 `json:"nodes" unit:"count"`
	Extra opt.Extra
}

// Resized is what a run held from one of its resizes on.
type Resized struct {
	Time     int64  `json:"time" unit:"time"`
	Nodelist string `json:"nodelist"`
	Alloc    Alloc  `json:"alloc"`
	Extra    opt.Extra
}

// Sizes yields a run in parts that each have one allocation: just the run, unless it was resized.
// The parts share the suspended time by their lengths, and all but the last are in state Resizing.
func (a Attempt) Sizes() iter.Seq[Attempt] {
	return func(yield func(Attempt) bool) {
		rest := a
		rest.Resized = nil
		for _, next := range a.Resized {
			part := rest
			part.End, part.State = max(rest.Start, min(next.Time, rest.End)), Resizing
			if suspended := rest.Suspended.Or(0); suspended > 0 && rest.End > rest.Start {
				share := int64(float64(suspended) * float64(part.End-part.Start) / float64(rest.End-rest.Start))
				part.Suspended, rest.Suspended = opt.Positive(share), opt.Positive(suspended-share)
			}
			if !yield(part) {
				return
			}
			rest.Start, rest.Nodelist, rest.Alloc = part.End, next.Nodelist, next.Alloc
		}
		yield(rest)
	}
}

func checkResizes(job *Job) error {
	var latest int64
	for _, resize := range job.Resizes {
		if resize.Nodes == 0 {
			return errors.New("resizes: a running job keeps at least one node")
		}
		if resize.After < latest {
			return fmt.Errorf("resizes: %d is out of order, after %d", resize.After, latest)
		}
		latest = resize.After
	}
	return nil
}
