package units

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Moment is a time as a user gives it: fixed, or a span after the beginning of a trace.
// The zero value is no moment.
type Moment struct {
	seconds  int64
	given    bool
	relative bool
	spelling string
}

// At returns the moment at a Unix time.
func At(seconds int64) Moment { return Moment{seconds: seconds, given: true} }

// After returns the moment some seconds after a trace's beginning.
func After(seconds int64) Moment { return Moment{seconds: seconds, given: true, relative: true} }

// ParseMoment reads what ParseTimeAt does, and +SPAN for a time after a trace's beginning.
// No text is no moment.
func ParseMoment(text string, now time.Time) (Moment, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return Moment{}, nil
	}
	if span, relative := strings.CutPrefix(text, "+"); relative {
		seconds, err := ParseSpan(span)
		if err != nil {
			return Moment{}, err
		}
		return Moment{seconds: seconds, given: true, relative: true, spelling: text}, nil
	}
	seconds, err := ParseTimeAt(text, now)
	if err != nil {
		return Moment{}, fmt.Errorf("%q is not a time; try 2025-03-01, 2025-03-01T08:00, Unix seconds, now-7days or +2d", text)
	}
	return Moment{seconds: seconds, given: true, spelling: text}, nil
}

// IsSet reports whether there is a moment.
func (m Moment) IsSet() bool { return m.given }

// IsRelative reports whether the moment counts from a trace's beginning.
func (m Moment) IsRelative() bool { return m.relative }

// From fixes the moment for a trace that begins at the given time.
func (m Moment) From(beginning int64) Moment {
	if m.relative {
		return At(beginning + m.seconds)
	}
	return m
}

// In returns the moment with a date that named no zone taken in the given one.
func (m Moment) In(zone *time.Location) Moment {
	if seconds, err := ParseTime(m.spelling, zone); err == nil {
		m.seconds = seconds
	}
	return m
}

// Or returns the Unix time of a fixed moment, or fallback where there is no moment.
func (m Moment) Or(fallback int64) int64 {
	if !m.given {
		return fallback
	}
	return m.seconds
}

// NotAfter reports whether m comes no later than other, wherever the trace begins.
func (m Moment) NotAfter(other Moment) bool {
	return m.given && other.given && m.relative == other.relative && m.seconds <= other.seconds
}

// String returns the moment as it was spelt.
func (m Moment) String() string {
	if m.spelling != "" {
		return m.spelling
	}
	return m.inSeconds()
}

func (m Moment) inSeconds() string {
	switch {
	case !m.given:
		return ""
	case m.relative:
		return "+" + strconv.FormatInt(m.seconds, 10)
	}
	return strconv.FormatInt(m.seconds, 10)
}

// MarshalText writes seconds, which mean the same later and in another zone.
func (m Moment) MarshalText() ([]byte, error) { return []byte(m.inSeconds()), nil }

// UnmarshalText is ParseMoment at the present time, in the local zone.
func (m *Moment) UnmarshalText(text []byte) (err error) {
	*m, err = ParseMoment(string(text), time.Now())
	return err
}
