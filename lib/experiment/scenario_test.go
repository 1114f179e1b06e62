package experiment

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// flagsWithValues takes each flag and the word after it.
func flagsWithValues(_ string, words []string) (_ func(trace.Sink, trace.Source) error, others []string, _ error) {
	for i := 0; i < len(words); i++ {
		if strings.HasPrefix(words[i], "-") {
			i++
		} else {
			others = append(others, words[i])
		}
	}
	return trace.Copy, others, nil
}

func TestParseScenarios(t *testing.T) {
	for text, want := range map[string]string{
		"same:":                                "same [] []",
		" a b : K=1 --set 'gres=gpu:2' defer":  "a b [K=1 defer=yes] [--set gres=gpu:2]",
		"x: K={a,b} --at +{1..5..4}d":          "x a 1 [K=a] [--at +1d]; x a 5 [K=a] [--at +5d]; x b 1 [K=b] [--at +1d]; x b 5 [K=b] [--at +5d]",
		"day {1..2}: K={1..2}":                 "day 1 [K=1] []; day 2 [K=2] []",
		`x: Nodes-={n[1,3],n2} K=\{a,b} L={c}`: "x n[1,3] [Nodes-=n[1,3] K={a,b} L={c}] []; x n2 [Nodes-=n2 K={a,b} L={c}] []",
		"x: Nodes+=4 Like=g1 bf_interval=9 QOS+=high Priority=100": "x [Nodes+=4 Like=g1 bf_interval=9 QOS+=high Priority=100] []",
	} {
		scenarios, err := ParseScenarios(text, flagsWithValues)
		var got []string
		for _, s := range scenarios {
			got = append(got, fmt.Sprint(s.Name, " ", s.Settings, " ", s.Flags))
		}
		if err != nil || strings.Join(got, "; ") != want {
			t.Errorf("%s gives %q, %v", text, got, err)
		}
		if strings.Contains(text, "Like") && len(scenarios[0].Settings) != 3 {
			t.Errorf("%s has %d settings", text, len(scenarios[0].Settings))
		}
	}
	for text, want := range map[string]string{
		"K=1": "NAME: CHANGES", "gres=gpu:2": "NAME: CHANGES", "x: 'K=1": "not closed", "x: K={3..1}": "backwards",
		"x: K={a..b}": "whole numbers", "x: K={1..101} L={1..100}": "at most 10000", "x: --where user == ana": `"=="`,
	} {
		if _, err := ParseScenarios(text, flagsWithValues); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %q", text, err, want)
		}
	}
}

func FuzzParseScenarios(f *testing.F) {
	f.Add("stop{1..3}: K={a,b} --add 'start=+{1..3}d'")
	f.Fuzz(func(t *testing.T, text string) {
		if scenarios, err := ParseScenarios(text, flagsWithValues); err == nil && (len(scenarios) < 1 || len(scenarios) > maxRuns) {
			t.Errorf("%q gives %d scenarios", text, len(scenarios))
		}
	})
}

func TestTheValuesOfATunedKey(t *testing.T) {
	for text, want := range map[string][]string{
		"K=300,30,60": {"30", "60", "300"}, "K=b,a": {"b", "a"}, "K=1..4": {"1", "2", "3", "4"},
		"Nodes+=0..2 Like=g1": {"0 Like=g1", "1 Like=g1", "2 Like=g1"},
		"K=1h..5h":            {"01:00:00", "02:00:00", "03:00:00", "04:00:00", "05:00:00"},
	} {
		if key, err := parseTunedKey(text); err != nil || !slices.Equal(key.Values, want) {
			t.Errorf("%s gives %q, %v", text, key.Values, err)
		}
	}
	// Half the steps of a weight lie in the lowest thirtieth of its range.
	if key, _ := parseTunedKey("K=0..1000000"); key.Values[0] != "0" || key.Values[16] != "31000" || key.Values[32] != "1000000" {
		t.Errorf("got %q", key.Values)
	}
	for _, text := range []string{"K=5", "K=2..1", "K=a..z", "Nodes+=0..1000000", "K"} {
		if _, err := parseTunedKey(text); err == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func FuzzParseTunedKey(f *testing.F) {
	f.Add("K=0.5..1e3 x")
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := parseTunedKey(text); err == nil && len(key.Values) == 0 {
			t.Errorf("%q has no values", text)
		}
	})
}
