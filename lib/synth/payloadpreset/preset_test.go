package payloadpreset_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/synth/payloadpreset"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func Example() {
	var out trace.Buffer
	err := payloadpreset.Write(&out, 10, 2, 1, 0)
	fmt.Println(len(out.Records), err)
	// Output: 14 <nil>
}

func TestLoadAndMix(t *testing.T) {
	var first, last int64
	asked, used := map[string]float64{}, map[string]float64{}
	err := payloadpreset.Write(trace.SinkFunc(func(record trace.Record) error {
		if job, isJob := record.(*trace.Job); isJob {
			last = job.Submit
			if first == 0 {
				first = last
			}
			asked[job.Name] += float64(job.CPUs() * job.Duration.Or(0))
			used[job.Name] += job.CPUSeconds.Or(0)
		}
		return nil
	}), 20000, 10, 7, 0.8)
	if err != nil {
		t.Fatal(err)
	}
	load := (asked["analysis"] + asked["simulation"] + asked["simulation-wide"]) / float64((last-first)*10*64)
	if math.Abs(load-0.8) > 0.02 {
		t.Errorf("the load is %.3f, want 0.8", load)
	}
	for name, want := range map[string]float64{"analysis": 2.5 / 8, "simulation": 7.6 / 8, "simulation-wide": 18.0 / 8} {
		if got := used[name] / asked[name]; math.Abs(got-want) > 0.03 {
			t.Errorf("%s uses %.3f of its CPUs, want %.3f", name, got, want)
		}
	}
}

func TestSeedDecidesTheBytes(t *testing.T) {
	text := func(seed int64) string {
		var out strings.Builder
		if err := payloadpreset.Write(trace.NewWriter(&out), 50, 0, seed, 0); err != nil {
			t.Fatal(err)
		}
		_, jobs, _ := strings.Cut(out.String(), "\n")
		return jobs
	}
	if first, again, other := text(1), text(1), text(2); first != again || first == other {
		t.Error("the trace does not follow the seed")
	}
}
