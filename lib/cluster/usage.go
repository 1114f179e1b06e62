package cluster

import (
	"math"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Usage is what an association used before the trace begins, undecayed, so that
// the half-life and billing weights under test apply to it.
type Usage struct {
	Account   string `json:"account"`
	User      string `json:"user"`
	Partition string `json:"partition"`
	QOS       string `json:"qos"`
	// The use was spread evenly from Start to End. A snapshot knows only Slurm's own
	// decayed figure, and gives it as billing seconds with Start and End at its own time.
	Start       int64 `json:"start" unit:"time"`
	End         int64 `json:"end" unit:"time"`
	TRESSeconds TRES  `json:"tres_seconds"` // Billing counts only where cpu is absent.
	// Spent, where the source has only the sum of billing, is the TRES-seconds that count against GrpTRESMins.
	// A record with a QOS and no account is what counts against that QOS alone.
	Spent       TRES  `json:"spent"`
	WallSeconds int64 `json:"wall_seconds,omitzero"`
	Extra       opt.Extra
}

// RecordType returns "usage".
func (*Usage) RecordType() string { return "usage" }
func (u *Usage) addTo(m *Machine) { m.Usage = append(m.Usage, *u) }

// UsageLedger adds up what jobs used before a moment, so that fair-share remembers it.
type UsageLedger struct {
	From, Until int64 // Use outside these is left out.
	Entries     []Usage
	places      map[ledgerKey]int
}

// Owner is whom some use is charged to.
type Owner struct{ Account, User, Partition, QOS string }

type ledgerKey struct {
	Owner
	bucket int64
}

// Charge adds a run that held some amounts from start to end, but for the seconds that it was suspended.
func (l *UsageLedger) Charge(owner Owner, held TRES, start, end, suspended int64) {
	const maxSeconds = 1<<53 - 1 // What JSON holds exactly.
	// Nothing says when it was suspended, so that time is spread over the run.
	running := max(1-float64(suspended)/float64(max(end-start, 1)), 0)
	start, end = max(start, l.From), min(end, l.Until)
	for start < end {
		bucket := l.bucketEnd(start)
		stop := min(end, bucket)
		seconds := math.Round(float64(stop-start) * running)
		entry := l.entry(ledgerKey{owner, bucket}, start)
		entry.Start, entry.End = min(entry.Start, start), max(entry.End, stop)
		entry.WallSeconds += int64(seconds)
		for name, amount := range held {
			entry.TRESSeconds[name] = int64(min(float64(entry.TRESSeconds[name])+float64(amount)*seconds, maxSeconds))
		}
		start = stop
	}
}

// bucketEnd returns the end of the stretch that a moment is summed in. Stretches grow with age, to
// at most an eighth of it, which keeps decay accurate whatever the half-life and the records few.
func (l *UsageLedger) bucketEnd(moment int64) int64 {
	age, length := l.Until-moment, int64(5*units.Minute)
	for length*16 < age {
		length *= 2
	}
	return l.Until - (age-1)/length*length
}

func (l *UsageLedger) entry(key ledgerKey, start int64) *Usage {
	place, known := l.places[key]
	if known {
		return &l.Entries[place]
	}
	if l.places == nil {
		l.places = map[ledgerKey]int{}
	}
	l.places[key] = len(l.Entries)
	l.Entries = append(l.Entries, Usage{
		Account: key.Account, User: key.User, Partition: key.Partition, QOS: key.QOS, Start: start, TRESSeconds: TRES{},
	})
	return &l.Entries[len(l.Entries)-1]
}
