package editor_test

import (
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
)

const joined = `{'id':1,'submit':0}
	{'id':2,'submit':0,'array_id':2,'array_task':0}
	{'id':3,'submit':0,'array_id':2,'array_task':1}`

func TestJoinReadsFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range map[string]string{
		"plain":       "id,time_limit,x_Tag\n1,1h,=é\n2,,all\n2_1,,one\n8,1h,\n",
		"spreadsheet": "\ufeffLimits, March;;\r\n\r\nJob ID;Time Limit;x_Tag;\r\n1;01:00:00;'=é;\r\n;;;\r\n2; ;all\r\n2_1;;\"one\"\r\n8;60;",
		"windows":     "x_Tag\tJobID\ttime_limit\n=é\t1\t3600\nall\t2\none\t2_1\nz\t8\n",
	} {
		t.Run(name, func(t *testing.T) {
			change := must(editor.Join(inUTC, strings.NewReader(file), "f.csv"))
			run(joined, editor.Modify(everyJob, change)).expect(t, `
				{'id':1,'submit':0,'time_limit':3600,'x_Tag':'=é'}
				{'id':2,'submit':0,'array_id':2,'array_task':0,'x_Tag':'all'}
				{'id':3,'submit':0,'array_id':2,'array_task':1,'x_Tag':'one'}`, "f.csv: no job for 1 row")
		})
	}
}

func TestJoinNamesTheBadLine(t *testing.T) {
	for file, want := range map[string]string{
		"id,dependncy\n":                  `f.csv:1: job records have no field "dependncy"; did you mean "dependency"?`,
		"title\nid,time_limit\n\n1,soon":  "f.csv:4: time_limit:",
		"id,qos\n1,a\n1,b":                "f.csv:3: job 1 has other values on line 2",
		"id,dependency\n1,after:2,after:": "needs quotes",
		"id,qos\n1.batch,a":               "f.csv:2: \"1.batch\" is not a job id",
		"id,qos\n1,\"a":                   "f.csv:2: a quote is left open",
		"1,high\n":                        "no row of column names",
	} {
		if _, err := editor.Join(inUTC, strings.NewReader(file), "f.csv"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

func TestJoinSaysWhatItPassesOver(t *testing.T) {
	change := must(editor.Join(inUTC, strings.NewReader("id,qos,wait\n1,high,5"), "f.csv"))
	run("{'id':1,'submit':0}", editor.Modify(everyJob, change)).expect(t, "{'id':1,'qos':'high','submit':0}", "passed over a column: wait is derived")
}

func TestJoinRefusesASpreadsheetsDayNumber(t *testing.T) {
	change := must(editor.Join(inUTC, strings.NewReader("id,begin\n1,45729.375"), "f.csv"))
	if got := run("{'id':1,'submit':1740988800}", editor.Modify(everyJob, change)); got.err == nil || !strings.Contains(got.err.Error(), "f.csv:2: begin") {
		t.Error(got.err)
	}
}

func FuzzJoin(f *testing.F) {
	f.Add("id;qos;x_a\n1;\"a\";[1]\n2_1;;")
	f.Fuzz(func(t *testing.T, file string) {
		if change, err := editor.Join(inUTC, strings.NewReader(file), "f.csv"); err == nil {
			checkReadsBack(t, editor.Modify(everyJob, change))
		}
	})
}
