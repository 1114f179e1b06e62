// Package conf reads a site's Slurm configuration into a machine, and changes it one assignment at a time.
package conf

import (
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Load reads a slurm.conf with the gres.conf and topology.conf beside it, a file from sacctmgr,
// or a folder of any of these.
func Load(path string, remarks *remark.Log) (*cluster.Machine, error) {
	return slurmconf.Load(path, remarks)
}

// Set applies one assignment as simrun --set takes it, such as PriorityWeightAge=1000, Partition.batch.MaxTime=2-0
// or Nodes+=64. A key that is unknown, not modelled or of no effect on a schedule is an error.
func Set(m *cluster.Machine, assignment string) error {
	return slurmconf.Set(m, assignment)
}
