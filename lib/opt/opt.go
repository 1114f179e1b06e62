// Package opt holds the optional parts of a record: numbers that may be absent,
// and members that the code does not know but must keep.
package opt

import (
	"math"
	"slices"
	"strconv"
)

// flip makes the zero value mean "absent" at no cost in size: it takes the place of
// the smallest int64, and of negative zero.
const flip = 1 << 63

// Int is an integer that may be absent. The zero value is absent; Of(0) is zero.
type Int struct{ flipped uint64 }

// Of returns n as a present Int.
func Of(n int64) Int { return Int{uint64(n) ^ flip} }

// Positive returns n, or an absent Int where n is not above zero.
func Positive(n int64) Int {
	if n <= 0 {
		return Int{}
	}
	return Of(n)
}

// From returns the number of any other value that may be absent, such as a flag's span.
func From(value interface {
	IsSet() bool
	Or(fallback int64) int64
}) Int {
	if !value.IsSet() {
		return Int{}
	}
	return Of(value.Or(0))
}

// IsSet reports whether the number is present.
func (i Int) IsSet() bool { return i.flipped != 0 }

// Get returns the number, or 0, and whether it is present.
func (i Int) Get() (int64, bool) { return i.Or(0), i.IsSet() }

// Or returns the number, or fallback where it is absent.
func (i Int) Or(fallback int64) int64 {
	if !i.IsSet() {
		return fallback
	}
	return int64(i.flipped ^ flip)
}

// Float returns the same number, or an absent one.
func (i Int) Float() Float {
	if !i.IsSet() {
		return Float{}
	}
	return OfFloat(float64(i.Or(0)))
}

// Equal reports whether both are absent or both hold the same number.
func (i Int) Equal(other Int) bool { return i == other }

// String returns the digits, or "" where the number is absent.
func (i Int) String() string {
	if !i.IsSet() {
		return ""
	}
	return strconv.FormatInt(i.Or(0), 10)
}

// MarshalJSON writes the number, or null.
func (i Int) MarshalJSON() ([]byte, error) { return orNull(i.String()), nil }

// Float is a real number that may be absent. The zero value is absent.
type Float struct{ flipped uint64 }

// OfFloat returns x as a present Float.
func OfFloat(x float64) Float {
	if x == 0 {
		x = 0 // Negative zero is taken.
	}
	return Float{math.Float64bits(x) ^ flip}
}

// IsSet reports whether the number is present.
func (f Float) IsSet() bool { return f.flipped != 0 }

// Get returns the number, or 0, and whether it is present.
func (f Float) Get() (float64, bool) { return f.Or(0), f.IsSet() }

// Or returns the number, or fallback where it is absent.
func (f Float) Or(fallback float64) float64 {
	if !f.IsSet() {
		return fallback
	}
	return math.Float64frombits(f.flipped ^ flip)
}

// Equal reports whether both are absent or both hold the same number.
func (f Float) Equal(other Float) bool { return f == other }

// String returns the shortest exact decimal form, or "" where the number is absent.
func (f Float) String() string {
	if !f.IsSet() {
		return ""
	}
	return strconv.FormatFloat(f.Or(0), 'f', -1, 64)
}

// MarshalJSON writes the number, or null.
func (f Float) MarshalJSON() ([]byte, error) { return orNull(f.String()), nil }

func orNull(digits string) []byte {
	if digits == "" {
		return []byte("null")
	}
	return []byte(digits)
}

// Member is one name and its value, as JSON text.
type Member struct{ Name, JSON string }

// Extra is the members of a record that no field holds, in the order they were read.
// Its methods never change it in place, so copies of a record may share it.
type Extra []Member

// Get returns the JSON text of the named member.
func (e Extra) Get(name string) (json string, found bool) {
	if i := e.index(name); i >= 0 {
		return e[i].JSON, true
	}
	return "", false
}

// With returns e with the named member set to the JSON text.
func (e Extra) With(name, json string) Extra {
	i := e.index(name)
	if i < 0 {
		return append(slices.Clip(e), Member{name, json})
	}
	changed := slices.Clone(e)
	changed[i].JSON = json
	return changed
}

// Without returns e less the named member.
func (e Extra) Without(name string) Extra {
	if e.index(name) < 0 {
		return e
	}
	return slices.DeleteFunc(slices.Clone(e), func(m Member) bool { return m.Name == name })
}

func (e Extra) index(name string) int {
	return slices.IndexFunc(e, func(m Member) bool { return m.Name == name })
}
