package main

import (
	"github.com/alecthomas/kong"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/cmd/internal/editflags"
	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/experiment"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// editParser reads tracedit's flags in a scenario.
func editParser(env *cli.Env, seed int64) experiment.EditParser {
	return func(name string, words []string) (func(trace.Sink, trace.Source) error, []string, error) {
		var grammar struct {
			editflags.Flags
			Settings []string `arg:"" optional:"" sep:"none"`
		}
		parser, err := cli.NewParser(&grammar, kong.NoDefaultHelp())
		if err != nil {
			return nil, nil, err
		}
		if _, err := parser.Parse(editflags.GatherInsertPairs(words)); err != nil {
			return nil, nil, err
		}
		if _, err := grammar.Operations(nil, seed); err != nil {
			return nil, nil, err
		}
		return func(out trace.Sink, in trace.Source) error {
			remarks := remark.New(func(line string) { env.Remarks.Sayf("%s: %s", name, line) })
			defer remarks.Flush()
			operations, err := grammar.Operations(remarks, seed) // They serve one trace only.
			if err != nil {
				return err
			}
			return editor.Apply(out, in, remarks, operations...)
		}, grammar.Settings, nil
	}
}
