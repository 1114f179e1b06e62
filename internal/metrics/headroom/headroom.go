// Package headroom measures how many extra jobs would fit into the cores and memory that hosts leave idle.
package headroom

import (
	"maps"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/payload"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Options say what extra jobs would need.
type Options struct {
	SlotCores int64
	Spans     []int64 // For how long a slot must last.
	// Available takes the kernel's estimate of available memory for the free memory.
	Available bool
}

// Report is the capacity that a fleet of hosts has to spare.
type Report struct {
	SlotCores int64  `json:"slot_cores"`
	Fleet     Fleet  `json:"fleet"`
	Hosts     []Host `json:"hosts"`
}

// Capacity is the size of some hosts and what they leave idle on average.
type Capacity struct {
	Cores         int64     `json:"cores"`
	Memory        int64     `json:"memory"`
	MemoryPerCore opt.Float `json:"memory_per_core"`
	BackedCores   int64     `json:"backed_cores"`
	// ExtraCores is how many more cores memory can back than there are, host by host.
	ExtraCores int64     `json:"extra_backed_cores"`
	IdleCores  opt.Float `json:"idle_cores"`
	FreeMemory opt.Float `json:"free_memory"`
	Slots      []Slots   `json:"slots"` // One for each span.
}

// Slots is the extra slots that would have lasted for a span, over every stretch of that
// length that was sampled. A fleet's are the sums of its hosts'.
type Slots struct {
	Span  int64     `json:"span"`
	Hosts int64     `json:"hosts"` // That were sampled for so long.
	Mean  opt.Float `json:"mean"`
	Least opt.Int   `json:"least"`
	Most  opt.Int   `json:"most"`
}

// Host is one host's.
type Host struct {
	Name    string  `json:"host"`
	Samples int64   `json:"samples"`
	Swap    opt.Int `json:"swap"` // Unknown for a node that was not sampled.
	Capacity
}

// Fleet is the sum over the hosts.
type Fleet struct {
	Hosts     int64 `json:"hosts"`
	RichHosts int64 `json:"hosts_with_spare_memory"` // With more RAM than their cores come with.
	Capacity
}

// Of measures all the hosts of a stream, whose traces may each hold some: those
// that were sampled, and the nodes of its machines.
func Of(stream trace.Source, options Options) (*Report, error) {
	fleet := fleetTally{options, map[string]*hostTally{}}
	err := trace.EachSorted(stream, func(t *trace.Trace) error {
		if err := fleet.addNodes(&t.Machine); err != nil {
			return err
		}
		return trace.Copy(trace.SinkFunc(func(record trace.Record) error {
			if sample, isSample := record.(*trace.HostSample); isSample {
				fleet.host(sample.Host).add(sample, options)
			}
			return nil
		}), t)
	})
	if err != nil {
		return nil, err
	}
	h := &Report{SlotCores: options.SlotCores}
	for _, span := range options.Spans {
		h.Fleet.Slots = append(h.Fleet.Slots, Slots{Span: span})
	}
	for _, name := range slices.SortedFunc(maps.Keys(fleet.hosts), hostlist.Compare) {
		host := fleet.hosts[name].result()
		h.Hosts = append(h.Hosts, host)
		h.Fleet.add(&host.Capacity)
	}
	return h, nil
}

func (f *Fleet) add(host *Capacity) {
	f.Hosts++
	if host.Memory > host.Cores*payload.MemoryPerCore {
		f.RichHosts++
	}
	f.Cores += host.Cores
	f.Memory += host.Memory
	f.BackedCores += host.BackedCores
	f.ExtraCores += host.ExtraCores
	f.MemoryPerCore = tally.Ratio(f.Memory, f.Cores)
	f.IdleCores = plusKnown(f.IdleCores, host.IdleCores)
	f.FreeMemory = plusKnown(f.FreeMemory, host.FreeMemory)
	for i, slots := range host.Slots {
		if all := &f.Slots[i]; slots.Hosts > 0 {
			all.Hosts++
			all.Mean = plusKnown(all.Mean, slots.Mean)
			all.Least, all.Most = opt.Of(all.Least.Or(0)+slots.Least.Or(0)), opt.Of(all.Most.Or(0)+slots.Most.Or(0))
		}
	}
}

func plusKnown(sum, x opt.Float) opt.Float {
	if !x.IsSet() {
		return sum
	}
	return opt.OfFloat(sum.Or(0) + x.Or(0))
}

type fleetTally struct {
	Options
	hosts map[string]*hostTally
}

func (f fleetTally) host(name string) *hostTally {
	if f.hosts[name] == nil {
		host := &hostTally{Host: Host{Name: name}}
		for _, span := range f.Spans {
			host.windows = append(host.windows, slotWindow{Slots: Slots{Span: span}})
		}
		f.hosts[name] = host
	}
	return f.hosts[name]
}

func (f fleetTally) addNodes(machine *cluster.Machine) error {
	nodes, err := machine.Hosts()
	for _, node := range nodes {
		if memory, stated := node.Memory.Get(); stated && f.hosts[node.Name] == nil {
			host := f.host(node.Name)
			host.Cores, host.Memory = node.CPUs, memory
		}
	}
	return err
}

type hostTally struct {
	Host
	idle, free  tally.Mean
	since, last int64 // The stretch that has been sampled without a gap.
	unbroken    bool  // There is such a stretch.
	windows     []slotWindow
}

func (h *hostTally) add(s *trace.HostSample, options Options) {
	h.Samples++
	h.Cores = s.Cores
	h.Memory = s.Memory
	h.Swap = s.Swap
	free := s.FreeMemory
	if options.Available {
		free = s.AvailableMemory
	}
	if !free.IsSet() || !s.IdleCores.IsSet() {
		h.unbroken = false
		return
	}
	h.idle = h.idle.With(s.IdleCores.Or(0))
	h.free = h.free.With(float64(free.Or(0)))
	// One missed sample is bridged. Samples that state no interval are taken to follow each other.
	interval, stated := s.Interval.Get()
	if !h.unbroken || s.Time < h.last || stated && s.Time-h.last > 2*interval+1 {
		h.since, h.unbroken = s.Time-interval, true
		for i := range h.windows {
			h.windows[i].lows = nil
		}
	}
	h.last = s.Time
	low := slotLow{until: s.Time, slots: payload.ExtraSlots(max(s.IdleCores.Or(0), 0), free.Or(0), options.SlotCores)}
	if !stated {
		low.until++ // It is of an instant, so it also counts for a stretch that begins with it.
	}
	for i := range h.windows {
		h.windows[i].add(low, h.since, s.Time)
	}
}

func (h *hostTally) result() Host {
	host := h.Host
	host.MemoryPerCore = tally.Ratio(host.Memory, host.Cores)
	host.BackedCores = payload.BackedCores(host.Memory, host.Swap)
	host.ExtraCores = max(host.BackedCores-host.Cores, 0)
	host.IdleCores = h.idle.Value()
	host.FreeMemory = h.free.Value()
	for _, window := range h.windows {
		window.Mean = window.mean.Value()
		host.Slots = append(host.Slots, window.Slots)
	}
	return host
}

// slotWindow follows the fewest slots over the last span.
type slotWindow struct {
	Slots
	mean tally.Mean
	lows []slotLow // Each is later, and has more slots, than the one before.
}

type slotLow struct{ until, slots int64 }

func (w *slotWindow) add(low slotLow, since, now int64) {
	for len(w.lows) > 0 && w.lows[len(w.lows)-1].slots >= low.slots {
		w.lows = w.lows[:len(w.lows)-1]
	}
	w.lows = append(w.lows, low)
	for len(w.lows) > 1 && w.lows[0].until <= now-w.Span {
		w.lows = w.lows[1:]
	}
	if slots := w.lows[0].slots; now-since >= w.Span {
		w.Hosts = 1
		w.mean = w.mean.With(float64(slots))
		w.Least, w.Most = opt.Of(min(w.Least.Or(slots), slots)), opt.Of(max(w.Most.Or(slots), slots))
	}
}
