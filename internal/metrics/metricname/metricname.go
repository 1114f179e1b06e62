// Package metricname names the rows of the table of metrics that other code asks for.
package metricname

// The names of the metrics that other code asks for.
const (
	MeanWait     = "wait.mean"
	P90Wait      = "wait.p90"
	BaselineWait = "baseline_jobs_wait.mean"
	Turnaround   = "turnaround.mean"
	BytesMoved   = "bytes_moved"
	Utilization  = "utilization"
	OfferedLoad  = "offered_load"
	Completed    = "completed"
	Killed       = "killed"
	NeverRan     = "never_ran"
	Preempted    = "preempted"
	Nodes        = "nodes"
	CPUs         = "cpus"
	EnergyUsed   = "energy"
)
