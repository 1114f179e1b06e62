package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// MaxMemory is the most memory that a field may hold, in MiB.
const MaxMemory = 1 << 44

var memoryUnits = map[string]float64{"": 1, "k": 1.0 / 1024, "m": 1, "g": 1 << 10, "t": 1 << 20, "p": 1 << 30}

// ParseMemory reads 512, 512M, 4G, 1.5TB or 2GiB as MiB, rounded up. A bare number is MiB.
func ParseMemory(text string) (int64, error) {
	number, suffix := cutNumber(strings.ToLower(strings.TrimSpace(text)))
	suffix = strings.TrimSpace(suffix)
	if len(suffix) > 1 && (suffix[1:] == "b" || suffix[1:] == "ib") {
		suffix = suffix[:1]
	}
	count, ok := decimal(number)
	scale := memoryUnits[suffix]
	if !ok || scale == 0 || count*scale > MaxMemory {
		return 0, fmt.Errorf("%q is not an amount of memory; try 4G or 4096", text)
	}
	return int64(math.Ceil(count * scale)), nil
}

// FormatMemory writes MiB in the largest unit that holds it exactly: 500M, 4G.
func FormatMemory(mib int64) string {
	suffixes := "MGTP"
	for mib != 0 && mib%1024 == 0 && len(suffixes) > 1 {
		mib /= 1024
		suffixes = suffixes[1:]
	}
	return strconv.FormatInt(mib, 10) + suffixes[:1]
}

// Size is an amount of memory as a user gives it, in ParseMemory's spellings. The zero value is no size.
type Size struct {
	mib   int64
	given bool
}

// IsSet reports whether there is a size.
func (s Size) IsSet() bool { return s.given }

// Or returns the MiB, or fallback where there is no size.
func (s Size) Or(fallback int64) int64 {
	if !s.given {
		return fallback
	}
	return s.mib
}

// MarshalText writes the size as FormatMemory does.
func (s Size) MarshalText() ([]byte, error) {
	if !s.given {
		return nil, nil
	}
	return []byte(FormatMemory(s.mib)), nil
}

// UnmarshalText reads a size. No text is no size.
func (s *Size) UnmarshalText(text []byte) error {
	*s = Size{}
	if len(text) == 0 {
		return nil
	}
	mib, err := ParseMemory(string(text))
	*s = Size{mib: mib, given: err == nil}
	return err
}
