package sbatch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/trace/depend"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// request is a job with the options that mean something only once all are known.
type request struct {
	*trace.Job
	zone        *time.Location // Of times without one.
	tasksPerGPU opt.Int
	ignored     []string
}

// ignore notes an option that Slurm schedules by and that the job has no field for.
func (r *request) ignore(name string) {
	if !slices.Contains(r.ignored, "--"+name) {
		r.ignored = append(r.ignored, "--"+name)
		r.Unmodelled = strings.TrimPrefix(r.Unmodelled+",--"+name, ",")
	}
}

// finish applies --ntasks-per-gpu, which gives the tasks from the GPUs or the GPUs from the tasks.
func (r *request) finish() {
	each, given := r.tasksPerGPU.Get()
	if !given {
		return
	}
	const maxTasks = 1 << 30
	if gpus := r.RequestedGPUs(); gpus > 0 {
		r.Tasks = opt.Of(min(min(gpus, maxTasks)*each, maxTasks))
	} else if tasks, given := r.Tasks.Get(); given {
		r.GPUs = opt.Of(ceil.Div(tasks, each))
	}
}

func parseCount(field *opt.Int, text string) error {
	digits, kilo := strings.CutSuffix(strings.ToLower(text), "k")
	n, err := strconv.ParseUint(digits, 10, 30)
	if kilo {
		n <<= 10
	}
	if err != nil || n >= 1<<30 {
		return fmt.Errorf("%q is not a count", text)
	}
	*field = opt.Positive(int64(n))
	return nil
}

func parseMemory(field *opt.Int, text string) error {
	mib, err := units.ParseMemory(text)
	if err == nil {
		*field = opt.Of(mib)
	}
	return err
}

func (r *request) parseHosts(field *string, option, list string) error {
	if strings.Contains(list, "/") { // A file of names.
		r.ignore(option + "=FILE")
		return nil
	}
	_, err := hostlist.Expand(list)
	if err == nil {
		*field = list
	}
	return err
}

func (r *request) setNodes(value string) error {
	lowText, highText, isRange := strings.Cut(value, "-")
	var low, high opt.Int
	if parseCount(&low, lowText) != nil || isRange && (parseCount(&high, highText) != nil || high.Or(0) < low.Or(0)) {
		return fmt.Errorf("%q is not a count or a rising range", value)
	}
	r.Nodes, r.MaxNodes = low, high
	if high.Or(0) == low.Or(1) {
		r.MaxNodes = opt.Int{}
	}
	return nil
}

func formatNodes(job *trace.Job) string {
	if job.MaxNodes.IsSet() {
		return fmt.Sprintf("%d-%s", job.Nodes.Or(1), job.MaxNodes)
	}
	return job.Nodes.String()
}

func (r *request) setGres(list string) error {
	if strings.EqualFold(list, "none") {
		list = ""
	}
	resources, err := cluster.ParseResources(list)
	if err == nil {
		r.Gres = cluster.FormatResources(resources)
	}
	return err
}

func (r *request) setGPUsPerNode(list string) error {
	for _, item := range cluster.SplitWords(list) {
		if err := r.setGres(r.Gres + ",gpu:" + item); err != nil {
			return err
		}
	}
	return nil
}

// parseGPUs reads [type:]count. A job has one type for all such counts.
func (r *request) parseGPUs(field *opt.Int, list string) error {
	var total int64
	for i, item := range strings.Split(list, ",") {
		gpuType, digits, typed := strings.Cut(item, ":")
		if !typed {
			gpuType, digits = r.GPUType, item
		}
		var count opt.Int
		if err := parseCount(&count, digits); err != nil {
			return err
		}
		if i > 0 {
			gpuType = ""
			r.ignore("gpus=SEVERAL_TYPES")
		}
		r.GPUType, total = gpuType, min(total+count.Or(0), 1<<30)
	}
	*field = opt.Positive(total)
	return nil
}

// setTRESPerTask reads a list such as cpu=4,gres/gpu:a100=1.
func (r *request) setTRESPerTask(list string) error {
	resources, err := cluster.ParseResources(list)
	for _, resource := range resources {
		switch count := opt.Positive(min(resource.Count, 1<<30)); resource.Name {
		case "cpu":
			r.CPUsPerTask = count
		case "gpu":
			r.GPUsPerTask, r.GPUType = count, resource.Type
		default:
			r.ignore("tres-per-task=" + resource.Name)
		}
	}
	return err
}

// setHint follows Slurm's verify_hint, in which every hint but multithread means one thread of a core.
func (r *request) setHint(list string) error {
	for _, hint := range cluster.SplitWords(strings.ToLower(list)) {
		switch hint {
		case "nomultithread", "compute_bound", "memory_bound":
			r.ThreadsPerCore = opt.Of(1)
		case "multithread":
			r.ThreadsPerCore = opt.Int{}
		default:
			return fmt.Errorf("%q is not a hint", hint)
		}
	}
	return nil
}

// setNodeInfo reads sockets[:cores[:threads]], where * is any.
func (r *request) setNodeInfo(value string) error {
	var cores opt.Int
	fields := []*opt.Int{&r.SocketsPerNode, &cores, &r.ThreadsPerCore}
	for i, part := range strings.SplitN(value, ":", len(fields)) {
		lowText, _, _ := strings.Cut(part, "-")
		if lowText == "*" || lowText == "" {
			continue
		}
		if err := parseCount(fields[i], lowText); err != nil {
			return err
		}
	}
	if cores.IsSet() {
		r.ignore("cores-per-socket")
	}
	return nil
}

// setSwitches reads count[@wait].
func (r *request) setSwitches(value string) error {
	count, wait, waits := strings.Cut(value, "@")
	if waits {
		seconds, err := units.ParseLimit(wait)
		if err != nil {
			return err
		}
		r.SwitchWait = opt.Of(min(seconds, units.Unlimited))
	}
	return parseCount(&r.Switches, count)
}

func formatSwitches(job *trace.Job) string {
	if wait, waits := job.SwitchWait.Get(); waits && job.Switches.IsSet() {
		return fmt.Sprintf("%s@%d:%02d", job.Switches, wait/units.Minute, wait%units.Minute)
	}
	return job.Switches.String()
}

func (r *request) parseMoment(field *opt.Int, value string) error {
	now := time.Unix(r.Submit, 0).In(r.zone)
	moment, err := units.ParseTimeAt(strings.TrimPrefix(value, "uts"), now)
	if err != nil {
		moment, err = nextTimeOfDay(strings.ToLower(value), now)
	}
	if err != nil {
		return fmt.Errorf("%q is not a time; try now+1hour, 16:00 or 2025-03-01T08:00:00", value)
	}
	*field = opt.Of(min(moment, units.MaxTime))
	return nil
}

var namedTimes = map[string]string{
	"midnight": "00:00", "tomorrow": "00:00", "elevenses": "11:00", "noon": "12:00", "fika": "15:00", "teatime": "16:00",
}

func nextTimeOfDay(text string, now time.Time) (next int64, err error) {
	if clock, named := namedTimes[text]; named {
		text = clock
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04pm", "3:04:05pm"} {
		var clock time.Time
		clock, err = time.Parse(layout, text)
		if err == nil {
			at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
			if !at.After(now) {
				at = at.AddDate(0, 0, 1)
			}
			return at.Unix(), nil
		}
	}
	return 0, err
}

func (r *request) setDependency(text string) error {
	dependency, err := depend.Parse(text)
	if err == nil {
		r.Dependency = dependency.String()
	}
	return err
}

func (r *request) setExclusive(scope string) error {
	switch strings.ToLower(scope) {
	case "":
		r.Exclusive = true
	case "user":
		r.ExclusiveUser = true
	default:
		r.ignore("exclusive=" + scope)
	}
	return nil
}

func formatExclusive(job *trace.Job) string {
	if job.ExclusiveUser && !job.Exclusive {
		return "user"
	}
	return onIf(job.Exclusive)
}

func (r *request) setNice(value string) error {
	const bareNice = 100
	nice, err := strconv.ParseInt(value, 10, 32)
	if value == "" {
		nice = bareNice
	} else if err != nil {
		return fmt.Errorf("%q is not a whole number", value)
	}
	r.Nice = opt.Of(nice)
	return nil
}

func (r *request) setPriority(value string) error {
	const top = 1<<32 - 3
	priority, err := strconv.ParseUint(value, 10, 32)
	if strings.EqualFold(value, "TOP") {
		priority = top
	} else if err != nil {
		return fmt.Errorf("%q is neither a number nor TOP", value)
	}
	r.FixedPriority = opt.Of(int64(priority))
	return nil
}

func (r *request) setArray(spec string) error {
	if _, throttle, found := strings.Cut(spec, "%"); found {
		return parseCount(&r.ArrayLimit, throttle)
	}
	return nil
}

// maxArrayTask is the highest index that Slurm allows.
const maxArrayTask = 4_000_000

// ArrayTasks returns the indexes that --array names, such as 0-15:4,20%2, in rising order.
func ArrayTasks(spec string) ([]int64, error) {
	list, _, _ := strings.Cut(strings.Trim(spec, "[]"), "%")
	var tasks []int64
	for item := range strings.SplitSeq(list, ",") {
		span, stride, hasStride := strings.Cut(item, ":")
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		if !hasStride {
			stride = "1"
		}
		low, lowErr := strconv.ParseUint(first, 10, 62)
		high, highErr := strconv.ParseUint(last, 10, 62)
		step, stepErr := strconv.ParseUint(stride, 10, 62)
		if lowErr != nil || highErr != nil || stepErr != nil || step == 0 || high < low {
			return nil, fmt.Errorf("%.60q is not a list of array tasks; try 0-15:4,20", spec)
		}
		if high > maxArrayTask || len(tasks) > maxArrayTask {
			return nil, fmt.Errorf("the array %.60q goes past Slurm's limit of %d tasks", spec, maxArrayTask)
		}
		for task := low; task <= high; task += step {
			tasks = append(tasks, int64(task))
		}
	}
	slices.Sort(tasks)
	return slices.Compact(tasks), nil
}
