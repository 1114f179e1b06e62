// Package cstruct reads the members of C structs that an x86-64 program wrote to a file as they lay in memory.
package cstruct

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
)

// Record is a struct's bytes.
type Record []byte

// Int32 returns the int at an offset.
func (r Record) Int32(at int) int64 { return int64(int32(binary.LittleEndian.Uint32(r[at:]))) }

// Int64 returns the long at an offset.
func (r Record) Int64(at int) int64 { return int64(binary.LittleEndian.Uint64(r[at:])) }

// Chars returns a char array up to its first NUL. What follows that is left over from earlier strings.
func (r Record) Chars(at, size int) []byte {
	chars, _, _ := bytes.Cut(r[at:at+size], []byte{0})
	return chars
}

// String is Chars as UTF-8.
func (r Record) String(at, size int) string {
	return strings.ToValidUTF8(string(r.Chars(at, size)), "\ufffd")
}

// IsText reports whether the bytes could be a name, not uninitialised memory.
func IsText(chars []byte) bool {
	return !slices.ContainsFunc(chars, func(c byte) bool { return c < ' ' || c == 0x7f })
}

// ErrCut is the cause given for a record that the file's end cuts short.
var ErrCut = errors.New("the file ends inside this record, so it was cut short")

// Fill reads a whole record. It returns io.EOF only if there is none of it.
func Fill(in *foreign.Input, record Record) error {
	_, err := io.ReadFull(in, record)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCut
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("%s: %w", in.Name, err)
	}
	return err
}

// Memory splits Slurm's 64-bit memory request, whose top bit means per CPU. It is not set for Slurm's marks for none.
func Memory(word int64) (mib int64, perCPU, set bool) {
	const maxMiB = 1 << 44
	mib = word & (1<<63 - 1)
	return mib, word < 0, mib <= maxMiB && mib != 0xFFFFFFFE
}
