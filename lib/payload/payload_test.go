package payload_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const gib = 1024

func ExampleBackedCores() {
	fmt.Println(payload.BackedCores(24*gib, opt.Of(0)), payload.BackedCores(24*gib, opt.Of(100*gib)))
	// Output: 3 12
}

func TestBackedCores(t *testing.T) {
	for _, c := range []struct {
		memory int64
		swap   opt.Int
		want   int64
	}{
		{256 * gib, opt.Of(0), 32},
		{256 * gib, opt.Of(256 * gib), 64},
		{256 * gib, opt.Of(768 * gib), 128},
		{256 * gib, opt.Of(4096 * gib), 128},
		{256 * gib, opt.Int{}, 128},
		{2*gib - 1, opt.Int{}, 0},
	} {
		if got := payload.BackedCores(c.memory, c.swap); got != c.want {
			t.Errorf("%d MiB with swap %v back %d cores, want %d", c.memory, c.swap, got, c.want)
		}
	}
}

func TestExtraSlots(t *testing.T) {
	for _, c := range []struct {
		idle       float64
		free, want int64
	}{{7.99, 100 * gib, 0}, {8, 16 * gib, 1}, {8, 16*gib - 1, 0}, {40, 50 * gib, 3}, {17.5, 500 * gib, 2}} {
		if got := payload.ExtraSlots(c.idle, c.free, 8); got != c.want {
			t.Errorf("%v idle cores and %d MiB give %d slots, want %d", c.idle, c.free, got, c.want)
		}
	}
}

func sample(elapsed, cpu, pss float64) *trace.PayloadSample {
	return &trace.PayloadSample{Elapsed: elapsed, CPUSeconds: opt.OfFloat(cpu), PSS: opt.OfFloat(pss)}
}

func TestEfficiency(t *testing.T) {
	now := sample(40, 80, 0)
	payload.SetEfficiency(now, sample(30, 45, 0), 8)
	if now.Efficiency.Or(0) != 350 || now.AverageEfficiency.Or(0) != 25 {
		t.Errorf("efficiencies are %v and %v, want 350 and 25", now.Efficiency, now.AverageEfficiency)
	}
}

func TestProfile(t *testing.T) {
	var profiler payload.Profiler
	for _, s := range []*trace.PayloadSample{sample(0, 0, 1), sample(10, 5, 99.5), sample(29.5, 80, 300), sample(30, 85, 0)} {
		profiler.Add(s)
	}
	want := []trace.Phase{{Seconds: 10, Cores: 0.5, Memory: opt.Of(100)}, {Seconds: 20, Cores: 4, Memory: opt.Of(300)}}
	if diff := cmp.Diff(want, profiler.Phases()); diff != "" {
		t.Error(diff)
	}
}

func TestLongProfileKeepsItsTotals(t *testing.T) {
	var profiler payload.Profiler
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
