// Package units reads and writes spans, times and amounts of memory in Slurm's spellings.
// Spans are seconds, times are Unix seconds and memory is MiB.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Spans, in seconds.
const (
	Minute = 60
	Hour   = 60 * Minute
	Day    = 24 * Hour
	Week   = 7 * Day
	Year   = 365 * Day

	// Unlimited is the span spelt UNLIMITED or INFINITE, and the longest there is.
	Unlimited = math.MaxUint32
)

var spanUnits = map[string]float64{
	"us": 1e-6, "ms": 1e-3,
	"s": 1, "sec": 1, "secs": 1, "second": 1, "seconds": 1,
	"m": Minute, "min": Minute, "mins": Minute, "minute": Minute, "minutes": Minute,
	"h": Hour, "hour": Hour, "hours": Hour,
	"d": Day, "day": Day, "days": Day,
	"w": Week, "week": Week, "weeks": Week,
}

// ParseSpan reads 90m, 1h30m, 2days, MM:SS, HH:MM:SS, D-HH, D-HH:MM, D-HH:MM:SS or
// UNLIMITED. A bare number is seconds.
func ParseSpan(text string) (int64, error) { return parseSpan(text, 1) }

// ParseLimit is ParseSpan as sbatch and slurm.conf read it: a bare number is minutes.
func ParseLimit(text string) (int64, error) { return parseSpan(text, Minute) }

func parseSpan(text string, bareUnit float64) (int64, error) {
	seconds, err := parseSeconds(text, bareUnit)
	return int64(math.Round(seconds)), err
}

func parseSeconds(text string, bareUnit float64) (float64, error) {
	spelling := strings.ToLower(strings.TrimSpace(text))
	if spelling == "unlimited" || spelling == "infinite" {
		return Unlimited, nil
	}
	seconds, ok := decimal(spelling)
	switch {
	case ok:
		seconds *= bareUnit
	case strings.ContainsAny(spelling, ":-"):
		seconds, ok = clockSpan(spelling)
	default:
		seconds, ok = suffixedSpan(spelling)
	}
	if !ok {
		return 0, fmt.Errorf("%q is not a span; try 2h or 02:00:00", text)
	}
	if seconds > Unlimited {
		return 0, fmt.Errorf("%q is longer than the limit of 136 years", text)
	}
	return seconds, nil
}

func clockSpan(text string) (float64, bool) {
	var total float64
	scales := []float64{Hour, Minute, 1}
	if days, clock, found := strings.Cut(text, "-"); found {
		count, ok := decimal(days)
		if !ok {
			return 0, false
		}
		total, text = count*Day, clock
	} else if strings.Count(text, ":") == 1 {
		scales = scales[1:]
	}
	for part := range strings.SplitSeq(text, ":") {
		count, ok := decimal(part)
		if !ok || len(scales) == 0 {
			return 0, false
		}
		total += count * scales[0]
		scales = scales[1:]
	}
	return total, true
}

func suffixedSpan(text string) (float64, bool) {
	var total float64
	for {
		number, rest := cutNumber(text)
		end := strings.IndexAny(rest, "0123456789")
		if end < 0 {
			end = len(rest)
		}
		count, ok := decimal(number)
		scale := spanUnits[strings.TrimSpace(rest[:end])]
		if !ok || scale == 0 {
			return 0, false
		}
		total += count * scale
		text = rest[end:]
		if text == "" {
			return total, true
		}
	}
}

// cutNumber splits text after its leading digits and points.
func cutNumber(text string) (number, rest string) {
	end := 0
	for end < len(text) && (text[end] == '.' || '0' <= text[end] && text[end] <= '9') {
		end++
	}
	return text[:end], text[end:]
}

// decimal reads an unsigned number without an exponent.
func decimal(text string) (float64, bool) {
	if _, rest := cutNumber(text); rest != "" {
		return 0, false
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil
}

// FormatSpan writes a span as Slurm does: [D-]HH:MM:SS, or UNLIMITED.
func FormatSpan(seconds int64) string {
	switch {
	case seconds == Unlimited:
		return "UNLIMITED"
	case seconds < 0:
		return "-" + FormatSpan(-max(seconds, -math.MaxInt64))
	}
	clock := fmt.Sprintf("%02d:%02d:%02d", seconds%Day/Hour, seconds%Hour/Minute, seconds%Minute)
	if seconds >= Day {
		return strconv.FormatInt(seconds/Day, 10) + "-" + clock
	}
	return clock
}

// Span is a length of time as a user gives it, in ParseSpan's spellings. It keeps fractions of
// a second, as in 200ms or 0.5. The zero value is no span.
type Span struct {
	length time.Duration
	given  bool
}

// IsSet reports whether there is a span.
func (s Span) IsSet() bool { return s.given }

// Or returns the nearest whole seconds, or fallback where there is no span.
func (s Span) Or(fallback int64) int64 {
	if !s.given {
		return fallback
	}
	return int64(s.length.Round(time.Second) / time.Second)
}

// DurationOr returns the exact length, or fallback where there is no span.
func (s Span) DurationOr(fallback time.Duration) time.Duration {
	if !s.given {
		return fallback
	}
	return s.length
}

// MarshalText writes seconds.
func (s Span) MarshalText() ([]byte, error) {
	if !s.given {
		return nil, nil
	}
	return strconv.AppendFloat(nil, s.length.Seconds(), 'f', -1, 64), nil
}

// UnmarshalText reads a span. No text is no span.
func (s *Span) UnmarshalText(text []byte) error {
	*s = Span{}
	if len(text) == 0 {
		return nil
	}
	seconds, err := parseSeconds(string(text), 1)
	if err != nil {
		return err
	}
	whole, fraction := math.Modf(seconds)
	s.length = time.Duration(whole)*time.Second + time.Duration(math.Round(fraction*1e6))*time.Microsecond
	s.given = true
	return nil
}
