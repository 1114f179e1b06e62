package metrics_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/metrics/headroom"
	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

func payloadStream(lines []string) trace.Source {
	return trace.NewReader(strings.NewReader(strings.Join(lines, "\n")), "test")
}

func checkPayloadJSON(t *testing.T, value any, wanted ...string) {
	t.Helper()
	text, err := json.Marshal(value)
	for _, want := range wanted {
		if !strings.Contains(string(text), want) {
			t.Errorf("no %s in\n%s %v", want, text, err)
		}
	}
}

func payloadOf(t *testing.T, lines ...string) (p *metrics.Payload) {
	t.Helper()
	byUser, _ := metrics.By("user", nil)
	err := trace.EachSorted(payloadStream(lines), func(one *trace.Trace) (err error) {
		p, err = metrics.PayloadOf(one, metrics.Options{By: []metrics.Grouping{byUser}})
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestIdleCores(t *testing.T) {
	checkPayloadJSON(t, payloadOf(t,
		`{"id":1,"user":"ann","submit":0,"start":0,"end":150,"suspended":50,"alloc":{"cpus":8,"memory":1000},"cpu_seconds":200,"peak_memory":250}`,
		`{"id":2,"user":"ann","submit":0,"start":0,"end":100,"tasks":2,"cpu_seconds":300}`,
		`{"id":3,"user":"bob","submit":0,"duration":1000,"cpu_seconds":100}`,
		`{"id":4,"user":"bob","submit":0,"start":0,"end":100}`,
		`{"id":5,"user":"bob","submit":0,"duration":100,"state":"CANCELLED","cpu_seconds":0}`),
		`"jobs":3,"allocated_core_seconds":2000,"cpu_seconds":600,"idle_core_seconds":1500,"overuse_core_seconds":100,"efficiency":0.3,"memory_used":0.25,"unmeasured_jobs":1`,
		`"groups":[{"key":"bob","jobs":1,"allocated_core_seconds":1000,"cpu_seconds":100,"idle_core_seconds":900,`,
		`{"key":"ann","jobs":2,"allocated_core_seconds":1000,"cpu_seconds":500,"idle_core_seconds":600,"overuse_core_seconds":100,`,
		`"idlest_jobs":[{"id":3,`)
}

func TestUseOverTime(t *testing.T) {
	checkPayloadJSON(t, payloadOf(t,
		`{"type":"payload_sample","time":100,"job":1,"elapsed":0.5,"cpu_seconds":1,"pss":10}`,
		`{"type":"payload_sample","time":102,"job":1,"elapsed":2,"cpu_seconds":2.5,"pss":5}`,
		`{"type":"payload_sample","time":104,"job":1,"elapsed":4,"cpu_seconds":8}`,
		`{"id":1,"submit":100,"cpus_per_task":4,"cpu_seconds":8,"use":{"wall_seconds":4,"programs":[{"name":"a","cpu_seconds":6}]}}`),
		`"wall_seconds":4,"cpu_seconds":8,"efficiency":0.5,"peak_memory":10,`, `"cpu_seconds":6,"efficiency":1.5`,
		`"timeline":{"start":100,"step":1,"efficiency":[1.5,1,2.75,2.75],"pss":[10,5,null,null]}`)
}

func TestLongJobKeepsItsPeakAndMean(t *testing.T) {
	var lines []string
	for i := 1; i <= 12000; i++ {
		lines = append(lines, fmt.Sprintf(`{"type":"payload_sample","time":%d,"job":1,"elapsed":%d,"cpu_seconds":%d,"pss":%d}`, i, i, 2*i, i%9999))
	}
	line := payloadOf(t, lines...).Monitored[0].Timeline
	if len(line.PSS) != 240 || line.PSS[9998/50].Or(0) != 9998 || line.Efficiency[0].Or(0) != 2 || line.Efficiency[239].Or(0) != 2 {
		t.Errorf("got %+v", line)
	}
}

func TestProcessActivity(t *testing.T) {
	const process = `{"type":"process","job":1,"time":0,`
	checkPayloadJSON(t, payloadOf(t,
		process+`"number":4,"parent":3,"elapsed":1.5,"lifetime":0.25,"program":"/bin/cc","failed_execs":["/a/cc","/b/cc"]}`,
		process+`"number":2,"parent":1,"elapsed":0.5,"lifetime":1,"program":"/bin/sh","failed_execs":["/a/sh"]}`,
		process+`"number":3,"parent":1,"elapsed":0.75,"lifetime":2,"program":"sh"}`,
		process+`"number":5,"parent":1,"elapsed":1,"thread":true,"program":"make"}`,
		process+`"number":1,"elapsed":0,"program":"make"}`,
		`{"id":1,"submit":0,"use":{"wall_seconds":2}}`),
		`"processes":4,"threads":1,"execs":0,"failed_execs":3,"processes_per_second":2,"most_in_one_second":3,`, `"p50":1,`, `"starts":[3,1]`,
		`"tree":[{"depth":0,"program":"make","processes":1,"threads":1},{"depth":1,"program":"sh","processes":2,"threads":0},{"depth":2,"program":"cc","processes":1,"threads":0}]`,
		`"failed_by_program":[{"name":"cc","attempts":2},{"name":"sh","attempts":1}],"failed_by_folder":[{"name":"/a","attempts":2},{"name":"/b","attempts":1}]`)
}

func TestOversubscription(t *testing.T) {
	checkPayloadJSON(t, payloadOf(t,
		`{"id":1,"submit":0,"tasks":4,"start":0,"end":150,"sharing":{"delay":50,"cpu_seconds":200,"lost_cpu_seconds":30},"attempts":[{"start":0,"end":0,"state":"PREEMPTED"}]}`,
		`{"id":2,"submit":0,"tasks":4,"start":0,"end":250,"sharing":{"delay":150,"cpu_seconds":800,"confined":true}}`,
		`{"id":3,"submit":0,"tasks":4,"start":0,"end":100,"alloc":{"cpus":0},"sharing":{"extra":true,"cpu_seconds":400}}`).Oversubscription,
		`"extra_jobs":1,"gained_cpu_seconds":400,"regular_cpu_seconds":1000,"gain":0.4,"preemptions":1,"lost_cpu_seconds":30,"confined_jobs":1,`,
		`"regular_slowdown":{"count":2,"mean":2,`, `"neighbour_slowdown":{"count":1,"mean":1.5,`)
}

func hostSample(host string, halfHours, idleCores, freeGiB int) string {
	return fmt.Sprintf(`{"type":"host_sample","host":%q,"time":%d,"interval":1800,"cores":64,"memory":262144,"swap":393216,"idle_cores":%d,"free_memory":%d}`,
		host, 1800*halfHours, idleCores, freeGiB<<10)
}

func headroomOf(lines []string, spans ...int64) *headroom.Report {
	h, err := headroom.Of(payloadStream(lines), headroom.Options{SlotCores: 8, Spans: spans})
	if err != nil {
		panic(err)
	}
	return h
}

func TestHeadroom(t *testing.T) {
	h := headroomOf([]string{
		`{"type":"node","names":"c","cpus":8,"memory":16384}`,
		// The half hours of a have room for 3, 2, 4 and 1 slots, so its hours have 2, 2 and 1.
		hostSample("a", 1, 30, 100), hostSample("a", 2, 40, 47), hostSample("a", 3, 32, 64), hostSample("a", 4, 15, 200),
		// Those of b lie apart, and make two single hours.
		hostSample("b", 1, 64, 256), hostSample("b", 2, 64, 256), hostSample("b", 9, 8, 256), hostSample("b", 10, 7, 256),
	}, 3600, 7200)
	// min(256/2, (256+384)/8) = 80 cores are backed.
	checkPayloadJSON(t, h.Hosts[0], `"memory_per_core":4096,"backed_cores":80,"extra_backed_cores":16,"idle_cores":29.25,`,
		`{"span":3600,"hosts":1,"mean":1.6666666666666667,"least":1,"most":2},{"span":7200,"hosts":1,"mean":1,"least":1,"most":1}`)
	checkPayloadJSON(t, h.Hosts[1], `{"span":3600,"hosts":1,"mean":4,"least":0,"most":8},{"span":7200,"hosts":0,"mean":null`)
	checkPayloadJSON(t, h.Fleet, `"hosts":3,"hosts_with_spare_memory":2,"cores":136,`, `"backed_cores":168,"extra_backed_cores":32,`,
		`{"span":3600,"hosts":2,"mean":5.666666666666667,"least":1,"most":10}`)
}

func TestHeadroomAgreesWithTryingEveryStretch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		idle := rapid.SliceOfN(rapid.IntRange(0, 64), 6, 40).Draw(t, "idle")
		width := rapid.IntRange(1, 6).Draw(t, "half hours")
		var lines []string
		sum := 0
		for i := range idle {
			lines = append(lines, hostSample("a", i+1, idle[i], 256))
			if i+width <= len(idle) {
				sum += slices.Min(idle[i:i+width]) / 8
			}
		}
		if got, want := headroomOf(lines, int64(1800*width)).Fleet.Slots[0].Mean.Or(-1), float64(sum)/float64(len(idle)-width+1); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
