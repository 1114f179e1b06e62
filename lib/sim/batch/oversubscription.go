package batch

import (
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/sim/internal/oversub"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Oversubscription is the rules for simulating what jobs really use, and for the extra jobs that run in what they leave idle.
type Oversubscription = oversub.Options

// DefaultOversubscription returns the usual rules.
func DefaultOversubscription() *Oversubscription {
	return &Oversubscription{IdleCores: 1, ExtraNice: 19, Grace: 300}
}

// oversubscribeOption marks such a run among its header's options. The first release wrote it as the policy, which was fcfs.
const oversubscribeOption = "oversubscribe"

// describeOversubscription returns the options for a header.
func describeOversubscription(o *Oversubscription) []string {
	if o == nil {
		return nil
	}
	options := []string{
		oversubscribeOption, fmt.Sprint("extras=", !o.NoExtras), fmt.Sprint("confine=", o.Confine), fmt.Sprint("grace=", o.Grace),
	}
	if !o.NoExtras {
		options = append(options, fmt.Sprint("idle-cores=", o.IdleCores), fmt.Sprint("extra-nice=", o.ExtraNice))
	}
	if o.Swap.IsSet() {
		options = append(options, "swap="+o.Swap.String())
	}
	return options
}

// readOversubscription is the reverse.
func readOversubscription(earlier *trace.Simulation) (*Oversubscription, error) {
	if !slices.Contains(earlier.Options, "extras=true") && !slices.Contains(earlier.Options, "extras=false") {
		return nil, nil
	}
	o := DefaultOversubscription()
	extras, swap := true, int64(-1)
	values := map[string]any{
		"extras": &extras, "confine": &o.Confine, "grace": &o.Grace,
		"idle-cores": &o.IdleCores, "extra-nice": &o.ExtraNice, "swap": &swap,
	}
	if err := earlier.ScanOptions(values); err != nil {
		return nil, err
	}
	o.NoExtras = !extras
	if swap >= 0 {
		o.Swap = opt.Of(swap)
	}
	return o, nil
}
