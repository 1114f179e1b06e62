package panda

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/jszwec/csvutil"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

const maxBytes = 1<<53 - 1

// jobRow is a row of PanDA's export. Cells stay text, because people's spreadsheets spell numbers and dates in many ways.
type jobRow struct {
	ID              string `csv:"pandaid"`
	Name            string `csv:"jobname"`
	Task            string `csv:"jeditaskid"`
	User            string `csv:"produsername"`
	Status          string `csv:"jobstatus"`
	Queue           string `csv:"computingsite"`
	Cores           string `csv:"corecount"`
	Created         string `csv:"creationtime"`
	Start           string `csv:"starttime"`
	End             string `csv:"endtime"`
	CPUSeconds      string `csv:"cpuconsumptiontime"`
	Timing          string `csv:"pilottiming"`
	InputBytes      string `csv:"inputfilebytes"`
	OutputBytes     string `csv:"outputfilebytes"`
	Files           string `csv:"filesinfo"`
	Source          string `csv:"sourcesite"`
	Destination     string `csv:"destinationse"`
	PilotError      string `csv:"piloterrorcode"`
	PayloadError    string `csv:"exeerrorcode"`
	DataError       string `csv:"ddmerrorcode"`
	DispatcherError string `csv:"jobdispatchererrorcode"`
	ServerError     string `csv:"taskbuffererrorcode"`
}

func findJobs(head []byte, whole bool, delimiter string) *tabular.Header {
	return tabular.FindHeader(head, whole, delimiter, func(header *tabular.Header) int {
		names := header.Names
		names = keys(names)
		if slices.Contains(names, "pandaid") && slices.Contains(names, "computingsite") {
			return named(names)
		}
		return 0
	})
}

// jobFile is what the rows of one file are read with.
type jobFile struct {
	*reader
	numbers  tabular.Numbers
	clock    *tabular.Clock
	hasTimes bool // The older export has no start or end.
	bad      error
}

func (r *reader) readJobs(in *foreign.Input, header *tabular.Header, out trace.Sink) error {
	columns := keys(header.Names)
	if !slices.Contains(columns, "creationtime") {
		return fmt.Errorf("%s: the column creationtime is missing", in.Name)
	}
	f := &jobFile{reader: r, numbers: tabular.Numbers{EitherMark: header.Delimiter != ","},
		clock: in.Text().Clock(), hasTimes: slices.Contains(columns, "starttime")}
	f.clock.Numbers = f.numbers
	table := in.Text().Table(header)
	decoder, err := csvutil.NewDecoder(table, columns...)
	for rows := 0; err == nil; rows++ {
		var row jobRow
		if err = decoder.Decode(&row); err != nil {
			break
		}
		if rows == 0 {
			remarkOnUnused(in, header.Names, decoder.Unused())
		}
		if job := f.parse(&row); f.bad != nil {
			err = in.BadRow(table.Line, f.bad)
		} else {
			job.Origin = trace.Origin{File: in.Name, Line: table.Line}
			err = out.Write(job)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	f.clock.Report()
	if !f.hasTimes {
		r.remarks.Sayf("%s: there is no starttime, so the jobs have no outcome, and last as long as their CPU time over their cores", in.Name)
	}
	return nil
}

func remarkOnUnused(in *foreign.Input, names []string, unused []int) {
	var left []string
	for _, column := range unused {
		if names[column] != "" {
			left = append(left, names[column])
		}
	}
	if len(left) > 0 {
		in.Remarks.Sayf("%s: columns that are not imported: %s", in.Name, remark.List(left))
	}
}

// check keeps a row's first fault.
func (f *jobFile) check(column string, err error) {
	if err != nil && f.bad == nil {
		f.bad = fmt.Errorf("%s: %w", column, err)
	}
}

func (f *jobFile) whole(column, cell string, limit int64) opt.Int {
	if tabular.IsAbsent(cell) {
		return opt.Int{}
	}
	n, err := f.numbers.Whole(cell, limit)
	f.check(column, err)
	return opt.Of(n)
}

func (f *jobFile) time(column, cell string) opt.Int {
	if tabular.IsAbsent(cell) {
		return opt.Int{}
	}
	at, err := f.clock.Parse(cell)
	f.check(column, err)
	return opt.Of(at)
}

// parse returns a row's job, unless it sets bad.
func (f *jobFile) parse(row *jobRow) *trace.Job {
	f.bad = nil
	id, err := f.numbers.ID(row.ID)
	f.check("pandaid", err)
	submit := f.time("creationtime", row.Created)
	if !submit.IsSet() {
		f.check("creationtime", errors.New("it is empty"))
	}
	job := &trace.Job{ID: id, Name: row.Name, User: cmp.Or(row.User, userIn(row.Name)), Submit: submit.Or(0),
		CPUsPerTask: opt.Positive(f.whole("corecount", row.Cores, maxCores).Or(0))}
	job.Queue, job.Grid = row.Queue, &trace.GridJob{OutputBytes: opt.Positive(f.whole("outputfilebytes",
		row.OutputBytes, maxBytes).Or(0))}
	if !tabular.IsAbsent(row.CPUSeconds) {
		seconds, err := f.numbers.Parse(row.CPUSeconds)
		f.check("cpuconsumptiontime", err)
		job.CPUSeconds, job.Grid.Work = opt.OfFloat(seconds), positive(seconds/float64(job.RequestedCPUs()))
	}
	job.Grid.Task = f.whole("jeditaskid", row.Task, maxBytes)
	f.parseOutcome(row, job)
	inputBytes := f.whole("inputfilebytes", row.InputBytes, maxBytes)
	files := f.parseFiles(row.Files)
	if f.bad != nil {
		return nil
	}
	if len(files) == 0 {
		job.Grid.InputBytes = opt.Positive(inputBytes.Or(0))
	}
	f.place(row, job, files)
	return job
}

// userIn finds the owner in the name of an analysis job, such as user.ann.task.
func userIn(name string) string {
	rest, isUsers := strings.CutPrefix(name, "user.")
	if user, _, _ := strings.Cut(rest, "."); isUsers {
		return user
	}
	return ""
}

var states = map[string]trace.State{
	"finished": trace.Completed, "failed": trace.Failed, "cancelled": trace.Cancelled, "closed": trace.Cancelled,
	"running": trace.Running, "holding": trace.Running, "transferring": trace.Running, "merging": trace.Running,
	"pending": trace.Pending, "defined": trace.Pending, "waiting": trace.Pending, "assigned": trace.Pending,
	"activated": trace.Pending, "sent": trace.Pending, "starting": trace.Pending, "throttled": trace.Pending,
}

func (f *jobFile) parseOutcome(row *jobRow, job *trace.Job) {
	state, known := states[strings.ToLower(row.Status)]
	if !known && row.Status != "" {
		f.check("jobstatus", fmt.Errorf("%.40q is not one of PanDA's, such as finished or failed", row.Status))
	}
	code := f.errorCode(row)
	if state == trace.Failed {
		job.ExitCode = opt.Of(max(code, 1))
	}
	start, end := f.time("starttime", row.Start), f.time("endtime", row.End)
	if f.hasTimes {
		job.State = state
		job.Start = start
		job.End = end
		job.ErrorCode = opt.Positive(code)
	}
	switch elapsed := end.Or(0) - start.Or(0); {
	case !start.IsSet() || !end.IsSet():
		if work, known := job.Grid.Work.Get(); known {
			job.Duration = opt.Of(int64(min(math.Ceil(work), units.Unlimited)))
		}
		if state == trace.Cancelled && !start.IsSet() {
			job.Cancel = end
		}
	case elapsed < 0 || elapsed > units.Unlimited:
		f.check("endtime", errors.New("it lies before starttime, or over a century after"))
	default:
		job.Duration, job.Staging = opt.Of(elapsed), f.parseTiming(row.Timing)
	}
	if job.Duration.IsSet() && (state == trace.Cancelled || state == trace.Running) {
		job.DurationIs = trace.AtLeast
	}
}

// errorCode is the pilot's, or else the first of the others.
func (f *jobFile) errorCode(row *jobRow) int64 {
	code := func(column, cell string) int64 { return f.whole(column, cell, math.MaxInt32).Or(0) }
	return cmp.Or(code("piloterrorcode", row.PilotError),
		code("exeerrorcode", row.PayloadError), code("ddmerrorcode", row.DataError),
		code("jobdispatchererrorcode", row.DispatcherError), code("taskbuffererrorcode", row.ServerError))
}

// parseTiming reads the pilot's seconds for getting the job, stage-in, payload, stage-out and setting up.
func (f *jobFile) parseTiming(cell string) *trace.Staging {
	if tabular.IsAbsent(cell) {
		return nil
	}
	parts := strings.Split(cell, "|")
	if len(parts) < 4 {
		f.check("pilottiming", fmt.Errorf("%.40q is not seconds joined by bars, such as 1|40|242|3|3|11", cell))
		return nil
	}
	seconds := func(part int) float64 {
		return float64(f.whole("pilottiming", tabular.Trim(parts[part]), units.Unlimited).Or(0))
	}
	return &trace.Staging{StageIn: seconds(1), Compute: seconds(2), StageOut: seconds(3)}
}

func (f *jobFile) parseFiles(cell string) (files map[string]amount) {
	if tabular.IsAbsent(cell) {
		return nil
	}
	err := json.Unmarshal([]byte(cell), &files)
	for name, bytes := range files {
		if name == "" || bytes < 0 || bytes > maxBytes {
			err = errors.ErrUnsupported
		}
	}
	if err != nil {
		f.check("files_info", fmt.Errorf("%.40q is not a JSON object of file names and their bytes", cell))
	}
	return files
}

// place ties a good row's job to its site and its files.
func (f *jobFile) place(row *jobRow, job *trace.Job, files map[string]amount) {
	site := f.siteOf(job.Queue)
	if job.Queue != "" {
		f.queues.jobs[job.Queue]++
	}
	if job.Start.IsSet() {
		job.Site = site
	}
	ran := job.Start.IsSet() && job.End.IsSet()
	if ran {
		f.measure(job)
	}
	if state := states[strings.ToLower(row.Status)]; (ran || !f.hasTimes) && (state == trace.Completed || state == trace.Failed) {
		f.countOutcome(job)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if dataset := f.dataset(name, int64(files[name])); len(dataset.Replicas) == 0 && site != "" {
			dataset.Replicas = []string{site}
			f.remarks.Count(1, "file", "at no site, so put at that of the first job that reads it")
		}
		job.Grid.Inputs = append(job.Grid.Inputs, trace.Input{Dataset: name})
	}
	if f.siteFiles {
		job.Grid.Source, job.Grid.Destination = f.siteOf(row.Source), f.siteOf(row.Destination)
	} else if site != "" {
		f.demands[site] = cmp.Or(f.demands[site], new(demand))
		start := job.Start.Or(job.Submit)
		f.demands[site].add(start, start+job.Duration.Or(0), job.RequestedCPUs())
	}
	if row.Source != "" && job.Grid.Source == "" || row.Destination != "" && job.Grid.Destination == "" {
		f.remarks.Count(1, "job", "sourcesite or destinationse matches no site of a file, so that data is at the job's own")
	}
}
