package acctdb

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/internal/testenv/mariadb"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// TestDatabase shares one server among the tests that need one.
func TestDatabase(t *testing.T) {
	authority, tlsOptions := writeCertificate(t)
	s := mariadb.Start(t, tlsOptions...)
	s.Load(t, "final", "testdata/final.sql.gz")
	s.Load(t, "mid", "testdata/mid-run.sql.gz")
	for name, test := range map[string]func(*testing.T, *mariadb.Server){
		"agrees with sacct": testAgreesWithSacct, "agrees with sacctmgr": testAgreesWithSacctmgr,
		"requests": testRequests, "no submit line": testNoSubmitLine, "window": testWindow, "mid-run": testMidRun,
		"inventory": testInventory, "odd rows": testOddRows, "old schema": testOldSchema, "new schema": testNewSchema,
		"rare values": testRareValues, "slurmdbd.conf": testSlurmdbdConf, "logins": testLogins, "dropped connection": testDroppedConnection,
		"TLS": func(t *testing.T, s *mariadb.Server) { testTLS(t, s, authority) },
	} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// imported is a trace in memory, with what was said of it.
type imported struct {
	*trace.Trace
	jobs         map[int64]*trace.Job
	events       []string
	reservations []trace.Reservation
	said         string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func read(t *testing.T, dsn string, options Options) *imported {
	t.Helper()
	address, err := ParseDSN(dsn)
	must(t, err)
	got := &imported{jobs: map[int64]*trace.Job{}}
	options.Remarks = remark.New(func(line string) { got.said += line + "\n" })
	var buffer trace.Buffer
	must(t, Read(context.Background(), address, options, &buffer))
	options.Remarks.Flush()
	must(t, trace.Each(&buffer, func(whole *trace.Trace) error {
		got.Trace = whole
		return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
			switch r := trace.Clone(record).(type) {
			case *trace.Job:
				got.jobs[r.ID] = r
			case *trace.NodeEvent:
				got.events = append(got.events, fmt.Sprint(r.Time, " ", r.Nodes, " ", r.State))
			case *trace.Reservation:
				got.reservations = append(got.reservations, *r)
			}
			return nil
		}), whole)
	}))
	return got
}

func siteMachine(t *testing.T) *cluster.Machine {
	m, err := slurmconf.Load("testdata/slurm.conf", nil)
	must(t, err)
	return m
}

// hasFields checks that a job's JSON holds some members, and lacks those named after a !.
func hasFields(t *testing.T, job *trace.Job, members ...string) {
	t.Helper()
	if job == nil {
		t.Errorf("no job for %v", members)
		return
	}
	text, err := trace.Append(nil, job)
	must(t, err)
	for _, member := range members {
		if name, absent := strings.CutPrefix(member, "!"); absent == strings.Contains(string(text), name) {
			t.Errorf("want %s in %s", member, text)
		}
	}
}

func testAgreesWithSacct(t *testing.T, s *mariadb.Server) {
	got := read(t, s.DSN("final"), Options{Machine: siteMachine(t)})
	text, err := os.ReadFile("testdata/sacct-attempts.psv")
	must(t, err)
	moment := func(text string) opt.Int {
		at, _ := units.ParseTime(text, time.UTC) // Unknown and None are absent.
		return opt.Positive(at)
	}
	seen := map[int64]int{}
	for _, line := range strings.Split(strings.TrimSpace(string(text)), "\n")[1:] {
		c := strings.Split(line, "|")
		job := got.jobs[toNumber(c[0])]
		attempt, name := job.Outcome, fmt.Sprint(job.ID)
		if n := seen[job.ID]; n < len(job.Attempts) {
			a := job.Attempts[n]
			attempt = trace.Outcome{Start: opt.Of(a.Start), End: opt.Of(a.End), State: a.State, Nodelist: a.Nodelist, Alloc: a.Alloc}
		} else {
			equal(t, line, job.Eligible, moment(c[7]))
			equal(t, line, job.Backfilled, strings.Contains(c[16], "SchedBackfill"))
			if job.Start.IsSet() {
				equal(t, line, job.Duration.String(), c[10])
			}
		}
		seen[job.ID]++
		if seen[job.ID] == 1 {
			equal(t, line, opt.Of(job.Submit), moment(c[6]))
		}
		if job.ArrayID.IsSet() {
			name = job.ArrayID.String() + "_" + job.ArrayTask.String()
		}
		partition := job.Partition
		if attempt.Start.IsSet() {
			partition = attempt.Alloc.Partition
		}
		held, err := slurmconf.ParseTRES(c[14])
		must(t, err)
		equal(t, line, []string{name, job.User, job.Account, partition, job.QOS}, c[1:6])
		equal(t, line, []opt.Int{attempt.Start, attempt.End}, []opt.Int{moment(c[8]), moment(c[9])})
		equal(t, line, string(attempt.State), strings.Fields(c[11])[0])
		equal(t, line, attempt.Nodelist, strings.TrimPrefix(c[13], "None assigned"))
		equal(t, line, []int64{attempt.Alloc.CPUs.Or(0), attempt.Alloc.Nodes.Or(0), attempt.Alloc.Memory.Or(0)},
			[]int64{held["cpu"], held["node"], held["mem"]})
	}
	equal(t, "jobs", []int{len(got.jobs), len(seen)}, []int{60, 60})
	equal(t, "a whole history is cold", got.Header.AsOf, opt.Int{})
	equal(t, "node events", got.events, []string{
		"1740989760 n07 down", "1740989772 n08 drain", "1740990540 n07 up", "1740990780 n08 up",
		"1740991920 n03 down", "1740993844 n05 drain", "1740994500 n03 up", "1740995040 n05 up",
	})
	equal(t, "reservations", got.reservations, []trace.Reservation{
		{Name: "course", Start: 1740992100, End: 1740995400, Nodes: "g02", Accounts: "chem"},
		{Name: "maint", Start: 1741000800, End: 1741001700, Nodes: "n[01-08]", Users: "root", Flags: "MAINT"},
	})
}

func testAgreesWithSacctmgr(t *testing.T, s *mariadb.Server) {
	got := read(t, s.DSN("final"), Options{}).Machine
	want, err := slurmconf.Load("testdata/sacctmgr", nil)
	must(t, err)
	commands := func(m *cluster.Machine) (lines []string) {
		for _, command := range slurmconf.SacctmgrCommands(m) {
			// The dump repeats what a user inherits, and the table prints a zero for no grace.
			lines = append(lines, strings.Join(slices.DeleteFunc(command, func(word string) bool {
				return word == "GraceTime=0" || command[1] == "user" && strings.Contains(word, "QOS=")
			}), " "))
		}
		return slices.Sorted(slices.Values(lines))
	}
	equal(t, "accounting", commands(&got), commands(want))
}

func testRequests(t *testing.T, s *mariadb.Server) {
	jobs := read(t, s.DSN("final"), Options{Machine: siteMachine(t)}).jobs
	hasFields(t, jobs[1003], `"nodes":2,"tasks_per_node":16`, `"dependency":"afterok:1002"`, `!"begin"`)
	hasFields(t, jobs[1001], `"cpu_seconds":0.014`, `"peak_memory":9`)
	hasFields(t, jobs[1004], `"exit_code":2`, `"cpus_per_task":8`)
	hasFields(t, jobs[1005], `"state":"PENDING"`, `!"held"`)
	hasFields(t, jobs[1006], `"array_id":1006,"array_task":7,"array_limit":3`, `!"begin"`)
	hasFields(t, jobs[1010], `"duration_is":"at_least"`, `!"cancel"`)
	hasFields(t, jobs[1011], `"gres":"gpu:a100:1"`)
	hasFields(t, jobs[1013], `"exclusive":true`, `"mem_per_node":200000`, `"constraint":"bigmem"`, `"restarts":1`)
	hasFields(t, jobs[1014], `"cancel":1740989940`, `"duration_is":"guess"`, `!"start"`)
	hasFields(t, jobs[1035], `"reservation":"course"`, `!"begin"`)
	hasFields(t, jobs[1044], `"begin":1740994800`)
	hasFields(t, jobs[1048], `"partition":"debug,batch"`, `"alloc":{"partition":"batch"`)
	hasFields(t, jobs[1049], `"nice":500`, `"time_limit":1800`)
	hasFields(t, jobs[1052], `"begin":1740994680`, `!"held":true`)
}

func testNoSubmitLine(t *testing.T, s *mariadb.Server) {
	s.Load(t, "bare", "testdata/final.sql.gz")
	s.Exec(t, "bare", "ALTER TABLE lab_job_table DROP COLUMN submit_line")
	got := read(t, s.DSN("bare"), Options{Machine: siteMachine(t)})
	hasFields(t, got.jobs[1003], `"begin":1740989404`, `"nodes":2,"tasks":32`, `!"dependency"`)
	hasFields(t, got.jobs[1005], `"held":true`)
	hasFields(t, got.jobs[1013], `"exclusive":true`)
	hasFields(t, got.jobs[1019], `"array_limit":3`, `!"begin"`)
	hasFields(t, got.jobs[1020], `"licenses":"abc:2"`)
	hasFields(t, got.jobs[1043], `"gres":"gpu:2"`, `"nodes":2`)
	// 1003, 1034, 1044 and 1052.
	contains(t, got.said, "4 jobs: became eligible late", "1 job: held whole nodes")
}

func testWindow(t *testing.T, s *mariadb.Server) {
	const start, end = 1740990000, 1740990300
	whole := read(t, s.DSN("final"), Options{})
	got := read(t, s.DSN("final"), Options{Start: opt.Of(start), End: opt.Of(end)})
	var wantSeconds, gotSeconds int64
	for id, job := range whole.jobs {
		if alive := job.Submit < end && job.End.Or(end) > start; alive != (got.jobs[id] != nil) {
			t.Errorf("job %d: alive is %v", id, alive)
		}
		for _, a := range append(job.Attempts, trace.Attempt{Start: job.Start.Or(0), End: job.End.Or(0), Alloc: job.Alloc}) {
			wantSeconds += max(min(a.End, start)-a.Start, 0) * a.Alloc.CPUs.Or(0)
		}
	}
	for _, usage := range got.Machine.Usage {
		gotSeconds += usage.TRESSeconds["cpu"]
	}
	equal(t, "earlier CPU-seconds", gotSeconds, wantSeconds)
	equal(t, "window", []opt.Int{got.Header.AsOf, got.Header.From, got.Header.To}, []opt.Int{opt.Of(start), opt.Of(start), opt.Of(end)})
	equal(t, "outages in progress", got.events[:2], []string{"1740990000 n07 down", "1740990000 n08 drain"})
	hasFields(t, got.jobs[1013], `"submit":1740989340`, `"restarts":1`) // Its first attempt is before the window,
	hasFields(t, got.jobs[1020], `"state":"COMPLETED"`, `"restarts":1`) // and this one's last is after it.
}

func testMidRun(t *testing.T, s *mariadb.Server) {
	got := read(t, s.DSN("mid"), Options{})
	var waiting []int64
	for _, job := range got.jobs {
		if job.ArrayID == opt.Of(1040) && job.State == trace.Pending {
			waiting = append(waiting, job.ArrayTask.Or(-1))
		}
	}
	slices.Sort(waiting)
	equal(t, "the mask 0x3FC", waiting, []int64{2, 3, 4, 5, 6, 7, 8, 9})
	hasFields(t, got.jobs[1026], `"state":"RUNNING"`, `"duration":1241,"duration_is":"at_least"`, `!"end"`)
	hasFields(t, got.jobs[1052], `"held":true`)
}

func testInventory(t *testing.T, s *mariadb.Server) {
	got := read(t, s.DSN("final"), Options{})
	lines, err := slurmconf.SlurmConf(&cluster.Machine{Nodes: got.Machine.Nodes, Partitions: got.Machine.Partitions})
	must(t, err)
	equal(t, "machine", lines[2:], []string{
		"NodeName=g[01-02] CPUs=16 RealMemory=192000 Gres=gpu:a100:4",
		"NodeName=n[01-06] CPUs=16 RealMemory=64000",
		"NodeName=n[07-08] CPUs=16 RealMemory=256000 Features=bigmem",
		"PartitionName=batch Nodes=n[01-08] Default=YES",
		"PartitionName=gpu Nodes=g[01-02]",
		"PartitionName=debug Nodes=n01",
	})
	contains(t, got.said, "inventory")

	// x1 is retired, and x2 is bought, at 1740995000.
	s.Load(t, "changing", "testdata/final.sql.gz")
	s.Exec(t, "changing", `DELETE FROM lab_event_table;
		INSERT INTO lab_event_table (time_start, time_end, node_name, cluster_nodes, reason, state, tres) VALUES
		(1740988695, 1740995000, '', 'g[01-02],n[01-08],x1', '', 0, '1=168'),
		(1740995000, 0, '', 'g[01-02],n[01-08],x2', '', 0, '1=224')`)
	got = read(t, s.DSN("changing"), Options{Machine: siteMachine(t)})
	equal(t, "added nodes", got.Machine.Nodes[3:], []cluster.Node{{Names: "x1", CPUs: 8}, {Names: "x2", CPUs: 64, State: "down"}})
	equal(t, "events", got.events, []string{"1740995000 x1 down", "1740995000 x2 up"})
}
