package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// suffixOfContent returns the suffix that a file would have, going by how it is compressed.
func suffixOfContent(path string) (string, error) {
	file, _, err := OpenFile(path)
	if err != nil {
		return "", err
	}
	opening, err := io.ReadAll(io.LimitReader(file, 4))
	if err := errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	for suffix, magic := range map[string]string{".gz": "\x1f\x8b", ".zst": "\x28\xb5\x2f\xfd", ".bz2": "BZh"} {
		if bytes.HasPrefix(opening, []byte(magic)) {
			return suffix, nil
		}
	}
	return "", nil
}

// compressed returns a function that does what produce does, through the compression that a suffix names.
func compressed(path, suffix string, produce func(io.Writer) error) (func(io.Writer) error, error) {
	through := func(compressor io.WriteCloser) error {
		if err := produce(compressor); err != nil {
			return err
		}
		return compressor.Close()
	}
	switch strings.ToLower(suffix) {
	case ".gz":
		return func(out io.Writer) error { return through(gzip.NewWriter(out)) }, nil
	case ".zst", ".zstd":
		return func(out io.Writer) error {
			compressor, err := zstd.NewWriter(out, zstd.WithEncoderConcurrency(1))
			if err != nil {
				return err
			}
			return through(compressor)
		}, nil
	case ".bz2":
		return nil, fmt.Errorf("%s: bzip2 can be read but not written; use -o with a name that ends in .gz or .zst", path)
	case ".xz", ".lzma", ".lz4", ".zip", ".7z", ".tgz":
		return nil, Usagef("%s: only gzip and zstd can be written; use a name that ends in .gz or .zst", path)
	}
	return produce, nil
}
