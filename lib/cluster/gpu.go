package cluster

import (
	"fmt"
	"slices"
	"strconv"
)

// AnySocket is the socket of a GPU that is equally near to all.
const AnySocket = -1

// Unbound is how a node's GPUSockets spell AnySocket.
const Unbound = "any"

// MaxGPUs bounds the GPUs of a node that are told apart.
const MaxGPUs = 256

// GPU is one device of a node.
type GPU struct {
	Type   string
	Socket int // From 0, or AnySocket.
}

// GPUs lists a node's GPUs where it matters which a job has, because they are bound to sockets
// or can be shared out. Otherwise it returns nil.
func (n *Node) GPUs() ([]GPU, error) {
	resources, err := ParseResources(n.Gres)
	if err != nil || len(n.GPUSockets) == 0 && !slices.ContainsFunc(resources, Resource.IsShared) {
		return nil, err
	}
	if count := CountGPUs(n.Gres); count > MaxGPUs {
		return nil, fmt.Errorf("%d GPUs with sockets, shards or MPS are more than the limit of %d", count, MaxGPUs)
	}
	var gpus []GPU
	for _, resource := range resources {
		if resource.Name == "gpu" {
			gpus = append(gpus, slices.Repeat([]GPU{{resource.Type, AnySocket}}, int(resource.Count))...)
		}
	}
	sockets := len(n.SocketCPUs())
	for i, word := range n.GPUSockets[:min(len(n.GPUSockets), len(gpus))] {
		if word == Unbound || sockets == 1 {
			continue
		}
		gpus[i].Socket, err = strconv.Atoi(word)
		if err != nil || gpus[i].Socket < 0 || gpus[i].Socket >= sockets {
			return nil, fmt.Errorf("gpu_sockets: %q is not \"any\" or a socket from 0 to %d", word, sockets-1)
		}
	}
	return gpus, nil
}

// SocketCPUs returns the usable CPUs of each socket. Slurm takes specialised cores from the sockets in turn, the last first.
func (n *Node) SocketCPUs() []int64 {
	const maxSockets = 64
	sockets := n.Sockets.Or(1)
	if sockets < 1 || sockets > maxSockets || n.CPUs%(sockets*n.Threads()) != 0 {
		return []int64{n.UsableCPUs()}
	}
	cpus := make([]int64, sockets)
	for i := range sockets {
		cpus[i] = n.CPUs/sockets - (n.SpecCores.Or(0)+i)/sockets*n.Threads()
	}
	return cpus
}

// IsShared reports whether the resource is parts of GPUs. A GPU is given whole or in parts, never both at once.
func (r Resource) IsShared() bool { return r.Name == "shard" || r.Name == "mps" }

// SpreadOver returns how much of a shared resource each GPU has: an even part for those of its type.
// It returns nil for any other resource.
func (r Resource) SpreadOver(gpus []GPU) []int64 {
	isOfType := func(gpu GPU) bool { return r.Type == "" || r.Type == gpu.Type }
	if !r.IsShared() || !slices.ContainsFunc(gpus, isOfType) {
		return nil
	}
	var devices int64
	for _, gpu := range gpus {
		if isOfType(gpu) {
			devices++
		}
	}
	parts := make([]int64, len(gpus))
	for i, gpu := range gpus {
		if isOfType(gpu) {
			parts[i] = r.Count / devices
			r.Count -= parts[i]
			devices--
		}
	}
	return parts
}
