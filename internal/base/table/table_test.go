package table

import (
	"strings"
	"testing"
)

func write(t *testing.T, w *Text, rows ...[]string) {
	t.Helper()
	for _, row := range rows {
		if err := w.Row(row...); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestTextAlignsAndEscapes(t *testing.T) {
	var out strings.Builder
	write(t, NewText(&out, Column{Title: "NAME"}, Column{Title: "N", Right: true}), []string{"東京", "100"}, []string{"a\nbcd", "2"}, []string{"x", ""})
	if want := "NAME      N\n東京    100\na\\nbcd    2\nx\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestLongTextStreams(t *testing.T) {
	var out strings.Builder
	text := NewText(&out, Column{})
	for range measuredRows + 5 {
		_ = text.Row("a")
	}
	if got := strings.Count(out.String(), "\n"); got != measuredRows+5 {
		t.Errorf("%d rows were written before Close", got)
	}
}

func TestCSVCellsStayText(t *testing.T) {
	for _, pair := range [][2]string{{"=cmd()", "'=cmd()"}, {"-1.5", "-1.5"}, {`x,"y"`, `"x,""y"""`}, {" @z", "' @z"}, {"-1+2", "'-1+2"}} {
		cell, want := pair[0], pair[1]
		if got := string(AppendCell(nil, cell)); got != want {
			t.Errorf("%q is written as %s, want %s", cell, got, want)
		}
	}
}
