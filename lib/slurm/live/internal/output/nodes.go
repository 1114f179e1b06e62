package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmjson"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Host is a node and its state.
type Host struct {
	Name       string
	States     cluster.Words // Such as MIXED and DRAIN.
	Reason     string
	Partitions []string
	BusyCPUs   int64
	hardware   cluster.Node
}

func (h *Host) isAny(states ...string) bool { return slices.ContainsFunc(states, h.States.Has) }

// Service says whether the node takes jobs.
func (h *Host) Service() trace.Service {
	switch {
	case h.isAny("DOWN", "FUTURE", "ERROR"):
		return trace.Down
	case h.isAny("DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING",
		"NOT_RESPONDING", "INVALID_REG", "REBOOT_ISSUED") && !h.isWaking():
		return trace.Drain
	}
	return trace.Up
}

// isWaking tells a node that is silent only because it is powered down or on its way up.
func (h *Host) isWaking() bool {
	return h.isAny("POWERED_DOWN", "POWERING_UP", "POWERING_DOWN") && !h.isAny("DRAIN", "FAIL", "INVALID_REG")
}

// Activity says what the node is doing.
func (h *Host) Activity() trace.Activity {
	inUse := h.isAny("ALLOCATED", "MIXED", "COMPLETING")
	switch service := h.Service(); {
	case service == trace.Down:
		return trace.ActivityDown
	case service == trace.Drain && inUse:
		return trace.ActivityDraining
	case service == trace.Drain:
		return trace.ActivityDrained
	case h.isAny("ALLOCATED"):
		return trace.ActivityBusy
	case inUse:
		return trace.ActivityRunning
	}
	return trace.ActivityIdle
}

// GroupNodes yields each key that the hosts have, in the order of first appearance, with their host list.
func GroupNodes[K comparable](hosts []Host, keyOf func(*Host) K) iter.Seq2[K, string] {
	var keys []K
	names := map[K][]string{}
	for i := range hosts {
		key := keyOf(&hosts[i])
		names[key] = append(names[key], hosts[i].Name)
		if len(names[key]) == 1 {
			keys = append(keys, key)
		}
	}
	return func(yield func(K, string) bool) {
		for _, key := range keys {
			if !yield(key, hostlist.Compress(names[key])) {
				return
			}
		}
	}
}

func (c *Cluster) settleNodes() error {
	slices.SortStableFunc(c.Hosts, func(a, b Host) int { return hostlist.Compare(a.Name, b.Name) })
	kinds := map[string]cluster.Node{}
	for kind, names := range GroupNodes(c.Hosts, func(h *Host) string {
		kind := fmt.Sprintf("%#v", h.hardware)
		kinds[kind] = h.hardware
		return kind
	}) {
		node := kinds[kind]
		node.Names = names
		c.Add(&node)
	}
	_, err := c.Machine.Hosts() // It refuses a node that is listed twice.
	return err
}

func (c *Cluster) addHost(host Host, gres string) error {
	if host.Name == "" || strings.ContainsAny(host.Name, "[], ") {
		return fmt.Errorf("%.80q is not a node's name", host.Name)
	}
	if len(host.States) == 0 {
		return errors.New("the node's state is missing")
	}
	err := c.assigner.Assign(&host.hardware, "Gres", gres)
	host.hardware.GPUSockets = gpuSockets(gres)
	c.Hosts = append(c.Hosts, host)
	return err
}

var gpusOnSockets = regexp.MustCompile(`(?:^|,)(gpu(?::[^,(]*)?)(?:\(S:([0-9,-]+)\))?`)

// gpuSockets reads a list such as gpu:a100:4(S:0-1). It names only the sockets, so the GPUs are spread evenly over them.
func gpuSockets(gres string) (sockets cluster.Words) {
	if !strings.Contains(gres, "(S:") {
		return nil
	}
	for _, match := range gpusOnSockets.FindAllStringSubmatch(gres, -1) {
		count := int(min(cluster.CountGPUs(match[1]), cluster.MaxGPUs))
		named, err := hostlist.Expand("[" + match[2] + "]")
		if err != nil || len(named) == 0 || len(named) > count {
			named = []string{cluster.Unbound}
		}
		for i := range count {
			sockets = append(sockets, named[i*len(named)/count])
		}
	}
	if !slices.ContainsFunc(sockets, func(socket string) bool { return socket != cluster.Unbound }) {
		return nil
	}
	return sockets
}

var (
	nodeReason = regexp.MustCompile(`\sReason=(.*?)(?: \[\S+@\S+\]|\n)`)
	// stateMarks are how versions before 21.08 add to a state, as in IDLE*.
	stateMarks = strings.NewReplacer("*", "+NOT_RESPONDING", "~", "+POWERED_DOWN", "#", "+POWERING_UP", "%", "+POWERING_DOWN",
		"$", "+MAINTENANCE", "@", "", "^", "+REBOOT_ISSUED", "!", "", "-", "+PLANNED")
)

func (c *Cluster) readNodes(content io.Reader, name string) error {
	c.Hosts = nil
	return eachRecord(content, name, []string{"NodeName="}, func(text string) error {
		described, _, _ := strings.Cut(text, " Reason=")
		r := c.parse(described)
		r.require("CPUTot", "RealMemory", "State", "Weight")
		host := Host{
			Name: r.text("NodeName"), Partitions: cluster.SplitWords(r.text("Partitions")), BusyCPUs: r.number("CPUAlloc").Or(0),
			States: strings.FieldsFunc(stateMarks.Replace(r.text("State")), func(r rune) bool { return r == '+' }),
			hardware: cluster.Node{
				CPUs: r.number("CPUTot").Or(0), Features: features(cluster.SplitWords(r.text("AvailableFeatures", "Features"))),
			},
		}
		if match := nodeReason.FindStringSubmatch(text); match != nil {
			host.Reason = strings.TrimSpace(match[1])
		}
		c.assign(&host.hardware, r, "Sockets", "CoresPerSocket", "ThreadsPerCore",
			"RealMemory", "MemSpecLimit", "CoreSpecCount", "Weight")
		c.latestElsewhere = max(c.latestElsewhere, r.time("LastBusyTime").Or(0), r.time("SlurmdStartTime").Or(0))
		return cmp.Or(r.err, c.addHost(host, r.text("Gres")))
	})
}

// features makes no features compare equal however they were spelt.
func features(words []string) cluster.Words {
	if len(words) == 0 {
		return nil
	}
	return words
}

type nodeJSON struct {
	Name, Gres, Reason            slurmjson.Text
	State, Features, Partitions   slurmjson.Words
	Flags                         slurmjson.Words `json:"state_flags"`
	CPUs, Sockets, Cores, Threads slurmjson.Number
	Weight                        slurmjson.Number
	Memory                        slurmjson.Number `json:"real_memory"`
	SpecMemory                    slurmjson.Number `json:"specialized_memory"`
	SpecCores                     slurmjson.Number `json:"specialized_cores"`
	BusyCPUs                      slurmjson.Number `json:"alloc_cpus"`
	LastBusy                      slurmjson.Number `json:"last_busy"`
}

func (c *Cluster) addNode(n *nodeJSON) error {
	c.latestElsewhere = max(c.latestElsewhere, n.LastBusy.Or(0))
	return c.addHost(Host{
		Name: string(n.Name), States: cluster.Words(slices.Concat(n.State, n.Flags)), Reason: string(n.Reason),
		Partitions: n.Partitions, BusyCPUs: n.BusyCPUs.Or(0),
		hardware: cluster.Node{
			CPUs: n.CPUs.Or(0), Sockets: n.Sockets.Positive(),
			CoresPerSocket: n.Cores.Positive(), ThreadsPerCore: n.Threads.Positive(),
			Memory: n.Memory.Int, SpecMemory: n.SpecMemory.Positive(), SpecCores: n.SpecCores.Positive(),
			Features: features(n.Features), Weight: n.Weight.Int,
		},
	}, string(n.Gres))
}

// groupAdder reads the rows of sinfo from 23.02 on. Each holds like nodes of one partition.
func (c *Cluster) groupAdder() func(*object) error {
	seenNodes, seenPartitions := map[string]bool{}, map[string]bool{}
	return func(row *object) error {
		r := row.record()
		names := cluster.SplitWords(r.text("nodes/nodes"))
		host := Host{
			States: cluster.SplitWords(r.text("node/state")), Reason: r.text("reason/description"),
			BusyCPUs: r.number("cpus/allocated").Or(0) / max(1, int64(len(names))),
			hardware: cluster.Node{
				CPUs: r.number("cpus/minimum").Or(0), Sockets: r.number("sockets/minimum"),
				CoresPerSocket: r.number("cores/minimum"),
				ThreadsPerCore: r.number("threads/minimum"),
				Memory:         r.number("memory/minimum"), Weight: r.number("weight/minimum"),
				SpecMemory: opt.Positive(r.number("resource_spec/memory").Or(0)),
				Features:   features(cluster.SplitWords(r.text("features/total"))),
			},
		}
		mixed := r.text("cpus/minimum") != r.text("cpus/maximum") || r.text("memory/minimum") != r.text("memory/maximum")
		for _, host.Name = range names {
			if !seenNodes[host.Name] {
				seenNodes[host.Name] = true
				r.err = cmp.Or(r.err, c.addHost(host, r.text("gres/total")))
				if mixed {
					c.Remarks.Count(1, "node", "grouped by sinfo with others of another size; taken as the smallest of them")
				}
			}
		}
		if name := r.text("partition/name"); name != "" && !seenPartitions[name] {
			seenPartitions[name] = true
			r.err = cmp.Or(r.err, c.addPartitionObject(row.inside("partition/")))
		}
		return r.err
	}
}

func (o object) inside(prefix string) *object {
	inner := object{}
	for path, value := range o {
		if rest, found := strings.CutPrefix(path, prefix); found {
			inner[rest] = value
		}
	}
	return &inner
}
