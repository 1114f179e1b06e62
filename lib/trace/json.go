package trace

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/internal/base/input"
)

const jobOpening = `{"type":"job"`

// Decoder turns lines into records. The zero value is ready to use.
type Decoder struct {
	codec codec.Decoder
	job   Job
}

// Decode reads one line. A *Job that it returns is reused by the next call.
func (d *Decoder) Decode(line []byte) (Record, error) {
	if bytes.HasPrefix(line, []byte(jobOpening)) {
		return d.decodeJob(line, len(jobOpening))
	}
	recordType, err := codec.TypeOf(line)
	if err != nil {
		return nil, err
	}
	if recordType != "" && recordType != "job" && !IsUserField(recordType) {
		recordType, _ = respell(recordType, recordTypes())
	}
	if recordType == "" || recordType == "job" {
		return d.decodeJob(line, 0)
	}
	record := New(recordType)
	err = d.codec.Record(line, 0, objectOf(record))
	if header, isHeader := record.(*Header); isHeader && header.Version > Version {
		return nil, fmt.Errorf("this trace has format version %d, and this jobtrace reads up to version %d; install a newer one",
			header.Version, Version)
	}
	return record, err
}

func (d *Decoder) decodeJob(line []byte, from int) (Record, error) {
	d.job = Job{}
	if err := d.codec.Record(line, from, jobLayout.Bind(&d.job)); err != nil {
		return nil, explain(line, err)
	}
	return &d.job, nil
}

// explain names the usual mistakes behind a line that is no record.
func explain(line []byte, err error) error {
	line = bytes.TrimSpace(line)
	switch {
	case string(line) == "{":
		return errors.New("a trace has one record a line, but this JSON is spread over several; use jq -c")
	case bytes.HasPrefix(line, []byte("[")):
		return errors.New("a trace has one record a line, but this is a JSON array; use jq -c '.[]'")
	case !bytes.HasPrefix(line, []byte("{")):
		return fmt.Errorf("%.24q is not a JSON record; tracebuild FILE converts other formats", line)
	}
	return err
}

// Append appends a record as JSON, without a line end. It fails for a field that is out of range.
func Append(out []byte, record Record) ([]byte, error) {
	out = codec.AppendString(append(out, `{"type":`...), record.RecordType())
	out, err := codec.AppendMembers(out, objectOf(record))
	return append(out, '}'), err
}

// encoder is Append for a stream, in which it learns what the jobs are like.
type encoder struct{ jobs codec.Encoder }

func (e *encoder) append(out []byte, record Record) ([]byte, error) {
	job, isJob := record.(*Job)
	if !isJob {
		return Append(out, record)
	}
	out, err := e.jobs.AppendMembers(append(out, jobOpening...), jobLayout.Bind(job))
	return append(out, '}'), err
}

// appendLimited refuses what no Reader would take, names the record in an error, and then appends nothing.
func (e *encoder) appendLimited(out []byte, record Record) ([]byte, error) {
	grown, err := e.append(out, record)
	if err == nil && len(grown)-len(out) > input.MaxLine {
		err = errors.New("the record is longer than the limit of 16 MiB")
	}
	if err != nil {
		return out, blame(record, err)
	}
	return grown, nil
}

// TimeOf returns a record's place in the timeline, if it has one.
func TimeOf(record Record) (int64, bool) {
	switch r := record.(type) {
	case *Job:
		return r.Submit, true
	case Event:
		return r.At(), true
	case *Unknown:
		text, _ := r.Extra.Get("time")
		at, err := strconv.ParseFloat(text, 64)
		return int64(max(0, min(at, codec.MaxInteger))), err == nil
	}
	return 0, false
}
