// Package input undoes what happens to a file between its writer and its reader:
// compression, byte-order marks, UTF-16 and other line ends.
package input

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 64 << 10

// Decompress returns r's content, unpacked if it starts like gzip, zstd or bzip2.
func Decompress(r io.Reader) (*bufio.Reader, error) {
	buffered := bufio.NewReaderSize(r, bufferSize)
	magic, err := buffered.Peek(6)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	packed := unpacker{}
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b, 8}):
		packed.format = "gzip"
		packed.content, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		packed.format = "zstd"
		packed.content, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
	case len(magic) == 6 && string(magic[:3]) == "BZh" && string(magic[4:]) == "1A":
		packed.format, packed.content = "bzip2", bzip2.NewReader(buffered)
	default:
		return buffered, nil
	}
	if err != nil {
		return nil, packed.damaged(err)
	}
	return bufio.NewReaderSize(&packed, bufferSize), nil
}

type unpacker struct {
	format  string
	content io.Reader
	failure error // Kept, because a Peek would otherwise swallow it.
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.failure != nil {
		return 0, u.failure
	}
	n, err := u.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		u.failure = u.damaged(err)
		return n, u.failure
	}
	return n, err
}

// damaged does not wrap its cause, which callers could take for an ordinary end of file.
func (u *unpacker) damaged(cause error) error {
	return fmt.Errorf("the %s data is cut short or corrupt (%s)", u.format, cause.Error())
}

// Text returns r's text as UTF-8. It honours a byte-order mark, and a stray byte becomes U+FFFD.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), unicode.UTF8.NewDecoder()))
}

// UncheckedText is Text that keeps stray bytes. It is faster, and enough for jobs, whose bytes the trace's reader and writer check.
func UncheckedText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
