package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
)

// headSize is how much of a file decides its format.
const headSize = 64 << 10

// ErrUnrecognised is the error for a file of no known format.
var ErrUnrecognised = errors.New("its format is not recognised")

// File is a file to import, whose format is known.
type File struct {
	Name   string
	Format *foreign.Format

	open    func() (io.ReadCloser, error)
	regular bool // It can be opened again.
	source  io.Closer
	content *bufio.Reader // Nil while the file is closed.
}

// Recognise finds the format of a file from its content, unless one is given. It calls open
// again for the import if the file is a regular one, so that any number of files can wait their turn.
func Recognise(name string, open func() (io.ReadCloser, error), given *foreign.Format) (*File, error) {
	file := &File{Name: name, Format: given, open: open}
	if err := file.begin(); err != nil {
		return nil, err
	}
	if regular, has := file.source.(interface{ Stat() (fs.FileInfo, error) }); has {
		info, err := regular.Stat()
		file.regular = err == nil && info.Mode().IsRegular()
	}
	file.rewind()
	return file, nil
}

func (f *File) rewind() bool {
	if f.regular {
		f.close()
	}
	return f.regular
}

// onDemand reads a file, and opens it first if it is closed.
type onDemand struct{ file *File }

func (d onDemand) Read(p []byte) (int, error) {
	if err := d.file.begin(); err != nil {
		return 0, err
	}
	return d.file.content.Read(p)
}

// begin opens the file, if it is closed, for reading in its format.
func (f *File) begin() error {
	if f.content != nil {
		return nil
	}
	source, err := f.open()
	if err != nil {
		return err
	}
	f.source = source
	if f.content, err = f.decode(source); err != nil {
		f.close()
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

func (f *File) decode(source io.Reader) (*bufio.Reader, error) {
	unpacked, err := input.Decompress(source)
	if err != nil {
		return nil, err
	}
	raw := bufio.NewReaderSize(unpacked, headSize)
	if err := f.recognise(raw, true); err != nil || f.Format != nil && f.Format.Binary {
		return raw, err
	}
	text := bufio.NewReaderSize(input.UncheckedText(raw), headSize)
	if err := f.recognise(text, false); err != nil || f.Format != nil {
		return text, err
	}
	head, _ := text.Peek(headSize)
	return nil, fmt.Errorf("%w: %s", ErrUnrecognised, describe(head))
}

func (f *File) recognise(content *bufio.Reader, binary bool) error {
	head, err := content.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(head) == 0 {
		return fmt.Errorf("%w: it is empty", ErrUnrecognised)
	}
	for i := 0; f.Format == nil && i < len(formats); i++ {
		if format := &formats[i]; format.Binary == binary && format.Recognise != nil && format.Recognise(head, err != nil) {
			f.Format = format
		}
	}
	return nil
}

var slurmConf = regexp.MustCompile(`(?im)^\s*(NodeName|PartitionName|ClusterName|SlurmctldHost)=`)

// describe says what an unrecognised file seems to be, and what to do about it.
func describe(head []byte) string {
	for _, known := range []struct{ magic, advice string }{
		{"PK\x03\x04", "it is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
		{"\xd0\xcf\x11\xe0", "it is a workbook; save the sheet as CSV"},
		{"\xfd7zXZ", "it is packed with xz; unpack it, or use gzip, zstd or bzip2"},
	} {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			return known.advice
		}
	}
	if bytes.IndexByte(head, 0) >= 0 {
		return "it is binary, and no known layout fits its records; --from FORMAT says why not"
	}
	if slurmConf.Match(head) {
		return "it is a slurm.conf, which holds no jobs; give it with --conf"
	}
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return "it is a JSON array, and a trace has one record a line; use jq -c '.[]'"
	}
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return fmt.Sprintf("it begins %.40q; --from names a format, --map the columns of a CSV, and --columns those of a table without a header", line)
}

func (f *File) close() {
	if f.source != nil {
		_ = f.source.Close() // It was only read.
	}
	f.source, f.content = nil, nil
}
