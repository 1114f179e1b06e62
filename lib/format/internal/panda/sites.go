package panda

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/units"
)

// REDWOOD's hosts, and its unit of a site's power.
const (
	hostCores     = 32
	gflopsPerHost = hostCores * 500
	maxCores      = 1 << 20
)

type siteEntry struct {
	// REDWOOD's. Its second version adds the count and speeds of the hosts.
	RSE      map[string]amount
	GFLOPS   amount
	CPUCount *amount
	CPUSpeed []amount
	// CGSim's.
	Properties *struct {
		Storage amount `json:"storage_capacity_bytes"`
	} `json:"SITE_PROPERTIES"`
	CPUInfo []hostGroup
	// Files is a list in a site and an object in a link, so it is read only once the kind is known.
	Files json.RawMessage
}

type hostGroup struct {
	Units, Cores, Speed amount
	Properties          []struct{ RAM quantity }
	Disks               []struct {
		Read  quantity `json:"read_bw"`
		Write quantity `json:"write_bw"`
	}
}

func (r *reader) addSite(name string, e *siteEntry) error {
	if _, known := r.sites[name]; known || name == "" {
		return errors.New("the site is defined twice, or has no name")
	}
	var files []storedFile
	if e.Files != nil {
		if err := json.Unmarshal(e.Files, &files); err != nil {
			return errors.New("files is not a list of [name, bytes]")
		}
	}
	groups := e.CPUInfo
	if groups == nil {
		groups = e.redwoodHosts()
	}
	centre := r.centre(name, e)
	place, joins := r.centres[centre]
	if !joins {
		place = len(r.machine.Sites)
	}
	if err := r.addHosts(name, place, groups); err != nil {
		return err
	}
	if centre != "" {
		r.centres[centre] = place
	}
	r.addStorage(place, e)
	for _, file := range files {
		dataset := r.dataset(file.name, int64(file.bytes))
		dataset.Replicas = append(dataset.Replicas, name)
	}
	return nil
}

// dataset returns the dataset that stands for one file, and adds it if it is new.
func (r *reader) dataset(name string, bytes int64) *cluster.Dataset {
	place, known := r.datasets[name]
	if !known {
		place, r.datasets[name] = len(r.machine.Datasets), len(r.machine.Datasets)
		r.machine.Datasets = append(r.machine.Datasets, cluster.Dataset{Name: name, FileBytes: bytes})
	} else if r.machine.Datasets[place].FileBytes != bytes {
		r.remarks.Count(1, "file", "given again with another size; the first one holds")
	}
	return &r.machine.Datasets[place]
}

// redwoodHosts groups the hosts by speed. Those beyond the list of speeds have none of their own.
func (e *siteEntry) redwoodHosts() (groups []hostGroup) {
	hosts := amount(math.Round(float64(e.GFLOPS) / gflopsPerHost))
	if e.CPUCount != nil {
		hosts = *e.CPUCount
	}
	counts := map[amount]amount{}
	for _, speed := range e.CPUSpeed {
		if hosts >= 1 {
			counts[speed]++
			hosts--
		}
	}
	counts[0] += hosts
	for _, speed := range slices.Sorted(maps.Keys(counts)) {
		groups = append(groups, hostGroup{Units: counts[speed], Cores: hostCores, Speed: speed})
	}
	return groups
}

var notInHostName = regexp.MustCompile(`[^A-Za-z0-9_.-]`)

// addHosts adds a queue's nodes to the site at a place, or to a new one if that is past the last.
// Their classes' speeds are flop/s until scaleSpeeds.
func (r *reader) addHosts(queue string, place int, groups []hostGroup) error {
	prefix := notInHostName.ReplaceAllString(queue, "_") + "-h"
	for r.prefixes[prefix] {
		prefix += "x"
	}
	var nodes []cluster.Node
	var classes []cluster.HostClass
	var hosts int64
	for _, g := range groups {
		switch {
		case g.Units == 0:
			continue
		case g.Units < 1 || g.Cores < 1 || g.Cores > maxCores || g.Speed < 0:
			return fmt.Errorf("%v hosts of %v cores at speed %v cannot be", g.Units, g.Cores, g.Speed)
		case g.Units > amount(hostlist.MaxHosts-r.hosts-hosts):
			return fmt.Errorf("with its hosts the grid has more than the limit of %d", hostlist.MaxHosts)
		}
		node, class := g.describe(fmt.Sprintf("%s[%d-%d]", prefix, hosts+1, hosts+int64(g.Units)))
		nodes = append(nodes, node)
		hosts += int64(g.Units)
		if class.Speed.IsSet() || class.ReadRate.IsSet() || class.WriteRate.IsSet() {
			classes = append(classes, class)
		}
	}
	if place == len(r.machine.Sites) {
		r.machine.Sites = append(r.machine.Sites, cluster.Site{Name: queue})
	}
	site := &r.machine.Sites[place]
	if site.Name != queue {
		site.Queues = append(site.Queues, queue)
	}
	if hosts > 0 {
		site.Nodes = strings.TrimPrefix(fmt.Sprintf("%s,%s[1-%d]", site.Nodes, prefix, hosts), ",")
	}
	site.Classes = append(site.Classes, classes...)
	r.machine.Nodes = append(r.machine.Nodes, nodes...)
	r.prefixes[prefix], r.sites[queue] = true, place
	r.hosts += hosts
	return nil
}

// describe gives the hosts the rates of their fastest disks.
func (g *hostGroup) describe(names string) (cluster.Node, cluster.HostClass) {
	node := cluster.Node{Names: names, CPUs: int64(g.Cores)}
	for _, property := range g.Properties {
		if property.RAM > 0 {
			node.Memory = opt.Of(int64(min(property.RAM/(1<<20), units.MaxMemory)))
		}
	}
	var read, write quantity
	for _, disk := range g.Disks {
		read = max(read, disk.Read)
		write = max(write, disk.Write)
	}
	return node, cluster.HostClass{Nodes: names, Speed: positive(float64(g.Speed)),
		ReadRate: positive(float64(read)), WriteRate: positive(float64(write))}
}

func positive(x float64) opt.Float {
	if x <= 0 {
		return opt.Float{}
	}
	return opt.OfFloat(x)
}

// scaleSpeeds makes the grid's mean core the one of speed 1.
func (r *reader) scaleSpeeds() {
	coresOf := map[string]float64{}
	for _, node := range r.machine.Nodes {
		names, _ := hostlist.Expand(node.Names) // The list is our own, so it is valid.
		coresOf[node.Names] = float64(node.CPUs) * float64(len(names))
	}
	var classes []*cluster.HostClass
	var flops, cores float64
	for _, site := range r.machine.Sites {
		for i, class := range site.Classes {
			if speed, given := class.Speed.Get(); given {
				classes = append(classes, &site.Classes[i])
				flops += speed * coresOf[class.Nodes]
				cores += coresOf[class.Nodes]
			}
		}
	}
	for _, class := range classes {
		class.Speed = opt.OfFloat(max(math.Round(class.Speed.Or(0)/(flops/cores)*1e6), 1) / 1e6)
	}
	if len(classes) == 0 {
		return
	}
	r.remarks.Sayf("speeds are relative to the grid's mean core, of %.3g flop/s; simrun --calibrate fits them to history",
		flops/cores)
	siteCores, _ := r.machine.SiteCores() // The lists are our own, so they are valid.
	for i, site := range r.machine.Sites {
		r.speeds[site.Name] = 1
		for _, class := range site.Classes {
			r.speeds[site.Name] += (class.Speed.Or(1) - 1) * coresOf[class.Nodes] / float64(siteCores[i])
		}
	}
}

// demand is the cores that a site's jobs took and gave back.
type demand struct {
	changes []change
	widest  int64
}

type change struct{ time, cores int64 }

func (d *demand) add(start, end, cores int64) {
	d.changes = append(d.changes, change{start, cores}, change{max(end, start+1), -cores})
	d.widest = max(d.widest, cores)
}

func (d *demand) peak() (peak int64) {
	slices.SortFunc(d.changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.cores, b.cores))
	})
	var held int64
	for _, c := range d.changes {
		held += c.cores
		peak = max(peak, held)
	}
	return peak
}

// inferSites makes a site of each queue, with hosts for the most cores that its jobs held at once.
func (r *reader) inferSites() error {
	for _, name := range slices.Sorted(maps.Keys(r.demands)) {
		cores := max(r.demands[name].widest, hostCores)
		hosts := hostGroup{Units: amount(ceil.Div(r.demands[name].peak(), cores)), Cores: amount(cores)}
		if err := r.addHosts(name, len(r.machine.Sites), []hostGroup{hosts}); err != nil {
			return fmt.Errorf("queue %s: %w", name, err)
		}
	}
	if len(r.demands) > 0 {
		r.remarks.Sayf("no file of sites was given; inferred %s with %s from the jobs' queues and the most cores in use at once",
			remark.Plural(int64(len(r.demands)), "site"), remark.Plural(r.hosts, "host"))
	}
	return nil
}
