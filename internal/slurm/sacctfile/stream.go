package sacctfile

import (
	"fmt"
	"io"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// ReadStream is Read for one output, whose times are in the given zone.
func (r *Reader) ReadStream(printed io.Reader, name string, zone *time.Location, remarks *remark.Log, out trace.Sink) error {
	file, err := tabular.Open(printed, name, remarks)
	if err != nil {
		return err
	}
	file.Zone = zone
	file.BadRow = func(line int64, cause error) error {
		if !r.SkipBad {
			return fmt.Errorf("%s:%d: %w", name, line, cause)
		}
		remarks.Count(1, "bad row", "skipped in "+name)
		return nil
	}
	return r.Read([]*tabular.File{file}, out)
}
