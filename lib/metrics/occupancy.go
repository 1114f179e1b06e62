package metrics

import (
	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Occupancy is a picture of the nodes over time, of bounded size.
type Occupancy struct {
	Start, Step, End int64
	Rows             []OccupancyRow
	// Jobs are those that the cells name. It is empty where they are too many to tell apart.
	Jobs []JobLabel
	// Watched means that the trace has node_state records, so drain is known.
	Watched bool
}

// OccupancyRow is one node, or on a large machine several neighbours.
type OccupancyRow struct {
	First, Last string
	Cells       []Cell
}

// Cell is the shares of a row's CPUs, over one step, that were allocated, held idle for
// another job, and out of service.
type Cell struct {
	Busy, Drain, Out float64
	Job              int // The one that held most: its place in Jobs, from 1, or 0.
}

// JobLabel names a job.
type JobLabel struct {
	ID         int64
	Name, User string
}

const (
	maxRows   = 128
	maxPieces = 40_000
	maxLabels = 8_000
)

// The channels of each row.
const (
	busyCPUs = iota
	drainedCPUs
	outOfService
	rowChannels
)

// picture accumulates an Occupancy.
type picture struct {
	use      *usage
	perRow   int
	levels   levels
	drainAt  map[int]int64 // Since when each node that is held idle has been so.
	watched  bool
	labels   []JobLabel
	pieces   []piece
	tooDense bool
}

// piece is a run's part in one row.
type piece struct {
	interval
	row, job int
	cpus     float64
}

func newPicture(use *usage) *picture {
	hosts := len(use.hardware.hosts)
	perRow := ceil.Div(hosts, maxRows)
	return &picture{
		use: use, perRow: perRow, levels: newLevels(use.from, ceil.Div(hosts, perRow)*rowChannels), drainAt: map[int]int64{},
	}
}

// addNode adds a share of a node's CPUs to one of its row's channels.
func (p *picture) addNode(channel, place int, stretch interval, share float64) {
	stretch = p.use.clip(stretch)
	if stretch.from < stretch.to {
		p.levels.add(place/p.perRow*rowChannels+channel, stretch.from, stretch.to, share*p.use.hardware.hosts[place].has[cpus])
	}
}

func (p *picture) addRun(job *trace.Job, run interval, held float64, places []int) {
	hosts, whole := p.use.hardware.hosts, 0.0
	for _, place := range places {
		whole += hosts[place].has[cpus]
	}
	run = p.use.clip(run)
	if whole == 0 || run.to <= run.from {
		return
	}
	p.tooDense = p.tooDense || len(p.pieces) > maxPieces || len(p.labels) == maxLabels
	if p.tooDense {
		p.labels, p.pieces = nil, nil
	} else {
		p.labels = append(p.labels, JobLabel{job.ID, job.Name, job.User})
	}
	for _, place := range places {
		p.addNode(busyCPUs, place, run, held/whole)
		next := piece{run, place / p.perRow, len(p.labels), held / whole * hosts[place].has[cpus]}
		last := len(p.pieces) - 1
		switch {
		case p.tooDense:
		case last >= 0 && p.pieces[last].job == next.job && p.pieces[last].row == next.row:
			p.pieces[last].cpus += next.cpus
		default:
			p.pieces = append(p.pieces, next)
		}
	}
}

func (p *picture) observe(state *trace.NodeState) error {
	p.watched = true
	places, _, err := p.use.hardware.inventory.Find(state.Nodes)
	for _, place := range places {
		if since, drained := p.drainAt[place]; drained {
			p.addNode(drainedCPUs, place, interval{since, state.Time}, 1)
			delete(p.drainAt, place)
		}
		if state.IsDrain() {
			p.drainAt[place] = state.Time
		}
	}
	return err
}

func (p *picture) result(window interval) *Occupancy {
	for place, since := range p.drainAt {
		p.addNode(drainedCPUs, place, interval{since, window.to}, 1)
	}
	spans, hosts := p.levels.spans(window.to), p.use.hardware.hosts
	o := &Occupancy{Start: window.from, Step: p.levels.length(), End: window.to, Jobs: p.labels, Watched: p.watched}
	for first := 0; first < len(hosts); first += p.perRow {
		members, capacity := hosts[first:min(first+p.perRow, len(hosts))], 0.0
		for _, member := range members {
			capacity += member.has[cpus]
		}
		areas := func(channel int) []float64 { return p.levels.areas(len(o.Rows)*rowChannels+channel, window.to) }
		busy, drain, out := areas(busyCPUs), areas(drainedCPUs), areas(outOfService)
		row := OccupancyRow{members[0].name, members[len(members)-1].name, make([]Cell, len(spans))}
		for i, span := range spans {
			whole := max(span*capacity, 1)
			row.Cells[i] = Cell{Busy: busy[i] / whole, Drain: drain[i] / whole, Out: out[i] / whole}
		}
		o.Rows = append(o.Rows, row)
	}
	p.nameCells(o)
	return o
}

func (p *picture) nameCells(o *Occupancy) {
	most := make([][maxSteps]float64, len(o.Rows))
	for _, piece := range p.pieces {
		cells := o.Rows[piece.row].Cells
		for i := (piece.from - o.Start) / o.Step; o.Start+i*o.Step < piece.to; i++ {
			from := o.Start + i*o.Step
			if area := piece.cpus * float64(min(piece.to, from+o.Step)-max(piece.from, from)); area > most[piece.row][i] {
				most[piece.row][i], cells[i].Job = area, piece.job
			}
		}
	}
}
