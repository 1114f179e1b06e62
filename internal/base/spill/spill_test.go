package spill

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
)

func init() { testenv.SeedRapid() }

func TestSortsStablyUnderAnyBudget(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	type item struct {
		key   int64
		value string
	}
	items := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) item {
		return item{rapid.OneOf(rapid.Int64Range(-2, 2), rapid.Int64()).Draw(t, "key"), rapid.String().Draw(t, "value")}
	}), 0, 200)
	rapid.Check(t, func(t *rapid.T) {
		s := Sorter{Budget: rapid.IntRange(0, 500).Draw(t, "budget")}
		defer s.Close()
		all := items.Draw(t, "items")
		for _, it := range all {
			if err := s.Add(Key(nil, it.key), []byte(it.value)); err != nil {
				t.Fatal(err)
			}
		}
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			t.Fatalf("a kill would leave %s behind", left[0].Name())
		}
		slices.SortStableFunc(all, func(a, b item) int { return cmp.Compare(a.key, b.key) })
		for i, want := range all {
			if got, err := s.Next(); err != nil || string(got) != want.value {
				t.Fatalf("item %d is %q (%v), want %q", i, got, err, want.value)
			}
		}
		if _, err := s.Next(); !errors.Is(err, io.EOF) {
			t.Fatalf("after the last item: %v", err)
		}
	})
}

func TestNoTemporarySpace(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	s := Sorter{Budget: 20}
	if err := s.Add([]byte("k"), []byte("small")); err != nil {
		t.Errorf("within the budget: %v", err)
	}
	if err := s.Add([]byte("k"), []byte("too much")); err == nil || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("past the budget: %v", err)
	}
}
