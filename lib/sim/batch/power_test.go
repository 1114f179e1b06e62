package batch_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func switchesOf(output []byte) string {
	var switches []string
	for _, r := range simtest.Records[*trace.NodePower](output) {
		switches = append(switches, fmt.Sprintf("%d %s %s", (r.Time-simtest.Epoch)/60, r.Nodes, r.State))
	}
	return strings.Join(switches, ", ")
}

// Nodes are switched off after five idle minutes, and take three to resume.
func TestPowerSaving(t *testing.T) {
	const saving = "set SuspendTime=300\nset ResumeTime=180\n"
	for name, c := range map[string]struct {
		jobs     worked
		switches string
	}{
		"a job waits for its node to resume, and its limit counts from then": {`
			0 2/2 whole=1 -> 0 n1
			20 10/10 whole=1 -> 23 n1`, "5 n[2-4] off, 7 n1 off, 20 n1 on"},
		"a node that is on goes first, and no more are resumed than it takes": {`
			0 18/18 whole=1 required_nodes=n4 -> 0 n4
			20 1/1 whole=1 -> 20 n4
			22 1/1 whole=2 -> 25 n[1,4]`, "5 n[1-3] off, 22 n1 on"},
		"a second job joins a node that is resuming": {`
			0 1/1 -> 0 n1
			20 1/1 -> 23 n1
			21 1/1 -> 23 n1`, "5 n[2-4] off, 6 n1 off, 20 n1 on"},
		"excluded nodes stay on": {`
			set SuspendExcNodes=n3
			0 1/1 whole=1 -> 0 n1
			20 1/1 whole=1 -> 20 n3`, "5 n[2,4] off, 6 n1 off"},
		"a count keeps so many on, busy ones included": {`
			set SuspendExcNodes=n[1-4]:2
			0 10/10 whole=1 required_nodes=n4 -> 0 n4
			20 1/1 whole=2 -> 20 n[1,4]`, "5 n[2-3] off"},
		"a partition can opt out": {`
			set PartitionName=q Nodes=n[3-4] SuspendTime=INFINITE
			0 10/10 whole=1 -> 0 n1`, "5 n2 off"},
		"a job that is cancelled while its node resumes": {`
			0 1/1 whole=1 -> 0 n1
			20 10/10 whole=1 cancel=21 -> 21 n1 CANCELLED 21`, "5 n[2-4] off, 6 n1 off, 20 n1 on"},
	} {
		t.Run(name, func(t *testing.T) {
			checkWorked(t, map[string]worked{"jobs": saving + c.jobs[1:]})
			input, _ := (saving + c.jobs[1:]).parse()
			output := run(t, input, batch.Options{}, sim.Options{})
			checkAudit(t, input, output)
			if got := switchesOf(output); got != c.switches {
				t.Errorf("the switches are %q, want %q", got, c.switches)
			}
		})
	}
}

func TestNoJobRunsOnANodeThatIsOffOrResuming(t *testing.T) {
	resumes := 0
	rapid.Check(t, func(t *rapid.T) {
		scenario := simtest.Draw(t)
		scenario.Jobs = append(scenario.Jobs, trace.Job{ID: 1000, Submit: simtest.Epoch, User: "di", Duration: opt.Of(1), TimeLimit: opt.Of(60)})
		resumeTime := rapid.Int64Range(1, 25).Draw(t, "resume time")
		scenario.Machine.Settings.SuspendTime = opt.Of(rapid.Int64Range(0, 300).Draw(t, "suspend time"))
		scenario.Machine.Settings.ResumeTime = opt.Of(resumeTime)
		output := run(t, scenario.JSON(), batch.Options{}, sim.Options{})
		inventory := must(scenario.Machine.Inventory())
		type stretch struct{ from, to int64 }
		unready := map[int][]stretch{}
		for _, r := range simtest.Records[*trace.NodePower](output) {
			nodes, _, _ := inventory.Find(r.Nodes)
			for _, node := range nodes {
				if r.State == trace.PowerOff {
					unready[node] = append(unready[node], stretch{r.Time, sim.Never})
				} else {
					unready[node][len(unready[node])-1].to = r.Time + resumeTime
					resumes++
				}
			}
		}
		for _, job := range simtest.Records[*trace.Job](output) {
			nodes, _, _ := inventory.Find(job.Nodelist)
			for _, node := range nodes {
				for _, s := range unready[node] {
					if start, end := job.Start.Or(0), job.End.Or(0); start < end && start < s.to && s.from < end {
						t.Fatalf("job %d ran from %d to %d on a node that was not ready from %d to %d", job.ID, start, end, s.from, s.to)
					}
				}
			}
		}
		checkGoingOn(t, scenario.JSON(), batch.Options{}, sim.Options{Until: opt.Of(drawMoment(t))})
	})
	if resumes < 100 {
		t.Errorf("only %d resumes were tried", resumes)
	}
}
