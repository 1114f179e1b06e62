package main

import (
	"io"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// reportFlags are the flags of every subcommand that writes a report.
type reportFlags struct {
	Format report.Format `enum:"text,json,csv,html" default:"text" help:"One of text, json, csv and html."`
	cli.Output
}

// write writes the documents, usually one for each trace, in the chosen format.
func (f *reportFlags) write(env *cli.Env, documents ...*report.Document) error {
	return f.Write(env, func(out io.Writer) error { return report.Write(out, f.Format, documents...) })
}

// reportOnEach returns a document on each trace of the input, with the notes added to it.
func reportOnEach(
	env *cli.Env, input *cli.Input, notes []string, describe func(*trace.Trace) (*report.Document, error),
) ([]*report.Document, error) {
	stream, err := input.Open(env)
	if err != nil {
		return nil, err
	}
	var documents []*report.Document
	err = trace.EachSorted(stream, func(t *trace.Trace) error {
		document, err := describe(t)
		if err != nil {
			return err
		}
		document.Notes = append(document.Notes, notes...)
		documents = append(documents, document)
		return nil
	})
	return documents, err
}
