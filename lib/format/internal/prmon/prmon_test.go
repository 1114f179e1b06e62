package prmon

import (
	"bufio"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func imported(file string) (string, error) {
	var out strings.Builder
	in := &foreign.Input{Reader: bufio.NewReader(strings.NewReader(file)), Name: "prmon.txt", Options: foreign.Options{Zone: time.UTC}}
	err := read(in, trace.SinkFunc(func(record trace.Record) error {
		line, err := trace.Append(nil, record)
		out.WriteString(string(line) + "\n")
		return err
	}))
	return out.String(), err
}

const (
	table = "Time\twtime\tstime\tutime\tpss\tvmem\trchar\trx_bytes\n" +
		"1700000010\t10\t1\t4\t2048\t4096\t500\t9\n" +
		"1700000040\t40\t6\t59\t3584\t4096\t700\t9\n" +
		"1700000050\t50\t6\t64\t0\t0\t0\t9\n"
	older   = "Time\t\t\tVMEM\tPSS\tRSS\tSwap\trchar\twchar\trbytes\twbytes\n1700000000\t4096\t1024\t2048\t0\t1\t2\t3\t4\n1700000061\t4096\t1025\t2048\t0\t1\t2\t3\t4\n"
	summary = `{"Avg": {"pss": 1.5}, "Max": {"pss": 5000, "stime": 1, "utime": 2, "wtime": 7}, "prmon": {"Version": "3.2.0"}}`
)

func TestImport(t *testing.T) {
	for file, wanted := range map[string][]string{
		table: {
			`"elapsed":10,"cpu_seconds":5,"efficiency":50,"pss":2,`, `"elapsed":40,"cpu_seconds":65,"efficiency":200,"pss":3.5,`,
			`"efficiency":50,"user_seconds":64,"system_seconds":6,"read_chars":700}`, `"submit":1700000000,"duration":50,`, `"cpu_seconds":70,"peak_memory":4,`,
			`"profile":[{"seconds":10,"cores":0.5,"memory":2},{"seconds":30,"cores":2,"memory":4},{"seconds":10,"cores":0.5}]`,
		},
		older:                         {`"duration":61,"duration_is":"at_least","peak_memory":2,`, `"read_bytes":3,"write_bytes":4`},
		summary:                       {`"submit":0,"duration":7,`, `"cpu_seconds":3,"peak_memory":5,`},
		table + "1700000060\t60\t6\n": {"prmon.txt:5: the row has 3 cells for 8 columns"},
		table + table:                 {"prmon.txt:6: 10 s into the job cannot follow 50 s"},
		strings.Replace(table, "2048", "2.048", 1): {`prmon.txt:2: pss: "2.048" is not a whole number`},
		"Time\tpss\tvmem\n":                        {"it has no sample"},
	} {
		got, err := imported(file)
		if err != nil {
			got = err.Error()
		}
		for _, want := range wanted {
			if !strings.Contains(got, want) || !Format.Recognise([]byte(file), true) {
				t.Errorf("%s\ngave\n%s\nwithout %s, or is not recognised", file, got, want)
			}
		}
	}
}

func TestSavedFromASpreadsheet(t *testing.T) {
	want, _ := imported(table)
	for _, separator := range []string{",", ";", "  "} {
		saved := "My job\r\n" + strings.NewReplacer("\t", separator, "\n", "\r\n").Replace(strings.ToUpper(table)+"\t\t\n")
		if got, err := imported(saved); got != want {
			t.Errorf("with %q: %v\n%s", separator, err, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range []string{table, older, summary} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if got, err := imported(file); err == nil && strings.Count(got, `{"type":"job"`) != 1 {
			t.Errorf("no job in %s", got)
		}
	})
}
