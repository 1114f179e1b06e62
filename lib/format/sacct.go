package format

import (
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/sacctfile"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var (
	sacctFormat = foreign.Format{
		Name: "sacct", Summary: "sacct's output: delimited, fixed width or JSON",
		Recognise: sacctfile.Recognise, ReadAll: readAccounting((*sacctfile.Reader).Read),
	}
	completionLogFormat = foreign.Format{
		Name: "jobcomp", Summary: "Slurm's job completion log",
		Recognise: sacctfile.RecogniseCompletionLog, ReadAll: readAccounting((*sacctfile.Reader).ReadCompletionLogs),
	}
)

func readAccounting(read func(*sacctfile.Reader, []*tabular.File, trace.Sink) error) func([]*foreign.Input, trace.Sink) error {
	return func(ins []*foreign.Input, out trace.Sink) error {
		files := make([]*tabular.File, len(ins))
		for i, in := range ins {
			files[i] = in.Text()
		}
		options := &ins[0].Options
		return read(&sacctfile.Reader{
			Columns: options.Columns,
			Cluster: options.Cluster,
			SkipBad: options.SkipBad,
			Machine: options.Site,
		}, files, out)
	}
}
