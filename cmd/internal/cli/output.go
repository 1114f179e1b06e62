package cli

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/jobtrace/jobtrace/lib/trace"
)

const stdoutName = "standard output"

var errClosedPipe = errors.New("the reader has gone")

// Output is the flag of a command that writes data.
type Output struct {
	Path string `name:"output" short:"o" placeholder:"FILE" help:"Write here, not to standard output. A name that ends in .gz or .zst is compressed."`

	inPlace bool
}

// InPlace is the output that replaces a file with its edited form, compressed as the file is.
func InPlace(path string) Output { return Output{Path: path, inPlace: true} }

// Replaces reports whether the output takes the place of one of the input's files.
func (o *Output) Replaces(input *Input) bool {
	old, err := os.Stat(o.Path)
	if err != nil || !old.Mode().IsRegular() {
		return false
	}
	stdin, _ := os.Stdin.Stat()
	return os.SameFile(old, stdin) || slices.ContainsFunc(input.Files, func(path string) bool {
		read, _ := os.Stat(path)
		return os.SameFile(old, read)
	})
}

// IsStdout reports whether the data goes to standard output.
func (o *Output) IsStdout() bool { return o.Path == "" || o.Path == "-" }

// Write calls produce with the output, buffered.
func (o *Output) Write(env *Env, produce func(io.Writer) error) error {
	return o.open(env, false, func(out io.Writer) error {
		buffered := bufio.NewWriterSize(out, 64<<10)
		if err := produce(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// WriteTrace calls produce with a writer of traces, and seals the stream or marks it failed.
func (o *Output) WriteTrace(env *Env, produce func(*trace.Writer) error) error {
	return o.open(env, true, func(out io.Writer) error {
		writer := trace.NewWriter(out)
		if err := produce(writer); err != nil {
			_ = writer.Fail(err) // If this fails too, the missing end says the same.
			return err
		}
		return writer.Close()
	})
}

func (o *Output) open(env *Env, writesTrace bool, produce func(io.Writer) error) error {
	if o.IsStdout() {
		return produce(namedWriter{os.Stdout, stdoutName})
	}
	produce, err := o.compressing(produce)
	if err != nil {
		return err
	}
	old, err := os.Stat(o.Path)
	if err != nil {
		return o.replace(env, nil, produce)
	}
	if old.Mode().IsRegular() {
		if err := env.checkOverwrite(o.Path, old, writesTrace); err != nil && !o.inPlace {
			return err
		}
		return o.replace(env, old, produce)
	}
	device, err := os.OpenFile(o.Path, os.O_WRONLY, 0) // A device or a pipe cannot be replaced.
	if err != nil {
		return FileError(o.Path, err)
	}
	return errors.Join(produce(namedWriter{device, o.Path}), device.Close())
}

func (o *Output) compressing(produce func(io.Writer) error) (func(io.Writer) error, error) {
	if !o.inPlace {
		return compressed(o.Path, filepath.Ext(o.Path), produce)
	}
	suffix, err := suffixOfContent(o.Path)
	if err != nil {
		return nil, err
	}
	return compressed(o.Path, suffix, produce)
}

// replace writes beside the file and then renames. Old is nil for a new file.
func (o *Output) replace(env *Env, old fs.FileInfo, produce func(io.Writer) error) error {
	target, err := filepath.EvalSymlinks(o.Path)
	if err != nil {
		target = o.Path
	}
	file, err := env.signals.createUnfinished(filepath.Dir(target), "."+filepath.Base(target)+".part-")
	if err != nil {
		return FileError(o.Path, err)
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }() // Nothing is left of it after a success.
	if err := produce(namedWriter{file, o.Path}); err != nil {
		return err
	}
	mode := newFileMode
	if old != nil {
		mode = o.inherit(env, file, old)
	}
	err = errors.Join(file.Chmod(mode), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(file.Name(), target)
	}
	if err != nil {
		return FileError(o.Path, err)
	}
	return nil
}

// inherit gives a file the owner and group of the one that it replaces, and returns the mode that it should have.
func (o *Output) inherit(env *Env, file *os.File, old fs.FileInfo) fs.FileMode {
	owner, mode := old.Sys().(*syscall.Stat_t), old.Mode().Perm()
	if file.Chown(int(owner.Uid), int(owner.Gid)) == nil {
		return mode
	}
	if file.Chown(-1, int(owner.Gid)) == nil {
		env.Remarks.Sayf("warning: %s now belongs to you, since only root can keep another's ownership", o.Path)
		return mode
	}
	env.Remarks.Sayf("warning: %s could not keep its group, so your own group gets no more access than others", o.Path)
	return mode&^0o070 | mode&0o007<<3
}

// newFileMode is found at start-up, because reading the umask means setting it for a moment.
var newFileMode = func() fs.FileMode {
	mask := syscall.Umask(0)
	syscall.Umask(mask)
	return 0o666 &^ fs.FileMode(mask)
}()

type namedWriter struct {
	file *os.File
	name string
}

func (w namedWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	return n, writeError(w.name, err)
}

func writeError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EPIPE):
		return errClosedPipe
	}
	return FileError(name, err)
}
