package trace

import (
	"cmp"
	"errors"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// JobUpdate changes a job after its submission, as scontrol hold, release and update do.
// The job's own record keeps what was submitted. What is absent stays as it is.
type JobUpdate struct {
	Time      int64   `json:"time" unit:"time"`
	Job       int64   `json:"job"` // The id of one job record.
	Held      *bool   `json:"held"`
	TimeLimit opt.Int `json:"time_limit" unit:"span"`
	Nice      opt.Int `json:"nice" unit:"signed"`
	Partition string  `json:"partition"`
	QOS       string  `json:"qos"`
	Extra     opt.Extra
}

// RecordType returns "job_update".
func (*JobUpdate) RecordType() string { return "job_update" }

// At returns the update's time.
func (u *JobUpdate) At() int64 { return u.Time }

// ApplyTo changes a job's request. As in Slurm, a release also drops a priority that was fixed.
func (u *JobUpdate) ApplyTo(job *Job) {
	if u.Held != nil {
		job.Held = *u.Held
		if !job.Held {
			job.FixedPriority = opt.Int{}
		}
	}
	job.TimeLimit = cmp.Or(u.TimeLimit, job.TimeLimit)
	job.Nice = cmp.Or(u.Nice, job.Nice)
	job.Partition = cmp.Or(u.Partition, job.Partition)
	job.QOS = cmp.Or(u.QOS, job.QOS)
}

func (u *JobUpdate) check() error {
	if u.Held == nil && !u.TimeLimit.IsSet() && !u.Nice.IsSet() && u.Partition == "" && u.QOS == "" && len(u.Extra) == 0 {
		return errors.New("a job_update needs held, time_limit, nice, partition or qos")
	}
	return nil
}

// ConfigChange changes settings, partitions, QOS or associations from a time on,
// as scontrol reconfigure and sacctmgr do. The machine's records keep what held at first.
type ConfigChange struct {
	Time  int64    `json:"time" unit:"time"`
	Set   []string `json:"set"` // Assignments as simrun --set takes them, such as Account.phys.Fairshare=5.
	Extra opt.Extra
}

// RecordType returns "config_change".
func (*ConfigChange) RecordType() string { return "config_change" }

// At returns the change's time.
func (c *ConfigChange) At() int64 { return c.Time }

func (c *ConfigChange) check() error {
	if len(c.Set) == 0 {
		return errors.New(`set is missing; give a list such as ["PriorityWeightAge=1000"]`)
	}
	return nil
}
