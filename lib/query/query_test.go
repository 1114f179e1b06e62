package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var inUTC = query.Scope{Zone: time.UTC}

// The job was submitted on Monday 3 March 2025 at 08:00 UTC.
const sampleJob = `{"id":7,"user":"ana","partition":"a,gpu","submit":1740988800,"duration":600,"time_limit":7200,` +
	`"nodes":2,"tasks":6,"gres":"gpu:a100:2","mem_per_node":4096,"start":1740989100,"end":1740989700,"state":"COMPLETED",` +
	`"alloc":{"cpus":8},"observed":{"start":1740988900,"end":1740988905},"x_n":3,"x_s":"a\"b","x_o":{"k":[1,2]},"site_tag":"t"}`

func decode(t testing.TB, line string) trace.Record {
	t.Helper()
	record, err := new(trace.Decoder).Decode([]byte(line))
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func TestValues(t *testing.T) {
	job := decode(t, sampleJob)
	for source, want := range map[string]string{
		"wait": "00:05:00", "run_time": "00:10:00", "turnaround": "00:15:00", "slowdown": "1.50", "cpus": "8",
		"requested_cpus": "6", "cpu_hours": "1.33", "gpu_count": "4", "size_class": "5-16", "duration_class": "10m-1h",
		"day": "2025-03-03", "week": "2025-W10", "weekday": "Mon", "hour": "8", "month": "2025-03", "limit_used": "0.0833",
		"observed.wait": "00:01:40", "observed.slowdown": "21", "observed.bounded_slowdown": "10.50", "observed.cpus": "6",
		"wait_change": "00:03:20", "alloc.cpus": "8", "submit + 1h30m": "2025-03-03T09:30:00", "end - start": "00:10:00",
		"mem_per_node * 2": "8G", "wait / 1m": "5", "-wait": "-00:05:00", "begin": "", "begin + 1": "", "1 / 0": "",
		"begin ?? submit": "2025-03-03T08:00:00", "min(time_min, 1h, duration)": "00:10:00", "log2(cpus)": "3",
		"nodes > 1 ? 1h : 60": "01:00:00", `user + "_" + account`: "ana_", "x_n * 2": "6", "x_n + x_n": "6", "x_s": `a"b`,
		"x_o.k[1]": "2", "x_none.k": "", `field("site_tag")`: "t", "upper(user)": "ANA", "upper(account)": "",
		"string(id)": "7", "int(wait / 2m)": "2", "let n = tasks; n * n": "36", "len(split(partition, ','))": "2",
		"any([1, 7], # == id)": "true", "int(sqrt(alloc.cpus * 2))": "4", `"2h 4G"`: "2h 4G", "1e3": "1000", "type": "job",
	} {
		e, err := inUTC.Compile(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		if got, err := e.Value(job); err != nil || got.Readable(time.UTC) != want {
			t.Errorf("%s = %q, %v; want %q", source, got.Readable(time.UTC), err, want)
		}
	}
}

func TestDerivedFieldsAgreeWithTracestat(t *testing.T) {
	// It started before its submission, and went from 8 CPUs to 2 after an hour.
	job := decode(t, `{"id":1,"submit":100,"start":0,"end":7200,"alloc":{"cpus":8},"resized":[{"time":3600,"alloc":{"cpus":2}}]}`)
	for source, want := range map[string]float64{"wait": 0, "turnaround": 7200, "cpu_hours": 10} {
		e, _ := inUTC.Compile(source)
		if got, err := e.Value(job); err != nil || !got.Present || got.Number != want {
			t.Errorf("%s = %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestConditions(t *testing.T) {
	job := decode(t, sampleJob)
	for want, sources := range map[bool][]string{
		true: {"", "time_limit == 2h", "time_limit == 02:00:00", "time_limit < 1-00:00:00", `time_limit < "1-00"`,
			"mem_per_node >= 4G", "submit > 2025-03-03", "submit == 2025-03-03T09:00:00+01:00", "day == 2025-03-03",
			`state == "completed"`, `state in ["failed", "completed"]`, "id in 1..7", "id not in [1, 2]", `"gpu" in partition`,
			"begin == nil", "begin != 5", `account == ""`, "!held", "held == false", "x_none == false", "has(start)", "ran",
			`user matches "^a"`, `name not contains "x"`, "1 < tasks < 7", "2 in x_o.k", `size_class == "5-16"`, "len(user) in 1..3"},
		false: {"begin < 5", "begin >= 5", "begin == 0", "x_none > 1", "x_none", "has(held)", `"gp" in partition`, `x_n == "3"`},
	} {
		for _, source := range sources {
			filter, err := inUTC.Filter(source)
			if err != nil {
				t.Errorf("%s: %v", source, err)
			} else if got, err := filter.Match(job); got != want || err != nil {
				t.Errorf("%s = %v, %v", source, got, err)
			}
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	job := decode(t, sampleJob)
	for source, want := range map[string]string{
		"time_limt > 1": `did you mean "time_limit"`, "user == charlotte": "needs quotes", `user = "ana"`: "compare with ==",
		"user == 5": "cannot compare user", "mem_per_node > 500m": "memory with a span", "tasks": "not a condition",
		"sqr(tasks) > 1": `did you mean "sqrt"`, "tasks >": "unexpected end", `time_limit > "soon"`: "not a span",
		"upper(usr) == 1": `did you mean "user"`, `user matches "("`: "missing closing", "user * 2 > 1": "* needs a number",
		"x_s > 1": "job 7: x_s > 1: cannot compare", "x_n": "3 is not true or false", "observed.strt > 1": `"observed.start"`,
	} {
		filter, err := inUTC.Filter(source)
		if err == nil {
			_, err = filter.Match(job)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestFormulaTakesVariablesWithoutAllocating(t *testing.T) {
	job := decode(t, sampleJob)
	formula, err := query.Scope{Variables: []string{"now", "age"}}.Formula("(age / time_limit) ** 3 * cpus + wait * 0")
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"age", "time_limit", "cpus", "wait", "start", "submit"}; !slices.Equal(formula.Reads(), want) {
		t.Errorf("reads %v, want %v", formula.Reads(), want)
	}
	allocations := testing.AllocsPerRun(10, func() {
		if x, present, err := formula.Number(job, 0, 3600); x != 1 || !present || err != nil {
			t.Fatalf("got %v, %v, %v; want 1", x, present, err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestOtherRecordTypes(t *testing.T) {
	for line, source := range map[string]string{
		`{"type":"node_event","time":5,"nodes":"n1","state":"down"}`: `state == "down" && time == 5`,
		`{"type":"weather","degrees":5}`:                             "degrees == 5",
	} {
		record := decode(t, line)
		filter, err := query.Scope{Record: record}.Filter(source)
		if err != nil {
			t.Fatal(err)
		}
		if matched, err := filter.Match(record); !matched || err != nil {
			t.Errorf("%s = %v, %v", source, matched, err)
		}
	}
}

func TestClassesSortByRank(t *testing.T) {
	class, _ := inUTC.Compile("size_class")
	var values []query.Value
	for _, tasks := range []int64{17, 16, 1, 4, 2, 5} {
		value, _ := class.Value(&trace.Job{Tasks: opt.Of(tasks)})
		values = append(values, value)
	}
	slices.SortFunc(values, query.Compare)
	if got := fmt.Sprint(values); got != "[1 2-4 2-4 5-16 5-16 17-64]" {
		t.Error(got)
	}
}

func TestSplit(t *testing.T) {
	got, err := query.Split(`id, max(a,b),"x,y"`)
	if want := []string{"id", "max(a,b)", `"x,y"`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{"wait > 2h && user in ['a']", "let n = x_o.k; len(n) ?? 4G", "max(1, nil) in 1..2", "-nil + 2025-03-01"} {
		f.Add(seed)
	}
	job := decode(f, sampleJob)
	f.Fuzz(func(t *testing.T, source string) {
		e, err := inUTC.Compile(source)
		if err != nil {
			return
		}
		first, _ := e.Value(job)
		second, _ := e.Value(job)
		if a, b := first.Readable(time.UTC), second.Readable(time.UTC); a != b {
			t.Errorf("%q gives %s and then %s for the same job", source, a, b)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	job := decode(b, sampleJob)
	filter, _ := inUTC.Filter(`user == "ana" && wait > 1m`)
	for b.Loop() {
		_, _ = filter.Match(job)
	}
}

func ExampleScope_Filter() {
	filter, _ := query.Scope{}.Filter(`user == "ana" && wait > 2h`)
	fmt.Println(filter.Match(&trace.Job{User: "ana", Outcome: trace.Outcome{Start: opt.Of(9000)}}))
	fmt.Println(filter.Match(&trace.Job{User: "ana"}))
	// Output:
	// true <nil>
	// false <nil>
}
