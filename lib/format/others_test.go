package format_test

import (
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
)

var csvCases = []importCase{
	{name: "common names", file: "Jobs of March\n\nJob ID,Owner,Queue,Submitted,Runtime (min),Walltime,Cores,Mem GB,Status,x_cost,notes\n" +
		"12.head,ann,long,\"Jan 2, 1970 1:00 PM\",1.5,02:00:00,\"1,200\",2,done,3.5,hi\nTotal,,,,1.5,,,,,,\n", says: "columns not used: notes",
		want: "id:12 user:ann partition:long submit:133200 duration:90 time_limit:7200 tasks:1200 mem_per_node:2048 x_cost:3.5"},
	{name: "our own names", file: "id\tname\tsubmit\tduration\tnodes\ttasks\tcpus_per_task\tdependency\texclusive\n1\t'=a\t5\t1h\t2\t4\t3\tafterok:9\ttrue",
		want: "name:=a duration:3600 nodes:2 tasks:4 cpus_per_task:3 dependency:afterok:9 exclusive:true !start"},
	{name: "outcomes", file: "id;submit;start;end;state;time_limit\n1;10;20;50,4;FAILED;60\n2;10;;30;CANCELLED;60",
		want: "duration:30 exit_code:1 start:20 end:50\ncancel:30 duration:60 duration_is:guess !start"},
	{name: "mapped", options: foreign.Options{Mapping: map[string]string{"submit": "in", "duration": "ran_h", "user": "1"}},
		file: "who,in,ran_h\nann,1970-01-01T02:00:00+01:00,2", want: "id:1 user:ann submit:3600 duration:7200"},
	{name: "no header", options: foreign.Options{Columns: []string{"id", "submit", "duration"}}, file: "4,5,6\n", want: "id:4 submit:5 duration:6"},
	{name: "limits in minutes", file: "id,submit,runtime,limit\n1,0,3000,60", want: "time_limit:3600", says: "read as minutes"},
	{name: "limits said to be seconds", options: foreign.Options{LimitUnit: "seconds"}, file: "id,submit,runtime,limit\n1,0,3000,60",
		want: "time_limit:60", says: "look like minutes"},
	{name: "hours and minutes", file: "id,submit,start,end,runtime,limit\n1,1,1,1,0:00,2:00\n2,1,5,2425,0:40,1:00",
		want: "time_limit:7200\nduration:2420 time_limit:3600", says: "hours and minutes"},
	{name: "sacct's spans as days", file: "JobID|Submit|Start|End|Elapsed|Timelimit\n1|1700000000|1700000000|1700002400|0.027777778|0.041666667",
		want: "duration:2400 time_limit:3600", says: "read as days"},
	{name: "steps and waiting tasks", file: "job,queued,ran,run,status\n1,0,,9,done\n1.batch,0,,9,done\n1.0,0,,9,done\n3_[1-2],5,,,queued",
		want: "id:1 duration:9\narray_id:3 array_task:1\narray_id:3 array_task:2", says: "2 steps"},
	{name: "spans in minutes", file: "id,submit,start,end,elapsed,limit\n1,1,1,61,1,5\n2,1,5,3605,60,120",
		want: "duration:60 time_limit:300\nduration:3600 time_limit:7200 !suspended", says: "read as minutes"},
	{name: "spans in hours", file: "id,submit,start,end,runtime,walltime\n1,1,1,5401,1.5,4", want: "duration:5400 time_limit:14400", says: "read as hours"},
	{name: "spans in hours, limits in minutes", options: foreign.Options{LimitUnit: "minutes"},
		file: "id,submit,start,end,runtime,walltime\n1,1,1,5401,1.5,240", want: "duration:5400 time_limit:14400"},
	{name: "spans in milliseconds", file: "id,submit,start,end,duration\n1,1,1,3601,3600000", want: "duration:3600", says: "read as milliseconds"},
	{name: "a run time that fits no unit", file: "id,submit,start,end,duration\n1,1,1,3601,14400", want: "duration:14400", says: "check its unit"},
	{name: "a run with a pause", file: "id,submit,start,end,duration\n1,1,1,3601,1000", want: "duration:1000 suspended:2600", says: "time suspended"},
	{name: "limits in hours", file: "id,submit,start,end,limit\n1,1,1,5401,4", fails: "must be in a larger unit"},
	{name: "sacct's limits as h:mm", file: "JobID|Submit|Start|End|Timelimit|NCPUS\n1|1700000000|1700000000|1700002400|1:00|1", fails: "larger unit"},
	{name: "sacct's limits in seconds", file: "JobID|Submit|Elapsed|Start|Timelimit|State\n1|1700000000|7200|1700000000|7200|TIMEOUT",
		want: "duration:7200", says: "look like seconds"},
	{name: "a short year first", options: foreign.Options{DateOrder: "ymd"}, file: "submit,runtime\n25-03-04,1", want: "submit:1741046400"},
	{name: "a short year at either end", file: "submit,runtime\n25-03-04 08:00,1", fails: "its day or its year first"},
	{name: "digits with the day first", file: "submit,runtime\n16012025,1", fails: "could be a date in digits"},
	{name: "digits with a short year", file: "submit,runtime\n250116080000,1", fails: "could be a date in digits"},
	{name: "a Unix time that spells a date", file: "submit,runtime\n1701011200,1", want: "submit:1701011200"},
	{name: "dates in digits", file: "submit,runtime\n20250303,1\n20250304,1", want: "submit:1740960000\nsubmit:1741046400"},
	{name: "SWF with thousands", file: "; MaxProcs: 8\n1 0 0 3,600 6 -1 -1 6 7,200 -1 1 1 1 -1 -1 -1 -1 -1", fails: "fraction or thousands"},
	{name: "a slurm.conf", file: "ClusterName=test\nNodeName=n[1-2] CPUs=4\nPartitionName=p Nodes=ALL", fails: "give it with --conf"},
	{name: "a later date settles the order", file: "id,submit,duration\n1,02/01/1970,1\n2,13/01/1970,1", want: "submit:86400\nsubmit:1036800"},
	{name: "the user settles it", options: foreign.Options{DateOrder: "mdy"}, file: "id,submit,duration\n1,02/01/1970,1", want: "submit:2678400"},
	{name: "a spreadsheet's days", file: "id,submit,duration\n1,45717.5,1", want: "submit:1740830400", says: "spreadsheet's dates"},
	{name: "a stray byte", file: "id,user,submit,duration\n1,zo\xeb,0,1", want: "user:zo\ufffd"},
	{name: "UTF-16", file: "\xff\xfe" + strings.Join(strings.Split("id,submit,duration\r1,2,3\r", ""), "\x00") + "\x00", want: "id:1 duration:3"},

	{name: "ambiguous date", file: "id,submit,duration\n1,02/01/1970,1", fails: "f1:2: submit: \"02/01/1970\" could have its day or its month first"},
	{name: "ambiguous number", file: "id;submit;duration\n1;0;3.600", fails: "fraction or thousands"},
	{name: "rounded id", file: "id,submit,duration\n1.23E+07,0,1", fails: "lost digits"},
	{name: "negative", file: "id,submit,duration\n1,0,-5", fails: "f1:2: duration:"},
	{name: "no run time", file: "id,user,submit\n1,a,0", fails: "no column is known to hold duration"},
	{name: "misspelt field", options: foreign.Options{Mapping: map[string]string{"sumbit": "a"}}, file: "a,b\n1,2", fails: `did you mean "submit"`},
}

func ubRecord(parts ...any) (record string) {
	for _, part := range parts {
		switch v := part.(type) {
		case string:
			record += members{0: len(v)}.bytes(4) + v
		case int:
			record += members{0: v}.bytes(4)
		default:
			record += members{0: v}.bytes(8)
		}
	}
	return record
}

var ubJob = ubRecord(9, "ann", int64(100), 60, 2, 12, "q", "p", "a", 1, 6, "", "afterok:8", int64(-1<<63+500), "ib", "gpu:2", 0, int64(130))

var ubCases = []importCase{
	{name: "events", file: `# a week
-dt   10.75 -e submit_batch_job | -sim-walltime 12.6 --uid=ann -J jobid_007 -N 2 -n 8 -t 5 --mem=2G pseudo.job
-dt 3 -e submit_batch_job | -sim-walltime -1 -cancel-in 4 -t 1 -d afterok:jobid_007 pseudo.job`, want: `
		id:8 submit:3 cancel:7 duration_is:at_least time_limit:60 dependency:afterok:7
		id:7 user:ann submit:10 duration:13 time_limit:300 nodes:2 tasks:8 mem_per_node:2048`},
	{name: "bad event", file: "-dt 1 -e submit_batch_job | -n many pseudo.job", fails: "f1:1: --ntasks"},
	{name: "binary", file: ubJob, want: "id:9 user:ann submit:100 cancel:130 duration:60 time_limit:120 tasks:12 tasks_per_node:6 mem_per_cpu:500 gres:gpu:2 constraint:ib exclusive:true dependency:afterok:8"},
	{name: "binary cut short", file: ubJob + ubJob[:20], fails: "f1:2: the file ends inside"},
}

const batsimHeader = "job_id,submission_time,requested_number_of_resources,requested_time,success,starting_time,finish_time,allocated_resources\n"

var batsimCases = []importCase{
	{name: "workload", file: `{"jobs":[{"id":"w!3","subtime":1.6,"res":2,"walltime":-1,"profile":"s"},{"id":"x","subtime":5,"res":1,"walltime":9.2,"profile":"p"}],
		"nb_res":4,"profiles":{"d":{"type":"delay","delay":10.2},"s":{"type":"composed","seq":["d","d"],"repeat":3},"p":{"type":"parallel"}}}`,
		want: "type:pool cpus:4\nid:3 submit:2 duration:61 tasks:2 !time_limit\nid:4 duration:10 duration_is:guess"},
	{name: "a sequence of itself", file: `{"jobs":[{"id":1,"subtime":0,"res":1,"profile":"s"}],"profiles":{"s":{"seq":["s"]}}}`, fails: "f1:1: the profile \"s\""},
	{name: "results", file: batsimHeader + "0,0.2,3,50,1,4.7,20.1,0-1 5\n1,1,1,10,0,1,11,2\n", want: "cpus:6\nstart:5 end:20 duration:15 state:COMPLETED\nstate:TIMEOUT duration_is:at_least"},
	{name: "summary", file: "makespan,nb_computing_machines\n1,2\n", fails: "out_jobs.csv"},
}

func replayList(records ...string) string {
	return members{0: int64(len(records))}.bytes(8) + strings.Join(records, "")
}

var replayTrace = members{0: int64(8)}.bytes(8) + "SELECT 1" +
	replayList(members{0: "0123456789", 10: 256, 14: "x", 142: 5, 156: 1001, 2212: "n[1-2]", 4260: 2, 4274: "afterok:4", 20662: 5, 20666: 3,
		20670: int64(10), 20686: int64(20), 20694: int64(50), 20710: "gpu:1", 20720: 1}.bytes(20738)) +
	replayList(members{8: int64(100), 16: int64(200), 24: "n1", 2072: "m", 4376: 0x41}.bytes(4384)) +
	replayList(members{0: int64(30), 8: int64(40), 16: "n3", 26: "fan", 156: 0x202}.bytes(168))

var replayCases = []importCase{
	{name: "all three lists", file: replayTrace, want: `
		name:m start:100 end:200 flags:MAINT,IGNORE_JOBS
		id:5 user:1001 account:0123456789 duration:30 time_limit:180 nodes:2 gres:gpu:1 exclusive:true dependency:afterok:4 exit_code:1 state:FAILED
		time:30 nodes:n3 state:drain reason:fan
		time:40 state:up`},
	{name: "cut short", file: replayTrace[:22000], fails: "f1:2: the file ends inside"},
}

func TestCSV(t *testing.T)         { checkAll(t, csvCases) }
func TestUB(t *testing.T)          { checkAll(t, ubCases) }
func TestBatsim(t *testing.T)      { checkAll(t, batsimCases) }
func TestSlurmReplay(t *testing.T) { checkAll(t, replayCases) }

func TestUnrecognised(t *testing.T) {
	checkAll(t, []importCase{
		{name: "empty", fails: "it is empty"},
		{name: "prose", file: "The user and the job met at the start of the day.\n", fails: "not recognised"},
		{name: "workbook", file: "PK\x03\x04\x00", fails: "save the sheet as CSV"},
		{name: "zeros", file: strings.Repeat("\x00", 2256), fails: "no known layout"},
		{name: "slurm.conf", file: "NodeName=a\nPartitionName=b\n", fails: "--conf"},
	})
}
