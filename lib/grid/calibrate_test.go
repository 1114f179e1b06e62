package grid_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// calibrate returns the fitted sites, the whole trace, and the remarks.
func calibrate(t *testing.T, lines string, holdOut float64) (sites []cluster.Site, output, said string) {
	t.Helper()
	var text strings.Builder
	remarks := remark.New(func(line string) { said += line + "\n" })
	err := trace.EachSorted(trace.NewReader(strings.NewReader(lines), "test"), func(history *trace.Trace) error {
		if err := grid.Calibrate(history, holdOut, 1, remarks); err != nil {
			return err
		}
		sites = history.Machine.Sites
		out := trace.NewWriter(&text)
		if err := history.WriteHead(out); err != nil {
			return err
		}
		if err := trace.Copy(out, history); err != nil {
			return err
		}
		return out.Write(&history.End)
	})
	if err != nil {
		t.Fatal(err)
	}
	return sites, text.String(), said
}

// ran is a job of one core that really completed. Times are seconds.
type ran struct {
	id, submit, wait, setup, cpu, idle, inputBytes int64
	site, task                                     string
}

func (r ran) String() string {
	start := r.submit + r.wait
	return fmt.Sprintf(`{"id":%d,"name":"%s/.%[1]d","submit":%[3]d,"queue":%[4]q,"site":%[4]q,"start":%[5]d,"end":%[6]d,"state":"COMPLETED",`+
		`"cpu_seconds":%[7]d,"staging":{"compute":%[8]d},"grid":{"work":%[7]d,"input_bytes":%[11]d,"measured":{"site":%[4]q,"stage_in":%[9]d,"idle":%[10]d}}}`+"\n",
		r.id, r.task, r.submit, r.site, start, start+r.setup+r.cpu+r.idle, r.cpu, r.cpu+r.idle, r.setup, r.idle, r.inputBytes)
}

func TestCalibrationFindsTheFiguresThatMadeAHistory(t *testing.T) {
	truth := []struct {
		name         string
		speed, idle  float64
		setup, delay int64
	}{{"a", 1.5, 0.05, 30, 100}, {"b", 1, 0.2, 60, 2000}, {"c", 0.5, 0.1, 90, 600}}
	lines := site("a", 50, "") + site("b", 50, "") + site("c", 50, "")
	random := rand.New(rand.NewPCG(1, 2))
	for id := range int64(1500) {
		// No task runs at both a and c, long tasks favour c, and b gets the larger inputs.
		task := random.IntN(10)
		place := task/5 + random.IntN(2)
		s, bytes := truth[place], int64(1000+random.IntN(1000)+place%2*1000)
		cpu := float64(1+task) * float64(bytes) / s.speed * (0.9 + 0.2*random.Float64())
		lines += ran{id, id * 600, random.Int64N(2 * s.delay), s.setup, int64(cpu), int64(cpu * s.idle), bytes, s.name, fmt.Sprint("task", task)}.String()
	}
	sites, output, said := calibrate(t, lines, 0.3)
	for i, want := range truth {
		got := sites[i]
		var delay float64
		for _, class := range got.QueueDelay {
			delay += float64(class) / float64(len(got.QueueDelay))
		}
		if math.Abs(got.Speed.Or(0)/want.speed-1) > 0.03 || math.Abs(got.Idle.Or(0)-want.idle) > 0.002 ||
			got.Setup.Or(0) != want.setup || math.Abs(delay/float64(want.delay)-1) > 0.1 {
			t.Errorf("got %+v with a mean delay of %v, want %+v", got, delay, want)
		}
	}
	if !strings.Contains(said, "from CPU time, has a median error of 0.0%") || !strings.Contains(said, "other sites, has a median error of 5.") {
		t.Error(said) // Noise that is even within 10% has a median of 5%.
	}

	jobs, _, err := setup{}.run(output)
	if err != nil {
		t.Fatal(err)
	}
	var simulatedWait, realWait float64
	for _, job := range jobs {
		got, want := job.End.Or(0)-job.Start.Or(0), job.Observed.End.Or(0)-job.Observed.Start.Or(0)
		if got != want && (!job.HeldOut || math.Abs(float64(got)/float64(want)-1) > 0.003) {
			t.Errorf("job %d ran for %d s, and really for %d s", job.ID, got, want)
		}
		if job.HeldOut {
			simulatedWait += float64(job.Start.Or(0) - job.Submit)
			realWait += float64(job.Observed.Start.Or(0) - job.Submit)
		}
	}
	if math.Abs(simulatedWait/realWait-1) > 0.15 {
		t.Errorf("the held-out jobs waited %v s, and really %v s", simulatedWait, realWait)
	}
}

func TestHeldOutJobsTeachNothingAndKeepNothingOfTheirOwn(t *testing.T) {
	history := func(odd []int64) (lines string) {
		for id := range int64(100) {
			job := ran{id: id, submit: id * 9000, wait: 20, setup: 7, cpu: 100, idle: 10, site: "a"}
			if slices.Contains(odd, id) {
				job.wait, job.setup, job.idle = 999, 999, 999
			}
			lines += job.String()
		}
		return site("a", 1, "") + lines
	}
	_, output, _ := calibrate(t, history(nil), 0.8)
	jobs, _, _ := setup{}.run(output)
	var heldOut []int64
	for _, job := range jobs {
		if job.HeldOut {
			heldOut = append(heldOut, job.ID)
		}
	}
	_, output, said := calibrate(t, history(heldOut), 0.8)
	jobs, _, err := setup{}.run(output)
	if err != nil || len(heldOut) < 70 || len(heldOut) > 90 || !strings.Contains(said, "cannot show the speed of a") {
		t.Fatal(len(heldOut), said, err)
	}
	for _, job := range jobs {
		if job.Start.Or(0) != job.Submit+20 || job.End.Or(0) != job.Submit+137 {
			t.Fatal(story([]*trace.Job{job}))
		}
	}
}

func TestWaitsForAFullSiteAreNotTakenForDelay(t *testing.T) {
	lines := site("a", 1, "")
	for id := range int64(12) { // Four at a time fill the host.
		lines += ran{id: id, wait: 10 + id/4*100, cpu: 100, site: "a"}.String()
	}
	if sites, _, _ := calibrate(t, lines, 0); !slices.Equal(sites[0].QueueDelay, []int64{10}) {
		t.Errorf("the delay is %v", sites[0].QueueDelay)
	}
}

func TestWorkThatIsKnownShowsSpeedDirectly(t *testing.T) {
	sites, _, _ := calibrate(t, site("a", 1, `,"queues":["q"]`)+site("b", 1, "")+
		`{"id":1,"submit":0,"queue":"q","grid":{"work":100},"state":"COMPLETED","start":0,"end":87,"staging":{"compute":80}}`, 0)
	if a, b := sites[0], sites[1]; a.Speed.Or(0) != 1.25 || a.Setup.Or(0) != 7 || b.Speed.IsSet() {
		t.Errorf("got %+v", sites)
	}
}
