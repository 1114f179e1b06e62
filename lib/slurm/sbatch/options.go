package sbatch

import (
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type arity int

const (
	aValue arity = iota
	nothing
	maybeAValue // Only joined to the option.
)

// isOn is what get returns for an option that is given without a value.
const isOn = "on"

type option struct {
	unmodelled bool // Slurm schedules by it, and the job has no field for it.
	name       string
	letter     byte
	takes      arity
	set        func(r *request, value string) error // Nil where the option cannot affect a schedule.
	get        func(*trace.Job) string              // Nil where another option says the same.
}

var requestOptions = []option{
	text("job-name", 'J', func(j *trace.Job) *string { return &j.Name }),
	text("account", 'A', func(j *trace.Job) *string { return &j.Account }),
	text("partition", 'p', func(j *trace.Job) *string { return &j.Partition }),
	text("qos", 'q', func(j *trace.Job) *string { return &j.QOS }),
	{name: "nodes", letter: 'N', set: (*request).setNodes, get: formatNodes},
	number("ntasks", 'n', func(j *trace.Job) *opt.Int { return &j.Tasks }),
	number("ntasks-per-node", 0, func(j *trace.Job) *opt.Int { return &j.TasksPerNode }),
	number("cpus-per-task", 'c', func(j *trace.Job) *opt.Int { return &j.CPUsPerTask }),
	number("mincpus", 0, func(j *trace.Job) *opt.Int { return &j.MinCPUs }),
	number("sockets-per-node", 0, func(j *trace.Job) *opt.Int { return &j.SocketsPerNode }),
	number("threads-per-core", 0, func(j *trace.Job) *opt.Int { return &j.ThreadsPerCore }),
	memory("mem", func(j *trace.Job) *opt.Int { return &j.MemPerNode }),
	memory("mem-per-cpu", func(j *trace.Job) *opt.Int { return &j.MemPerCPU }),
	{name: "gres", set: (*request).setGres, get: func(j *trace.Job) string { return j.Gres }},
	gpus("gpus", 'G', func(j *trace.Job) *opt.Int { return &j.GPUs }),
	gpus("gpus-per-task", 0, func(j *trace.Job) *opt.Int { return &j.GPUsPerTask }),
	gpus("gpus-per-socket", 0, func(j *trace.Job) *opt.Int { return &j.GPUsPerSocket }),
	number("cpus-per-gpu", 0, func(j *trace.Job) *opt.Int { return &j.CPUsPerGPU }),
	memory("mem-per-gpu", func(j *trace.Job) *opt.Int { return &j.MemPerGPU }),
	text("gres-flags", 0, func(j *trace.Job) *string { return &j.GresFlags }),
	text("prefer", 0, func(j *trace.Job) *string { return &j.Prefer }),
	{name: "switches", set: (*request).setSwitches, get: formatSwitches},
	text("constraint", 'C', func(j *trace.Job) *string { return &j.Constraint }),
	text("licenses", 'L', func(j *trace.Job) *string { return &j.Licenses }),
	text("reservation", 0, func(j *trace.Job) *string { return &j.Reservation }),
	hosts("nodelist", 'w', func(j *trace.Job) *string { return &j.RequiredNodes }),
	hosts("exclude", 'x', func(j *trace.Job) *string { return &j.ExcludedNodes }),
	limit("time", 't', func(j *trace.Job) *opt.Int { return &j.TimeLimit }),
	limit("time-min", 0, func(j *trace.Job) *opt.Int { return &j.TimeMin }),
	moment("begin", 'b', func(j *trace.Job) *opt.Int { return &j.Begin }),
	moment("deadline", 0, func(j *trace.Job) *opt.Int { return &j.Deadline }),
	{name: "dependency", letter: 'd', set: (*request).setDependency, get: func(j *trace.Job) string { return j.Dependency }},
	{name: "exclusive", takes: maybeAValue, set: (*request).setExclusive, get: formatExclusive},
	flag("contiguous", 0, func(j *trace.Job) *bool { return &j.Contiguous }),
	flag("spread-job", 0, func(j *trace.Job) *bool { return &j.SpreadJob }),
	{name: "oversubscribe", letter: 's', takes: nothing, set: func(r *request, _ string) error {
		r.Oversubscribe = true
		return nil
	},
		get: func(j *trace.Job) string { return onIf(j.Oversubscribe && formatExclusive(j) == "") }}, // sbatch refuses both.
	flag("no-requeue", 0, func(j *trace.Job) *bool { return &j.NoRequeue }),
	flag("hold", 'H', func(j *trace.Job) *bool { return &j.Held }),
	{name: "nice", takes: maybeAValue, set: (*request).setNice, get: func(j *trace.Job) string { return j.Nice.String() }},
	{name: "priority", set: (*request).setPriority, get: func(j *trace.Job) string { return j.FixedPriority.String() }},

	{name: "uid", set: func(r *request, user string) error { r.User = user; return nil }},
	{name: "requeue", takes: nothing, set: func(r *request, _ string) error { r.NoRequeue = false; return nil }},
	{name: "array", letter: 'a', set: (*request).setArray},
	{name: "tasks-per-node", set: func(r *request, value string) error { return parseCount(&r.TasksPerNode, value) }},
	{name: "gpus-per-node", set: (*request).setGPUsPerNode},
	{name: "tres-per-task", set: (*request).setTRESPerTask},
	{name: "ntasks-per-gpu", set: func(r *request, value string) error { return parseCount(&r.tasksPerGPU, value) }},
	{name: "hint", set: (*request).setHint},
	{name: "extra-node-info", letter: 'B', set: (*request).setNodeInfo},
}

// The other options. A letter follows a slash; = marks one that takes a value, and ? one that may.
const (
	unmodelledOptions = `bb= bbf= cluster-constraint= consolidate-segments core-spec/S= cores-per-socket= immediate/I?
		mcs-label= nodefile/F= ntasks-per-core= ntasks-per-socket= overcommit/O resv-ports? segment= spread-segments
		kill-on-invalid-dep= no-kill/k? reboot thread-spec= tmp= use-min-nodes`
	harmlessOptions = `acctg-freq= batch= bell chdir/D= clusters/M= comment= container= container-id= cpu-bind=
		cpu-freq= delay-boot= distribution/m= epilog= error/e= export= export-file= extra= get-user-env? gid=
		gpu-bind= gpu-freq= ignore-pbs input/i= interactive kill-on-bad-exit/K?
		label/l mail-type= mail-user= mem-bind= mpi= network= no-bell no-shell open-mode= output/o=
		overlap parsable power= preserve-env/E profile= prolog= propagate? pty? quiet/Q signal= task-epilog=
		task-prolog= tres-bind= unbuffered/u verbose/v wait/W wait-all-nodes= wckey= workdir= wrap= x11?`
)

var byName, byLetter = indexOptions()

func indexOptions() (map[string]*option, map[byte]*option) {
	all := append([]option{}, requestOptions...)
	for _, spec := range strings.Fields(harmlessOptions) {
		all = append(all, parseSpec(spec))
	}
	for _, spec := range strings.Fields(unmodelledOptions) {
		o := parseSpec(spec)
		o.unmodelled = true
		o.set = func(r *request, _ string) error { r.ignore(o.name); return nil }
		all = append(all, o)
	}
	names, letters := map[string]*option{}, map[byte]*option{}
	for i, o := range all {
		names[o.name] = &all[i]
		if o.letter != 0 {
			letters[o.letter] = &all[i]
		}
	}
	return names, letters
}

func parseSpec(spec string) option {
	o := option{takes: nothing}
	switch spec[len(spec)-1] {
	case '=':
		o.takes = aValue
	case '?':
		o.takes = maybeAValue
	}
	name, letter, hasLetter := strings.Cut(strings.TrimRight(spec, "=?"), "/")
	o.name = name
	if hasLetter {
		o.letter = letter[0]
	}
	return o
}

// findLong finds an option by its name or, like getopt, by a beginning that only it has.
func findLong(name string, abbreviated bool) *option {
	found := byName[name]
	if found != nil || !abbreviated {
		return found
	}
	for full, o := range byName {
		if strings.HasPrefix(full, name) {
			if found != nil {
				return nil
			}
			found = o
		}
	}
	return found
}

func text(name string, letter byte, field func(*trace.Job) *string) option {
	return option{name: name, letter: letter,
		set: func(r *request, value string) error { *field(r.Job) = value; return nil },
		get: func(j *trace.Job) string { return *field(j) }}
}

func hosts(name string, letter byte, field func(*trace.Job) *string) option {
	o := text(name, letter, field)
	o.set = func(r *request, list string) error { return r.parseHosts(field(r.Job), name, list) }
	return o
}

func flag(name string, letter byte, field func(*trace.Job) *bool) option {
	return option{name: name, letter: letter, takes: nothing,
		set: func(r *request, _ string) error { *field(r.Job) = true; return nil },
		get: func(j *trace.Job) string { return onIf(*field(j)) }}
}

func onIf(on bool) string {
	if on {
		return isOn
	}
	return ""
}

func number(name string, letter byte, field func(*trace.Job) *opt.Int) option {
	return option{name: name, letter: letter,
		set: func(r *request, value string) error { return parseCount(field(r.Job), value) },
		get: func(j *trace.Job) string { return field(j).String() }}
}

// memory makes one of the options of memory, of which the later holds.
func memory(name string, field func(*trace.Job) *opt.Int) option {
	o := number(name, 0, field)
	o.set = func(r *request, value string) error {
		var amount opt.Int
		err := parseMemory(&amount, value)
		if err == nil {
			r.MemPerNode, r.MemPerCPU, r.MemPerGPU = opt.Int{}, opt.Int{}, opt.Int{}
			*field(r.Job) = amount
		}
		return err
	}
	return o
}

// limit makes an option that Slurm rounds up to minutes, and for which 0 is no limit.
func limit(name string, letter byte, field func(*trace.Job) *opt.Int) option {
	minutes := func(seconds int64) int64 { return ceil.Div(seconds, units.Minute) }
	return option{name: name, letter: letter,
		set: func(r *request, value string) error {
			seconds, err := units.ParseLimit(value)
			if value == "-1" || seconds > units.Unlimited-units.Minute {
				seconds, err = 0, nil
			}
			if err == nil {
				*field(r.Job) = opt.Of(minutes(seconds) * units.Minute)
			}
			return err
		},
		get: func(j *trace.Job) string {
			if seconds, limited := field(j).Get(); limited {
				return strconv.FormatInt(minutes(seconds), 10)
			}
			return ""
		}}
}

// gpus makes an option whose value is [type:]count.
func gpus(name string, letter byte, field func(*trace.Job) *opt.Int) option {
	return option{name: name, letter: letter,
		set: func(r *request, value string) error { return r.parseGPUs(field(r.Job), value) },
		get: func(j *trace.Job) string {
			if j.GPUType != "" && field(j).IsSet() {
				return j.GPUType + ":" + field(j).String()
			}
			return field(j).String()
		}}
}

// moment makes an option whose value is a time. It writes Unix seconds, which no time zone can bend.
func moment(name string, letter byte, field func(*trace.Job) *opt.Int) option {
	return option{name: name, letter: letter,
		set: func(r *request, value string) error { return r.parseMoment(field(r.Job), value) },
		get: func(j *trace.Job) string {
			if !field(j).IsSet() {
				return ""
			}
			return "uts" + field(j).String()
		}}
}
