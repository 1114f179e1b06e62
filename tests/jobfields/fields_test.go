// Package jobfields makes sure that a new field of a job's request is not dropped on its way from Slurm to a schedule.
package jobfields

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/lib/slurm/live"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// examples has the options of some jobs, which together use every field that sbatch can set.
// The files in testdata show the same jobs in the queue, with the ids 1, 2 and so on.
var examples = []string{
	"-J a -A phys -p gpu -q high -N2-3 -n8 --ntasks-per-node=4 -c2 --mem=4G --gres=gpu:a100:2 --gres-flags=enforce-binding -t60 --time-min=30 " +
		"-C old --prefer=new --switches=1@5 -L abc:2 --reservation=r -w n1 -x n2 --contiguous --spread-job --no-requeue --nice=5 " +
		"--exclusive -d singleton --begin=2025-03-03T09:00:00 --deadline=2025-03-04T00:00:00",
	"-J b -t60 -G h100:3 --cpus-per-gpu=4 --mem-per-gpu=2G --oversubscribe --hold",
	"-J c -t60 -N1 -n2 --gpus-per-task=1 --mincpus=6 --threads-per-core=1 --mem-per-cpu=500 --exclusive=user --tmp=1G",
	"-J d -t60 -N1 -n1 --sockets-per-node=2 --gpus-per-socket=1 --priority=7",
}

// noOptions are the fields that a scheduler may see and that sbatch has no option for, or that its caller sets.
var noOptions = strings.Fields(`id source_id user groups submit array_id array_task array_limit het_id het_offset
	queue grid held_out expected_start simulated added_by inferred inferred_wait`)

func example(t *testing.T, options string) *trace.Job {
	t.Helper()
	job := new(trace.Job)
	if _, err := sbatch.ApplySubmitLine(job, "sbatch "+options, time.UTC); err != nil {
		t.Fatal(err)
	}
	return job
}

func optionFields() []schema.Field {
	return slices.DeleteFunc(schema.Fields(&trace.Job{}), func(field schema.Field) bool {
		return strings.Contains(field.Name, ".") || trace.IsFuture(field.Name) || slices.Contains(noOptions, field.Name)
	})
}

func TestSbatchSetsEveryField(t *testing.T) {
	for _, field := range optionFields() {
		if !slices.ContainsFunc(examples, func(options string) bool { return field.IsSet(example(t, options)) }) {
			t.Errorf("%s: give it an option in lib/slurm/sbatch and use that in examples, or list it in noOptions or Job.HideFuture", field.Name)
		}
	}
}

// keeps checks that a job has all that was asked for, but for some fields.
func keeps(t *testing.T, source string, asked, got *trace.Job, but ...string) {
	t.Helper()
	for _, field := range optionFields() {
		want, _ := field.AppendJSON(nil, asked)
		have, _ := field.AppendJSON(nil, got)
		if field.IsSet(asked) && string(want) != string(have) && !slices.Contains(but, field.Name) {
			t.Errorf("%s: job %s has %s as %s, not %s", source, asked.Name, field.Name, have, want)
		}
	}
}

func TestReplaySubmitsEveryField(t *testing.T) {
	for _, options := range examples {
		asked, again := example(t, options), new(trace.Job)
		if _, err := sbatch.Apply(again, sbatch.Args(asked)); err != nil {
			t.Fatal(err)
		}
		keeps(t, "sbatch.Args", asked, again, "unmodelled")
	}
}

func TestHistoryKeepsEveryField(t *testing.T) {
	for _, options := range examples {
		asked := example(t, options)
		dump := "JobID|JobName|Submit|Elapsed|State|SubmitLine\n1|" + asked.Name + "|2025-03-03T08:00:00|0|PENDING|sbatch " + options
		var out trace.Buffer
		if err := new(sacctfile.Reader).ReadStream(strings.NewReader(dump), "dump", time.UTC, nil, &out); err != nil {
			t.Fatal(err)
		}
		keeps(t, "sacct", asked, out.Records[0].(*trace.Job))
	}
}

func TestSnapshotsKeepEveryField(t *testing.T) {
	for _, file := range []string{"testdata/scontrol.txt", "testdata/squeue.json"} {
		source, err := live.OpenSaved([]string{file}, time.UTC, nil)
		if err != nil {
			t.Fatal(err)
		}
		snapshot, err := live.Take(t.Context(), source, nil)
		var out trace.Buffer
		if err != nil || snapshot.Write(&out, live.Options{}) != nil {
			t.Fatal(file, err)
		}
		jobs := slices.DeleteFunc(out.Records, func(record trace.Record) bool { return record.RecordType() != "job" })
		for i, options := range examples {
			keeps(t, file, example(t, options), jobs[i].(*trace.Job), "fixed_priority") // Slurm does not mark such a priority.
		}
	}
}

func TestTheSimulatorReadsEveryField(t *testing.T) {
	var source []byte
	err := filepath.WalkDir("../../lib/sim", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.Contains(path, "test") {
			return err
		}
		text, err := os.ReadFile(path)
		source = append(source, text...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, declared := range reflect.VisibleFields(reflect.TypeFor[trace.Job]()) {
		name := declared.Tag.Get("json")
		isOption := slices.ContainsFunc(optionFields(), func(field schema.Field) bool { return field.Name == name })
		if isOption && !regexp.MustCompile(`\.`+declared.Name+`\b`).Match(source) {
			t.Errorf("nothing in lib/sim reads %s: model it, or have a run say that it does not", name)
		}
	}
}
