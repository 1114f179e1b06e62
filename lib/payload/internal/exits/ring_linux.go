package exits

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ringBytes holds 4,096 exits. Two rings are half of what a user may lock for each CPU by default.
const ringBytes = 128 << 10

// ring is the buffer into which the kernel writes an event's records.
type ring struct {
	file   int
	mapped []byte
	header *unix.PerfEventMmapPage
	data   []byte
}

func mapRing(file int) (*ring, error) {
	mapped, err := unix.Mmap(file, 0, os.Getpagesize()+ringBytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping a perf buffer, which kernel.perf_event_mlock_kb limits: %w", err)
	}
	return &ring{file, mapped, (*unix.PerfEventMmapPage)(unsafe.Pointer(&mapped[0])), mapped[os.Getpagesize():]}, nil
}

// drain lends each record that waits to visit, and then frees their room.
func (r *ring) drain(visit func(record []byte)) {
	head, tail := atomic.LoadUint64(&r.header.Data_head), r.header.Data_tail
	for tail < head {
		// Records are multiples of 8 bytes, so a header never wraps round.
		record := r.data[tail%ringBytes:]
		size := int(binary.NativeEndian.Uint16(record[6:]))
		if size < minRecordBytes {
			break // The kernel writes no such record.
		}
		if size > len(record) {
			record = append(record, r.data[:size-len(record)]...)
		}
		visit(record[:size])
		tail += uint64(size)
	}
	atomic.StoreUint64(&r.header.Data_tail, head)
}

// minRecordBytes is a header, two ids, eight more bytes and the time.
const minRecordBytes = 32

// decode takes one record, laid out as in linux/perf_event.h.
func (f *Feed) decode(record []byte) {
	word := func(offset int) int { return int(binary.NativeEndian.Uint32(record[offset:])) }
	long := func(offset int) int64 { return int64(binary.NativeEndian.Uint64(record[offset:])) }
	event := Event{PID: word(8), time: long(len(record) - 8)}
	switch kind := word(0); {
	case kind == unix.PERF_RECORD_FORK && word(16) == event.PID: // Otherwise it is a thread.
		event.Kind, event.Parent = Forked, word(12)
	case kind == unix.PERF_RECORD_COMM && word(12) == event.PID:
		event.Kind = Renamed
		event.Name = strings.ToValidUTF8(unix.ByteSliceToString(record[16:]), "?")
	case kind == unix.PERF_RECORD_READ && long(16) > 0:
		event.Kind, event.CPU = Exited, time.Duration(long(16))
	case kind == unix.PERF_RECORD_LOST:
		f.lost += long(16)
		return
	default:
		return
	}
	f.waiting = append(f.waiting, event)
}
