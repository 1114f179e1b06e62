package merge

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

// merged takes records one a line, unchecked, so that a trace may repeat its ids.
func merged(t rapid.TB, lines string) (records []trace.Record, text string) {
	var in, out trace.Buffer
	for line := range strings.Lines(lines) {
		record, err := new(trace.Decoder).Decode([]byte(strings.TrimSpace(line)))
		if err != nil {
			t.Fatal(err)
		}
		in.Records = append(in.Records, record)
	}
	if err := Traces(&out, &in, nil); err != nil {
		t.Fatal(err)
	}
	for _, record := range out.Records {
		line, _ := trace.Append(nil, record)
		text += strings.Replace(string(line), `"type":"job",`, "", 1) + "\n"
	}
	return out.Records, text
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ in, want string }{
		"a clash moves the whole trace": {`{"type":"trace","source":"a","from":5,"to":9}
			{"type":"pool","cpus":4}
			{"type":"qos","name":"q","priority":1}
			{"id":12,"submit":9}
			{"type":"end"}
			{"type":"trace","source":"b","from":1,"to":7}
			{"type":"pool","cpus":8}
			{"type":"qos","name":"q","priority":2}
			{"type":"qos","name":"r"}
			{"id":3,"submit":1,"dependency":"afterok:12:40"}
			{"id":12,"submit":2,"array_id":12}`, `{"type":"trace","version":1,"source":"merge","sorted":true,"from":1,"to":9}
{"type":"pool","cpus":8}
{"type":"qos","name":"q","priority":1}
{"type":"qos","name":"r"}
{"id":103,"source_id":3,"submit":1,"dependency":"afterok:112:140"}
{"id":112,"source_id":12,"submit":2,"array_id":112}
{"id":12,"submit":9}
{"type":"end"}
`},
		"without a clash references reach across": {`{"id":1,"submit":1}
			{"type":"end"}
			{"id":2,"submit":1,"dependency":"afterok:1"}`, `{"type":"trace","version":1,"sorted":true}
{"id":1,"submit":1}
{"id":2,"submit":1,"dependency":"afterok:1"}
{"type":"end"}
`},
		"a recycled array is a new array": {`{"id":1,"submit":1,"array_id":1}
			{"id":2,"submit":1,"array_id":1}
			{"id":1,"submit":9,"array_id":1}
			{"id":2,"submit":9,"array_id":1}
			{"id":3,"submit":9,"dependency":"afterok:1"}`, `{"type":"trace","version":1,"sorted":true}
{"id":1,"submit":1,"array_id":1}
{"id":2,"submit":1,"array_id":1}
{"id":4,"source_id":1,"submit":9,"array_id":4}
{"id":5,"source_id":2,"submit":9,"array_id":4}
{"id":3,"submit":9,"dependency":"afterok:4"}
{"type":"end"}
`},
	} {
		if _, got := merged(t, c.in); got != c.want {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestEachJobStillDependsOnTheSameJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines string
		wanted := map[string]string{} // Each job's target, by their names.
		for part := range rapid.IntRange(1, 3).Draw(t, "traces") {
			previousID, previous := 1000, "" // An id that no trace has.
			for i, id := range rapid.SliceOfN(rapid.IntRange(0, 12), 1, 6).Draw(t, "ids") {
				name := fmt.Sprint(part, "-", i)
				lines += fmt.Sprintf(`{"id":%d,"name":%q,"submit":%d,"dependency":"afterok:%d"}`+"\n", id, name, rapid.IntRange(0, 3).Draw(t, "submit"), previousID)
				wanted[name], previousID, previous = previous, id, name
			}
			lines += `{"type":"end"}` + "\n"
		}
		records, text := merged(t, lines)
		names, jobs := map[int64]string{}, records[1:len(records)-1]
		for _, record := range jobs {
			names[record.(*trace.Job).ID] = record.(*trace.Job).Name
		}
		for _, record := range jobs {
			job := record.(*trace.Job)
			dependency, _ := depend.Parse(job.Dependency)
			if len(names) != len(wanted) || names[dependency.Conditions[0].Target] != wanted[job.Name] {
				t.Fatalf("%s became\n%s", lines, text)
			}
		}
	})
}

func TestAnImpossibleRecordIsNamed(t *testing.T) {
	for cpus, impossible := range map[int64]bool{7: true, 8: false} {
		var said string
		merger := Merger{Remarks: remark.New(func(line string) { said = line }), NamesOveruse: true}
		run := func(id, start, end int64) *trace.Job {
			return &trace.Job{ID: id, Tasks: opt.Of(4), Outcome: trace.Outcome{Start: opt.Of(start), End: opt.Of(end)}}
		}
		records := []trace.Record{&cluster.Pool{CPUs: cpus}, run(3, 3600, 9000), run(1, 0, 3601), run(2, 50, 7200)}
		if err := errors.Join(trace.Copy(&merger, &trace.Buffer{Records: records}), merger.Finish(new(trace.Buffer))); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(said, "jobs hold 8 CPUs, and 7 exist") != impossible || said != "" && !impossible {
			t.Errorf("on %d CPUs it said %q", cpus, said)
		}
	}
}
