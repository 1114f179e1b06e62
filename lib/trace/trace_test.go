package trace

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
)

func init() { testenv.SeedRapid() }

func TestEachSorted(t *testing.T) {
	const (
		pool     = `{"type":"pool","cpus":1}` + "\n"
		note     = `{"type":"x_note"}` + "\n" // Without a time, it stays behind the record before it.
		event    = `{"type":"node_event","time":5,"nodes":"n","state":"up"}` + "\n"
		standing = `{"type":"reservation","start":99,"end":99}` + "\n"
	)
	got, err := written(func(w *Writer) error {
		return EachSorted(readerOf(header+job1+note+event+job2+pool+standing+end+job2), func(t *Trace) error { return t.WriteAll(w) })
	})
	if want := sorted + pool + standing + event + job2 + job1 + note + end + sorted + job2 + end; got != want || err != nil {
		t.Errorf("got (%v)\n%swant\n%s", err, got, want)
	}
}

func TestEachReadsWhatIsLeft(t *testing.T) {
	err := Each(readerOf(header+job1+job2), func(*Trace) error { return nil })
	if _, is := errors.AsType[*IncompleteError](err); !is {
		t.Errorf("a cut behind the part that was read gave %v", err)
	}
}

func TestPreview(t *testing.T) {
	got, err := written(func(w *Writer) error {
		return Each(readerOf(header+job1+job2+end), func(t *Trace) error {
			return errors.Join(t.Preview(func(record Record) error { record.(*Job).Submit++; return nil }), t.WriteAll(w))
		})
	})
	if want := strings.NewReplacer("10", "11", "5", "6").Replace(header + job1 + job2 + end); got != want || err != nil {
		t.Errorf("got (%v)\n%s", err, got)
	}
}

func TestSpoolKeepsOriginsOnDisk(t *testing.T) {
	var spool Spool
	defer spool.Close()
	spool.sorter.Budget = 100
	for id := range int64(20) {
		if err := spool.Add(-id, &Job{ID: id, Origin: Origin{fmt.Sprint("file", id%3), id + 1}}); err != nil {
			t.Fatal(err)
		}
	}
	for id := int64(19); id >= 0; id-- {
		record, err := spool.Next()
		if job, _ := record.(*Job); err != nil || job.ID != id || job.Origin != (Origin{fmt.Sprint("file", id%3), id + 1}) {
			t.Fatalf("for job %d: %+v, %v", id, record, err)
		}
	}
	if _, err := spool.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestIDSetIsASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set IDSet
		plain := map[int64]bool{}
		for _, id := range rapid.SliceOf(rapid.OneOf(rapid.Int64Range(0, 200), rapid.Int64Range(0, 1<<53))).Draw(t, "ids") {
			if set.Has(id) != plain[id] || set.Add(id) == plain[id] || !set.Has(id) {
				t.Fatalf("wrong about %d", id)
			}
			plain[id] = true
		}
	})
}

func jsonOf(t *testing.T, record Record) string {
	t.Helper()
	line, err := Append(nil, record)
	if err != nil {
		t.Fatal(err)
	}
	return string(line)
}

func TestFieldsChangeNoCopy(t *testing.T) {
	original := Job{ID: 1, User: "ann", Observed: &Outcome{Start: opt.Of(5)}}
	job := original
	typed := map[string]string{"time_limit": "90m", "mem_per_cpu": "2G", "held": "yes", "cpu_seconds": "1.5", "qos": "high",
		"observed.start": "1970-01-02", "alloc.cpus": "4", "attempts": `[{"start":1,"end":2}]`}
	for _, field := range schema.Fields(&job) {
		if text, given := typed[field.Name]; given {
			if err := field.Parse(&job, text); err != nil || !field.IsSet(&job) {
				t.Errorf("%s: %v", field.Name, err)
			}
		} else if field.Name == "user" {
			field.Unset(&job)
		} else if field.Kind != schema.KindText && field.Parse(new(Job), "what") == nil {
			t.Errorf("%s took a word", field.Name)
		}
	}
	const want = `{"type":"job","id":1,"qos":"high","submit":0,"time_limit":5400,"mem_per_cpu":2048,"held":true,"cpu_seconds":1.5,` +
		`"alloc":{"cpus":4},"attempts":[{"start":1,"end":2}],"observed":{"start":86400}}`
	if got := jsonOf(t, &job); got != want || original.Observed.Start != opt.Of(5) {
		t.Errorf("got %s, and the original has %s", got, jsonOf(t, &original))
	}
}

func TestMapTimes(t *testing.T) {
	const line = `{"type":"job","id":1,"submit":%[1]d,"begin":%[1]d,"duration":7,"start":%[1]d,` +
		`"attempts":[{"start":%[1]d,"end":%[1]d}],"observed":{"end":%[1]d}}`
	original, err := new(Decoder).Decode(fmt.Appendf(nil, line, 0))
	if err != nil {
		t.Fatal(err)
	}
	moved := Clone(original)
	MapTimes(moved, func(at int64) int64 { return at + 100 })
	if jsonOf(t, moved) != fmt.Sprintf(line, 100) || jsonOf(t, original) != fmt.Sprintf(line, 0) {
		t.Errorf("got %s, and the original is %s", jsonOf(t, moved), jsonOf(t, original))
	}
}

func TestOnlyARealOutcomeBecomesObserved(t *testing.T) {
	job := Job{Outcome: Outcome{Start: opt.Of(1), Extra: opt.Extra{{Name: "x_a", JSON: "1"}}}}
	job.BeginSimulation()
	job.Start = opt.Of(2)
	job.BeginSimulation()
	if got := jsonOf(t, &job); got != `{"type":"job","id":0,"submit":0,"simulated":true,"observed":{"start":1},"x_a":1}` {
		t.Error(got)
	}
}
