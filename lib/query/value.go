package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Value is what a field or an expression holds for one record. The zero value is absent.
// Values are comparable, so they serve as the keys of groups.
type Value struct {
	Kind    schema.Kind
	Present bool
	// Number is any number, exact for every integer of a trace. It is 1 for true, and for
	// a class such as size_class its place in the order.
	Number float64
	Text   string // Text, or the JSON of a KindJSON.
}

// number is absent where x is not finite.
func number(kind schema.Kind, x float64) Value {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return Value{}
	}
	return Value{Kind: kind, Present: true, Number: x + 0} // Adding zero turns -0 into 0.
}

func integer(kind schema.Kind, n opt.Int) Value {
	if !n.IsSet() {
		return Value{}
	}
	return Value{Kind: kind, Present: true, Number: float64(n.Or(0))}
}

func text(s string) Value {
	if s == "" {
		return Value{}
	}
	return Value{Kind: schema.KindText, Present: true, Text: s}
}

func boolean(holds bool) Value {
	if holds {
		return Value{Kind: schema.KindBool, Present: true, Number: 1}
	}
	return Value{Kind: schema.KindBool, Present: true}
}

// fromJSON reads a valid JSON value.
func fromJSON(source string) Value {
	switch {
	case source == "" || source == "null":
		return Value{}
	case source == "true" || source == "false":
		return boolean(source == "true")
	case source[0] == '"' && !strings.Contains(source, `\`):
		return text(source[1 : len(source)-1])
	case source[0] == '"':
		var unquoted string
		_ = json.Unmarshal([]byte(source), &unquoted) // The reader has checked it.
		return text(unquoted)
	}
	if x, err := strconv.ParseFloat(source, 64); err == nil {
		return number(schema.KindFloat, x)
	}
	return Value{Kind: schema.KindJSON, Present: true, Text: source}
}

// IsNumber reports whether the value is a number, a time, a span or memory.
func (v Value) IsNumber() bool { return v.Present && v.Kind <= schema.KindFloat }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v.Kind == schema.KindBool && v.Number != 0 }

// Int returns the nearest integer, held within the range of a trace's integers and one more.
func (v Value) Int() int64 {
	return int64(math.Round(max(-codec.MaxInteger-1, min(v.Number, codec.MaxInteger+1))))
}

// Compare orders values: numbers, then text, then the rest, and absent ones last.
func Compare(a, b Value) int {
	switch {
	case a.Present != b.Present && a.Present:
		return -1
	case a.Present != b.Present:
		return 1
	}
	return cmp.Or(cmp.Compare(classOf(a.Kind), classOf(b.Kind)), cmp.Compare(a.Number, b.Number), strings.Compare(a.Text, b.Text))
}

// Append appends the value as a trace holds it, with text unquoted, and nothing where it is absent.
func (v Value) Append(out []byte) []byte {
	switch {
	case !v.Present:
		return out
	case v.Kind == schema.KindBool:
		return strconv.AppendBool(out, v.IsTrue())
	case !v.IsNumber():
		return append(out, v.Text...)
	case v.isWhole():
		return strconv.AppendInt(out, int64(v.Number), 10)
	}
	return strconv.AppendFloat(out, v.Number, 'f', -1, 64)
}

func (v Value) isWhole() bool {
	return math.Abs(v.Number) <= codec.MaxInteger && v.Number == math.Trunc(v.Number)
}

// AppendJSON appends the value as JSON: null where it is absent.
func (v Value) AppendJSON(out []byte) []byte {
	switch {
	case !v.Present:
		return append(out, "null"...)
	case v.Kind == schema.KindText:
		return codec.AppendString(out, v.Text)
	}
	return v.Append(out)
}

// String returns what Append appends.
func (v Value) String() string { return string(v.Append(nil)) }

func (v Value) quoted() string { return fmt.Sprintf("%.80s", v.AppendJSON(nil)) }

// Readable returns the value for people: times, spans and memory as Slurm writes them,
// and fractions to a few places.
func (v Value) Readable(zone *time.Location) string {
	switch {
	case !v.IsNumber():
		return v.String()
	case v.Kind == schema.KindTime:
		return units.FormatTime(v.Int(), zone)
	case v.Kind == schema.KindSpan:
		return units.FormatSpan(v.Int())
	case v.Kind == schema.KindMemory:
		return units.FormatMemory(v.Int())
	case v.isWhole():
		return v.String()
	case math.Abs(v.Number) < 1:
		return strconv.FormatFloat(v.Number, 'g', 3, 64)
	}
	return strconv.FormatFloat(v.Number, 'f', 2, 64)
}

// Parse reads text as a user types a value of the kind: 90m, 4G, 2025-03-01, yes.
// Text and JSON stay as they are.
func Parse(kind schema.Kind, spelling string, zone *time.Location) (Value, error) {
	var n int64
	var err error
	switch kind {
	case schema.KindTime:
		n, err = units.ParseTime(spelling, zone)
	case schema.KindSpan:
		n, err = units.ParseSpan(spelling)
	case schema.KindMemory:
		n, err = units.ParseMemory(spelling)
	case schema.KindInt, schema.KindFloat:
		x, err := strconv.ParseFloat(strings.TrimSpace(spelling), 64)
		if value := number(kind, x); err == nil && value.Present {
			return value, nil
		}
		return Value{}, fmt.Errorf("%.80q is not a number", spelling)
	case schema.KindBool:
		return parseBool(spelling)
	default:
		return Value{Kind: kind, Present: spelling != "", Text: spelling}, nil
	}
	return integer(kind, opt.Of(n)), err
}

func parseBool(spelling string) (Value, error) {
	switch strings.ToLower(strings.TrimSpace(spelling)) {
	case "true", "yes", "1":
		return boolean(true), nil
	case "false", "no", "0":
		return boolean(false), nil
	}
	return Value{}, fmt.Errorf("%.80q is not true or false", spelling)
}

// class is a group of kinds whose values can be compared with each other.
type class uint8

const (
	numberClass class = iota
	textClass
	boolClass
	jsonClass
)

func classOf(kind schema.Kind) class { return class(max(kind, schema.KindFloat) - schema.KindFloat) }

func (c class) String() string {
	return [...]string{"a number", "text", "true or false", "a list or object"}[c]
}
