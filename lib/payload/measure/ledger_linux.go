package measure

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/payload/internal/exits"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxNames bounds the ledger of a job that makes up names; the rest share one.
const (
	maxNames   = 1000
	otherNames = "(other names)"
)

// ledger credits what each process has used to its present name. It learns of that use from
// samples, and from the exits of the process's threads.
type ledger struct {
	programs map[string]*program
	accounts map[int]*account // By pid.
	named    totals           // The sum over the programs.
}

// program is all processes of one name.
type program struct {
	name      string
	processes int64
	used      totals
	peakPSS   int64
	exits     int64 // The processes whose exit was reported.
	sampled   int64 // The CPU microseconds that samples saw.
	reported  int64 // Its CPU microseconds at the last sample.
}

// account is what has been credited for one process.
type account struct {
	name     string
	followed bool     // Events give its name, which is newer than a sample's.
	started  int64    // 0 until a sample has seen it.
	program  *program // The last one that counted it.
	micros   int64
	exited   int64 // The CPU microseconds of its threads that have ended.
	switches map[int]totals
}

func newLedger() ledger {
	return ledger{programs: map[string]*program{}, accounts: map[int]*account{}}
}

// observe takes a process as a sample sees it.
func (l *ledger) observe(process proc.Process) *program {
	a := l.accounts[process.PID]
	if a == nil || a.started != 0 && a.started != process.Started {
		a = new(account)
		l.accounts[process.PID] = a
	}
	a.started = process.Started
	if !a.followed {
		a.name = process.Name
	}
	var gained totals
	last := a.switches
	a.switches = map[int]totals{}
	for _, thread := range proc.Real.Threads(process.PID) {
		var now totals
		now[voluntary], now[involuntary] = proc.Real.Switches(process.PID, thread)
		a.switches[thread] = now.atLeast(last[thread])
		gained = gained.plus(now.beyond(last[thread]))
	}
	before := a.micros
	p := l.credit(a, (process.User+process.System)*microsPerTick, gained)
	p.sampled += a.micros - before
	return p
}

// apply takes an event from the kernel. One about an unknown process leaves its use unattributed.
func (l *ledger) apply(event exits.Event) {
	a := l.accounts[event.PID]
	switch {
	case event.Kind == exits.Forked:
		delete(l.accounts, event.PID)
		if parent := l.accounts[event.Parent]; parent != nil {
			l.accounts[event.PID] = &account{name: parent.name, followed: true}
		}
	case event.Kind == exits.Renamed && a == nil:
		l.accounts[event.PID] = &account{name: event.Name, followed: true}
	case event.Kind == exits.Renamed:
		a.name, a.followed = event.Name, true
	case a != nil:
		isFirst := a.exited == 0
		a.exited += event.CPU.Microseconds()
		p := l.credit(a, a.exited, totals{})
		if isFirst {
			p.exits++
		}
	}
}

// credit raises a process's CPU time to so many microseconds, and adds its other gains.
func (l *ledger) credit(a *account, micros int64, gained totals) *program {
	p := l.programNamed(a.name)
	if a.program != p {
		a.program = p
		p.processes++
	}
	gained[userMicros] = max(micros-a.micros, 0) // Programs do not tell user from system time.
	a.micros += gained[userMicros]
	p.used = p.used.plus(gained)
	l.named = l.named.plus(gained)
	return p
}

func (l *ledger) programNamed(name string) *program {
	if l.programs[name] == nil && len(l.programs) >= maxNames {
		name = otherNames
	}
	if l.programs[name] == nil {
		l.programs[name] = &program{name: name}
	}
	return l.programs[name]
}

// update applies the events that wait, and drops the accounts of processes that had gone before.
func (l *ledger) update(feed *exits.Feed) {
	gone := map[int]*account{}
	for pid, a := range l.accounts {
		if !proc.Real.HasPID(pid) {
			gone[pid] = a
		}
	}
	l.catchUp(feed)
	for pid, a := range gone {
		if l.accounts[pid] == a {
			delete(l.accounts, pid)
		}
	}
}

// catchUp applies the events that wait, if there is a feed.
func (l *ledger) catchUp(feed *exits.Feed) {
	if feed == nil {
		return
	}
	for _, event := range feed.Take() {
		l.apply(event)
	}
}

// knowsSwitches reports whether samples, which alone count context switches, saw most of the program's run.
func (p *program) knowsSwitches() bool {
	return p.exits == 0 || 2*p.sampled >= p.used[userMicros]
}

func (p *program) use(processes, pss int64) trace.ProgramUse {
	use := trace.ProgramUse{Name: p.name, Processes: processes, CPUSeconds: profiler.Round(p.used.cpuSeconds())}
	if p.knowsSwitches() {
		use.Switches = p.used.switches()
	}
	if pss > 0 {
		use.PSS = mebibytes(pss)
	}
	return use
}

// maxTeardownMicros is the most that settle credits for one exit. A larger remainder has another cause.
const maxTeardownMicros = 1000

// settle makes the programs agree with the job's total, and returns the seconds that it added to them.
func (l *ledger) settle(job totals) (teardown float64) {
	named := l.named[userMicros]
	rest := job[userMicros] + job[systemMicros] - named
	var exited int64
	for _, p := range l.programs {
		exited += p.exits
	}
	l.named[userMicros] = 0
	for _, p := range l.programs {
		switch {
		case rest < 0: // The clock of exit events also runs during interrupts and a hypervisor's turns.
			p.used[userMicros] += int64(float64(rest) * float64(p.used[userMicros]) / float64(named))
		case exited > 0: // The kernel reports an exit before it frees the process's memory.
			p.used[userMicros] += p.exits * min(rest/exited, maxTeardownMicros)
		}
		l.named[userMicros] += p.used[userMicros]
	}
	return float64(max(l.named[userMicros]-named, 0)) / 1e6
}

// summary lists every program, and then what the job's totals hold beyond them.
func (l *ledger) summary(job totals) []trace.ProgramUse {
	var uses []trace.ProgramUse
	var listed totals
	for _, p := range l.programs {
		uses = append(uses, p.use(p.processes, p.peakPSS))
		if p.knowsSwitches() {
			listed = listed.plus(p.used)
		}
	}
	sortPrograms(uses)
	rest := max(job.cpuSeconds()-l.named.cpuSeconds(), 0)
	return append(uses, trace.ProgramUse{
		Name: trace.Unsampled, CPUSeconds: profiler.Round(rest), Switches: job.beyond(listed).switches(),
	})
}

func sortPrograms(uses []trace.ProgramUse) {
	slices.SortFunc(uses, func(a, b trace.ProgramUse) int {
		return cmp.Or(cmp.Compare(b.CPUSeconds, a.CPUSeconds), cmp.Compare(a.Name, b.Name))
	})
}
