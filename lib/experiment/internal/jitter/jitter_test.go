package jitter

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

// jittered returns the jobs in their new order. A writer checks that the trace is sorted.
func jittered(t rapid.TB, header trace.Header, timeline []trace.Record, span, seed int64) (jobs []*trace.Job) {
	header.Sorted = true
	records := slices.Concat([]trace.Record{&header}, timeline, []trace.Record{&trace.End{}})
	survey := NewSurvey(&header, span)
	for _, record := range timeline {
		survey.Add(record)
	}
	found, err := survey.Groups(&trace.Buffer{Records: records})
	text, _ := json.Marshal(found)
	var groups Groups
	if err != nil || json.Unmarshal(text, &groups) != nil {
		t.Fatalf("%s, %v", text, err)
	}
	writer, count := trace.NewWriter(io.Discard), 0
	err = trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if job, isJob := record.(*trace.Job); isJob {
			jobs = append(jobs, job)
		}
		count++
		return writer.Write(record)
	}), groups.Apply(&trace.Buffer{Records: records}, seed, nil))
	if err != nil || count != len(records) {
		t.Fatalf("%d of %d records, %v", count, len(records), err)
	}
	return jobs
}

func drawJob(t *rapid.T, id, submit int64) *trace.Job {
	job := &trace.Job{ID: id, Submit: submit, Name: fmt.Sprint(rapid.IntRange(0, 9).Draw(t, "name"))}
	job.User = rapid.SampledFrom([]string{"", "ana", "ben"}).Draw(t, "user")
	other := rapid.Int64Range(1, 30).Draw(t, "other")
	switch rapid.IntRange(0, 7).Draw(t, "kind") {
	case 1:
		job.ArrayID = opt.Of(other%3 + 1)
	case 2:
		job.HetID = opt.Of(other%3 + 4)
	case 3:
		job.Cancel = opt.Of(submit + 5)
	case 4:
		job.Reservation = "r"
	}
	job.Dependency = rapid.SampledFrom([]string{"", "", "", "", "", "singleton", fmt.Sprint("afterok:", other)}).Draw(t, "dependency")
	return job
}

// related reports whether a must keep its place against b.
func related(a, b *trace.Job) bool {
	isPart := a.ArrayID.IsSet() && a.ArrayID == b.ArrayID || a.HetID.IsSet() && a.HetID == b.HetID
	return isPart && a.User == "" && b.User == "" || a.Dependency == "singleton" && a.Name == b.Name && a.User == b.User ||
		a.Dependency == fmt.Sprint("afterok:", b.ID) || a.Dependency == fmt.Sprint("afterok:", b.ArrayID)
}

func TestTheTraceStaysValid(t *testing.T) {
	const created, ends, asOf, windowEnd = 200, 400, 100, 500
	rapid.Check(t, func(t *rapid.T) {
		header := trace.Header{To: opt.Of(windowEnd)}
		if rapid.Bool().Draw(t, "warm") {
			header.AsOf = opt.Of(asOf)
		}
		timeline := []trace.Record{&trace.Reservation{Name: "r", Created: opt.Of(created), Start: created, End: ends}}
		before := map[int64]*trace.Job{}
		for i, submit := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Int64Range(0, 60), 1, 30).Draw(t, "submits"))) {
			job := drawJob(t, int64(i+1), submit*10)
			before[job.ID], timeline = job, append(timeline, job)
		}
		slices.SortStableFunc(timeline, func(a, b trace.Record) int { return int(a.(trace.Event).At() - b.(trace.Event).At()) })
		span := rapid.Int64Range(1, 300).Draw(t, "span")
		after := jittered(t, header, timeline, span, rapid.Int64().Draw(t, "seed"))
		for i, job := range after {
			was := before[job.ID].Submit
			crossed := func(border int64) bool { return was < border != (job.Submit < border) }
			switch {
			case job.Submit < max(was-span, 0), job.Submit > was+span, crossed(windowEnd),
				header.AsOf.IsSet() && (crossed(asOf+1) || was <= asOf && job.Submit != was),
				job.Reservation != "" && was >= created && (crossed(created) || crossed(ends)),
				job.Cancel.Or(job.Submit+5) != job.Submit+5:
				t.Fatalf("job %d went from %d to %d", job.ID, was, job.Submit)
			}
			for _, later := range after[i+1:] {
				if job.User != "" && job.User == later.User && later.ID < job.ID {
					t.Fatalf("%s's jobs %d and %d have swapped", job.User, later.ID, job.ID)
				}
				if (related(job, later) || related(later, job)) && (later.ID < job.ID || later.Submit-before[later.ID].Submit != job.Submit-was) {
					t.Fatalf("jobs %d and %d have parted", job.ID, later.ID)
				}
			}
		}
	})
}

func independentJobs(count int64) (timeline []trace.Record) {
	for id := range count {
		timeline = append(timeline, &trace.Job{ID: id, Submit: 100 * (id + 1)})
	}
	return timeline
}

// With 3 offsets under each of two seeds, each of the 9 pairs is due 1,000 times, give or take 30.
func TestOffsetsAreEvenAndSeedsIndependent(t *testing.T) {
	timeline := independentJobs(9000)
	first, second := jittered(t, trace.Header{}, timeline, 1, 1), jittered(t, trace.Header{}, timeline, 1, 2)
	pairs := map[[2]int64]float64{}
	for i := range first {
		pairs[[2]int64{first[i].Submit % 100, second[i].Submit % 100}]++
	}
	for _, count := range pairs {
		if len(pairs) != 9 || math.Abs(count-1000) > 120 {
			t.Fatal(pairs)
		}
	}
}

func TestAJobMovesAlikeWhateverIsAroundIt(t *testing.T) {
	timeline := independentJobs(20)
	all, some := jittered(t, trace.Header{}, timeline, 40, 5), jittered(t, trace.Header{}, timeline[10:], 40, 5)
	if !slices.EqualFunc(all[10:], some, func(a, b *trace.Job) bool { return a.Submit == b.Submit }) {
		t.Error("deleting jobs changed the offsets of the others")
	}
}

func BenchmarkJitter(b *testing.B) {
	timeline := independentJobs(10_000)
	for b.Loop() {
		jittered(b, trace.Header{}, timeline, 3600, 1)
	}
}
