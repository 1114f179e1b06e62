package sacctfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmjson"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

func isJSON(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) }

func recogniseJSON(head []byte) bool {
	has := func(word string) bool { return bytes.Contains(head, []byte(word)) }
	return has(`"jobs"`) && (has(`"allocation_nodes"`) || has(`"submission"`) || has("dbv0.0.") || has(`"sacct"`) || has("slurmdbd"))
}

// jsonJob is a job as every version from 21.08 on writes it.
type jsonJob struct {
	ID                                         slurmjson.Number `json:"job_id"`
	Name, User, Account, Partition, QOS, Nodes slurmjson.Text
	Cluster, Constraints, Licenses             slurmjson.Text
	Exclusive, Oversubscribe                   slurmjson.Words
	RequestedQOS                               slurmjson.Text     `json:"qosreq"`
	SubmitLine                                 slurmjson.Text     `json:"submit_line"`
	NodeCount                                  slurmjson.Number   `json:"allocation_nodes"`
	Restarts                                   slurmjson.Number   `json:"restart_cnt"`
	ExitCode                                   slurmjson.ExitCode `json:"exit_code"`
	Priority                                   slurmjson.Number
	Flags                                      slurmjson.Words
	Association                                struct{ User slurmjson.Text }
	Reservation                                struct {
		ID   slurmjson.Number
		Name slurmjson.Text
	}
	State struct {
		Current slurmjson.Words
		Reason  slurmjson.Text
	}
	Array struct {
		ID     slurmjson.Number `json:"job_id"`
		Task   slurmjson.Number `json:"task_id"`
		Tasks  slurmjson.Text   `json:"task"`
		Limits struct {
			Max struct {
				Running struct{ Tasks slurmjson.Number }
			}
		}
	}
	Het struct {
		ID     slurmjson.Number `json:"job_id"`
		Offset slurmjson.Number `json:"job_offset"`
	}
	Time struct {
		Submission, Eligible, Start, End, Elapsed, Suspended, Limit slurmjson.Number
		Total                                                       jsonCPUTime
	}
	Required struct {
		CPUs    slurmjson.Number
		PerCPU  slurmjson.Number `json:"memory_per_cpu"`
		PerNode slurmjson.Number `json:"memory_per_node"`
	}
	TRES  struct{ Allocated, Requested jsonTRES }
	Steps []struct {
		Time  struct{ Total jsonCPUTime }
		Nodes struct{ Count slurmjson.Number }
		Step  struct{ ID json.RawMessage } // A number, a name or an object.
		// Slurm calls what a step took in "requested".
		TRES struct{ Requested struct{ Max, Total jsonTRES } }
	}
}

type jsonCPUTime struct{ Seconds, Microseconds slurmjson.Number }

func (t jsonCPUTime) microseconds() int64 {
	return min(max(t.Seconds.Or(0), 0), 1<<40)*1e6 + max(t.Microseconds.Or(0), 0)
}

type jsonTRES []struct {
	Type, Name slurmjson.Text
	Count      slurmjson.Number
}

func (list jsonTRES) amounts() cluster.TRES {
	amounts := cluster.TRES{}
	for _, item := range list {
		amounts[strings.TrimSuffix(string(item.Type+"/"+item.Name), "/")] = max(item.Count.Or(0), 0)
	}
	return amounts
}

func readJSON(c *collector) error {
	document := tabular.NewJSON(c.in, c.in.Name)
	for {
		found := false
		err := document.EachMember(func(name string) error {
			if name != "jobs" {
				return document.Skip()
			}
			found = true
			return document.EachItem(func() error { return c.readJob(document) })
		})
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !found:
			return cannotReplay(c.in.Name, `it has no list of "jobs"`)
		}
	}
}

func (c *collector) readJob(document *tabular.JSON) error {
	var job jsonJob
	var row history.Row
	line := document.Line()
	bad, err := document.Decode(&job)
	if err != nil {
		return err
	}
	if bad == nil {
		bad = job.fill(&row)
	}
	if bad != nil {
		return c.in.BadRow(line, bad)
	}
	if job.Reservation.ID.Or(0) > 0 && row.Reservation == "" {
		c.in.Remarks.Count(1, "job", "used a reservation that this version's JSON does not name; sacct --parsable2 does")
	}
	return c.add(&row, line)
}

func (j *jsonJob) fill(row *history.Row) error {
	t, flags := &j.Time, cluster.Words(j.Flags)
	*row = history.Row{
		ID: j.ID.Positive(), Name: string(j.Name), User: string(cmp.Or(j.User, j.Association.User)), Account: string(j.Account),
		Partition: string(j.Partition), QOS: string(j.QOS), Cluster: string(j.Cluster), Constraint: string(j.Constraints),
		Reservation: string(j.Reservation.Name), SubmitLine: string(j.SubmitLine), Nodelist: string(j.Nodes),
		Submit: t.Submission.Positive(), Eligible: t.Eligible.Positive(), Start: t.Start.Positive(), End: t.End.Positive(),
		Elapsed: t.Elapsed.Int, Suspended: t.Suspended.Int, NeverEligible: t.Eligible.Int == opt.Of(0),
		MemPerCPU: j.Required.PerCPU.Positive(), MemPerNode: j.Required.PerNode.Int,
		State: j.State.Current.JobState(), Reason: strings.TrimPrefix(string(j.State.Reason), "None"),
		ExitCode: opt.Positive(j.ExitCode.Code), Signal: opt.Positive(j.ExitCode.Signal),
		Priority: j.Priority.Int, Restarts: j.Restarts.Positive(),
		Backfilled: flags.Has("STARTED_ON_BACKFILL") && !flags.Has("STARTED_ON_SCHEDULE"), // A requeued job may keep an old flag.
	}
	row.TimeLimit, row.RequestedQOS = t.Limit.TimeLimit(), string(j.RequestedQOS)
	row.Exclusive, row.Oversubscribe = cluster.Words(j.Exclusive).Has("NODE"), cluster.Words(j.Oversubscribe).Has("YES")
	if !row.ID.IsSet() {
		return errors.New("the job has no job_id")
	}
	j.fillUse(row)
	return cmp.Or(j.fillGroups(row), j.fillResources(row), row.Check(nil))
}

func (j *jsonJob) fillGroups(row *history.Row) error {
	row.HetID, row.ArrayID = j.Het.ID.Positive(), j.Array.ID.Positive()
	if row.HetID.IsSet() {
		row.HetOffset = j.Het.Offset.Int
	}
	if !row.ArrayID.IsSet() {
		return nil
	}
	row.ArrayTask = j.Array.Task.Int
	if tasks := string(j.Array.Tasks); tasks != "" && !row.ArrayTask.IsSet() {
		row.ArrayLimit = j.Array.Limits.Max.Running.Tasks.Positive()
		return row.SetTasks(tasks)
	}
	return nil
}

func (j *jsonJob) fillResources(row *history.Row) (err error) {
	if row.Requested, err = history.ResourcesOf(j.TRES.Requested.amounts()); err != nil {
		return err
	}
	if row.Allocated, err = history.ResourcesOf(j.TRES.Allocated.amounts()); err != nil {
		return err
	}
	if max(j.Required.CPUs.Or(0), j.NodeCount.Or(0)) > math.MaxInt32 {
		return errors.New("the job needs more than any machine has")
	}
	row.Requested.CPUs = cmp.Or(row.Requested.CPUs, j.Required.CPUs.Positive())
	row.Allocated.Nodes = cmp.Or(row.Allocated.Nodes, j.NodeCount.Positive())
	row.Requested.Licenses = cmp.Or(string(j.Licenses), row.Requested.Licenses)
	if joules := j.TRES.Allocated.amounts()["energy"]; joules < history.MaxEnergy {
		row.Energy = opt.Positive(joules)
	}
	return nil
}

func (j *jsonJob) fillUse(row *history.Row) {
	steps := make([]history.Use, len(j.Steps))
	for i, step := range j.Steps {
		steps[i] = history.Use{
			Step:            tabular.Key(string(step.Step.ID)),
			CPUMicroseconds: step.Time.Total.microseconds(), Nodes: step.Nodes.Count.Or(1),
			LargestTask: step.TRES.Requested.Max.amounts()["mem"], AllTasks: step.TRES.Requested.Total.amounts()["mem"],
		}
	}
	row.SetUse(history.Use{CPUMicroseconds: j.Time.Total.microseconds()}, steps)
}
