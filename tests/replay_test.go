package tests

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/replay"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func TestRealSlurm(t *testing.T) {
	t.Parallel() // It mostly sleeps, for over a minute.
	tests := map[string]func(*testing.T){
		"snapshot and history": testSnapshotAndHistory, "sealed off": testSealedOff, "watched and interrupted": testInterrupted,
	}
	for _, name := range []string{"node-events", "reservation-users", "preempt-qos", "gpus", "topology-tree"} {
		tests[name+" as root"] = func(t *testing.T) { testRecording(t, name, asRoot(t)) }
		tests[name+" as a user"] = func(t *testing.T) { testRecording(t, name, asOrdinaryUser(t)) }
	}
	slurmlab.SideBySide(t, tests)
}

// asRoot returns the words that go before a command for root to run it.
func asRoot(t *testing.T) []string {
	if os.Geteuid() != 0 {
		testenv.Skip(t, "this test needs root")
	}
	return []string{"nice", "-n", strconv.Itoa(slurmlab.Nice)}
}

func asOrdinaryUser(t *testing.T) []string {
	if os.Geteuid() != 0 {
		return nil
	}
	return append(asRoot(t), testenv.Require(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups")
}

// openFolder returns a temporary folder that every user can use.
func openFolder(t *testing.T) string {
	folder := t.TempDir()
	for _, path := range []string{filepath.Dir(folder), folder} {
		if err := os.Chmod(path, 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func commandIn(t *testing.T, folder string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir, command.Env = folder, append(userEnv(folder), "SLURM_CONF="+filepath.Join(folder, "none"))
	return command
}

// scheduleFrom runs a command that writes a trace. It returns nil if that is a replay which fell behind.
func scheduleFrom(t *testing.T, command *exec.Cmd) schedule.Schedule {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	output, err := command.Output()
	switch said := stderr.String(); {
	case strings.Contains(said, lab.ErrUnavailable.Error()):
		testenv.Skip(t, said)
	case strings.Contains(said, replay.ErrBehind.Error()):
		t.Log(said)
		return nil
	case err != nil:
		t.Fatalf("%s\n%s%v", command, said, err)
	}
	return readSchedule(t, output)
}

func readSchedule(t *testing.T, text []byte) schedule.Schedule {
	t.Helper()
	var records trace.Buffer
	if err := trace.Copy(&records, trace.NewReader(bytes.NewReader(text), "trace")); err != nil {
		t.Fatal(err)
	}
	return schedule.Of(records.Records)
}

func testRecording(t *testing.T, name string, as []string) {
	folder := openFolder(t)
	if err := os.CopyFS(folder, os.DirFS(filepath.Join(repoRoot(t), "testdata", "recordings", name))); err != nil {
		t.Fatal(err)
	}
	var replayed schedule.Schedule
	for range 3 { // A replay that says it fell behind is no evidence either way.
		if replayed == nil {
			replayed = scheduleFrom(t, commandIn(t, folder, append(as,
				"simrun", "--engine=slurm", "--rate=60", "--max-lag=30s", "--conf=.", "--keep-logs=logs", "run1.jsonl")...))
		}
	}
	text, err := os.ReadFile(filepath.Join(folder, "run1.jsonl"))
	if err != nil || replayed == nil {
		t.Fatal("no sound replay in three tries; ", err)
	}
	recorded := readSchedule(t, text)
	if difference := recorded.Difference(replayed, schedule.Tolerance) + recorded.Overtaking(replayed); difference != "" {
		log, _ := os.ReadFile(filepath.Join(folder, "logs", "slurmctld.log"))
		t.Errorf("the recording and its replay differ: %s\n%s", difference, log)
	}
}

const longJob = `{"type":"node","names":"n[1-2]","cpus":1}
{"id":1,"name":"marathon","user":"ada","submit":1740988800,"duration":1000000}`

func testInterrupted(t *testing.T) {
	folder := openFolder(t)
	simrun := commandIn(t, folder, append(asOrdinaryUser(t), "simrun", "--engine=slurm", "--rate=10", "--keep-logs=logs", "-o", "out.jsonl")...)
	simrun.Stdin, simrun.Env = strings.NewReader(longJob), append(simrun.Env, "TMPDIR="+folder)
	stderr, err := simrun.StderrPipe()
	if err != nil || simrun.Start() != nil {
		t.Fatal("simrun does not start; ", err)
	}
	squeue := awaitSqueue(t, stderr)
	eventually(t, "the job runs", func() bool {
		queue, _ := commandIn(t, folder, append(asOrdinaryUser(t), squeue, "-h", "-o", "%j %u %T")...).Output()
		return string(queue) == "marathon ada RUNNING\n"
	})
	namespace, err := os.Readlink(strings.Split(squeue, "/root/")[0] + "/ns/pid")
	if count := processesIn(namespace); err != nil || count < 7 {
		t.Errorf("the replay has %d processes (%v)", count, err)
	}

	if err := simrun.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	said, _ := io.ReadAll(stderr)
	if err := simrun.Wait(); simrun.ProcessState.ExitCode() != 130 {
		t.Errorf("%s%v", said, err)
	}
	if count := processesIn(namespace); count > 0 {
		t.Errorf("%d processes are left", count)
	}
	if left, _ := os.ReadDir(folder); len(left) != 1 || left[0].Name() != "logs" {
		t.Errorf("these files are left: %v", left)
	}
	if log, err := os.ReadFile(filepath.Join(folder, "logs", "slurmctld.log")); !bytes.Contains(log, []byte("JobId=1001")) {
		t.Errorf("the kept log does not have the job (%v)", err)
	}
}

// awaitSqueue returns the path that a replay gives for its squeue.
func awaitSqueue(t *testing.T, stderr io.Reader) string {
	lines, said := bufio.NewScanner(stderr), ""
	for lines.Scan() {
		said += lines.Text() + "\n"
		if strings.Contains(said, "/squeue") {
			return regexp.MustCompile(`\S+/squeue`).FindString(said)
		}
	}
	if strings.Contains(said, lab.ErrUnavailable.Error()) {
		testenv.Skip(t, said)
	}
	t.Fatal(said)
	return ""
}

func processesIn(namespace string) (count int) {
	links, _ := filepath.Glob("/proc/[0-9]*/ns/pid")
	for _, link := range links {
		if target, _ := os.Readlink(link); target == namespace {
			count++
		}
	}
	return count
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}
