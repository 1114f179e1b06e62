package depend

import (
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
)

func TestParseDependency(t *testing.T) {
	got, err := Parse("after:7+10?afterany:9_3")
	if want := []Condition{{Kind: After, Target: 7, Minutes: 10}, {Kind: AfterAny, Target: 9, Task: opt.Of(3)}}; err != nil || !got.Any || !slices.Equal(got.Conditions, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		"12":                                 "afterany:12",
		"AfterOK:1, afterok:2,singleton":     "afterok:1:2,singleton",
		"afterok:1:2?afternotok:3":           "afterok:1?afterok:2?afternotok:3",
		"aftercorr:5_*(unfulfilled),after:6": "aftercorr:5,after:6",
	} {
		if got, err := Parse(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s (%v), want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"afterok", "afterok:", "afterok:-1", "before:1", "after:1,after:2?after:3", "after:1+x", "after:9007199254740992"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%s was read as %s", text, got)
		}
	}
}

func FuzzParseDependency(f *testing.F) {
	f.Add("afterok:12:13_4,singleton")
	f.Add("after:7+10?afterany:9_*(failed)")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse(text)
		if err != nil {
			return
		}
		second, err := Parse(first.String())
		if err != nil || !slices.Equal(first.Conditions, second.Conditions) || len(first.Conditions) > 1 && first.Any != second.Any {
			t.Errorf("%q is %+v, but %s is %+v (%v)", text, first, first, second, err)
		}
	})
}
