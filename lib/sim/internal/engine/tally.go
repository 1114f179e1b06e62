package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/remark"
)

// Refusals that have no word in Slurm, which refuses such jobs without a record.
const (
	NoDuration         = "NoDuration"
	InvalidPartition   = "InvalidPartition"
	InvalidQOS         = "InvalidQOS"
	InvalidAccount     = "InvalidAccount"
	InvalidLicenses    = "InvalidLicenses"
	InvalidReservation = "InvalidReservation"
	QOSNotAllowed      = "QOSNotAllowed"
	AccountNotAllowed  = "AccountNotAllowed"
	GroupNotAllowed    = "GroupNotAllowed"
	DeadlineTooSoon    = "DeadlineTooSoon"
	BadConstraints     = "BadConstraints"
	TooManyJobs        = "MaxJobCount"
	ArrayTooLarge      = "MaxArraySize"
	TooMuchMemory      = "MaxMemPerLimit"
)

const deadlinePassed = "DeadLine" // Slurm's own spelling.

// remedy says how to lift what kept a job from running, in words that can be pasted.
func (e *Engine) remedy(job *Job, reason string) string {
	switch {
	case reason == NoDuration:
		return "give them one with tracedit --where 'duration == nil' --set duration=1h"
	case strings.HasPrefix(reason, "Dependency"):
		return fmt.Sprintf("free it with tracedit --where 'id == %d' --unset dependency", job.ID)
	case strings.Contains(strings.ToLower(reason), "held"):
		return "release them with tracedit --where 'held || fixed_priority == 0' --unset held --unset fixed_priority"
	case reason == deadlinePassed, reason == DeadlineTooSoon:
		return "let them wait with tracedit --unset deadline"
	case reason == BadConstraints && e.Hardware.Flat:
		return fmt.Sprintf("make room for it with --cpus %d", job.CPUs)
	case e.Remedy != nil:
		return e.Remedy(job, reason)
	}
	return ""
}

// tally counts the jobs that never ran, by cause.
type tally struct {
	ranBefore bool // An attempt of a job had ended before the warm start.
	started   int64
	causes    map[string]*cause
}

type cause struct {
	jobs, reallyRan, firstID int64
	remedy                   string // For the first job.
}

func (e *Engine) neverRan(job *Job, reason string) {
	if e.tally.causes[reason] == nil {
		e.tally.causes[reason] = &cause{}
	}
	c := e.tally.causes[reason]
	if c.jobs == 0 || job.ID < c.firstID {
		c.firstID, c.remedy = job.ID, e.remedy(job, reason)
	}
	c.jobs++
	if job.ReallyRan() {
		c.reallyRan++
	}
}

// report fails if jobs were refused for needing what the machine lacks and none at all ran: that is no schedule.
func (t *tally) report(remarks *remark.Log, stoppedEarly bool) error {
	refused := false
	for _, reason := range slices.Sorted(maps.Keys(t.causes)) {
		c := t.causes[reason]
		line := fmt.Sprintf("%s never ran (%s), such as job %d", remark.Plural(c.jobs, "job"), reason, c.firstID)
		if c.reallyRan > 0 {
			line += fmt.Sprintf("; %d of them really did", c.reallyRan)
		}
		if c.remedy != "" {
			line += ": " + c.remedy
		}
		remarks.Sayf("%s", line)
		lacking := strings.HasPrefix(reason, "Invalid") || strings.HasSuffix(reason, "NotAllowed") || reason == "BadConstraints"
		refused = refused || lacking || reason == NoDuration
	}
	if refused && t.started == 0 && !t.ranBefore && !stoppedEarly {
		return errors.New("no job could run, so there is no schedule")
	}
	return nil
}
