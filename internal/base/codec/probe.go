package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// probe tells by one word whether a field is present. Most fields of a job are absent, so passing
// over them is much of the cost of writing it. A Struct has a probe for each of its own fields.
type probe struct {
	offset       uintptr
	mask, always uint64
	// For an integer, the word holds the value too: zero is how it holds 0, and a value below plainBelow needs no check.
	zero, plainBelow uint64
	field            *Field
}

func (l *Layout) addProbes(owner, f *Field, base uintptr) {
	p := probe{offset: base + f.probe, mask: math.MaxUint64, always: f.required, field: owner}
	switch f.Form {
	case OptInt, Int:
		if f == owner && len(f.key.text) <= shortKey {
			p.plainBelow = uint64(f.Max) + 1
		}
		if f.Form == OptInt {
			p.zero = *(*uint64)(unsafe.Pointer(new(opt.Of(0))))
		}
	case Bool: // Every struct here is aligned to a word.
		var word [8]byte
		word[p.offset%8] = 0xff
		p.offset &^= 7
		p.mask = binary.NativeEndian.Uint64(word[:])
	case Struct:
		for i := range f.Inner.Fields {
			l.addProbes(owner, &f.Inner.Fields[i], base+f.offset)
		}
		if !f.Inner.hasExtra {
			return
		}
		p.offset += f.Inner.extra + unsafe.Sizeof(uintptr(0))
	}
	l.probes = append(l.probes, p)
}

func (p *probe) wordOf(o Object) uint64 { return *(*uint64)(unsafe.Add(o.base, p.offset)) & p.mask }

// Encoder writes structs of one layout. It learns which words of them are ever in use, and passes
// over the rest in a few comparisons. The zero value is ready to use.
type Encoder struct {
	used   []bool // By word.
	probes []probe
	blanks []stretch
}

type stretch struct{ offset, size int }

// shortestBlank, in words, is where one comparison becomes cheaper than its probes.
const shortestBlank = 5

var zeros [4096]byte

// AppendMembers is the function of that name, faster where the structs are alike.
func (e *Encoder) AppendMembers(out []byte, o Object) ([]byte, error) {
	if !e.covers(o) {
		e.learn(o)
	}
	return appendMembers(out, o, e.probes)
}

func (e *Encoder) covers(o Object) bool {
	for _, blank := range e.blanks {
		if !bytes.Equal(unsafe.Slice((*byte)(unsafe.Add(o.base, blank.offset)), blank.size), zeros[:blank.size]) {
			return false
		}
	}
	return e.used != nil
}

func (e *Encoder) learn(o Object) {
	words := unsafe.Slice((*uint64)(o.base), o.Layout.Type.Size()/8)
	if e.used == nil {
		e.used = make([]bool, len(words))
	}
	e.probes, e.blanks = nil, nil
	for start, end := 0, 0; start < len(words); start = end + 1 {
		for end = start; end < len(words) && words[end] == 0 && !e.used[end]; {
			end++
		}
		if end-start >= shortestBlank {
			e.blanks = append(e.blanks, stretch{8 * start, 8 * (end - start)})
			start = end
		}
		for i := start; i < min(end+1, len(words)); i++ {
			e.used[i] = true
		}
	}
	for _, p := range o.Layout.probes {
		if e.used[p.offset/8] || p.always != 0 {
			e.probes = append(e.probes, p)
		}
	}
}
