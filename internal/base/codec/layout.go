// Package codec turns structs into JSON objects and back, several times faster than
// encoding/json, checking ranges and keeping unknown members as it goes.
//
// A struct's tags are its whole description:
//
//	json:"name"            the member's name; a field without one is not stored
//	json:"name,omitzero"   an int64 or float64 that may be left out; otherwise it is required
//	unit:"time"            an integer's unit and range: time, span, memory, count or signed
//
// Any other field is left out when it is zero. A field of type opt.Extra keeps unknown
// members. Embedded structs are flattened. All unsafe code of the project's records is here.
package codec

import (
	"math"
	"reflect"
	"strings"
	"sync"
	"unsafe"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Form is how a field is held in memory.
type Form uint8

// The forms. Other is whatever encoding/json handles: lists and maps of plain values.
const (
	OptInt Form = iota
	Int
	Text
	Bool
	OptFloat
	Float
	Struct
	Pointer
	StructList
	Other
)

// MaxInteger is the largest integer that every JSON tool holds exactly.
const MaxInteger = 1<<53 - 1

// Field is one member of an object and its place in a struct.
type Field struct {
	Form     Form
	offset   uintptr
	probe    uintptr // Of the word that is zero when the field is absent.
	required uint64  // One bit, or none.
	Min, Max int64
	key      key
	number   int // Unique among all layouts, from 1.
	Name     string
	Unit     string
	Type     reflect.Type
	Inner    *Layout // Of a Struct, a Pointer or a StructList's items.
}

// Layout is the fields of a struct.
type Layout struct {
	Fields     []Field
	Type       reflect.Type
	pointer    unsafe.Pointer // The runtime's type of a pointer to the struct.
	byName     map[string]*Field
	probes     []probe
	required   uint64
	extra      uintptr
	hasExtra   bool
	number     int // Stands for "no field yet" among the fields' numbers.
	lastNumber int
}

var layouts = struct {
	sync.Mutex
	byType  map[reflect.Type]*Layout
	numbers int
}{byType: map[reflect.Type]*Layout{}}

// LayoutOf returns the layout of a struct type.
func LayoutOf(structType reflect.Type) *Layout {
	layouts.Lock()
	defer layouts.Unlock()
	return layoutOf(structType)
}

func layoutOf(structType reflect.Type) *Layout {
	if known := layouts.byType[structType]; known != nil {
		return known
	}
	layouts.numbers++
	l := &Layout{Type: structType, byName: map[string]*Field{}, number: layouts.numbers}
	l.pointer, _ = wordsOf(reflect.Zero(reflect.PointerTo(structType)).Interface())
	layouts.byType[structType] = l
	l.addFields(structType, 0)
	l.lastNumber = layouts.numbers
	for i := range l.Fields {
		l.byName[l.Fields[i].Name] = &l.Fields[i]
		l.addProbes(&l.Fields[i], &l.Fields[i], 0)
	}
	return l
}

func (l *Layout) addFields(structType reflect.Type, base uintptr) {
	for declared := range structType.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case declared.Type == reflect.TypeFor[opt.Extra]():
			l.extra, l.hasExtra = base+declared.Offset, true
		case declared.Anonymous && name == "":
			l.addFields(declared.Type, base+declared.Offset)
		case name != "" && name != "-":
			f := newField(name, declared, base+declared.Offset)
			if (f.Form == Int || f.Form == Float) && option != "omitzero" {
				f.required = l.required + 1
				l.required |= f.required
			}
			l.Fields = append(l.Fields, f)
		}
	}
}

func newField(name string, declared reflect.StructField, offset uintptr) Field {
	layouts.numbers++
	f := Field{Name: name, key: newKey(name), offset: offset, probe: offset, number: layouts.numbers,
		Type: declared.Type, Unit: declared.Tag.Get("unit"), Max: MaxInteger, Form: Other}
	switch kind := f.Type.Kind(); {
	case f.Type == reflect.TypeFor[opt.Int]():
		f.Form = OptInt
	case f.Type == reflect.TypeFor[opt.Float]():
		f.Form = OptFloat
	case kind == reflect.Int64:
		f.Form = Int
	case kind == reflect.Float64:
		f.Form = Float
	case kind == reflect.String:
		f.Form = Text
	case kind == reflect.Bool:
		f.Form = Bool
	case kind == reflect.Struct:
		f.Form, f.Inner = Struct, layoutOf(f.Type)
	case f.Type == reflect.TypeFor[*bool](): // For a flag whose false differs from its absence.
	case kind == reflect.Pointer:
		f.Form, f.Inner = Pointer, layoutOf(f.Type.Elem())
	case kind == reflect.Slice && f.Type.Elem().Kind() == reflect.Struct:
		f.Form, f.Inner = StructList, layoutOf(f.Type.Elem())
	case kind != reflect.Slice && kind != reflect.Map:
		panic("codec: field " + name + " has a type that records cannot hold")
	}
	if kind := f.Type.Kind(); kind == reflect.String || kind == reflect.Slice {
		f.probe += unsafe.Sizeof(uintptr(0)) // The length follows the pointer.
	}
	switch f.Unit {
	case "time":
		f.Max = units.MaxTime
	case "span":
		f.Max = units.Unlimited
	case "memory":
		f.Max = units.MaxMemory
	case "count":
		f.Max = math.MaxInt32
	case "signed":
		f.Min = -MaxInteger
	}
	return f
}

// Required reports whether an object must have the member.
func (f *Field) Required() bool { return f.required != 0 }

// Object is a struct in memory with its layout.
type Object struct {
	Layout *Layout
	base   unsafe.Pointer
}

// Bind returns the struct that pointer points to, which must be of the layout's type.
func (l *Layout) Bind(pointer any) Object {
	pointerType, base := wordsOf(pointer)
	if pointerType != l.pointer {
		panic("codec: a record is not of its layout's type")
	}
	return Object{l, base}
}

// wordsOf takes an interface apart. Reflection would cost a tenth of decoding a job.
func wordsOf(value any) (dynamicType, data unsafe.Pointer) {
	words := (*[2]unsafe.Pointer)(unsafe.Pointer(&value))
	return words[0], words[1]
}

// New returns a zero struct of the layout's type.
func (l *Layout) New() Object { return Object{l, reflect.New(l.Type).UnsafePointer()} }

// Extra returns the struct's unknown members, or nil where it keeps none.
func (o Object) Extra() *opt.Extra {
	if !o.Layout.hasExtra {
		return nil
	}
	return (*opt.Extra)(unsafe.Add(o.base, o.Layout.extra))
}

func at[T any](o Object, f *Field) *T { return (*T)(unsafe.Add(o.base, f.offset)) }

// Value returns the field for reflection.
func (o Object) Value(f *Field) reflect.Value {
	return reflect.NewAt(f.Type, unsafe.Add(o.base, f.offset)).Elem()
}

// Int returns an OptInt or Int field.
func (o Object) Int(f *Field) opt.Int {
	if f.Form == OptInt {
		return *at[opt.Int](o, f)
	}
	if !o.Has(f) {
		return opt.Int{}
	}
	return opt.Of(*at[int64](o, f))
}

// SetInt sets an OptInt or Int field.
func (o Object) SetInt(f *Field, n int64) {
	if f.Form == OptInt {
		*at[opt.Int](o, f) = opt.Of(n)
	} else {
		*at[int64](o, f) = n
	}
}

// Float returns an OptFloat or Float field.
func (o Object) Float(f *Field) opt.Float {
	if f.Form == OptFloat {
		return *at[opt.Float](o, f)
	}
	if !o.Has(f) {
		return opt.Float{}
	}
	return opt.OfFloat(*at[float64](o, f))
}

// SetFloat sets an OptFloat or Float field.
func (o Object) SetFloat(f *Field, x float64) {
	if f.Form == OptFloat {
		*at[opt.Float](o, f) = opt.OfFloat(x)
	} else {
		*at[float64](o, f) = x
	}
}

// Text returns a Text field's address.
func (o Object) Text(f *Field) *string { return at[string](o, f) }

// Bool returns a Bool field's address.
func (o Object) Bool(f *Field) *bool { return at[bool](o, f) }

// Inner returns the struct in a Struct or Pointer field, and whether there is one.
func (o Object) Inner(f *Field) (Object, bool) {
	if f.Form == Struct {
		return Object{f.Inner, unsafe.Add(o.base, f.offset)}, true
	}
	base := *at[unsafe.Pointer](o, f)
	return Object{f.Inner, base}, base != nil
}

// OwnInner is Inner for a change: a Pointer field gets a struct that nothing else shares.
func (o Object) OwnInner(f *Field) Object {
	if f.Form == Pointer {
		own := reflect.New(f.Inner.Type)
		if shared := o.Value(f); !shared.IsNil() {
			own.Elem().Set(shared.Elem())
		}
		*at[unsafe.Pointer](o, f) = own.UnsafePointer()
	}
	inner, _ := o.Inner(f)
	return inner
}

// Item returns an item of a StructList field.
func (o Object) Item(f *Field, index int) Object {
	return Object{f.Inner, o.Value(f).Index(index).Addr().UnsafePointer()}
}

// Has reports whether the field would be written.
func (o Object) Has(f *Field) bool {
	probe := unsafe.Add(o.base, f.probe)
	switch f.Form {
	case OptInt, OptFloat, Int, Float:
		return *(*uint64)(probe)|f.required != 0
	case Bool:
		return *(*bool)(probe)
	case Struct:
		return !Object{f.Inner, probe}.isEmpty()
	}
	return *(*uintptr)(probe) != 0
}

func (o Object) isEmpty() bool {
	for i := range o.Layout.Fields {
		if o.Has(&o.Layout.Fields[i]) {
			return false
		}
	}
	return !o.Layout.hasExtra || len(*o.Extra()) == 0
}
