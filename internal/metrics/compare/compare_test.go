package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/internal/metrics/metricname"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// repeats returns runs with these mean waits. Seeded ones share their seeds.
func repeats(name string, seeded bool, waits ...float64) (runs []Run) {
	for i, wait := range waits {
		s := &metrics.Summary{}
		s.Wait.Mean, s.Repeat = opt.OfFloat(wait), opt.Of(int64(i+1))
		if seeded {
			s.Seed = s.Repeat
		}
		runs = append(runs, Run{Name: name, Summary: s})
	}
	return runs
}

func near(got opt.Float, want float64) bool {
	return got.IsSet() != math.IsNaN(want) && !(math.Abs(got.Or(0)-want) > 1e-3*math.Abs(want))
}

func TestChangesByHand(t *testing.T) {
	for name, c := range map[string]struct {
		seeded         bool
		base, run      []float64
		change, margin float64
		verdict        Verdict
	}{
		// The differences are -11, -10 and -9, with a deviation of 1.
		"paired": {true, []float64{100, 200, 300}, []float64{89, 190, 291}, -10, 4.303 / math.Sqrt(3), Better},
		// Both deviations are 100, which gives 4 degrees of freedom.
		"unpaired":   {false, []float64{100, 200, 300}, []float64{90, 190, 290}, -10, 2.776 * 100 * math.Sqrt(2.0/3), WithinNoise},
		"no spread":  {false, []float64{5, 5}, []float64{6, 6}, 1, 0, Worse},
		"no repeats": {true, []float64{5}, []float64{6}, 1, math.NaN(), Untested},
		"no change":  {true, []float64{5, 7}, []float64{5, 7}, 0, 0, Same},
	} {
		runs := append(repeats("a", c.seeded, c.base...), repeats("b", c.seeded, c.run...)...)
		got := new(Reader).Compare(runs).Runs[1].Metrics[metricname.MeanWait].Change
		if !near(got.Mean, c.change) || !near(got.Margin, c.margin) || got.Verdict != c.verdict {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	// From a table of Student's t.
	if !near(opt.OfFloat(student95(11)), 2.2010) || !near(opt.OfFloat(chanceOf(4.604, 1, 4)), 0.01) {
		t.Errorf("got %g and %g", student95(11), chanceOf(4.604, 1, 4))
	}
}

func TestAFailedRunIsNotAveraged(t *testing.T) {
	runs := append(repeats("a", true, 10, 20, 30), repeats("b", true, 10, 0, 30)...)
	runs[4].Failure = "killed"
	c := new(Reader).Compare(runs)
	if b := c.Runs[1]; b.Repeats != 2 || b.Paired || b.Metrics[metricname.MeanWait].Mean.Or(0) != 20 || c.Failed[0] != (Failure{"b", opt.Of(2), "killed"}) {
		t.Errorf("got %+v", c)
	}
}

// compareTexts compares traces that are each run twice with the same result.
func compareTexts(t *testing.T, field string, texts ...string) *Comparison {
	t.Helper()
	grouping, err := metrics.By(field, time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	reader := &Reader{Options: metrics.Options{By: []metrics.Grouping{grouping}}}
	var runs []Run
	for i := range 2 * len(texts) {
		err := trace.EachSorted(trace.NewReader(strings.NewReader(texts[i/2]), "test"), func(tr *trace.Trace) error {
			run, err := reader.Read(tr, nil)
			run.Name = fmt.Sprint(i / 2)
			runs = append(runs, run)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return reader.Compare(runs)
}

func groupVerdicts(v *Variant) string {
	var words []string
	for _, g := range v.Shifts[0].Groups {
		words = append(words, g.Key+" "+string(g.Verdict))
	}
	return strings.Join(words, ", ")
}

func TestNobodyGainsByLosingJobs(t *testing.T) {
	const others = `{"id":1,"user":"ana","submit":0,"start":0,"end":9}
{"id":3,"user":"ben","submit":0,"start":%d,"end":99}
`
	baseline := fmt.Sprintf(others, 50) + `{"id":2,"user":"ana","submit":0,"start":900,"end":999}`
	for job, want := range map[string]Verdict{
		`{"id":2,"user":"ana","submit":0,"state":"REJECTED"}`:                     LosesJobs,
		`{"id":2,"user":"ana","submit":0,"start":9,"end":19,"state":"TIMEOUT"}`:   LosesJobs,
		`{"id":2,"user":"ana","submit":0,"cancel":5,"end":5,"state":"CANCELLED"}`: LosesJobs,
		``: LosesJobs,
		`{"id":2,"user":"ana","submit":0,"start":890,"end":989}`: Better,
	} {
		c := compareTexts(t, "user", baseline, fmt.Sprintf(others, 20)+job)
		run := &c.Runs[1]
		if got := groupVerdicts(run); got != "ben better, ana "+string(want) || run.Verdict != want || (run.Rank == 1) != (want == Better) {
			t.Errorf("with %s: %s; in all %s, at rank %d", job, got, run.Verdict, run.Rank)
		}
	}
}

func TestTheLesserEvilKeepsItsJobs(t *testing.T) {
	const jobs = `{"id":1,"user":"ana","submit":0,"start":%d,"end":999}
{"id":2,"user":"ana","submit":0,%s}`
	ran, refused := `"start":0,"end":9`, `"state":"REJECTED"`
	c := compareTexts(t, "user", fmt.Sprintf(jobs, 0, ran), fmt.Sprintf(jobs, 100, refused), fmt.Sprintf(jobs, 900, ran))
	if losing, slow := c.Runs[1], c.Runs[2]; losing.Verdict != Worse || losing.Rank != 3 || slow.Rank != 2 {
		t.Errorf("the run that loses a job is %s at rank %d, and the slower one at rank %d", losing.Verdict, losing.Rank, slow.Rank)
	}
}

func TestGroupsAreTheBaselines(t *testing.T) {
	const jobs = `{"id":1,"user":"ana","qos":"normal","submit":0,"start":0}
{"id":2,"user":"ben","qos":"%s","submit":0,"start":900}
`
	moved, filled := fmt.Sprintf(jobs, "low"), fmt.Sprintf(jobs, "normal")+`{"id":3,"qos":"normal","submit":0,"start":0}`
	c := compareTexts(t, "qos", fmt.Sprintf(jobs, "normal"), moved, filled)
	for _, run := range c.Runs[1:] {
		if got := groupVerdicts(&run); got != "normal same" || run.Verdict != Same {
			t.Errorf("run %s: %s; in all %s", run.Name, got, run.Verdict)
		}
	}
	// Other jobs under the same ids keep their own groups.
	other := `{"id":1,"user":"eva","qos":"low","duration":5,"submit":0,"start":7}
{"id":2,"user":"eva","qos":"normal","duration":5,"submit":0,"start":10}`
	if wait := compareTexts(t, "qos", moved, other).Runs[1].Shifts[0].Groups[0]; wait.Key != "low" || wait.Wait.Or(0) != 7 {
		t.Errorf("got %+v", wait)
	}
}

// Each of 300 users has a wait that takes one of two values at random, the hardest case for a t-test.
func TestChanceAloneMakesNoWinners(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	experiment := func(gain float64) (verdicts []Verdict) {
		runs := append(repeats("a", false, 1, 1, 1, 1, 1), repeats("b", false, 1, 1, 1, 1, 1)...)
		for _, run := range runs {
			groups := make([]metrics.Group, 300)
			for i := range groups {
				wait := float64(1000 + 200*random.IntN(2))
				if i == 0 && run.Name == "b" {
					wait -= gain
				}
				groups[i] = metrics.Group{Key: fmt.Sprint(i), Cohort: metrics.Cohort{Jobs: 1, Ran: 1, Survived: 1, Waited: wait}}
			}
			run.Summary.Breakdowns = []metrics.Breakdown{{Field: "user", Groups: groups}}
		}
		for _, g := range new(Reader).Compare(runs).Runs[1].Shifts[0].Groups {
			verdicts = append(verdicts, g.Verdict)
		}
		return verdicts
	}
	fooled := 0
	for range 40 {
		if verdicts := experiment(0); slices.Contains(verdicts, Better) || slices.Contains(verdicts, Worse) {
			fooled++
		}
	}
	if found := experiment(990)[0]; fooled > 1 || found != Better {
		t.Errorf("%d of 40 experiments without a change had a winner or a loser, and a real gain is %s", fooled, found)
	}
}

// One user's 1,000 jobs wait a tenth less, give or take a thousandth. The few minutes of twenty others vary by half.
func TestSmallNoisyGroupsDoNotHideTheLargestGain(t *testing.T) {
	runs := append(repeats("a", false, 1, 1, 1, 1, 1), repeats("b", false, 1, 1, 1, 1, 1)...)
	for i, run := range runs {
		wait := float64(100_000 - 10_000*(i/5) + 100*(i%3))
		groups := []metrics.Group{{Key: "big", Cohort: metrics.Cohort{Jobs: 1000, Ran: 1000, Waited: 1000 * wait}}}
		for user := range 20 {
			waited := float64(100 + 100*((i+user)%3))
			groups = append(groups, metrics.Group{Key: fmt.Sprint(user), Cohort: metrics.Cohort{Jobs: 1, Ran: 1, Waited: waited}})
		}
		run.Summary.Breakdowns = []metrics.Breakdown{{Field: "user", Groups: groups}}
	}
	if got := groupVerdicts(&new(Reader).Compare(runs).Runs[1]); !strings.HasPrefix(got, "big better") || strings.Count(got, "noise") != 20 {
		t.Error(got)
	}
}

// The metrics, the lost jobs and each grouping, if judged apart, would each give a verdict now and then.
func TestOtherSeedsGiveNoVerdictAtAll(t *testing.T) {
	const experiments = 500
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func() float64 { return 1000 + 100*random.NormFloat64() }
	fooled := 0
	for range experiments {
		runs := append(repeats("a", false, 1, 1, 1, 1, 1), repeats("b", false, 1, 1, 1, 1, 1)...)
		for _, run := range runs {
			s := run.Summary
			for _, value := range []*opt.Float{&s.Wait.Mean, &s.Wait.P50, &s.Wait.P90, &s.BoundedSlowdown.Mean} {
				*value = opt.OfFloat(noisy())
			}
			s.Cohort = metrics.Cohort{Jobs: 2000, Ran: 2000, Survived: int64(noisy())}
			for _, field := range []string{"user", "account", "size"} {
				s.Breakdowns = append(s.Breakdowns, metrics.Breakdown{Field: field, Groups: []metrics.Group{
					{Key: "one", Cohort: metrics.Cohort{Jobs: 1, Ran: 1, Waited: noisy()}},
					{Key: "two", Cohort: metrics.Cohort{Jobs: 1, Ran: 1, Waited: noisy()}},
				}})
			}
		}
		run := new(Reader).Compare(runs).Runs[1]
		judged := run.Verdict != WithinNoise
		for _, result := range run.Metrics {
			judged = judged || result.Change.IsReal()
		}
		for _, shifts := range run.Shifts {
			judged = judged || slices.ContainsFunc(shifts.family(), (*Change).IsReal)
		}
		if judged {
			fooled++
		}
	}
	if fooled > experiments/50 {
		t.Errorf("%d of %d experiments without a change had a verdict, where 1%% may", fooled, experiments)
	}
}

func TestRequirementsByHand(t *testing.T) {
	for _, c := range []struct {
		text            string
		value, baseline float64
		met             bool
	}{
		{"p90(wait) < 4h", 14399, 0, true}, {"p90(wait) < 4h", 14400, 0, false},
		{"p95(wait) where cpus <= 16 <= 1.1 * baseline", 110, 100, true}, {"mean(wait) <= baseline + 10m", 701, 100, false},
		{"utilization >= baseline - 0.01", 0.8, 0.81, true}, {"utilization > 80%", 0.79, 0, false}, {"killed == 0", 1, 0, false},
		{"mean(wait) <= baseline * (1 - 10%) + 1m", 151, 100, false}, {"utilization >= baseline - 1%", 0.8, 0.81, true},
	} {
		r, err := parseRequirement(c.text)
		if err != nil {
			t.Fatalf("%s: %v", c.text, err)
		}
		if met := r.Excess(opt.OfFloat(c.value), opt.OfFloat(c.baseline)) <= 0; met != c.met {
			t.Errorf("%s at %g: %t", c.text, c.value, met)
		}
	}
	for text, want := range map[string]string{
		"utilization": "a bound", "utilization > 80": "80%", "mean(wait) < wait": "not wait",
		"utilization >= baseline - 1": "1% or 0.01", "p90(wait) <= baseline + 10%": "not a share", "killed < 5%": "not a share",
	} {
		if _, err := parseRequirement(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
