package acctdb

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// jobColumns are in the order that parseRow takes them.
var jobColumns = strings.Fields(`id_job time_submit time_eligible time_start time_end time_suspended state timelimit
	id_assoc id_qos id_user account partition nodelist tres_alloc cpus_alloc nodes_alloc tres_req cpus_req mem_req gres_req licenses
	constraints job_name id_resv exit_code priority flags restart_cnt qos_req exclusive oversubscribe submit_line
	id_array_job id_array_task array_max_tasks array_task_str pack_job_id|het_job_id pack_job_offset|het_job_offset`)

// The flags of the schedulers that started a job. A requeued job keeps those of its earlier attempts.
const schedulerFlags, backfillFlag = 2 | 4 | 8, 8

// parseRow reads a row of the job table: one attempt of one job, or all the waiting tasks of an array.
func (h *reader) parseRow(c cells, r *history.Row) error {
	*r = history.Row{ID: opt.Of(c.number()), Submit: opt.Of(c.time()), Eligible: opt.Positive(c.time())}
	h.parseRun(&c, r)
	association, qos, uid, account := c.number(), c.number(), c.number(), c.text()
	r.Partition, r.Nodelist = c.text(), c.text()
	if err := h.parseResources(&c, r); err != nil {
		return err
	}
	r.User, r.Account, r.QOS = h.accounting.owner(association, qos, uid, r.Ran())
	r.Account = cmp.Or(r.Account, account)
	r.Constraint, r.Name = c.text(), c.text()
	if id := c.number(); id != 0 {
		r.Reservation = cmp.Or(h.reservations.names[id], strconv.FormatInt(id, 10))
	}
	status := c.number()
	r.ExitCode, r.Signal = opt.Positive(status>>8&0xff), opt.Positive(status&0x7f)
	r.Priority = opt.Of(c.number())
	r.Backfilled = c.number()&schedulerFlags == backfillFlag
	r.Restarts = opt.Positive(count(c.number()))
	r.RequestedQOS, r.Exclusive, r.Oversubscribe = c.text(), strings.EqualFold(c.text(),
		"NODE"), strings.EqualFold(c.text(), "YES")
	r.SubmitLine, r.NeverEligible = c.text(), !r.Eligible.IsSet()
	return parseGroups(&c, r)
}

// parseRun takes the columns from time_start to timelimit.
func (h *reader) parseRun(c *cells, r *history.Row) {
	start, end, suspended := c.time(), c.time(), c.number()
	r.State, r.TimeLimit = stateOf(c.number()), limitOf(c.number())
	if end != 0 && end < start {
		h.Remarks.Count(1, "job", "ended before it began, by the recorded times; taken to have lasted no time")
		end = start
	}
	r.Start, r.End = opt.Positive(start), opt.Positive(end)
	if start == 0 {
		return
	}
	last := max(cmp.Or(end, h.window.latest), start)
	if suspended > last-start { // During a suspension the column holds its start, less the earlier total.
		suspended = min(last-suspended, last-start)
	}
	r.Suspended = opt.Of(max(suspended, 0))
	if end == 0 && r.State == trace.Pending {
		r.State = trace.Running
	}
	if end == 0 && r.State.InProgress() {
		r.Elapsed = opt.Of(last - start - r.Suspended.Or(0))
	}
}

// parseResources takes the columns from tres_alloc to licenses. Those of single counts are from before TRES.
func (h *reader) parseResources(c *cells, r *history.Row) error {
	list, energy := history.CutTRES(c.text(), energyTRES)
	held, heldErr := h.resourcesOf(list)
	held.CPUs = cmp.Or(held.CPUs, opt.Positive(count(c.number())))
	held.Nodes = cmp.Or(held.Nodes, opt.Positive(count(c.number())))
	asked, askedErr := h.resourcesOf(c.text())
	asked.CPUs = cmp.Or(asked.CPUs, opt.Positive(count(c.number())))
	setMemory(r, c.number())
	r.NodeGres = oldGres(c.text())
	asked.Licenses = cmp.Or(c.text(), asked.Licenses)
	r.Requested, r.Allocated = asked, held
	if joules := toNumber(energy); joules < history.MaxEnergy {
		r.Energy = opt.Positive(joules)
	}
	if !r.Start.IsSet() || !held.Nodes.IsSet() || r.Nodelist == history.NoNodes {
		r.Start = opt.Int{}
		r.Elapsed = opt.Int{}
		r.Allocated = history.Resources{}
		r.Nodelist = history.NoNodes
		if r.State == trace.Running {
			r.State = trace.Pending
		}
	}
	return cmp.Or(heldErr, askedErr)
}

func (h *reader) resourcesOf(list string) (history.Resources, error) {
	return h.knownTRES.Parse(list, func(list string) (history.Resources, error) {
		return history.ResourcesOf(h.tres.named(list))
	})
}

// parseGroups takes the columns of arrays and heterogeneous jobs.
func parseGroups(c *cells, r *history.Row) error {
	array, task, throttle, mask := c.time(), c.number(), count(c.number()), c.text()
	if het, offset := c.time(), count(c.number()); het != 0 {
		r.HetID, r.HetOffset = opt.Of(het), opt.Of(offset)
	}
	if array == 0 {
		return nil
	}
	r.ArrayID, r.ArrayLimit = opt.Of(array), opt.Positive(throttle)
	if task >= 0 && task < noValue {
		r.ArrayTask = opt.Of(task)
	} else if strings.Trim(mask, "0x") != "" {
		return r.SetTasks(mask)
	}
	return nil
}

func count(n int64) int64 {
	if n < 0 || n > math.MaxInt32 {
		return 0
	}
	return n
}

func limitOf(minutes int64) opt.Int {
	if minutes == infinite {
		return opt.Of(0)
	}
	if minutes <= 0 || minutes >= units.Unlimited/units.Minute {
		return opt.Int{}
	}
	return opt.Of(minutes * units.Minute)
}

var baseStates = []trace.State{
	trace.Pending, trace.Running, trace.Suspended, trace.Completed, trace.Cancelled, trace.Failed, trace.Timeout,
	trace.NodeFail, trace.Preempted, trace.BootFail, trace.Deadline, trace.OutOfMemory,
}

func stateOf(code int64) trace.State {
	switch base := code & 0xff; {
	case code&524288 != 0:
		return trace.Revoked
	case code&8192 != 0:
		return trace.Resizing
	case code&1024 != 0 && base <= 2:
		return trace.Requeued
	case base < int64(len(baseStates)):
		return baseStates[base]
	}
	return trace.Failed
}

// setMemory decodes mem_req, whose top bit, of 64 or formerly of 32, means "per CPU".
func setMemory(r *history.Row, encoded int64) {
	const oldFlag = 1 << 31
	switch mib := encoded & math.MaxInt64; {
	case mib == 0, mib > units.MaxMemory, mib == noValue, mib == infinite:
		r.MemPerNode = opt.Of(0)
	case encoded < 0:
		r.MemPerCPU = opt.Of(mib)
	case mib >= oldFlag && mib < 2*oldFlag:
		r.MemPerCPU = opt.Positive(mib - oldFlag)
	default:
		r.MemPerNode = opt.Of(mib)
	}
}

// oldGres returns gres_req, which is per node, unless it holds the plugins' numbers in place of names.
func oldGres(list string) string {
	gres, err := cluster.ParseResources(list)
	if err != nil || len(gres) == 0 || gres[0].Name[0] <= '9' || gres[0].Name == "PER_NODE" {
		return ""
	}
	return cluster.FormatResources(gres)
}

// readJobs hands the rows to the assembler, so that the server neither sorts nor waits.
func (h *reader) readJobs() error {
	var done int64
	var row history.Row
	clause := fmt.Sprintf("WHERE %s AND time_submit > 0", h.jobFilter())
	return h.scan(h.jobTable, jobColumns, clause, func(c cells) error {
		done++
		if done%4096 == 0 && h.Progress != nil {
			h.Progress(done, 0)
		}
		if err := h.parseRow(c, &row); err != nil {
			return fmt.Errorf("job %s: %w", row.ID, err)
		}
		if h.window.overlaps(row.Submit.Or(0), row.End.Or(0)) {
			h.observe(&row)
		}
		return h.jobs.Add(&row)
	})
}
