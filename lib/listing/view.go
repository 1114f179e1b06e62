package listing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// view is one way to look at a trace.
type view struct {
	name    string
	example trace.Record // Of its rows.
	// shown are a table's columns, written as for --fields but separated by semicolons; empty means all
	// stored fields. data are the columns of CSV and JSON, where they differ.
	shown, data string
	places      map[string]int // Decimals of a table's cells, by title.
	// keepsEmpty keeps a table's columns even where they are empty.
	keepsEmpty bool
	// rows, if set, makes the rows; otherwise they are the trace's records of the example's type.
	rows     func(*Listing, *trace.Trace, func(trace.Record) error) error
	madeFrom string // The type of record that the rows are made from, if not their own.
	hint     string // How to get such records.
}

const (
	samplesHint = "simrun --at TIME or --every SPAN adds them"
	machineHint = "tracedit --conf attaches a machine"
)

var jobsView = &view{
	name: "jobs", example: &trace.Job{},
	shown: `id; name; user; account; partition; qos; submit; nodes=node_count; cpus; time_limit; duration; start; wait;
		observed_wait=observed.wait; state; reason=ran ? nil : reason`,
	data: `id; name; user; account; partition; qos; submit; duration; time_limit; nodes; tasks; cpus_per_task; cpus;
		mem_per_node; mem_per_cpu; gres; dependency; start; end; wait; state; reason; nodelist`,
}

var views = []*view{
	jobsView,
	forecastView,
	{
		name: "queue", example: &trace.Queued{}, rows: queueRows, hint: samplesHint, keepsEmpty: true,
		shown: `at=time; jobid=job; partition; name; user; st=` + shortState + `; time=elapsed ?? 0; nodes; cpus;
			start_time=planned_start; nodelist(reason)=state == "PENDING" ? "(" + (reason ?? "None") + ")" : nodelist`,
		data: "time; job; partition; name; user; account; qos; state; reason; elapsed; time_limit; nodes; cpus; planned_start; nodelist; priority",
	},
	{
		name: "priority", example: &trace.Queued{}, rows: pendingRows, hint: samplesHint,
		shown: `at=time; jobid=job; partition; user; priority; age=round(priority_age); assoc=round(priority_association);
			fairshare=round(priority_fairshare); jobsize=round(priority_job_size); partition=round(priority_partition);
			qos=round(priority_qos); tres=round(priority_tres); nice`,
		data: `time; job; partition; user; priority; priority_age; priority_association; priority_fairshare; priority_job_size;
			priority_partition; priority_qos; priority_tres; nice`,
	},
	{
		name: "shares", example: &trace.Share{}, hint: samplesHint, data: "all",
		shown: `at=time; account=repeat(" ", min(depth ?? 0, 40)) + account; user; partition;
			raw_shares=raw_shares ?? (depth > 0 ? "parent" : nil); norm_shares; raw_usage=floor(raw_usage); norm_usage;
			effective_usage; fairshare; level_fs=level`,
		places: map[string]int{"norm_shares": 6, "norm_usage": 6, "effective_usage": 6, "fairshare": 6, "level_fs": 6},
	},
	{
		name: "nodes", example: &nodeGroup{}, rows: nodeRows, madeFrom: "node_state", data: "all",
		shown: "at=time; partition=partition + (default ? '*' : ''); avail; timelimit=time_limit; nodes; state; nodelist",
		hint:  samplesHint,
	},
	{name: "partitions", example: &cluster.Partition{}, hint: machineHint},
	{name: "qos", example: &cluster.QOS{}, hint: machineHint},
	{name: "accounts", example: &cluster.Association{}, hint: machineHint},
	{name: "reservations", example: &trace.Reservation{}},
	{name: "events", example: &trace.NodeEvent{}},
	{
		name: "classic", example: &trace.Job{}, keepsEmpty: true,
		shown: `index; jobid=id; username=user; partition; account; qos; submit; duration=duration / 1s; wclimit=ceil(time_limit / 1m);
			tasks=string(tasks ?? nodes ?? 1) + "(" + string(tasks_per_node ?? 0) + "," + string(cpus_per_task ?? 1) + ")";
			notes=trim((has(reservation) ? "RES=" + reservation : "") + (has(dependency) ? " DEP=" + dependency : "") ?? " ")`,
	},
}

// shortState is squeue's code for a state.
const shortState = `state == "PENDING" ? "PD" : state == "RUNNING" ? "R" : state == "SUSPENDED" ? "S" : state`

// Views lists the names of the views.
func Views() []string {
	names := make([]string, len(views))
	for i, v := range views {
		names[i] = v.name
	}
	return names
}

func findView(name string) *view {
	if name == "job" {
		return jobsView
	}
	if i := slices.IndexFunc(views, func(v *view) bool { return v.name == name }); i >= 0 {
		return views[i]
	}
	return &view{name: name, example: trace.New(name)}
}

func (v *view) noun() string {
	if recordType := cmp.Or(v.madeFrom, v.example.RecordType()); recordType != "job" {
		return recordType + " record"
	}
	return "job"
}

func (v *view) specs(format Format) []string {
	list := v.shown
	if format != Table {
		list = cmp.Or(v.data, list)
	}
	specs := strings.Split(cmp.Or(list, "all"), ";")
	for i := range specs {
		specs[i] = strings.TrimSpace(specs[i])
	}
	return specs
}
