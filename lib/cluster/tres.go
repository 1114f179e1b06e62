package cluster

import (
	"maps"
	"slices"
	"strings"
)

// TRES is amounts of trackable resources by Slurm's names, in lower case:
// cpu, mem (MiB), node, billing, gres/gpu, gres/gpu:a100, license/abc.
type TRES map[string]int64

// AddResources counts some GRES or licenses so many times, under a prefix such as gres/.
// One with a type counts under both its names.
func (t TRES) AddResources(prefix string, resources []Resource, times int64) {
	for _, resource := range resources {
		name := prefix + strings.ToLower(resource.Name)
		t[name] += resource.Count * times
		if resource.Type != "" {
			t[name+":"+strings.ToLower(resource.Type)] += resource.Count * times
		}
	}
}

// Times returns the amounts times a factor, rounded down. A factor of 0 or less changes nothing.
func (t TRES) Times(factor float64) TRES {
	if factor <= 0 || len(t) == 0 {
		return t
	}
	scaled := TRES{}
	for name, amount := range t {
		scaled[name] = int64(min(float64(amount)*factor, 1<<53))
	}
	return scaled
}

// Weights is a factor for each of some TRES, named as in TRES.
type Weights map[string]float64

// Bill returns the billing of some amounts under the priority flags. Without weights it is their CPUs.
func (w Weights) Bill(amounts TRES, flags Words) float64 {
	if len(w) == 0 {
		return float64(amounts["cpu"])
	}
	var sum, largest float64
	for _, name := range slices.Sorted(maps.Keys(w)) {
		cost := w[name] * float64(amounts[name])
		if BilledByMax(name, flags) {
			largest = max(largest, cost)
		} else if name != "billing" {
			sum += cost
		}
	}
	return sum + largest
}

// BilledByMax reports whether a TRES is among those of which only the dearest is billed.
func BilledByMax(name string, flags Words) bool {
	switch {
	case name == "cpu", name == "mem", name == "node":
		return flags.Has("MAX_TRES") || flags.Has("MAX_TRES_GRES")
	case strings.HasPrefix(name, "gres/"):
		return flags.Has("MAX_TRES")
	}
	return false
}
