package batch_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// sample is the output of sprio -l or sshare -a -l -P at one time.
type sample struct {
	path     string
	at       int64
	isShares bool
	rows     []row
}

// row is a line of a sample, by the columns' titles.
type row map[string]string

func (r row) number(title string) float64 { return must(strconv.ParseFloat(r[title], 64)) }

func samplesOf(r *schedule.Run) (samples []sample) {
	for _, path := range must(filepath.Glob(filepath.Join(r.Folder, "samples", r.Name, "*.txt"))) {
		at, command, _ := strings.Cut(filepath.Base(path), ".")
		s, split := sample{path: path, at: must(strconv.ParseInt(at, 10, 64)), isShares: command == "sshare.txt"}, strings.Fields
		if s.isShares {
			split = func(line string) []string { return strings.Split(strings.TrimSpace(line), "|") }
		}
		lines := slices.Collect(strings.Lines(string(must(os.ReadFile(path)))))
		titles := split(strings.Replace(lines[0], "PARTITION", "IN", 1)) // sprio has two of that title.
		for _, line := range lines[1:] {
			cells := row{}
			for i, cell := range split(line) {
				cells[titles[i]] = cell
			}
			s.rows = append(s.rows, cells)
		}
		samples = append(samples, s)
	}
	return samples
}

// play simulates a run's requests, and samples it at the given times.
func play(run *schedule.Run, prepare func(*trace.Trace), at []int64, options sim.Options) []trace.Record {
	var output trace.Buffer
	model := run.Options()
	model.At = at
	options.Build = batch.Model(model)
	must(0, run.Visit(func(t *trace.Trace) error {
		prepare(t)
		return sim.Run(t, &output, options)
	}))
	return output.Records
}

// comparison holds simulated samples against recorded ones.
type comparison struct {
	*testing.T
	usageMargin     float64
	compared, early int
}

func (c *comparison) near(s sample, r row, title string, got, margin float64) {
	c.Helper()
	if want := r.number(title); math.Abs(got-want) > margin {
		c.Errorf("%s: %s%s %s: %s is %v, want %v", s.path, r["JOBID"], r["Account"], r["User"], title, got, want)
	}
}

func (c *comparison) check(s sample, output []trace.Record) {
	for _, r := range s.rows {
		found := false
		for _, record := range output {
			switch got := record.(type) {
			case *trace.Share:
				if got.Time == s.at && got.Account == r["Account"] && got.User == r["User"] {
					found = true
					c.checkShare(s, r, got)
				}
			case *trace.Queued:
				if got.Time == s.at && strconv.FormatInt(got.Job, 10) == r["JOBID"] && got.State == trace.Pending {
					found = true
					c.checkPriority(s, r, got)
				}
			}
		}
		c.compared++
		if !found && s.isShares {
			c.Errorf("%s: %v is missing", s.path, r)
		} else if !found {
			c.early++
		}
	}
}

func (c *comparison) checkShare(s sample, r row, got *trace.Share) {
	if got.Depth > 0 {
		c.near(s, r, "NormShares", got.NormShares.Or(-1), 1e-6)
	}
	if got.User != "" {
		c.near(s, r, "RawUsage", got.RawUsage.Or(-1), c.usageMargin)
	}
	if got.User != "" && !s.isNearlyTied(r["Account"]) {
		c.near(s, r, "FairShare", got.Fairshare.Or(-1), 1e-6)
	}
}

// isNearlyTied reports whether a few seconds of use could swap an account's rank with another's.
func (s sample) isNearlyTied(account string) bool {
	levels := map[string]float64{}
	for _, r := range s.rows {
		if r["User"] == "" && r["LevelFS"] != "" {
			levels[r["Account"]] = r.number("LevelFS")
		}
	}
	for other, level := range levels {
		if other != account && math.Abs(level/levels[account]-1) < 0.005 {
			return true
		}
	}
	return false
}

func (c *comparison) checkPriority(s sample, r row, got *trace.Queued) {
	// Slurm's timer runs a few seconds off, which is worth up to this much age. Other terms are only truncated.
	const ageMargin = 5
	c.near(s, r, "PRIORITY", float64(got.Priority.Or(0)), ageMargin)
	c.near(s, r, "AGE", got.Age.Or(-1), ageMargin)
	for title, term := range map[string]opt.Float{"ASSOC": got.Association, "FAIRSHARE": got.Fairshare, "JOBSIZE": got.JobSize,
		"PARTITION": got.PartitionTerm, "QOS": got.QOSTerm} {
		c.near(s, r, title, term.Or(-9), 1)
	}
}

// finish allows for the few jobs that start on the other side of a sample.
func (c *comparison) finish() {
	c.Logf("compared %d rows; %d jobs had already started", c.compared, c.early)
	if c.compared == 0 || c.early*50 > c.compared {
		c.Fail()
	}
}

func TestSampledPrioritiesAndSharesAreMatched(t *testing.T) {
	const cpus = 32
	c := comparison{T: t, usageMargin: cpus * schedule.Tolerance}
	for _, run := range slices.Concat(runsOf("multifactor"), runsOf("fair-tree"), runsOf("priority-tier")) {
		for _, s := range samplesOf(run) {
			c.check(s, play(run, func(*trace.Trace) {}, []int64{s.at}, sim.Options{}))
		}
	}
	c.finish()
}

// A mixed run soon goes its own way, so each sample is reached from a warm start at the period before it.
func TestSamplesOfMixedRunsAreMatchedFromAWarmStart(t *testing.T) {
	const period, cpus = 300, 48
	c := comparison{T: t, usageMargin: cpus * schedule.Tolerance}
	for _, run := range slices.Concat(runsOf("mixed-a"), runsOf("mixed-d")) {
		run.Boot = run.Ready // These runs' periods began only then.
		jobs := run.Jobs().ByStart()
		for pair := range slices.Chunk(samplesOf(run), 2) {
			first, last := pair[0].at, pair[1].at
			asOf := first - (first-run.Boot)%period
			output := play(run, func(tr *trace.Trace) { tr.Header.AsOf, tr.Machine.Usage = opt.Of(asOf), usageBefore(asOf, jobs) },
				[]int64{first, last}, sim.Options{Until: opt.Of(last)})
			c.check(pair[0], output)
			c.check(pair[1], output)
		}
	}
	c.finish()
}

func usageBefore(moment int64, jobs []*trace.Job) (usage []cluster.Usage) {
	for _, job := range jobs {
		if start, end := job.Start.Or(moment), min(job.End.Or(moment), moment); start < end {
			usage = append(usage, cluster.Usage{Account: job.Account, User: job.User, Start: start, End: end,
				TRESSeconds: cluster.TRES{"cpu": job.CPUs() * (end - start)}})
		}
	}
	return usage
}
