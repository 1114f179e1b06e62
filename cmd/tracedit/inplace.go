package main

import (
	"io/fs"
	"os"
	"slices"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (c *command) editInPlace(env *cli.Env) error {
	switch {
	case len(c.Files) == 0 || slices.Contains(c.Files, "-"):
		return cli.Usagef("--in-place needs a file, not standard input")
	case c.Path != "":
		return cli.Usagef("--in-place replaces the file that it reads, so it cannot go with -o")
	case c.Merge && len(c.Files) > 1:
		return cli.Usagef("--merge makes one trace of several files; name it with -o instead of --in-place")
	}
	if err := checkEachOnce(c.Files); err != nil {
		return err
	}
	for _, path := range c.Files {
		remarks := env.Remarks
		if len(c.Files) > 1 {
			remarks = remark.New(func(line string) { env.Remarks.Sayf("%s: %s", path, line) })
		}
		input := cli.Input{Files: []string{path}, Partial: c.Partial}
		output := cli.InPlace(path)
		if err := c.edit(env, remarks, &input, &output); err != nil {
			return err
		}
		remarks.Flush()
	}
	return nil
}

// checkEachOnce runs before any file is changed, because an edit such as time_limit*=2 must not be made twice.
func checkEachOnce(paths []string) error {
	var files []fs.FileInfo
	for _, path := range paths {
		file, err := os.Stat(path)
		if err != nil {
			return cli.FileError(path, err)
		}
		if slices.ContainsFunc(files, func(other fs.FileInfo) bool { return os.SameFile(file, other) }) {
			return cli.Usagef("%s is named twice, so --in-place would edit it twice", path)
		}
		files = append(files, file)
	}
	return nil
}

// jobCounter notes whether any job was read, and whether any was written.
type jobCounter struct {
	source        trace.Source
	sink          trace.Sink
	read, written bool
}

func (c *jobCounter) Next() (trace.Record, error) {
	record, err := c.source.Next()
	_, isJob := record.(*trace.Job)
	c.read = c.read || isJob
	return record, err
}

func (c *jobCounter) Write(record trace.Record) error {
	_, isJob := record.(*trace.Job)
	c.written = c.written || isJob
	return c.sink.Write(record)
}
