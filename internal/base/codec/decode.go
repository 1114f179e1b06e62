package codec

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// maxUnknown bounds the search for a repeated name among unknown members.
const maxUnknown = 10000

// Decoder reads JSON objects into structs. It learns from one object to the next, so reuse it.
type Decoder struct {
	scanner
	follows []*Field        // By field number: the field that came next last time.
	strings [1 << 12]string // Recent strings by hash, so that repeated ones are not allocated.
}

// Record reads a whole JSON object into a zero struct, passing over its "type".
// From is 0, or the position after a "type" member with which the text is known to begin.
func (d *Decoder) Record(text []byte, from int, into Object) error {
	d.text, d.pos = text, from
	if from == 0 && !d.take('{') {
		return d.expected("{")
	}
	if err := d.members(into, from == 0, true); err != nil {
		return err
	}
	return d.finish()
}

// Value reads a JSON value into one field.
func (d *Decoder) Value(text []byte, into Object, f *Field) error {
	d.text = append(slices.Clip(text), ' ')
	d.pos = 0
	if _, err := d.value(into, f); err != nil {
		return err
	}
	return d.finish()
}

func (d *Decoder) finish() error {
	d.peek()
	if d.pos < len(d.text) {
		return d.expected("the end of the line")
	}
	return nil
}

func (d *Decoder) members(o Object, first, isRecord bool) error {
	var present uint64
	if len(d.follows) <= o.Layout.lastNumber {
		d.follows = append(d.follows, make([]*Field, o.Layout.lastNumber+1-len(d.follows))...)
	}
	for previous := o.Layout.number; ; first = false {
		if !first {
			previous, present = d.foreseen(o, previous, present)
		}
		f := d.follows[previous]
		if first || f == nil || !d.takeWord(f.key.text) {
			if d.take('}') {
				break
			}
			if !first && !d.take(',') {
				return d.expected("a comma or }")
			}
			var err error
			if f, err = d.lookUp(o, isRecord); err != nil {
				return err
			}
			if f == nil {
				continue
			}
			d.follows[previous] = f
		}
		given, err := d.value(o, f)
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		if given {
			present |= f.required
		}
		previous = f.number
	}
	if present != o.Layout.required {
		return o.Layout.missing(present)
	}
	return nil
}

func (l *Layout) missing(present uint64) error {
	for _, f := range l.Fields {
		if f.required&^present != 0 {
			return fmt.Errorf("%s is missing", f.Name)
		}
	}
	return nil
}

// lookUp reads a member's name and returns its field. A member without one is read whole.
func (d *Decoder) lookUp(o Object, isRecord bool) (*Field, error) {
	name, err := d.memberName()
	if err != nil {
		return nil, err
	}
	if f := o.Layout.byName[string(name)]; f != nil {
		return f, nil
	}
	value, err := d.raw()
	if err != nil {
		return nil, fmt.Errorf("%.64s: %w", name, err)
	}
	extra := o.Extra()
	if extra == nil || isRecord && string(name) == "type" {
		return nil, nil
	}
	member := opt.Member{Name: d.intern(name), JSON: d.intern(value)}
	if _, repeated := extra.Get(member.Name); repeated {
		*extra = extra.With(member.Name, member.JSON)
		return nil, nil
	}
	*extra = append(*extra, member)
	if len(*extra) > maxUnknown {
		return nil, fmt.Errorf("the record has more than the limit of %d fields", maxUnknown)
	}
	return nil, nil
}

// value reads one field, and reports false for null.
func (d *Decoder) value(o Object, f *Field) (given bool, err error) {
	first := d.peek()
	switch {
	case f.Form <= Int && first-'0' <= 9:
		if n, ok := d.natural(); ok {
			o.SetInt(f, n)
			return true, f.check(n)
		}
	case f.Form == Text && first == '"':
		text, err := d.quoted()
		*o.Text(f) = d.intern(text)
		return true, err
	case f.Form == Bool && (d.takeWord("true") || d.takeWord("false")):
		*o.Bool(f) = first == 't'
		return true, nil
	case (f.Form == Struct || f.Form == Pointer) && d.take('{'):
		return true, d.members(o.OwnInner(f), true, false)
	case f.Form == StructList && d.take('['):
		return true, d.items(o, f)
	case d.takeWord("null"):
		o.Value(f).SetZero()
		return false, nil
	}
	raw, err := d.raw()
	if err != nil {
		return false, err
	}
	return true, convert(raw, o, f)
}

func (d *Decoder) items(o Object, f *Field) error {
	list := o.Value(f)
	list.SetZero()
	for count := 0; !d.take(']'); count++ {
		if count > 0 && !d.take(',') {
			return d.expected("a comma or ]")
		}
		if !d.take('{') {
			return d.expected("an object")
		}
		list.Grow(1)
		list.SetLen(count + 1)
		if err := d.members(o.Item(f, count), true, false); err != nil {
			return err
		}
	}
	return nil
}

// convert reads the values that are rare: 1.0 or "2h" for an integer, reals, lists and maps.
func convert(raw []byte, o Object, f *Field) error {
	text := string(raw)
	if raw[0] == '"' {
		_ = json.Unmarshal(raw, &text) // The scanner has checked it.
	}
	switch f.Form {
	case OptInt, Int:
		n, err := f.ParseInt(text)
		o.SetInt(f, n)
		return err
	case OptFloat, Float:
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%.40s is not a number", raw)
		}
		o.SetFloat(f, x)
		return nil
	case Text:
		return fmt.Errorf("%.40s is not a string; put it in double quotes", raw)
	case Bool:
		return fmt.Errorf("%.40s is not true or false", raw)
	case Other:
		fresh := reflect.New(f.Type)
		if json.Unmarshal(raw, fresh.Interface()) == nil {
			o.Value(f).Set(fresh.Elem())
			return nil
		}
	}
	if f.Type == reflect.TypeFor[*bool]() {
		return fmt.Errorf("%.40s is not true or false", raw)
	}
	shape := "an object"
	if f.Type.Kind() == reflect.Slice {
		shape = "a list"
	}
	return fmt.Errorf("%.40s is not %s of the kind that this field holds", raw, shape)
}

// ParseInt reads a whole number, or any spelling of the field's unit. A date without a zone is UTC.
func (f *Field) ParseInt(text string) (n int64, err error) {
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err == nil && math.Abs(x) > MaxInteger:
		return 0, fmt.Errorf("%.40s is beyond the limit of %d", text, f.Max)
	case err == nil && x == math.Trunc(x):
		n = int64(x)
	case err == nil:
		return 0, fmt.Errorf("%.40s is not a whole number", text)
	case f.Unit == "span":
		n, err = units.ParseSpan(text)
	case f.Unit == "memory":
		n, err = units.ParseMemory(text)
	case f.Unit == "time":
		n, err = units.ParseTime(text, time.UTC)
	default:
		err = fmt.Errorf("%.40q is not a whole number", text)
	}
	if err != nil {
		return 0, err
	}
	return n, f.check(n)
}

func (f *Field) check(n int64) error {
	if f.Min <= n && n <= f.Max {
		return nil
	}
	return f.rangeError(n)
}

func (f *Field) rangeError(n int64) error {
	switch {
	case n < 0 && f.Min == 0:
		return fmt.Errorf("%d is negative", n)
	case f.Unit == "time":
		return fmt.Errorf("%d is after the year 9999; times are Unix seconds, not milliseconds", n)
	}
	return fmt.Errorf("%d is beyond the limit of %d", n, f.Max)
}
