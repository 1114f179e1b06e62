package batch_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/sim/internal/simtest"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// worked is a case worked out by hand from Slurm's rules. All times are in minutes, on which every timer ticks.
//
// A line of it is one of:
//
//	set ASSIGNMENT                         a change to the plain machine
//	version 25.05                          in place of 22.05
//	as_of 5                                a warm start
//	TYPE key=value...                      a node_event, a reservation or a job_update
//	SUBMIT DURATION/LIMIT key=value... -> OUTCOME
//
// Jobs count from 1 and are ann's, and whole=N asks for whole nodes. An outcome is the start and the nodes,
// and then the state and the end of a job that did not complete; or the state and reason of one that never ran.
type worked string

// plainMachine is four nodes of four CPUs under backfill, in order of submission.
func plainMachine() cluster.Machine {
	return cluster.Machine{
		Settings: &cluster.Settings{SlurmVersion: "22.05", SelectType: "select/cons_tres", PriorityType: "priority/basic",
			AccountingStorageEnforce: cluster.Words{"limits"}, JobDefaults: cluster.JobDefaults{DefMemPerCPU: opt.Of(500)}},
		Nodes:      []cluster.Node{{Names: "n[1-4]", CPUs: 4, Sockets: opt.Of(2), CoresPerSocket: opt.Of(2), Memory: opt.Of(4000)}},
		Partitions: []cluster.Partition{{Name: "p", Nodes: "ALL", Default: true}},
		QOS:        []cluster.QOS{{Name: "normal"}, {Name: "low"}, {Name: "high"}},
		Associations: []cluster.Association{{Account: "phys"}, {Account: "chem"},
			{Account: "phys", User: "ann"}, {Account: "phys", User: "al"}, {Account: "chem", User: "bob"}},
	}
}

// members spells key=value pairs as JSON.
func members(pairs []string) string {
	var items []string
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		number, err := strconv.ParseFloat(value, 64)
		switch key {
		case "whole":
			key = `exclusive":true,"nodes`
		case "submit", "begin", "cancel", "time", "created", "eligible", "start", "end", "deadline":
			value = strconv.Itoa(simtest.Epoch + int(60*number))
		case "duration", "time_limit", "time_min":
			value = strconv.Itoa(int(60 * number))
		}
		if err != nil && value != "true" && !strings.HasPrefix(value, "{") {
			value = strconv.Quote(value)
		}
		items = append(items, `"`+key+`":`+value)
	}
	return strings.Join(items, ",")
}

func (w worked) parse() (input []byte, want []string) {
	scenario := simtest.Scenario{Machine: plainMachine()}
	var header, timeline string
	for line := range strings.Lines(strings.TrimSpace(string(w))) {
		line, outcome, _ := strings.Cut(strings.TrimSpace(line), "->")
		switch words := strings.Fields(line); words[0] {
		case "set":
			must(0, slurmconf.Set(&scenario.Machine, strings.TrimPrefix(line, "set ")))
		case "version":
			scenario.Machine.Settings.SlurmVersion = words[1]
		case "as_of":
			header = fmt.Sprintf(`{"type":"trace","version":1,"as_of":%d}`+"\n", simtest.Epoch+60*must(strconv.Atoi(words[1])))
		case "node_event", "reservation", "job_update":
			timeline += "{" + members(append([]string{"type=" + words[0]}, words[1:]...)) + "}\n"
		default:
			want = append(want, strings.TrimSpace(outcome))
			duration, limit, _ := strings.Cut(words[1], "/")
			pairs := append([]string{fmt.Sprint("id=", len(want)), "submit=" + words[0], "duration=" + duration, "time_limit=" + limit}, words[2:]...)
			if !strings.Contains(line, "user=") {
				pairs = append(pairs, "user=ann")
			}
			timeline += "{" + members(pairs) + "}\n"
		}
	}
	return []byte(header + string(scenario.JSON()) + timeline), want
}

func outcomeOf(job *trace.Job) string {
	minute := func(moment opt.Int) float64 { return float64(moment.Or(0)-simtest.Epoch) / 60 }
	switch {
	case !job.Start.IsSet():
		return strings.TrimSpace(fmt.Sprint(job.State, " ", job.Reason))
	case job.State != trace.Completed || job.Suspended.IsSet():
		return fmt.Sprintf("%.0f %s %s %.0f", minute(job.Start), job.Nodelist, job.State, minute(job.End))
	}
	return fmt.Sprintf("%.0f %s", minute(job.Start), job.Nodelist)
}

func checkWorked(t *testing.T, cases map[string]worked) {
	t.Helper()
	checkWorkedUnder(t, batch.Options{}, cases)
}

func checkWorkedUnder(t *testing.T, options batch.Options, cases map[string]worked) {
	t.Helper()
	for name, w := range cases {
		t.Run(name, func(t *testing.T) {
			input, want := w.parse()
			jobs := simtest.Records[*trace.Job](run(t, input, options, sim.Options{}))
			if len(jobs) != len(want) {
				t.Fatalf("%d jobs came out of %d", len(jobs), len(want))
			}
			for _, job := range jobs {
				if got := outcomeOf(job); got != want[job.ID-1] {
					t.Errorf("job %d: got %q, want %q", job.ID, got, want[job.ID-1])
				}
			}
		})
	}
}
