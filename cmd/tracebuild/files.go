package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type filesCommand struct {
	Paths []string `arg:"" name:"file" help:"Files or folders, plain or compressed; - is standard input."`
	cli.Output
	Out     string       `placeholder:"DIR" help:"Write one trace for each file into this folder, instead of merging them."`
	From    string       `placeholder:"FORMAT" help:"Read the files as this format, whatever they look like."`
	Conf    string       `placeholder:"FILE|DIR" help:"Attach the machine that this slurm.conf, or folder of Slurm's files, describes."`
	SkipBad bool         `help:"Count rows that cannot be read and go on."`
	TZ      string       `name:"tz" placeholder:"ZONE" help:"Time zone of dates written without one, such as UTC or Europe/Zurich. Default: the local one."`
	Origin  units.Moment `placeholder:"TIME" help:"When a workload with relative times begins (SWF, BSC, UB, Batsim). Default: 0."`

	Columns   []string          `group:"Tables (sacct, CSV)" placeholder:"NAME" help:"The columns of a file that has no header, as given to sacct --format."`
	Delimiter string            `group:"Tables (sacct, CSV)" placeholder:"TEXT" help:"What separates the cells. Default: found from the file."`
	Map       map[string]string `group:"Tables (sacct, CSV)" mapsep:"," placeholder:"FIELD=COLUMN" help:"The CSV column that holds a job field, where its name is not a common one."`
	DateOrder string            `group:"Tables (sacct, CSV)" enum:",dmy,mdy,ymd" default:"" placeholder:"ORDER" help:"How to read a date such as 01/02/24: dmy, mdy or ymd."`
	Cluster   string            `group:"Tables (sacct, CSV)" placeholder:"NAME" help:"The cluster to take from a file that holds several."`

	Layout    int    `group:"BSC and CSCS traces" placeholder:"BYTES" help:"Size of a record: 232, 1224, 2256, 2280 or 2776. Default: found from the file."`
	TasksAre  string `group:"BSC and CSCS traces" enum:",tasks,nodes" default:"" placeholder:"tasks|nodes" help:"What the tasks field counts. Default: as the variant's simulator reads it."`
	LimitUnit string `group:"BSC and CSCS traces" enum:",seconds,minutes" default:"" placeholder:"seconds|minutes" help:"Unit of wclimit, and of a CSV's time limits that are bare numbers."`

	QueueMap  map[string]string `group:"Grids and node logs" mapsep:"," placeholder:"QUEUE=SITE" help:"The site of a grid queue whose name matches none."`
	LinkScale float64           `group:"Grids and node logs" placeholder:"BYTES" help:"Bytes a second that one unit of a grid link's measured rate stands for."`
	MaxGap    units.Span        `group:"Grids and node logs" min:"1s" placeholder:"SPAN" help:"Longest silence in a Moab log over which a node's state holds."`
}

func (*filesCommand) Help() string {
	var help strings.Builder
	help.WriteString(`Examples:

	tracebuild history.sacct --tz Europe/Zurich --conf /etc/slurm | simrun | tracestat
	tracebuild KTH-SP2.swf.gz | simrun --policy easy | tracestat
	tracebuild jobs.csv --map submit=Queued,duration=Ran
	tracebuild old-traces/ --out new-traces/

Formats:

`)
	for _, f := range format.Formats() {
		fmt.Fprintf(&help, "\t%-16s %s\n", f.Name, f.Summary)
	}
	return help.String()
}

// importGCPercent suits an import, which keeps a few MiB and makes garbage of every line.
const importGCPercent = 400

// Run imports the files.
func (c *filesCommand) Run(env *cli.Env) error {
	if c.Out != "" && c.Path != "" {
		return cli.Usagef("--out writes a trace for each file and -o one for all; give one of them")
	}
	options, err := c.options()
	if err != nil {
		return cli.Usagef("%w", err)
	}
	debug.SetGCPercent(importGCPercent)
	importer := &format.Importer{Options: options, Remarks: env.Remarks}
	if c.Conf != "" {
		machine, err := slurmconf.Load(c.Conf, env.Remarks)
		if err != nil {
			return err
		}
		importer.Site = machine
		importer.Adjust = func(_ *trace.Header, own *cluster.Machine) { *own = *slurmconf.Overlay(own, machine) }
	}
	found := finder{remarks: env.Remarks, given: format.Implied(options), outputs: map[*format.File]string{}}
	if c.From != "" {
		if found.given, err = format.Lookup(c.From); err != nil {
			return cli.Usagef("--from: %w", err)
		}
	}
	for _, path := range c.Paths {
		if err := found.add(path); err != nil {
			return err
		}
	}
	c.warnOfUnused(env, found.files)
	if c.Out != "" {
		return c.importEach(env, importer, &found)
	}
	return c.WriteTrace(env, func(out *trace.Writer) error {
		return importer.Import(out, found.files...)
	})
}

func (c *filesCommand) options() (options foreign.Options, err error) {
	options = foreign.Options{
		SkipBad: c.SkipBad, QueueMap: c.QueueMap, LinkScale: c.LinkScale, Columns: c.Columns, Mapping: c.Map,
		Delimiter: strings.ReplaceAll(c.Delimiter, `\t`, "\t"), DateOrder: c.DateOrder, Cluster: c.Cluster,
		Layout: c.Layout, TasksAre: c.TasksAre, LimitUnit: c.LimitUnit, Zone: time.Local,
	}
	if c.TZ != "" {
		if options.Zone, err = time.LoadLocation(c.TZ); err != nil {
			return options, fmt.Errorf("--tz: %q is not a time zone; try UTC or Europe/Zurich", c.TZ)
		}
	}
	if err := cli.Beginning("--origin", c.Origin); err != nil {
		return options, err
	}
	options.Origin, options.MaxGap = c.Origin.In(options.Zone).Or(0), c.MaxGap.Or(0)
	if c.LinkScale < 0 {
		return options, errors.New("--link-scale must not be negative")
	}
	return options, nil
}

// formatsTaking lists, for each flag that only some formats read, those formats.
var formatsTaking = []struct{ flag, formats string }{
	{"tz", "sacct jobcomp csv panda moab bsc reservations rsv.trace"},
	{"origin", "swf bsc bsc-text ub-trace ub-events batsim batsim-jobs csv panda prmon reservations rsv.trace"},
	{"columns", "sacct csv"},
	{"delimiter", "sacct csv panda prmon batsim-jobs"},
	{"map", "csv"},
	{"date-order", "sacct jobcomp csv panda"},
	{"cluster", "sacct jobcomp"},
	{"layout", "bsc"},
	{"tasks-are", "bsc"},
	{"limit-unit", "bsc bsc-text csv"},
	{"queue-map", "panda"},
	{"link-scale", "panda"},
	{"max-gap", "moab"},
}

func (c *filesCommand) warnOfUnused(env *cli.Env, files []*format.File) {
	for _, taken := range formatsTaking {
		formats := strings.Fields(taken.formats)
		isRead := slices.ContainsFunc(files, func(file *format.File) bool { return slices.Contains(formats, file.Format.Name) })
		if !isRead && (taken.flag != "tz" || !c.Origin.IsSet()) { // The zone is also that of --origin.
			env.Unused(fmt.Sprintf("on %s; it is for %s", files[0].Format.Name, strings.Join(formats, ", ")), taken.flag)
		}
	}
}

// importEach goes on after a file that fails, so that one run migrates all that can be migrated.
func (c *filesCommand) importEach(env *cli.Env, importer *format.Importer, found *finder) error {
	files, err := importer.TakeUsers(found.files)
	if err != nil {
		return err
	}
	sources := map[string]string{}
	for _, file := range files {
		name := found.outputs[file]
		if earlier, taken := sources[name]; taken {
			return cli.Usagef("%s and %s would both be written to %s", earlier, file.Name, filepath.Join(c.Out, name))
		}
		sources[name] = file.Name
	}
	var failures []error
	for _, file := range files {
		output := cli.Output{Path: filepath.Join(c.Out, found.outputs[file])}
		err := os.MkdirAll(filepath.Dir(output.Path), 0o777)
		if err == nil {
			err = output.WriteTrace(env, func(out *trace.Writer) error { return importer.Import(out, file) })
		}
		if err != nil {
			failures = append(failures, err)
		}
	}
	env.Remarks.Sayf("wrote %s to %s", remark.Plural(int64(len(files)-len(failures)), "trace"), c.Out)
	return errors.Join(failures...)
}

// finder turns arguments into files of known formats.
type finder struct {
	given   *foreign.Format
	remarks *remark.Log
	files   []*format.File
	outputs map[*format.File]string // The name of each file's own trace.
}

func (f *finder) add(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return f.addFile(path, filepath.Base(path))
	}
	before := len(f.files)
	var skipped []string
	err := fs.WalkDir(os.DirFS(path), ".", func(inside string, entry fs.DirEntry, err error) error {
		hidden := err == nil && inside != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if info, broken := os.Stat(filepath.Join(path, inside)); err != nil || hidden || broken != nil || !info.Mode().IsRegular() {
			return err
		}
		err = f.addFile(filepath.Join(path, inside), inside)
		if errors.Is(err, format.ErrUnrecognised) {
			skipped = append(skipped, inside)
			err = nil
		}
		return err
	})
	if err == nil && len(f.files) == before {
		return fmt.Errorf("%s: the folder holds no file of a known format", path)
	}
	if len(skipped) > 0 {
		f.remarks.Sayf("%s: skipped %s of no known format: %s", path, remark.Plural(int64(len(skipped)), "file"), remark.List(skipped))
	}
	return err
}

func (f *finder) addFile(path, output string) error {
	name := path
	if path == "-" {
		name, output = "stdin", "stdin"
	}
	file, err := format.Recognise(name, func() (io.ReadCloser, error) {
		opened, _, err := cli.OpenFile(path)
		return opened, err
	}, f.given)
	if err != nil {
		return err
	}
	for _, suffix := range []string{".gz", ".zst", ".bz2", ".jsonl"} {
		output = strings.TrimSuffix(output, suffix)
	}
	f.files = append(f.files, file)
	f.outputs[file] = output + ".jsonl"
	return nil
}
