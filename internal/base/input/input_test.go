package input

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
)

func linesOf(source io.Reader) (all []string, err error) {
	content, err := Decompress(source)
	if err != nil {
		return nil, err
	}
	for lines := NewLines(Text(content)); ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		all = append(all, string(line))
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
	return packed.String()
}

func zstded(text string) string {
	encoder, _ := zstd.NewWriter(nil)
	return string(encoder.EncodeAll([]byte(text), nil))
}

func TestEveryFormReadsAlike(t *testing.T) {
	bzipped, _ := hex.DecodeString("425a6839314159265359bd89817e000001c1140010200000200800200021990334d0598e2ee48a70a1217b1302fc")
	for name, file := range map[string]string{
		"plain":           "a\n\né\n",
		"no last end":     "a\n\né",
		"CRLF":            "a\r\n\r\né\r\n",
		"CR":              "a\r\ré\r",
		"mixed ends":      "a\r\r\né\n",
		"marks":           "\ufeffa\n\n\ufeffé\n",
		"UTF-16 LE":       "\xff\xfea\x00\n\x00\n\x00\xe9\x00",
		"UTF-16 BE":       "\xfe\xff\x00a\x00\n\x00\n\x00\xe9",
		"gzip":            gzipped("\ufeffa\n\né\n"),
		"gzip, two parts": gzipped("a\n") + gzipped("\né\n"),
		"zstd, two parts": zstded("a\n") + zstded("\né\n"),
		"bzip2":           string(bzipped),
	} {
		for _, source := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
			if got, err := linesOf(source); err != nil || !slices.Equal(got, []string{"a", "", "é"}) {
				t.Errorf("%s: got %q, %v", name, got, err)
			}
		}
	}
}

func TestDamageIsNoEndOfFile(t *testing.T) {
	text := strings.Repeat("a line of text\n", 50)
	for format, whole := range map[string]string{"gzip": gzipped(text), "zstd": zstded(text)} {
		damaged := []string{whole[:len(whole)-1] + "?"} // The check at the end no longer matches.
		for size := 4; size < len(whole); size++ {
			damaged = append(damaged, whole[:size])
		}
		for _, file := range damaged {
			if _, err := linesOf(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), format+" data is cut short or corrupt") {
				t.Errorf("%d of %d bytes of %s: got %v", len(file), len(whole), format, err)
			}
		}
	}
}

func TestLongestLine(t *testing.T) {
	longest := strings.Repeat("x", 16<<20)
	if got, err := linesOf(strings.NewReader("a\n" + longest + "\r\nb")); err != nil || len(got) != 3 || got[1] != longest {
		t.Errorf("a line of 16 MiB: got %d lines, %v", len(got), err)
	}
	for name, source := range map[string]io.Reader{"one byte more": strings.NewReader(longest + "x\n"), "endless": endless{}} {
		if _, err := linesOf(source); !errors.Is(err, errLongLine) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestFailedReadIsReported(t *testing.T) {
	failure := errors.New("the disk is gone")
	if _, err := linesOf(io.MultiReader(strings.NewReader("first\nsecond"), iotest.ErrReader(failure))); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
