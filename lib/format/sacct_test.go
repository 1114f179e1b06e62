package format_test

import (
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // The tests must not depend on the machine's.

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// at writes the times of a row: @60 is a minute after 1970 began.
func at(rows string) string {
	return strings.NewReplacer("@0", "1970-01-01T00:00:00", "@60", "1970-01-01T00:01:00", "@120", "1970-01-01T00:02:00",
		"@180", "1970-01-01T00:03:00", "@later", "1971-01-01T00:00:00", "\n\t\t", "\n").Replace(rows)
}

func zone(name string) *time.Location {
	location, _ := time.LoadLocation(name) // The database is linked in.
	return location
}

var sacctCases = []importCase{
	{name: "steps give use", file: at(`JobID|Submit|Start|End|State|ExitCode|NCPUS|NNodes|NTasks|TotalCPU|MaxRSS|AveRSS|
		7|@0|@60|@120|FAILED|2:0|8|2||00:00:00|||
		7.batch|@60|@60|@120|FAILED|2:0|4|1|1|00:01.500|10M|10M|
		7.0|@60|@60|@120|FAILED|2:0|8|2|8|01:00:00|300M|204800K|`),
		want: "id:7 submit:0 duration:60 nodes:2 tasks:8 exit_code:2 cpu_seconds:3601.5 peak_memory:800 start:60 end:120", says: "2 steps"},
	{name: "tasks that waited in an earlier dump", file: at(`JobID|Submit|Start|End|State|NCPUS
		5_[1-2]|@0|Unknown|Unknown|PENDING|1
		5_1|@0|@60|@120|COMPLETED|1`), want: "array_task:1 state:COMPLETED\narray_task:2 state:PENDING", says: "shown again"},
	{name: "truncated pieces that both show the final state", file: `JobID|Submit|Start|End|State|NCPUS
2|1970-01-01T20:00:00|1970-01-01T21:00:00|1970-01-02T00:00:00|COMPLETED|1
2|1970-01-01T20:00:00|1970-01-02T00:00:00|1970-01-02T02:00:00|COMPLETED|1`, want: "start:75600 duration:18000"},
	{name: "each slice has some of the steps", file: at(`JobID|Submit|Start|End|State|TotalCPU|MaxRSS
		7|@0|@60|@120|COMPLETED|00:00:00|
		7|@0|@60|@120|COMPLETED|00:00:11|
		7.batch|@60|@60|@120|COMPLETED|00:00:01|1M
		7.0|@60|@60|@120|COMPLETED|00:00:10|9M
		7|@0|@60|@120|COMPLETED|00:00:21|
		7.batch|@60|@60|@120|COMPLETED|00:00:01|1M
		7.1|@60|@60|@120|COMPLETED|00:00:20|5M`), want: "cpu_seconds:31 peak_memory:9"},
	{name: "an exponent that has lost no digit", file: at(`JobID|Submit|Elapsed|State
		1.63485E+05|@0|00:01:00|CANCELLED` + "\u00a0by\u00a07"), want: "id:163485 duration_is:at_least"},
	{name: "XDMoD's order in quotes", file: at(`"5"|"5"|"c"|"p"|"q"|"a"|"g"|"1"|"ann"|"2"|"@0"|"@0"|"@60"|"@120"|"00:01:00"|"0:0"|"COMPLETED"|` +
		`"1"|"4"|"4"|"1Gn"|""|""|"01:00:00"|"n1"|"relax"`), want: "id:5 name:relax user:ann start:60"},
	{name: "only a header", file: "JobID|Submit|Elapsed\n", says: "f1: holds no jobs"},
	{name: "numbers past four bytes", file: "JobID|Submit|Elapsed\n4294967295|2200-01-01T00:00:00|00:01:00\n", want: "id:4294967295 submit:7258118400 duration:60"},
	{name: "memory", file: at(`JobID|Submit|Elapsed|ReqCPUS|ReqNodes|ReqMem
		1|@0|00:01:00|4|2|2800Mc
		2|@0|00:01:00|4|2|16Gn
		3|@0|00:01:00|4|2|2147486648Mn
		4|@0|00:01:00|4|2|62.50G
		5|@0|00:01:00|4|1|183.11G
		6|@0|00:01:00|4|1|0?`), want: "mem_per_cpu:2800\nmem_per_node:16384\nmem_per_cpu:3000\nmem_per_cpu:16000\nmem_per_node:187500\n!mem_per_node"},
	{name: "requeue in any order, and a recycled id", file: at(`JobID|User|Submit|Start|End|State|NodeList
		5|ann|@later|@later|@later|COMPLETED|n3
		5|ann|@60|@120|@180|COMPLETED|n2
		5|ann|@0|@0|@60|NODE_FAIL|n1
		5|ann|@0|@0|Unknown|RUNNING|n1`), want: `
		id:5 submit:0 duration:60 start:120 restarts:1 attempts:[{start:0 end:60 state:NODE_FAIL nodelist:n1
		id:6 source_id:5 submit:31536000`, says: "1 row: a repeat"},
	{name: "resize", file: at(`JobID|Submit|Start|End|State|NNodes
		5|@0|@60|@120|RESIZING|4
		5|@120|@120|@180|COMPLETED|2`), want: "duration:120 nodes:4 start:60 end:180 state:COMPLETED !attempts"},
	{name: "never started", file: at(`JobID|Submit|Eligible|Start|End|State|NodeList|Timelimit
		1|@0|@0|@60|@60|CANCELLED by 0|None assigned|01:00:00
		2|@0|@60|None|@120|CANCELLED|None assigned|Partition_Limit
		3|@0|Unknown|Unknown|Unknown|PENDING|None assigned|UNLIMITED`),
		want: "cancel:60 duration:3600 duration_is:guess !start\nbegin:60 cancel:120 !time_limit\nheld:true !cancel"},
	{name: "arrays and components", file: at(`JobID|Submit|Start|End|State
		10_1|@0|@0|@60|COMPLETED
		10_[2-6:4%2]|@0|Unknown|Unknown|PENDING
		20+0|@60|@60|@120|COMPLETED
		20+1|@60|@60|@120|COMPLETED`), want: `
		id:22 array_id:10 array_task:1 array_limit:2 start:0
		id:21 array_id:10 array_task:2
		id:10 array_id:10 array_task:6
		id:20 het_id:20 het_offset:0
		id:23 het_id:20 het_offset:1`},
	{name: "TRES and the submit line", file: at(`JobID|Submit|Start|End|Partition|ReqTRES|AllocTRES|SubmitLine|State
		1|@0|@0|@60|b|cpu=8,gres/gpu=4,license/abc=2,mem=8G,node=2|cpu=8,gres/gpu:a100=4,gres/gpu=4,mem=8G,node=2|sbatch -c 4 --mem=4G -p a,b -d afterok:9 x.sh|COMPLETED
		2|@0|@0|@60|b|cpu=2,gres/gpu=3,node=2|cpu=64,node=2||COMPLETED
		3|@0|@0|@60|b|cpu=64,mem=64G,node=1|cpu=64,mem=64G,node=2||COMPLETED`), want: `
		partition:a,b tasks:2 cpus_per_task:4 mem_per_node:4096 gres:gpu:2 licenses:abc:2 dependency:afterok:9 alloc:{partition:b gres:gpu:a100:4
		gpus:3 exclusive:true
		submit:0,duration:60,tasks:64 mem_per_cpu:1024`},
	{name: "pipes and line breaks", file: at(`JobID|Comment|Constraints|Submit|JobName|Elapsed|NTasks
		1||a|b|@0|x||y|00:01:00|
		2|||@0|two
		lines|x|00:02:00|
		3|||@0|"half|00:03:00|`), want: "name:x||y constraint:a|b duration:60\nname:two\\nlines|x duration:120\nname:\\half duration:180"},
	{name: "a line break in the last column", file: at("JobID|Submit|Elapsed|JobName\n1|@0|00:01:00|a\nb\n \n2|@0|00:01:00|c"), want: "name:a\\nb\nname:c", says: "line 2"},
	{name: "a long delimiter and a title", file: at("March\n\nJobID|#Submit|#Elapsed|#JobName\n1|#@0|#1-00:00:01|#a|b"), want: "name:a|b duration:86401"},
	{name: "commas unquoted", file: at("JobID,Submit,Elapsed,ReqTRES,AllocTRES,NodeList,State\n1,@0,00:01:00,cpu=2,node=1,cpu=4,mem=1G,node=2,a,b,COMPLETED"), want: "tasks:2 duration:60"},
	{name: "saved by a spreadsheet", file: "\ufeffjobid;submit;start;end;exitcode;jobname\r\n1;13.01.1970 00:00;13.01.1970 00:01;13.01.1970 00:03;00:00;\"a;\"\"b\"\r\n;;;;;\r\n",
		want: `name:a;\b submit:1036800 duration:120`, says: "no seconds"},
	{name: "saved by a data frame", file: at("JobID,User,Submit,Elapsed,JobName\n1.0,ann,@0,5.0,\"a\nb\"\n1.0,,@0,5.0,step"), want: `id:1 name:a\nb duration:5`, says: "1 step"},
	{name: "fixed width", file: `JobID           JobName              Submit    Elapsed      State        NodeList
------------ ---------- ------------------- ---------- ---------- ---------------
1234567890   long name+ 1970-01-01T00:01:00   00:00:09 OUT_OF_ME+ n[01-02,04,07-+
1234567890.+      batch 1970-01-01T00:01:00   00:00:09 CANCELLED+             n01`, want: "name:long·name+ duration:9 exit_code:1 !nodelist", says: "2 cells: cut short"},
	{name: "joined dumps", file: at("JobID|Submit|Elapsed\n1|@0|00:01:00\nSubmit|JobID|ElapsedRaw\n@60|2|5"), want: "id:1\nid:2 duration:5"},
	{name: "named columns", options: foreign.Options{Columns: []string{"jobid", "JobName%30", "submit", "elapsed"}}, file: at("1|a|@60|00:00:05|\n2|b|c|@60|00:00:05|"), want: "name:a\nname:b|c"},
	{name: "XDMoD", file: at("1|1|c|p|q|a|g|1|ann|2|@0|@0|@0|@60|00:01:00|0:0|COMPLETED|1|2|2|1Gn|||01:00:00|n1|x|y"), want: "name:x|y user:ann qos:q time_limit:3600", says: "XDMoD"},
	{name: "the hour that comes twice", options: foreign.Options{Zone: zone("Europe/Zurich")},
		file: "JobID|Submit|Start|End|Elapsed\n1|2024-10-27T02:30:00|2024-10-27T02:40:00|2024-10-27T02:10:00|00:30:00", want: "submit:1729989000 start:1729989600 end:1729991400"},
	{name: "one cluster", options: foreign.Options{Cluster: "b"}, file: at("JobID|Cluster|Submit|Elapsed\n1|a|@0|1\n1|b|@0|2"), want: "id:1 duration:2"},
	{name: "JSON with wrapped numbers", file: `{"jobs":[{"job_id":3,"state":{"current":["PENDING"]},"array":{"job_id":3,"task":"0x6"},
		"required":{"CPUs":2,"memory_per_cpu":{"set":true,"number":50}},"time":{"submission":9,"eligible":9,"start":0,"limit":{"set":false,"infinite":true}}}]}`,
		want: "id:4 time_limit:0 tasks:2 mem_per_cpu:50 array_task:1\nid:3 array_task:2"},
	{name: "completion log", file: at("JobId=4 UserId=ann(1) GroupId=g(1) Name=a Partition=b JobState=FAILED Partition=p TimeLimit=2 StartTime=@60 EndTime=@120 NodeList=n1 NodeCnt=1 ProcCnt=3 " +
		"WorkDir=/a b ReservationName= Tres=cpu=3,mem=6G,node=1 Account=x QOS=q WcKey= Cluster=c SubmitTime=@0 EligibleTime=@0 ArrayJobId=2 ArrayTaskId=0 DerivedExitCode=0:0 ExitCode=0:9 "),
		want: "id:4 name:a·Partition=b user:ann partition:p time_limit:120 tasks:3 mem_per_node:6144 array_id:2 array_task:0 exit_code:137"},

	{name: "no header", file: at("1|ann|@0|@60|"), fails: "--columns"},
	{name: "no times", file: "JobID|State\n1|FAILED", fails: "missing: Submit, Start, End, Elapsed\nmake a good file with: sacct "},
	{name: "only steps", file: at("JobID|Submit|Elapsed\n1.extern|@0|00:01:00"), fails: "only steps (1)"},
	{name: "bad date", file: at("JobID|JobName|Submit|Elapsed\n1|a|2025-02-30T00:00:00|1\n2|b|@0|1"), fails: `f1:2: Submit: "2025-02-30T00:00:00" is not a time`},
	{name: "short row", file: at("JobID|JobName|Submit|Elapsed\n1|a\n2|b|@0|1"), fails: "f1:2: the row has 2 cells for 4 columns"},
	{name: "cut last row", file: at("JobID|Submit|Elapsed|JobName\n1|@0|1|a\n2|1970-"), fails: "f1:3:"},
	{name: "an array of billions", file: at("JobID|Submit|Elapsed\n1_[1-9000000000]|@0|0"), fails: "limit"},
	{name: "bad JSON job", file: "{\"jobs\":[\n{\"allocation_nodes\":1,\"job_id\":1,\"time\":[]}]}", fails: "f1:2: Time: a JSON array"},
	{name: "cut JSON", file: `{"jobs":[{"allocation_nodes":1,`, fails: "cut short"},
}

func TestSacct(t *testing.T) { checkAll(t, sacctCases) }

// The files are real Slurm's accounts of one run.
func TestSacctFormsAgree(t *testing.T) {
	final := readFile(t, "testdata/sacct-22.05.psv.gz")
	text := load(foreign.Options{}, nil, final).jobs(t)
	requeued := text[1013]
	if len(text) != 59 || requeued.Submit != 1740989340 || len(requeued.Attempts) != 1 || requeued.Attempts[0].State != trace.NodeFail || !requeued.Exclusive {
		t.Errorf("got %d jobs, and 1013 as %+v", len(text), requeued)
	}
	// 22.05's JSON has no submit line, which alone tells most of these, and it loses exit codes and reservations.
	fromLine := cmpopts.IgnoreFields(trace.Job{}, "Begin", "Nodes", "Tasks", "CPUsPerTask", "TasksPerNode", "MemPerNode", "MemPerCPU", "Exclusive",
		"Dependency", "ArrayLimit", "Nice", "Partition", "Alloc.Partition", "TimeMin", "MaxNodes", "RequiredNodes", "ExcludedNodes", "NoRequeue",
		"ExitCode", "Reservation")
	sameMillisecond := cmp.Comparer(func(a, b opt.Float) bool { return math.Abs(a.Or(-1)-b.Or(-1)) < 0.0015 })
	if diff := cmp.Diff(text, load(foreign.Options{}, nil, readFile(t, "testdata/sacct-22.05.json.gz")).jobs(t), fromLine, sameMillisecond); diff != "" {
		t.Errorf("text and JSON differ:\n%s", diff)
	}
	overlapping := load(foreign.Options{}, nil, readFile(t, "testdata/sacct-22.05-mid-run.psv.gz"), final).jobs(t)
	if diff := cmp.Diff(text, overlapping); diff != "" {
		t.Errorf("an earlier dump changes the result:\n%s", diff)
	}
}

func TestSacctComesBackTheSame(t *testing.T) {
	first := load(foreign.Options{}, nil, readFile(t, "testdata/sacct-22.05.json.gz"))
	again := load(foreign.Options{}, nil, export("sacct", first.output).output)
	if diff := cmp.Diff(first.jobs(t), again.jobs(t)); diff != "" {
		t.Error(diff)
	}
}
