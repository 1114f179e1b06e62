package sacctfile

import (
	"fmt"
	"math"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// oldPerCPUBit marked memory as per CPU before 17.02. Later versions print it as part of the number.
const oldPerCPUBit = 1 << 31

// setMemory reads ReqMem: 4000Mc per CPU or 16Gn per node, or since 21.08 the whole job's.
func (p *parser) setMemory(cell string) error {
	amount := strings.TrimRight(cell, "cn?")
	if tabular.IsAbsent(cell) {
		return nil
	}
	mib, err := parseMemory(amount)
	switch per := cell[len(amount):]; {
	case mib >= oldPerCPUBit && mib < 2*oldPerCPUBit && per != "":
		p.row.MemPerCPU = opt.Positive(mib - oldPerCPUBit)
	case per == "c":
		p.row.MemPerCPU = opt.Positive(mib)
	case per == "n":
		p.row.MemPerNode = opt.Of(mib)
	default:
		p.row.Requested.Memory = opt.Positive(mib)
	}
	return err
}

// parseMemory reads MiB. Where sacct has rounded to two decimals it takes the roundest amount that
// prints the same, or else the least: rounding up could ask for more than the node has.
func parseMemory(amount string) (int64, error) {
	if mib, plain := tabular.Digits(strings.TrimSuffix(amount, "M")); plain && mib <= units.MaxMemory {
		return mib, nil
	}
	if gib, plain := tabular.Digits(strings.TrimSuffix(amount, "G")); plain && gib <= units.MaxMemory>>10 {
		return gib << 10, nil
	}
	mib, err := units.ParseMemory(amount)
	point := strings.IndexByte(amount, '.')
	if err != nil || point < 0 || len(amount) != point+len(".00G") || mib%256 == 0 {
		return mib, err
	}
	unit, _ := units.ParseMemory("1" + amount[len(amount)-1:])
	slack := unit / 200
	for _, step := range []int64{1000, 1024, 100} {
		if round := (mib + slack) / step * step; round >= mib-1-slack && slack > 0 {
			return round, nil
		}
	}
	return max(mib-slack, 0), nil
}

// bytes reads a step's memory, in which a bare number is bytes.
func (p *parser) bytes(field *int64, cell string) error {
	if tabular.IsAbsent(cell) {
		return nil
	}
	digits := strings.TrimRight(cell, "KMGTP")
	amount, err := tabular.Numbers{}.Parse(digits)
	if err != nil || len(cell) > len(digits)+1 {
		return fmt.Errorf("%.40q is not an amount of memory", cell)
	}
	if len(cell) > len(digits) {
		amount = math.Ldexp(amount, 10*(1+strings.Index("KMGTP", cell[len(digits):])))
	}
	if amount < 1<<60 { // Some versions print their mark for no value.
		*field = max(*field, int64(amount))
	}
	return nil
}

func (p *parser) bytesIn(field *int64, list string) error { return p.bytes(field, memoryIn(list)) }

// memoryIn returns the amount of mem in a list of TRES.
func memoryIn(list string) string {
	_, amount := history.CutTRES(list, "mem=")
	return amount
}

func (p *parser) tres(field *history.Resources, cell string) (err error) {
	if tabular.IsAbsent(cell) {
		return nil
	}
	if strings.Contains(cell, "energy=") {
		var joules string
		cell, joules = history.CutTRES(cell, "energy=")
		err = p.setEnergy(joules)
	}
	if err == nil {
		*field, err = p.knownTRES.Parse(cell, ParseTRES)
	}
	return err
}

// ParseTRES reads a list such as cpu=4,mem=8G,gres/gpu=1.
func ParseTRES(list string) (history.Resources, error) {
	list, _ = history.CutTRES(list, "billing=") // It is not used, and at times absurd.
	amounts, err := slurmconf.ParseTRES(list)
	if memory := memoryIn(list); err == nil && memory != "" && amounts != nil {
		amounts["mem"], err = parseMemory(memory)
	}
	if err != nil {
		return history.Resources{}, err
	}
	return history.ResourcesOf(amounts)
}
