package slurmconf

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
)

// everyNode stands for the nodes that a line of gres.conf without NodeName applies to.
const everyNode = ""

// device is a line of gres.conf.
type device struct {
	cluster.Resource
	firstCore, lastCore int64 // Of those that it is near; -1 where the line names none.
}

// readGres gives a type to each untyped GRES of slurm.conf for which gres.conf has one, and each GPU its socket.
// Counts stay those of slurm.conf, which are what the controller schedules.
func (l *loader) readGres(path string) error {
	byHost, byClass := map[string][]device{}, map[string][]device{}
	visit := func(_ line, pairs []pair) error {
		hosts, device, err := parseGresLine(pairs)
		for _, host := range hosts {
			byHost[host] = append(byHost[host], device)
		}
		return err
	}
	if err := (&walker{visit: visit}).file(path); err != nil {
		return err
	}
	classOf := func(host string) (class string) {
		devices := slices.Concat(byHost[everyNode], byHost[host])
		for _, d := range devices {
			class += fmt.Sprintln(d.Resource, d.firstCore, d.lastCore)
		}
		byClass[class] = devices
		return class
	}
	return splitNodes(l.machine, classOf, func(node *cluster.Node, class string) error {
		return describeGres(node, byClass[class])
	})
}

func parseGresLine(pairs []pair) (hosts []string, d device, err error) {
	hosts = []string{everyNode}
	d.firstCore, d.lastCore = -1, -1
	var counted []cluster.Resource
	var files []string
	for _, p := range pairs {
		switch strings.ToLower(p.key) {
		case "nodename":
			hosts, err = hostlist.Expand(p.value)
		case "name":
			d.Name = p.value
		case "type":
			d.Type = p.value
		case "file", "files":
			files, err = hostlist.Expand(p.value)
		case "cores", "cpus":
			d.firstCore, d.lastCore, err = parseCores(p.value)
		case "count":
			counted, err = cluster.ParseResources("count:" + p.value)
			if err != nil || len(counted) != 1 || counted[0].Type != "" {
				err = fmt.Errorf("%q is not a count", p.value)
			}
		}
		if err != nil {
			return nil, d, fmt.Errorf("%s: %w", p.key, err)
		}
	}
	d.Count = max(int64(len(files)), 1)
	if counted != nil {
		d.Count = counted[0].Count
	}
	if d.Name == "" {
		return nil, d, nil // Such as AutoDetect=nvml.
	}
	return hosts, d, nil
}

// parseCores returns the lowest and the highest of a list such as 0-3,8-11.
func parseCores(list string) (first, last int64, err error) {
	first, last = -1, -1
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune("[],- ", r) }) {
		core, err := strconv.ParseInt(word, 10, 32)
		if err != nil {
			return 0, 0, fmt.Errorf("%q is not a list of cores, such as 0-15", list)
		}
		if first < 0 || core < first {
			first = core
		}
		last = max(last, core)
	}
	return first, last, nil
}

// socketOn returns the socket that a device is near, as a node's gpu_sockets spells it. One that
// is near several counts for the first, unless that is all of them.
func (d device) socketOn(node *cluster.Node) string {
	sockets := int64(len(node.SocketCPUs()))
	cores := max(node.CoresPerSocket.Or(1), 1)
	first, last := d.firstCore/cores, d.lastCore/cores
	if d.firstCore < 0 || last >= sockets || first == 0 && last == sockets-1 {
		return cluster.Unbound
	}
	return strconv.FormatInt(first, 10)
}

func describeGres(node *cluster.Node, devices []device) error {
	declared, err := cluster.ParseResources(node.Gres)
	if err != nil {
		return err
	}
	var typed []cluster.Resource
	for _, resource := range declared {
		for _, d := range devices {
			if resource.Type == "" && d.Name == resource.Name && d.Type != "" && resource.Count > 0 {
				d.Count = min(d.Count, resource.Count)
				resource.Count -= d.Count
				typed = cluster.AddResource(typed, d.Resource)
			}
		}
		if resource.Count > 0 {
			typed = cluster.AddResource(typed, resource)
		}
	}
	node.Gres = cluster.FormatResources(typed)
	node.GPUSockets = socketsOf(node, typed, devices)
	return nil
}

// socketsOf returns the socket of each of a node's GPUs, or nil if none is bound to one.
func socketsOf(node *cluster.Node, gres []cluster.Resource, devices []device) (sockets cluster.Words) {
	if cluster.CountGPUs(node.Gres) > cluster.MaxGPUs {
		return nil
	}
	for _, resource := range gres {
		if resource.Name != "gpu" {
			continue
		}
		left := resource.Count
		for _, d := range devices {
			if d.Name == "gpu" && d.Type == resource.Type {
				sockets = append(sockets, slices.Repeat([]string{d.socketOn(node)}, int(min(d.Count, left)))...)
				left -= min(d.Count, left)
			}
		}
		sockets = append(sockets, slices.Repeat([]string{cluster.Unbound}, int(left))...)
	}
	if !slices.ContainsFunc(sockets, func(socket string) bool { return socket != cluster.Unbound }) {
		return nil
	}
	return sockets
}

// GresConf returns the lines of a gres.conf for the machine, and the device files that they name, in deviceFolder.
func GresConf(m *cluster.Machine, deviceFolder string) (lines, devices []string, err error) {
	const maxDevices = 1024
	for i := range m.Nodes {
		node := &m.Nodes[i]
		count := cluster.CountGPUs(node.Gres)
		if count > maxDevices {
			return nil, nil, fmt.Errorf("%s has more than the limit of %d GPUs a node", node.Names, maxDevices)
		}
		for int64(len(devices)) < count {
			devices = append(devices, path.Join(deviceFolder, fmt.Sprint("gpu", len(devices))))
		}
		described, err := gresPairs(node, devices)
		if err != nil {
			return nil, nil, err
		}
		for _, pairs := range described {
			if err := quoteAll(pairs); err != nil {
				return nil, nil, err
			}
			lines = append(lines, strings.Join(pairs, " "))
		}
	}
	return lines, devices, nil
}

// gresPairs returns a node's lines of gres.conf: one for each GPU, and one for each other resource.
func gresPairs(node *cluster.Node, devices []string) (lines [][]string, err error) {
	resources, err := cluster.ParseResources(node.Gres)
	if err != nil {
		return nil, err
	}
	gpus, err := node.GPUs()
	next := 0
	for _, r := range resources {
		pairs := []string{"NodeName=" + node.Names, "Name=" + r.Name}
		if r.Type != "" {
			pairs = append(pairs, "Type="+r.Type)
		}
		switch {
		case r.SpreadOver(gpus) != nil:
			lines = append(lines, append(pairs, fmt.Sprintf("Count=%d", r.Count)))
			continue
		case r.Name != "gpu" || r.Count == 0:
			lines = append(lines, append(pairs, fmt.Sprintf("Count=%d", r.Count), "Flags=CountOnly"))
			continue
		}
		for range r.Count {
			line := append(slices.Clone(pairs), "File="+devices[next])
			if gpus != nil && gpus[next].Socket != cluster.AnySocket {
				cores := node.CoresPerSocket.Or(1)
				first := int64(gpus[next].Socket) * cores
				line = append(line, fmt.Sprintf("Cores=%d-%d", first, first+cores-1))
			}
			lines = append(lines, line)
			next++
		}
	}
	return lines, err
}
