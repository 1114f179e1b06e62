package simtest

import (
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// drawOptions gives half the scenarios' jobs wishes about their nodes, deadlines and later updates.
func (d *drawer) drawOptions() {
	if d.oneIn(2) {
		return
	}
	parameters := &d.Machine.Settings.SchedulerParameters
	parameters.MaxSwitchWait, parameters.SchedMinInterval = d.maybe(2, 60, 1800), d.maybe(8, 0, 9e6)
	parameters.IgnorePreferValidation = d.oneIn(2)
	for range d.between(0, 2) {
		d.drawChange()
	}
	if d.oneIn(3) {
		d.Machine.Partitions[0].OverSubscribe = pick(d, "FORCE:2", "YES:2", "FORCE", "YES:3")
		if settings := d.Machine.Settings; d.oneIn(2) && !settings.PreemptMode.Has("gang") {
			settings.PreemptMode, settings.SchedulerTimeSlice = append(settings.PreemptMode,
				"GANG"), opt.Of(pick[int64](d, 30, 300))
		}
	}
	d.Machine.Partitions[0].ExclusiveUser = d.oneIn(10)
	hasOwners := d.oneIn(4)
	rarity := pick[int64](d, 4, 10)
	for i := range d.Jobs {
		job := &d.Jobs[i]
		if job.HetID.IsSet() {
			continue
		}
		if d.oneIn(rarity) {
			d.drawUpdate(job)
		}
		if job.ArrayTask.Or(0) > 0 {
			like := &d.Jobs[i-1]
			job.Prefer, job.SpreadJob, job.Deadline = like.Prefer, like.SpreadJob, like.Deadline
			job.Switches, job.SwitchWait = like.Switches, like.SwitchWait
			job.Oversubscribe, job.ExclusiveUser = like.Oversubscribe, like.ExclusiveUser
			continue
		}
		if d.oneIn(rarity) {
			job.Prefer = pick(d, "fast", "big", "fast&big")
		}
		job.Switches, job.SwitchWait = d.maybe(rarity, 1, 2), d.maybe(2, 0, 1200)
		job.Oversubscribe, job.ExclusiveUser = d.oneIn(2), hasOwners && d.oneIn(rarity)
		job.SpreadJob = d.oneIn(2 * rarity)
		job.Deadline = d.maybe(rarity, job.Submit+job.TimeLimit.Or(0)-60, job.Submit+job.TimeLimit.Or(0)+1800)
	}
}

func (d *drawer) drawChange() {
	partition := "Partition." + pick(d, d.Machine.Partitions...).Name
	d.Events = append(d.Events, &trace.ConfigChange{Time: pick(d, d.Jobs...).Submit + d.between(0, 600), Set: []string{pick(d,
		partition+".MaxTime=20", partition+".PriorityTier=3", partition+".State=DRAIN", "bf_interval=45", "bf_max_job_user=2",
		"PriorityWeightAge=7000", "PriorityWeightFairshare=9000",
		"PriorityDecayHalfLife=30", "QOS."+pick(d, qosNames...)+".MaxJobsPU=1")}})
}

func (d *drawer) drawUpdate(job *trace.Job) {
	update := &trace.JobUpdate{Time: job.Submit + d.between(1, 600), Job: job.ID}
	d.Events = append(d.Events, update)
	switch d.between(0, 4) {
	case 0:
		update.Held = new(true)
		d.Events = append(d.Events, &trace.JobUpdate{Time: update.Time + d.between(0, 900), Job: job.ID, Held: new(false)})
	case 1:
		update.TimeLimit = opt.Of(job.TimeMin.Or(0) + 60*d.between(1, 60))
	case 2:
		update.Nice = opt.Of(d.between(-100, 500))
	case 3:
		update.Partition = pick(d, d.Machine.Partitions...).Name
	default:
		update.QOS = pick(d, qosNames...)
	}
}
