package engine

import (
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Column is one of the counts that a share has beside CPUs and memory: a kind of GRES, with the
// machine's total. Where it matters which of a node's GPUs a job has, they fill several columns.
// A column without a name counts the CPUs of one socket, on the nodes whose GPUs are bound to sockets.
type Column struct {
	cluster.Resource
	Socket int // Or cluster.AnySocket.
	// Device is the number of a GPU that can be shared out, in its own column and in that of its shares. Or it is NoDevice.
	Device int
}

// NoDevice marks a column whose units are all alike.
const NoDevice = -1

// IsCPUs reports whether the column counts a socket's CPUs, and no GRES.
func (c *Column) IsCPUs() bool { return c.Name == "" }

// columnsOf returns what a node has of each of its columns.
func columnsOf(node *cluster.Node) ([]Column, error) {
	resources, err := cluster.ParseResources(node.Gres)
	if err != nil {
		return nil, err
	}
	gpus, err := node.GPUs()
	if err != nil {
		return nil, err
	}
	isShared := slices.ContainsFunc(resources, cluster.Resource.IsShared)
	var columns []Column
	for i, gpu := range gpus {
		column := Column{cluster.Resource{Name: "gpu", Type: gpu.Type, Count: 1}, gpu.Socket, NoDevice}
		if isShared {
			column.Device = i
		}
		columns = append(columns, column)
	}
	for _, resource := range resources {
		shares := resource.SpreadOver(gpus)
		for i, count := range shares {
			columns = append(columns, Column{
				cluster.Resource{Name: resource.Name, Type: resource.Type, Count: count}, cluster.AnySocket, i,
			})
		}
		if shares == nil && (resource.Name != "gpu" || gpus == nil) {
			columns = append(columns, Column{resource, cluster.AnySocket, NoDevice})
		}
	}
	if slices.ContainsFunc(gpus, func(gpu cluster.GPU) bool { return gpu.Socket != cluster.AnySocket }) {
		for socket, cpus := range node.SocketCPUs() {
			columns = append(columns, Column{cluster.Resource{Count: cpus}, socket, NoDevice})
		}
	}
	return columns, nil
}

// add counts a node's column in its share, and makes it one of the hardware's if it is new.
func (h *Hardware) add(share *Share, column Column) {
	count := column.Count
	column.Count = 0 // The totals are added up last.
	kind := slices.Index(h.Gres, column)
	if kind < 0 {
		kind = len(h.Gres)
		h.Gres = append(h.Gres, column)
	}
	share.Gres = append(share.Gres, make([]int64, len(h.Gres)-len(share.Gres))...)
	share.Gres[kind] += count
}

// GresOf adds up the GRES of some shares by name and type.
func (h *Hardware) GresOf(shares []Share) (gres []cluster.Resource) {
	for kind := range h.Gres {
		held := h.Gres[kind].Resource
		held.Count = 0
		for i := range shares {
			if shares[i].Gres != nil {
				held.Count += shares[i].Gres[kind]
			}
		}
		if held.Count > 0 && !h.Gres[kind].IsCPUs() {
			gres = cluster.AddResource(gres, held)
		}
	}
	return gres
}
