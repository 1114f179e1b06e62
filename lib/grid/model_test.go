package grid_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var (
	twoSites   = site("a", 1, "") + site("b", 1, "") + link("a", "b", 100, 0)
	threeFiles = `{"type":"dataset","name":"d","files":3,"file_bytes":1000,"replicas":["a"]}` + "\n"
)

// reads writes a 10-second job at b that reads one file of threeFiles.
func reads(id, submit, file int) string {
	return fmt.Sprintf(`{"id":%d,"submit":%d,"duration":10,"queue":"b","grid":{"inputs":[{"dataset":"d","first":%d,"files":1}]}}`+"\n", id, submit, file)
}

// Each expected time is worked out in the comment above its case.
var workedCases = []struct {
	name string
	setup
	trace, want string
}{
	// In: 0.25 latency + 1000/100 + 3 setup + 1000/500 read. Compute 60/(2*1.5). Out: 400/200 write + 0.25 + 400/100.
	{name: "three phases", trace: site("a", 1, "") + link("a", "b", 100, 0.25) +
		site("b", 1, `,"speed":2,"setup":3,"classes":[{"nodes":"b1","speed":1.5,"read_rate":500,"write_rate":200}]`) +
		`{"id":1,"submit":0,"duration":60,"queue":"b","grid":{"input_bytes":1000,"source":"a","output_bytes":400,"destination":"a"}}`,
		want: `1 COMPLETED b 0-42 15.25+20+6.25 input:a>b:1000 output:b>a:400`},
	// Job 1 has 600 left at 4. At 50 each, job 2's 200 end at 8; the 400 then left take 4 more.
	{name: "a late transfer halves the share", trace: twoSites + `
		{"id":1,"submit":0,"duration":10,"queue":"b","grid":{"input_bytes":1000,"source":"a"}}
		{"id":2,"submit":4,"duration":10,"queue":"b","grid":{"input_bytes":200,"source":"a"}}`, want: `
		1 COMPLETED b 0-22 12+10+0 input:a>b:1000
		2 COMPLETED b 4-18 4+10+0 input:a>b:200`},
	// Three share until 3*100/100 = 3, two for 2*200/100 = 4 more, and the last alone for 300/100.
	{name: "three share a link", trace: twoSites + `
		{"id":1,"submit":0,"duration":1,"queue":"b","grid":{"input_bytes":600,"source":"a"}}
		{"id":2,"submit":0,"duration":1,"queue":"b","grid":{"input_bytes":100,"source":"a"}}
		{"id":3,"submit":0,"duration":1,"queue":"b","grid":{"input_bytes":300,"source":"a"}}`, want: `
		1 COMPLETED b 0-11 10+1+0 input:a>b:600
		2 COMPLETED b 0-4 3+1+0 input:a>b:100
		3 COMPLETED b 0-8 7+1+0 input:a>b:300`},
	{name: "one link carries both directions", trace: twoSites + opposedJobs, want: `
		1 COMPLETED b 0-21 20+1+0 input:a>b:1000
		2 COMPLETED a 0-21 20+1+0 input:b>a:1000`},
	{name: "two links do not share", trace: twoSites + link("b", "a", 200, 0) + opposedJobs, want: `
		1 COMPLETED b 0-11 10+1+0 input:a>b:1000
		2 COMPLETED a 0-6 5+1+0 input:b>a:1000`},
	// Job 2 joins the transfer that ends at 10. Job 3 finds the copy in use, and job 4 finds it gone.
	{name: "a file is fetched once", trace: twoSites + threeFiles + reads(1, 0, 0) + reads(2, 6, 0) + reads(3, 15, 0) + reads(4, 30, 0), want: `
		1 COMPLETED b 0-20 10+10+0 input:a>b:1000
		2 COMPLETED b 6-20 4+10+0 shared:1000
		3 COMPLETED b 15-25 0+10+0 local:1000
		4 COMPLETED b 30-50 10+10+0 input:a>b:1000`},
	// The cache holds two files. File 1 is the least recently used when file 2 comes.
	{name: "a cache evicts", setup: setup{placement: "cache"},
		trace: site("a", 1, "") + site("b", 1, `,"storage":2500`) + link("a", "b", 100, 0) + threeFiles +
			reads(1, 0, 0) + reads(2, 100, 1) + reads(3, 200, 0) + reads(4, 300, 2) + reads(5, 400, 0) + reads(6, 500, 1), want: `
		1 COMPLETED b 0-20 10+10+0 input:a>b:1000
		2 COMPLETED b 100-120 10+10+0 input:a>b:1000
		3 COMPLETED b 200-210 0+10+0 local:1000
		4 COMPLETED b 300-320 10+10+0 input:a>b:1000
		5 COMPLETED b 400-410 0+10+0 local:1000
		6 COMPLETED b 500-520 10+10+0 input:a>b:1000`},
	// The third use keeps b's copy, and sends one to c, which has the most free cores.
	{name: "popular data is replicated", setup: setup{placement: "replicate"},
		trace: twoSites + site("c", 2, "") + link("a", "c", 50, 0) + threeFiles + reads(1, 0, 0) + reads(2, 100, 0) + reads(3, 200, 0) +
			reads(4, 300, 0) + strings.Replace(reads(5, 400, 0), `"b"`, `"c"`, 1), want: `
		1 COMPLETED b 0-20 10+10+0 input:a>b:1000
		2 COMPLETED b 100-120 10+10+0 input:a>b:1000
		3 COMPLETED b 200-220 10+10+0 replica:a>c:1000 input:a>b:1000
		4 COMPLETED b 300-310 0+10+0 local:1000
		5 COMPLETED c 400-410 0+10+0 local:1000`},
	// There is room for one job's input at a time; then job 3's output leaves too little for job 4's.
	{name: "storage fills up", trace: site("a", 1, "") + site("b", 1, `,"storage":1500`) + link("a", "b", 100, 0) + threeFiles +
		reads(1, 0, 0) + reads(2, 0, 1) + `
		{"id":3,"submit":100,"duration":1,"queue":"b","grid":{"output_bytes":1000}}
		{"id":4,"submit":100,"duration":1,"queue":"b","grid":{"output_bytes":1000}}`, want: `
		1 COMPLETED b 0-20 10+10+0 input:a>b:1000
		2 COMPLETED b 20-40 10+10+0 input:a>b:1000
		3 COMPLETED b 100-101 0+1+0
		4 REJECTED StorageFull`},
	{name: "cores and memory are first come, first served", trace: twoSites + `
		{"id":1,"submit":0,"duration":10,"queue":"a","mem_per_node":6000}
		{"id":2,"submit":0,"duration":10,"queue":"a","cpus_per_task":3,"mem_per_cpu":1000}
		{"id":3,"submit":0,"duration":5,"queue":"a"}
		{"id":4,"submit":0,"duration":5,"queue":"a"}
		{"id":5,"submit":0,"duration":5,"queue":"a","cpus_per_task":5}`, want: `
		1 COMPLETED a 0-10 0+10+0
		2 COMPLETED a 10-20 0+10+0
		3 COMPLETED a 10-15 0+5+0
		4 COMPLETED a 15-20 0+5+0
		5 REJECTED NoHostFits`},
	{name: "a stage-in failure sends only its log, and is retried elsewhere", setup: setup{broker: "locality", retries: 3},
		trace: twoSites + threeFiles + alwaysFails("a", 1099) + `
		{"id":1,"submit":0,"duration":10,"grid":{"inputs":[{"dataset":"d","files":1}],"output_bytes":500,"log_bytes":200,"destination":"b"}}`, want: `
		1 FAILED 1099 a 0-2 0+0+2 log:a>b:200
		1 COMPLETED b 2-22 10+10+0 input:a>b:1000`},
	{name: "retries are bounded", setup: setup{retries: 1}, trace: twoSites + alwaysFails("a", 1137) + `
		{"id":1,"submit":0,"duration":10,"queue":"a","grid":{"output_bytes":500,"destination":"b"}}`, want: `
		1 FAILED 1137 a 0-15 0+10+5 output:a>b:500
		1 FAILED 1137 a 15-30 0+10+5 output:a>b:500`},
	{name: "a time limit and an exit code are final", setup: setup{retries: 3}, trace: twoSites + `
		{"id":1,"submit":0,"duration":100,"time_limit":60,"queue":"a"}
		{"id":2,"submit":0,"duration":10,"exit_code":1305,"queue":"a"}`, want: `
		1 TIMEOUT 1213 a 0-60 0+60+0
		2 FAILED 1305 a 0-10 0+10+0`},
	// At 4 the source goes down with 400 bytes sent; the job waits for it to come back.
	{name: "a site's outage breaks its jobs and transfers", setup: setup{retries: 3}, trace: twoSites + threeFiles + reads(1, 0, 0) + `
		{"id":2,"submit":0,"duration":10,"queue":"a"}
		{"type":"site_event","time":4,"site":"a","state":"down"}
		{"type":"site_event","time":50,"site":"a","state":"up"}`, want: `
		1 FAILED 1099 b 0-4 4+0+0 input:a>b:400
		1 COMPLETED b 50-70 10+10+0 input:a>b:1000
		2 NODE_FAIL a 0-4 0+4+0
		2 COMPLETED a 50-60 0+10+0`},
	{name: "a drained site finishes its jobs and serves its data", trace: twoSites + threeFiles + `
		{"id":1,"submit":0,"duration":10,"queue":"a"}
		{"type":"site_event","time":4,"site":"a","state":"drain"}
		{"id":2,"submit":5,"duration":10,"queue":"a"}` + "\n" + reads(3, 5, 0), want: `
		1 COMPLETED a 0-10 0+10+0
		2 PENDING SiteDown
		3 COMPLETED b 5-25 10+10+0 input:a>b:1000`},
	// Job 2 takes over the transfer that job 1 began.
	{name: "a host goes down", setup: setup{retries: 1}, trace: site("a", 1, "") + site("b", 2, "") + link("a", "b", 100, 0) + threeFiles +
		strings.Replace(reads(1, 0, 0), `"queue"`, `"cpus_per_task":4,"queue"`, 1) + reads(2, 0, 0) + `
		{"type":"node_event","time":4,"nodes":"b1","state":"down"}`, want: `
		1 NODE_FAIL b 0-4 4+0+0
		1 COMPLETED b 20-40 10+10+0 input:a>b:1000
		2 COMPLETED b 0-20 10+10+0 input:a>b:1000`},
	{name: "begin, cancel, hold and dependencies", trace: twoSites + `
		{"id":1,"submit":0,"duration":10,"queue":"a","begin":5}
		{"id":2,"submit":0,"duration":10,"queue":"a","dependency":"afterok:1","cancel":18}
		{"id":3,"submit":0,"duration":10,"queue":"a","dependency":"afterok:2"}
		{"id":4,"submit":0,"duration":10,"queue":"a","dependency":"afterok:2?afterany:3"}
		{"id":5,"submit":0,"duration":10,"queue":"a","held":true}`, want: `
		1 COMPLETED a 5-15 0+10+0
		2 CANCELLED a 15-18 0+3+0
		3 CANCELLED DependencyNeverSatisfied
		4 COMPLETED a 18-28 0+10+0
		5 PENDING JobHeldUser`},
}

const opposedJobs = `
	{"id":1,"submit":0,"duration":1,"queue":"b","grid":{"input_bytes":1000,"source":"a"}}
	{"id":2,"submit":0,"duration":1,"queue":"a","grid":{"input_bytes":1000,"source":"b"}}`

func alwaysFails(queue string, code int) string {
	return fmt.Sprintf(`{"type":"error_table","queue":%q,"jobs":5,"errors":[{"code":%d,"count":5}]}`+"\n", queue, code)
}

func TestCasesWorkedByHand(t *testing.T) {
	for _, c := range workedCases {
		t.Run(c.name, func(t *testing.T) {
			jobs, _, err := c.run(c.trace)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(strings.TrimSpace(strings.ReplaceAll(c.want, "\t", "")), story(jobs)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAStoppedRunGoesOn(t *testing.T) {
	jobs, stopped, err := setup{until: opt.Of(14)}.run(twoSites + threeFiles + reads(1, 0, 0) + reads(2, 30, 1))
	if want := "1 RUNNING b 0- 10+4+0 input:a>b:1000\n2 PENDING NotYetSubmitted"; err != nil || story(jobs) != want {
		t.Fatalf("got %s, %v", story(jobs), err)
	}
	jobs, _, err = setup{}.run(stopped)
	if want := "1 COMPLETED b 0-20 10+10+0 input:a>b:1000\n2 COMPLETED b 30-50 10+10+0 input:a>b:1000"; err != nil || story(jobs) != want {
		t.Errorf("got %s, %v", story(jobs), err)
	}
}

func TestFailuresMatchTheirTables(t *testing.T) {
	const perQueue = 20_000
	want := map[string]map[int64]float64{"day": {1099: 0.02, 1305: 0.05, 1137: 0.01}, "night": {1305: 0.3}}
	var lines strings.Builder
	lines.WriteString(site("a", 100, `,"queues":["day","night"]`) + `
		{"type":"error_table","queue":"day","jobs":1000,"errors":[{"code":1099,"count":20},{"code":1305,"count":50},{"code":1137,"count":10}]}
		{"type":"error_table","queue":"night","jobs":10,"errors":[{"code":1305,"count":3}]}` + "\n")
	for i := range 2 * perQueue {
		fmt.Fprintf(&lines, `{"id":%d,"submit":%d,"duration":100,"queue":%q}`+"\n", i, i, []string{"day", "night"}[i%2])
	}
	jobs, _, err := setup{}.run(lines.String())
	if err != nil {
		t.Fatal(err)
	}
	failed, computed := map[string]map[int64]float64{"day": {}, "night": {}}, map[int64]float64{}
	for _, j := range jobs {
		if j.State != trace.Completed {
			failed[j.Queue][j.ErrorCode.Or(0)]++
			computed[j.ErrorCode.Or(0)] += j.Staging.Compute
		}
	}
	for queue, shares := range want {
		for code, p := range shares {
			if got, sigma := failed[queue][code], math.Sqrt(perQueue*p*(1-p)); math.Abs(got-perQueue*p) > 3.5*sigma || len(failed[queue]) != len(shares) {
				t.Errorf("%s failed %v; want %v ± %.0f with %d", queue, failed[queue], perQueue*p, sigma, code)
			}
		}
	}
	for code, seconds := range map[int64]float64{1099: 0, 1305: 50, 1137: 100} {
		if mean := computed[code] / (failed["day"][code] + failed["night"][code]); math.Abs(mean-seconds) > 1.5 {
			t.Errorf("attempts that fail with %d compute for %.1f s on average; want %v", code, mean, seconds)
		}
	}
}

type brokerFunc func(*grid.BrokerView) ([]grid.Assignment, error)

func (f brokerFunc) Decide(view *grid.BrokerView) ([]grid.Assignment, error) { return f(view) }

func TestBadGridsAreRefused(t *testing.T) {
	job := `{"id":1,"submit":0,"grid":%s}`
	for lines, want := range map[string]string{
		link("a", "c", 1, 0):                     `link from a to c: the grid has no site "c"`,
		link("a", "b", 1, 0):                     "defined twice",
		link("b", "a", 0, 0):                     "bandwidth must be above 0",
		site("c", 1, `,"queues":["a"]`):          "the name a is taken by site a",
		site("c", 1, `,"speed":0`):               "speed must be above 0",
		`{"type":"site","name":"c","nodes":"x"}`: "no node record defines x",
		`{"type":"error_table","queue":"a","jobs":1,"errors":[{"code":1,"count":2}]}`: "more errors than its 1 jobs",
		`{"type":"site_event","time":1,"site":"a","state":"off"}`:                     `"off" is not drain, down or up`,
		fmt.Sprintf(job, `{"inputs":[{"dataset":"e"}]}`):                              `test:7: grid.inputs: no dataset record defines "e"`,
		fmt.Sprintf(job, `{"inputs":[{"dataset":"d","first":2,"files":2}]}`):          "dataset d has only 3 files",
		fmt.Sprintf(job, `{"destination":"c"}`):                                       "grid.destination: the grid has no site",
	} {
		if _, _, err := (setup{}).run(twoSites + threeFiles + lines); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", lines, err, want)
		}
	}
}

func TestABrokerMayWaitButNotCheat(t *testing.T) {
	answer := func(f brokerFunc) setup { return setup{wrap: func(grid.Broker) grid.Broker { return f }} }
	lines := twoSites + `{"id":1,"submit":0,"duration":10}` + "\n" + `{"id":2,"submit":0,"duration":10}`
	jobs, _, err := answer(func(view *grid.BrokerView) ([]grid.Assignment, error) {
		if view.Candidates[1].Running > 0 {
			return nil, nil
		}
		return []grid.Assignment{{Site: "b"}}, nil
	}).run(lines)
	if want := "1 COMPLETED b 0-10 0+10+0\n2 COMPLETED b 300-310 0+10+0"; err != nil || story(jobs) != want {
		t.Errorf("got %s, %v", story(jobs), err)
	}
	for want, assignment := range map[string]grid.Assignment{"not among the job's candidates": {Site: "c"}, "not at site a": {Site: "a", Host: "b1"}} {
		_, _, err := answer(func(*grid.BrokerView) ([]grid.Assignment, error) { return []grid.Assignment{assignment}, nil }).run(lines)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheSimpleDispatcherFillsHalfASiteThenRotates(t *testing.T) {
	lines := site("a", 2, "") + site("b", 2, `,"speed":2`) + site("c", 2, `,"speed":1.5`)
	for id := range 6 {
		lines += fmt.Sprintf(`{"id":%d,"submit":0,"duration":60,"cpus_per_task":2}`+"\n", id)
	}
	for name, want := range map[string]string{"simple": "b1 b2 b1 c1 a1 b2", "round-robin": "a1 b1 c1 a1 b1 c1"} {
		jobs, _, err := setup{broker: name}.run(lines)
		var hosts []string
		for _, j := range jobs {
			hosts = append(hosts, j.Nodelist)
		}
		if got := strings.Join(hosts, " "); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, want)
		}
	}
}
