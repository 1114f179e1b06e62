package replay

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func TestDependenciesTakeSlurmsIDs(t *testing.T) {
	ts := newTargets()
	live := func(record trace.Job, as slurmJob) { ts.add(&record, target{job: &job{slurm: as}}) }
	live(trace.Job{ID: 1}, slurmJob{id: 1001})
	live(trace.Job{ID: 21, ArrayID: opt.Of(2), ArrayTask: opt.Of(0)}, slurmJob{id: 1002, task: opt.Of(0)})
	live(trace.Job{ID: 2, ArrayID: opt.Of(2), ArrayTask: opt.Of(1)}, slurmJob{id: 1002, task: opt.Of(1)})
	ts.addFinished(&trace.Job{ID: 3, Outcome: trace.Outcome{State: trace.Completed}})
	ts.addFinished(&trace.Job{ID: 4, Outcome: trace.Outcome{State: trace.Failed}})
	const never = "never"
	for given, want := range map[string]string{
		"afterok:1,singleton": "afterok:1001,singleton", "after:1+10": "after:1001+10",
		"afterany:2": "afterany:1002", "afterany:2_1": "afterany:1002_1", "afterany:21": "afterany:1002_0",
		"afterok:99:1": "afterok:1001", "afterok:3": "", "afternotok:4": "", "afterany:4": "",
		"afterok:4:1": never, "afternotok:3": never, "afterok:4?afternotok:3": never,
		"afterok:4?afterok:1": "afterok:1001", "afterok:3?afterok:1": "",
	} {
		dependency, err := depend.Parse(given)
		rewritten, possible, _ := ts.rewrite(dependency)
		got := rewritten.String()
		if !possible {
			got = never
		}
		if got != want || err != nil {
			t.Errorf("%s becomes %q, want %q (%v)", given, got, want, err)
		}
	}
}

func TestAnArrayIsSpelledInRanges(t *testing.T) {
	var batch []*job
	for _, task := range []int64{7, 0, 2, 1, 9, 10} {
		batch = append(batch, &job{Ticket: &sim.Ticket{Job: trace.Job{ArrayTask: opt.Of(task), ArrayLimit: opt.Of(2)}}})
	}
	if got := arrayOf(batch); got != "0-2,7,9-10%2" {
		t.Errorf("got %s", got)
	}
}

const controllerLines = `[2025-03-03T07:54:30.304] slurmctld version 22.05.8 started on cluster lab
[2025-03-03T07:55:00.237] Running as primary controller
[2025-03-03T08:00:20.221] sched: Allocate JobId=1001 NodeList=n[1-2] #CPUs=16 Partition=batch
[2025-03-03T08:01:00.900] sched/backfill: _start_job: Started JobId=1002_3(1005) in short on n4
`

func TestALostStartComesFromTheLog(t *testing.T) {
	log, err := parseLog(strings.NewReader(controllerLines), 0)
	if err != nil || log.boot != 1740988500 {
		t.Fatalf("got %+v, %v", log, err)
	}
	var main, task trace.Outcome
	if !log.restoreStart(1001, &main) || main.Start != opt.Of(1740988820) || main.Nodelist != "n[1-2]" || main.Alloc.CPUs != opt.Of(16) {
		t.Errorf("job 1001 has %+v", main)
	}
	if !log.restoreStart(1005, &task) || task.Start != opt.Of(1740988860) || task.Alloc.Partition != "short" || !task.Backfilled {
		t.Errorf("job 1005 has %+v", task)
	}
	cancelledAfterRequeue := trace.Outcome{Attempts: []trace.Attempt{{Start: 1740988820, End: 1740988900}}}
	if log.restoreStart(1001, &main) || log.restoreStart(1002, new(trace.Outcome)) || log.restoreStart(1001, &cancelledAfterRequeue) {
		t.Error("a start that was not lost is restored")
	}
}

func TestANodeThatFailsOutsideThePlanSpoilsTheRun(t *testing.T) {
	_, err := parseLog(strings.NewReader(controllerLines+"[2025-03-03T09:00:00.000] error: Nodes n3 not responding, setting DOWN\n"), 0)
	if !errors.Is(err, ErrBehind) {
		t.Errorf("got %v", err)
	}
}

func TestANodeThatIsSlowToAnswerIsLag(t *testing.T) {
	const resume = "[2025-03-03T09:00:00.000] update_node: node n3 state set to IDLE\n"
	for lines, want := range map[string]int64{
		"[2025-03-03T09:00:00.000] Node n3 now responding\n":                                             0,
		resume + "[2025-03-03T09:04:10.000] Node n3 now responding\n":                                    250,
		"[2025-03-03T09:00:00.000] cleanup_completing: JobId=1001 completion process took 278 seconds\n": 278,
	} {
		if log, err := parseLog(strings.NewReader(controllerLines+lines), 0); err != nil || log.stall != want {
			t.Errorf("%sgives %+v, %v; want a stall of %d", lines, log, err, want)
		}
	}
}

func FuzzParseLog(f *testing.F) {
	f.Add(controllerLines)
	f.Fuzz(func(t *testing.T, text string) {
		if log, err := parseLog(strings.NewReader(text), 0); err == nil && len(log.starts) > strings.Count(text, "JobId=") {
			t.Errorf("%q gives %d starts", text, len(log.starts))
		}
	})
}

func TestSuspendedTimeIsNotWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		signals := make(chan os.Signal)
		go func() {
			time.Sleep(3 * time.Second)
			signals <- syscall.SIGTSTP
			time.Sleep(20 * time.Second)
			signals <- syscall.SIGCONT
		}()
		began := time.Now()
		work(10*time.Second, signals)
		if time.Since(began) != 30*time.Second {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}
