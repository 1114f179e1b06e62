// Package acctdb reads a cluster's history from the MySQL or MariaDB database of slurmdbd,
// in any schema from Slurm 14.03 to 26.05. It only reads, and its memory does not grow with the jobs.
package acctdb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/history"
	"github.com/jobtrace/jobtrace/internal/trace/merge"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Options say what to read.
type Options struct {
	// Cluster is needed only where the database has several and Machine names none of them.
	Cluster string
	// The jobs that were in the system from Start to End are read. Without End it is the end of
	// the history; without Start, 30 days before that. Start 0 is the whole history.
	Start, End opt.Int
	// Machine is the site's configuration. Without it the nodes come from the database's inventory.
	Machine *cluster.Machine
	// MachineIsGuess lets Machine be set aside if it names another cluster.
	MachineIsGuess bool
	Remarks        *remark.Log
	Progress       func(rows, total int64) // May be nil.
}

// Read writes one sorted trace, from its header to its end. It writes nothing until
// the database has been read in full.
func Read(ctx context.Context, address Address, options Options, out trace.Sink) error {
	s, err := connect(ctx, address)
	if err != nil {
		return err
	}
	h := &reader{Options: options, session: s, records: merge.Merger{Remarks: options.Remarks, NamesOveruse: true}}
	defer h.jobs.Close()
	defer h.records.Close()
	err = h.fetch()
	s.close()
	if err != nil {
		return err
	}
	if err := h.assemble(); err != nil {
		return err
	}
	return h.records.Finish(out)
}

// reader is one import in progress.
type reader struct {
	Options
	*session
	version      string
	jobTable     table
	tres         tresNames
	window       window
	accounting   accounting
	inventory    inventory
	reservations reservations
	survey       survey
	usage        []cluster.Usage
	licenses     []cluster.Resource // Those that the database serves.
	knownTRES    history.Memo[history.Resources]
	jobs         history.Assembler
	records      merge.Merger
}

// fetch does all that needs the connection.
func (h *reader) fetch() (err error) {
	if err = h.chooseCluster(); err != nil {
		return err
	}
	if h.jobTable, err = h.clusterTable("job"); err != nil {
		return err
	}
	if !slices.Contains(h.jobTable.columns, "id_job") {
		return fmt.Errorf("the job table of %s is not in the schema of Slurm 14.03 or later", h.address)
	}
	if h.tres, err = h.readTRESNames(); err != nil {
		return err
	}
	for _, step := range []func() error{
		h.readInventory, h.findWindow, h.readQOS, h.readAssociations, h.readLicenses,
		h.readReservations, h.readJobs, h.readSteps, h.readUsage,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (h *reader) assemble() error {
	machine, err := h.buildMachine()
	if err != nil {
		return err
	}
	if err := h.writeNodeEvents(machine); err != nil {
		return err
	}
	site, err := history.NewSite(machine)
	if err != nil {
		return err
	}
	if err := site.WriteReservations(h.reservations.list, &h.records, h.Remarks); err != nil {
		return err
	}
	h.jobs.Site, h.jobs.Remarks = site, h.Remarks
	h.jobs.Complete, h.jobs.Wanted, h.jobs.Latest = true, h.window.overlaps, h.window.latest
	if err := h.jobs.Finish(&h.records); err != nil {
		return err
	}
	if len(machine.QOS) == 0 {
		machine.QOS = h.accounting.qosRecords()
	}
	if len(machine.Associations) == 0 {
		machine.Associations = h.accounting.associationRecords(h.Remarks)
	}
	machine.Usage = h.usage
	h.accounting.assigner.Keep(machine)
	head := trace.Trace{Header: h.window.header(h.Cluster), Machine: *machine}
	return head.WriteHead(&h.records)
}

func (h *reader) clusterTable(kind string) (table, error) {
	return h.table(h.Cluster + "_" + kind + "_table")
}

func (h *reader) chooseCluster() error {
	var clusters []string
	err := h.query("SHOW TABLES", func(c cells) error {
		if name, isJobs := strings.CutSuffix(c.text(), "_job_table"); isJobs {
			clusters = append(clusters, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	configured := ""
	if h.Machine != nil && h.Machine.Settings != nil {
		configured = h.Machine.Settings.ClusterName
	}
	wanted := cmp.Or(h.Cluster, configured)
	switch i := slices.IndexFunc(clusters, func(name string) bool { return strings.EqualFold(name, wanted) }); {
	case i >= 0:
		h.Cluster = clusters[i]
	case len(clusters) == 0:
		return fmt.Errorf("%s shows no CLUSTER_job_table: it is not slurmdbd's database, or it needs GRANT SELECT ON %s.* TO '%s'",
			h.address, h.address.databaseName(), h.address.user)
	case h.Cluster != "":
		return fmt.Errorf("%s has no cluster %s, only %s", h.address, h.Cluster, remark.List(clusters))
	case len(clusters) > 1:
		return fmt.Errorf("%s holds the clusters %s; choose one with --cluster", h.address, remark.List(clusters))
	default:
		h.Cluster = clusters[0]
	}
	if h.MachineIsGuess && configured != "" && !strings.EqualFold(configured, h.Cluster) {
		h.Remarks.Sayf("the slurm.conf here is of the cluster %s, not %s, so it is not used", configured, h.Cluster)
		h.Machine = nil
	}
	return h.readVersion()
}

// releases are Slurm's, by the number of their protocol.
var releases = []string{
	27: "14.03", "14.11", "15.08", "16.05", "17.02", "17.11", "18.08", "19.05", "20.02", "20.11",
	"21.08", "22.05", "23.02", "23.11", "24.05", "24.11", "25.05", "25.11", "26.05",
}

func (h *reader) readVersion() error {
	t, err := h.table("cluster_table")
	if err != nil {
		return err
	}
	return h.scan(t, []string{"name", "rpc_version"}, "", func(c cells) error {
		if name, protocol := c.text(), c.number()>>8; name == h.Cluster && protocol >= 0 && protocol < int64(len(releases)) {
			h.version = releases[protocol]
		}
		return nil
	})
}
