package replay

import (
	"fmt"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// takeUpdate has a job changed at the end of this second. One that is not yet submitted just asks for something else.
func (p *player) takeUpdate(update *trace.JobUpdate) {
	switch j := p.byID[update.Job]; {
	case j == nil || j.State == trace.Rejected:
		p.Remarks.Count(1, "job update", "ignored, because the job is not in the system")
	case j.slurm.id == 0:
		update.ApplyTo(&j.request)
		p.played(update)
	default:
		p.later(p.loop.Now(), func() error { return p.update(j, update) })
	}
}

func (p *player) update(j *job, update *trace.JobUpdate) error {
	var settings []string
	if limit, set := update.TimeLimit.Get(); set {
		settings = append(settings, "TimeLimit="+units.FormatSpan(limit))
	}
	for _, setting := range [][2]string{{"Nice", update.Nice.String()}, {"Partition", update.Partition}, {"QOS", update.QOS}} {
		if setting[1] != "" {
			settings = append(settings, setting[0]+"="+setting[1])
		}
	}
	var commands [][]string
	if settings != nil {
		commands = append(commands, append([]string{"scontrol", "update", fmt.Sprint("JobId=", j.slurm)}, settings...))
	}
	switch {
	case update.Held == nil || j.doomed:
	case *update.Held:
		commands = append(commands, []string{"scontrol", "uhold", j.slurm.String()})
	default:
		commands = append(commands, []string{"scontrol", "release", j.slurm.String()})
	}
	for _, args := range commands {
		err := p.admin(args...)
		if _, refused := refusal(err); refused {
			p.Remarks.Count(1, "job update", "refused by Slurm, as when the job has started or ended")
		} else if err != nil {
			return err
		}
	}
	update.Time = p.now()
	p.played(update)
	return nil
}

func (p *player) reconfigure(change *trace.ConfigChange) (err error) {
	if p.given, err = slurmconf.Change(p.given, change, &p.loop.Trace.Header); err != nil {
		return err
	}
	if p.machine, err = machineFor(p.given, p.survey, p.Options); err != nil {
		return err
	}
	if err := p.lab.Reconfigure(p.ctx, p.labMachine()); err != nil {
		return fmt.Errorf("config_change at %d: %w", change.Time, err)
	}
	change.Time = p.now()
	return nil
}

func (p *player) played(event trace.Event) { p.report.Events = append(p.report.Events, event) }
