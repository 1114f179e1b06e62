package measure

import (
	"cmp"
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/payload/internal/procfs"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// mostNames bounds the ledger of a job that makes up names; the rest share one.
const (
	mostNames  = 1000
	otherNames = "(other names)"
)

// ledger credits what each process has used since it was last seen to its present name.
type ledger struct {
	programs  map[string]*program
	processes map[procfs.ID]*account
	named     totals // The sum over the programs.
}

type program struct {
	name      string
	processes int64
	used      totals
	peakPSS   int64
}

// account is a process as it was last seen.
type account struct {
	program *program
	cpu     totals
	threads map[int]totals
}

func newLedger() ledger {
	return ledger{programs: map[string]*program{}, processes: map[procfs.ID]*account{}}
}

func (l *ledger) observe(stat procfs.Stat) *program {
	p, before := l.programNamed(stat.Name), l.processes[stat.ID]
	if before == nil {
		before = new(account)
	}
	if before.program != p {
		p.processes++
	}
	now := &account{program: p, cpu: ticksOf(stat.User, stat.System), threads: map[int]totals{}}
	gained := now.cpu.beyond(before.cpu)
	for _, thread := range procfs.Real.Threads(stat.PID) {
		var switches totals
		switches[voluntary], switches[involuntary] = procfs.Real.Switches(stat.PID, thread)
		now.threads[thread] = switches.atLeast(before.threads[thread])
		gained = gained.plus(switches.beyond(before.threads[thread]))
	}
	l.processes[stat.ID], p.used, l.named = now, p.used.plus(gained), l.named.plus(gained)
	return p
}

func (l *ledger) programNamed(name string) *program {
	if l.programs[name] == nil && len(l.programs) >= mostNames {
		name = otherNames
	}
	if l.programs[name] == nil {
		l.programs[name] = &program{name: name}
	}
	return l.programs[name]
}

// forgetEnded drops the accounts of the processes that are gone. One that a scan merely
// missed must stay, or all its use would be credited again.
func (l *ledger) forgetEnded(seen []procfs.Stat) {
	alive := map[procfs.ID]bool{}
	for _, stat := range seen {
		alive[stat.ID] = true
	}
	maps.DeleteFunc(l.processes, func(id procfs.ID, _ *account) bool { return !alive[id] && !exists(id) })
}

func exists(id procfs.ID) bool {
	stat, found := procfs.Real.Stat(id.PID)
	return found && stat.ID == id
}

func (p *program) use(processes, pss int64) trace.ProgramUse {
	use := trace.ProgramUse{Name: p.name, Processes: processes, CPUSeconds: payload.Round(p.used.cpuSeconds()), Switches: p.used.switches()}
	if pss > 0 {
		use.PSS = mebibytes(pss)
	}
	return use
}

// summary lists every program, and then what the job's totals hold beyond them.
func (l *ledger) summary(job totals) []trace.ProgramUse {
	var uses []trace.ProgramUse
	for _, p := range l.programs {
		uses = append(uses, p.use(p.processes, p.peakPSS))
	}
	sortPrograms(uses)
	return append(uses, trace.ProgramUse{
		Name: trace.Unsampled, CPUSeconds: payload.Round(max(job.cpuSeconds()-l.named.cpuSeconds(), 0)), Switches: job.beyond(l.named).switches(),
	})
}

func sortPrograms(uses []trace.ProgramUse) {
	slices.SortFunc(uses, func(a, b trace.ProgramUse) int {
		return cmp.Or(cmp.Compare(b.CPUSeconds, a.CPUSeconds), cmp.Compare(a.Name, b.Name))
	})
}
