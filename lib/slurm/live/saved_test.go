package live_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/live"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// recorded is what the clients of a real Slurm 22.05 printed, a few seconds apart, about one queue.
const recorded = "../../../docs/examples/snapshot/"

// result is the traces that a snapshot wrote, and its remarks.
type result struct {
	header  trace.Header
	machine cluster.Machine
	jobs    []trace.Job
	events  []trace.Record
	said    string
}

func (r *result) Write(record trace.Record) error {
	switch record := trace.Clone(record).(type) {
	case *trace.Header:
		r.header = *record
	case *trace.Job:
		r.jobs = append(r.jobs, *record)
	case cluster.Part:
		r.machine.Add(record)
	case trace.Event:
		r.events = append(r.events, record)
	}
	return nil
}

func (r *result) log() *remark.Log { return remark.New(func(line string) { r.said += line + "\n" }) }

func (r *result) job(t *testing.T, id int64) trace.Job {
	t.Helper()
	i := slices.IndexFunc(r.jobs, func(job trace.Job) bool { return job.ID == id })
	if i < 0 {
		t.Fatalf("there is no job %d", id)
	}
	return r.jobs[i]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func snap(t *testing.T, source live.Source, options live.Options) *result {
	t.Helper()
	r := new(result)
	log := r.log()
	snapshot, err := live.Take(t.Context(), source, log)
	must(t, err)
	if options.Durations == live.History {
		must(t, snapshot.Learn(t.Context(), nil))
	}
	must(t, snapshot.Write(r, options))
	log.Flush()
	return r
}

func saved(t *testing.T, paths ...string) live.Source {
	t.Helper()
	source, err := live.OpenSaved(paths, time.UTC, nil)
	must(t, err)
	return source
}

// savedText is a folder with a file for each text.
func savedText(t *testing.T, texts ...string) live.Source {
	t.Helper()
	folder := t.TempDir()
	for i, text := range texts {
		must(t, os.WriteFile(filepath.Join(folder, string(rune('a'+i))), []byte(text), 0o600))
	}
	return saved(t, folder)
}

func recordedText(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(recorded + name)
	must(t, err)
	return string(text)
}

func at(t *testing.T, clock string) opt.Int {
	t.Helper()
	moment, err := time.Parse(time.DateTime, "2025-03-03 "+clock)
	must(t, err)
	return opt.Of(moment.Unix())
}

// The expected values are from the sbatch commands and the configuration of the recorded run.
func TestARecordedQueue(t *testing.T) {
	r := snap(t, saved(t, recorded), live.Options{})
	states := map[trace.State]int{}
	for _, job := range r.jobs {
		states[job.State]++
	}
	same(t, "states", states, map[trace.State]int{trace.Completed: 1, trace.Running: 10, trace.Pending: 17 + 8})
	train := r.job(t, 1030)
	same(t, "a GPU job", []any{train.Gres, train.CPUsPerTask, train.MemPerNode, train.Start, train.Nodelist, train.Alloc.Gres},
		[]any{"gpu:3", opt.Of(6), opt.Of(64000), at(t, "08:46:01"), "g01", "gpu:a100:3"})
	later := r.job(t, 1044)
	same(t, "a job with --begin and -n 2", []any{later.Begin, later.Nodes, later.Tasks, later.Start}, []any{at(t, "09:40:00"), opt.Int{}, opt.Of(2), opt.Int{}})
	same(t, "Slurm's estimate", r.job(t, 1036).ExpectedStart, at(t, "10:33:00"))
	same(t, "holds", []bool{r.job(t, 1052).Held, r.job(t, 1005).Held, r.job(t, 1034).Held}, []bool{true, true, false})
	same(t, "a dependency", r.job(t, 1034).Dependency, "afterany:1026")
	same(t, "the array's ends", []opt.Int{r.job(t, 1054).ArrayTask, r.job(t, 1040).ArrayTask, r.job(t, 1040).ArrayLimit}, []opt.Int{opt.Of(2), opt.Of(9), opt.Of(2)})
	same(t, "the controller's start", r.machine.Checkpoint, &cluster.Checkpoint{Boot: at(t, "07:58:00")})
	now := r.header.AsOf.Or(0)
	same(t, "outages", r.events[2:], []trace.Record{
		&trace.NodeEvent{Time: now, Nodes: "n03", State: trace.Down, Reason: "kernel panic"},
		&trace.NodeEvent{Time: now, Nodes: "n05", State: trace.Drain, Reason: "fan"},
	})
	var usage int64
	for _, used := range r.machine.Usage {
		usage += used.TRESSeconds["billing"]
	}
	if usage < 441409 || usage > 441415 {
		t.Errorf("the usage adds up to %d, but sshare gave root 441411", usage)
	}
}

func TestEveryFormGivesTheSameTrace(t *testing.T) {
	want := snap(t, saved(t, recorded), live.Options{})
	shared := []string{recorded + "config.txt", recorded + "associations.txt", recorded + "qos.txt"}
	for name, paths := range map[string][]string{
		"JSON":       {"testdata/json", recorded},
		"many lines": append(shared, "testdata/multiline"),
	} {
		got := snap(t, saved(t, paths...), live.Options{})
		for i := range got.machine.Usage { // Each form was printed at its own second.
			got.machine.Usage[i].Start, got.machine.Usage[i].End = want.header.AsOf.Or(0), want.header.AsOf.Or(0)
		}
		same(t, name, got.machine.Parts(), want.machine.Parts())
		for i := range got.jobs {
			if got.jobs[i].ID == 1051 { // Its reason has a code and a description, and each form shows one.
				got.jobs[i].Reason = want.jobs[i].Reason
			}
		}
		same(t, name, got.jobs, want.jobs)
	}
}

func TestAccountingFromLesserSources(t *testing.T) {
	want := snap(t, saved(t, recorded), live.Options{}).machine
	same(t, "QOS without sacctmgr", snap(t, saved(t, recorded+"assoc_mgr.txt"), live.Options{}).machine.QOS[1],
		cluster.QOS{Name: "high", Priority: opt.Of(100), Limits: cluster.Limits{MaxWall: opt.Of(7200)}, MaxJobsPerUser: opt.Of(1)})
	got := snap(t, saved(t, "testdata/sshare.txt"), live.Options{}).machine
	for i, a := range got.Associations[1:] {
		b := want.Associations[i+1]
		same(t, "the tree from sshare", []any{a.Account, a.User, a.Parent, a.Shares}, []any{b.Account, b.User, b.Parent, b.Shares})
	}
	same(t, "usage from sshare", got.Usage[len(got.Usage)-2].TRESSeconds, cluster.TRES{"billing": 205272})
}

func TestAJobsOwnTextIsNotTakenForKeys(t *testing.T) {
	job, _, _ := strings.Cut(recordedText(t, "jobs.txt"), "\n")
	const name = "a b=c Priority=0 JobState=RUNNING"
	job = strings.NewReplacer("after_build", name, "Power=", "Comment=see Reservation=x TresPerNode=gres/gpu:2").Replace(job)
	got := snap(t, savedText(t, job), live.Options{}).jobs[0]
	same(t, "the job", []any{got.Name, got.State, got.Priority, got.Reservation, got.Gres}, []any{name, trace.Pending, opt.Of(6631), "", "gpu:2"})
}

func TestDamagedOutputIsRefused(t *testing.T) {
	jobs := recordedText(t, "jobs.txt")
	cut, _, _ := strings.Cut(jobs, "SubmitTime=2025-03-03T08:16")
	for want, text := range map[string]string{
		"a:2: SubmitTime: is missing; is the output cut short?": cut,
		"SLURM_TIME_FORMAT":  strings.Replace(jobs, "2025-03-03T08:04:00", "08:04", 1),
		"past Slurm's limit": strings.Replace(jobs, "2-9%2", "2-9000000000", 1),
		"is listed twice":    jobs + jobs,
		"JSON is cut short":  `{"jobs": [{"job_id": 1, "job_sta`,
		"a:1: the job's":     `{"jobs": [{"name": "x"}]}`,
		"it reports: denied": `{"errors": [{"error": "denied"}], "jobs": []}`,
		"SLURM_VERSION is":   recordedText(t, "config.txt")[:2000],
	} {
		if _, err := live.Take(t.Context(), savedText(t, text), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestWhatIsHiddenOrDoubtfulIsSaid(t *testing.T) {
	config, jobs := recordedText(t, "config.txt"), recordedText(t, "jobs.txt")
	for want, texts := range map[string][]string{
		"PrivateData hides other users' jobs, usage": {strings.Replace(config, "= none\nProctrack", "= jobs,usage\nProctrack", 1), jobs},
		"103 CPUs allocated, but the jobs listed":    {recordedText(t, "nodes.txt"), "No jobs in the system\n"},
		"give --tz":                         {strings.Replace(config, "T09:06", "T10:06", 1), jobs},
		"partition debug could not be read": {jobs, strings.ReplaceAll(recordedText(t, "nodes.txt"), ",debug", "")},
		"license abc could not be read":     {strings.Replace(config, "abc:4", "(null)", 1), jobs},
		"SLURM_BITSTR_LEN":                  {strings.Replace(jobs, "2-9%2", "2,4,1...", 1)},
		"6 associations: could not be read": {config, jobs},
	} {
		if said := snap(t, savedText(t, texts...), live.Options{}).said; !strings.Contains(said, want) {
			t.Errorf("%q is not among the remarks:\n%s", want, said)
		}
	}
}

func TestPastedOrDoubledOutputReadsLikeClean(t *testing.T) {
	jobs, partitions := recordedText(t, "jobs.txt"), recordedText(t, "partitions.txt")
	want := snap(t, savedText(t, jobs, partitions), live.Options{})
	pasted := strings.NewReplacer(" UserId=", "\n\u00a0 UserId=", " AllowGroups=", "\n\u00a0\u00a0AllowGroups=")
	got := snap(t, savedText(t, pasted.Replace(jobs), pasted.Replace(partitions+partitions)), live.Options{})
	same(t, "jobs", got.jobs, want.jobs)
	same(t, "partitions", got.machine.Partitions, want.machine.Partitions)
}

func TestAQueueThatCouldNotBeSavedIsNotEmpty(t *testing.T) {
	for _, left := range []string{"", "slurm_load_jobs error: Socket timed out on send/recv operation\n"} {
		jobs := filepath.Join(t.TempDir(), "jobs.txt")
		must(t, os.WriteFile(jobs, []byte(left), 0o600))
		_, err := live.OpenSaved([]string{jobs, recorded + "nodes.txt"}, time.UTC, nil)
		if err == nil || !strings.Contains(err.Error(), "no other file has the jobs") {
			t.Errorf("%q: got %v", left, err)
		}
	}
}

func TestSocketsOfGPUsAndReservedCores(t *testing.T) {
	r := snap(t, savedText(t, "NodeName=g1 CPUAlloc=0 CPUTot=8 Sockets=2 RealMemory=1 State=IDLE Weight=1 Gres=gpu:a:4(S:0-1),gpu:b:1,shard:8(S:0)\n",
		"ReservationName=r StartTime=2025-03-03T08:00:00 EndTime=2025-03-03T09:00:00 Nodes=g1 CoreCnt=2 Flags= NodeName=g1 CoreIDs=0-1 "+
			"TRES=cpu=2,gres/gpu=1 QOS=urgent Accounts=(null)\n"), live.Options{})
	same(t, "the sockets", r.machine.Nodes[0].GPUSockets, cluster.Words{"0", "0", "1", "1", "any"})
	reserved := r.events[0].(*trace.Reservation)
	same(t, "the reservation", []any{reserved.Cores, reserved.Gres, strings.Contains(r.said, "open to some QOS")}, []any{opt.Of(2), "gpu:1", true})
}

func TestARequeuedJobKeepsItsPlace(t *testing.T) {
	r := snap(t, savedText(t, `{"jobs": [{"job_id": 2, "submit_time": 20, "job_state": "PENDING", "priority": 4294901758},
		{"job_id": 1, "submit_time": 90, "job_state": "PENDING", "priority": 4294901759, "restart_cnt": 1}]}`), live.Options{})
	same(t, "the first job", []int64{r.jobs[0].ID, r.jobs[0].Submit}, []int64{1, 20})
}

func TestMinutesSpentCountAgainstLimits(t *testing.T) {
	r := snap(t, savedText(t, recordedText(t, "assoc_mgr.txt"), "Name|Priority|GraceTime|UsageFactor|GrpTRESMins\nhigh|100|00:00:00|1.0|cpu=2000\n"), live.Options{})
	spent := map[string]int64{}
	for _, used := range r.machine.Usage {
		spent[used.Account+used.QOS] += used.Spent["cpu"]
	}
	// The controller printed GrpTRESMins=cpu=N(1254) for the QOS, and N(337) for the account, whose users' whole minutes add up to one less.
	same(t, "CPU minutes", []int64{spent["high"] / 60, spent["ml"] / 60}, []int64{1254, 336})
}

func FuzzSaved(f *testing.F) {
	for _, pattern := range []string{recorded + "*", "testdata/rest/*", "testdata/sshare.txt"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			f.Add(text[:min(len(text), 2500)])
		}
	}
	path := filepath.Join(f.TempDir(), "output")
	f.Fuzz(func(t *testing.T, text []byte) {
		must(t, os.WriteFile(path, text, 0o600))
		source, err := live.OpenSaved([]string{path}, time.UTC, nil)
		if err != nil {
			return
		}
		snapshot, err := live.Take(t.Context(), source, nil)
		if err != nil {
			return
		}
		var ids trace.IDSet
		must(t, snapshot.Write(trace.SinkFunc(func(record trace.Record) error {
			if job, isJob := record.(*trace.Job); isJob && !ids.Add(job.ID) {
				t.Errorf("id %d is used twice", job.ID)
			}
			return nil
		}), live.Options{Durations: live.Random}))
	})
}
