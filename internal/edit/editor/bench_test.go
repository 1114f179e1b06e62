package editor_test

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func BenchmarkSet(b *testing.B) {
	const jobs = 100_000
	var input []byte
	for id := range jobs {
		input = fmt.Appendf(input, `{"type":"job","id":%d,"user":"u%d","submit":%d,"duration":%d,"time_limit":7200,"tasks":8}`+"\n",
			id, id%400, 1_000_000+id*60, id%7000)
	}
	for _, assignment := range []string{"qos=high", "time_limit:=duration*2"} {
		b.Run(assignment, func(b *testing.B) {
			change, err := editor.Set(inUTC, assignment)
			for err == nil && b.Loop() {
				reader := trace.NewReader(bytes.NewReader(input), "input")
				err = editor.Apply(trace.NewWriter(io.Discard), reader, nil, editor.Modify(editor.Selection{}, change))
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*jobs), "ns/job")
		})
	}
}
