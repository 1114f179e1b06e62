package measure

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload/internal/exits"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/payload/pin"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func ExampleRun() {
	var out trace.Buffer
	status, err := Run(Command{Args: []string{"sh", "-c", "exit 3"}, Stdout: os.Stderr}, Options{}, &out)
	job := out.Records[len(out.Records)-2].(*trace.Job)
	fmt.Println(status, err, job.Name, job.State)
	// Output: 3 <nil> sh FAILED
}

// recording keeps a job's records, and shows each sample to a test as it comes.
type recording struct {
	job      trace.Job
	samples  []trace.PayloadSample
	onSample func(*trace.PayloadSample) error
}

func (r *recording) Write(record trace.Record) error {
	switch record := record.(type) {
	case *trace.Job:
		r.job = *record
	case *trace.PayloadSample:
		r.samples = append(r.samples, *record)
		if r.onSample != nil {
			return r.onSample(record)
		}
	}
	return nil
}

func (r *recording) run(t *testing.T, command Command, options Options) int {
	t.Helper()
	command.Stdout = os.Stderr
	status, err := Run(command, options, r)
	if err != nil {
		t.Fatal(err)
	}
	return status
}

// kernelCost returns a function that adds up what the payloads have reported.
func kernelCost(t *testing.T) func() float64 {
	file := filepath.Join(t.TempDir(), "cost")
	t.Setenv(costFile, file)
	return func() (seconds float64) {
		text, _ := os.ReadFile(file)
		for figure := range strings.FieldsSeq(string(text)) {
			one, _ := strconv.ParseFloat(figure, 64)
			seconds += one
		}
		return seconds
	}
}

func TestCPUIsWithinThreePercentOfTheKernels(t *testing.T) {
	// Containers and most login sessions may make no cgroup. There the default must fall back.
	best, more := Subreaper, []string{}
	if _, err := Run(Command{Args: []string{"true"}, Stdout: os.Stderr, Method: Cgroup}, Options{}, new(recording)); err == nil {
		best, more = Cgroup, []string{"orphaner", "threaded", "careless"}
	}
	for asked, names := range map[Method][]string{Subreaper: {"swarm", "orphaner", "threaded"}, Auto: append(more, "swarm")} {
		method := map[Method]Method{Subreaper: Subreaper, Auto: best}[asked]
		for _, name := range names {
			t.Run(fmt.Sprintf("%s/asked=%s/%s", method, asked, name), func(t *testing.T) {
				var r recording
				cost := kernelCost(t)
				r.run(t, Command{Args: self(name).Args, Method: asked, Linger: time.Hour}, Options{Interval: 100 * time.Millisecond})
				got, want := r.job.CPUSeconds.Or(0), cost()
				t.Logf("%.3f s against the kernel's %.3f s", got, want)
				if want < 0.5 || math.Abs(got/want-1) > 0.03 || r.job.Detail.Method != string(method) {
					t.Errorf("%s gave %v s, the kernel %v s", r.job.Detail.Method, got, want)
				}
				r.checkSums(t)
			})
		}
	}
}

func (r *recording) checkSums(t *testing.T) {
	var named float64
	for _, program := range r.job.Detail.Programs {
		named += program.CPUSeconds
	}
	if math.Abs(named-r.job.CPUSeconds.Or(0)) > 0.005 || r.job.Detail.Voluntary.Or(0) == 0 {
		t.Errorf("the programs add up to %v s of %+v", named, r.job.Detail)
	}
	for _, sample := range r.samples {
		if sample.Efficiency.Or(0) < 0 {
			t.Errorf("CPU time fell at %v s", sample.Elapsed)
		}
	}
}

// needExitEvents skips a test where the kernel gives none.
func needExitEvents(t *testing.T) {
	t.Helper()
	feed, err := openFeed((*exits.Feed).FollowCommand)
	if err != nil {
		testenv.Skip(t, err.Error())
	}
	feed.Close()
}

func (r *recording) program(name string) trace.ProgramUse {
	for _, program := range r.job.Detail.Programs {
		if program.Name == name {
			return program
		}
	}
	return trace.ProgramUse{}
}

func TestAPipelineOfShortProcessesIsAttributed(t *testing.T) {
	needExitEvents(t)
	var r recording
	r.run(t, Command{Args: []string{"sh", "-c", "for i in $(seq 100); do ls / | sort | wc -l >/dev/null; done"}}, Options{})
	for _, name := range []string{"ls", "sort", "wc"} {
		if p := r.program(name); p.Processes != 100 || p.CPUSeconds == 0 {
			t.Errorf("%s: %+v", name, p)
		}
	}
	total, teardown := r.job.CPUSeconds.Or(0), r.job.Detail.TeardownSeconds.Or(-1)
	if rest := r.program(trace.Unsampled).CPUSeconds; rest > 0.05*total || teardown < 0 || teardown > 0.3*total {
		t.Errorf("of %v s, %v s have no name and %v s are estimated", total, rest, teardown)
	}
	r.checkSums(t)
}

func TestExitEventsFindChildrenThatNobodyWaitsFor(t *testing.T) {
	needExitEvents(t)
	var r recording
	cost, overhead := kernelCost(t), hostOverheadMicros()
	r.run(t, Command{Args: self("careless").Args, Method: Subreaper}, Options{})
	uncertain := float64(hostOverheadMicros()-overhead)/1e6 + 0.03*cost()
	if got := r.job.CPUSeconds.Or(0); math.Abs(got-cost()) > uncertain {
		t.Errorf("got %v s, the kernel %v s", got, cost())
	}
}

func TestWithoutExitEventsTheRestIsListedAndExplained(t *testing.T) {
	var r recording
	r.run(t, Command{Args: []string{"sh", "-c", "for i in $(seq 50); do ls / >/dev/null; done"}}, Options{NoExitEvents: true})
	if r.program(trace.Unsampled).CPUSeconds < 0.5*r.job.CPUSeconds.Or(0) || r.job.Detail.TeardownSeconds.IsSet() {
		t.Errorf("got %+v", r.job.Detail)
	}
	var said string
	refused := recorder{Options: Options{Remarks: remark.New(func(line string) { said = line })}}
	refused.follow(func(*exits.Feed) error { return syscall.EACCES })()
	if !strings.Contains(said, "not named") || !strings.Contains(said, "permission denied") {
		t.Errorf("a refusal gave the remark %q", said)
	}
}

func TestLedgerCreditsSampledTimeOnlyOnce(t *testing.T) {
	const shell, child = 1 << 30, 1<<30 + 1 // No real process has these.
	l := newLedger()
	l.apply(exits.Event{Kind: exits.Renamed, PID: shell, Name: "sh"})
	l.apply(exits.Event{Kind: exits.Forked, PID: child, Parent: shell})
	l.apply(exits.Event{Kind: exits.Renamed, PID: child, Name: "cc"})
	l.observe(proc.Process{ID: proc.ID{PID: child, Started: 5}, Name: "sh", User: 20}) // Scanned before its exec.
	l.apply(exits.Event{Kind: exits.Exited, PID: child, CPU: 150 * time.Millisecond})
	l.apply(exits.Event{Kind: exits.Exited, PID: child, CPU: 150 * time.Millisecond})
	l.apply(exits.Event{Kind: exits.Forked, PID: child, Parent: shell}) // The pid is used again.
	l.apply(exits.Event{Kind: exits.Exited, PID: child, CPU: 100 * time.Millisecond})
	job := totals{userMicros: 500_000}
	teardown := l.settle(job)
	var got []string
	for _, p := range l.summary(job) {
		got = append(got, fmt.Sprint(p.Name, " ", p.Processes, " ", p.CPUSeconds))
	}
	if want := []string{"cc 1 0.301", "sh 1 0.101", "(between samples) 0 0.098"}; !slices.Equal(got, want) || teardown != 0.002 {
		t.Errorf("got %q, with %v s of teardown", got, teardown)
	}
}

func TestWithoutGraceTheFirstInstructionIsPinned(t *testing.T) {
	if runtime.NumCPU() < 2 {
		testenv.Skip(t, "needs two CPUs")
	}
	var r recording
	file := filepath.Join(t.TempDir(), "cpus")
	command := Command{Args: []string{"sh", "-c", "exec grep Cpus_allowed_list /proc/self/status >" + file}}
	r.run(t, command, Options{Cores: 1, Confine: &Confinement{Layout: pin.Private}})
	if r.job.Detail.Pinned == "" {
		t.Skip("other processes have pinned every CPU")
	}
	if got, _ := os.ReadFile(file); string(got) != "Cpus_allowed_list:\t"+r.job.Detail.Pinned+"\n" {
		t.Errorf("confined to %s, the command saw %s", r.job.Detail.Pinned, got)
	}
}

func TestChildOfASecondThreadIsSeenWhileItRuns(t *testing.T) {
	var r recording
	kernelCost(t)
	r.run(t, Command{Args: self("threaded").Args, Method: Subreaper}, Options{Interval: 20 * time.Millisecond})
	if !slices.ContainsFunc(r.samples, func(s trace.PayloadSample) bool { return s.Processes == opt.Of(2) && s.CPUSeconds.Or(0) > 0.1 }) {
		t.Error("no sample shows the child")
	}
}

func TestMemoryAndIO(t *testing.T) {
	reader, writer, err := os.Pipe()
	must(err)
	defer func(stdin *os.File) { os.Stdin = stdin }(os.Stdin)
	os.Stdin = reader
	r := recording{onSample: func(s *trace.PayloadSample) error {
		if s.PSS.Or(0) >= 200 && s.WriteChars.Or(0) >= 5_000_000 || s.Elapsed > 60 {
			_ = writer.Close()
		}
		return nil
	}}
	r.run(t, Command{Args: self("memory").Args}, Options{Interval: 50 * time.Millisecond})
	if peak := r.job.PeakMemory.Or(0); peak < 200 || r.job.Detail.Programs[0].PSS.Or(0) < 200 || peak > 1000 {
		t.Errorf("the peak is %d MiB, with %+v", peak, r.job.Detail.Programs)
	}
	if written := r.job.Detail.WriteChars.Or(0); written < 5_000_000 || written > 5_010_000 {
		t.Errorf("%d bytes were written", written)
	}
}

func TestNothingIsLeftRunningAndStrangersAreLeftAlone(t *testing.T) {
	stranger := exec.Command("sleep", "600")
	must(stranger.Start())
	defer func() { _, _ = stranger.Process.Kill(), stranger.Wait() }()
	file := filepath.Join(t.TempDir(), "pid")
	status := new(recording).run(t, Command{Args: []string{"sh", "-c", `trap "" TERM; setsid sleep 600 & echo $! >` + file}, Method: Subreaper}, Options{})
	pid, _ := os.ReadFile(file)
	if _, err := os.Stat("/proc/" + strings.TrimSpace(string(pid))); status != 0 || err == nil {
		t.Errorf("status %d, and process %s lives", status, pid)
	}
	if stat, found := proc.Real.Process(stranger.Process.Pid); !found || stat.Zombie {
		t.Error("a process that was not the command's was ended")
	}
}

func TestAFailedOutputEndsTheCommand(t *testing.T) {
	full := errors.New("disk full")
	r := recording{onSample: func(*trace.PayloadSample) error { return full }}
	_, err := Run(Command{Args: []string{"sleep", "600"}, Stdout: os.Stderr}, Options{}, &r)
	if _, lives := proc.Real.Process(int(r.samples[0].Job)); !errors.Is(err, full) || lives {
		t.Errorf("got %v; the command lives: %v", err, lives)
	}
}

func TestAttach(t *testing.T) {
	cost, swarm := kernelCost(t), self("swarm")
	must(swarm.Start())
	var r recording
	err := Attach(context.Background(), swarm.Process.Pid, Options{}, &r)
	must(swarm.Wait())
	// Four counters are each cut to a whole tick.
	if got := r.job.CPUSeconds.Or(0); err != nil || math.Abs(got-cost()) > 0.05 || r.job.Detail.Method != "proc" {
		t.Errorf("got %v s (%v), the kernel %v s", got, err, cost())
	}
}

func TestAttachNamesShortProcesses(t *testing.T) {
	needExitEvents(t)
	shell := exec.Command("sh", "-c", "read go; for i in $(seq 50); do ls / >/dev/null; done; exit")
	stdin, _ := shell.StdinPipe()
	must(shell.Start())
	r := recording{onSample: func(*trace.PayloadSample) error {
		_ = stdin.Close()
		return nil
	}}
	err := Attach(t.Context(), shell.Process.Pid, Options{}, &r)
	must(shell.Wait())
	if got := r.program("ls"); err != nil || got.Processes != 50 {
		t.Errorf("got %+v, %v", got, err)
	}
}

// scripted is a real process whose CPU time a test dictates, because a busy machine may deny it two cores.
type scripted struct {
	pid     int
	seconds float64
}

func (s *scripted) scan() ([]proc.Process, totals) {
	return []proc.Process{{ID: proc.ID{PID: s.pid}}}, totals{userMicros: int64(s.seconds * 1e6)}
}

func TestOveruseIsPinnedAfterTheGracePeriod(t *testing.T) {
	if runtime.NumCPU() < 2 {
		testenv.Skip(t, "needs two CPUs")
	}
	child := self("memory") // It has several threads.
	stdin, _ := child.StdinPipe()
	must(child.Start())
	defer func() { _, _ = stdin.Close(), child.Wait() }()
	var said string
	job := &scripted{pid: child.Process.Pid}
	c := confiner{subject: job, Options: Options{
		Cores: 1, Confine: &Confinement{Grace: 30 * time.Second, Layout: pin.Private}, Remarks: remark.New(func(line string) { said = line }),
	}}
	for i, busy := range []float64{0, 2, 2, 1.05, 2, 2, 2} {
		if c.cpus != nil || said != "" {
			t.Fatalf("pinned at check %d", i)
		}
		job.seconds += 10 * busy
		c.check(time.Unix(int64(10*i), 0))
	}
	if strings.Contains(said, "and there are 0") { // Other processes have pinned every CPU, so the job must stay free.
		if c.cpus != nil || !strings.HasPrefix(said, "cannot confine the job for now") {
			t.Errorf("the job has CPU %v: %s", c.cpus, said)
		}
		return
	}
	for _, thread := range proc.Real.Threads(job.pid) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/status", job.pid, thread))
		if len(c.cpus) != 1 || !strings.Contains(string(status), fmt.Sprintf("Cpus_allowed_list:\t%v\n", c.cpus)) {
			t.Fatalf("%s; thread %d has:\n%s", said, thread, status)
		}
	}
}

func TestHostSample(t *testing.T) {
	folder := t.TempDir()
	must(os.WriteFile(folder+"/stat", []byte("cpu  300 0 100 1500 100 0 0 0 250 0\ncpu0 1\ncpu1 1\ncpu2 1\ncpu3 1\n"), 0o600))
	must(os.WriteFile(folder+"/meminfo", []byte("MemTotal: 8388608 kB\nMemFree: 1048576 kB\nMemAvailable: 2097152 kB\nBuffers: 10240 kB\n"+
		"Cached: 2097152 kB\nSwapCached: 99999 kB\nSwapTotal: 4194304 kB\nSwapFree: 1024 kB\n"), 0o600))
	got, err := sampleHost(proc.At(folder), &procfs.CPUStat{Idle: 9.75, User: 0.25})
	want := &trace.HostSample{Cores: 4, IdleCores: opt.OfFloat(2.5), Memory: 8192, FreeMemory: opt.Of(3082),
		AvailableMemory: opt.Of(2048), Swap: opt.Of(4096), FreeSwap: opt.Of(1)}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

// BenchmarkMonitors reports the share of a core that each monitor takes, start-up included, to watch
// twenty idle processes for a minute at its default interval. prmon runs where it is on PATH.
func BenchmarkMonitors(b *testing.B) {
	folder := b.TempDir()
	if output, err := exec.Command("go", "build", "-o", folder, "../../../cmd/qsnap").CombinedOutput(); err != nil {
		b.Fatal(err, string(output))
	}
	idle := []string{"--", "sh", "-c", "for i in $(seq 20); do sleep 61 & done; wait"}
	for name, monitor := range map[string][]string{"qsnap": {filepath.Join(folder, "qsnap"), "payload", "-o", "job.jsonl"}, "prmon": {"prmon"}} {
		b.Run(name, func(b *testing.B) {
			if _, err := exec.LookPath(monitor[0]); err != nil {
				b.Skip(err)
			}
			bare := childrensCost(b, folder, "sh", "-c", "for i in $(seq 20); do sleep 0 & done; wait")
			var cost time.Duration
			for b.Loop() {
				cost += childrensCost(b, folder, slices.Concat(monitor, idle)...) - bare
			}
			b.ReportMetric(100*cost.Seconds()/b.Elapsed().Seconds(), "%core")
		})
	}
}

func childrensCost(b *testing.B, folder string, args ...string) time.Duration {
	before, command := cpuTime(syscall.RUSAGE_CHILDREN), exec.Command(args[0], args[1:]...)
	command.Dir = folder
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatal(err, string(output))
	}
	return cpuTime(syscall.RUSAGE_CHILDREN) - before
}
