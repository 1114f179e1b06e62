package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// AppendMembers appends each of the struct's members, with a comma before it.
func AppendMembers(out []byte, o Object) ([]byte, error) {
	return appendMembers(out, o, o.Layout.probes)
}

func appendMembers(out []byte, o Object, probes []probe) (_ []byte, err error) {
	var last *Field
	for i := range probes {
		p := &probes[i]
		word := p.wordOf(o)
		if word|p.always == 0 {
			continue
		}
		if n := word ^ p.zero; n < p.plainBelow {
			out = appendNumbered(out, &p.field.key, n)
		} else if p.field.Form == Text {
			out = AppendString(p.field.key.appendTo(out), *o.Text(p.field))
		} else if p.field != last {
			last = p.field
			if out, err = AppendValue(last.key.appendTo(out), o, last); err != nil {
				return out, fmt.Errorf("%s: %w", last.Name, err)
			}
		}
	}
	if o.Layout.hasExtra {
		for _, member := range *o.Extra() {
			out = append(append(AppendString(append(out, ','), member.Name), ':'), member.JSON...)
		}
	}
	return out, nil
}

// AppendValue appends a field that the struct has.
func AppendValue(out []byte, o Object, f *Field) (_ []byte, err error) {
	switch f.Form {
	case OptInt, Int:
		n := o.Int(f).Or(0)
		return strconv.AppendInt(out, n, 10), f.check(n)
	case Text:
		return AppendString(out, *o.Text(f)), nil
	case Bool:
		return append(out, "true"...), nil
	case OptFloat, Float:
		x := o.Float(f).Or(0)
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return out, fmt.Errorf("%v is not a number that JSON can hold", x)
		}
		return appendFloat(out, x), nil
	case Struct, Pointer:
		inner, _ := o.Inner(f)
		return appendObject(out, inner)
	case StructList:
		separator := byte('[')
		for i := 0; i < o.Value(f).Len() && err == nil; i++ {
			out, err = appendObject(append(out, separator), o.Item(f, i))
			separator = ','
		}
		return append(out, ']'), err
	}
	buffer := bytes.NewBuffer(out)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(o.Value(f).Interface())
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), err
}

func appendFloat(out []byte, x float64) []byte {
	if size := math.Abs(x); size != 0 && (size < 1e-6 || size >= 1e21) {
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}

func appendObject(out []byte, o Object) ([]byte, error) {
	start := len(out)
	out, err := AppendMembers(out, o)
	if len(out) == start {
		return append(out, "{}"...), err
	}
	out[start] = '{'
	return append(out, '}'), err
}

// AppendString appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendString(out []byte, text string) []byte {
	clean := 0
	for clean < len(text) && plain[text[clean]] {
		clean++
	}
	out = append(append(out, '"'), text[:clean]...)
	for _, r := range text[clean:] {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ' || 0x80 <= r && r < 0xa0:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}
