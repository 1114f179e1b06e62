package main

import (
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
)

// A university's cluster: shared nodes of three kinds, fair-share, limits for each user, arrays and bursts,
// a QOS that can be preempted, a reservation for a class each weekday, and a maintenance.
const (
	siteUsers, siteAccounts = 400, 50
	siteCPUs, siteLoad      = 560 * 64, 0.85
	siteStart, day, hour    = 1_700_006_400, 86400, 3600

	siteMachine = `{"type":"trace","version":1,"source":"bench","sorted":true}
{"type":"settings","scheduler_parameters":{"bf_window":259200,"bf_resolution":300,"bf_max_job_test":1000,"bf_max_job_user":50},` +
		`"def_mem_per_cpu":3000,"priority_weight_age":1000,"priority_weight_fairshare":10000,"priority_weight_job_size":1000,` +
		`"priority_weight_qos":20000,"preempt_type":"preempt/qos","preempt_mode":["REQUEUE"],` +
		`"accounting_storage_enforce":["limits","qos"],"max_job_count":1000000,"max_array_size":10001}
{"type":"node","names":"c[001-480]","cpus":64,"memory":250000}
{"type":"node","names":"m[01-40]","cpus":64,"memory":1000000,"weight":5}
{"type":"node","names":"g[01-40]","cpus":64,"memory":500000,"gres":"gpu:4","weight":9}
{"type":"partition","name":"cpu","nodes":"c[001-480],m[01-40]","default":true}
{"type":"partition","name":"gpu","nodes":"g[01-40]"}
{"type":"partition","name":"any","nodes":"ALL"}
{"type":"qos","name":"normal","priority":100,"preempt":["scavenger"],"max_jobs_per_user":500,"max_tres_per_user":{"cpu":6000}}
{"type":"qos","name":"scavenger","max_jobs_per_user":1000}
`
)

func (o *options) site() input {
	return input{"site.jsonl", synthetic, func(_ *workspace, out io.Writer) error { return writeSite(out, o.scaled(30)) }}
}

// writeSite draws the submissions twice: once to find how many give the load, and once to write them.
// Its writer is buffered, and keeps any error for the last write.
func writeSite(out io.Writer, days int) error {
	count, work := 0, 0.0
	for s := range submissions() {
		count++
		for _, duration := range s.durations {
			work += float64(s.cpus * duration)
		}
		if work >= siteCPUs*siteLoad*float64(days*day) {
			break
		}
	}
	fmt.Fprint(out, siteMachine)
	writeSiteReservations(out, days)
	random, now, id := rand.New(rand.NewPCG(2, 2)), float64(siteStart), 1
	left := count
	for s := range submissions() {
		now = nextArrival(random, now, float64(days*day)/float64(count))
		for task, duration := range s.durations {
			array := ""
			if s.isArray {
				array = fmt.Sprintf(`,"array_id":%d,"array_task":%d`, id, task)
			}
			fmt.Fprintf(out, `{"type":"job","id":%d,"submit":%d,"user":"u%03d","account":"a%02d",%s,"time_limit":%d,"duration":%d%s}`+"\n",
				id+task, int64(now), s.user, s.user%siteAccounts, s.request, s.limit, duration, array)
		}
		id += len(s.durations)
		left--
		if left == 0 {
			break
		}
	}
	_, err := fmt.Fprintln(out, `{"type":"end"}`)
	return err
}

func writeSiteReservations(out io.Writer, days int) {
	const line = `{"type":"reservation","name":"%s","created":%d,"start":%d,"end":%d,"nodes":"%s","users":"u399","flags":"%s"}` + "\n"
	for d := 1; d < days; d++ {
		if start := siteStart + d*day + 9*hour; d%7 < 5 {
			fmt.Fprintf(out, line, fmt.Sprint("class", d), siteStart, start, start+3*hour, "c[001-004]", "")
		}
	}
	start := siteStart + days*2/3*day
	fmt.Fprintf(out, line, "maintenance", siteStart, start, start+8*hour, "c[241-480]", "MAINT")
}

// submission is the like jobs that a user submits at once.
type submission struct {
	user, cpus, limit int
	request           string // Members of a job's JSON.
	isArray           bool
	durations         []int
}

// submissions yields the same ones each time, without end.
func submissions() iter.Seq[submission] {
	return func(yield func(submission) bool) {
		random := rand.New(rand.NewPCG(2, 1))
		for more := true; more; {
			more = yield(drawSubmission(random))
		}
	}
}

func drawSubmission(random *rand.Rand) submission {
	oneOf := func(values ...int) int { return values[random.IntN(len(values))] }
	s := submission{
		user:  int(siteUsers * math.Pow(random.Float64(), 2)),
		limit: oneOf(hour/2, hour, hour, 4*hour, 4*hour, 8*hour, day, 3*day),
	}
	count := 1
	switch kind := random.Float64(); {
	case kind < 0.03:
		count = min(5000, int(40*math.Pow(1-random.Float64(), -1/0.9)))
		s.cpus = oneOf(1, 1, 2, 4)
		s.limit = min(s.limit, day)
		s.isArray = random.Float64() < 0.6
		s.request = fmt.Sprintf(`"cpus_per_task":%d,"mem_per_cpu":%d`, s.cpus, oneOf(2000, 4000, 8000))
		if random.Float64() < 0.25 {
			s.request += `,"partition":"any","qos":"scavenger"`
		}
	case kind < 0.13:
		gpus := oneOf(1, 1, 1, 2, 4)
		s.cpus = 8 * gpus
		s.request = fmt.Sprintf(`"partition":"gpu","gres":"gpu:%d","cpus_per_task":%d,"mem_per_node":%d`, gpus, s.cpus, 60000*gpus)
	case kind < 0.35:
		nodes := 1 << min(6, int(random.ExpFloat64()/0.7))
		s.cpus = 64 * nodes
		s.request = fmt.Sprintf(`"nodes":%d,"tasks":%d`, nodes, s.cpus)
	default:
		s.cpus = 1 << random.IntN(6)
		s.request = fmt.Sprintf(`"cpus_per_task":%d,"mem_per_cpu":%d`, s.cpus, oneOf(2000, 2000, 2000, 3000, 3000, 3000, 3000, 4000, 4000, 14000))
	}
	used := math.Pow(random.Float64(), 1.8)
	for range count {
		s.durations = append(s.durations, max(5, min(s.limit, int(float64(s.limit)*used*math.Exp(0.3*random.NormFloat64())))))
	}
	return s
}
