package format

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/format/internal/bsc"
	"github.com/jobtrace/jobtrace/lib/format/internal/sacctexport"
	"github.com/jobtrace/jobtrace/lib/format/internal/swf"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Export returns a Sink that writes one trace to out as "swf", "sacct" or "bsc".
// Its own error means that the name or an option is wrong.
func Export(name string, out io.Writer, options foreign.ExportOptions) (foreign.Exporter, error) {
	if options.Zone == nil {
		options.Zone = time.Local
	}
	var exporter foreign.Exporter
	switch name {
	case "swf":
		exporter = swf.NewExporter(out, options)
	case "sacct":
		exporter = sacctexport.New(out, options)
	case "bsc":
		var err error
		if exporter, err = bsc.NewExporter(out, options); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("%q is not a format that can be written; there are swf, sacct and bsc", name)
	}
	return &singleTrace{Exporter: exporter}, nil
}

// ExportsBinary reports whether the named format's files are unfit for a terminal.
func ExportsBinary(name string) bool { return name == "bsc" }

// singleTrace refuses a second trace, whose ids and times would be mixed with the first one's.
type singleTrace struct {
	foreign.Exporter
	began bool
}

func (s *singleTrace) Write(record trace.Record) error {
	if _, isHeader := record.(*trace.Header); isHeader {
		if s.began {
			return errors.New("the input holds several traces, and a file of this format holds one; tracebuild FILE... merges them")
		}
		s.began = true
	}
	return s.Exporter.Write(record)
}
