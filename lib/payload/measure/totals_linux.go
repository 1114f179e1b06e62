package measure

import (
	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// counter names one of the totals.
type counter int

const (
	userMicros counter = iota
	systemMicros
	voluntary
	involuntary
	readChars
	writeChars
	readBytes
	writeBytes
	counters
)

const microsPerTick = 1e6 / proc.TicksPerSecond

// totals is what some processes have used.
type totals [counters]int64

func (t totals) plus(other totals) totals {
	for i := range t {
		t[i] += other[i]
	}
	return t
}

// beyond returns by how much each counter exceeds the other's, or 0.
func (t totals) beyond(other totals) totals {
	for i := range t {
		t[i] = max(t[i]-other[i], 0)
	}
	return t
}

// atLeast raises each counter to the other's. The kernel's split of CPU time into user and
// system shifts between readings, so those two go together.
func (t totals) atLeast(other totals) totals {
	raised, cpu := t.plus(other.beyond(t)), t
	if other.cpuSeconds() > t.cpuSeconds() {
		cpu = other
	}
	raised[userMicros], raised[systemMicros] = cpu[userMicros], cpu[systemMicros]
	return raised
}

func (t totals) cpuSeconds() float64 { return float64(t[userMicros]+t[systemMicros]) / 1e6 }

func (t totals) switches() trace.Switches {
	return trace.Switches{Voluntary: opt.Of(t[voluntary]), Involuntary: opt.Of(t[involuntary])}
}

func (t totals) counters() trace.Counters {
	return trace.Counters{
		UserSeconds:   measured(float64(t[userMicros]) / 1e6),
		SystemSeconds: measured(float64(t[systemMicros]) / 1e6),
		Switches:      t.switches(),
		ReadChars:     opt.Of(t[readChars]),
		WriteChars:    opt.Of(t[writeChars]),
		ReadBytes:     opt.Of(t[readBytes]),
		WriteBytes:    opt.Of(t[writeBytes]),
	}
}

func measured(x float64) opt.Float { return opt.OfFloat(profiler.Round(x)) }

func mebibytes(kib int64) opt.Float { return measured(float64(kib) / 1024) }

// cpuOf returns the CPU time of a process and of the children that it has waited for.
func cpuOf(p proc.Process) totals {
	return totals{userMicros: (p.User + p.ChildUser) * microsPerTick, systemMicros: (p.System + p.ChildSystem) * microsPerTick}
}

func ioOf(pid int) totals {
	io := proc.Real.IO(pid)
	return totals{
		readChars:  int64(io.RChar),
		writeChars: int64(io.WChar),
		readBytes:  int64(io.ReadBytes),
		writeBytes: int64(io.WriteBytes),
	}
}
