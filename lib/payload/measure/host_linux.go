package measure

import (
	"context"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/payload/internal/procfs"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Record writes a whole trace of the host's samples. It ends early, and well, when the context does.
func (h Host) Record(ctx context.Context, out trace.Sink) error {
	before, err := procfs.Real.CPUTime()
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
		sample, err := sampleHost(procfs.Real, &before)
		if err != nil {
			return err
		}
		// Counting from the start keeps the trace in order when the clock is set back.
		elapsed := int64(time.Since(began).Round(time.Second).Seconds())
		sample.Host, sample.Time, sample.Interval, last = h.Name, began.Unix()+elapsed, opt.Of(elapsed-last), elapsed
		if err := out.Write(sample); err != nil {
			return err
		}
	}
	return out.Write(&trace.End{})
}

// sampleHost measures the time since before, and moves that on.
func sampleHost(proc procfs.FS, before *procfs.CPUTime) (*trace.HostSample, error) {
	now, err := proc.CPUTime()
	if err != nil {
		return nil, err
	}
	kib, err := proc.MemoryInfo()
	if err != nil {
		return nil, err
	}
	sample := &trace.HostSample{
		Cores: now.CPUs, Memory: kib["MemTotal"] >> 10, FreeMemory: opt.Of((kib["MemFree"] + kib["Buffers"] + kib["Cached"]) >> 10),
		Swap: opt.Of(kib["SwapTotal"] >> 10), FreeSwap: opt.Of(kib["SwapFree"] >> 10),
	}
	if available, known := kib["MemAvailable"]; known {
		sample.AvailableMemory = opt.Of(available >> 10)
	}
	if ticks := now.Total - before.Total; ticks > 0 {
		share := min(max(float64(now.Idle-before.Idle)/float64(ticks), 0), 1) // The kernel's iowait can fall.
		sample.IdleCores = opt.OfFloat(payload.Round(share * float64(now.CPUs)))
	}
	*before = now
	return sample, nil
}
