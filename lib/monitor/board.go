package monitor

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// board is the status of a run, pieced together from the records that its loop shows.
type board struct {
	isGrid       bool
	total        group
	unplaced     group    // The jobs that belong to none of the groups.
	groups       []*group // A grid's sites, or a cluster's partitions.
	groupNamed   map[string]*group
	defaultGroup *group
	inventory    cluster.Inventory // Never changed once it is made.
	nodes        []*node
	outOfService map[string]trace.Service
	jobs         map[int64]jobStatus // Those that are unfinished.
	links        map[[2]string]*link
	failures     map[failure]int64
	reasons      map[string]int64 // On a grid, the waiting jobs by reason.
	events       int64
	history      history

	// What the database does not have yet. Without a database unsaved is nil.
	unsaved       map[int64]jobRow
	unsavedNodes  []*node
	unsavedLinks  []*link
	unsavedEvents []switched
	lastEvents    []switched
}

type group struct {
	Name      string        `json:"name"`
	State     trace.Service `json:"state"`
	CPUs      int64         `json:"cpus"` // Of the nodes that are not down.
	UsedCPUs  int64         `json:"used_cpus"`
	Running   int64         `json:"running"`
	Pending   int64         `json:"pending"`
	Completed int64         `json:"completed"`
	Failures  int64         `json:"failures"` // Attempts, not jobs.
}

type node struct {
	name, site           string
	groups               []*group
	state                trace.Service
	cpus, usedCPUs, jobs int64
	unsaved              bool
}

type link struct {
	From      string `json:"from"`
	To        string `json:"to"`
	Transfers int64  `json:"transfers"`
	Bytes     int64  `json:"bytes"`
	unsaved   bool
}

type failure struct {
	State  trace.State `json:"state"`
	Code   int64       `json:"code,omitempty"`
	Reason string      `json:"reason,omitempty"` // For a job that never ran.
}

// switched is a node event or a site event.
type switched struct {
	Time   int64         `json:"time"`
	Nodes  string        `json:"nodes,omitempty"`
	Site   string        `json:"site,omitempty"`
	State  trace.Service `json:"state"`
	Reason string        `json:"reason,omitempty"`
}

// jobStatus is what an unfinished job adds to the board.
type jobStatus struct {
	group                 *group
	state                 trace.State
	cpus                  int64
	nodelist, cpusPerNode string
	attempts              int
	reason                string
}

const shownEvents = 12

func newBoard(machine *cluster.Machine) (*board, error) {
	b := &board{
		isGrid:       machine.IsGrid(),
		groupNamed:   map[string]*group{},
		jobs:         map[int64]jobStatus{},
		outOfService: map[string]trace.Service{},
		links:        map[[2]string]*link{},
		failures:     map[failure]int64{},
		reasons:      map[string]int64{},
	}
	var err error
	if b.inventory, err = machine.Inventory(); err != nil {
		return nil, err
	}
	for _, host := range b.inventory.Hosts {
		b.nodes = append(b.nodes, &node{name: host.Name, cpus: host.UsableCPUs(), state: trace.Down, groups: []*group{&b.total}})
	}
	for _, site := range machine.Sites {
		for _, n := range b.addGroup(site.Name, b.nodesOf(site.Nodes)) {
			n.site = site.Name
		}
		for _, queue := range site.Queues {
			b.groupNamed[queue] = b.groupNamed[site.Name]
		}
	}
	if !b.isGrid {
		b.addPartitions(machine)
	}
	for i, n := range b.nodes {
		b.setState(n, cmp.Or(trace.Service(b.inventory.Hosts[i].State), trace.Up))
	}
	return b, nil
}

func (b *board) addPartitions(machine *cluster.Machine) {
	partitions := machine.Partitions
	if len(partitions) == 0 {
		partitions = []cluster.Partition{{Name: "all", Nodes: cluster.AllNodes}}
	}
	for i, partition := range partitions {
		b.addGroup(partition.Name, b.nodesOf(partition.Nodes))
		if partition.Default || i == 0 {
			b.defaultGroup = b.groups[i]
		}
		if machine.Pool != nil {
			b.groups[i].CPUs, b.total.CPUs = machine.Pool.CPUs, machine.Pool.CPUs
		}
	}
}

func (b *board) addGroup(name string, nodes []*node) []*node {
	g := &group{Name: name, State: trace.Up}
	b.groups = append(b.groups, g)
	b.groupNamed[name] = g
	for _, n := range nodes {
		n.groups = append(n.groups, g)
	}
	return nodes
}

// nodesOf returns the known nodes of a host list. What is wrong with one is for the model to report.
func (b *board) nodesOf(list string) (nodes []*node) {
	numbers, _, _ := b.inventory.Find(list)
	for _, number := range numbers {
		nodes = append(nodes, b.nodes[number])
	}
	return nodes
}

func (b *board) take(record trace.Record) {
	switch r := record.(type) {
	case *trace.Job:
		b.takeJob(r)
	case *trace.NodeEvent:
		for _, n := range b.nodesOf(r.Nodes) {
			b.setState(n, r.State)
		}
		b.log(switched{Time: r.Time, Nodes: r.Nodes, State: r.State, Reason: r.Reason})
	case *trace.SiteEvent:
		if site := b.groupNamed[r.Site]; site != nil && b.isGrid {
			site.State = trace.Service(strings.ToLower(string(r.State)))
		}
		b.log(switched{Time: r.Time, Site: r.Site, State: r.State, Reason: r.Reason})
	case *grid.LinkActivity:
		b.takeLink(r)
	}
}

func (b *board) log(event switched) {
	b.events++
	b.lastEvents = append(b.lastEvents[max(0, len(b.lastEvents)+1-shownEvents):], event)
	if b.unsaved != nil {
		b.unsavedEvents = append(b.unsavedEvents, event)
	}
}

func (b *board) setState(n *node, state trace.Service) {
	for _, g := range n.groups {
		if n.state == trace.Down {
			g.CPUs += n.cpus
		}
		if state == trace.Down {
			g.CPUs -= n.cpus
		}
	}
	n.state = state
	if state == trace.Up {
		delete(b.outOfService, n.name)
	} else {
		b.outOfService[n.name] = state
	}
	b.touch(n)
}

func (b *board) touch(n *node) {
	if !n.unsaved {
		n.unsaved = true
		b.unsavedNodes = append(b.unsavedNodes, n)
	}
}

func (b *board) takeLink(activity *grid.LinkActivity) {
	ends := [2]string{activity.From, activity.To}
	l := b.links[ends]
	if l == nil {
		l = &link{From: activity.From, To: activity.To}
		b.links[ends] = l
	}
	l.Transfers, l.Bytes = activity.Transfers, activity.Bytes
	if !l.unsaved {
		l.unsaved = true
		b.unsavedLinks = append(b.unsavedLinks, l)
	}
}
