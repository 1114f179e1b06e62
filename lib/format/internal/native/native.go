// Package native lets our own traces be imported, and so be sorted and merged with other files.
package native

import (
	"bytes"
	"regexp"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Format is the JSON-lines trace.
var Format = foreign.Format{Name: "jobtrace", Summary: "this product's own JSON-lines trace", Recognise: recognise, Read: read}

// jobLine matches a job even where one of its values is wrong, so that the reader can say which.
var jobLine = regexp.MustCompile(`^\{.*("id"\s*:.*"submit"\s*:|"submit"\s*:.*"id"\s*:|"type"\s*:\s*"(trace|job)")`)

func recognise(head []byte, _ bool) bool {
	line := bytes.TrimSpace(head)
	if end := bytes.IndexAny(line, "\r\n"); end >= 0 {
		line = line[:end]
	}
	record, err := new(trace.Decoder).Decode(line)
	if err != nil {
		return len(line) < 4096 && jobLine.Match(line)
	}
	_, unknown := record.(*trace.Unknown)
	return !unknown
}

func read(in *foreign.Input, out trace.Sink) error {
	reader := trace.NewReader(in, in.Name)
	traces := 0
	return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
		if _, isHeader := record.(*trace.Header); isHeader {
			traces++
			if traces == 2 {
				in.Remarks.Sayf("%s: holds several traces, which are merged", in.Name)
			}
		}
		return out.Write(record)
	}), reader)
}
