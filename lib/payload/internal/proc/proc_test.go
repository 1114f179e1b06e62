package proc

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func fixture(t *testing.T, files map[string]string) FS {
	tree, folder := fstest.MapFS{}, t.TempDir()
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(folder, tree); err != nil {
		t.Fatal(err)
	}
	return At(folder)
}

func statLine(name string, parent int) string {
	return fmt.Sprintf("7 (%s) S %d 7 7 0 -1 4194304 1 2 3 4 140 150 160 170 20 0 3 0 2200 23000%s\n", name, parent, strings.Repeat(" 0", 29))
}

func TestNameWithSpacesAndBrackets(t *testing.T) {
	got, _ := fixture(t, map[string]string{"7/stat": statLine("a) R 1 (b", 4)}).Process(7)
	want := Process{ID: ID{7, 2200}, Name: "a) R 1 (b", Parent: 4, User: 140, System: 150, ChildUser: 160, ChildSystem: 170, Threads: 3, VirtualBytes: 23000}
	if got != want {
		t.Errorf("got %+v", got)
	}
}

func TestWalk(t *testing.T) {
	files := map[string]string{"1/stat": statLine("a", 0), "2/stat": statLine("b", 1), "3/stat": statLine("c", 2), "9/stat": statLine("other", 0)}
	check := func(how string) {
		var names []string
		for _, stat := range fixture(t, files).Family(1).Walk([]int{1, 3}, 0) {
			names = append(names, stat.Name)
		}
		if !slices.Equal(names, []string{"a", "b", "c"}) {
			t.Errorf("by %s: %v", how, names)
		}
	}
	check("parents")
	files["1/task/1/children"], files["1/task/5/children"], files["2/task/2/children"] = "", "2 ", "3 4 "
	check("children files")
}

func TestMemoryFallsBackToSmaps(t *testing.T) {
	const mapping = "00-01 r-xp 00000000 fe:00 12 /bin/x\nRss: 30 kB\nPss: 10 kB\nPss_Dirty: 7 kB\nSwap: 2 kB\nSwapPss: 1 kB\n"
	fs := fixture(t, map[string]string{"1/smaps": mapping + mapping, "2/smaps": "Pss: 99 kB\n", "2/smaps_rollup": mapping})
	for pid, want := range map[int]Memory{1: {20, 60, 4}, 2: {10, 30, 2}} {
		if got, err := fs.Memory(pid); got != want || err != nil {
			t.Errorf("process %d: %v, %v", pid, got, err)
		}
	}
}

func TestCgroup(t *testing.T) {
	for _, c := range []struct{ group, root, want string }{
		{"0::/", "/", "/cg"}, {"1:cpu:/x\n0::/job/7", "/", "/cg/job/7"}, {"0::/job/7", "/job", "/cg/7"},
		{"0::/jobs", "/job", ""}, {"0::/../x", "/", ""}, {"10::/x", "/", ""},
	} {
		fs := fixture(t, map[string]string{"1/cgroup": c.group + "\n", "1/mountinfo": "46 36 0:42 " + c.root + " /cg rw - cgroup2 cgroup2 rw\n"})
		if got, _ := fs.Cgroup(1); got != c.want {
			t.Errorf("%q under %s is %q, want %q", c.group, c.root, got, c.want)
		}
	}
}
