package measure

import (
	"context"
	"time"

	"github.com/prometheus/procfs"

	"github.com/jobtrace/jobtrace/internal/payload/profiler"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Record writes a whole trace of the host's samples. It ends early, and well, when the context does.
func (h Host) Record(ctx context.Context, out trace.Sink) error {
	before, err := proc.Real.Stat()
	if err != nil {
		return err
	}
	if err := out.Write(&trace.Header{Source: "host", Sorted: true}); err != nil {
		return err
	}
	began, ticker := time.Now(), time.NewTicker(h.Interval)
	defer ticker.Stop()
	for taken, last := int64(0), int64(0); h.Count == 0 || taken < h.Count; taken++ {
		select {
		case <-ctx.Done():
			return out.Write(&trace.End{})
		case <-ticker.C:
		}
		sample, err := sampleHost(proc.Real, &before.CPUTotal)
		if err != nil {
			return err
		}
		// Counting from the start keeps the trace in order when the clock is set back.
		elapsed := int64(time.Since(began).Round(time.Second).Seconds())
		sample.Host = h.Name
		sample.Time = began.Unix() + elapsed
		sample.Interval = opt.Of(elapsed - last)
		last = elapsed
		if err := out.Write(sample); err != nil {
			return err
		}
	}
	return out.Write(&trace.End{})
}

// sampleHost measures the time since before, and moves that on.
func sampleHost(fs proc.FS, before *procfs.CPUStat) (*trace.HostSample, error) {
	stat, err := fs.Stat()
	if err != nil {
		return nil, err
	}
	kib, err := fs.Meminfo()
	if err != nil {
		return nil, err
	}
	sample := &trace.HostSample{
		Cores: int64(len(stat.CPU)), Memory: sumMiB(kib.MemTotal).Or(0),
		FreeMemory: sumMiB(kib.MemFree, kib.Buffers, kib.Cached), AvailableMemory: sumMiB(kib.MemAvailable),
		Swap: sumMiB(kib.SwapTotal), FreeSwap: sumMiB(kib.SwapFree),
	}
	idle := idleSeconds(stat.CPUTotal) - idleSeconds(*before)
	busy := busySeconds(stat.CPUTotal) - busySeconds(*before)
	if idle+busy > 0 {
		share := min(max(idle/(idle+busy), 0), 1) // The kernel's iowait can fall.
		sample.IdleCores = opt.OfFloat(profiler.Round(share * float64(sample.Cores)))
	}
	*before = stat.CPUTotal
	return sample, nil
}

func idleSeconds(s procfs.CPUStat) float64 { return s.Idle + s.Iowait }

// busySeconds leaves out guest time, which is part of user time already.
func busySeconds(s procfs.CPUStat) float64 {
	return s.User + s.Nice + s.System + s.IRQ + s.SoftIRQ + s.Steal
}

// sumMiB adds up sizes in KiB. It is absent if the kernel does not give one of them.
func sumMiB(sizes ...*uint64) opt.Int {
	var kib uint64
	for _, size := range sizes {
		if size == nil {
			return opt.Int{}
		}
		kib += *size
	}
	return opt.Of(int64(kib >> 10))
}
