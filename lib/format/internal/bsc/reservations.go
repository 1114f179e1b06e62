package bsc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Commands is a file of scontrol's commands, or a script with some.
var Commands = foreign.Format{
	Name: "reservations", Summary: "lines of scontrol create reservation, alone or in a script",
	Recognise: func(head []byte, _ bool) bool {
		return bytes.Contains(head, []byte("scontrol")) && createLine.Match(head)
	},
	Read: func(in *foreign.Input, out trace.Sink) error { return readScript(in, out, opt.Int{}) },
}

// Schedule is rsv.trace, which says when the simulator runs each script. Here the scripts are only read.
var Schedule = foreign.Format{
	Name: "rsv.trace", Summary: "BSC's list of scripts that make reservations, which are read and never run", Read: readSchedule,
	Recognise: func(head []byte, whole bool) bool {
		lines := tabular.FirstLines(head, whole, 1)
		return len(lines) > 0 && scheduleLine.Match(lines[0])
	},
}

const (
	reservationCommand = "scontrol create"
	maxScriptBytes     = 1 << 20
)

var (
	createLine   = regexp.MustCompile(`(?im)(?:^|\r)[ \t]*(?:sudo +)?(?:[^\s#|]*/)?scontrol(?:[ \t]+-\S+)*[ \t]+create[ \t]+(res\S*.*)`)
	scheduleLine = regexp.MustCompile(`^\s*(\d{1,11})\s*=\s*(\S.*?)\s*$`)
)

func readSchedule(in *foreign.Input, out trace.Sink) error {
	return in.Text().EachLine(func(line []byte, number int64) error {
		m := scheduleLine.FindSubmatch(line)
		if m == nil {
			return in.BadRow(number, fmt.Errorf("%.60q is not UNIXTIME=SCRIPT", line))
		}
		path, content, err := loadScript(filepath.Dir(in.Name), string(m[2]))
		if err != nil {
			return in.BadRow(number, err)
		}
		at, _ := tabular.Digits(string(m[1]))
		script := *in
		script.Name = path
		script.Reader = bufio.NewReader(input.Text(bytes.NewReader(content)))
		return readScript(&script, out, opt.Of(in.Origin+at))
	})
}

// loadScript also looks beside the list, since its paths are those of the machine that it was written on.
func loadScript(folder, named string) (path string, content []byte, err error) {
	path = named
	if !filepath.IsAbs(named) {
		path = filepath.Join(folder, named)
	}
	for _, path := range []string{path, filepath.Join(folder, filepath.Base(named))} {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxScriptBytes {
			content, err = os.ReadFile(path)
			return path, content, err
		}
	}
	return "", nil, fmt.Errorf("the script %s is not a file of up to 1 MiB, there or beside this one", named)
}

// readScript reads the reservations of a script that runs at the given time, if that is known.
func readScript(in *foreign.Input, out trace.Sink, runs opt.Int) error {
	var command string
	var found, others int64
	if at, known := runs.Get(); known {
		out = createdAt(at, out)
	}
	err := in.Text().EachLine(func(line []byte, number int64) error {
		command += tabular.Trim(string(line))
		if strings.HasSuffix(command, `\`) && len(command) < maxScriptBytes {
			command = strings.TrimSuffix(command, `\`) + " "
			return nil
		}
		whole := command
		command = ""
		if createLine.MatchString(whole) {
			found++
			return readCommand(in, out, whole, number, runs.Or(in.Origin))
		}
		if !isComment([]byte(whole)) {
			others++
		}
		return nil
	})
	in.Remarks.Count(others, "line", "of scripts ignored, being no scontrol create reservation")
	if err == nil && found == 0 {
		in.Remarks.Sayf("%s: holds no scontrol create reservation", in.Name)
	}
	return err
}

func createdAt(at int64, out trace.Sink) trace.Sink {
	return trace.SinkFunc(func(record trace.Record) error {
		record.(*trace.Reservation).Created = opt.Of(at)
		return out.Write(record)
	})
}

func readCommand(in *foreign.Input, out trace.Sink, line string, number, now int64) error {
	r, err := parseCommand(in, line, time.Unix(now, 0).In(in.Zone))
	if err != nil {
		return in.BadRow(number, err)
	}
	r.Name = cmp.Or(r.Name, "reservation_"+strconv.FormatInt(r.Start, 10)+"_"+strconv.FormatInt(number, 10))
	return out.Write(&r.Reservation)
}

// request is a reservation while its words are read.
type request struct {
	trace.Reservation
	now                  time.Time
	start, end, duration opt.Int
}

func parseCommand(in *foreign.Input, line string, now time.Time) (*request, error) {
	m := createLine.FindStringSubmatch(line)
	if m == nil {
		return nil, errors.New("the command creates no reservation")
	}
	if strings.ContainsAny(m[1], "$`") {
		return nil, errors.New("the command needs a shell to fill in its values, and scripts are never run; write the values out")
	}
	words, err := sbatch.Split(m[1])
	r := &request{now: now}
	for _, word := range words {
		if word == "" || strings.ContainsAny(word[:1], "#>|&;") || strings.HasPrefix(word, "2>") {
			break
		}
		if key, value, isPair := strings.Cut(strings.TrimSuffix(word, ";"), "="); isPair && err == nil {
			if err = r.set(in, strings.ToLower(key), value); err != nil {
				err = fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return r, cmp.Or(err, r.finish())
}

// set takes a key that may be cut as short as scontrol allows.
func (r *request) set(in *foreign.Input, key, value string) (err error) {
	is := func(name string, least int) bool { return len(key) >= least && strings.HasPrefix(name, key) }
	var n int64
	switch {
	case is("reservationname", 1), key == "name":
		r.Name = value
	case is("starttime", 1):
		n, err = units.ParseTimeAt(value, r.now)
		r.start = opt.Of(n)
	case is("endtime", 1):
		n, err = units.ParseTimeAt(value, r.now)
		r.end = opt.Of(n)
	case is("duration", 1):
		n, err = units.ParseLimit(value)
		r.duration = opt.Of(n)
	case is("nodecnt", 5), is("nodecount", 5):
		n, err = tabular.Numbers{}.Whole(value, math.MaxInt32)
		r.NodeCount = opt.Positive(n)
	case is("nodes", 5):
		r.Nodes = value
		_, err = hostlist.Expand(value)
	case is("partitionname", 1):
		r.Partition = value
	case is("users", 1):
		r.Users = value
	case is("accounts", 1):
		r.Accounts = value
	case is("licenses", 1):
		r.Licenses = value
	case is("flags", 2):
		r.Flags = strings.ToUpper(value)
	default:
		in.Remarks.Count(1, "reservation", "its "+key+" is not modelled")
	}
	return err
}

func (r *request) finish() error {
	switch {
	case !r.start.IsSet() || !r.end.IsSet() && !r.duration.IsSet():
		return errors.New("a reservation needs StartTime, and EndTime or Duration")
	case r.Nodes == "" && !r.NodeCount.IsSet() && r.Licenses == "" && r.Partition == "":
		return errors.New("a reservation needs Nodes, NodeCnt, PartitionName or Licenses")
	}
	if strings.EqualFold(r.Nodes, "all") || r.Nodes == "" && !r.NodeCount.IsSet() && r.Licenses == "" {
		r.Nodes = cluster.AllNodes
	}
	r.Start = min(r.start.Or(0), units.MaxTime)
	r.End = min(r.end.Or(r.Start+r.duration.Or(0)), units.MaxTime)
	if r.End < r.Start {
		return errors.New("the reservation ends before it starts")
	}
	return nil
}
