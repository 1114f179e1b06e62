package replay

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	// poolNodes is how many nodes at most stand for a flat machine. Backfill plans whole nodes, so more is finer.
	poolNodes      = 64
	maxCPUsPerNode = 4096
	defaultAccount = "default"
)

// machineFor returns the machine on which Slurm can run a trace's jobs.
func machineFor(given *cluster.Machine, s survey, options Options) (*cluster.Machine, error) {
	m := given.Clone()
	m.Settings = cmp.Or(m.Settings, new(cluster.Settings))
	if m.Settings.TopologyPlugin == "topology/torus" {
		return nil, errors.New("topology/torus exists only in the native engine")
	}
	if m.Pool != nil {
		if err := spreadPool(m, options.Remarks); err != nil {
			return nil, err
		}
	}
	// A site's own slurm.conf means what the installed Slurm takes it to; a trace means what its own version did.
	if options.Conf == "" {
		effective := m.Settings.Effective("")
		m.Settings.SelectType, m.Settings.PriorityType = effective.SelectType, effective.PriorityType
	}
	enforced := m.Settings.AccountingStorageEnforce
	if len(m.Associations) == 0 || len(enforced) == 0 || enforced.Has("none") {
		addOwners(m, s)
	}
	return m, nil
}

// spreadPool turns a flat machine into nodes that are shared CPU by CPU.
func spreadPool(m *cluster.Machine, remarks *remark.Log) error {
	cpus := m.Pool.CPUs
	if cpus < 1 || cpus > lab.MaxNodes*maxCPUsPerNode {
		return fmt.Errorf("real Slurm can stand in for a flat machine of 1 to %d CPUs, not %d", lab.MaxNodes*maxCPUsPerNode, cpus)
	}
	size := min(ceil.Div(cpus, poolNodes), maxCPUsPerNode)
	m.Pool = nil
	m.Switches = nil
	m.Nodes = []cluster.Node{{Names: fmt.Sprintf("n[1-%d]", cpus/size), CPUs: size}}
	if rest := cpus % size; rest > 0 {
		m.Nodes = append(m.Nodes, cluster.Node{Names: fmt.Sprint("n", cpus/size+1), CPUs: rest})
	}
	for i := range m.Partitions {
		m.Partitions[i].Nodes, m.Partitions[i].SuspendTime = cluster.AllNodes, opt.Int{}
	}
	m.Settings.PowerSaving = cluster.PowerSaving{}
	m.Settings.SelectType = "select/cons_tres"
	m.Settings.SelectTypeParameters = cluster.Words{"CR_CPU"}
	m.Settings.TopologyPlugin = ""
	remarks.Sayf("Slurm needs nodes, so the flat machine is played as %s of up to %s",
		remark.Plural(ceil.Div(cpus, size), "node"), remark.Plural(size, "CPU"))
	return nil
}

// flatten takes from a request what a flat machine lacks: all hardware but CPUs. Any other field stays.
func flatten(job *trace.Job) {
	job.Tasks = opt.Of(job.RequestedCPUs())
	for _, count := range []*opt.Int{
		&job.Nodes, &job.MaxNodes, &job.CPUsPerTask, &job.TasksPerNode, &job.MinCPUs, &job.SocketsPerNode, &job.ThreadsPerCore,
		&job.MemPerNode, &job.MemPerCPU, &job.MemPerGPU, &job.GPUs, &job.GPUsPerTask, &job.GPUsPerSocket, &job.CPUsPerGPU,
		&job.Switches, &job.SwitchWait,
	} {
		*count = opt.Int{}
	}
	for _, text := range []*string{
		&job.Gres, &job.GresFlags, &job.Constraint, &job.Prefer, &job.RequiredNodes, &job.ExcludedNodes, &job.Reservation,
	} {
		*text = ""
	}
	job.Exclusive = false
	job.ExclusiveUser = false
	job.Oversubscribe = false
	job.Contiguous = false
	job.SpreadJob = false
}

// addOwners creates the accounts, users and QOS that jobs name and the machine lacks.
func addOwners(m *cluster.Machine, s survey) {
	known := map[owner]bool{{account: cluster.RootAccount}: true}
	for _, a := range m.Associations {
		known[owner{a.User, strings.ToLower(a.Account)}], known[owner{user: a.User}] = true, true
	}
	qos := slices.Sorted(maps.Keys(s.qos))
	for _, name := range qos {
		if m.FindQOS(name) == nil {
			m.QOS = append(m.QOS, cluster.QOS{Name: name})
		}
	}
	allowed := cluster.Words(slices.Clone(qos))
	if !allowed.Has(cluster.NormalQOS) {
		allowed = append(allowed, cluster.NormalQOS)
	}
	for _, o := range s.owners {
		if known[o] {
			continue
		}
		o.account = cmp.Or(o.account, defaultAccount)
		if account := (owner{account: o.account}); !known[account] {
			m.Associations = append(m.Associations, cluster.Association{Account: o.account})
			known[account] = true
		}
		if !known[o] {
			m.Associations = append(m.Associations, cluster.Association{
				Account: o.account, User: o.user, Default: !known[owner{user: o.user}], QOS: allowed,
			})
		}
		known[o], known[owner{user: o.user}] = true, true
	}
}

var luaSubmit = regexp.MustCompile(`(?im)^JobSubmitPlugins=.*\blua\b`)

// siteOf reads from a user's own configuration what a machine does not describe.
func siteOf(path string, m *cluster.Machine) (site lab.Site, err error) {
	if path == "" {
		return site, nil
	}
	if site.Settings, err = slurmconf.Unmodelled(path); err != nil {
		return site, err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return site, err
	}
	site.Files = map[string]string{}
	hasLua := strings.Contains(strings.ToLower(site.Settings), "lua")
	for _, entry := range entries {
		name := entry.Name()
		if hasLua && filepath.Ext(name) == ".lua" || len(m.Switches) == 0 && (name == "topology.conf" || name == "topology.yaml") {
			text, err := os.ReadFile(filepath.Join(path, name))
			if err != nil {
				return site, err
			}
			site.Files[name] = string(text)
		}
	}
	if _, found := site.Files["job_submit.lua"]; !found && luaSubmit.MatchString(site.Settings) {
		return site, fmt.Errorf("JobSubmitPlugins names lua, but there is no job_submit.lua in %s", path)
	}
	return site, nil
}
