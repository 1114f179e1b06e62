package tests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// loadedCluster returns a Slurm on the real clock that has finished, running and waiting jobs, and stays so.
func loadedCluster(t *testing.T) *lab.Lab {
	l := slurmlab.Start(t, lab.Options{Machine: &cluster.Machine{
		Settings: &cluster.Settings{
			SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core"}, PriorityType: "priority/multifactor",
			AccountingStorageEnforce: cluster.Words{"associations", "limits", "qos"},
		},
		Nodes:      []cluster.Node{{Names: "n[1-3]", CPUs: 4, Memory: opt.Of(8000), Gres: "gpu:2"}},
		Partitions: []cluster.Partition{{Name: "batch", Nodes: "ALL", Default: true, DefaultTime: opt.Of(3600)}},
		Associations: []cluster.Association{
			{Account: "phys"}, {Account: "chem"}, {Account: "phys", User: "ada"}, {Account: "chem", User: "bob"},
		},
	}})
	submit := func(user, script string, options ...string) {
		slurmlab.Run(t, l, user, slices.Concat([]string{"sbatch", "--output=/dev/null", "--wrap=" + script}, options)...)
	}
	states := func() string { return slurmlab.Run(t, l, "root", "squeue", "-hr", "-S", "i", "-o", "%t") }
	submit("ada", "sleep 1", "--job-name=quick", "--ntasks=2")
	submit("bob", "exit 3", "--job-name=broken")
	eventually(t, "the first jobs have ended", func() bool { return states() == "" })
	submit("ada", "sleep 3000", "--job-name=wide", "--nodes=2", "--ntasks=8", "--time=90", "--gres=gpu:1")
	submit("bob", "sleep 3000", "--job-name=tasks", "--array=0-4%2", "--cpus-per-task=2")
	eventually(t, "three jobs run", func() bool { return strings.Count(states(), "R") == 3 })
	submit("bob", "true", "--job-name=waiting", "--nodes=3")
	submit("ada", "true", "--job-name=held", "--hold")
	submit("ada", "true", "--job-name=after", "--dependency=afterok:1003")
	submit("ada", "true", "--job-name=regretted", "--nodes=3")
	slurmlab.Run(t, l, "ada", "scancel", "--name=regretted")
	eventually(t, "accounting knows it all", func() bool {
		accounted := slurmlab.Run(t, l, "root", "sacct", "-anPX", "-o", "State", "-j", everyJob)
		return strings.Contains(accounted, "CANCELLED") && strings.Count(accounted, "RUNNING") == 3 && strings.Count(accounted, "PENDING") == 4
	})
	return l
}

// everyJob is for sacct, which by default leaves out jobs that are not yet eligible.
const everyJob = "1001,1002,1003,1004,1005,1006,1007,1008,1009,1010"

// testSnapshotAndHistory holds qsnap against squeue, and tracebuild db against sacct.
func testSnapshotAndHistory(t *testing.T) {
	l, folder := loadedCluster(t), t.TempDir()
	clients, err := l.Clients("bob")
	if err != nil {
		t.Fatal(err)
	}
	qsnap := commandIn(t, folder, "sh", "-c", `PATH="$0:$PATH" qsnap`, clients)
	compareRows(t, 9, scheduleFrom(t, qsnap), slurmlab.Run(t, l, "root", "env", "SLURM_TIME_FORMAT=%s",
		"squeue", "-hr", "-o", "%i|%j|%u|%a|%P|%T|%V|%S|%e|%N|%C|%l"), func(job *trace.Job) bool { return !job.End.IsSet() })

	history := commandIn(t, folder, "tracebuild", "db", "--dsn", l.DSN(), "--conf", l.Conf())
	compareRows(t, 12, scheduleFrom(t, history), slurmlab.Run(t, l, "root", "env", "SLURM_TIME_FORMAT=%s", "sacct", "-anPX", "-j", everyJob,
		"-o", "JobID,JobName,User,Account,Partition,State,Submit,Start,End,NodeList,NCPUS,Timelimit"), func(*trace.Job) bool { return true })

	checkDrainIsWatched(t, l, clients)
}

// checkDrainIsWatched frees n3, which backfill then holds for the job that needs all three nodes.
func checkDrainIsWatched(t *testing.T, l *lab.Lab, clients string) {
	slurmlab.Run(t, l, "root", "scancel", "--name=tasks")
	eventually(t, "n3 is planned", func() bool {
		return strings.Contains(slurmlab.Run(t, l, "root", "scontrol", "show", "node", "n3"), "IDLE+PLANNED")
	})
	output, err := commandIn(t, t.TempDir(), "sh", "-c", `PATH="$0:$PATH" qsnap --watch 2s --every 1s | tracestat drain --format json`, clients).Output()
	var got struct {
		From, To int64
		Drain    int64 `json:"drain_node_seconds"`
		Basis    int64 `json:"basis_node_seconds"`
		Jobs     []struct{ Name string }
	}
	if err := cmp.Or(err, json.Unmarshal(output, &got)); err != nil {
		t.Fatal(err)
	}
	if span := got.To - got.From; span == 0 || got.Drain != span || got.Basis != 3*span || len(got.Jobs) != 1 || got.Jobs[0].Name != "waiting" {
		t.Errorf("one of three nodes was held all along, but the drain is %+v", got)
	}
}

// compareRows checks a trace's jobs against a client's table of them.
func compareRows(t *testing.T, count int, jobs schedule.Schedule, table string, listed func(*trace.Job) bool) {
	t.Helper()
	var ours, theirs []string
	for _, job := range jobs {
		if listed(job) {
			ours = append(ours, rowOf(job))
		}
	}
	for row := range strings.Lines(table) {
		name, rest, _ := strings.Cut(tidyRow(strings.Split(strings.TrimSpace(row), "|")), "|")
		array, remainder, waiting := strings.Cut(name, "_[")
		if !waiting {
			theirs = append(theirs, name+"|"+rest)
			continue
		}
		tasks, _ := sbatch.ArrayTasks(remainder) // If this fails, rows are missing.
		for _, task := range tasks {
			theirs = append(theirs, fmt.Sprintf("%s_%d|%s", array, task, rest))
		}
	}
	slices.Sort(ours)
	slices.Sort(theirs)
	if !slices.Equal(ours, theirs) || len(ours) != count {
		t.Errorf("of %d jobs, the trace has\n%s\nand Slurm shows\n%s", count, strings.Join(ours, "\n"), strings.Join(theirs, "\n"))
	}
}

func rowOf(job *trace.Job) string {
	name := fmt.Sprint(job.ID)
	if job.ArrayTask.IsSet() {
		name = fmt.Sprint(job.ArrayID, "_", job.ArrayTask)
	}
	cpus := ""
	if job.Start.IsSet() {
		cpus = fmt.Sprint(job.CPUs())
	}
	limit := job.TimeLimit.Or(0)
	return fmt.Sprintf("%s|%s|%s|%s|%s|%s|%d|%s|%s|%s|%s|%d:%02d:00", name, job.Name, job.User, job.Account, cmp.Or(job.Partition, job.Alloc.Partition),
		job.State, job.Submit, job.Start, job.End, job.Nodelist, cpus, limit/3600, limit/60%60)
}

// tidyRow blanks what the clients show of things that have not happened: estimates, and words for none.
func tidyRow(fields []string) string {
	const state, start, end, nodes, cpus, limit = 5, 7, 8, 9, 10, 11
	fields[state] = strings.Fields(fields[state])[0]
	if fields[nodes] == "" || fields[nodes] == "None assigned" {
		fields[start], fields[nodes], fields[cpus] = "", "", ""
	}
	if fields[state] == "PENDING" || fields[state] == "RUNNING" {
		fields[end] = ""
	}
	fields[limit] = strings.TrimPrefix(fields[limit], "0")
	return strings.Join(fields, "|")
}
