package experiment

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jobtrace/jobtrace/lib/remark"
)

const (
	clientTimeout = 3 * time.Minute
	// cancelTimeout is above Slurm's default KillWait.
	cancelTimeout = 45 * time.Second
)

// array is a job array. It goes by a random name and not by its id. So it can be cancelled before sbatch has answered,
// and cancelling it days later cannot hit another job that has been given the same id.
type array struct {
	folder  folder
	name    string
	remarks *remark.Log
}

var (
	maxArraySize = regexp.MustCompile(`(?m)^MaxArraySize\s*=\s*(\d+)`)
	submittedID  = regexp.MustCompile(`(?m)^\d+`)
)

// maxTasks returns how large an array may be here, up to Slurm's default.
func maxTasks(ctx context.Context) int {
	const slurmsDefault = 1000
	config, _ := client(ctx, "scontrol", "show", "config") // If Slurm is out of reach, sbatch says so.
	if found := maxArraySize.FindStringSubmatch(config); found != nil {
		size, _ := strconv.Atoi(found[1])
		return max(min(size, slurmsDefault), 1)
	}
	return slurmsDefault
}

// submit is not interrupted, because a job could then reach the queue after its cancellation.
func (a *array) submit(args []string) (id string, err error) {
	if err := a.folder.save(a.folder.state(arrayFile), strings.NewReader(a.name)); err != nil {
		return "", err
	}
	answer, err := client(context.Background(), "sbatch", append([]string{"--parsable", "--job-name=" + a.name}, args...)...)
	if err == nil {
		return submittedID.FindString(answer), nil
	}
	if strings.Contains(err.Error(), "timed out") { // The controller may have taken it all the same.
		a.cancel()
		return "", err
	}
	return "", errors.Join(err, os.Remove(a.folder.state(arrayFile)))
}

func (a *array) selection() []string {
	return []string{"--name=" + a.name, "--user=" + strconv.Itoa(os.Getuid())}
}

// queued is a task as squeue shows it. The zero value is one that Slurm has forgotten.
type queued struct{ state, reason string }

var finalStates = []string{
	"", "BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT",
}

func (q queued) isOver() bool { return slices.Contains(finalStates, q.state) }

// queue returns the array's tasks by index.
func (a *array) queue(ctx context.Context) (map[int]queued, error) {
	text, err := client(ctx, "squeue",
		append(a.selection(), "--all", "--array", "--noheader", "--states=all", "--format=%K|%T|%r")...)
	queue := map[int]queued{}
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 3)
		if task, err := strconv.Atoi(fields[0]); err == nil && len(fields) == 3 {
			queue[task] = queued{fields[1], fields[2]}
		}
	}
	return queue, err
}

// cancel ends the array and waits for its tasks to go. If that fails, the folder goes on remembering it.
func (a *array) cancel() {
	ctx, stop := context.WithTimeout(context.Background(), cancelTimeout)
	defer stop()
	// A task that ends meanwhile makes scancel fail, so only the queue is believed.
	_, refusal := client(ctx, "scancel", append(a.selection(), "--quiet")...)
	for {
		queue, err := a.queue(ctx)
		if err == nil && !slices.ContainsFunc(slices.Collect(maps.Values(queue)), func(q queued) bool { return !q.isOver() }) {
			_ = os.Remove(a.folder.state(arrayFile)) // To cancel it twice does no harm.
			return
		}
		if err != nil || !pause(ctx, firstAsk) {
			cause := strings.ReplaceAll(errors.Join(refusal, err, ctx.Err()).Error(), "\n", "; ")
			a.remarks.Sayf("the job array may still be running (%s); end it with: scancel --name=%s", cause, a.name)
			return
		}
	}
}

// client runs one of Slurm's commands, without the user's own formats and filters, and returns what it prints.
func client(ctx context.Context, program string, args ...string) (string, error) {
	ctx, stop := context.WithTimeout(ctx, clientTimeout)
	defer stop()
	command := exec.CommandContext(ctx, program, args...)
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SQUEUE_") ||
			strings.HasPrefix(variable, "SCANCEL_") || strings.HasPrefix(variable, "SBATCH_WAIT=")
	})
	var said strings.Builder
	command.Stderr, command.WaitDelay = &said, time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Out of the reach of Ctrl-C.
	answer, err := command.Output()
	switch complaint := strings.Join(strings.Fields(said.String()), " "); {
	case err == nil:
		return string(answer), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("%s is not on PATH; a job array needs a host with Slurm's clients", program)
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s timed out", program)
	case complaint != "":
		return "", fmt.Errorf("%s failed: %.400s", program, complaint)
	}
	return "", fmt.Errorf("%s failed: %w", program, err)
}
