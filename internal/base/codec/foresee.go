package codec

import "encoding/binary"

// foreseen is the fast path of members. It reads on while each member is the one that came
// next last time, and a plain integer, string or true. It never fails: it stops before anything else.
func (d *Decoder) foreseen(o Object, previous int, present uint64) (int, uint64) {
	rest := d.text[d.pos:]
	for {
		// Words are loaded from past the line's end, where its buffer goes on, but never taken from there.
		f, room := d.follows[previous], rest[:cap(rest)]
		if f == nil || len(room) < shortKey+numberRoom || !f.key.beginsShort(room) || len(f.key.text) >= len(rest) {
			break
		}
		value, size := rest[len(f.key.text):], 0
		switch f.Form {
		case OptInt, Int:
			var n int64
			n, size = shortNatural(value[:numberRoom])
			if size >= len(value) || n > f.Max {
				size = 0
			} else if size > 0 {
				o.SetInt(f, n)
			}
		case Text:
			size = d.plainText(value, o.Text(f))
		case Bool:
			if len(value) > len("true") && string(value[:len("true")]) == "true" {
				size, *o.Bool(f) = len("true"), true
			}
		}
		if size == 0 {
			break
		}
		rest = value[size:]
		previous = f.number
		present |= f.required
	}
	d.pos = len(d.text) - len(rest)
	return previous, present
}

// plainText reads a string without escapes, and returns its size with the quotes, or else 0.
func (d *Decoder) plainText(value []byte, into *string) int {
	end, hash := 1, uint32(0)
	for ; end < len(value) && plain[value[end]]; end++ {
		hash = mix(hash, value[end])
	}
	if value[0] != '"' || end == len(value) || value[end] != '"' {
		return 0
	}
	*into = d.internHashed(value[1:end], hash)
	return end + 1
}

func mix(hash uint32, c byte) uint32 { return hash*31 + uint32(c) }

func (d *Decoder) intern(text []byte) string {
	var hash uint32
	for _, c := range text {
		hash = mix(hash, c)
	}
	return d.internHashed(text, hash)
}

func (d *Decoder) internHashed(text []byte, hash uint32) string {
	const longestRepeated = 64
	if len(text) > longestRepeated {
		return string(text)
	}
	slot := &d.strings[hash*0x9e3779b1>>20]
	if *slot != string(text) {
		*slot = string(text)
	}
	return *slot
}

// shortNatural is natural for a number that is followed, within two words, by a comma or a brace.
func shortNatural(text []byte) (n int64, digits int) {
	n, digits = leadingDigits(binary.LittleEndian.Uint64(text))
	if digits == 8 {
		for ; digits < numberRoom-1 && text[digits]-'0' <= 9; digits++ {
			n = n*10 + int64(text[digits]-'0')
		}
	}
	if next := text[digits]; next != ',' && next != '}' || text[0] == '0' && digits > 1 {
		return 0, 0
	}
	return n, digits
}

// numberRoom is the length of text that shortNatural needs.
const numberRoom = 16
