package listing

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/spill"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

type sortKey struct {
	*query.Expr
	descending bool
}

func compileOrder(scope query.Scope, specs []string) ([]sortKey, error) {
	order := make([]sortKey, len(specs))
	for i, spec := range specs {
		source, descending := strings.CutPrefix(spec, "-")
		expression, err := scope.Compile(source)
		if err != nil {
			return nil, err
		}
		order[i] = sortKey{expression, descending}
	}
	return order, nil
}

// appendKey appends bytes that order as query.Compare does. Absent values come last in either direction.
func appendKey(key []byte, v query.Value, descending bool) []byte {
	if !v.Present {
		return append(key, 1)
	}
	key = append(key, 0)
	from := len(key)
	bits := math.Float64bits(v.Number) ^ 1<<63
	if v.Number < 0 {
		bits = ^math.Float64bits(v.Number)
	}
	key = binary.BigEndian.AppendUint64(append(key, byte(max(v.Kind, schema.KindFloat))), bits)
	key = append(append(key, strings.ReplaceAll(v.Text, "\x00", "\x00\x01")...), 0, 0)
	for i := from; descending && i < len(key); i++ {
		key[i] = ^key[i]
	}
	return key
}

// sorter orders records, in TMPDIR when they are many. Ties keep their order.
type sorter struct {
	order      []sortKey
	example    trace.Record
	spill      spill.Sorter
	key, value []byte
	decoder    trace.Decoder
}

func (s *sorter) add(record trace.Record, index int64) (err error) {
	s.key = s.key[:0]
	for _, key := range s.order {
		value, err := key.Value(record)
		if err != nil {
			return err
		}
		s.key = appendKey(s.key, value, key.descending)
	}
	if s.value, err = trace.Append(binary.AppendUvarint(s.value[:0], uint64(index)), record); err != nil {
		return err
	}
	return s.spill.Add(s.key, s.value)
}

func (s *sorter) each(take func(trace.Record, int64) error) error {
	for {
		value, err := s.spill.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		index, size := binary.Uvarint(value)
		record, err := s.decode(value[size:])
		if err == nil {
			err = take(record, int64(index))
		}
		if err != nil {
			return err
		}
	}
}

func (s *sorter) decode(line []byte) (trace.Record, error) {
	if _, isOwn := s.example.(*nodeGroup); !isOwn {
		return s.decoder.Decode(line)
	}
	group := new(nodeGroup)
	return group, new(codec.Decoder).Record(line, 0, codec.LayoutOf(reflect.TypeFor[nodeGroup]()).Bind(group))
}

func (s *sorter) close() { s.spill.Close() }
