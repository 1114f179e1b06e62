package experiment

import (
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/remark"
)

func TestParseAxis(t *testing.T) {
	for text, want := range map[string][]string{
		"K=a, b ,c":                         {"a", "b", "c"},
		"K=,1":                              {"", "1"},
		`K=a\,b,c\d`:                        {"a,b", `c\d`},
		`K="a,b",c`:                         {"a,b", "c"},
		"K=n[1,3-4],n2":                     {"n[1,3-4]", "n2"},
		`K=min(age, 9),"a" == "b,c"`:        {"min(age, 9)", `"a" == "b,c"`},
		`K=bf_window=60\,defer,bf_window=9`: {"bf_window=60,defer", "bf_window=9"},
	} {
		if axis, err := ParseAxis(text); err != nil || axis.Key != "K" || !slices.Equal(axis.Values, want) {
			t.Errorf("%s gives %q, %v; want %q", text, axis, err, want)
		}
	}
	for text, want := range map[string]string{
		"K": "expected", "=a": "expected", "K=": "expected", "K=a,b,a": "twice", `K="a,b`: "not closed", "K=n[1,2": "not closed",
		"K=" + strings.Repeat("1,", maxRuns): "at most 10000",
	} {
		if _, err := ParseAxis(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s gives %v; want %q", text, err, want)
		}
	}
}

func FuzzParseAxis(f *testing.F) {
	f.Add(`Nodes+=n[1,2],"a,b",c\,d`)
	f.Fuzz(func(t *testing.T, text string) {
		axis, err := ParseAxis(text)
		if err != nil {
			return
		}
		if n := len(axis.labels()); n < 1 || n > strings.Count(text, ",")+1 {
			t.Errorf("%q gives %q", text, axis)
		}
	})
}

func TestRunsAreInSweepOrder(t *testing.T) {
	design := Design{Axes: []Axis{{"policy", []string{"exec:/a/p -x", "exec:/b/p -x"}}, {"cpus", []string{"1", "2"}}}, Repeats: 2, Seed: 7}
	e := Experiment{plan: plan{Design: design}, traces: []given{{inputs: []int{0}}}}
	var got []string
	for _, r := range numbered(e.sweep()) {
		got = append(got, r.String()+" "+r.Header.Seed.String()+"/"+r.Header.Of.String())
	}
	want := []string{
		"run 1 (policy=exec:p -x cpus=1, repeat 1) 7/8", "run 2 (policy=exec:p -x cpus=1, repeat 2) 8/8",
		"run 3 (policy=exec:p -x cpus=2, repeat 1) 7/8", "run 4 (policy=exec:p -x cpus=2, repeat 2) 8/8",
		"run 5 (policy=exec:p -x (2) cpus=1, repeat 1) 7/8", "run 6 (policy=exec:p -x (2) cpus=1, repeat 2) 8/8",
		"run 7 (policy=exec:p -x (2) cpus=2, repeat 1) 7/8", "run 8 (policy=exec:p -x (2) cpus=2, repeat 2) 8/8",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

func TestAHugeDesignIsRefusedWithoutOverflow(t *testing.T) {
	design := Design{Axes: slices.Repeat([]Axis{{"K", []string{"0", "1"}}}, 64)}
	if design.Validate() == nil {
		t.Error("2^64 runs were accepted")
	}
}

func TestEachRemarkIsSaidOnce(t *testing.T) {
	var d digest
	d.add([]string{"a warning", "1 dependency: lost", "9 jobs never ran (Limit), such as job 4: lift it"})
	d.add([]string{"a warning", "7 dependencies: lost", "7 jobs never ran (Limit), such as job 6: lift it"})
	d.add([]string{"a warning", "a warning", "3 dependencies: lost"})
	var said []string
	d.tell(remark.New(func(line string) { said = append(said, line) }), 3)
	want := []string{"a warning", "1 to 7 dependencies: lost", "7 to 9 jobs never ran (Limit), such as job 4: lift it (in 2 of 3 runs)"}
	if !slices.Equal(said, want) {
		t.Errorf("said %q", said)
	}
}
