package editflags

import (
	"errors"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/units"
)

type traceFlags struct {
	Merge   bool         `help:"Make one trace of all that are read, keeping ids and dependencies apart."`
	Conf    string       `placeholder:"FILE|DIR" help:"Attach the machine of a slurm.conf, or of a folder with its companions."`
	AddQOS  []string     `name:"add-qos" sep:"none" placeholder:"'NAME Key=Value...'" help:"Add a QOS, as in 'urgent Priority=1000'."`
	Machine []string     `sep:"none" placeholder:"Key=Value" help:"Change the machine or a setting, as simrun --set does."`
	Start   units.Moment `placeholder:"TIME" help:"Cut a window that starts warm here: a date, or +2d into the trace."`
	End     units.Moment `placeholder:"TIME" help:"Drop what comes from here on."`
}

func (f *traceFlags) planTrace(p *plan, remarks *remark.Log) {
	if f.Conf != "" {
		machine, err := slurmconf.Load(f.Conf, remarks)
		p.fail(err)
		p.add(editor.Attach(machine))
	}
	var assignments []string
	for _, qos := range f.AddQOS {
		assignments = append(assignments, "QOS+="+strings.TrimPrefix(strings.TrimPrefix(qos, "name="), "Name="))
	}
	assignments = append(assignments, f.Machine...)
	if len(assignments) > 0 {
		p.add(editor.Configure(assignments...))
	}
	if f.Start.IsSet() || f.End.IsSet() {
		p.add(editor.Window(f.Start, f.End, batch.Rerun))
	}
}

type eventFlags struct {
	Repeat         *int64     `placeholder:"N" help:"Play the workload N times in all, one after the other."`
	Period         units.Span `min:"1s" placeholder:"SPAN" help:"From one round of --repeat to the next. Default: the trace's length."`
	Compress       *float64   `placeholder:"1.25" help:"Make jobs arrive this many times as fast, which multiplies the load."`
	Shift          string     `placeholder:"SPAN|DATE" help:"Move every time by a span, such as 7d or -2h, or so that the trace begins at a date."`
	AddReservation []string   `sep:"none" placeholder:"PAIRS" help:"As in 'name=maint start=+2d duration=8h nodes=ALL flags=MAINT'."`
	AddOutage      []string   `sep:"none" placeholder:"PAIRS" help:"As in 'nodes=n[01-04] start=+2d duration=8h state=drain'."`
	Sort           bool       `short:"O" help:"Put the result in order of time."`
}

func (f *eventFlags) planEvents(p *plan) {
	f.planRepeat(p)
	if f.Compress != nil {
		if factor := *f.Compress; !(factor >= 1e-6 && factor <= 1e9) {
			p.check("--compress", errors.New("the factor must be above 0; 2 doubles the load and 0.5 halves it"))
		}
		p.add(editor.Compress(*f.Compress))
	}
	if f.Shift != "" {
		shift, err := parseShift(f.Shift)
		p.check("--shift", err)
		p.add(shift)
	}
	for _, pairs := range f.AddReservation {
		operation, err := editor.AddReservation(pairs, time.Local)
		p.check("--add-reservation", err)
		p.add(operation)
	}
	for _, pairs := range f.AddOutage {
		operation, err := editor.AddOutage(pairs, time.Local)
		p.check("--add-outage", err)
		p.add(operation)
	}
}

func (f *eventFlags) planRepeat(p *plan) {
	if f.Period.IsSet() && f.Repeat == nil {
		p.check("--period", errors.New("it needs --repeat"))
	}
	if f.Repeat != nil {
		if *f.Repeat < 1 {
			p.check("--repeat", errors.New("the number of rounds must be 1 or more"))
		}
		p.add(editor.Repeat(*f.Repeat, f.Period.Or(0)))
	}
}

// parseShift tries a span first, so a bare number is seconds to move by.
func parseShift(spelling string) (editor.Operation, error) {
	span, back := strings.CutPrefix(strings.TrimPrefix(spelling, "+"), "-")
	seconds, err := units.ParseSpan(span)
	if back {
		seconds = -seconds
	}
	if err != nil {
		if at, err := units.ParseTimeAt(spelling, time.Now()); err == nil {
			return editor.ShiftTo(at), nil
		}
	}
	return editor.Shift(seconds), err
}
