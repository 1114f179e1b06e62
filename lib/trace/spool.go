package trace

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/internal/base/spill"
)

// Spool holds any number of records, in TMPDIR when they are many, and gives them back
// by rising place. Ties keep their order. The zero value is ready to use.
type Spool struct {
	sorter     spill.Sorter
	encoder    encoder
	decoder    *Decoder
	files      []string // The origins seen.
	key, value []byte
}

// Add keeps a record at a place.
func (s *Spool) Add(place int64, record Record) (err error) {
	var origin Origin
	if job, isJob := record.(*Job); isJob {
		origin = job.Origin
	}
	if s.value, err = s.encoder.append(s.appendOrigin(s.value[:0], origin), record); err != nil {
		return blame(record, err)
	}
	return s.keep(place)
}

// AddLine is Add for a job that is encoded already.
func (s *Spool) AddLine(place int64, line *Line) error {
	s.value = append(s.appendOrigin(s.value[:0], line.origin), line.text...)
	return s.keep(place)
}

func (s *Spool) keep(place int64) error {
	s.key = spill.Key(s.key[:0], place)
	return s.sorter.Add(s.key, s.value)
}

func (s *Spool) appendOrigin(out []byte, origin Origin) []byte {
	file := len(s.files) - 1
	if file < 0 || s.files[file] != origin.File {
		file = slices.Index(s.files, origin.File)
		if file < 0 {
			file = len(s.files)
			s.files = append(s.files, origin.File)
		}
	}
	return binary.AppendUvarint(binary.AppendUvarint(out, uint64(file)), uint64(origin.Line))
}

// Write keeps a record at place 0, so that a Spool also serves as a plain queue.
func (s *Spool) Write(record Record) error { return s.Add(0, record) }

// Next returns the next record, valid until the following call, or io.EOF.
func (s *Spool) Next() (Record, error) {
	text, origin, err := s.nextText()
	if err != nil {
		return nil, err
	}
	return s.decode(text, origin)
}

func (s *Spool) nextText() ([]byte, Origin, error) {
	value, err := s.sorter.Next()
	if err != nil {
		return nil, Origin{}, err
	}
	file, fileSize := binary.Uvarint(value)
	line, lineSize := binary.Uvarint(value[fileSize:])
	return value[fileSize+lineSize:], Origin{s.files[file], int64(line)}, nil
}

func (s *Spool) decode(text []byte, origin Origin) (Record, error) {
	if s.decoder == nil {
		s.decoder = new(Decoder)
	}
	record, err := s.decoder.Decode(text)
	if job, isJob := record.(*Job); isJob {
		job.Origin = origin
	}
	return record, err
}

// CopyTo is Copy from the spool, for jobs whose ids and order have been checked already.
// A Writer gets them as the lines that they are kept in, which spares decoding and encoding them again.
func (s *Spool) CopyTo(sink Sink) error {
	writer, isWriter := sink.(*Writer)
	for {
		text, origin, err := s.nextText()
		if err != nil {
			return ignoreEOF(err)
		}
		if isWriter && writer.open && len(text) <= input.MaxLine && bytes.HasPrefix(text, []byte(jobOpening)) {
			err = writer.writeText(text)
		} else {
			err = s.decodeTo(sink, text, origin)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Spool) decodeTo(sink Sink, text []byte, origin Origin) error {
	record, err := s.decode(text, origin)
	if err != nil {
		return err
	}
	return sink.Write(record)
}

// Close releases the temporary space.
func (s *Spool) Close() { s.sorter.Close() }
