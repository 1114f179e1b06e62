package tests

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
)

// oddName would break a script or one of sbatch's file patterns, if it were not kept as text.
const oddName = "it's \"odd\" $HOME `x` %j \\ ;\r\n-é"

// gatedPolicy starts no job. It leaves a sign, and answers only once the gate is open.
const gatedPolicy = `touch waiting.$$
until test -e gate; do sleep 0.1; done
read -r greeting; echo '{"protocol":1}'
while read -r view; do echo '[]'; done`

// twelveRuns is a sweep whose second half begins with the gated policy.
var twelveRuns = []string{"simrun", "--sweep", "policy=easy,slurm,exec:sh gated.sh,fcfs", "--repeat=3", "--jitter=10m", "--policy-timeout=10m", "jobs.jsonl"}

// sweepSite is a folder in which the sweep is run, and what it gives there undisturbed.
type sweepSite struct {
	*testing.T
	folder string
	env    []string
	want   []byte
}

func newSweepSite(t *testing.T, parent string) *sweepSite {
	s := &sweepSite{T: t, folder: filepath.Join(parent, oddName)}
	s.env = []string{"TMPDIR=" + filepath.Join(s.folder, "tmp")}
	if err := os.MkdirAll(filepath.Join(s.folder, "tmp"), 0o777); err != nil {
		t.Fatal(err)
	}
	s.write("gated.sh", gatedPolicy)
	s.write("gate", "")
	s.output("tracebuild", "synth", "--jobs=40", "--nodes=4", "-o", "jobs.jsonl")
	s.want, _ = s.output(append(twelveRuns, "--parallel=1")...)
	if runs := bytes.Count(s.want, []byte(`"of":12}`)); runs != 12 {
		t.Fatalf("the sweep has %d runs", runs)
	}
	return s
}

func (s *sweepSite) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.folder, name), []byte(text), 0o666); err != nil {
		s.Fatal(err)
	}
}

func (s *sweepSite) command(args ...string) *exec.Cmd {
	command := commandIn(s.T, s.folder, args...)
	command.Env, command.Stdout, command.Stderr = append(command.Env, s.env...), new(bytes.Buffer), new(bytes.Buffer)
	return command
}

func said(command *exec.Cmd) string { return command.Stderr.(*bytes.Buffer).String() }

func (s *sweepSite) output(args ...string) (stdout []byte, stderr string) {
	s.Helper()
	command := s.command(args...)
	if err := command.Run(); err != nil {
		s.Fatalf("%s\n%s%v", command, said(command), err)
	}
	return command.Stdout.(*bytes.Buffer).Bytes(), said(command)
}

// finish runs the sweep to its end, which must give the usual bytes and a remark.
func (s *sweepSite) finish(remark string, args ...string) {
	s.Helper()
	s.write("gate", "")
	if got, stderr := s.output(slices.Concat(twelveRuns, args)...); !bytes.Equal(got, s.want) || !strings.Contains(stderr, remark) {
		s.Errorf("%q gives %d bytes for %d, or lacks %q:\n%s", args, len(got), len(s.want), remark, stderr)
	}
}

// halfway starts the sweep, and returns once it waits at the gate.
func (s *sweepSite) halfway(args ...string) *exec.Cmd {
	s.output("sh", "-c", "rm -f gate waiting.*")
	command := s.command(slices.Concat(twelveRuns, args)...)
	if err := command.Start(); err != nil {
		s.Fatal(err)
	}
	eventually(s.T, "the sweep is halfway", func() bool { return len(s.names("waiting")) > 0 })
	return command
}

func (s *sweepSite) stop(command *exec.Cmd, signal syscall.Signal) {
	s.Helper()
	if err := command.Process.Signal(signal); err != nil {
		s.Fatal(err)
	}
	if err := command.Wait(); signal != syscall.SIGKILL && command.ProcessState.ExitCode() != 128+int(signal) {
		s.Errorf("%s%v", said(command), err)
	}
}

// names returns the files below the site that have a word in their path.
func (s *sweepSite) names(words ...string) (found []string) {
	_ = filepath.WalkDir(s.folder, func(path string, _ os.DirEntry, _ error) error {
		name := strings.TrimPrefix(path, s.folder)
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) }) {
			found = append(found, name)
		}
		return nil
	})
	return found
}

func (s *sweepSite) checkClean() {
	s.Helper()
	if left := s.names("jobtrace-", "scratch", ".part", "unfinished", "array"); len(left) > 0 {
		s.Errorf("these files are left: %q", left)
	}
}

// busy reports whether a process works in the site. Without /proc none is seen.
func (s *sweepSite) busy() bool {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	return slices.ContainsFunc(links, func(link string) bool {
		target, _ := os.Readlink(link)
		return target == s.folder
	})
}

func (s *sweepSite) awaitQuiet() {
	eventually(s.T, "no process is left", func() bool { return !s.busy() })
}

func TestLocalSweep(t *testing.T) {
	t.Parallel()
	s := newSweepSite(t, t.TempDir())
	s.finish("", "--parallel=5")

	s.stop(s.halfway("-o", "unfinished.jsonl"), syscall.SIGINT)
	s.awaitQuiet()
	s.checkClean()

	// What an interrupted sweep has written does not pass for a whole one.
	interrupted := s.halfway("--parallel=1")
	s.stop(interrupted, syscall.SIGTERM)
	reader := s.command("tracelist")
	reader.Stdin = interrupted.Stdout.(*bytes.Buffer)
	if reader.Run() == nil || !strings.Contains(said(reader), "the sweep was stopped") {
		t.Errorf("tracelist said: %s", said(reader))
	}

	killed := s.halfway("--parallel=1", "--out", oddName)
	if second := s.command(append(twelveRuns, "--out", oddName)...); second.Run() == nil || !strings.Contains(said(second), "in use by another sweep") {
		t.Errorf("a second sweep said: %s", said(second))
	}
	s.stop(killed, syscall.SIGKILL)
	s.awaitQuiet()
	s.finish("holds 6 of 12 runs", "--out", oddName)
	s.checkClean()
}

func TestSweepAsAJobArray(t *testing.T) {
	t.Parallel()
	simrun, err := exec.LookPath("simrun")
	if err != nil {
		t.Fatal(err)
	}
	shared := openFolder(t)
	site := slurmlab.Start(t, lab.Options{Share: []string{shared, filepath.Dir(simrun)}, Machine: &cluster.Machine{
		Settings: &cluster.Settings{SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_CPU"}},
		Nodes:    []cluster.Node{{Names: "n[1-2]", CPUs: 6}}}})
	clients, err := site.Clients("root")
	if err != nil {
		t.Fatal(err)
	}
	s := newSweepSite(t, shared)
	s.env = append(s.env, "PATH="+clients+":"+os.Getenv("PATH"), "SQUEUE_STATES=R", "SBATCH_WAIT=1")
	checkQueueEmpty := func() {
		t.Helper()
		if queue := slurmlab.Run(t, site, "root", "squeue", "--noheader"); queue != "" {
			t.Errorf("the queue still holds\n%s", queue)
		}
	}

	s.finish("submitted 12 runs as job array", "--executor=slurm")
	s.checkClean()

	s.stop(s.halfway("--executor=slurm", "-o", "unfinished.jsonl"), syscall.SIGINT)
	checkQueueEmpty()
	s.checkClean()

	// A killed sweep leaves its array behind, and the next one cancels it.
	killed := s.halfway("--executor=slurm", "--out", oddName)
	eventually(t, "only the gated runs are left", func() bool {
		return slurmlab.Run(t, site, "root", "squeue", "--noheader", "--array", "--sort=i", "--format=%K %T") == "6 RUNNING\n7 RUNNING\n8 RUNNING\n" &&
			len(s.names("waiting")) == 3
	})
	s.stop(killed, syscall.SIGKILL)

	// Tasks that Slurm ends are failed runs.
	cancelled := s.halfway("--executor=slurm", "--out", oddName, "--sbatch=--comment=a b")
	if comments := slurmlab.Run(t, site, "root", "squeue", "--noheader", "--array", "--format=%k"); comments != strings.Repeat("a b\n", 3) {
		t.Errorf("the queue holds\n%s", comments)
	}
	slurmlab.Run(t, site, "root", "scancel", "--user=root")
	if cancelled.Wait() == nil || !strings.Contains(said(cancelled), "3 of 12 runs failed") {
		t.Errorf("after scancel it said: %s", said(cancelled))
	}

	s.finish("submitted 3 runs", "--executor=slurm", "--out", oddName, "--parallel=2")
	s.finish("holds 12 of 12 runs", "--out", oddName)

	refused := s.command(append(twelveRuns, "--executor=slurm", "--sbatch=--partition=none")...)
	if refused.Run() == nil || !strings.Contains(said(refused), "nvalid partition") {
		t.Errorf("with a bad partition it said: %s", said(refused))
	}
	s.checkClean()
}
