package tabular

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxValueBytes limits what is held of a document at one time.
const maxValueBytes = 256 << 20

// JSON walks a document too large to hold, and knows its place by line.
type JSON struct {
	Name    string // As messages call it.
	source  io.Reader
	decoder *json.Decoder
	// unseen is what the decoder has been given beyond the offset, which is on this line.
	unseen []byte
	offset int64
	line   int64
}

// NewJSON returns a walker of one or more documents.
func NewJSON(text io.Reader, name string) *JSON {
	j := &JSON{Name: name, source: text, line: 1}
	j.decoder = json.NewDecoder(readerFunc(j.read))
	return j
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func (j *JSON) read(p []byte) (int, error) {
	if len(j.unseen) > maxValueBytes {
		return 0, errors.New("one value is longer than the limit of 256 MiB")
	}
	n, err := j.source.Read(p)
	j.unseen = append(j.unseen, p[:n]...)
	return n, err
}

// Line returns the line on which the next value begins.
func (j *JSON) Line() int64 {
	passed := j.decoder.InputOffset() - j.offset
	j.line += int64(bytes.Count(j.unseen[:passed], []byte("\n")))
	j.unseen = j.unseen[passed:]
	j.offset += passed
	gap := len(j.unseen) - len(bytes.TrimLeft(j.unseen, ", \t\r\n"))
	return j.line + int64(bytes.Count(j.unseen[:gap], []byte("\n")))
}

func (j *JSON) fail(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the JSON is cut short")
	}
	return fmt.Errorf("%s:%d: %w", j.Name, j.Line(), err)
}

// EachMember calls visit, which must read the value, for each member of the next object. It returns io.EOF if there is none.
func (j *JSON) EachMember(visit func(name string) error) error {
	opening, err := j.decoder.Token()
	if errors.Is(err, io.EOF) {
		return io.EOF
	}
	return j.each(opening, err, '{', func() error {
		token, err := j.decoder.Token()
		if err != nil {
			return j.fail(err)
		}
		name, _ := token.(string) // The decoder allows nothing else here.
		return visit(name)
	})
}

// EachItem calls visit, which must read the item, for each item of the next list.
func (j *JSON) EachItem(visit func() error) error {
	opening, err := j.decoder.Token()
	return j.each(opening, err, '[', visit)
}

func (j *JSON) each(opening json.Token, err error, wanted json.Delim, visit func() error) error {
	if err != nil {
		return j.fail(err)
	}
	if opening != wanted {
		return j.fail(fmt.Errorf("expected %v, not %.40v", wanted, opening))
	}
	for j.decoder.More() {
		if err := visit(); err != nil {
			return err
		}
	}
	if _, err := j.decoder.Token(); err != nil {
		return j.fail(err)
	}
	return nil
}

// Decode reads the next value. After a bad one, which is of the wrong shape, the walk can go on; after err it cannot.
func (j *JSON) Decode(value any) (bad, err error) {
	before := j.decoder.InputOffset()
	bad = j.decoder.Decode(value)
	if bad == nil {
		return nil, nil
	}
	if wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](bad); isWrongType {
		return errors.New(strings.TrimPrefix(wrong.Field+": a JSON "+wrong.Value+" is not expected here", ": ")), nil
	}
	_, isSyntax := errors.AsType[*json.SyntaxError](bad)
	if isSyntax || j.decoder.InputOffset() <= before+1 || errors.Is(bad, io.ErrUnexpectedEOF) {
		return nil, j.fail(bad)
	}
	return bad, nil
}

// Skip passes over the next value.
func (j *JSON) Skip() error {
	_, err := j.Decode(new(json.RawMessage))
	return err
}

// HasMore reports whether anything follows the document that was just read.
func (j *JSON) HasMore() bool {
	_, err := j.decoder.Token()
	return !errors.Is(err, io.EOF)
}
