package format_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/format"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// moabLine is a node's line, so many seconds after 2016-02-03 16:00 UTC, which is 1454515200.
func moabLine(second int, node, state, reservations, jobs string) string {
	at := time.Unix(1454515200+int64(second), 0).In(time.FixedZone("", -6*3600))
	return fmt.Sprintf("%s  Node '%s' status: state='%s' rsvlist='%s' joblist='%s'\n", at.Format("2006-01-02T15:04:05.000-0700"), node, state, reservations, jobs)
}

func idleLine(second int, node string) string { return moabLine(second, node, "Idle", "none", "none") }

const oneIdleMinute = `
	time:1454515200 nodes:1 state:idle !reservations !jobs
	time:1454515260 nodes:1 state:unwatched`

var moabCases = []importCase{
	{name: "only changes are kept, and alike nodes share a record",
		file: "2016-02-03T09:59:59.000-0600  INFO: iteration 7 begins\n" +
			moabLine(0, "1", "Idle", "4411,maint.12", "none") + moabLine(0, "2", "Idle", "4411,maint.12", "none") + moabLine(0, "3", "Busy", "9", "9") +
			"2016-02-03T10:00:01.000-0600  Node '3' status: updated\n\n" +
			moabLine(60, "1", "Idle", "4411,maint.12", "none") + moabLine(60, "2", "Down", "none", "none") + moabLine(60, "3", "Busy", "9", "9") +
			moabLine(120, "3", "Busy", "9", "9") + moabLine(120, "1", "Idle", "4411,maint.12", "none"),
		want: `
			time:1454515200 nodes:[1-2] state:idle reservations:4411,maint.12 !jobs
			time:1454515200 nodes:3 state:busy reservations:9 jobs:9
			time:1454515260 nodes:2 state:down !reservations
			time:1454515260 nodes:2 state:unwatched
			time:1454515320 nodes:[1,3] state:unwatched`},
	{name: "a state holds for an hour and no longer", file: idleLine(0, "1") + idleLine(3600, "1") + idleLine(7201, "1"),
		says: "1 gap: longer than --max-gap", want: `
			time:1454515200 state:idle
			time:1454518800 state:error
			time:1454522401 state:idle
			time:1454522401 state:unwatched`},
	{name: "a shorter gap", options: foreign.Options{MaxGap: 30}, file: idleLine(0, "1") + idleLine(30, "1") + idleLine(61, "1"), want: `
			time:1454515200 state:idle
			time:1454515230 state:error
			time:1454515261 state:idle
			time:1454515261 state:unwatched`},
	{name: "the clocks go back", file: idleLine(0, "1") + "2016-02-03T09:01:00.000-0700  Node '1' status: state='Idle' rsvlist='none' joblist='none'\n", want: oneIdleMinute},
	{name: "columns before the message, and other spellings",
		file: "\ufeff2016-02-03T10:00:00.123-0600\t811\tINFO\tMNode.c:99\t0\tNode '1' status: state='IDLE' rsvlist='[NONE]' joblist=''\r\n" +
			"2016-02-03 16:01:00Z Node '1' status: state='Idle' joblist='none' rsvlist='none'\r\n", want: oneIdleMinute},
	{name: "an odd state", file: moabLine(0, "1", "Flush", "5", "none") + idleLine(60, "1"), says: `f1: a node is in the state "Flush"`, want: `
			time:1454515200 state:error !reservations
			time:1454515260 state:idle
			time:1454515260 state:unwatched`},
	{name: "a line that is still being written", file: idleLine(0, "1") + idleLine(60, "1") + idleLine(120, "1")[:70],
		says: "f1:3: dropped this unfinished last line", want: oneIdleMinute},
	{name: "a line cut short", file: idleLine(0, "1") + idleLine(30, "1")[:70] + "\n" + idleLine(60, "1"), fails: "f1:2: the node's status is incomplete: it lacks rsvlist="},
	{name: "bad lines skipped", options: foreign.Options{SkipBad: true}, file: idleLine(0, "1") + idleLine(30, "1")[5:] + idleLine(30, "a,b") + idleLine(60, "1"),
		says: "2 bad rows: skipped", want: oneIdleMinute},
	{name: "a line out of turn", file: idleLine(0, "1") + idleLine(60, "1") + moabLine(50, "1", "Down", "none", "none"), says: "1 line: older than", want: oneIdleMinute},
	{name: "files joined backwards", file: idleLine(86400, "1") + idleLine(0, "1"), fails: "f1:2: the time goes back by 1-00:00:00"},
	{name: "a time without a year", file: "02/03 10:00:00  Node '1' status: state='Idle' rsvlist='none' joblist='none'\n", fails: `f1:1: "02/03 10:00:00" does not begin with a time`},
	{name: "no dump", file: "2016-02-03T09:59:59.000-0600  INFO: starting\n", fails: "f1: no line gives a node's status"},
}

func TestMoab(t *testing.T) { checkAll(t, moabCases) }

func FuzzMoab(f *testing.F) { fuzz(f, "moab", moabCases) }

// countedFile keeps count of the files that are open.
type countedFile struct {
	*os.File
	open *int
}

func (f countedFile) Close() error { *f.open--; return f.File.Close() }

func TestRotatedMoabLogsAreReadInTurnAsOne(t *testing.T) {
	var lines []string
	for i := range 60 {
		lines = append(lines, moabLine(i/3*60, fmt.Sprint(i%3), "Idle", fmt.Sprint(i/7), "none"))
	}
	var files []*format.File
	open, maxOpen := 0, 0
	for from := 56; from >= 0; from -= 4 { // Newest first, cut in mid-dump, and with a line of the next.
		path := filepath.Join(t.TempDir(), "moab.log")
		content := "2016-02-03T09:59:59.000-0600  INFO: log rolled\n" + strings.Join(lines[from:min(from+5, len(lines))], "")
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		file, err := format.Recognise(path, func() (io.ReadCloser, error) {
			opened, err := os.Open(path)
			open++
			maxOpen = max(maxOpen, open)
			return countedFile{opened, &open}, err
		}, nil)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	var got strings.Builder
	if err := new(format.Importer).Import(trace.NewWriter(&got), files...); err != nil {
		t.Fatal(err)
	}
	if want := load(foreign.Options{}, nil, strings.Join(lines, "")).output; got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
	if maxOpen > 2 || open != 0 {
		t.Errorf("%d of %d files were open at once, and %d still are", maxOpen, len(files), open)
	}
}

// BenchmarkMoab reads 20 dumps of 27,000 nodes. In each, 2% of the nodes change, in jobs of 32.
func BenchmarkMoab(b *testing.B) {
	var content []byte
	for dump := range 20 {
		for node := range 27_000 {
			job := fmt.Sprint(1000*((dump+node/32)/50) + node/32)
			content = append(content, moabLine(60*dump+node/9000, fmt.Sprint(node), "Busy", job+",maint.12", job)...)
			if node%20 == 0 {
				content = append(content, "2016-02-03T10:00:00.000-0600  INFO: job 4411 cannot start yet\n"...)
			}
		}
	}
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		file, err := format.Recognise("moab.log", func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, nil)
		if err == nil {
			err = new(format.Importer).Import(trace.NewWriter(io.Discard), file)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
