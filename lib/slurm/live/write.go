package live

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Options say how a snapshot becomes a trace.
type Options struct {
	Durations Durations // "" is Limit.
	Seed      int64
	// Draws above 1 gives that many traces, which differ only in the run times drawn.
	Draws int64
}

// Write writes the snapshot as whole traces.
func (s *Snapshot) Write(out trace.Sink, options Options) error {
	for draw := range max(options.Draws, 1) {
		if err := s.writeDraw(out, options, draw); err != nil {
			return err
		}
		if err := out.Write(&trace.End{}); err != nil {
			return err
		}
	}
	return nil
}

// writeDraw writes all of one trace but its end.
func (s *Snapshot) writeDraw(out trace.Sink, options Options, draw int64) error {
	options.Durations = cmp.Or(options.Durations, Limit)
	head := trace.Trace{Header: s.header(options, draw), Machine: s.cluster.Machine}
	if err := head.WriteHead(out); err != nil {
		return err
	}
	for i := range s.cluster.Reservations {
		if err := out.Write(&s.cluster.Reservations[i]); err != nil {
			return err
		}
	}
	if err := s.writeJobs(out, s.guesser(options, draw)); err != nil {
		return err
	}
	for _, event := range s.outages() {
		if err := out.Write(&event); err != nil {
			return err
		}
	}
	return nil
}

func (s *Snapshot) header(options Options, draw int64) trace.Header {
	header := trace.Header{
		Source:  "qsnap",
		Sorted:  true,
		AsOf:    s.cluster.Time,
		Options: []string{"durations=" + string(options.Durations)},
	}
	if options.Durations.IsDrawn() {
		header.Options = append(header.Options, "seed="+strconv.FormatInt(options.Seed, 10))
	}
	if options.Draws > 1 {
		header.Run = &trace.Run{
			Name: "forecast", Seed: opt.Of(options.Seed), Repeat: opt.Of(draw + 1),
			Number: opt.Of(draw + 1), Of: opt.Of(options.Draws),
		}
	}
	return header
}

func (s *Snapshot) guesser(options Options, draw int64) *guesser {
	g := &guesser{
		method: options.Durations, dice: rand.New(rand.NewPCG(uint64(options.Seed), uint64(draw))),
		past: s.past, partitions: map[string]opt.Int{},
	}
	if draw == 0 {
		g.remarks = s.remarks // The later draws would count the same jobs again.
	}
	for _, partition := range s.cluster.Partitions {
		g.partitions[partition.Name] = partition.MaxTime
	}
	return g
}

func (s *Snapshot) writeJobs(out trace.Sink, g *guesser) error {
	nextID := s.cluster.NextID
	for _, queued := range s.cluster.Jobs {
		for job := range queued.Expand(&nextID) {
			if queued.IsActive() {
				g.fill(job, queued.Elapsed)
			}
			if err := out.Write(job); err != nil {
				return err
			}
		}
	}
	return nil
}

// outages returns an event for each group of nodes that is out of service for one reason.
func (s *Snapshot) outages() []trace.NodeEvent {
	type outage struct {
		state  trace.Service
		reason string
	}
	var events []trace.NodeEvent
	for key, nodes := range output.GroupNodes(s.cluster.Hosts,
		func(h *output.Host) outage { return outage{h.Service(), h.Reason} }) {
		events = append(events, trace.NodeEvent{Time: s.cluster.Time.Or(0), Nodes: nodes, State: key.state, Reason: key.reason})
	}
	return slices.DeleteFunc(events, func(event trace.NodeEvent) bool { return event.State == trace.Up })
}
