package cluster

import (
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
)

func TestDefaultsFollowTheVersion(t *testing.T) {
	for _, c := range []struct {
		settings                    *Settings
		version                     string
		linear, multifactor, memory bool
	}{
		{nil, "", false, true, true},
		{nil, "23.02", true, false, false},
		{&Settings{SlurmVersion: "22.05.8"}, "", true, false, false},
		{&Settings{SlurmVersion: "22.05"}, "23.11", false, true, true},
		{&Settings{SelectType: "select/cons_tres"}, "22.05", false, false, true},
		{&Settings{SelectTypeParameters: Words{"CR_Core", "CR_LLN"}}, "", false, true, false},
		{&Settings{SelectType: "select/linear", SelectTypeParameters: Words{"CR_MEMORY"}}, "", true, true, true},
	} {
		e := c.settings.Effective(c.version)
		if e.IsLinear() != c.linear || e.IsMultifactor() != c.multifactor || e.CountsMemory() != c.memory {
			t.Errorf("%+v under %q: linear %v, multifactor %v, memory %v", c.settings, c.version, e.IsLinear(), e.IsMultifactor(), e.CountsMemory())
		}
	}
}

func TestEnforcementImpliesWhatItNeeds(t *testing.T) {
	for given, want := range map[string]Words{
		"": nil, "safe": {"associations", "limits", "safe"}, "qos": {"associations", "qos"}, "wckeys": {"associations"},
		"all": {"associations", "limits", "qos", "safe"},
	} {
		e := (&Settings{AccountingStorageEnforce: SplitWords(given)}).Effective("")
		for _, what := range []string{"associations", "limits", "qos", "safe"} {
			if e.Enforces(what) != want.Has(what) {
				t.Errorf("%q enforces %s: %v", given, what, e.Enforces(what))
			}
		}
	}
}

func TestInventoryFindsNodes(t *testing.T) {
	inventory, err := (&Machine{Nodes: []Node{{Names: "n[9-10]", CPUs: 4, SpecCores: opt.Of(1)}, {Names: "n1"}}}).Inventory()
	if err != nil {
		t.Fatal(err)
	}
	for list, want := range map[string][]int{"all": {0, 1, 2}, "n10": {2}, "n[10,1],x": {2, 0}, "": nil} {
		if got, _, err := inventory.Find(list); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: found %v (%v), want %v", list, got, err, want)
		}
	}
	if _, unknown, _ := inventory.Find("n[1-2]"); !slices.Equal(unknown, []string{"n2"}) {
		t.Errorf("unknown: %v", unknown)
	}
}

func TestBill(t *testing.T) {
	weights := Weights{"cpu": 1, "mem": 0.25, "gres/gpu": 10, "license/x": 3}
	amounts := TRES{"cpu": 4, "mem": 32, "gres/gpu": 2, "license/x": 1}
	for flag, want := range map[string]float64{"": 4 + 8 + 20 + 3, "MAX_TRES": 20 + 3, "MAX_TRES_GRES": 8 + 20 + 3} {
		if got := weights.Bill(amounts, Words{flag}); got != want {
			t.Errorf("%q: billed %v, want %v", flag, got, want)
		}
	}
}
