package sacctfile

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// RecogniseCompletionLog reports whether a file that begins with head is what Slurm's jobcomp/filetxt writes.
func RecogniseCompletionLog(head []byte, _ bool) bool {
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	return bytes.HasPrefix(line, []byte("JobId=")) && bytes.Contains(line,
		[]byte(" UserId=")) && bytes.Contains(line, []byte(" ProcCnt="))
}

// ReadCompletionLogs is Read for such files.
func (r *Reader) ReadCompletionLogs(files []*tabular.File, out trace.Sink) error {
	return r.assemble(files, out, readCompletionLog)
}

// logKey is one of the log's keys, with the column of sacct's that holds the same.
type logKey struct {
	key    string
	column *column
}

// The places of two keys in logKeys.
const nameKey, stateKey = 3, 4

// logKeys lists the keys in the order of a line. Some versions leave some out.
func logKeys() []logKey {
	group := func(field func(*parser) *opt.Int) *column {
		return &column{name: "an array's or a component's id", set: func(p *parser, cell string) error {
			id, err := p.numbers.Whole(cell, 1<<31-1)
			*field(p) = opt.Of(id)
			return err
		}}
	}
	return []logKey{
		{"JobId=", columnNamed("JobIDRaw")}, {"UserId=", &column{name: "UserId", set: setLogUser}}, {"GroupId=", otherColumn},
		{"Name=", columnNamed("JobName")}, {"JobState=", columnNamed("State")}, {"Partition=", columnNamed("Partition")},
		{"TimeLimit=", columnNamed("Timelimit")}, {"StartTime=", columnNamed("Start")}, {"EndTime=", columnNamed("End")},
		{"NodeList=", columnNamed("NodeList")}, {"NodeCnt=", columnNamed("NNodes")}, {"ProcCnt=", columnNamed("NCPUS")},
		{"WorkDir=", otherColumn}, {"ReservationName=", columnNamed("Reservation")}, {"Gres=", columnNamed("ReqGRES")},
		{"Tres=", columnNamed("ReqTRES")}, {"Account=", columnNamed("Account")},
		{"QOS=", columnNamed("QOS")}, {"WcKey=", otherColumn},
		{"Cluster=", columnNamed("Cluster")}, {"SubmitTime=", columnNamed("Submit")}, {"EligibleTime=", columnNamed("Eligible")},
		{"ArrayJobId=", group(func(p *parser) *opt.Int { return &p.row.ArrayID })},
		{"ArrayTaskId=", group(func(p *parser) *opt.Int { return &p.row.ArrayTask })},
		{"HetJobId=", group(func(p *parser) *opt.Int { return &p.row.HetID })},
		{"HetJobOffset=", group(func(p *parser) *opt.Int { return &p.row.HetOffset })},
		{"DerivedExitCode=", otherColumn}, {"ExitCode=", columnNamed("ExitCode")},
	}
}

func setLogUser(p *parser, cell string) error {
	name, uid, _ := strings.Cut(strings.TrimSuffix(cell, ")"), "(")
	p.row.User = cmp.Or(name, uid)
	return nil
}

// splitLogLine puts each key's value in its cell. A word that begins with no later key belongs to the value before it.
func splitLogLine(line string, keys []logKey, cells []string) {
	clear(cells)
	current, from := 0, len(keys[0].key)
	for at := from; ; at++ {
		space := strings.IndexByte(line[at:], ' ')
		if space < 0 {
			cells[current] = line[from:]
			return
		}
		at += space
		for next := current + 1; next < len(keys) && (current != nameKey || next == stateKey); next++ {
			if key := keys[next].key; len(line)-at > len(key) && line[at+len(key)] == '=' && line[at+1:at+1+len(key)] == key {
				cells[current], current, from = line[from:at], next, at+1+len(keys[next].key)
				at = from - 1
				break
			}
		}
	}
}

func readCompletionLog(c *collector) error {
	keys := logKeys()
	columns, cells := make([]*column, len(keys)), make([]string, len(keys))
	for i := range keys {
		columns[i] = keys[i].column
	}
	p := parser{clock: c.in.Clock()}
	defer p.clock.Report()
	return c.in.EachLine(func(raw []byte, number int64) error {
		line := tabular.Trim(string(raw))
		if !strings.HasPrefix(line, keys[0].key) || !strings.Contains(line, " ProcCnt=") {
			return c.in.BadRow(number, errors.New("the line does not have the keys from JobId to ProcCnt"))
		}
		if c.jobs == 0 && !strings.Contains(line, " SubmitTime=") && !c.SkipBad {
			return cannotReplay(c.in.Name, "SubmitTime is missing, as in the logs of old versions of Slurm")
		}
		splitLogLine(line, keys, cells)
		if cells[stateKey] == string(trace.Pending) { // An attempt that was requeued is logged in the state that it went back to.
			cells[stateKey] = string(trace.Requeued)
		}
		if err := p.parse(columns, cells, false); err != nil {
			return c.in.BadRow(number, err)
		}
		return c.add(&p.row, number)
	})
}
