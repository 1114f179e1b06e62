package proc

import (
	"os"
	"strconv"
	"strings"
)

// Family finds the children of processes. It serves for one pass over them.
type Family struct {
	fs       FS
	byParent map[int][]int // Only on a kernel that has no children files.
}

// Family begins a pass. Self is any process that is sure to exist.
func (fs FS) Family(self int) Family {
	if _, err := os.Stat(fs.childrenFile(self, self)); err == nil {
		return Family{fs: fs}
	}
	byParent := map[int][]int{}
	for _, pid := range fs.PIDs() {
		if process, found := fs.Process(pid); found {
			byParent[process.Parent] = append(byParent[process.Parent], pid)
		}
	}
	return Family{fs, byParent}
}

func (fs FS) childrenFile(pid, thread int) string {
	return fs.Path(pid, "task", strconv.Itoa(thread), "children")
}

// Children lists the children of all of a process's threads.
func (f Family) Children(pid int) []int {
	if f.byParent != nil {
		return f.byParent[pid]
	}
	var children []int
	for _, thread := range f.fs.Threads(pid) {
		text, _ := os.ReadFile(f.fs.childrenFile(pid, thread))
		for digits := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(digits); err == nil {
				children = append(children, child)
			}
		}
	}
	return children
}

// Walk returns the roots and their descendants, less one process and those below it. Parents are
// read first: a child that is reaped meanwhile is then missed once, never counted twice.
func (f Family) Walk(roots []int, except int) []Process {
	var processes []Process
	seen := map[int]bool{except: true}
	var visit func(pids []int)
	visit = func(pids []int) {
		for _, pid := range pids {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			if process, found := f.fs.Process(pid); found {
				processes = append(processes, process)
				visit(f.Children(pid))
			}
		}
	}
	visit(roots)
	return processes
}
