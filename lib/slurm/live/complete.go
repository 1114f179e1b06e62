package live

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/units"
)

// complete makes one consistent cluster of answers that came at different moments and may have gaps.
func (s *Snapshot) complete() error {
	c := s.cluster
	if err := c.Settle(); err != nil {
		return err
	}
	keepPlaces(c.Jobs)
	slices.SortStableFunc(c.Jobs, func(a, b *output.Job) int {
		return cmp.Or(cmp.Compare(a.Submit, b.Submit), cmp.Compare(a.ArrayID.Or(a.ID), b.ArrayID.Or(b.ID)),
			cmp.Compare(a.ArrayTask.Or(0), b.ArrayTask.Or(0)))
	})
	if err := s.dropUnlistedNodes(); err != nil {
		return err
	}
	s.completePartitions()
	s.completeAccounting()
	s.completeLicenses()
	s.sayGaps()
	return nil
}

// keepPlaces moves a requeued job's submission back, to before the jobs that priority/basic still ranks behind it.
// Slurm shows the requeue as its submission, but before 24.05 lets it keep its place.
func keepPlaces(jobs []*output.Job) {
	const leastBasic = 1 << 31 // That plugin counts down from near the top of 32 bits.
	rank := func(job *output.Job) int64 { return job.Priority.Or(0) + job.Nice.Or(0) }
	ranked := slices.DeleteFunc(slices.Clone(jobs), func(job *output.Job) bool { return job.Priority.Or(0) < leastBasic })
	slices.SortStableFunc(ranked, func(a, b *output.Job) int { return cmp.Compare(rank(a), rank(b)) })
	earliest := int64(units.MaxTime)
	for _, job := range ranked {
		earliest = min(earliest, job.Submit)
		if job.Restarts.IsSet() {
			job.Submit = earliest
		}
	}
}

// dropUnlistedNodes takes the nodes that were not listed, such as FUTURE ones, out of partitions and reservations.
func (s *Snapshot) dropUnlistedNodes() error {
	c := s.cluster
	if len(c.Hosts) == 0 {
		return nil
	}
	listed, unlisted := map[string]bool{}, map[string]bool{}
	for _, host := range c.Hosts {
		listed[host.Name] = true
	}
	var lists []*string
	for i := range c.Partitions {
		lists = append(lists, &c.Partitions[i].Nodes)
	}
	for i := range c.Reservations {
		lists = append(lists, &c.Reservations[i].Nodes)
	}
	for _, list := range slices.DeleteFunc(lists, func(list *string) bool { return cluster.IsAll(*list) }) {
		nodes, err := hostlist.Expand(*list)
		if err != nil {
			return fmt.Errorf("the nodes of a partition or reservation: %w", err)
		}
		*list = hostlist.Compress(slices.DeleteFunc(nodes, func(node string) bool {
			if !listed[node] {
				unlisted[node] = true
			}
			return !listed[node]
		}))
	}
	s.remarks.Count(int64(len(unlisted)), "node", "in a partition or reservation but not in the list of nodes; left out")
	return nil
}

// completePartitions adds those that nodes or queued jobs name but that were not listed.
func (s *Snapshot) completePartitions() {
	c := s.cluster
	if len(c.Hosts) == 0 && len(c.Partitions) == 0 {
		return
	}
	members := map[string][]string{}
	for _, job := range c.Jobs {
		if job.IsActive() {
			for _, name := range cluster.SplitWords(job.Partition) {
				members[name] = nil
			}
		}
	}
	for _, host := range c.Hosts {
		for _, name := range host.Partitions {
			members[name] = append(members[name], host.Name)
		}
	}
	for _, partition := range c.Partitions {
		delete(members, partition.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		c.Add(&cluster.Partition{Name: name, Nodes: cmp.Or(hostlist.Compress(members[name]), cluster.AllNodes)})
		if members[name] == nil {
			s.remarks.Sayf("partition %s could not be read; taken to hold every node, with no limits", name)
		} else {
			s.remarks.Count(1, "partition", "known only from their nodes, so without limits or priority")
		}
	}
}

// completeAccounting adds the QOS and associations that queued jobs use but the user may not see.
// Slurm accepted those jobs, so a simulation must.
func (s *Snapshot) completeAccounting() {
	c := s.cluster
	if !c.Has(output.Config) && len(c.Associations) == 0 && len(c.QOS) == 0 {
		return
	}
	for _, job := range c.Jobs {
		if !job.IsActive() {
			continue
		}
		for _, name := range cluster.SplitWords(job.QOS) {
			if !slices.ContainsFunc(c.QOS, func(qos cluster.QOS) bool { return qos.Name == name }) {
				c.Add(&cluster.QOS{Name: name})
				s.remarks.Sayf("QOS %s could not be read; taken to have no priority or limits", name)
			}
		}
		if job.Account != "" && c.Enrol(job.Account, job.User, job.Partition) {
			s.remarks.Count(1, "association", "could not be read; taken to have one share, no usage and no limits")
		}
	}
	c.AllowUnknownQOS()
}

// completeLicenses adds those that queued jobs use but that were not listed.
func (s *Snapshot) completeLicenses() {
	settings := s.cluster.Settings
	if settings == nil {
		return
	}
	const ample = 1 << 30
	licenses, _ := cluster.ParseResources(settings.Licenses) // They were checked as they were read.
	for _, job := range s.cluster.Jobs {
		// A simulation reports a list that it cannot read.
		wanted, _ := cluster.ParseResources(strings.ReplaceAll(job.Licenses, "|", ","))
		for _, license := range wanted {
			if job.IsActive() && !slices.ContainsFunc(licenses,
				func(known cluster.Resource) bool { return known.Name == license.Name }) {
				licenses = append(licenses, cluster.Resource{Name: license.Name, Count: ample})
				settings.Licenses = cluster.FormatResources(licenses)
				s.remarks.Sayf("license %s could not be read; taken to be never short", license.Name)
			}
		}
	}
}

func (s *Snapshot) sayGaps() {
	c := s.cluster
	var missing []string
	for _, subject := range []output.Subject{output.Jobs, output.Nodes, output.Reservations} {
		if !c.Has(subject) {
			missing = append(missing, string(subject))
		}
	}
	if len(missing) > 0 {
		s.remarks.Sayf("there is no list of the %s, so the trace has none", strings.Join(missing, " or "))
	}
	if !c.Has(output.Config) {
		s.remarks.Sayf("the scheduler's settings are not known, so the usual ones apply; give simrun the site's slurm.conf with --conf")
	}
	if hidden := slices.DeleteFunc([]string{"jobs", "nodes", "partitions", "reservations", "usage", "users", "accounts"},
		func(kind string) bool { return !c.PrivateData.Has(kind) }); len(hidden) > 0 {
		s.remarks.Sayf("PrivateData hides other users' %s from all but operators; if you are not one, a forecast will be too early", remark.List(hidden))
	}
	s.sayUnexplainedCPUs()
}

// sayUnexplainedCPUs catches hidden jobs even where the settings cannot be read.
func (s *Snapshot) sayUnexplainedCPUs() {
	var busy, explained int64
	for _, host := range s.cluster.Hosts {
		busy += host.BusyCPUs
	}
	for _, job := range s.cluster.Jobs {
		if job.State.InProgress() {
			explained += job.CPUs()
		}
	}
	const churn = 10 // Jobs start and end between two calls, so allow one part in ten.
	if s.cluster.Has(output.Jobs) && busy-explained > busy/churn {
		s.remarks.Sayf("the nodes have %d CPUs allocated, but the jobs listed hold only %d: PrivateData may be hiding jobs",
			busy, explained)
	}
}
