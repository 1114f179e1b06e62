// Package spill sorts more data than should be held in memory, using files in TMPDIR.
package spill

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tempfile"
)

const defaultBudget = 8 << 20

// sizesBytes is the room that the two sizes take before each item.
const sizesBytes = 8

// Sorter orders values by the bytes of their keys; equal keys keep the order they were added in.
// Add everything, then call Next. The zero value is ready to use.
type Sorter struct {
	// Budget is the bytes held in memory before they go to disk. Zero is 8 MiB.
	Budget int

	data     []byte // The items as a run has them: two sizes, the key and the value.
	unsorted bool   // The entries are not in the order of their keys.
	entries  []entry
	spare    []entry  // For sorting.
	file     *os.File // All runs, back to back.
	written  int64
	lastKey  []byte // Of the last run.
	runs     runHeap
	reading  bool
	given    *run // Its value is in the caller's hands.
}

// Key appends n so that keys order as their numbers do.
func Key(key []byte, n int64) []byte { return binary.BigEndian.AppendUint64(key, uint64(n)^1<<63) }

// Add copies a key and its value.
func (s *Sorter) Add(key, value []byte) error {
	start := len(s.data)
	s.data = binary.LittleEndian.AppendUint32(s.data, uint32(len(key)))
	s.data = binary.LittleEndian.AppendUint32(s.data, uint32(len(key)+len(value)))
	at := len(s.data)
	s.data = append(append(s.data, key...), value...)
	added := entry{rankOf(key), int32(start), int32(at), int32(at + len(key)), int32(len(s.data))}
	s.unsorted = s.unsorted || len(s.entries) > 0 && s.compare(s.entries[len(s.entries)-1], added) > 0
	s.entries = append(s.entries, added)
	if len(s.data) < cmp.Or(s.Budget, defaultBudget) {
		return nil
	}
	return s.writeRun()
}

// writeRun empties the memory. Items that follow those of the last run only make that run longer.
func (s *Sorter) writeRun() error {
	if s.file == nil {
		file, err := tempfile.New()
		if err != nil {
			return err
		}
		s.file = file
	}
	s.sort()
	if len(s.runs) == 0 || bytes.Compare(s.keyOf(s.entries[0]), s.lastKey) < 0 {
		s.runs = append(s.runs, &run{number: len(s.runs), start: s.written})
	}
	s.written += int64(len(s.data))
	s.lastKey = append(s.lastKey[:0], s.keyOf(s.entries[len(s.entries)-1])...)
	s.runs[len(s.runs)-1].end = s.written
	err := s.writeItems()
	s.data, s.entries, s.unsorted = s.data[:0], s.entries[:0], false
	return tempfile.Explain(err)
}

func (s *Sorter) writeItems() error {
	if !s.unsorted {
		_, err := s.file.Write(s.data)
		return err
	}
	out := bufio.NewWriterSize(s.file, 64<<10)
	for _, e := range s.entries {
		_, _ = out.Write(s.data[e.start:e.end]) // Flush reports a failure.
	}
	return out.Flush()
}

// Next returns the next value, valid until the following call, or io.EOF.
func (s *Sorter) Next() ([]byte, error) {
	if !s.reading {
		s.reading = true
		if err := s.beginReading(); err != nil {
			return nil, err
		}
	}
	if s.file != nil {
		return s.merge()
	}
	if len(s.entries) == 0 {
		return nil, io.EOF
	}
	e := s.entries[0]
	s.entries = s.entries[1:]
	return s.data[e.value:e.end], nil
}

func (s *Sorter) beginReading() error {
	if s.file == nil {
		s.sort()
		return nil
	}
	if len(s.entries) > 0 {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	s.data, s.entries, s.spare = nil, nil, nil
	for _, r := range s.runs {
		r.reader = bufio.NewReaderSize(io.NewSectionReader(s.file, r.start, r.end-r.start), max(16<<10, (128<<10)/len(s.runs)))
		if err := r.advance(); err != nil {
			return tempfile.Explain(err)
		}
	}
	heap.Init(&s.runs)
	return nil
}

func (s *Sorter) merge() ([]byte, error) {
	if s.given != nil {
		switch err := s.given.advance(); {
		case errors.Is(err, io.EOF):
			heap.Pop(&s.runs)
		case err != nil:
			return nil, tempfile.Explain(err)
		case len(s.runs) > 1:
			heap.Fix(&s.runs, 0)
		}
		s.given = nil
	}
	if len(s.runs) == 0 {
		return nil, io.EOF
	}
	s.given = s.runs[0]
	return s.given.item[len(s.given.key):], nil
}

// Close releases the sorter's file.
func (s *Sorter) Close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted any more.
	}
	*s = Sorter{Budget: s.Budget}
}

// run is a sorted stretch of the file, and its first unread item.
type run struct {
	number     int
	start, end int64
	reader     *bufio.Reader
	item, key  []byte
	large      []byte // Holds an item that the reader's buffer cannot.
}

func (r *run) advance() error {
	sizes, err := r.reader.Peek(sizesBytes)
	if err != nil {
		return err
	}
	keySize, size := binary.LittleEndian.Uint32(sizes), binary.LittleEndian.Uint32(sizes[4:])
	_, _ = r.reader.Discard(sizesBytes) // It cannot fail for what was peeked at.
	if int(size) > r.reader.Size() {
		r.large = slices.Grow(r.large[:0], int(size))[:size]
		r.item = r.large
		_, err = io.ReadFull(r.reader, r.item)
	} else {
		r.item, err = r.reader.Peek(int(size))
		_, _ = r.reader.Discard(len(r.item))
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err == nil {
		r.key = r.item[:keySize]
	}
	return err
}

type runHeap []*run

func (h runHeap) Len() int { return len(h) }
func (h runHeap) Less(i, j int) bool {
	return cmp.Or(bytes.Compare(h[i].key, h[j].key), h[i].number-h[j].number) < 0
}
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)   { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
