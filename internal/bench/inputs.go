package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// input is a file of the workspace, made when a case first needs it.
type input struct {
	file   string
	origin string // "synthetic", or a real log's name.
	write  func(w *workspace, out io.Writer) error
}

const synthetic = "synthetic"

type workspace struct {
	*options
	folder string
}

func (w *workspace) path(file string) string { return filepath.Join(w.folder, file) }

func (w *workspace) prepare(in input) error {
	file, err := os.OpenFile(w.path(in.file), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	return errors.Join(in.write(w, out), out.Flush(), file.Close())
}

// run runs a command in the workspace. Its remarks are shown only if it fails.
func (w *workspace) run(argv []string, in io.Reader, out io.Writer) (*os.ProcessState, error) {
	var remarks strings.Builder
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = w.folder
	command.Stdin = in
	command.Stdout = out
	command.Stderr = &remarks
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, &remarks)
	}
	return command.ProcessState, nil
}

// piped is the output of a pipeline, whose arguments are $1 and on.
func piped(file, origin, pipeline string, args ...string) input {
	return input{file, origin, func(w *workspace, out io.Writer) error {
		_, err := w.run(append([]string{"bash", "-o", "pipefail", "-c", pipeline, "bash"}, args...), nil, out)
		return err
	}}
}

func derived(file string, from input, command string) input {
	last := piped(file, from.origin, command+` < "$1"`, from.file)
	return input{file, from.origin, func(w *workspace, out io.Writer) error {
		if err := w.prepare(from); err != nil {
			return err
		}
		return last.write(w, out)
	}}
}

func copied(file, path string) input { return piped(file, filepath.Base(path), `cat "$1"`, path) }

func (o *options) scaled(size int) int { return max(1, int(float64(size)*o.Scale)) }

// bareLog is a jq program. It keeps what a textbook policy needs, on a flat machine, and drops the
// jobs that cannot run. Longer records would slow the baseline and flatter the ratio.
const bareLog = `foreach inputs as $record (0;
	if $record.type == "pool" then $record.cpus elif $record.type == "node" then $nodes else . end;
	. as $cpus | $record |
	if .type == "pool" or .type == "node" then {type: "pool", cpus: $cpus}
	elif .type == "trace" or .type == "end" then .
	elif .type == "job" and .duration > 0 and .tasks > 0 and .tasks <= $cpus then
		(.time_limit // .duration) as $limit |
		{type, id, user, submit, duration: ([.duration, $limit] | min), time_limit: $limit, tasks}
	else empty end)`

// flatLog is a real SWF log if there is a path, and else one from the Lublin-Feitelson model.
func flatLog(file, path string, jobs, cpus int, load float64) input {
	const pipeline = `tracebuild "${@:3}" | jq -nc --argjson nodes "$2" "$1"`
	if path != "" {
		return piped(file, filepath.Base(path), pipeline, bareLog, "0", path)
	}
	model := fmt.Sprintf("%d synth --preset lublin --nodes %[1]d --jobs %d --load %g", cpus, jobs, load)
	return piped(file, synthetic, pipeline, append([]string{bareLog}, strings.Fields(model)...)...)
}

func (o *options) log() input { return flatLog("log.jsonl", o.Log, o.scaled(250_000), 1152, 0.75) }

// deepLog offers more work than the machine can do, so that thousands of jobs wait.
func (o *options) deepLog() input {
	return flatLog("deep.jsonl", o.DeepLog, o.scaled(250_000), 8192, 1.2)
}

func (o *options) history() input {
	if o.History != "" {
		return copied("history.jsonl", o.History)
	}
	return piped("history.jsonl", synthetic, `tracebuild synth --nodes 200 --jobs "$1" --load 0.95`, fmt.Sprint(o.scaled(20_000)))
}

func (o *options) poolHistory() input {
	if o.Pool != "" {
		return copied("pool.jsonl", o.Pool)
	}
	return flatLog("pool.jsonl", "", o.scaled(60_000), 65536, 0.8)
}

func (o *options) sacct() input {
	if o.Sacct != "" {
		return copied("history.sacct", o.Sacct)
	}
	return piped("history.sacct", synthetic,
		`tracebuild synth --jobs "$1" --load 0.7 | simrun --policy easy | tracelist --format sacct`, fmt.Sprint(o.scaled(250_000)))
}

func (o *options) grid() input {
	return piped("grid.jsonl", synthetic, `tracebuild synth --preset grid --jobs "$1"`, fmt.Sprint(o.scaled(1_000_000)))
}

const payloadScript = "payload.sh"

// payload is a job of eight processes that sleep, so that nearly all the CPU time is its monitor's.
func (o *options) payload() input {
	return input{payloadScript, synthetic, func(_ *workspace, out io.Writer) error {
		_, err := fmt.Fprintf(out, "for i in 1 2 3 4 5 6 7 8; do sleep %d & done; wait\n", o.scaled(120))
		return err
	}}
}
