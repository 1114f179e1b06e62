package output

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

var (
	// A job's name and its paths and comments may hold anything, so they are cut off before looking for keys.
	afterName  = regexp.MustCompile(`(?:\s+SLUID=\S+)?(?:\s+HetJobIdSet=\S+)?\s+UserId=\S*\([0-9]+\) GroupId=`)
	submitLine = regexp.MustCompile(`(?s)\sSubmitLine=.*?\sWorkDir=`)
	afterPaths = regexp.MustCompile(`\s(?:(?:Mem|Cpus)PerTres|TresPer(?:Job|Node|Socket|Task)|NtasksPerTRES)=\S+|` +
		`\s(?:Switches=[0-9]+@[0-9:-]+|SegmentSize=[0-9]+|GresEnforceBind=(?:Yes|No)|SpreadJob=Yes)\b`)
)

func (c *Cluster) readJobs(content io.Reader, name string) error {
	c.Jobs = nil
	return eachRecord(content, name, []string{"JobId="}, func(text string) error {
		ids, rest, _ := strings.Cut(text, "JobName=")
		at := afterName.FindStringIndex(rest)
		if at == nil {
			return errors.New("UserId is missing; is the output cut short?")
		}
		described, paths, _ := strings.Cut(rest[at[0]:], " Command=")
		if mayHaveKeys(paths) {
			described += strings.Join(afterPaths.FindAllString(submitLine.ReplaceAllString(paths, " WorkDir="), -1), "")
		}
		r := c.parse(ids + described)
		r.require("JobState", "SubmitTime", "TimeLimit", "NumCPUs", "OverSubscribe")
		job := reportedIn(r)
		if _, line, shown := strings.Cut(paths, " SubmitLine="); shown {
			line, _, _ = strings.Cut(line, " WorkDir=")
			job.submitLine = strings.Clone(strings.TrimSpace(line))
		}
		job.Name = strings.Clone(rest[:at[0]])
		if r.err != nil {
			return r.err
		}
		if ran := r.span("RunTime").Or(0); r.text("JobState") == string(trace.Running) {
			c.latest = max(c.latest, job.start.Or(0)+ran)
		}
		return c.add(job)
	})
}

// mayHaveKeys spares most jobs the slow search for afterPaths.
func mayHaveKeys(paths string) bool {
	signs := []string{"Per", "Switches=", "SegmentSize=", "Bind=", "SpreadJob="}
	return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(paths, sign) })
}

func reportedIn(r *record) *reported {
	positive := func(n opt.Int) opt.Int { return opt.Positive(n.Or(0)) }
	job := &reported{
		states:      strings.Split(r.text("JobState"), "+"),
		eligible:    r.time("EligibleTime"),
		accrue:      r.time("AccrueTime"),
		start:       r.time("StartTime"),
		end:         r.time("EndTime"),
		lastTested:  r.time("LastSchedEval"),
		cpus:        r.part("NumCPUs", "-", 0),
		nodeCount:   r.part("NumNodes", "-", 0),
		requested:   r.text("ReqTRES", "TRES"),
		allocated:   r.text("AllocTRES"),
		perNode:     r.text("TresPerNode", "Gres"),
		perJob:      r.text("TresPerJob"),
		perTask:     r.text("TresPerTask"),
		perSocket:   r.text("TresPerSocket"),
		cpusPerGres: r.text("CpusPerTres"),
		memPerGres:  r.text("MemPerTres"),
		tasksPerGPU: r.number("NtasksPerTRES"),
		sharing:     sharingOf(r.text("Exclusive"), r.text("OverSubscribe")),
	}
	job.cpusByNode, job.gresByNode = sharesIn(r)
	job.Job.Job = trace.Job{
		ID:             r.number("JobId").Or(0),
		User:           userOf(r.text("UserId")),
		Account:        r.text("Account"),
		Partition:      r.text("Partition"),
		QOS:            r.text("QOS"),
		Submit:         r.time("SubmitTime").Or(0),
		TimeLimit:      r.span("TimeLimit"),
		TimeMin:        r.span("TimeMin"),
		Deadline:       r.time("Deadline"),
		MaxNodes:       r.part("NumNodes", "-", 1),
		Tasks:          positive(r.number("NumTasks")),
		CPUsPerTask:    positive(r.number("CPUs/Task")),
		TasksPerNode:   positive(r.part("NtasksPerN:B:S:C", ":", 0)),
		MemPerNode:     r.memory("MinMemoryNode"),
		MemPerCPU:      r.memory("MinMemoryCPU"),
		MinCPUs:        r.number("MinCPUsNode"),
		SocketsPerNode: positive(r.number("Socks/Node")),
		ThreadsPerCore: positive(r.part("ReqB:S:C:T", ":", 3)),
		Prefer:         r.text("Prefer"),
		SpreadJob:      r.text("SpreadJob") == "Yes",
		Oversubscribe:  r.text("OverSubscribe") == "YES",
		GresFlags:      map[string]string{"Yes": enforceBinding, "No": disableBinding}[r.text("GresEnforceBind")],
		Constraint:     r.text("Features"),
		Licenses:       r.text("Licenses"),
		Reservation:    r.text("Reservation"),
		RequiredNodes:  r.text("ReqNodeList"),
		ExcludedNodes:  r.text("ExcNodeList"),
		Contiguous:     r.text("Contiguous") == "1",
		NoRequeue:      r.text("Requeue") == "0",
		Nice:           nonZero(r.number("Nice").Or(0)),
		Dependency:     r.text("Dependency"),
		ArrayID:        r.number("ArrayJobId"),
		ArrayLimit:     positive(r.number("ArrayTaskThrottle")),
		HetID:          r.number("HetJobId"),
		HetOffset:      r.number("HetJobOffset"),
		ExitCode:       positive(r.part("ExitCode", ":", 0)),
	}
	job.Outcome = trace.Outcome{
		Reason:   r.text("Reason"),
		Nodelist: r.text("NodeList"),
		Restarts: positive(r.number("Restarts")),
		Priority: r.number("Priority"),
	}
	if r.text("TimeLimit") == "UNLIMITED" {
		job.TimeLimit = opt.Of(0)
	}
	if count, wait, given := strings.Cut(r.text("Switches"), "@"); given {
		job.Switches, job.SwitchWait = r.value("Switches", count, parseNumber), r.value("Switches", wait, units.ParseSpan)
	}
	job.noteOthers(map[string]opt.Int{
		"--tmp":               r.memory("MinTmpDiskNode"),
		"--segment":           r.number("SegmentSize"),
		"--core-spec":         r.number("CoreSpec"),
		"--ntasks-per-socket": r.part("NtasksPerN:B:S:C", ":", 2),
		"--cores-per-socket":  r.part("ReqB:S:C:T", ":", 2),
	})
	job.lastSuspend, job.ranBefore = r.time("SuspendTime").Or(0), r.number("SecsPreSuspend").Or(0)
	job.arrayTasks = r.text("ArrayTaskId")
	if r.has("TRES") && job.Nodelist != "" { // Before 23.02 this one key shows the allocation, once there is one.
		job.allocated, job.requested = job.requested, ""
	}
	return job
}

// userOf reads u01(2001). Where the host knows no name for the number, scontrol prints nobody.
func userOf(id string) string {
	name, number, _ := strings.Cut(strings.TrimSuffix(id, ")"), "(")
	if name == "nobody" && number != "65534" && number != "65535" && number != "99" {
		return number
	}
	return cmp.Or(name, number)
}

// sharingOf returns what a job is exclusive to. Before 26.05 the sharing mode alone says so.
func sharingOf(exclusive, shared string) string {
	exclusive, shared = strings.ToLower(exclusive), strings.ToLower(shared)
	switch {
	case exclusive == "true", exclusive == "" && (shared == "no" || shared == "none"):
		return "node"
	case exclusive == "no", exclusive == "false":
		return ""
	case exclusive == "" && (shared == "user" || shared == "mcs" || shared == "topo"):
		return shared
	}
	return exclusive
}

func nonZero(n int64) opt.Int {
	if n == 0 {
		return opt.Int{}
	}
	return opt.Of(n)
}

// sharesIn reads what scontrol -d adds: Nodes=n[1-2] CPU_IDs=0-3,8 Mem=1000 GRES=gpu:1(IDX:0).
func sharesIn(r *record) (counts []int64, gres []string) {
	for i, p := range r.pairs {
		if p.key != "CPU_IDs" || i == 0 {
			continue
		}
		nodes, err := hostlist.Expand(r.pairs[i-1].value)
		cpus, errCPUs := hostlist.Expand("[" + p.value + "]")
		if err != nil || errCPUs != nil || len(counts) > hostlist.MaxHosts {
			return nil, nil // The allocation's totals still stand.
		}
		for range nodes {
			counts = append(counts, int64(len(cpus)))
			if at := i + 2; at < len(r.pairs) && r.pairs[at].key == "GRES" {
				gres = append(gres, r.pairs[at].value)
			}
		}
	}
	return counts, gres
}

// PlanFormat makes squeue print the subject Plans.
const PlanFormat = "%A|%T|%S|%N|%Y"

func (c *Cluster) readPlans(content io.Reader, name string) error {
	return eachLine(content, name, func(line string) error {
		cells := strings.Split(line, "|")
		if len(cells) != strings.Count(PlanFormat, "%") {
			return errors.New("the line is not in the format that was asked for")
		}
		r := &record{zone: c.Zone, pairs: []pair{{"id", cells[0]}, {"start", cells[2]}, {"planned", cells[4]}}}
		job := &Job{Job: trace.Job{ID: r.number("id").Or(0), ExpectedStart: r.time("start")}, PlannedNodes: r.text("planned")}
		job.State, job.Nodelist = trace.State(cells[1]), cells[3]
		c.Jobs = append(c.Jobs, job)
		return r.err
	})
}
