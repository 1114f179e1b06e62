package editor_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// jobsOf reads the jobs of a result back.
func jobsOf(t rapid.TB, r result) (jobs []*trace.Job) {
	t.Helper()
	var buffer trace.Buffer
	if err := trace.Copy(&buffer, trace.NewReader(strings.NewReader(strings.ReplaceAll(r.body, "'", `"`)), "out")); err != nil || r.err != nil {
		t.Fatal(r.err, err)
	}
	for _, record := range buffer.Records {
		if job, isJob := record.(*trace.Job); isJob {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func TestGrowMeetsItsFactorDespiteLargeJobs(t *testing.T) {
	var input strings.Builder
	var before int64
	for id := range int64(2000) {
		tasks := 1 + 2000/(id+1) // A few jobs hold most of the work.
		before += tasks * 100
		fmt.Fprintf(&input, "{'id':%d,'submit':%d,'duration':100,'tasks':%d}\n", id, id*60, tasks)
	}
	for seed, factor := range []float64{1.1, 1.3, 2, 3.5} {
		var after int64
		jobs := jobsOf(t, run(input.String(), editor.Grow(everyJob, factor, int64(seed))))
		if added := float64(len(jobs)-2000) / 2000 / (factor - 1); added < 0.7 || added > 1.3 {
			t.Errorf("%d jobs at a factor of %g", len(jobs), factor)
		}
		for _, job := range jobs {
			after += job.CPUs() * 100
			if delay := job.Submit - job.SourceID.Or(job.ID)*60; delay < 0 || delay > 3600 || job.Submit > 1999*60 {
				t.Fatalf("job %d follows its original by %d s", job.ID, delay)
			}
		}
		if got := float64(after) / float64(before); math.Abs(got-factor) > 0.002 {
			t.Errorf("%g times the work, want %g", got, factor)
		}
	}
}

func TestGrowCopiesFamiliesWhole(t *testing.T) {
	run(`{'type':'trace','as_of':5}
		{'id':1,'submit':0,'duration':9}
		{'id':2,'submit':5,'duration':9,'held':true,'array_id':2,'start':6}
		{'id':3,'submit':5,'duration':9,'dependency':'afterok:1:2'}
		{'id':4,'submit':5,'duration':9,'reservation':'r'}
		{'type':'job_update','time':7,'job':2,'held':false}`, editor.Grow(everyJob, 2, 1)).expect(t, `
		{'id':1,'submit':0,'duration':9}
		{'id':2,'submit':5,'duration':9,'held':true,'array_id':2,'start':6}
		{'id':12,'source_id':2,'submit':5,'duration':9,'held':true,'array_id':12,'added_by':'grow'}
		{'id':3,'submit':5,'duration':9,'dependency':'afterok:1:2'}
		{'id':13,'source_id':3,'submit':5,'duration':9,'dependency':'afterok:1:12','added_by':'grow'}
		{'id':4,'submit':5,'duration':9,'reservation':'r'}
		{'type':'job_update','time':7,'job':2,'held':false}
		{'type':'job_update','time':7,'job':12,'held':false}`, "added 2 jobs to 2, with 100.0% more", "1 job")
}

func TestSplitMakesChains(t *testing.T) {
	// 250 s at a limit of 100 with 10 s to restart: 100, 90 and 60 s of progress.
	run(`{'id':1,'submit':0,'duration':250,'time_limit':260,'exit_code':1}
		{'id':2,'submit':0,'duration':50,'time_limit':500,'dependency':'after:1,afterany:1'}`, editor.Split(everyJob, 100, 10)).expect(t, `
		{'id':1,'submit':0,'duration':100,'time_limit':100}
		{'id':11,'source_id':1,'submit':0,'duration':100,'time_limit':100,'dependency':'afterok:1','added_by':'split'}
		{'id':21,'source_id':1,'submit':0,'duration':70,'time_limit':80,'dependency':'afterok:11','exit_code':1,'added_by':'split'}
		{'id':2,'submit':0,'duration':50,'time_limit':100,'dependency':'after:1,afterany:21'}`, "split 1 job into 3")
}

func TestSplitArraysKeepTheirDependents(t *testing.T) {
	run(`{'id':1,'submit':0,'duration':150,'array_id':1,'array_task':0}
		{'id':2,'submit':0,'duration':50,'array_id':1,'array_task':1}
		{'id':3,'submit':0,'time_limit':9,'dependency':'afterok:1'}
		{'id':4,'submit':0,'time_limit':9,'dependency':'afterok:1_0:1_1'}`, editor.Split(everyJob, 100, 0)).expect(t, `
		{'id':1,'submit':0,'duration':100,'time_limit':100,'array_id':1,'array_task':0}
		{'id':11,'source_id':1,'submit':0,'duration':50,'time_limit':100,'dependency':'afterok:1_0','array_id':11,'array_task':0,'added_by':'split'}
		{'id':2,'submit':0,'duration':50,'time_limit':100,'array_id':1,'array_task':1}
		{'id':3,'submit':0,'time_limit':9,'dependency':'afterok:1:11'}
		{'id':4,'submit':0,'time_limit':9,'dependency':'afterok:11_0:1_1'}`)
}

func TestSplitKeepsTheWork(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		duration, old := rapid.Int64Range(1, 5000).Draw(t, "duration"), rapid.Int64Range(1, 5000).Draw(t, "old")
		limit := rapid.Int64Range(60, 1000).Draw(t, "limit")
		overhead := rapid.Int64Range(0, 50).Draw(t, "overhead")
		pieces := jobsOf(t, run(fmt.Sprintf("{'id':1,'submit':0,'duration':%d,'time_limit':%d}", duration, old), editor.Split(everyJob, limit, overhead)))
		progress := overhead
		for _, piece := range pieces {
			progress += min(piece.Duration.Or(0), piece.TimeLimit.Or(0)) - overhead
			if piece.TimeLimit.Or(0) > limit {
				t.Fatalf("a piece has the limit %v", piece.TimeLimit)
			}
		}
		last := pieces[len(pieces)-1]
		if timesOut := last.Duration.Or(0) > last.TimeLimit.Or(0); progress != min(duration, old) || timesOut != (duration > old) {
			t.Fatalf("progress %d, times out %v", progress, timesOut)
		}
	})
}

func TestFillTakesWhatIsLeft(t *testing.T) {
	// 4 CPUs for 100 s, of which the job takes 200 CPU-seconds: two fillers of 100.
	const filler = "{'id':%d,'name':'filler','user':'scavenger','account':'scavenger','qos':'scavenger','submit':%d," +
		"'duration':50,'time_limit':50,'tasks':2,'added_by':'fill'}\n"
	run(`{'type':'trace','from':0,'to':100}
		{'type':'pool','cpus':4}
		{'id':1,'submit':0,'duration':100,'tasks':2}`, editor.Fill(0, set("tasks=2"), set("time_limit=50"))).expect(t, `
		{'type':'settings','preempt_type':'preempt/qos','preempt_mode':['REQUEUE']}
		{'type':'pool','cpus':4}
		{'type':'qos','name':'normal','preempt':['scavenger']}
		{'type':'qos','name':'scavenger','flags':['NoReserve'],'usage_factor':0,'preempt_mode':['REQUEUE']}
		{'id':1,'submit':0,'duration':100,'tasks':2}
		`+fmt.Sprintf(filler, 2, 0)+fmt.Sprintf(filler, 3, 50), "50.0% of the time of 4 CPUs")
}

func TestFillPreemptsAsTheSiteDoes(t *testing.T) {
	got := run(`{'type':'trace','from':0,'to':100}
		{'type':'settings','preempt_type':'preempt/partition_prio'}
		{'type':'pool','cpus':4}
		{'id':1,'submit':0,'duration':9000,'tasks':4}`, editor.Fill(0, set("time_limit=40")))
	jobs := jobsOf(t, got)
	if len(jobs) != 2 || jobs[1].Partition != "scavenger" || !strings.Contains(got.body, "'name':'scavenger','nodes':'ALL','priority_tier':0") {
		t.Errorf("a full machine should get a tenth more, in a partition of the lowest tier:\n%s", got.body)
	}
}

const killed = "{'id':%d,'user':'a','submit':0,'duration':3600,'duration_is':'at_least','time_limit':3600,'state':'TIMEOUT'}\n"

func TestALongerLimitNeedsALongerRun(t *testing.T) {
	double := func() editor.Operation { return editor.Modify(where("id <= 400"), set("time_limit*=2")) }
	if job := jobsOf(t, run(fmt.Sprintf(killed, 1), double()))[0]; job.Duration.Or(0) <= 7200 || job.DurationIs != trace.Guess {
		t.Errorf("without like jobs it runs for %v (%s)", job.Duration, job.DurationIs)
	}

	var input strings.Builder
	for id := range 400 {
		fmt.Fprintf(&input, killed, id+1)
	}
	// Of the four longer runs one ends at 4000. The one killed at 5000 passes its quarter on to the last two.
	input.WriteString(`{'id':501,'user':'a','submit':0,'duration':4000}
		{'id':502,'user':'a','submit':0,'duration':5000,'duration_is':'at_least'}
		{'id':503,'user':'a','submit':0,'duration':6000}
		{'id':504,'user':'a','submit':0,'duration':9000}
		{'id':505,'user':'b','submit':0,'duration':7777}`)
	got := run(input.String(), double())
	counts := map[int64]float64{}
	for _, job := range jobsOf(t, got)[:400] {
		counts[job.Duration.Or(0)]++
	}
	for seconds, want := range map[int64]float64{4000: 100, 6000: 150, 9000: 150} {
		if math.Abs(counts[seconds]-want) > 30 || len(counts) != 3 { // Three standard deviations.
			t.Errorf("run times %v", counts)
		}
	}
	if !strings.Contains(got.header, "400 jobs that had timed out") {
		t.Errorf("the header does not count them: %s", got.header)
	}
}

func TestEveryRecordedTimeoutNeedsALongerRun(t *testing.T) {
	const outcome = `{'id':1,'submit':0,'duration':3600,'start':0,'end':3600,'state':'TIMEOUT',`
	for name, rest := range map[string]string{
		"killed at its partition's limit": `'duration_is':'at_least'}`,
		"with no duration_is":             `'time_limit':3600}`,
	} {
		job := jobsOf(t, run(outcome+rest, editor.Modify(everyJob, set("time_limit=2h"))))[0]
		if job.Duration.Or(0) <= 3600 || job.DurationIs != trace.Guess {
			t.Errorf("a job %s runs for %v (%s)", name, job.Duration, job.DurationIs)
		}
	}
}

func TestOnlyKilledJobsRunLonger(t *testing.T) {
	const jobs = `{'id':1,'submit':0,'duration':60,'time_limit':%[1]d}
		{'id':2,'submit':0,'duration':60,'duration_is':'at_least','time_limit':%[1]d,'ends_as':'CANCELLED'}`
	run(fmt.Sprintf(jobs, 60), editor.Modify(everyJob, set("time_limit*=2"))).expect(t, fmt.Sprintf(jobs, 120))
}
