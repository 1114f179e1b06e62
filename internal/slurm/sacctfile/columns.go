package sacctfile

import (
	"strings"
	"sync"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
)

// shape is what a column's cells look like. It tells where a row with too many delimiters must be cut.
type shape uint8

const (
	anyWord   shape = iota // Never holds the delimiter.
	figure                 // Begins with a digit, or is one of Slurm's words for no value.
	date                   // A figure that is no small number, or a date in words.
	stateName              // Begins with a capital letter.
	commaList              // May hold the delimiter if that is a comma.
	freeText               // May hold anything.
	features               // Free text in which | is at home.
	folder                 // Free text that begins with a slash.
)

// column is one of sacct's fields.
type column struct {
	name  string
	shape shape
	// set takes a cell that is not empty. It is nil for a column that is not used.
	set func(p *parser, cell string) error
	// inSteps says that the column matters in a step's row.
	inSteps bool
}

func word(name string, field func(*parser) *string) column {
	return column{name: name, set: func(p *parser, cell string) error {
		*field(p) = p.word(cell)
		return nil
	}}
}

// used makes a column that tells what a job or a step used.
func used(name string, read func(*parser, *int64, string) error, field func(*history.Use) *int64) column {
	set := func(p *parser, cell string) error { return read(p, field(&p.use), cell) }
	return column{name: name, shape: figure, set: set, inSteps: true}
}

func (c column) shaped(s shape) column { c.shape = s; return c }
func (c column) ofSteps() column       { c.inSteps = true; return c }

var usedColumns = []column{
	{name: "JobID", shape: figure, set: (*parser).setLabel},
	{name: "JobIDRaw", shape: figure, set: (*parser).setID},
	word("JobName", func(p *parser) *string { return &p.row.Name }).shaped(freeText),
	word("User", func(p *parser) *string { return &p.row.User }),
	word("UID", func(p *parser) *string { return &p.uid }).shaped(figure),
	word("Account", func(p *parser) *string { return &p.row.Account }),
	word("Partition", func(p *parser) *string { return &p.row.Partition }).shaped(commaList),
	word("QOS", func(p *parser) *string { return &p.row.QOS }),
	word("QOSREQ", func(p *parser) *string { return &p.row.RequestedQOS }).shaped(commaList),
	word("Cluster", func(p *parser) *string { return &p.row.Cluster }),
	word("Reservation", func(p *parser) *string { return &p.row.Reservation }),
	word("Constraints", func(p *parser) *string { return &p.row.Constraint }).shaped(features),
	word("SubmitLine", func(p *parser) *string { return &p.row.SubmitLine }).shaped(freeText),
	word("Reason", func(p *parser) *string { return &p.row.Reason }),
	word("NodeList", func(p *parser) *string { return &p.row.Nodelist }).shaped(commaList),
	word("Licenses", func(p *parser) *string { return &p.licenses }).shaped(features),
	{name: "State", shape: stateName, set: (*parser).setState},
	{name: "ExitCode", shape: figure, set: (*parser).setExitCode},
	{name: "Flags", shape: commaList, set: (*parser).setFlags},
	{name: "Exclusive", set: (*parser).setExclusive},
	{name: "OverSubscribe", set: (*parser).setOversubscribe},
	{name: "ConsumedEnergy", shape: figure, set: (*parser).setEnergy},
	{name: "ConsumedEnergyRaw", shape: figure, set: (*parser).setEnergy},

	{name: "Submit", shape: date, set: func(p *parser, cell string) error { return p.time(&p.row.Submit, cell) }},
	{name: "Eligible", shape: date, set: (*parser).setEligible},
	{name: "Start", shape: date, set: func(p *parser, cell string) error { return p.time(&p.row.Start, cell) }},
	{name: "End", shape: date, set: func(p *parser, cell string) error { return p.time(&p.row.End, cell) }},
	{name: "Elapsed", shape: figure, set: (*parser).setElapsed},
	{name: "ElapsedRaw", shape: figure, set: func(p *parser, cell string) error { return p.rawSpan(&p.row.Elapsed, cell, 1) }},
	{name: "Suspended", shape: figure, set: func(p *parser, cell string) error { return p.span(&p.row.Suspended, cell, 1) }},
	{name: "Timelimit", shape: figure, set: (*parser).setLimit},
	{name: "TimelimitRaw", shape: figure, set: (*parser).setRawLimit},

	{name: "ReqCPUS", shape: figure, set: func(p *parser, cell string) error { return p.count(&p.row.Requested.CPUs, cell) }},
	{name: "ReqNodes", shape: figure, set: func(p *parser, cell string) error { return p.count(&p.row.Requested.Nodes, cell) }},
	{name: "NCPUS", shape: figure, set: func(p *parser, cell string) error { return p.count(&p.row.Allocated.CPUs, cell) }},
	{name: "AllocCPUS", shape: figure, set: func(p *parser, cell string) error { return p.count(&p.row.Allocated.CPUs, cell) }},
	{name: "NNodes", shape: figure, set: (*parser).setNodes, inSteps: true},
	{name: "AllocNodes", shape: figure, set: (*parser).setNodes, inSteps: true},
	{name: "Priority", shape: figure, set: (*parser).setPriority},
	{name: "Restarts", shape: figure, set: func(p *parser, cell string) error { return p.count(&p.row.Restarts, cell) }},
	{name: "ReqMem", shape: figure, set: (*parser).setMemory},
	{name: "ReqTRES", shape: commaList, set: func(p *parser, cell string) error { return p.tres(&p.requested, cell) }},
	column{name: "AllocTRES", shape: commaList, set: func(p *parser, cell string) error {
		return p.tres(&p.allocated, cell)
	}}.ofSteps(),
	{name: "ReqGRES", shape: commaList, set: func(p *parser, cell string) error { return p.gres(&p.row.NodeGres, cell) }},
	{name: "AllocGRES", shape: commaList, set: func(p *parser, cell string) error { return p.gres(&p.row.Allocated.Gres, cell) }},

	{name: "NTasks", shape: figure, set: (*parser).setTasks, inSteps: true},
	used("TotalCPU", (*parser).cpuTime, func(u *history.Use) *int64 { return &u.CPUMicroseconds }),
	used("UserCPU", (*parser).cpuTime, func(u *history.Use) *int64 { return &u.UserMicroseconds }),
	used("SystemCPU", (*parser).cpuTime, func(u *history.Use) *int64 { return &u.SystemMicroseconds }),
	used("MaxRSS", (*parser).bytes, func(u *history.Use) *int64 { return &u.LargestTask }),
	used("AveRSS", (*parser).bytes, func(u *history.Use) *int64 { return &u.MeanTask }),
	used("TRESUsageInTot", (*parser).bytesIn, func(u *history.Use) *int64 { return &u.AllTasks }).shaped(commaList),
	used("TRESUsageInMax", (*parser).bytesIn, func(u *history.Use) *int64 { return &u.LargestTask }).shaped(commaList),
}

// unusedColumns are the rest of sacct's, of all versions.
var unusedColumns = map[shape]string{
	anyWord: `BlockID Group Layout MaxDiskReadNode MaxDiskWriteNode MaxPagesNode MaxRSSNode MaxVMSizeNode McsLabel MinCPUNode
		ReqCPUFreq ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin WCKey FailedNode SLUID OriginalSLUID AveCPUFreq`,
	figure: `AssocID AveCPU AveDiskRead AveDiskWrite AvePages AveVMSize CPUTime CPUTimeRAW DBIndex
		DerivedExitCode GID MaxDiskRead MaxDiskReadTask MaxDiskWrite MaxDiskWriteTask MaxPages MaxPagesTask MaxRSSTask MaxVMSize
		MaxVMSizeTask MinCPU MinCPUTask Planned PlannedCPU PlannedCPURAW QOSRAW ReservationId Reserved ResvCPU ResvCPURAW SegmentSize WCKeyID`,
	commaList: `ReqReservation TRESUsageInAve TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMin TRESUsageInMinNode
		TRESUsageInMinTask TRESUsageOutAve TRESUsageOutMax TRESUsageOutMaxNode TRESUsageOutMaxTask TRESUsageOutMin
		TRESUsageOutMinNode TRESUsageOutMinTask TRESUsageOutTot`,
	freeText: `AdminComment Comment Container Extra StdErr StdIn StdOut SystemComment`,
	folder:   `WorkDir`,
}

var columnsByName = sync.OnceValue(func() map[string]*column {
	columns := map[string]*column{}
	for i := range usedColumns {
		columns[strings.ToLower(usedColumns[i].name)] = &usedColumns[i]
	}
	for shape, names := range unusedColumns {
		for _, name := range strings.Fields(names) {
			columns[strings.ToLower(name)] = &column{name: name, shape: shape}
		}
	}
	return columns
})

// columnNamed returns nil for a name that is not sacct's. A name may have a width, as in JobName%30.
func columnNamed(name string) *column {
	name, _, _ = strings.Cut(name, "%")
	return columnsByName()[strings.ToLower(strings.Trim(tabular.Trim(name), `"`))]
}

// columnBeginning returns the column of a name that a narrow heading has cut short.
func columnBeginning(name string) *column {
	if exact := columnNamed(name); exact != nil || len(name) < 3 {
		return exact
	}
	var found *column
	for key, candidate := range columnsByName() {
		if strings.HasPrefix(key, strings.ToLower(strings.TrimSuffix(name, "+"))) {
			if found == nil || len(key) < len(found.name) || len(key) == len(found.name) && candidate.name < found.name {
				found = candidate
			}
		}
	}
	return found
}

// KnowsColumns reports whether all the names are sacct's.
func KnowsColumns(names []string) bool {
	for _, name := range names {
		if columnNamed(name) == nil {
			return false
		}
	}
	return true
}

// fits reports whether a cell could be one of this shape.
func (s shape) fits(cell string) bool {
	cell = tabular.Trim(cell)
	startsWithDigit := cell != "" && cell[0]-'0' <= 9
	switch {
	case cell == "" || s == anyWord || s >= commaList:
		return true
	case s == stateName:
		return !startsWithDigit
	case s == date && !tabular.IsAbsent(cell):
		return len(cell) >= 5 && strings.ContainsAny(cell, "0123456789") && !strings.Contains(cell, "=")
	}
	return startsWithDigit && !strings.Contains(cell, "=") || tabular.IsAbsent(cell) || isUnlimited(cell)
}

func isUnlimited(cell string) bool {
	return cell[0] > '9' && (strings.EqualFold(cell, "UNLIMITED") || strings.HasPrefix(strings.ToLower(cell), "partition"))
}
