package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// Input is the arguments of a command that reads traces.
type Input struct {
	Files   []string `arg:"" optional:"" name:"file" help:"Traces to read, plain or compressed. Default: standard input."`
	Partial bool     `help:"Accept a trace that was cut short."`
}

// Open returns the files' traces as one stream. It closes each file at its end.
func (in *Input) Open(env *Env) (trace.Source, error) {
	paths := in.Files
	if len(paths) == 0 {
		if IsTerminal(os.Stdin) {
			return nil, Usagef("give a trace as a file or on standard input, as in: tracebuild | %s", env.name)
		}
		paths = []string{"-"}
	}
	return &fileStream{paths: paths, partial: in.Partial, env: env}, nil
}

// OpenFile opens a file, or standard input for "-", and returns the name that messages use.
func OpenFile(path string) (file io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), "stdin", nil
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, path, FileError(path, err)
	}
	if info, err := opened.Stat(); err == nil && info.IsDir() {
		return nil, path, errors.Join(fmt.Errorf("%s: is a folder, not a file", path), opened.Close())
	}
	return opened, path, nil
}

// FileError names the file once, as the user gave it.
func FileError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

type fileStream struct {
	paths   []string
	partial bool
	env     *Env
	file    io.Closer
	reader  *trace.Reader
}

func (s *fileStream) Next() (trace.Record, error) {
	for {
		if s.reader != nil {
			record, err := s.reader.Next()
			if err == nil || !errors.Is(err, io.EOF) {
				return record, err
			}
			_ = s.file.Close() // It was only read.
			s.reader = nil
		}
		if len(s.paths) == 0 {
			return nil, io.EOF
		}
		file, name, err := OpenFile(s.paths[0])
		if err != nil {
			return nil, err
		}
		s.paths, s.file, s.reader = s.paths[1:], file, trace.NewReader(file, name)
		s.reader.Partial, s.reader.Remarks = s.partial, s.env.Remarks
	}
}
