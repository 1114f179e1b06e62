package editflags

import (
	"fmt"
	"strconv"
	"strings"
)

// bscFlags are the options of the BSC simulator's edit_trace. Its -X and -O are --delete and --sort.
type bscFlags struct {
	Index *int64 `short:"x" placeholder:"N" help:"Pick the Nth job, whatever the other selectors say."`
	Copy  bool   `short:"I" help:"Keep each picked job and add a changed copy after it."`

	JobID        *int64  `short:"j" name:"job_id" placeholder:"ID" help:"-J sets it."`
	Username     *string `short:"u" placeholder:"NAME" help:"-U sets it."`
	Submit       *int64  `short:"s" placeholder:"TIME" help:"-S sets it, or with +N or -N moves it."`
	Duration     *int64  `short:"d" placeholder:"SECONDS" help:"-D sets it."`
	Wclimit      *int64  `short:"w" placeholder:"MINUTES" help:"-W sets it."`
	Tasks        *int64  `short:"t" placeholder:"N" help:"-T sets it."`
	Qosname      *string `short:"q" placeholder:"NAME" help:"-Q sets it; a value that starts with a space clears a name."`
	Partition    *string `short:"p" placeholder:"NAME" help:"-P sets it."`
	Account      *string `short:"a" placeholder:"NAME" help:"-A sets it."`
	CPUsPerTask  *int64  `short:"c" name:"cpus_per_task" placeholder:"N" help:"-C sets it."`
	TasksPerNode *int64  `short:"n" name:"tasks_per_node" placeholder:"N" help:"-N sets it."`
	Reservation  *string `short:"r" placeholder:"NAME" help:"-R sets it."`
	Dependency   *string `short:"e" placeholder:"TEXT" help:"-E sets it."`

	NewJobID        *string `hidden:"" short:"J" name:"new_job_id"`
	NewUsername     *string `hidden:"" short:"U" name:"new_username"`
	NewSubmit       *string `hidden:"" short:"S" name:"new_submit"`
	NewDuration     *string `hidden:"" short:"D" name:"new_duration"`
	NewWclimit      *string `hidden:"" short:"W" name:"new_wclimit"`
	NewTasks        *string `hidden:"" short:"T" name:"new_tasks"`
	NewQosname      *string `hidden:"" short:"Q" name:"new_qosname"`
	NewPartition    *string `hidden:"" short:"P" name:"new_partition"`
	NewAccount      *string `hidden:"" short:"A" name:"new_account"`
	NewCPUsPerTask  *string `hidden:"" short:"C" name:"new_cpus_per_task"`
	NewTasksPerNode *string `hidden:"" short:"N" name:"new_tasks_per_node"`
	NewReservation  *string `hidden:"" short:"R" name:"new_reservation"`
	NewDependency   *string `hidden:"" short:"E" name:"new_dependency"`
}

// bscConditions spells the selecting options as expressions.
func (f *bscFlags) bscConditions() (conditions []string) {
	number := func(format string, value *int64) {
		if value != nil {
			conditions = append(conditions, fmt.Sprintf(format, *value))
		}
	}
	text := func(field string, value *string) {
		if value != nil {
			conditions = append(conditions, fmt.Sprintf("%s == %q", field, cleared(*value)))
		}
	}
	number("id == %d", f.JobID)
	text("user", f.Username)
	number("submit == %d", f.Submit)
	number("duration == %d", f.Duration)
	number("time_limit == %d * 60", f.Wclimit)
	number("(tasks ?? nodes ?? 1) == %d", f.Tasks)
	text("qos", f.Qosname)
	text("partition", f.Partition)
	text("account", f.Account)
	number("(cpus_per_task ?? 1) == %d", f.CPUsPerTask)
	number("(tasks_per_node ?? 0) == %d", f.TasksPerNode)
	text("reservation", f.Reservation)
	text("dependency", f.Dependency)
	return conditions
}

// bscAssignments spells the setting options as --set takes them.
func (f *bscFlags) bscAssignments() (assignments []string) {
	for _, option := range []struct {
		field string
		value *string
	}{
		{"id", f.NewJobID}, {"user", f.NewUsername}, {"submit", f.NewSubmit}, {"duration", f.NewDuration},
		{"time_limit", f.NewWclimit}, {"tasks", f.NewTasks}, {"qos", f.NewQosname}, {"partition", f.NewPartition},
		{"account", f.NewAccount}, {"cpus_per_task", f.NewCPUsPerTask}, {"tasks_per_node", f.NewTasksPerNode},
		{"reservation", f.NewReservation}, {"dependency", f.NewDependency},
	} {
		if option.value != nil {
			assignments = append(assignments, bscAssignment(option.field, cleared(*option.value)))
		}
	}
	return assignments
}

func bscAssignment(field, value string) string {
	_, err := strconv.ParseUint(value, 10, 64)
	switch {
	case field == "submit" && strings.IndexAny(value, "+-") == 0:
		return field + value[:1] + "=" + value[1:]
	case field == "time_limit" && err == nil:
		value += "m"
	case field == "tasks_per_node" && value == "0":
		value = ""
	}
	return field + "=" + value
}

func (f *bscFlags) setsBSCFields() bool { return len(f.bscAssignments()) > 0 }

// cleared reads a value that starts with a space as none, as edit_trace does.
func cleared(value string) string {
	if strings.HasPrefix(value, " ") {
		return ""
	}
	return value
}

// Selectors are the flags that pick jobs, all of which --index overrides.
var Selectors = strings.Fields("job_id username submit duration wclimit tasks qosname partition account cpus_per_task tasks_per_node reservation dependency")
