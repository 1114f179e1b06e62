package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The channels of a usage's levels. The first two are followed by one for each resource.
const (
	allocated = 0
	inService = allocated + resourceKinds
	queued    = inService + resourceKinds
	backlog   = queued + 1
	// Watts drawn by jobs, drawn by idle CPUs if all nodes stay up, and saved by powering nodes down.
	jobPower   = backlog + 1
	idlePower  = jobPower + 1
	savedPower = idlePower + 1
)

// usage follows what is held, what is in service and what waits, within the window.
type usage struct {
	hardware  *hardware
	remarks   *remark.Log
	from      int64
	to        opt.Int // The window's end, once it is known.
	horizon   opt.Int // Where the runs that have no end are cut.
	fixedEnd  bool    // The trace or the options gave it.
	warmStart opt.Int
	lastEnd   int64
	ends      int64 // In the window.
	levels    levels
	lost      LostWork
	tail      tail
	kinds     *kindTally
	energy    Energy

	anyJob, pickedJob *busyNodes // The two are the same where all jobs are picked.
	peak              peak
	lateWaits         []wait // They may pass the window's end, which is not yet known.
	places            []int
	periods           []*breakdown // Those by day or week.
	picture           *picture
}

// wait is a stretch in the queue.
type wait struct {
	interval
	work float64
}

func newUsage(header *trace.Header, hardware *hardware, options Options, firstSubmit int64) *usage {
	u := &usage{
		hardware: hardware, remarks: options.Remarks,
		from: options.From.Or(header.From.Or(firstSubmit)),
		to:   cmp.Or(opt.From(options.To), header.To), horizon: cmp.Or(header.To, header.AsOf),
	}
	if stop, known := header.StoppedAt().Get(); known {
		u.horizon, u.to = header.AsOf, opt.Of(min(stop, u.to.Or(stop)))
	}
	u.fixedEnd = options.To.IsSet() || header.To.IsSet()
	u.warmStart = header.WarmStart()
	u.levels = newLevels(u.from, savedPower+1)
	u.kinds = newKindTally(hardware.hosts, u.from)
	busy := func(done func(int, interval)) *busyNodes {
		return &busyNodes{make([][]interval, len(hardware.hosts)), done}
	}
	countBusy := func(_ int, stretch interval) { u.raise(allocated+nodes, stretch, 1) }
	u.anyJob, u.pickedJob = busy(u.keepInService), busy(countBusy)
	if options.Where == nil {
		u.anyJob = busy(func(place int, stretch interval) {
			u.keepInService(place, stretch)
			countBusy(place, stretch)
		})
		u.pickedJob = u.anyJob
	}
	if options.Pictures && len(hardware.hosts) > 0 {
		u.picture = newPicture(u)
	}
	return u
}

// clip returns the part of a stretch that lies in the window. It may be empty or reversed.
func (u *usage) clip(stretch interval) interval {
	return interval{max(stretch.from, u.from), min(stretch.to, u.to.Or(never))}
}

// raise adds an amount to a channel for a stretch, and returns the amount-seconds in the window.
func (u *usage) raise(channel int, stretch interval, amount float64) float64 {
	stretch = u.clip(stretch)
	if stretch.to <= stretch.from || amount == 0 {
		return 0
	}
	u.levels.add(channel, stretch.from, stretch.to, amount)
	if channel == allocated+cpus || channel == inService+cpus || channel >= idlePower {
		u.tail.add(channel, stretch, amount)
	}
	for _, b := range u.periods {
		b.spread(channel, stretch, amount)
	}
	return amount * float64(stretch.to-stretch.from)
}

// add takes a job, and returns the CPU-seconds that it held in the window.
func (u *usage) add(job *trace.Job, outcome *trace.Outcome, picked bool) (cpuSeconds float64, err error) {
	u.tail.lastSubmit = job.Submit
	if picked {
		u.offer(job, outcome)
	}
	since := job.Submit
	attend := func(attempt *trace.Attempt, requeued bool) {
		held, failure := u.addSizes(job, attempt, picked)
		err = cmp.Or(err, failure)
		if picked {
			if !waitIsNotCounted(job) {
				u.kinds.addWait(u.clip(interval{max(since, outcome.Eligible.Or(job.Begin.Or(0))), attempt.Start}), u.places)
			}
			u.addWait(job, interval{since, attempt.Start})
			u.lost.add(attempt.State, requeued, held+u.borrowed(outcome, attempt))
		}
		since = attempt.End
		cpuSeconds += held
	}
	for _, attempt := range outcome.Attempts {
		if !attempt.Alloc.CPUs.IsSet() {
			attempt.Alloc = outcome.Alloc
		}
		attend(&attempt, true)
	}
	switch start, ran := outcome.Start.Get(); {
	case ran:
		end, ended := outcome.End.Get()
		if !ended {
			end = max(start, u.horizon.Or(start+job.Duration.Or(0)))
		} else if picked && end >= u.from && end <= u.to.Or(never) && job.AddedBy != trace.AddedBySplit {
			u.ends++
		}
		attend(new(outcome.LastAttempt(end)), false)
	case !picked:
	case outcome.State == trace.Pending || outcome.State == trace.Requeued:
		u.addWait(job, interval{since, never})
	case outcome.HasOutcome():
		u.addWait(job, interval{since, outcome.End.Or(job.Cancel.Or(since))})
	}
	return cpuSeconds, err
}

// borrowed is what a preempted extra job used in the window, on CPUs that were allocated to others.
// Its record has only the sum, which is spread over such attempts by their length.
func (u *usage) borrowed(outcome *trace.Outcome, attempt *trace.Attempt) float64 {
	inWindow := u.clip(interval{attempt.Start, attempt.End})
	if outcome.Sharing == nil || attempt.State != trace.Preempted || inWindow.to <= inWindow.from {
		return 0
	}
	var seconds int64
	for _, other := range outcome.Attempts {
		if other.State == trace.Preempted {
			seconds += other.End - other.Start
		}
	}
	return outcome.Sharing.LostCPUSeconds * float64(inWindow.to-inWindow.from) / float64(max(seconds, 1))
}

func (u *usage) addSizes(job *trace.Job, attempt *trace.Attempt, picked bool) (cpuSeconds float64, err error) {
	if len(attempt.Resized) == 0 { // Spares nearly every job the copies that Sizes makes.
		return u.addRun(job, attempt, picked)
	}
	for part := range attempt.Sizes() {
		held, failure := u.addRun(job, &part, picked)
		cpuSeconds += held
		err = cmp.Or(err, failure)
	}
	return cpuSeconds, err
}

func (u *usage) addRun(job *trace.Job, attempt *trace.Attempt, picked bool) (cpuSeconds float64, err error) {
	run := interval{attempt.Start, attempt.End}
	u.lastEnd, u.places = max(u.lastEnd, run.to), u.places[:0]
	if run.to <= run.from {
		return 0, nil
	}
	if err := u.occupy(job, attempt, picked); err != nil {
		return 0, err
	}
	held := u.hardware.held(job, &attempt.Alloc, u.places)
	// The trace does not say when a job was suspended, so that time is spread over its run.
	held[cpus] *= max(1-float64(attempt.Suspended.Or(0))/float64(run.to-run.from), 0)
	if u.hardware.total[cpus] == 0 {
		u.peak.add(run, held[cpus], job.Submit)
	}
	u.kinds.addRun(u.clip(run), held, u.places)
	u.drawPower(job, run, held[cpus], picked)
	if !picked {
		return 0, err
	}
	u.raise(allocated+memory, run, held[memory])
	u.raise(allocated+gpus, run, held[gpus])
	if u.picture != nil {
		u.picture.addRun(job, run, held[cpus], u.places)
	}
	return u.raise(allocated+cpus, run, held[cpus]), err
}

// occupy finds an attempt's nodes and marks them busy.
func (u *usage) occupy(job *trace.Job, attempt *trace.Attempt, picked bool) (err error) {
	if len(u.hardware.hosts) == 0 {
		return nil
	}
	var unknown []string
	u.places, unknown, err = u.hardware.inventory.AppendFound(u.places[:0], attempt.Nodelist)
	if len(unknown) > 0 || len(u.places) == 0 {
		u.remarks.Count(1, "run", "on no node that the machine has, or only partly; left out of the use of nodes")
	}
	for _, place := range u.places {
		run := interval{attempt.Start, attempt.End}
		u.anyJob.add(place, run, job.Submit)
		if picked && u.pickedJob != u.anyJob {
			u.pickedJob.add(place, run, job.Submit)
		}
	}
	return err
}

// keepInService gives back the part of an outage in which a node still had a job.
func (u *usage) keepInService(place int, busy interval) {
	outages := u.hardware.hosts[place].outages
	first, _ := slices.BinarySearchFunc(outages, busy.from, func(o interval, at int64) int { return cmp.Compare(o.to, at) })
	for i := first; i < len(outages) && outages[i].from < busy.to; i++ {
		u.serve(place, interval{max(busy.from, outages[i].from), min(busy.to, outages[i].to)}, 1)
	}
}

// serve adds a node to the capacity for a stretch, or with a sign of -1 takes it out.
func (u *usage) serve(place int, stretch interval, sign float64) {
	for kind, amount := range u.hardware.hosts[place].has {
		u.raise(inService+kind, stretch, sign*amount)
	}
	if u.picture != nil {
		u.picture.addNode(outOfService, place, stretch, -sign)
	}
}

func (u *usage) addWait(job *trace.Job, stretch interval) {
	if stretch.to <= stretch.from || waitIsNotCounted(job) {
		return
	}
	w := wait{stretch, float64(job.RequestedCPUs()) * float64(job.Duration.Or(job.TimeLimit.Or(0)))}
	if u.queue(w) {
		return
	}
	if len(u.lateWaits) == cap(u.lateWaits) {
		u.lateWaits = slices.DeleteFunc(u.lateWaits, u.queue)
		u.lateWaits = slices.Grow(u.lateWaits, len(u.lateWaits))
	}
	u.lateWaits = append(u.lateWaits, w)
}

// queue counts a wait and reports true, unless it has to be cut at an end that is not yet known.
func (u *usage) queue(w wait) bool {
	if w.to > u.lastEnd && !u.to.IsSet() {
		return false
	}
	u.raise(queued, w.interval, 1)
	u.raise(backlog, w.interval, w.work)
	return true
}

func (l *LostWork) add(state trace.State, requeued bool, cpuSeconds float64) {
	switch state {
	case trace.Preempted:
		l.Preemption += cpuSeconds
	case trace.NodeFail, trace.BootFail:
		l.NodeFailure += cpuSeconds
	case trace.Timeout, trace.Deadline:
		l.Timeout += cpuSeconds
	case trace.Failed, trace.OutOfMemory:
		l.JobFailure += cpuSeconds
	default:
		if requeued && state != trace.Resizing {
			l.Requeue += cpuSeconds
		}
	}
}
