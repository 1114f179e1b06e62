package tabular

import (
	"slices"
	"strings"
	"testing"
)

func FuzzSplit(f *testing.F) {
	f.Add("a|b||a longer cell|}{|\xfc|||||||||end|", byte('|'))
	f.Add("\x00\x01\x80\x00\xff\x00\x00\x01\x00", byte(0))
	f.Fuzz(func(t *testing.T, line string, delimiter byte) {
		if got, want := splitAt(nil, line, delimiter), strings.Split(line, string([]byte{delimiter})); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
