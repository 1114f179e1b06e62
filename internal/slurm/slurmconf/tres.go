package slurmconf

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// ParseTRES reads a list such as cpu=8,mem=32G,gres/gpu=2. Memory comes out in MiB.
func ParseTRES(list string) (cluster.TRES, error) { return mergeTRES(nil, list) }

// FormatTRES writes a list that ParseTRES and Slurm read.
func FormatTRES(tres cluster.TRES) string {
	return formatMap(tres, func(n int64) string { return strconv.FormatInt(n, 10) })
}

// mergeTRES returns a copy of base with the listed amounts. An amount of -1 removes one.
func mergeTRES(base cluster.TRES, list string) (cluster.TRES, error) {
	if noValue.Has(list) || noLimit.Has(list) {
		return nil, nil
	}
	merged := cluster.TRES{}
	maps.Copy(merged, base)
	for _, item := range cluster.SplitWords(list) {
		name, amount, _ := strings.Cut(strings.ToLower(item), "=")
		if amount == "-1" {
			delete(merged, name)
			continue
		}
		number, scale, ok := parseScaled(name, amount)
		if !ok || number*scale >= 1<<53 {
			return nil, fmt.Errorf("%q is not an amount of a resource; try cpu=8,mem=32G,gres/gpu=2", item)
		}
		merged[name] = int64(math.Ceil(number * scale))
	}
	if len(merged) == 0 {
		return nil, nil
	}
	return merged, nil
}

// parseWeights reads CPU=1,Mem=0.25G, where a suffix names the amount that earns the weight.
func parseWeights(list string) (cluster.Weights, error) {
	weights := cluster.Weights{}
	for _, item := range cluster.SplitWords(list) {
		name, amount, _ := strings.Cut(strings.ToLower(item), "=")
		size, negative := strings.CutPrefix(amount, "-")
		number, scale, ok := parseScaled(name, size)
		if !ok {
			return nil, fmt.Errorf("%q is not a weight of a resource; try CPU=1,Mem=0.25G,GRES/gpu=2", item)
		}
		if negative {
			number = -number
		}
		weights[name] = number / scale
	}
	return weights, nil
}

var plainTRES = cluster.SplitWords("cpu mem node billing energy vmem pages")

// parseScaled splits 4g into its number and the count of the resource's own units that the suffix stands for.
func parseScaled(name, amount string) (number, scale float64, ok bool) {
	digits := strings.TrimRight(amount, "kmgtpb")
	scale = 1
	if suffix := amount[len(digits):]; suffix != "" {
		power := 1 + strings.Index("kmgtp", suffix[:1])
		if power == 0 || len(suffix) > 1 && suffix[1:] != "b" {
			return 0, 0, false
		}
		if name == "mem" || strings.HasPrefix(name, "bb/") {
			power -= 2
		}
		scale = math.Pow(1024, float64(power))
	}
	number, err := strconv.ParseFloat(digits, 64)
	named := plainTRES.Has(name) || strings.Index(name, "/") > 0
	return number, scale, err == nil && named && number >= 0 && number < 1e18
}
