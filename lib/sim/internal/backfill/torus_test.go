package backfill_test

import (
	"bytes"
	"slices"
	"testing"
)

func TestSkippingChangesNoStartOnATorus(t *testing.T) {
	for seed, version := range []string{"22.05", "26.05"} {
		for _, shared := range []bool{false, true} {
			flat := crowd(uint64(seed), 70, 120, version, shared)
			torus := bytes.Replace(flat, []byte(`"select_type":`), []byte(`"topology_plugin":"topology/torus","torus":"6x4x3","select_type":`), 1)
			comparePasses(t, torus)
			if slices.Equal(schedule(t, flat, false), schedule(t, torus, false)) {
				t.Error("the torus changed nothing")
			}
		}
	}
}
