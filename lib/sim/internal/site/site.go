// Package site is a cluster as slurmctld loads it: settings, partitions, QOS and associations.
// It works out what a job's request means there, or why Slurm would refuse it.
package site

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/cluster/simstate"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim/internal/engine"
	"github.com/jobtrace/jobtrace/lib/sim/internal/limits"
	"github.com/jobtrace/jobtrace/lib/sim/internal/nodeselect"
	"github.com/jobtrace/jobtrace/lib/sim/internal/priority"
)

// Site is a machine with its names looked up.
type Site struct {
	Config
	Hardware   *engine.Hardware
	Machine    *nodeselect.Machine
	Licenses   []int64 // The totals, by the hardware's index.
	Partitions []*Partition
	QOS        []*QOS
	Shares     *priority.Tree
	Formula    *priority.Multifactor
	Catalog    *limits.Catalog
	Ledger     *limits.Ledger

	given           *cluster.Machine
	remarks         *remark.Log
	tresWeights     limits.Weights
	partitionNamed  map[string]*Partition
	qosNamed        map[string]*QOS   // In lower case, as Slurm keeps them.
	defaultAccounts map[string]string // By user.
	// The machine defines none of these, so those that jobs name are made up.
	anyPartition, anyQOS, anyAssociation bool
	firstMissingQOS                      string

	shapes  map[shapeKey]*Shape
	rules   map[rulesKey]*limits.Rules
	details map[JobDesc]*Details
}

// New loads a machine. On a flat pool, byNode keeps track of who has each CPU, which is slower.
func New(machine *cluster.Machine, hardware *engine.Hardware, config Config, byNode bool, remarks *remark.Log) (*Site, error) {
	s := &Site{
		Config:         config,
		Hardware:       hardware,
		Catalog:        limits.NewCatalog(hardware),
		given:          machine,
		remarks:        remarks,
		partitionNamed: map[string]*Partition{},
		qosNamed:       map[string]*QOS{},
		anyPartition:   len(machine.Partitions) == 0,
		anyQOS:         len(machine.QOS) == 0,
		anyAssociation: !slices.ContainsFunc(machine.Associations, func(a cluster.Association) bool { return a.User != "" }),
		shapes:         map[shapeKey]*Shape{},
		rules:          map[rulesKey]*limits.Rules{},
		details:        map[JobDesc]*Details{},
	}
	s.Ledger = limits.NewLedger(s.Catalog, s.Enforces("safe"))
	s.Formula = priority.NewMultifactor(machine, &s.Settings, len(hardware.Nodes), hardware.CPUs)
	s.tresWeights = s.Catalog.Weights(s.PriorityWeightTRES)
	for _, license := range hardware.Licenses {
		s.Licenses = append(s.Licenses, license.Count)
	}
	for i := range machine.QOS {
		s.qosNamed[strings.ToLower(machine.QOS[i].Name)] = s.addQOS(&machine.QOS[i])
	}
	if err := s.loadNodes(byNode); err != nil {
		return nil, err
	}
	for i := range machine.Partitions {
		if _, err := s.addPartition(&machine.Partitions[i]); err != nil {
			return nil, err
		}
	}
	return s, s.loadAssociations()
}

// DiffersInConf reports whether another machine has another slurm.conf, and not only other accounts and QOS.
func (s *Site) DiffersInConf(machine *cluster.Machine) bool {
	return !reflect.DeepEqual(s.given.Settings, machine.Settings) || !reflect.DeepEqual(s.given.Partitions, machine.Partitions)
}

// Reload replaces the site's configuration with that of another machine on the same hardware. It keeps the usage, but
// no jobs.
func (s *Site) Reload(machine *cluster.Machine, version string) error {
	standings, budgets, wasPool := s.Shares.Save(), s.Ledger.Save(), s.Machine.Pool
	next, err := New(machine, s.Hardware, NewConfig(machine.Settings, version), !wasPool, s.remarks)
	if err != nil {
		return err
	}
	if next.Machine.Pool != wasPool {
		return errors.New("suspension cannot begin within a trace on a flat pool; give nodes with --conf")
	}
	*s = *next
	if s.needsAssociation && !s.anyAssociation { // A removed association stays removed.
		standings = slices.DeleteFunc(standings, func(a simstate.Standing) bool { return s.Shares.Find(a.Account, a.User, a.Partition) == nil })
	}
	s.Restore(standings, budgets)
	return nil
}

// Restore takes up the usage of associations and limits.
func (s *Site) Restore(standings []simstate.Standing, budgets []simstate.Budget) {
	for _, standing := range standings {
		s.Shares.Restore(s.AddAssoc(standing.Account, standing.User, standing.Partition), standing)
	}
	s.Ledger.Restore(budgets, func(name string) *cluster.QOS { return cmp.Or(s.QOSNamed(name), &QOS{}).QOS })
}

func (s *Site) loadNodes(byNode bool) (err error) {
	has, flat := s.SelectTypeParameters.Has, s.Hardware.Flat
	for _, name := range s.OutOfRange {
		s.remarks.Sayf("%s is out of Slurm's range, so its default applies, as it does in Slurm", name)
	}
	options := nodeselect.Options{
		Linear:           s.Linear,
		CountsMemory:     s.CountsMemory() && !flat,
		WholeSockets:     has("CR_Socket") || has("CR_Socket_Memory"),
		CountsThreads:    has("CR_CPU") || has("CR_CPU_Memory"),
		BlockCores:       has("CR_CPU") || has("CR_CPU_Memory") || has("CR_CORE_DEFAULT_DIST_BLOCK"),
		GPUsCapOffers:    s.Since("23.02"),
		GPUsByChoice:     s.Since("24.05"),
		KeepsOfferedCPUs: s.Since("24.11"),
		SharesSpanGPUs:   has("MULTIPLE_SHARING_GRES_PJ"),
		LeastLoadedGPU:   has("LL_SHARED_GRES"),
		RawOffers:        !s.Linear && !s.Since("23.02"),
		PackSerialAtEnd:  s.PackSerialAtEnd,
		BusyNodesFirst:   s.BfBusyNodes,
		WindowStep:       s.BfWindowLinear.Or(0),
		KillDelay:        s.OverTimeLimit.Or(0) + s.KillWait.Or(0),
		BoundedWillRun:   s.Since("24.11") && !s.Linear,
		ExactWillRun:     s.Since("25.05"),
		EvenSpread:       s.Since("25.05"),
		Gang:             s.PreemptMode.Has("gang") && !s.Linear,
		Preempts:         s.Preempts(),
		DropsOneOffer:    s.Since("25.11"),
		ShunsOnlySharers: s.Since("23.11"),
		LLNCreditsLast:   s.Since("25.11"),
		Pool:             flat && !byNode && !s.maySuspend(),
	}
	switch {
	case flat:
	case s.TopologyPlugin == "topology/torus":
		options.Torus, err = nodeselect.NewTorus(s.Torus, len(s.Hardware.Nodes), s.CompactGain.Or(0))
	case s.TopologyPlugin == "topology/tree" && len(s.given.Switches) > 0 && (!s.Linear || !s.Since("24.05")):
		options.Tree, err = nodeselect.NewTree(s.Hardware, s.given.Switches)
		if err == nil {
			options.Tree.CountsCPUs, options.Tree.NearerMustFit = s.Since("23.02"), s.Since("24.05")
		}
	}
	s.Machine = nodeselect.NewMachine(s.Hardware, options)
	return err
}

// maySuspend reports whether a job could be put on CPUs that another still holds.
func (s *Site) maySuspend() bool {
	suspends := func(own cluster.Words) bool { return s.modeUnder(own) == PreemptSuspend }
	return s.Preempts() && (suspends(nil) ||
		slices.ContainsFunc(s.given.QOS, func(q cluster.QOS) bool { return suspends(q.PreemptMode) }) ||
		slices.ContainsFunc(s.given.Partitions, func(p cluster.Partition) bool { return suspends(p.PreemptMode) }))
}

func (s *Site) loadAssociations() (err error) {
	s.defaultAccounts = s.given.DefaultAccounts()
	algorithm := priority.FairTree
	if s.PriorityFlags.Has("DEPTH_OBLIVIOUS") {
		algorithm = priority.DepthOblivious
	} else if s.PriorityFlags.Has("NO_FAIR_TREE") {
		algorithm = priority.Classic
	}
	s.Shares, err = priority.NewTree(s.given.Associations, algorithm, float64(max(s.FairShareDampeningFactor.Or(0), 1)))
	return err
}

// lacks says once that the machine has no such thing, what it has, and how to add it.
func (s *Site) lacks(kind, name string, known []string, flags string) {
	s.remarks.Sayf("the machine has no %s %q; it has %s. Add it with %s", kind, name, remark.List(known), flags)
}

func namesOf[T any](items []T, name func(T) string) (names []string) {
	for _, item := range items {
		if name(item) != "" {
			names = append(names, name(item))
		}
	}
	return names
}
