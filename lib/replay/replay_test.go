package replay_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/replay"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// slack is how far a time may be off. What the tests tell apart lies further apart than that.
const slack = 90

const twoNodes = `{"type":"settings","select_type":"select/cons_tres","priority_type":"priority/multifactor","priority_weight_age":1000,"priority_max_age":100000}
{"type":"node","names":"n[1-2]","cpus":4}
{"type":"partition","name":"batch","nodes":"ALL","default":true}
`

func run(t *testing.T, text string, options replay.Options) (schedule.Schedule, error) {
	options.Nice = slurmlab.Nice
	var output trace.Buffer
	err := trace.EachSorted(trace.NewReader(strings.NewReader(text), "input"), func(tr *trace.Trace) error {
		_, err := replay.Run(t.Context(), tr, &output, options)
		return err
	})
	if err != nil && len(output.Records) > 0 {
		t.Errorf("a failed replay wrote %d records", len(output.Records))
	}
	return schedule.Of(output.Records), err
}

// play replays a trace, again and more slowly if the host was too busy for the run to count.
func play(t *testing.T, text string, options replay.Options) schedule.Schedule {
	t.Helper()
	options.Rate, options.MaxLag = 60, slack/2
	jobs, err := run(t, text, options)
	if errors.Is(err, replay.ErrBehind) {
		options.Rate = 20
		jobs, err = run(t, text, options)
	}
	slurmlab.Check(t, err)
	return jobs
}

const none = -1

func expect(t *testing.T, job *trace.Job, state trace.State, nodes string, start, end int64) {
	t.Helper()
	near := func(got opt.Int, want int64) bool {
		return got.IsSet() == (want != none) && max(got.Or(none)-want, want-got.Or(none)) <= slack
	}
	if job.State != state || job.Nodelist != nodes && nodes != "any" || !near(job.Start, start) || !near(job.End, end) {
		t.Errorf("job %d is %s (%s) on %q from %v to %v, want %s on %q from %d to %d",
			job.ID, job.State, job.Reason, job.Nodelist, job.Start, job.End, state, nodes, start, end)
	}
}

func TestOnRealSlurm(t *testing.T) {
	slurmlab.SideBySide(t, map[string]func(*testing.T){
		"requests": testRequests, "warm start": testWarmStart, "flat machine": testFlatMachine,
		"job_submit.lua": testJobSubmit, "suspension": testSuspension, "falling behind": testFallingBehind,
		"changes": testChanges, "groups and power": testGroupsAndPower,
	})
}

func testRequests(t *testing.T) {
	jobs := play(t, twoNodes+`{"id":1,"user":"Ada","account":"phys","qos":"high","submit":0,"duration":300,"exclusive":true,"exit_code":256}
{"id":2,"user":"7","submit":0,"duration":5000,"cancel":300,"exclusive":true,"nice":-5}
{"id":3,"submit":10,"duration":60,"cancel":150,"nodes":2}
{"id":4,"submit":10,"duration":60,"held":true}
{"id":5,"submit":10,"duration":60,"partition":"gone"}
{"id":6,"submit":10,"duration":120,"duration_is":"at_least","time_limit":120,"dependency":"afternotok:1"}
{"id":7,"submit":20,"duration":60,"begin":600,"name":"$(x); 'y'"}
{"id":8,"submit":30,"duration":60,"array_id":8,"array_task":0,"dependency":"afterany:7"}
{"id":9,"submit":30,"duration":60,"array_id":8,"array_task":1,"dependency":"afterany:7","cancel":200}
{"id":10,"submit":30,"duration":60,"array_id":8,"array_task":5,"dependency":"afterany:7"}
{"id":11,"submit":40}`, replay.Options{})
	expect(t, jobs[1], trace.Failed, "n1", 0, 300)
	expect(t, jobs[2], trace.Cancelled, "n2", 0, 300)
	expect(t, jobs[3], trace.Cancelled, "", none, 150)
	expect(t, jobs[4], trace.Pending, "", none, none)
	expect(t, jobs[5], trace.Rejected, "", none, none)
	expect(t, jobs[6], trace.Timeout, "any", 300, 450)
	expect(t, jobs[7], trace.Completed, "any", 630, 690)
	expect(t, jobs[8], trace.Completed, "any", 700, 760)
	expect(t, jobs[9], trace.Cancelled, "", none, 200)
	expect(t, jobs[10], trace.Completed, "any", 700, 760)
	expect(t, jobs[11], trace.Rejected, "", none, none)
	if jobs[4].Reason != "JobHeldUser" || !strings.Contains(jobs[5].Reason, "Invalid partition") {
		t.Errorf("the reasons are %q and %q", jobs[4].Reason, jobs[5].Reason)
	}
}

// Job 2 runs on, on a drained node. Job 4 has waited longer than job 3, which was not eligible until lately.
func testWarmStart(t *testing.T) {
	jobs := play(t, `{"type":"trace","as_of":50000}`+"\n"+twoNodes+`{"id":1,"submit":0,"duration":10,"start":0,"end":10,"state":"FAILED"}
{"id":2,"submit":0,"duration":10400,"time_limit":20000,"start":40000,"nodelist":"n2","state":"RUNNING"}
{"id":3,"submit":100,"eligible":49000,"duration":300,"exclusive":true,"state":"PENDING"}
{"id":4,"submit":200,"eligible":200,"duration":300,"exclusive":true,"state":"PENDING"}
{"id":5,"submit":300,"duration":300,"dependency":"afterok:1","state":"PENDING"}
{"type":"node_event","time":45000,"nodes":"n2","state":"drain"}`, replay.Options{})
	expect(t, jobs[1], trace.Failed, "", 0, 10)
	expect(t, jobs[2], trace.Completed, "n2", 40000, 50400)
	expect(t, jobs[4], trace.Completed, "n1", 50000, 50300)
	expect(t, jobs[3], trace.Completed, "n1", 50300, 50600)
	expect(t, jobs[5], trace.Pending, "", none, none)
}

// Job 2 moves to the other partition. Job 3 is released at 200, but its partition is down from 100 to 500.
// Job 4 meets the limit that its account gets at 100, until job 1 ends at its shortened limit.
func testChanges(t *testing.T) {
	jobs := play(t, `{"type":"settings","select_type":"select/cons_tres","priority_type":"priority/basic","accounting_storage_enforce":["limits"]}
{"type":"node","names":"n[1-2]","cpus":4}
{"type":"partition","name":"batch","nodes":"ALL","default":true}
{"type":"partition","name":"other","nodes":"n2"}
{"type":"association","account":"phys"}
{"type":"association","account":"phys","user":"ada","default":true}
{"type":"association","account":"chem"}
{"type":"association","account":"chem","user":"bob","default":true}
{"id":1,"user":"ada","submit":0,"duration":5000,"time_limit":6000}
{"id":2,"user":"bob","submit":0,"duration":60,"begin":150}
{"id":3,"user":"bob","submit":0,"duration":60,"held":true}
{"type":"config_change","time":100,"set":["Partition.batch.State=DOWN","Account.phys.GrpJobs=1"]}
{"type":"job_update","time":200,"job":3,"held":false}
{"type":"job_update","time":250,"job":2,"partition":"other"}
{"id":4,"user":"ada","submit":300,"duration":60,"partition":"other"}
{"type":"job_update","time":300,"job":1,"time_limit":720}
{"type":"config_change","time":500,"set":["Partition.batch.State=UP"]}`, replay.Options{})
	expect(t, jobs[1], trace.Timeout, "n1", 0, 750)
	expect(t, jobs[2], trace.Completed, "n2", 280, 340)
	expect(t, jobs[3], trace.Completed, "any", 530, 590)
	expect(t, jobs[4], trace.Completed, "n2", 760, 820)
}

// The node is off long before job 3 comes.
func testGroupsAndPower(t *testing.T) {
	jobs := play(t, `{"type":"settings","suspend_time":200,"resume_time":240}
{"type":"node","names":"n1","cpus":4}
{"type":"partition","name":"batch","nodes":"ALL","default":true,"allow_groups":["staff"]}
{"id":1,"user":"ada","groups":"users,staff","submit":0,"duration":60}
{"id":2,"user":"staff","groups":"users","submit":0,"duration":60}
{"id":3,"user":"bob","submit":450,"duration":60}`, replay.Options{})
	expect(t, jobs[1], trace.Completed, "n1", 0, 60)
	expect(t, jobs[2], trace.Rejected, "", none, none)
	expect(t, jobs[3], trace.Completed, "n1", 720, 780)
}

func testFlatMachine(t *testing.T) {
	jobs := play(t, `{"type":"pool","cpus":5}
{"id":1,"submit":0,"duration":300,"tasks":1,"cpus_per_task":3,"mem_per_node":999999}
{"id":2,"submit":10,"duration":600,"tasks":2}
{"id":3,"submit":20,"duration":60,"tasks":3}`, replay.Options{})
	expect(t, jobs[1], trace.Completed, "", 0, 300)
	expect(t, jobs[2], trace.Completed, "", 10, 610)
	expect(t, jobs[3], trace.Completed, "", 300, 360)
}

func testJobSubmit(t *testing.T) {
	site := t.TempDir()
	for name, text := range map[string]string{
		"slurm.conf": "ClusterName=site\nJobSubmitPlugins=lua\nOfAnotherRelease=1\n",
		"job_submit.lua": `function slurm_job_submit(job, partitions, uid)
			if job.name == "banned" then slurm.log_user("not here"); return slurm.ERROR end
			job.req_nodes = "n2"
			return slurm.SUCCESS
		end
		function slurm_job_modify() return slurm.SUCCESS end`,
	} {
		if err := os.WriteFile(filepath.Join(site, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	jobs := play(t, twoNodes+`{"id":1,"submit":0,"duration":60}
{"id":2,"submit":0,"duration":60,"name":"banned"}
{"type":"node_event","time":9000000,"nodes":"n1","state":"down","reason":"too late to wait for"}`, replay.Options{Conf: site})
	expect(t, jobs[1], trace.Completed, "n2", 0, 60)
	if jobs[2].State != trace.Rejected || !strings.Contains(jobs[2].Reason, "not here") {
		t.Errorf("the banned job is %s: %s", jobs[2].State, jobs[2].Reason)
	}
}

func testSuspension(t *testing.T) {
	const node = "a-cloud-node-whose-name-is-too-long-to-have-twice-in-a-path-1"
	jobs := play(t, `{"type":"settings","preempt_type":"preempt/partition_prio","preempt_mode":["SUSPEND","GANG"]}
{"type":"node","names":"`+node+`","cpus":1}
{"type":"partition","name":"low","nodes":"ALL","default":true,"qos":"undefined"}
{"type":"partition","name":"high","nodes":"ALL","priority_tier":2}
{"id":1,"submit":0,"duration":400}
{"id":2,"submit":200,"duration":300,"partition":"high"}`, replay.Options{})
	expect(t, jobs[1], trace.Completed, node, 0, 700)
	expect(t, jobs[2], trace.Completed, node, 200, 500)
}

// No host submits 200 jobs in the 17 ms that one second lasts.
func testFallingBehind(t *testing.T) {
	text := twoNodes
	for id := range 200 {
		text += fmt.Sprintf(`{"id":%d,"submit":0,"duration":1,"held":true}`+"\n", id+1)
	}
	if _, err := run(t, text, replay.Options{Rate: 60, MaxLag: 1}); !errors.Is(err, replay.ErrBehind) {
		slurmlab.Check(t, err)
		t.Error("the replay passes for sound")
	}
}
