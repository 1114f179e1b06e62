package infer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/internal/sim/infer"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// run is a job line that ran on some nodes from one time to another.
func run(id, start, end int, nodes, request string) string {
	return fmt.Sprintf(`{"id":%d,"submit":0,"duration":%d,"start":%d,"end":%d,"nodelist":%q,%s}`, id, end-start, start, end, nodes, request)
}

func eachTrace(t *testing.T, lines []string, visit func(*trace.Trace) error) {
	t.Helper()
	if err := trace.EachSorted(trace.NewReader(strings.NewReader(strings.Join(lines, "\n")), "test"), visit); err != nil {
		t.Fatal(err)
	}
}

func TestNodesAndPartitionsFollowTheRecord(t *testing.T) {
	for _, c := range []struct {
		name       string
		jobs, want []string
	}{
		{"each node has its own peak", []string{
			run(1, 0, 100, "a1", `"partition":"small","tasks":3,"mem_per_node":1000`),
			run(2, 50, 150, "a1", `"partition":"small","tasks":1,"mem_per_node":500`),
			run(3, 0, 100, "g1", `"partition":"gpu","tasks":16,"mem_per_cpu":1000,"gres":"gpu:a100:1","constraint":"fast"`),
			run(4, 0, 100, "g1", `"partition":"gpu","tasks":2,"mem_per_cpu":1000,"gres":"gpu:3"`),
		}, []string{"a1 4 1500  []", "g1 18 18000 gpu:a100:4 [fast]", "gpu=g1", "small=a1"}},
		{"an end that is recorded a second late is no overlap", []string{
			run(1, 0, 101, "a1", `"tasks":8`), run(2, 100, 200, "a1", `"tasks":8`),
		}, []string{"a1 8   []"}},
		{"a job on unlike nodes is not spread evenly", []string{
			run(1, 0, 100, "b[1-2]", `"nodes":2,"tasks":32`), run(2, 100, 200, "a1,b1", `"nodes":2,"tasks":24`),
		}, []string{"a1 8   []", "b[1-2] 16   []"}},
		{"jobs of unknown spread add up", []string{
			run(1, 0, 100, "a[1-2]", `"nodes":2,"tasks":16`), run(2, 0, 100, "a[1-2]", `"nodes":2,"tasks":16`),
		}, []string{"a[1-2] 16   []"}},
		{"a node has what a job held beyond its request", []string{
			run(1, 0, 100, "g1", `"mem_per_node":0,"gres":"gpu:1","exclusive":true,"alloc":{"cpus":32,"memory":256000,"gres":"gpu:h100:4"}`),
			run(2, 0, 100, "b[1-2]", `"nodes":2,"mem_per_node":0,"alloc":{"cpus":2,"memory":128000}`),
		}, []string{"b[1-2] 1 64000  []", "g1 32 256000 gpu:h100:4 []"}},
		{"tasks get their CPUs and their memory on the same nodes", []string{
			run(1, 0, 100, "a1", `"tasks":8,"mem_per_node":1000`), run(2, 0, 100, "a2", `"tasks":1,"mem_per_node":9000`),
			run(3, 100, 200, "a[1-2]", `"nodes":2,"tasks":8,"mem_per_cpu":1000`),
		}, []string{"a1 8 4000  []", "a2 4 9000  []"}},
		{"memory is levelled up within a doubling", []string{
			run(1, 0, 100, "a1", `"mem_per_node":60000`), run(2, 0, 100, "a2", `"mem_per_node":40000`), run(3, 0, 100, "a3", `"mem_per_node":8000`),
		}, []string{"a[1-2] 1 60000  []", "a3 1 8000  []"}},
		{"a new request borrows nodes before any is made up", []string{
			run(1, 0, 100, "a1", `"partition":"p"`), run(2, 0, 100, "a2", `"partition":"q"`),
			`{"id":3,"submit":0,"duration":5,"partition":"p","nodes":3}`,
		}, []string{"a[1-2],node1 1   []", "p=a[1-2],node1", "q=a2"}},
		{"without node lists, jobs of several nodes have their own", []string{
			run(1, 0, 100, "", `"nodes":2`), run(2, 0, 100, "", `"nodes":3`), run(3, 100, 200, "", `"nodes":1,"tasks":8`),
		}, []string{"node[1-5] 8   []"}},
		{"a job that was cancelled in the queue adds no node", []string{
			run(1, 0, 100, "a1", `"partition":"p"`),
			`{"id":2,"submit":0,"cancel":9,"duration":5,"partition":"p","nodes":300,"state":"CANCELLED","end":9}`,
		}, []string{"a1 1   []", "p=a1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var got []string
			eachTrace(t, c.jobs, func(history *trace.Trace) error {
				err := infer.Hardware(history, nil)
				for _, n := range history.Machine.Nodes {
					got = append(got, fmt.Sprintf("%s %d %s %s %v", n.Names, n.CPUs, n.Memory, n.Gres, n.Features))
				}
				for _, p := range history.Machine.Partitions {
					got = append(got, p.Name+"="+p.Nodes)
				}
				return err
			})
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyDefaultsGiveWayToTheRecord(t *testing.T) {
	jobs := []string{
		run(1, 0, 100, "a1", `"array_id":1,"array_task":1500,"licenses":"abc:2,known:9"`),
		run(2, 50, 150, "a1", `"licenses":"abc:3"`),
	}
	for settings, want := range map[string]string{
		`"licenses":"known:1"`:                     "1501 known:1,abc:5",
		`"licenses":"known:1","max_array_size":10`: "10 known:1,abc:5",
	} {
		machine := []string{`{"type":"settings",` + settings + `}`, `{"type":"node","names":"a1","cpus":2}`}
		eachTrace(t, append(machine, jobs...), func(history *trace.Trace) error {
			err := infer.Defaults(history, nil)
			if s := history.Machine.Settings; fmt.Sprint(s.MaxArraySize, " ", s.Licenses) != want || !history.Header.HasInferred(trace.AboutDefaults) {
				t.Errorf("with %s: %s %s and notes %v, want %s", settings, s.MaxArraySize, s.Licenses, history.Header.Inferred, want)
			}
			return err
		})
	}
}
