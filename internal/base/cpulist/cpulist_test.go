package cpulist

import (
	"slices"
	"testing"
)

func TestCPULists(t *testing.T) {
	cpus, err := Parse("8(x2),4", 3)
	if err != nil || !slices.Equal(cpus, []int64{8, 8, 4}) || Format(cpus) != "8(x2),4" || Format(cpus[:2]) != "" {
		t.Errorf("read %v (%v), which is written %q", cpus, err, Format(cpus))
	}
	for _, bad := range []string{"", "8", "8(x4)", "8(x0),1,1,1", "a,b,c"} {
		if _, err := Parse(bad, 3); err == nil {
			t.Errorf("%q was read for 3 nodes", bad)
		}
	}
}
