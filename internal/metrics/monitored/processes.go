package monitored

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// ProcessActivity is the processes and threads that a job started. Threads leave out each process's first.
type ProcessActivity struct {
	Processes   int64              `json:"processes"`
	Threads     int64              `json:"threads"`
	Execs       int64              `json:"execs"`
	FailedExecs int64              `json:"failed_execs"`
	StartRate   opt.Float          `json:"processes_per_second"`
	PeakRate    int64              `json:"most_in_one_second"`
	Lifetime    tally.Distribution `json:"lifetime"`
	// Starts is processes a second: value i is of the Step from Start + i*Step.
	Start  int64       `json:"start"`
	Step   int64       `json:"step"`
	Starts []opt.Float `json:"starts"`

	Programs []ProgramActivity `json:"programs"`
	Tree     []Branch          `json:"tree"`
	Searches []FailedSearch    `json:"failed_by_program,omitempty"`
	Folders  []FailedSearch    `json:"failed_by_folder,omitempty"`
}

// ProgramActivity is the processes that last ran one program.
type ProgramActivity struct {
	Name      string             `json:"name"`
	Processes int64              `json:"processes"`
	Threads   int64              `json:"threads"`
	Lifetime  tally.Distribution `json:"lifetime"`
}

// Branch is a line of the process tree, in which siblings that ran the same program are one.
type Branch struct {
	Depth     int    `json:"depth"`
	Program   string `json:"program"`
	Processes int64  `json:"processes"`
	Threads   int64  `json:"threads"`
}

// FailedSearch is how often a program was sought in vain, or a folder was tried in vain.
type FailedSearch struct {
	Name     string `json:"name"`
	Attempts int64  `json:"attempts"`
}

// processTally accumulates a ProcessActivity. The zero value is ready to use.
type processTally struct {
	ProcessActivity
	lifetime          tally.Sample
	programs          map[string]*programTally
	tasks             []taskLink // For the tree: a child's record may come before its parent's.
	startsBySecond    map[int64]int64
	searches, folders map[string]int64
}

type programTally struct {
	ProgramActivity
	lifetime tally.Sample
}

type taskLink struct {
	number, parent int64
	program        *programTally
	thread         bool
}

func (t *processTally) add(p *trace.Process) {
	if t.programs == nil {
		t.programs = map[string]*programTally{}
		t.startsBySecond = map[int64]int64{}
		t.searches = map[string]int64{}
		t.folders = map[string]int64{}
		t.Start = p.Time - int64(p.Elapsed)
	}
	name := path.Base(cmp.Or(p.Program, "(unknown)"))
	program := t.programs[name]
	if program == nil {
		program = &programTally{ProgramActivity: ProgramActivity{Name: name}}
		t.programs[name] = program
	}
	t.tasks = append(t.tasks, taskLink{p.Number, p.Parent.Or(-1), program, p.Thread})
	t.Execs += p.Execs
	t.FailedExecs += int64(len(p.FailedExecs))
	for _, tried := range p.FailedExecs {
		t.searches[path.Base(tried)]++
		t.folders[path.Dir(tried)]++
	}
	if p.Thread {
		t.Threads++
		program.Threads++
		return
	}
	t.Processes++
	program.Processes++
	t.startsBySecond[int64(p.Elapsed)]++
	if seconds, ended := p.Lifetime.Get(); ended {
		t.lifetime.Add(max(seconds, 0))
		program.lifetime.Add(max(seconds, 0))
	}
}

func (t *processTally) result(wallSeconds float64) *ProcessActivity {
	if t.programs == nil {
		return nil
	}
	a := t.ProcessActivity
	a.StartRate = tally.Ratio(float64(a.Processes), wallSeconds)
	a.Lifetime = t.lifetime.Distribution()
	a.Tree = t.tree()
	a.Searches = commonest(t.searches)
	a.Folders = commonest(t.folders)
	for second := range t.startsBySecond {
		wallSeconds = max(wallSeconds, float64(second)+1)
	}
	step, count := stepsOver(wallSeconds)
	starts := make([]int64, count)
	for second, started := range t.startsBySecond {
		starts[min(max(int(float64(second)/step), 0), count-1)] += started
		a.PeakRate = max(a.PeakRate, started)
	}
	for _, started := range starts {
		a.Step = int64(step)
		a.Starts = append(a.Starts, tally.Ratio(float64(started), step))
	}
	for _, program := range t.programs {
		program.Lifetime = program.lifetime.Distribution()
		a.Programs = append(a.Programs, program.ProgramActivity)
	}
	slices.SortFunc(a.Programs, func(a, b ProgramActivity) int {
		return cmp.Or(cmp.Compare(b.Processes, a.Processes), cmp.Compare(a.Name, b.Name))
	})
	return &a
}

func commonest(counts map[string]int64) (all []FailedSearch) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		all = append(all, FailedSearch{name, counts[name]})
	}
	slices.SortStableFunc(all, func(a, b FailedSearch) int { return cmp.Compare(b.Attempts, a.Attempts) })
	return all
}

type treeNode struct {
	Branch
	children []*treeNode
}

func (t *processTally) tree() []Branch {
	type edge struct {
		parent  *treeNode
		program *programTally
	}
	slices.SortStableFunc(t.tasks, func(a, b taskLink) int { return cmp.Compare(a.number, b.number) })
	top := &treeNode{Branch: Branch{Depth: -1}}
	byNumber, byEdge := map[int64]*treeNode{}, map[edge]*treeNode{}
	for _, task := range t.tasks {
		parent := cmp.Or(byNumber[task.parent], top)
		if task.thread {
			parent.Threads++
			continue
		}
		node := byEdge[edge{parent, task.program}]
		if node == nil {
			node = &treeNode{Branch: Branch{Depth: parent.Depth + 1, Program: task.program.Name}}
			parent.children = append(parent.children, node)
			byEdge[edge{parent, task.program}] = node
		}
		node.Processes++
		byNumber[task.number] = node
	}
	return top.appendBelow(nil)
}

func (n *treeNode) appendBelow(lines []Branch) []Branch {
	for _, child := range n.children {
		lines = child.appendBelow(append(lines, child.Branch))
	}
	return lines
}
