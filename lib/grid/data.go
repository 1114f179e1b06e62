package grid

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// maxBytes bounds a dataset and a job's input, so that sums stay exact.
const maxBytes = 1 << 53

var errTooManyBytes = errors.New("it is larger than the limit of 9 PB")

// origin is a set of sites that hold some data for good. Data without one is at hand everywhere.
type origin struct {
	sites  []*site
	routes []*Link // By receiving site: the fastest link from a holder that is not down.
	epoch  int     // In which the routes were found.
}

func (o *origin) holds(s *site) bool { return o == nil || slices.Contains(o.sites, s) }

// dataset is some files of one size. One without a name is a job's own input.
type dataset struct {
	name   string
	count  int64
	bytes  int64 // Of each file.
	origin *origin
	files  []file // Made at the first use.
}

// file is kept small, because there are millions.
type file struct {
	*dataset
	index, uses int32
	copies      []siteCopy
}

// siteCopy repeats a temporary copy's site, which is searched for far more often than the rest.
type siteCopy struct {
	site    *site
	replica *replica
}

func (f *file) replicaAt(s *site) *replica {
	for _, c := range f.copies {
		if c.site == s {
			return c.replica
		}
	}
	return nil
}

func (f *file) view() File { return File{f.name, int64(f.index), f.bytes, int64(f.uses)} }

func (t *topology) addDatasets(records []cluster.Dataset, remarks *remark.Log) error {
	var files int64
	for _, record := range records {
		files += record.Files.Or(1)
		if files > maxFiles {
			return fmt.Errorf("the datasets have more than the limit of %d files", maxFiles)
		}
		if err := t.addDataset(record); err != nil {
			return fmt.Errorf("dataset %s: %w", record.Name, err)
		}
	}
	for _, s := range t.sites {
		s.showStorage()
		if s.stored > s.capacity {
			remarks.Count(1, "site", "full from the start, because its replicas exceed its storage")
		}
	}
	return nil
}

func (t *topology) addDataset(record cluster.Dataset) error {
	d := &dataset{name: record.Name, count: record.Files.Or(1), bytes: record.FileBytes}
	switch {
	case d.name == "":
		return errors.New("name is missing")
	case t.datasets[d.name] != nil:
		return errors.New("it is defined twice")
	case d.bytes > maxBytes/max(d.count, 1):
		return errTooManyBytes
	}
	var holders []*site
	for _, name := range record.Replicas {
		s, err := t.site(name)
		if err != nil {
			return err
		}
		if !slices.Contains(holders, s) {
			holders = append(holders, s)
			s.stored = min(s.stored+d.count*d.bytes, unlimited)
		}
	}
	d.origin, t.datasets[d.name] = t.originOf(holders), d
	return nil
}

// originOf shares one origin, and so its routes, among all data with the same holders.
func (t *topology) originOf(holders []*site) *origin {
	if len(holders) == 0 {
		return nil
	}
	slices.SortFunc(holders, func(a, b *site) int { return a.Number - b.Number })
	var key []byte
	for _, s := range holders {
		key = binary.AppendUvarint(key, uint64(s.Number))
	}
	if t.origins[string(key)] == nil {
		t.origins[string(key)] = &origin{sites: holders}
	}
	return t.origins[string(key)]
}

// heldThere is the route to a site that needs none.
var heldThere = new(Link)

// routes returns, for each site, the fastest link by which it can get an origin's data now.
func (t *topology) routes(o *origin) []*Link {
	if o.epoch == t.epoch {
		return o.routes
	}
	o.routes = append(o.routes[:0], make([]*Link, len(t.sites))...)
	o.epoch = t.epoch
	for _, from := range o.sites {
		if from.state == trace.Down {
			continue
		}
		for i, l := range t.links[from.Number*len(t.sites):][:len(t.sites)] {
			if l != nil && (o.routes[i] == nil || l.Bandwidth > o.routes[i].Bandwidth) {
				o.routes[i] = &l.Link
			}
		}
	}
	for _, holder := range o.sites {
		o.routes[holder.Number] = heldThere
	}
	return o.routes
}

// sourceOf returns the holder of a file whose link would give a new transfer the largest share, or nil.
func (t *topology) sourceOf(f *file, to *site) (best *site) {
	var bestShare float64
	share := func(from *site) float64 {
		l := t.link(from, to)
		if l == nil || from.state == trace.Down {
			return 0
		}
		return l.Bandwidth / float64(l.Transfers+1)
	}
	for _, from := range f.origin.sites {
		if offered := share(from); offered > bestShare {
			best, bestShare = from, offered
		}
	}
	for _, c := range f.copies {
		if offered := share(c.site); offered > bestShare && c.replica.arriving == nil {
			best, bestShare = c.site, offered
		}
	}
	return best
}

// filesOf returns the files that an input names.
func (t *topology) filesOf(input trace.Input) ([]file, error) {
	d := t.datasets[input.Dataset]
	if d == nil {
		return nil, fmt.Errorf("no dataset record defines %.80q", input.Dataset)
	}
	end := input.First + input.Files.Or(max(d.count-input.First, 0))
	if end > d.count {
		return nil, fmt.Errorf("dataset %s has only %s", d.name, remark.Plural(d.count, "file"))
	}
	if d.files == nil {
		d.files = make([]file, d.count)
		for i := range d.files {
			d.files[i] = file{dataset: d, index: int32(i)}
		}
	}
	return d.files[input.First:end], nil
}
