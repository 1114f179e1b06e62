package replay

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// A job is logged as JobId=12, or with its own id last as JobId=10_2(12) or JobId=11+1(12).
const loggedJob = `JobId=(?:[0-9_+]+\()?(\d+)\)?`

var (
	mainStart     = regexp.MustCompile(`sched: Allocate ` + loggedJob + ` NodeList=(\S+) #CPUs=(\d+) Partition=(\S+)`)
	backfillStart = regexp.MustCompile(`Started ` + loggedJob + ` in (\S+) on (\S+)`)
	// started matches the last steps of a start, which takes a while on a fast clock. The timers begin after them.
	started = regexp.MustCompile(`\] (Running as primary controller|No parameter for mcs plugin)`)
	// Slurm starts nothing on a node until it has cleaned up after its job, or has answered after being put in service.
	slowCleanUp = regexp.MustCompile(loggedJob + ` completion process took (\d+) seconds`)
	resumed     = regexp.MustCompile(`update_node: node (\S+) state set to (?:IDLE|ALLOCATED|MIXED)`)
	answered    = regexp.MustCompile(`Node (\S+) now responding`)
	// unplanned matches what slurmctld does to a node that has not kept up with it.
	unplanned = regexp.MustCompile(`unexpectedly rebooted|slurmd error running|Kill task failed|not responding, setting DOWN|Batch JobId=\S+ missing from`)
)

// controllerLog is what slurmctld's log says, on the lab's clock.
type controllerLog struct {
	boot       int64
	epilogTime int64                   // How long a node's clean-up should take.
	starts     map[int64]trace.Outcome // Each job's last.
	// stall is the longest that a node kept the controller waiting, and stalled says what it waited for.
	stall     int64
	stalled   string
	resumedAt map[string]int64
}

func (l *controllerLog) noteStalls(line string, at int64) {
	note := func(seconds int64, what string) {
		if seconds > l.stall {
			l.stall, l.stalled = seconds, what
		}
	}
	if match := slowCleanUp.FindStringSubmatch(line); match != nil {
		note(number(match[2])-l.epilogTime, "the clean-up after Slurm's job "+match[1])
	} else if match := resumed.FindStringSubmatch(line); match != nil {
		l.resumedAt[match[1]] = at
	} else if match := answered.FindStringSubmatch(line); match != nil && l.resumedAt[match[1]] > 0 {
		note(at-l.resumedAt[match[1]], "the return of node "+match[1])
		delete(l.resumedAt, match[1])
	}
}

func (p *player) readLog() (*controllerLog, error) {
	file, err := p.lab.Log("slurmctld")
	if err != nil {
		return nil, err
	}
	log, err := parseLog(file, cmp.Or(p.given.Settings, new(cluster.Settings)).EpilogTime.Or(0))
	return log, errors.Join(err, file.Close())
}

func parseLog(r io.Reader, epilogTime int64) (*controllerLog, error) {
	log := &controllerLog{epilogTime: epilogTime, starts: map[int64]trace.Outcome{}, resumedAt: map[string]int64{}}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		const layout = "[2006-01-02T15:04:05"
		line := lines.Text()
		at, err := time.Parse(layout, line[:min(len(line), len(layout))])
		if err != nil {
			continue // The rest of a message of several lines.
		}
		if unplanned.MatchString(line) && !strings.Contains(line, "lua:") {
			return nil, fmt.Errorf("%w: slurmctld gave up on a node or a job: %.200s; lower the rate", ErrBehind, line)
		}
		if started.MatchString(line) && len(log.starts) == 0 { // A reconfiguration logs the same.
			log.boot = at.Unix()
		}
		log.noteStalls(line, at.Unix())
		start := trace.Outcome{Start: opt.Of(at.Unix())}
		if match := mainStart.FindStringSubmatch(line); match != nil {
			start.Nodelist = match[2]
			start.Alloc.CPUs = opt.Positive(number(match[3]))
			start.Alloc.Partition = match[4]
			log.starts[number(match[1])] = start
		} else if match := backfillStart.FindStringSubmatch(line); match != nil {
			start.Nodelist, start.Alloc.Partition, start.Backfilled = match[3], match[2], true
			log.starts[number(match[1])] = start
		}
	}
	return log, lines.Err()
}

func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // A bad number gives 0, which is no job's id.
	return n
}

// restoreStart fills in a start that accounting has lost, as it does on a very fast clock, and reports whether it did.
func (l *controllerLog) restoreStart(id int64, o *trace.Outcome) bool {
	logged, ran := l.starts[id]
	if last := len(o.Attempts) - 1; !ran || o.Nodelist != "" || last >= 0 && logged.Start.Or(0) <= o.Attempts[last].End {
		return false
	}
	logged.Alloc.Nodes = opt.Positive(countHosts(logged.Nodelist))
	o.Start = logged.Start
	o.Nodelist = logged.Nodelist
	o.Alloc = logged.Alloc
	o.Backfilled = logged.Backfilled
	return true
}
