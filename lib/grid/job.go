package grid

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/sim/lifecycle"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// defaultLogBytes is the size of the log of a job that gives none.
const defaultLogBytes = 1_000_000

// Why a job waits, or was turned away.
const (
	reasonResources  = "Resources"
	reasonQueueDelay = "QueueDelay"
	reasonUnassigned = "Unassigned"
	reasonSiteDown   = "SiteDown"
	reasonTooLarge   = "NoHostFits"
	reasonTooLong    = "SiteTimeLimit"
	reasonNoLink     = "NoLink"
	reasonFull       = "StorageFull"
)

type job struct {
	*sim.Ticket // Nil once the job is finished.
	life        lifecycle.Job
	want        room
	demand      demand  // This and the next few are copied from the ticket, which is seldom in the cache.
	fullDemand  *demand // Estimated, where its own demand falls short of completing.
	limit       float64 // Seconds.
	inputs      []*file
	inputBytes  int64
	outputBytes int64
	home        *site
	destination *site

	queuedAt   *site
	arrivesAt  int64 // The tick at which its queue delay ends, or 0.
	preferred  *host
	lackedData bool // When it was queued.
	attempt    *attempt
}

var noGridJob trace.GridJob

func gridOf(j *trace.Job) *trace.GridJob { return cmp.Or(j.Grid, &noGridJob) }

func (m *model) newJob(ticket *sim.Ticket) (j *job, err error) {
	request := gridOf(&ticket.Job)
	j = &job{Ticket: ticket, home: m.byName[ticket.Queue], outputBytes: request.OutputBytes.Or(0)}
	j.demand, j.limit = m.demandOf(&ticket.Job), float64(ticket.TimeLimit.Or(0))
	j.fullDemand = m.precedents.fullDemand(&ticket.Job, j.demand)
	m.precedents.note(&ticket.Job, j.demand)
	j.want.cores = ticket.RequestedCPUs()
	j.want.memory = ticket.MemPerNode.Or(int64(min(float64(ticket.MemPerCPU.Or(0))*float64(j.want.cores), unlimited)))
	if request.Work.Or(0) < 0 {
		return nil, fmt.Errorf("grid.work: %v is negative", request.Work)
	}
	if err := checkMeasured(request.Measured); err != nil {
		return nil, fmt.Errorf("grid.measured: %w", err)
	}
	if request.Destination != "" {
		if j.destination, err = m.site(request.Destination); err != nil {
			return nil, fmt.Errorf("grid.destination: %w", err)
		}
	}
	if err := m.findInputs(j, request); err != nil {
		return nil, err
	}
	m.bridgeMissingLinks(j)
	m.remarkOn(j)
	return j, nil
}

func checkMeasured(measured *trace.Measured) error {
	switch {
	case measured == nil:
		return nil
	case min(measured.StageIn, measured.Idle, measured.StageOut) < 0:
		return errors.New("a time is negative")
	case measured.FailedIn != "":
		return checkPhase(measured.FailedIn)
	}
	return nil
}

func (m *model) findInputs(j *job, request *trace.GridJob) (err error) {
	var listed map[*file]bool // Several inputs may overlap.
	if len(request.Inputs) > 1 {
		listed = map[*file]bool{}
	}
	for _, input := range request.Inputs {
		files, err := m.filesOf(input)
		if err != nil {
			return fmt.Errorf("grid.inputs: %w", err)
		}
		j.inputs = slices.Grow(j.inputs, len(files))
		for i := range files {
			if f := &files[i]; !listed[f] {
				j.inputs = append(j.inputs, f)
				j.inputBytes += f.bytes
			}
			if listed != nil {
				listed[&files[i]] = true
			}
		}
		if j.inputBytes > maxBytes {
			return fmt.Errorf("grid.inputs: %w", errTooManyBytes)
		}
	}
	source := j.home
	if request.Source != "" {
		if source, err = m.site(request.Source); err != nil {
			return fmt.Errorf("grid.source: %w", err)
		}
	}
	if bytes := request.InputBytes.Or(0); bytes > 0 {
		own := &dataset{bytes: bytes}
		if source != nil {
			own.origin = m.originOf([]*site{source})
		}
		j.inputs = append(j.inputs, &file{dataset: own})
		j.inputBytes += bytes
	}
	return nil
}

// bridgeMissingLinks puts a job's data at the site where it really ran, if the machine lacks the link that it must have used.
func (m *model) bridgeMissingLinks(j *job) {
	ranAt, bridged := j.demand.site, false
	if ranAt == nil {
		return
	}
	reaches := func(from *site) bool { return from == ranAt || m.link(from, ranAt) != nil }
	for i, f := range j.inputs {
		if f.origin != nil && !slices.ContainsFunc(f.origin.sites, reaches) {
			j.inputs[i] = &file{dataset: &dataset{bytes: f.bytes, origin: m.originOf([]*site{ranAt})}}
			bridged = true
		}
	}
	if j.destination != nil && !reaches(j.destination) {
		j.destination, bridged = nil, true
	}
	if bridged {
		m.loop.Remarks.Count(1, "job", "really ran at a site that no link joins to its data, so that data is taken to be there")
	}
}

func realWaitOf(j *trace.Job) int64 {
	if j.Observed == nil {
		return 0
	}
	return j.Observed.Start.Or(j.Submit) - j.Submit
}

// remarkOn says what of a job's request the model cannot follow.
func (m *model) remarkOn(j *job) {
	remarks := m.loop.Remarks
	if j.Queue != "" && j.home == nil {
		remarks.Count(1, "job", "the queue matches no site, so the job is brokered like one without a queue (tracebuild --queue-map maps it)")
	}
	if s := j.demand.site; s != nil && !s.isCalibrated && realWaitOf(&j.Job) > 0 {
		remarks.Count(1, "job", "really waited at a site without a queue delay, so waits come out too short; --calibrate fits the delays")
	}
	switch {
	case hasLength(&j.Job):
	case j.fullDemand != nil:
		remarks.Count(1, "job", "no duration or grid.work is given, so it is that of a like job that completed")
	default:
		remarks.Count(1, "job", "no duration or grid.work is given, and no like job has completed, so computing takes no time")
	}
	if j.Nodes.Or(1) > 1 {
		remarks.Count(1, "job", "asked for several nodes, but on a grid all of a job's cores are on one host")
	}
	if j.Exclusive || j.MemPerNode.Or(1) == 0 || j.GPUs.IsSet() ||
		j.GPUsPerTask.IsSet() || j.GPUsPerSocket.IsSet() || j.HetID.IsSet() ||
		cmp.Or(j.Gres, j.Constraint, j.Licenses, j.Reservation, j.RequiredNodes, j.ExcludedNodes) != "" {
		remarks.Count(1, "job", "requests that a grid does not have were ignored (whole or named nodes, GRES, features, licenses, reservations, components)")
	}
}

// obstacle returns why a job cannot run at a site, or "". If ever is set, it takes all sites and hosts to be in
// service.
func (m *model) obstacle(j *job, s *site, ever bool) string {
	switch {
	case !s.fits(j.want, false):
		return reasonTooLarge
	case int64(j.limit) > s.maxTime:
		return reasonTooLong
	case !ever && (!s.Up || !s.fits(j.want, true) || j.destination != nil && j.destination.state == trace.Down):
		return reasonSiteDown
	case j.destination != nil && j.destination != s && m.link(s, j.destination) == nil:
		return reasonNoLink
	}
	bytes := j.outputBytes
	for _, f := range j.inputs {
		if f.origin.holds(s) {
			continue
		}
		bytes += f.bytes
		linked := func(from *site) bool { return m.link(from, s) != nil && (ever || from.state != trace.Down) }
		if !slices.ContainsFunc(f.origin.sites, linked) {
			return reasonNoLink
		}
	}
	if !s.couldHold(bytes) || j.destination != nil && !j.destination.couldHold(j.outputBytes) {
		return reasonFull
	}
	return ""
}

// whyNever returns why a job can never run anywhere, or "". The reason is that of the site that came closest.
func (m *model) whyNever(j *job) string {
	order := []string{reasonTooLarge, reasonTooLong, reasonNoLink, reasonFull}
	closest := 0
	for _, s := range m.sites {
		reason := m.obstacle(j, s, true)
		if reason == "" {
			return ""
		}
		closest = max(closest, slices.Index(order, reason))
	}
	return order[closest]
}

// setReason gives a waiting job its reason, and shows it to the run's watchers if that is new.
func (m *model) setReason(j *job, reason string) {
	if j.Reason != reason {
		j.Reason = reason
		m.loop.Changed(&j.Job)
	}
}

func (m *model) reject(j *job, reason string) {
	j.State, j.Reason, j.Site = trace.Rejected, reason, ""
	m.loop.Remarks.Count(1, "job", "rejected ("+reason+")")
	m.finish(j)
}
