package experiment

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
)

// The folder is looked at often. The controller is asked less and less, since others need it too.
const (
	lookInterval = 250 * time.Millisecond
	firstAsk     = time.Second
	slowestAsk   = 30 * time.Second
	// fileLag is how long after its task's end a report may take to show on a shared file system.
	fileLag = 5 * time.Second
	// squeueTimeout is how long squeue may go on failing, as while a controller restarts.
	squeueTimeout = 15 * time.Minute
)

// Slurm runs the workers as one job array. The nodes must see the worker's program, the experiment's
// folder and the current one at the same paths. A temporary folder is made in the current one.
type Slurm struct {
	Parallel int      // The most tasks at a time. 0 leaves that to Slurm.
	Sbatch   []string // More arguments for sbatch, such as --partition=short.
}

// reservedOptions would break the hold that an experiment has on its array.
var reservedOptions = []string{
	"-a", "--array", "-J", "--job-name", "-M", "--cluster", "--clusters", "-W", "--wait", "--wrap", "--test-only",
}

// Validate reports an argument for sbatch that cannot be passed on.
func (s Slurm) Validate() error {
	for _, argument := range s.Sbatch {
		name, _, _ := strings.Cut(argument, "=")
		if !strings.HasPrefix(name, "-") || strings.Trim(name, "-") == "" {
			return fmt.Errorf("%.80q is not an option of sbatch; try --partition=short", argument)
		}
		if name[1] != '-' {
			name = name[:2]
		}
		if slices.Contains(reservedOptions, name) {
			return fmt.Errorf("%s would keep the sweep from following its job array", name)
		}
	}
	return nil
}

func (Slurm) scratch() string { return "." }

func (s Slurm) execute(ctx context.Context, w work) error {
	if err := s.Validate(); err != nil {
		return err
	}
	a := &array{folder: w.folder, name: "simrun-" + strings.ToLower(rand.Text()[:12]), remarks: w.remarks}
	tasks := make([][]int, min(len(w.numbers), maxTasks(ctx)))
	for i, number := range w.numbers {
		tasks[i%len(tasks)] = append(tasks[i%len(tasks)], number)
	}
	if err := w.folder.save(w.folder.scratch(scriptFile), strings.NewReader(script(tasks))); err != nil {
		return err
	}
	indices := fmt.Sprint("--array=0-", len(tasks)-1)
	if s.Parallel > 0 {
		indices += fmt.Sprint("%", s.Parallel)
	}
	id, err := a.submit(slices.Concat([]string{"--ntasks=1", "--output=/dev/null"}, s.Sbatch,
		[]string{indices, w.folder.scratch(scriptFile), w.folder.path}, w.worker))
	if err != nil {
		return err
	}
	w.remarks.Sayf("submitted %s as job array %s", remark.Plural(int64(len(w.numbers)), "run"), id)
	watcher := &watcher{work: w, array: a, tasks: tasks, gone: map[int]departure{}}
	if err := watcher.follow(ctx); err != nil {
		a.cancel()
		return err
	}
	return os.Remove(w.folder.state(arrayFile))
}

// script returns the array's batch script. It holds only numbers: paths reach it as arguments.
func script(tasks [][]int) string {
	var text strings.Builder
	text.WriteString("#!/bin/sh\nfolder=$1\nshift\ncase $SLURM_ARRAY_TASK_ID in\n")
	for task, numbers := range tasks {
		fmt.Fprintf(&text, "%d) runs='%s' ;;\n", task, strings.Trim(fmt.Sprint(numbers), "[]"))
	}
	fmt.Fprintf(&text, `esac
for run in $runs; do
	"$@" "$run" "$folder" </dev/null >"$folder/%s/%s/$run.log" 2>&1
done
`, stateFolder, scratchFolder)
	return text.String()
}

// watcher follows an array until each of its runs has a report, or has lost its task.
type watcher struct {
	work
	array *array
	tasks [][]int // The runs that each task still owes.
	gone  map[int]departure
}

// departure is when a task was first seen to be over, and in what state.
type departure struct {
	at    time.Time
	state string
}

func (w *watcher) follow(ctx context.Context) error {
	asked, answered, interval := time.Now(), time.Now(), firstAsk
	for pause(ctx, lookInterval) {
		if done, err := w.look(); done || err != nil {
			return err
		}
		if time.Since(asked) < interval {
			continue
		}
		switch err := w.ask(ctx); {
		case err == nil:
			answered = time.Now()
		case time.Since(answered) > squeueTimeout:
			return err
		case ctx.Err() == nil:
			w.remarks.Sayf("%v; going on", err)
		}
		asked, interval = time.Now(), min(interval*5/4, slowestAsk)
	}
	return ctx.Err()
}

// look passes on the runs that have ended, and reports whether all have.
func (w *watcher) look() (done bool, err error) {
	// Listing the folder, unlike looking for a file, gets past what an NFS client remembers.
	entries, err := os.ReadDir(w.folder.state(""))
	present := map[string]bool{}
	for _, entry := range entries {
		present[entry.Name()] = true
	}
	done = true
	for task := range w.tasks {
		departure, gone := w.gone[task]
		w.tasks[task] = slices.DeleteFunc(w.tasks[task], func(number int) bool {
			ended := present[filepath.Base(w.folder.report(number))] || gone && time.Since(departure.at) > fileLag
			if ended {
				_, noLog := os.Stat(w.folder.log(number))
				w.ended <- ending{number, lossOf(departure.state, noLog == nil)}
			}
			return ended
		})
		done = done && len(w.tasks[task]) == 0
	}
	return done, err
}

// lossOf says why a run has no report, given its task's last state and whether it began a log.
func lossOf(state string, began bool) string {
	loss := "its task ended as " + state + " without a result"
	if state == "" {
		loss = "its task left Slurm's queue without a result"
	}
	if !began && (state == "" || state == "FAILED") {
		loss += "; its node must see the folder at the same path"
	}
	return loss
}

// ordinaryReasons are those for which a task waits without anything being wrong.
var ordinaryReasons = []string{"", "None", "Priority", "Resources", "JobArrayTaskLimit", "BeginTime"}

func (w *watcher) ask(ctx context.Context) error {
	queue, err := w.array.queue(ctx)
	if err != nil {
		return err
	}
	for task := range w.tasks {
		entry := queue[task]
		if entry.state == "PENDING" && !slices.Contains(ordinaryReasons, entry.reason) {
			w.remarks.Sayf("the job array waits: %s", entry.reason)
		}
		if entry.isOver() {
			w.gone[task] = cmp.Or(w.gone[task], departure{time.Now(), entry.state})
		} else {
			delete(w.gone, task) // It was requeued.
		}
	}
	return nil
}
