package main

import (
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
)

// A national machine that gives out whole nodes. It gets about 5,000 jobs a day.
const (
	bigNodes, bigCores    = 5860, 128
	bigUsers, bigAccounts = 600, 60
	bigLoad               = 0.93

	bigMachineConf = "slurm.conf"
	bigSettings    = `ClusterName=big
SchedulerType=sched/backfill
SchedulerParameters=bf_continue,bf_window=2880,bf_resolution=300,bf_max_job_test=500
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
PriorityType=priority/multifactor
PriorityDecayHalfLife=2-0
PriorityMaxAge=14-0
PriorityWeightAge=500
PriorityWeightFairshare=300
PriorityWeightJobSize=100
MaxJobCount=1000000
NodeName=nid[0001-%[1]d] Sockets=2 CoresPerSocket=%[2]d ThreadsPerCore=1 RealMemory=256000
PartitionName=standard Nodes=nid[0001-%[1]d] Default=YES MaxTime=1-0 OverSubscribe=EXCLUSIVE
`
)

func (o *options) bigMachine() input {
	return input{"big.jsonl", synthetic, func(w *workspace, out io.Writer) error {
		if err := os.WriteFile(w.path(bigMachineConf), fmt.Appendf(nil, bigSettings, bigNodes, bigCores/2), 0o600); err != nil {
			return err
		}
		return writeBigJobs(out, o.scaled(600_000))
	}}
}

// writeBigJobs draws the jobs twice: once to find the rate of arrivals that gives the load, and once to write them.
func writeBigJobs(out io.Writer, count int) error {
	nodeSeconds := 0.0
	for _, job := range bigJobs(count) {
		nodeSeconds += float64(job.nodes * job.duration)
	}
	meanGap := nodeSeconds / (bigNodes * bigLoad * float64(count))
	random, now := rand.New(rand.NewPCG(1, 2)), 1_700_000_000.0
	if _, err := fmt.Fprintln(out, `{"type":"trace","version":1,"source":"bench","sorted":true}`); err != nil {
		return err
	}
	for id, job := range bigJobs(count) {
		now = nextArrival(random, now, meanGap)
		_, err := fmt.Fprintf(out, `{"type":"job","id":%d,"submit":%d,"user":"u%03d","account":"a%02d","partition":"standard",`+
			`"duration":%d,"time_limit":%d,"nodes":%d,"tasks":%d}`+"\n",
			id, int64(now), job.user, job.user%bigAccounts, job.duration, job.limit, job.nodes, job.nodes*bigCores)
		if err != nil {
			return err
		}
	}
	return nil
}

// nextArrival thins a stream at the peak rate down to one that swings by 60% over the day.
func nextArrival(random *rand.Rand, now, meanGap float64) float64 {
	const swing = 0.6
	for {
		now += random.ExpFloat64() * meanGap / (1 + swing)
		if random.Float64()*(1+swing) < 1+swing*math.Sin(2*math.Pi*now/day) {
			return now
		}
	}
}

type bigJob struct{ user, nodes, limit, duration int }

// bigJobs yields the same jobs each time, by id. Most are small, and from a few users; 8% use all of their time.
func bigJobs(count int) iter.Seq2[int, bigJob] {
	return func(yield func(int, bigJob) bool) {
		random := rand.New(rand.NewPCG(1, 1))
		for id := 1; id <= count; id++ {
			job := bigJob{
				user:  int(bigUsers * math.Pow(random.Float64(), 3)),
				nodes: 1 << min(11, int(random.ExpFloat64()/0.62)),
				limit: drawLimit(random),
			}
			job.duration = job.limit
			if random.Float64() >= 0.08 {
				job.duration = max(1, int(float64(job.limit)*math.Pow(random.Float64(), 2.2)))
			}
			if !yield(id, job) {
				return
			}
		}
	}
}

func drawLimit(random *rand.Rand) int {
	left := random.IntN(100)
	for _, limit := range []struct{ seconds, percent int }{{hour / 3, 22},
		{hour, 22}, {3 * hour, 14}, {6 * hour, 12}, {12 * hour, 12}} {
		left -= limit.percent
		if left < 0 {
			return limit.seconds
		}
	}
	return 24 * hour
}
