package codec

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Most of a trace is integers. These functions take eight digits at a time, one in each byte of
// a word, so that a number's length costs no branch that the processor could guess wrongly.

const (
	eachByte   = 0x0101010101010101
	zeroDigits = '0' * eachByte
)

// leadingDigits returns the number that a word of text begins with, and how many digits it has.
func leadingDigits(text uint64) (n int64, count int) {
	values := text ^ zeroDigits
	count = bits.TrailingZeros64((values+(0x80-10)*eachByte|values)&(0x80*eachByte)) / 8
	values <<= 64 - 8*uint(count)
	values = (values * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	values = (values * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(values * (10000<<32 + 1) >> 32), count
}

// eightDigits returns the digits of a number below 10^8, the first in the lowest byte.
func eightDigits(n uint64) uint64 {
	halves := n/10000 | n%10000<<32
	hundreds := (halves * 10486 >> 20) & 0x0000007f0000007f
	pairs := (halves-100*hundreds)<<16 | hundreds
	tens := (pairs * 103 >> 10) & 0x000f000f000f000f
	return (pairs-10*tens)<<8 | tens
}

// appendNumbered appends a short key and a number below 10^16.
func appendNumbered(out []byte, k *key, n uint64) []byte {
	const most = 3 * shortKey // More than is written, which shows the compiler that no index is out of range.
	start := len(out)
	out = slices.Grow(out, most)
	room := (*[most]byte)(out[start : start+most])
	k.put(room[:])
	lead, size := n, len(k.text)&31
	if n >= 1e8 {
		lead = n / 1e8
	}
	digits := eightDigits(lead)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	binary.LittleEndian.PutUint64(room[size:], (digits|zeroDigits)>>(8*zeros&63))
	size += 8 - zeros
	if n >= 1e8 {
		binary.LittleEndian.PutUint64(room[size:], eightDigits(n-lead*1e8)|zeroDigits)
		size += 8
	}
	return out[:start+size]
}
