package advice_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/sim/advice"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func advise(input string, id int64) (found *advice.Advice, err error) {
	err = trace.EachSorted(trace.NewReader(strings.NewReader(input), "input"), func(t *trace.Trace) error {
		adviser, err := advice.New(t, id)
		if err != nil {
			return err
		}
		defer adviser.Close() //nolint:errcheck // Its file is only read.
		found, err = adviser.Advise(batch.Options{})
		return err
	})
	return found, err
}

// Job 1 holds one CPU and 6 GiB of n1 until 36000. Each case adds its other jobs.
const site = `{"type":"settings","def_mem_per_cpu":256,"accounting_storage_enforce":["limits","qos"]}
{"type":"node","names":"n[1-2]","cpus":4,"memory":8192}
{"type":"partition","name":"main","nodes":"n1","default":true}
{"type":"partition","name":"short","nodes":"n2","max_time":1800}
{"type":"qos","name":"normal","max_jobs_per_user":1}
{"type":"qos","name":"burst"}
{"type":"association","account":"a"}
{"type":"association","account":"a","user":"ana","qos":["normal","burst"],"default_qos":"normal"}
{"type":"association","account":"a","user":"ben","qos":["normal"],"default_qos":"normal"}
{"id":1,"user":"ana","submit":0,"duration":36000,"time_limit":36000,"mem_per_node":6144}
`

func TestEachChangeGivesItsStart(t *testing.T) {
	for name, c := range map[string]struct{ jobs, verdict, starts string }{
		"exclusive": {`{"id":2,"user":"ben","submit":600,"duration":3400,"time_limit":3600,"exclusive":true}`,
			"without --exclusive starts it 09:50:00 sooner",
			"without --exclusive 600, --partition=short , --qos=burst "},
		"memory": {`{"id":2,"user":"ben","submit":600,"duration":3400,"time_limit":3600,"mem_per_node":4096,"peak_memory":900}`,
			"--mem=1G starts it 09:50:00 sooner",
			"--mem=1G 600, --partition=short , --qos=burst "},
		"a shorter limit lets it pass a larger job": {`{"id":3,"user":"ana","submit":60,"duration":60,"time_limit":60,"exclusive":true,"qos":"burst"}
			{"id":2,"user":"ben","submit":600,"duration":3000,"time_limit":86400,"mem_per_node":256}`,
			"--time=01:00:00 starts it 09:51:00 sooner",
			"--time=01:00:00 600, --partition=short , --qos=burst "},
		"another partition or QOS": {`{"id":2,"user":"ana","submit":600,"duration":1700,"time_limit":1800,"mem_per_node":256}`,
			"--qos=burst starts it 09:50:00 sooner",
			"--qos=burst 600, --partition=short 36000"},
		"no wait": {`{"id":2,"user":"ben","submit":600,"duration":1700,"time_limit":1800,"mem_per_node":256}`,
			"no change helps",
			"--partition=short 600, --qos=burst "},
	} {
		t.Run(name, func(t *testing.T) {
			found, err := advise(site+c.jobs, 2)
			if err != nil {
				t.Fatal(err)
			}
			var starts []string
			for _, try := range found.Tries {
				starts = append(starts, fmt.Sprint(try.Change, " ", try.Job.Start))
			}
			var text bytes.Buffer
			if err := found.Write(&text); err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(starts, ", "); got != c.starts || !strings.HasPrefix(text.String(), "advice for job 2: "+c.verdict+"\n") {
				t.Errorf("got %q and\n%s\nwant %q and %q", got, &text, c.starts, c.verdict)
			}
		})
	}
}

func TestJobsThatCannotBeAdvisedOn(t *testing.T) {
	warm := `{"type":"trace","version":1,"as_of":50}` + "\n" + strings.Replace(site, `"id":1,`, `"id":1,"start":0,"state":"RUNNING",`, 1)
	for id, want := range map[int64]string{9: "the trace has no job 9", 1: "job 1 had started or ended before"} {
		if _, err := advise(warm, id); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
