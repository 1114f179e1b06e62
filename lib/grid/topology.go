package grid

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Limits of a grid's size.
const (
	maxSites = 2_000
	maxFiles = 20_000_000
)

// worstCloseness is the end of PanDA's scale for links, which begins at 0.
const worstCloseness = 11

// minIdle is the least idle share of a site. It is below 0 where jobs use more CPU time than they were given.
const minIdle = -0.99

// unlimited is an amount that never runs out, and that sums cannot overflow.
const unlimited = math.MaxInt64 / 4

// topology is the machine's records, checked and joined up.
type topology struct {
	inventory cluster.Inventory
	sites     []*site
	byName    map[string]*site // By their queues' names too.
	hosts     map[string]*host
	links     []*link // From site i to site j at i*len(sites)+j.
	datasets  map[string]*dataset
	origins   map[string]*origin
	errors    map[string]*errorTable // By queue.
	epoch     int                    // Counts the times that a site went down or came back.
}

type site struct {
	Site
	state   trace.Service
	setup   opt.Int
	stretch float64 // Computing time over CPU time.
	delays  []int64
	maxTime int64
	oneUp   room // The size of some host that is up, which answers most questions of fit.
	errors  *errorTable
	storage
	linksIn      []*Link // By sending site.
	shapes       []*shape
	queue        []*job
	isCalibrated bool
	isChanged    bool
}

func newTopology(machine *cluster.Machine, remarks *remark.Log) (*topology, error) {
	t := &topology{byName: map[string]*site{}, hosts: map[string]*host{}, datasets: map[string]*dataset{},
		origins: map[string]*origin{}, errors: map[string]*errorTable{}, epoch: 1}
	if len(machine.Sites) > maxSites {
		return nil, fmt.Errorf("the grid has %d sites, more than the limit of %d", len(machine.Sites), maxSites)
	}
	nodes, err := machine.Inventory()
	if err != nil {
		return nil, err
	}
	t.inventory = nodes
	for i := range machine.Sites {
		if err := t.addSite(&machine.Sites[i]); err != nil {
			return nil, fmt.Errorf("site %s: %w", machine.Sites[i].Name, err)
		}
	}
	remarks.Count(int64(len(nodes.Hosts)-len(t.hosts)), "node", "unused, because no site lists them")
	t.links = make([]*link, len(t.sites)*len(t.sites))
	for _, s := range t.sites {
		s.linksIn = make([]*Link, len(t.sites))
	}
	for _, record := range machine.Links {
		if err := t.addLink(record); err != nil {
			return nil, fmt.Errorf("link from %s to %s: %w", record.From, record.To, err)
		}
	}
	if err := t.addDatasets(machine.Datasets, remarks); err != nil {
		return nil, err
	}
	for _, record := range machine.ErrorTables {
		if err := t.addErrors(record, remarks); err != nil {
			return nil, fmt.Errorf("error_table of %s: %w", record.Queue, err)
		}
	}
	return t, nil
}

func (t *topology) addSite(record *cluster.Site) error {
	switch {
	case record.Name == "":
		return errors.New("name is missing")
	case record.Speed.Or(1) <= 0:
		return errors.New("speed must be above 0")
	case record.Idle.Or(0) < minIdle:
		return fmt.Errorf("idle cannot be below %v", minIdle)
	case slices.ContainsFunc(record.QueueDelay, func(delay int64) bool { return delay < 0 || delay > units.Unlimited }):
		return errors.New("queue_delay must hold spans from 0 to a century")
	case record.Storage.Or(0) < 0:
		return errors.New("storage cannot be negative")
	}
	s := &site{Site: Site{Name: record.Name, Number: len(t.sites), Up: true}, state: trace.Up,
		setup: record.Setup, stretch: 1 + record.Idle.Or(0), delays: record.QueueDelay, maxTime: record.MaxTime.Or(unlimited)}
	s.isCalibrated = record.Idle.IsSet() || record.Setup.IsSet() || len(record.QueueDelay) > 0
	s.capacity = int64(min(record.Storage.Or(unlimited), unlimited))
	s.showStorage()
	t.sites = append(t.sites, s)
	for i, name := range append([]string{record.Name}, record.Queues...) {
		if other := t.byName[name]; other != nil && (other != s || i == 0) {
			return fmt.Errorf("the name %s is taken by site %s", name, other.Name)
		}
		t.byName[name] = s
	}
	hosts, err := t.addHosts(s, record)
	if err != nil {
		return err
	}
	for _, class := range record.Classes {
		if err := t.applyClass(s, class); err != nil {
			return err
		}
	}
	s.arrange(hosts)
	return nil
}

func (t *topology) addHosts(s *site, record *cluster.Site) ([]host, error) {
	names, err := hostlist.Expand(record.Nodes)
	if err != nil {
		return nil, err
	}
	hosts := make([]host, len(names))
	for i, name := range names {
		number, known := t.inventory.Number(name)
		if !known {
			return nil, fmt.Errorf("no node record defines %s", name)
		}
		if other := t.hosts[name]; other != nil {
			return nil, fmt.Errorf("node %s is already in site %s", name, other.site.Name)
		}
		node := t.inventory.Hosts[number]
		size := room{node.UsableCPUs(), node.UsableMemory().Or(unlimited)}
		hosts[i] = host{name: name, site: s, shape: s.shapeOf(size), free: size, speed: record.Speed.Or(1),
			state: cmp.Or(trace.Service(node.State), trace.Up)}
		t.hosts[name] = &hosts[i]
	}
	return hosts, nil
}

func (t *topology) applyClass(s *site, class cluster.HostClass) error {
	if min(class.Speed.Or(1), class.ReadRate.Or(1), class.WriteRate.Or(1)) <= 0 {
		return errors.New("a class's speed and rates must be above 0")
	}
	names, err := hostlist.Expand(class.Nodes)
	for _, name := range names {
		h := t.hosts[name]
		if h == nil || h.site != s {
			return fmt.Errorf("a class lists %s, which is not one of the site's nodes", name)
		}
		h.speed *= class.Speed.Or(1)
		h.readRate, h.writeRate = class.ReadRate.Or(h.readRate), class.WriteRate.Or(h.writeRate)
	}
	return err
}

func (t *topology) addLink(record cluster.Link) error {
	from, errFrom := t.site(record.From)
	to, errTo := t.site(record.To)
	switch err := cmp.Or(errFrom, errTo); {
	case err != nil:
		return err
	case from == to:
		return errors.New("a link joins two different sites")
	case record.Bandwidth <= 0 || record.Latency < 0:
		return errors.New("bandwidth must be above 0, and latency cannot be negative")
	case t.link(from, to) != nil && t.link(from, to).from == from:
		return errors.New("it is defined twice")
	}
	l := &link{Link: Link{Bandwidth: record.Bandwidth}, from: from, to: to, latency: record.Latency}
	if closeness, given := record.Closeness.Get(); given {
		l.Closeness = opt.Of(min(closeness, worstCloseness))
	}
	t.join(from, to, l)
	if t.link(to, from) == nil {
		t.join(to, from, l)
	}
	return nil
}

func (t *topology) join(from, to *site, l *link) {
	t.links[from.Number*len(t.sites)+to.Number], to.linksIn[from.Number] = l, &l.Link
}

// link returns what carries data from one site to another, or nil.
func (t *topology) link(from, to *site) *link { return t.links[from.Number*len(t.sites)+to.Number] }

// site finds a site by its name or a queue's.
func (t *topology) site(name string) (*site, error) {
	if s := t.byName[name]; s != nil {
		return s, nil
	}
	names := make([]string, len(t.sites))
	for i, s := range t.sites {
		names[i] = s.Name
	}
	return nil, fmt.Errorf("the grid has no site %.80q%s", name, remark.Suggest(name, names))
}
