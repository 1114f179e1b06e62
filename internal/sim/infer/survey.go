package infer

import (
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// survey gathers what a sorted timeline shows and demands of a machine.
type survey struct {
	edited               bool // Requests were changed, so a job's outcome does not show that it fits.
	firstSubmit, lastEnd int64
	caps                 *caps
	cpus, exclusiveNodes gauge
	needsNodes           bool
	reservedNodes        int64
	eventNodes           map[string]bool // Named by events and reservations.

	site             site
	peaks            peaks
	partitions       map[string]*gauge // By the CPUs that jobs on listed nodes held there.
	listed, unlisted int64             // Runs with a node list, and without.
	choices          map[choice]bool
	largestShare     int64 // The most CPUs that a run had of each node, on average.
	oddAlloc         bool
	roundedUp        bool

	footprints []footprint
	ranOn      map[footprint]string // The nodes of a recorded run that shows that it fits, or "".
	hets       map[int64][]footprint
}

// choice is a node that is known to have one of several things, but not which.
type choice struct {
	node                   *node
	constraint, partitions string
}

func newSurvey(edited bool) *survey {
	return &survey{
		edited: edited, firstSubmit: sim.Never, caps: newCaps(), eventNodes: map[string]bool{},
		site:       site{named: map[string]*node{}, lists: map[string][]*node{}},
		partitions: map[string]*gauge{}, choices: map[choice]bool{}, ranOn: map[footprint]string{}, hets: map[int64][]footprint{},
	}
}

func (s *survey) add(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		return s.addJob(r)
	case *trace.NodeEvent:
		return s.addEventNodes(r.Nodes)
	case *trace.Reservation:
		s.reservedNodes = max(s.reservedNodes, r.NodeCount.Or(0))
		return s.addEventNodes(r.Nodes)
	}
	return nil
}

func (s *survey) addEventNodes(list string) error {
	if list == "" || cluster.IsAll(list) {
		return nil
	}
	names, err := hostlist.Expand(list)
	for _, name := range names {
		s.eventNodes[name] = true
	}
	s.needsNodes = true
	return err
}

func (s *survey) addJob(job *trace.Job) error {
	outcome, f := evidenceOf(job), footprintOf(job)
	s.firstSubmit = min(s.firstSubmit, job.Submit)
	s.lastEnd = max(s.lastEnd, job.Submit+job.Duration.Or(0))
	s.cpus.add(job, outcome.Alloc.CPUs.Or(job.RequestedCPUs()))
	s.cpus.largest = max(s.cpus.largest, job.RequestedCPUs())
	s.needsNodes = s.needsNodes || needsNodes(job) || outcome.Nodelist != "" || job.RequiredNodes != ""
	// Jobs of several nodes seldom share them, so they show how many there were, however small their tasks.
	if job.Exclusive || f.nodes > 1 && outcome.Start.IsSet() {
		s.exclusiveNodes.add(job, outcome.Alloc.Nodes.Or(f.nodes))
	}
	if cpus, known := outcome.Alloc.CPUs.Get(); known {
		if nodes := outcome.Alloc.Nodes.Or(0); nodes > 0 {
			s.largestShare = max(s.largestShare, ceil.Div(cpus, nodes))
		}
		s.oddAlloc = s.oddAlloc || cpus%2 == 1
		s.roundedUp = s.roundedUp || cpus == job.RequestedCPUs()+1 && !job.Exclusive
	}
	nodelist := outcome.Nodelist
	if !outcome.Start.IsSet() || s.edited {
		nodelist = ""
	}
	if err := s.addFootprint(job, f, nodelist); err != nil {
		return err
	}
	if err := s.addRun(job, f, outcome); err != nil {
		return job.Errorf("nodelist: %w", err)
	}
	return s.caps.add(job)
}

func (s *survey) addFootprint(job *trace.Job, f footprint, nodelist string) error {
	if id, isComponent := job.HetID.Get(); isComponent {
		s.hets[id] = append(s.hets[id], f)
	}
	earlier, known := s.ranOn[f]
	if earlier == "" {
		s.ranOn[f] = nodelist
	}
	if known {
		return nil
	}
	s.footprints = append(s.footprints, f)
	if _, err := f.nodeGres(); err != nil {
		return job.Errorf("gres: %w", err)
	}
	if _, err := s.site.find(f.required); err != nil {
		return job.Errorf("required_nodes: %w", err)
	}
	return nil
}

// addRun notes what a job's stay on its nodes shows of them.
func (s *survey) addRun(job *trace.Job, f footprint, outcome *trace.Outcome) error {
	nodes, err := s.site.find(outcome.Nodelist)
	if err != nil || !outcome.Start.IsSet() {
		return err
	}
	if len(nodes) == 0 {
		s.unlisted++
		return nil
	}
	s.listed++
	r, err := s.site.runOf(job, f, outcome, nodes)
	if err != nil {
		return err
	}
	s.peaks.add(job, outcome, r)

	partition := outcome.Alloc.Partition
	if partition == "" {
		partition = job.Partition
	}
	oneOfSeveral := strings.Contains(partition, ",")
	if !oneOfSeveral {
		if s.partitions[partition] == nil {
			s.partitions[partition] = new(gauge)
		}
		s.partitions[partition].add(job, outcome.Alloc.CPUs.Or(job.RequestedCPUs()))
	}
	features, all := featuresOf(f.constraint)
	for _, n := range nodes {
		n.unmetered = n.unmetered || r.each.of(memory) == 0
		if oneOfSeveral {
			s.choices[choice{node: n, partitions: partition}] = true
		} else {
			n.partitions = include(n.partitions, partition)
		}
		if !all {
			s.choices[choice{node: n, constraint: f.constraint}] = true
			continue
		}
		for _, feature := range features {
			n.features = include(n.features, feature)
		}
	}
	return nil
}

func (s *survey) finish() {
	s.cpus.finish()
	s.exclusiveNodes.finish()
	s.caps.finish()
	s.peaks.finish()
	for _, use := range s.partitions {
		use.finish()
	}
}

// settleChoices gives a node the first partition of a list, or a constraint's features, if it has none of them.
// Each choice is judged by the sure evidence alone, so their order does not matter.
func (s *survey) settleChoices() {
	var open []choice
	for c := range s.choices {
		features, _ := featuresOf(c.constraint)
		if !sharesAny(c.node.features, features) && !sharesAny(c.node.partitions, strings.Split(c.partitions, ",")) {
			open = append(open, c)
		}
	}
	for _, c := range open {
		if first, _, _ := strings.Cut(c.partitions, ","); first != "" {
			c.node.partitions = include(c.node.partitions, first)
		}
		features, _ := featuresOf(c.constraint)
		for _, feature := range features {
			c.node.features = include(c.node.features, feature)
		}
	}
}

func sharesAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(word string) bool { return word != "" && slices.Contains(b, word) })
}
