package profiler

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func sample(elapsed, cpu, pss float64) *trace.PayloadSample {
	return &trace.PayloadSample{Elapsed: elapsed, CPUSeconds: opt.OfFloat(cpu), PSS: opt.OfFloat(pss)}
}

func TestEfficiency(t *testing.T) {
	now := sample(40, 80, 0)
	SetEfficiency(now, sample(30, 45, 0), 8)
	if now.Efficiency.Or(0) != 350 || now.AverageEfficiency.Or(0) != 25 {
		t.Errorf("efficiencies are %v and %v, want 350 and 25", now.Efficiency, now.AverageEfficiency)
	}
}

func TestProfile(t *testing.T) {
	var profiler Profiler
	for _, s := range []*trace.PayloadSample{sample(0, 0, 1), sample(10, 5, 99.5), sample(29.5, 80, 300), sample(30, 85, 0)} {
		profiler.Add(s)
	}
	want := []trace.Phase{{Seconds: 10, Cores: 0.5, Memory: opt.Of(100)}, {Seconds: 20, Cores: 4, Memory: opt.Of(300)}}
	if diff := cmp.Diff(want, profiler.Phases()); diff != "" {
		t.Error(diff)
	}
}

func TestLongProfileKeepsItsTotals(t *testing.T) {
	var profiler Profiler
	cpu := 0.0
	for i := range 10000 {
		cpu += float64(30 * (i % 5))
		profiler.Add(sample(float64(30*(i+1)), cpu, float64(i%777)))
	}
	var seconds, peak int64
	var used float64
	for _, phase := range profiler.Phases() {
		seconds += phase.Seconds
		peak = max(peak, phase.Memory.Or(0))
		used += phase.Cores * float64(phase.Seconds)
	}
	if count := len(profiler.Phases()); count > 256 || count < 100 || seconds != 300000 || peak != 776 || math.Abs(used/cpu-1) > 0.001 {
		t.Errorf("%d phases of %d s, %v CPU seconds and a peak of %d", count, seconds, used, peak)
	}
}
