package tabular

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

var spelledDays = regexp.MustCompile(`^(\d+) days?,? (\d+:\d\d:\d\d)`)

// Span reads a span in Slurm's spellings or Python's. A bare number counts units of so many seconds.
func (n Numbers) Span(cell string, unit float64) (int64, error) {
	if seconds, ok := clockSeconds(cell); ok {
		return seconds, nil
	}
	if !strings.Contains(cell, ":") {
		x, err := n.Parse(cell)
		if err == nil && x*unit <= units.Unlimited {
			return int64(math.Round(x * unit)), nil
		}
		if err == nil {
			return 0, fmt.Errorf("%.40q is longer than the limit of 136 years", cell)
		}
		if eitherWay.MatchString(cell) {
			return 0, err
		}
	}
	if strings.Contains(cell, " day") {
		cell = spelledDays.ReplaceAllString(cell, "$1-$2")
	}
	return units.ParseSpan(cell)
}

// clockSeconds reads [D-]HH:MM:SS quickly.
func clockSeconds(cell string) (int64, bool) {
	at := len(cell) - len("HH:MM:SS")
	if at < 0 || at > 5 || cell[at+2] != ':' || cell[at+5] != ':' || at > 0 && cell[at-1] != '-' {
		return 0, false
	}
	days, hasDays := Digits(cell[:max(at-1, 0)])
	hours, hasHours := Digits(cell[at : at+2])
	minutes, hasMinutes := Digits(cell[at+3 : at+5])
	seconds, hasSeconds := Digits(cell[at+6:])
	total := days*units.Day + hours*units.Hour + minutes*units.Minute + seconds
	return total, (hasDays || at == 0) && hasHours && hasMinutes && hasSeconds
}

// notation is what a file means by a span such as 0:40 or 0.25.
type notation int

const (
	unsettled       notation = iota
	asSlurm                  // Minutes and seconds; the column's unit.
	hoursAndMinutes          // A spreadsheet's h:mm.
	fractionsOfDays          // A spreadsheet's own count.
	inHours
	inMinutes
	inMilliseconds
)

// otherNotations has each one's name, and the seconds that a bare number counts in it.
var otherNotations = [...]struct {
	name string
	unit float64
}{
	hoursAndMinutes: {name: "hours and minutes"},
	fractionsOfDays: {"days", units.Day},
	inHours:         {"hours", units.Hour},
	inMinutes:       {"minutes", units.Minute},
	inMilliseconds:  {"milliseconds", 0.001},
}

// Spans reads the spans of one table. A spreadsheet saves 00:40:00 as 0:40 or as 0.0278, which in
// Slurm's spelling are seconds, and a report may write 40. The first row whose start and end tell them apart settles it.
type Spans struct {
	Numbers
	notation notation
	// Cells that were read as Slurm's with nothing to prove it: in the present row, and above it.
	inRow, above string
	proof        string // The cell that settled the notation.
}

// Parse is [Numbers.Span] in the table's notation.
func (s *Spans) Parse(cell string, unit float64) (int64, error) {
	if seconds, ok := clockSeconds(cell); ok {
		return seconds, nil
	}
	seconds, err := s.parseAs(s.notation, cell, unit)
	if s.notation == unsettled && strings.Trim(cell, "0:.,") != "" && seconds != units.Unlimited && strings.Count(cell, ":") < 2 {
		s.inRow = cell
	}
	return seconds, err
}

func (s *Spans) parseAs(notation notation, cell string, unit float64) (int64, error) {
	if notation == hoursAndMinutes && strings.Count(cell, ":") == 1 && !strings.Contains(cell, "-") {
		cell += ":00"
	}
	return s.Span(cell, cmp.Or(otherNotations[notation].unit, unit))
}

// Settle ends a row. Elapsed is its cell for how long the job ran, and run is that time by its other
// columns. Settle reports whether the notation is now another, so that the row must be read again.
func (s *Spans) Settle(elapsed string, unit float64, run opt.Int) (again bool, err error) {
	if s.notation != unsettled || s.inRow == "" && strings.Count(elapsed, ":") == 2 {
		return false, nil
	}
	if run.IsSet() && elapsed != "" {
		s.notation = s.shownBy(elapsed, unit, run.Or(0))
		s.proof = elapsed
	}
	if s.notation <= asSlurm {
		if s.above == "" {
			s.above = s.inRow
		}
		s.inRow = ""
		return false, nil
	}
	if s.above != "" {
		return false, fmt.Errorf("by its start and end, %q is in %s, so %q above was misread; save spans as HH:MM:SS",
			elapsed, otherNotations[s.notation].name, s.above)
	}
	return true, nil
}

func (s *Spans) shownBy(elapsed string, unit float64, run int64) notation {
	others := []notation{fractionsOfDays, inHours, inMinutes, inMilliseconds}
	if strings.Contains(elapsed, ":") {
		others = []notation{hoursAndMinutes}
	}
	fits := func(notation notation, slack int64) bool {
		seconds, err := s.parseAs(notation, elapsed, unit)
		return err == nil && max(seconds-run, run-seconds) <= slack
	}
	slack := int64(2)
	if run%units.Minute == 0 { // The times may have lost their seconds.
		slack = units.Minute
	}
	others = slices.DeleteFunc(others, func(other notation) bool { return !fits(other, units.Minute) })
	switch plainFits := fits(asSlurm, slack); {
	case plainFits && len(others) == 0:
		return asSlurm
	case plainFits || len(others) == 0:
	case run > 2*units.Minute, others[0] <= fractionsOfDays && len(others) == 1: // A short run fits too many units.
		return others[0]
	}
	return unsettled
}

// Settled returns a reader that knows from its first row what this one has found out.
func (s *Spans) Settled() Spans {
	return Spans{Numbers: s.Numbers, notation: s.notation, proof: s.proof}
}

// AreRounded reports whether the spans are not Slurm's, and so may be less exact than a start and an end.
func (s *Spans) AreRounded() bool { return s.notation > asSlurm }

// Report says how the spans were read, unless that was as Slurm writes them.
func (s *Spans) Report(f *File) {
	if s.notation > asSlurm {
		f.Remarks.Sayf("%s: spans such as %s are read as %s, as the starts and ends show", f.Name, s.proof, otherNotations[s.notation].name)
	}
}
