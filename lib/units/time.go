package units

import (
	"fmt"
	"strings"
	"time"
)

// MaxTime is the latest time that a field may hold: the last second of the year 9999.
const MaxTime = 253402300799

const slurmLayout = "2006-01-02T15:04:05"

var timeLayouts = []string{
	slurmLayout, time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04", "2006-01-02T15:04Z07:00", time.DateOnly,
}

// ParseTime reads Unix seconds, or an ISO date with an optional time and zone.
// Without a zone it is a time in the given one.
func ParseTime(text string, zone *time.Location) (int64, error) {
	spelling := strings.TrimSpace(text)
	if seconds, ok := decimal(spelling); ok && seconds <= MaxTime {
		return int64(seconds), nil
	}
	spelling = strings.Replace(strings.ToUpper(spelling), " ", "T", 1)
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, spelling, zone); err == nil && 0 <= t.Unix() && t.Unix() <= MaxTime {
			return t.Unix(), nil
		}
	}
	return 0, fmt.Errorf("%q is not a time; try 2025-03-01, 2025-03-01T08:00:00 or Unix seconds", text)
}

// ParseTimeAt is ParseTime in now's zone, and also reads now, now-30days and now+2h.
func ParseTimeAt(text string, now time.Time) (int64, error) {
	offset, relative := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "now")
	switch {
	case !relative:
		return ParseTime(text, now.Location())
	case offset == "":
		return now.Unix(), nil
	}
	span, err := ParseSpan(offset[1:])
	switch {
	case err == nil && offset[0] == '+':
		return now.Unix() + span, nil
	case err == nil && offset[0] == '-':
		return max(now.Unix()-span, 0), nil
	}
	return 0, fmt.Errorf("%q is not a time; try now-30days or now+2h", text)
}

// FormatTime writes a time as Slurm does, 2025-03-01T08:00:00, in the given zone.
func FormatTime(seconds int64, zone *time.Location) string {
	return time.Unix(seconds, 0).In(zone).Format(slurmLayout)
}
