package editor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

func init() { testenv.SeedRapid() }

var (
	inUTC    = query.Scope{Zone: time.UTC}
	everyJob = editor.Selection{}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func set(assignment string) editor.Change { return must(editor.Set(inUTC, assignment)) }

func where(condition string) editor.Selection {
	return editor.Selection{Where: must(inUTC.Filter(condition))}
}

func moment(spelling string) units.Moment { return must(units.ParseMoment(spelling, time.Now().UTC())) }

// result is an edited trace, written as the tests write their input: with ' for " and no type on a job.
type result struct {
	header, body, remarks string
	err                   error
}

func run(input string, operations ...editor.Operation) (r result) {
	var out strings.Builder
	remarks := remark.New(func(line string) { r.remarks += line + "\n" })
	reader := trace.NewReader(strings.NewReader(strings.ReplaceAll(input, "'", `"`)), "in")
	r.err = editor.Apply(trace.NewWriter(&out), reader, remarks, operations...)
	remarks.Flush()
	r.header, r.body, _ = strings.Cut(strings.NewReplacer(`"type":"job",`, "", `{"type":"end"}`, "", `"`, "'").Replace(out.String()), "\n")
	return r
}

func (r result) expect(t *testing.T, body string, remarks ...string) {
	t.Helper()
	if r.err != nil {
		t.Fatal(r.err)
	}
	if diff := cmp.Diff(strings.Fields(body), strings.Fields(r.body)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	for _, want := range remarks {
		if !strings.Contains(r.remarks+r.header, want) {
			t.Errorf("no %q in:\n%s%s", want, r.remarks, r.header)
		}
	}
}

const sorted = "{'type':'trace','sorted':true}\n"

func TestAssignments(t *testing.T) {
	const job = "{'id':1,'name':'a','submit':100,'duration':50,'time_limit':600,'mem_per_cpu':10,'x_n':2}"
	for assignment, replacement := range map[string][2]string{
		"time_limit=1-00:00:00":     {"600", "86400"},
		"time_limit=90m":            {"600", "5400"},
		"time_limit=UNLIMITED":      {"'time_limit':600,", ""},
		"time_limit=":               {"'time_limit':600,", ""},
		"time_limit*=1.5":           {"600", "900"},
		"time_limit/=7":             {"600", "86"},
		"time_limit-=1:30":          {"600", "510"},
		"time_limit:=duration+10m":  {"600", "650"},
		"time_limit:=time_min*2":    {"", ""},
		"submit+=1h":                {"100", "3700"},
		"submit=1970-01-02":         {"100", "86400"},
		"mem_per_node=4G":           {"'mem_per_cpu':10", "'mem_per_node':4096"},
		"name+=_b c":                {"'a'", "'a_b c'"},
		"name:=id*2":                {"'a'", "'2'"},
		"name=x=y":                  {"'a'", "'x=y'"},
		"held=yes":                  {",'x_n'", ",'held':true,'x_n'"},
		`field("note")=a`:           {"}", ",'note':'a'}"},
		"x_n*=3":                    {"'x_n':2", "'x_n':6"},
		"x_n=007":                   {"'x_n':2", "'x_n':'007'"},
		"x_n=[1,\n2]":               {"'x_n':2", "'x_n':[1,2]"},
		"x_m:=duration<time_limit":  {"}", ",'x_m':true}"},
		"observed.start:=submit+1m": {",'x_n'", ",'observed':{'start':160},'x_n'"},
	} {
		t.Run(assignment, func(t *testing.T) {
			run(job, editor.Modify(everyJob, set(assignment))).expect(t, strings.Replace(job, replacement[0], replacement[1], 1))
		})
	}
}

func TestBadAssignments(t *testing.T) {
	for assignment, want := range map[string]string{
		"qso=high": `did you mean "qos"`, "colour_scheme=red": "start with x_", "wait=0": "derived", "qos": "not an assignment",
		"time_limit=2 hrs": "not a span", "tasks=-1": "negative", "tasks=1.5": "not a whole number", "submit=": "needs its submit",
		"dependency=soon:1": "not a dependency", "mem_per_cpu:=500m": "holds memory", "user*=2": "needs a number",
		"time_limit*=2h": "a factor is a plain number",
	} {
		if _, err := editor.Set(inUTC, assignment); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", assignment, err, want)
		}
	}
}

func TestHeaderTellsTheTruth(t *testing.T) {
	const jobs = sorted + "{'id':1,'submit':1}\n{'id':2,'submit':2}"
	for assignment, want := range map[string]string{
		"qos=high":  "'sorted':true,'sealed':true,'changes':['set qos=high where id == 1'],'stale':true}",
		"submit=9":  "'version':1,'sealed':true,'changes':['set submit=9 where id == 1'],'stale':true}",
		"x_mark=on": "'sorted':true,'sealed':true}",
	} {
		if got := run(jobs, editor.Modify(where("id == 1"), set(assignment))); got.err != nil || !strings.HasSuffix(got.header, want) {
			t.Errorf("%s: %s, %v", assignment, got.header, got.err)
		}
	}
}

func TestReferencesFollowANewID(t *testing.T) {
	run(`{'id':2,'submit':0,'dependency':'afterok:1:3'}
		{'id':1,'submit':0}
		{'type':'queued','time':0,'job':1}`, editor.Modify(where("id == 1"), set("id+=10"))).expect(t, `
		{'id':2,'submit':0,'dependency':'afterok:11:3'}
		{'id':11,'source_id':1,'submit':0}
		{'type':'queued','time':0,'job':11}`, "changed 1 of 2 jobs")
}

func TestDeletingNamesTheDependents(t *testing.T) {
	const survivors = "{'id':1,'submit':0,'dependency':'afterok:2'}\n{'id':5,'submit':0,'dependency':'afterany:9'}\n{'id':6,'submit':0,'dependency':'afterok:5'}"
	run(strings.Replace(survivors, "\n", "\n{'id':2,'submit':0}\n{'id':3,'submit':0,'array_id':9}\n", 1), editor.Delete(where("id in 2..3"))).
		expect(t, survivors, "deleted 2 of 5 jobs", "2 jobs (5, 1) depended on deleted jobs")
}

func TestSampleKeepsArraysWhole(t *testing.T) {
	var jobs strings.Builder
	for id := range 4000 {
		fmt.Fprintf(&jobs, "{'id':%d,'submit':0,'array_id':%d}\n", id, id/4*4)
	}
	small, large := run(jobs.String(), editor.Sample(everyJob, 0.2, 1)).body, run(jobs.String(), editor.Sample(everyJob, 0.5, 1)).body
	kept := strings.Fields(small)
	if arrays := len(kept) / 4; len(kept)%4 != 0 || arrays < 160 || arrays > 240 { // 200, give or take 3 standard deviations.
		t.Errorf("kept %d tasks", len(kept))
	}
	for _, line := range kept {
		if !strings.Contains(large, line) {
			t.Fatalf("the larger sample lacks %s", line)
		}
	}
}

func TestInsertTakesItsPlaceAndAFreshID(t *testing.T) {
	const before, after = "{'id':1,'submit':40,'dependency':'afterok:7'}\n", "{'id':2,'submit':60}"
	run("{'type':'trace','sorted':true,'as_of':50}\n"+before+after, editor.Insert(set("time_limit=1m"))).
		expect(t, before+"{'id':8,'submit':50,'duration':60,'duration_is':'guess','time_limit':60}\n"+after, "inserted job 8", "'sorted':true")
}

func TestDuplicateHasNoPast(t *testing.T) {
	const job = "{'id':1,'submit':0,'array_id':1,'start':5}\n"
	run(job+"{'id':2,'submit':9}", editor.Duplicate(editor.Selection{Index: 1}, set("qos=high"))).
		expect(t, job+"{'id':3,'qos':'high','submit':0} {'id':2,'submit':9}", "copied 1 of 2 jobs")
}

func TestEstimates(t *testing.T) {
	const input = `{'type':'partition','name':'p','default':true,'max_time':1000}
		{'id':1,'submit':0,'duration':100,'time_limit':%d}
		{'id':2,'submit':0,'duration':100,'duration_is':'at_least','time_limit':%d}
		{'id':3,'submit':0,'duration':900,'time_limit':800}`
	for quality, limits := range map[string][2]int{"perfect": {100, 101}, "0.5": {200, 400}, "2": {500, 1000}, "4x": {400, 400}} {
		run(fmt.Sprintf(input, 300, 700), editor.Modify(everyJob, must(editor.Estimates(quality)))).expect(t, fmt.Sprintf(input, limits[0], limits[1]))
	}
}

func TestOtherRecordTypes(t *testing.T) {
	change := must(editor.Set(query.Scope{Record: trace.New("partition")}, "allow_qos=a,b"))
	run("{'type':'partition','name':'p'}\n{'id':1,'submit':0}", editor.Modify(editor.Selection{Type: "partition"}, change)).
		expect(t, "{'type':'partition','name':'p','allow_qos':['a','b']} {'id':1,'submit':0}", "changed 1 of 1 partition record")
}

func TestPairs(t *testing.T) {
	got, err := editor.Pairs(`partition=a,b,name="first try" qos= tasks:=id == 1 ? 2 : nodes==3`)
	if diff := cmp.Diff([]string{"partition=a,b", "name=first try", "qos=", "tasks:=id == 1 ? 2 : nodes==3"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

// checkReadsBack demands that an edit of one job either fails or writes a trace that can be read.
func checkReadsBack(t *testing.T, operation editor.Operation) {
	t.Helper()
	var out strings.Builder
	if editor.Apply(trace.NewWriter(&out), trace.NewReader(strings.NewReader(`{"id":1,"submit":0}`), "in"), nil, operation) != nil {
		return
	}
	if err := trace.Copy(new(trace.Buffer), trace.NewReader(strings.NewReader(out.String()), "out")); err != nil {
		t.Errorf("%v, in:\n%s", err, &out)
	}
}

func FuzzAssignments(f *testing.F) {
	for _, seed := range []string{"qos=high time_limit*=2", "x_a:=[1] alloc={}", "attempts=[] start=+1d nodes=n[1-2]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		pairs, _ := editor.Pairs(list)
		for _, pair := range pairs {
			if change, err := editor.Set(inUTC, pair); err == nil {
				checkReadsBack(t, editor.Modify(everyJob, change))
			}
		}
		if operation, err := editor.AddOutage(list, time.UTC); err == nil {
			checkReadsBack(t, operation)
		}
	})
}
