package replay

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// earliestStart keeps the lab's clock clear of 1970, where Slurm takes small times for none.
const earliestStart = 1500 * 7 * units.Day

// player is the event loop's model of a cluster that is a real Slurm: it waits for each
// second of the timeline to come on the lab's clock, and then does what users did.
type player struct {
	Options
	ctx     context.Context // It is kept here because the methods of sim.Model take none.
	survey  survey
	loop    *sim.Loop
	lab     *lab.Lab
	given   *cluster.Machine // The trace's, with its changes so far.
	machine *cluster.Machine // The same, made fit for Slurm.
	flat    bool
	// shift is the lab's time less the trace's. It is 0 unless the boot was slow or the trace is dated 1970.
	shift int64
	begun bool
	// These have come in the present second, or before the first.
	arrivals []*job
	events   []trace.Event

	jobs         []*job
	byID         map[int64]*job
	targets      targets
	reservations map[string]*trace.Reservation
	chores       []chore // By time.
	queue        queueWatch
	report       Report
}

// chore is something to do later.
type chore struct {
	at int64
	do func() error
}

func newPlayer(ctx context.Context, options Options, s survey) *player {
	return &player{
		Options:      options,
		ctx:          ctx,
		survey:       s,
		byID:         map[int64]*job{},
		targets:      newTargets(),
		reservations: map[string]*trace.Reservation{},
		report:       Report{Submitted: map[int64]int64{}},
	}
}

// start boots the lab, early enough for it to be ready at the timeline's first second.
func (p *player) start(loop *sim.Loop) (_ sim.Model, err error) {
	p.loop, p.flat = loop, loop.Trace.Machine.Pool != nil
	p.given = loop.Trace.Machine.Clone()
	if p.machine, err = machineFor(p.given, p.survey, p.Options); err != nil {
		return nil, err
	}
	site, err := siteOf(p.Conf, p.machine)
	if err != nil {
		return nil, err
	}
	hosts, err := p.machine.Hosts()
	if err != nil {
		return nil, err
	}
	boot := p.survey.first - p.simulated(2*time.Second+time.Duration(len(hosts))*50*time.Millisecond) - p.warmUpTime()
	if boot < earliestStart {
		p.shift = earliestStart
	}
	p.lab, err = lab.Start(p.ctx, lab.Options{
		Machine: p.labMachine(), Site: site, Users: slices.Collect(maps.Keys(p.survey.users)), Groups: p.survey.groups,
		Rate: p.Rate, Start: boot + p.shift, Nice: p.Nice, KeepLogs: p.KeepLogs, Remarks: p.Remarks,
	})
	if err != nil {
		return nil, err
	}
	p.report.SlurmVersion = p.lab.Version()
	p.describe(&loop.Trace.Machine)
	p.Remarks.Sayf("Slurm %s is running %s at rate %d; the last record is due in %v", p.lab.Version(),
		remark.Plural(int64(len(hosts)), "node"), p.Rate, p.realTime(max(0, p.survey.last-boot)))
	if p.Ready != nil {
		if err := p.Ready(p.lab); err != nil {
			return nil, err
		}
	}
	// After a slow boot the whole replay moves, by whole minutes so that backfill rounds alike.
	if late := p.now() + p.warmUpTime() + 10 - p.survey.first; late > 0 {
		p.shift += ceil.To(late, units.Minute)
	}
	return p, nil
}

// describe makes the machine that is written say what Slurm really ran with.
func (p *player) describe(m *cluster.Machine) {
	used := p.lab.Machine().Settings
	settings := *cmp.Or(m.Settings, new(cluster.Settings))
	settings.SlurmVersion, settings.MessageTimeout = p.lab.Version()[:len("22.05")], used.MessageTimeout
	settings.SelectType, settings.PriorityType = used.SelectType, used.PriorityType
	m.Settings, m.Checkpoint = &settings, nil
}

// labMachine has its nodes in service until the running jobs of a warm start are on them.
func (p *player) labMachine() *cluster.Machine {
	m := p.machine.Clone()
	for i := range m.Nodes {
		m.Nodes[i].State = ""
	}
	for i := range m.Usage {
		m.Usage[i].Start += p.shift
		m.Usage[i].End += p.shift
	}
	return m
}

func (p *player) simulated(realTime time.Duration) int64 {
	return int64(realTime.Seconds() * float64(p.Rate))
}

// now returns the lab's time on the trace's clock.
func (p *player) now() int64 { return p.lab.Now().Unix() - p.shift }

func (p *player) sleepUntil(moment int64) error {
	return p.lab.SleepUntil(p.ctx, time.Unix(moment+p.shift, 0))
}

// stamp writes a time of the trace for Slurm's clients.
func (p *player) stamp(moment int64) string {
	return units.FormatTime(moment+p.shift, time.UTC)
}

func (p *player) admin(args ...string) error {
	_, err := p.lab.Admin(p.ctx, args...)
	return err
}

func (p *player) later(at int64, do func() error) {
	place := sort.Search(len(p.chores), func(i int) bool { return p.chores[i].at > at })
	p.chores = slices.Insert(p.chores, place, chore{at, do})
}

// Next implements sim.Model.
func (p *player) Next() int64 {
	switch {
	case !p.begun:
		return p.survey.first
	case p.queue.settled:
		return sim.Never
	case len(p.chores) > 0:
		return min(p.chores[0].at, p.queue.nextLook)
	}
	return p.queue.nextLook
}

// Advance implements sim.Model.
func (p *player) Advance() error {
	if !p.begun || p.queue.settled {
		return nil
	}
	return p.sleepUntil(p.loop.Now())
}

// Submit implements sim.Model.
func (p *player) Submit(ticket *sim.Ticket) error {
	j := &job{Ticket: ticket, request: ticket.Job}
	p.byID[j.ID] = j
	if j.Unmodelled != "" {
		p.Remarks.Count(1, "job", "submitted without "+j.Unmodelled+", whose values the trace lacks")
	}
	p.jobs, p.arrivals = append(p.jobs, j), append(p.arrivals, j)
	return nil
}

// Apply implements sim.Model.
func (p *player) Apply(record trace.Record) error {
	switch r := record.(type) {
	case *trace.Job:
		p.targets.addFinished(r)
	case *trace.JobUpdate:
		p.takeUpdate(new(*r))
	case *trace.NodeEvent, *trace.Reservation, *trace.ConfigChange:
		p.events = append(p.events, trace.Clone(record).(trace.Event))
	}
	return nil
}

// Decide implements sim.Model. Within a second, events come before jobs.
func (p *player) Decide() error {
	now := p.loop.Now()
	if now < p.survey.first || p.queue.settled {
		return nil
	}
	if len(p.arrivals)+len(p.events) > 0 || len(p.chores) > 0 && p.chores[0].at <= now {
		p.expect(max(now, p.now()))
	}
	if !p.begun {
		if err := p.begin(); err != nil {
			return err
		}
	}
	if err := p.playHeld(); err != nil {
		return err
	}
	for len(p.chores) > 0 && p.chores[0].at <= now {
		due := p.chores[0]
		p.chores = p.chores[1:]
		if err := due.do(); err != nil {
			return err
		}
	}
	if err := p.noteLag(p.now()-now, "what was due at "+units.FormatTime(now, time.UTC)); err != nil {
		return err
	}
	return p.watchQueue()
}

func (p *player) playHeld() error {
	if err := p.playEvents(); err != nil {
		return err
	}
	arrivals := p.arrivals
	p.arrivals = nil
	return p.submitAll(arrivals)
}

// noteLag fails the replay if something came later than its owner allows.
func (p *player) noteLag(seconds int64, what string) error {
	p.report.Lag = max(p.report.Lag, seconds)
	if seconds <= p.MaxLag {
		return nil
	}
	return fmt.Errorf("%w: %s came %d s late, and the limit is %d s; lower the rate, or allow more lag", ErrBehind, what, seconds, p.MaxLag)
}
