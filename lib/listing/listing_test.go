package listing_test

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/listing"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

type failer interface{ Fatal(...any) }

// list reads a trace written with ' for ", and returns the listing and then the remarks.
func list(t failer, input string, options listing.Options) string {
	var out, remarks strings.Builder
	options.Zone, options.Remarks = time.UTC, remark.New(func(line string) { remarks.WriteString("! " + line + "\n") })
	l, err := listing.New(options)
	if err == nil {
		err = l.Write(&out, trace.NewReader(strings.NewReader(strings.ReplaceAll(input, "'", `"`)), "in"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String() + remarks.String()
}

// expect compares words, not the spaces that align them.
func expect(t *testing.T, got, want string) {
	t.Helper()
	if !slices.Equal(strings.Fields(got), strings.Fields(want)) {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestFormats(t *testing.T) {
	const jobs = "{'id':1,'name':'=cmd()','submit':60,'time_limit':5400,'x_a':[1]}\n{'id':2,'name':'a\\u001b,b','submit':0,'nice':-5}"
	fields := []string{"index", "name", "submit", "hours=time_limit/1h", "nice"}
	for format, want := range map[listing.Format]string{
		listing.Table: `INDEX NAME SUBMIT HOURS NICE  1 =cmd() 1970-01-01T00:01:00 1.50 -  2 a\x1b,b 1970-01-01T00:00:00 - -5`,
		listing.CSV:   "index,name,submit,hours,nice  1,'=cmd(),60,1.5,  2,\"a\x1b,b\",0,,-5",
		listing.JSON:  `{"index":1,"name":"=cmd()","submit":60,"hours":1.5} {"index":2,"name":"a\u001b,b","submit":0,"nice":-5}`,
	} {
		expect(t, list(t, jobs, listing.Options{Format: format, Fields: fields}), want)
	}
	expect(t, list(t, jobs, listing.Options{Format: listing.JSON, Where: "id == 1"}),
		`{"type":"job","id":1,"name":"=cmd()","submit":60,"time_limit":5400,"x_a":[1]}`)
}

func TestSortAgreesWithAStableSort(t *testing.T) {
	type job struct {
		id, nice int
		user     string
	}
	rapid.Check(t, func(t *rapid.T) {
		var jobs []job
		input := "{'type':'trace'}\n"
		for id := range rapid.IntRange(1, 12).Draw(t, "jobs") {
			j := job{id, rapid.IntRange(-2, 2).Draw(t, "nice"), rapid.SampledFrom([]string{"a", "ab", "b"}).Draw(t, "user")}
			jobs = append(jobs, j)
			input += fmt.Sprintf("{'id':%d,'submit':0,'nice':%d,'user':'%s'}\n", j.id, j.nice, j.user)
		}
		slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Or(cmp.Compare(b.user, a.user), a.nice-b.nice) })
		want := ""
		for _, j := range jobs {
			want += fmt.Sprintln(j.id)
		}
		want += "99\n" // It has no user, so it comes last even in reverse.
		options := listing.Options{Format: listing.CSV, NoHeader: true, Fields: []string{"id"}, Sort: []string{"-user", "nice"}}
		if got := list(t, input+"{'id':99,'submit':0}", options); got != want {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	})
}

const samples = `{'type':'partition','name':'a','nodes':'n[1-3]','default':true,'max_time':3600}
	{'type':'queued','time':5,'job':1,'partition':'a','user':'u','state':'RUNNING','elapsed':61,'nodes':2,'nodelist':'n[1-2]'}
	{'type':'queued','time':5,'job':2,'partition':'a','user':'u','state':'PENDING','reason':'Priority','priority':30,'priority_age':9.6}
	{'type':'queued','time':5,'job':2,'partition':'b','user':'u','state':'PENDING','reason':'Priority','priority':40,'priority_age':9.6}
	{'type':'share','time':5,'account':'root','raw_usage':7.9}
	{'type':'share','time':5,'account':'lab','user':'u','depth':1,'fairshare':0.5}
	{'type':'node_state','time':5,'nodes':'n[1-2]','state':'busy'}
	{'type':'node_state','time':5,'nodes':'n[3-4]','state':'idle'}
	{'type':'node_state','time':9,'nodes':'n2','state':'idle'}
	{'type':'node_state','time':9,'nodes':'n4','state':'unwatched'}
	{'type':'weather','time':9,'sky':'grey'}`

func TestViewsLookLikeSlurmsClients(t *testing.T) {
	for view, want := range map[string]string{
		"queue": `AT JOBID PARTITION NAME USER ST TIME NODES CPUS START_TIME NODELIST(REASON)
			5 1 a - u R 00:01:01 2 - - n[1-2]
			5 2 a,b - u PD 00:00:00 - - - (Priority)`,
		"priority": "AT JOBID PARTITION USER PRIORITY AGE  5 2 a u 30 10  5 2 b u 40 10",
		"shares":   "AT ACCOUNT USER RAW_SHARES RAW_USAGE FAIRSHARE  5 root - - 7 -  5 lab u parent - 0.500000",
		"nodes": `AT PARTITION AVAIL TIMELIMIT NODES STATE NODELIST
			5 a* up 01:00:00 2 alloc n[1-2]   5 a* up 01:00:00 1 idle n3   5 - - - 1 idle n4
			9 a* up 01:00:00 1 alloc n1       9 a* up 01:00:00 2 idle n[2-3]`,
		"partitions": "NAME NODES DEFAULT MAX_TIME  a n[1-3] true 01:00:00",
		"weather":    "TIME SKY  9 grey",
	} {
		t.Run(view, func(t *testing.T) { expect(t, list(t, samples, listing.Options{Show: view, UnixTimes: true}), want) })
	}
	if got := list(t, samples, listing.Options{Show: "prioirty"}); !strings.Contains(got, `did you mean "priority"?`) {
		t.Error(got)
	}
}

func TestForecastGivesARangeOverDraws(t *testing.T) {
	draws := ""
	for i, outcome := range []string{"'start':400", "'start':160", "'state':'PENDING'", "'start':220"} {
		draws += fmt.Sprintf(`{'type':'trace','source':'qsnap','as_of':100,'simulation':{},'run':{'name':'f','repeat':%d}}
			{'id':1,'submit':0,'start':9,'state':'COMPLETED'}
			{'id':2,'submit':0,'start':50,'simulated':true,'observed':{'start':50,'state':'RUNNING'}}
			{'id':3,'submit':0,%s,'simulated':true,'expected_start':900,'observed':{'state':'PENDING'}}
			`, i+1, outcome)
	}
	got, remarks, _ := strings.Cut(list(t, draws, listing.Options{UnixTimes: true}), "!")
	expect(t, got, `Run f
		ID CPUS NOW EARLIEST FORECAST_START LATEST STARTS_IN SLURM_ESTIMATE STARTED_IN
		2 1 RUNNING - 50 - - - -
		3 1 PENDING 160 220 400 00:02:00 900 3`)
	if !strings.Contains(remarks, "future arrivals are not in") || !strings.Contains(remarks, "median of 4 draws") {
		t.Error(remarks)
	}
}

func TestAWindowOfHistoryIsNoForecast(t *testing.T) {
	const window = "{'type':'trace','as_of':9,'from':9,'simulation':{}}\n{'id':1,'submit':0,'simulated':true}"
	expect(t, list(t, window, listing.Options{UnixTimes: true}), "ID SUBMIT CPUS  1 0 1")
}

func TestSeveralTracesStayApart(t *testing.T) {
	const two = "{'type':'trace'}\n{'id':1,'submit':0}\n{'type':'trace','run':{'name':'b'}}\n{'id':1,'submit':0}"
	expect(t, list(t, two, listing.Options{Fields: []string{"id"}}), "ID 1  Run b  ID 1")
	expect(t, list(t, two, listing.Options{Format: listing.CSV, Fields: []string{"trace", "run", "id"}}), "trace,run,id  1,,1  2,b,1")
}

func BenchmarkCSV(b *testing.B) {
	var jobs strings.Builder
	for id := range 100_000 {
		fmt.Fprintf(&jobs, `{"type":"job","id":%d,"user":"ana","submit":%[1]d,"duration":60,"tasks":8}`+"\n", id)
	}
	for b.Loop() {
		l, _ := listing.New(listing.Options{Format: listing.CSV})
		if err := l.Write(io.Discard, trace.NewReader(strings.NewReader(jobs.String()), "in")); err != nil {
			b.Fatal(err)
		}
	}
}

func Example() {
	jobs := trace.NewReader(strings.NewReader(`{"id":1,"user":"ana","submit":0,"start":90}`), "jobs.jsonl")
	l, _ := listing.New(listing.Options{Fields: []string{"id", "user", "wait"}})
	if err := l.Write(os.Stdout, jobs); err != nil {
		fmt.Println(err)
	}
	// Output:
	// ID  USER      WAIT
	//  1  ana   00:01:30
}
