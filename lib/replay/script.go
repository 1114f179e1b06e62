package replay

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/replay/internal/sandbox"
)

// workVariable holds a span of real time, and turns this program into a job that works so long.
const workVariable = "JOBTRACE_REPLAY_WORK"

// stepLoop works through a job's steps. It takes off the milliseconds since the job's slurmstepd began, which Slurm
// counts as run time, and of which a fast clock makes seconds. Both readings are in hundredths of a second.
const stepLoop = `esac
[ -z "$SLURM_RESTART_COUNT" ] || steps=$again
read -r now _ < /proc/uptime; read -r stepd < /proc/$PPID/stat; set -- $stepd
late=$((10 * (${now%%.*}${now#*.} - ${22})))
for step in $steps; do
	ms=$((${step%%:*} - late)) late=0
	[ $ms -gt 0 ] || ms=0
	%s
	[ -z "${step#*:}" ] || {
		# Slurm 26.05 refuses NumNodes= for a running job.
		set -- $(scontrol show hostnames); kept=
		[ $# -gt ${step#*:} ] || exit
		for node; do [ $((n += 1)) -gt ${step#*:} ] || kept=$kept,$node; done
		scontrol update JobId=$SLURM_JOB_ID NodeList=${kept#,}
	} &
done
exit $code
`

// script returns the batch script of one job, or of an array's tasks. Jobs are on the real clock.
func (p *player) script(jobs []*job) string {
	if jobs[0].slurm.offset.IsSet() {
		jobs = jobs[:1]
	}
	var text strings.Builder
	text.WriteString("#!/bin/sh\ncase $SLURM_ARRAY_TASK_ID in\n")
	for _, j := range jobs {
		// What a warm start's job had done before is lost if it is requeued.
		fmt.Fprintf(&text, "%s) steps='%s' again='%s' code=%d;;\n", cmp.Or(j.slurm.task.String(), "*"),
			p.steps(j, j.doneBefore), p.steps(j, 0), exitStatus(j.ExitCode.Or(0)))
	}
	work := "sleep ${ms}e-3"
	if suspends(p.machine) {
		work = workVariable + "=${ms}ms " + sandbox.Self
	}
	fmt.Fprintf(&text, stepLoop, work)
	return text.String()
}

// steps lists what a job has left to do, each step as milliseconds of work and the nodes to shrink to afterwards.
func (p *player) steps(j *job, done int64) string {
	milliseconds := func(seconds int64) int64 { return ceil.Div(seconds*1000, int64(p.Rate)) }
	var steps string
	for _, resize := range j.Resizes {
		if done < resize.After && resize.After < j.runTime && !p.flat {
			steps += fmt.Sprintf("%d:%d ", milliseconds(resize.After-done), resize.Nodes)
			done = resize.After
		}
	}
	return steps + fmt.Sprintf("%d:", milliseconds(j.runTime-done))
}

// exitStatus keeps a failure a failure within the eight bits that a process has.
func exitStatus(code int64) uint8 {
	if code != 0 && uint8(code) == 0 {
		return 1
	}
	return uint8(code)
}

func suspends(m *cluster.Machine) bool { return m.Settings.PreemptMode.Has("GANG") }

// Where jobs can be suspended they are this program, because sleep goes on counting while it is stopped.
func init() {
	if span, err := time.ParseDuration(os.Getenv(workVariable)); err == nil {
		signals := make(chan os.Signal, 16)
		signal.Notify(signals, syscall.SIGTSTP, syscall.SIGCONT)
		work(span, signals)
		os.Exit(0)
	}
}

// work returns after a span that does not count the time from each SIGTSTP to the next SIGCONT.
func work(left time.Duration, signals <-chan os.Signal) {
	for {
		began := time.Now()
		select {
		case <-time.After(left):
			return
		case received := <-signals:
			left -= time.Since(began)
			for received != syscall.SIGCONT {
				received = <-signals
			}
		}
	}
}
