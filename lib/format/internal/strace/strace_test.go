package strace

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// inputOf spells "@" as the first nine digits of a time.
func inputOf(log string) *foreign.Input {
	return &foreign.Input{Reader: bufio.NewReader(strings.NewReader(strings.ReplaceAll(log, "@", "170000000"))), Name: "log"}
}

// describe gives a line for each task, then the job's state, the remarks and the error.
func describe(log string) string {
	var (
		out   trace.Buffer
		tasks []*trace.Process
		lines []string
		said  []string
	)
	in := inputOf(log)
	in.Remarks = remark.New(func(line string) { said = append(said, line) })
	if err := read(in, &out); err != nil {
		return err.Error()
	}
	in.Remarks.Flush()
	for _, record := range out.Records[:len(out.Records)-1] {
		tasks = append(tasks, record.(*trace.Process))
	}
	slices.SortFunc(tasks, func(a, b *trace.Process) int { return cmp.Compare(a.Number, b.Number) })
	for _, t := range tasks {
		line := fmt.Sprintf("%d<%v pid %v %q %v+%v =%v%s", t.Number, t.Parent, t.PID, t.Program, t.Elapsed, t.Lifetime, t.ExitCode, t.Signal)
		if t.Thread {
			line += " thread"
		}
		if t.FailedExecs != nil {
			line += fmt.Sprint(" ", t.FailedExecs)
		}
		lines = append(lines, line)
	}
	job := out.Records[len(out.Records)-1].(*trace.Job)
	return strings.Join(slices.Concat(lines, []string{job.Name + " " + string(job.State)}, said), "\n")
}

var cases = []struct{ name, log, want string }{
	{"a search of PATH, escapes and a kill", `
10 @0.000000 execve("/bin/sh", ["sh"], 0x7f /* 1 var */) = 0
10    @1.000000 clone(child_stack=NULL, flags=SIGCHLD) = ? ERESTARTNOINTR (To be restarted)
10 @1.500000 clone(child_stack=NULL, flags=SIGCHLD) = 11
11 @2.000000 execve("/opt/x", ["x", "a \") = 0 <unfinished ...>"], 0x7f) = -1 ENOENT (No such file or directory)
11 @2.000000 execve("/bin/\303\251\t\x41\"", ["x", "cut"...], 0x7f) = 0 <0.000100>
11 @3.000000 +++ killed by SIGSEGV (core dumped) +++
10 @3.000000 --- SIGCHLD {si_pid=11} ---
10 @4.000000 exit_group(3)   = ?
10 @4.250000 +++ exited with 3 +++`, `
1< pid 10 "/bin/sh" 0+4.25 =3
2<1 pid 11 "/bin/é\tA\"" 1.5+1.5 =SIGSEGV [/opt/x]
sh FAILED`},
	{"a child and grandchild end before the call returns, and an id is reused", `
10 @0.0 execve("/go", [], 0x7f) = 0
10 @1.0 clone(child_stack=NULL, flags=CLONE_VM|CLONE_PIDFD|CLONE_VFORK <unfinished ...>
11 @2.0 fork() = 12
12 @3.0 +++ exited with 1 +++
11 @3.0 +++ exited with 0 +++
10 @4.0 <... clone resumed>, parent_tid=[12]) = 11
10 @5.0 vfork() = 11
11 @6.0 execveat(3, "", [], 0x7f, AT_EMPTY_PATH) = 0
11 @7.0 exit_group(0) = ?
10 @8.0 +++ exited with 0 +++`, `
1< pid 10 "/go" 0+8 =0
2<1 pid 11 "/go" 1+2 =0
3<2 pid 12 "/go" 2+1 =1
4<1 pid 11 "(unnamed)" 5+2 =0
go COMPLETED`},
	{"a thread forks, then execs", `
10 @0.0 execve("/a", [], 0x7f) = 0
10 @1.0 clone3({flags=CLONE_VM|CLONE_THREAD} => {parent_tid=[11]}, 88) = 11
11 @2.0 fork() = 12
12 @3.0 +++ exited with 0 +++
11 @4.0 execve("/b", [], 0x7f <pid changed to 10 ...>
10 @5.0 +++ superseded by execve in pid 11 +++
10 @5.0 <... execve resumed>) = 0
10 @6.0 +++ exited with 0 +++`, `
1< pid 10 "/b" 0+6 =0
2<1 pid 11 "/a" 1+4 = thread
3<1 pid 12 "/a" 2+1 =0
a COMPLETED`},
	{"standard error, with the program's own output and an orphan", `
@0.0 execve("/sh", [], 0x7f) = 0
hello
@1.0 vfork(/usr/bin/strace: Process 11 attached
 <unfinished ...>
[pid    11] @2.0 execve("/b", [], 0x7f) = 0
[pid    10] @3.0 <... vfork resumed>) = 11
[pid    10] @4.0 +++ exited with 0 +++
@5.0 +++ exited with 7 +++`, `
1< pid 10 "/sh" 0+4 =0
2<1 pid 11 "/b" 1+4 =7
sh COMPLETED
1 line: not strace's, and skipped in log`},
	{"a log that was cut", `
10 @0.0 execve("/a", [], 0x7f) = 0
10 @1.0 execve("/b", ["x) = 0`, `
1< pid 10 "/a" 0+ =
a RUNNING
log:3: the call has no result; dropped this unfinished last line
1 process: not seen to end in log, which was cut short or recorded without -f`},
	{"two tasks that made each other", `
10 @0.0 vfork( <unfinished ...>
13 @1.0 fork() = 14
15 @1.0 fork() = 13
14 @1.0 fork() = 15
10 @2.0 +++ exited with 0 +++`, `
1< pid 10 "" 0+2 =0
2< pid 13 "" 1+ =
3<2 pid 14 "" 1+ =
4<3 pid 15 "" 1+ =
 COMPLETED
3 processes: not seen to end in log, which was cut short or recorded without -f`},
	{"damage", "10 @0.0 execve(\"/a\", [], 0x7f) = 0\n???\n10 @1.0 +++ exited with 0 +++", "log:2: this is not a line of strace (--skip-bad goes on)"},
	{"-tt", `10 12:00:01.5 execve("/a", [], 0x7f) = 0`, "log:1: " + errNoTime.Error()},
}

func TestLogs(t *testing.T) {
	for _, c := range cases {
		if got, want := describe(c.log), strings.TrimSpace(c.want); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.name, got, want)
		}
		if head, _ := io.ReadAll(inputOf(c.log)); !Format.Recognise(head, true) {
			t.Errorf("%s is not recognised", c.name)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range cases {
		f.Add(c.log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		var out trace.Buffer
		in := inputOf(log)
		in.SkipBad = true
		if read(in, &out) != nil {
			return
		}
		var numbers trace.IDSet
		for _, record := range out.Records {
			if task, isTask := record.(*trace.Process); isTask && (!numbers.Add(task.Number) || task.Number >= int64(len(out.Records))) {
				t.Errorf("task %d is written twice, or another never", task.Number)
			}
		}
	})
}
