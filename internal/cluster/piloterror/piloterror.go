// Package piloterror knows the error codes of PanDA's pilot.
package piloterror

import "github.com/jobtrace/jobtrace/lib/cluster"

// Codes of the PanDA pilot's errors that a simulation raises by itself.
const (
	StageInFailed  = 1099
	StageOutFailed = 1137
	TimeLimit      = 1213
)

// Error is what one of the PanDA pilot's error codes stands for.
type Error struct {
	Phase   cluster.Phase
	Meaning string
}

var pilotErrors = map[int64]Error{
	1098:           {cluster.StageIn, "no local space"},
	StageInFailed:  {cluster.StageIn, "stage-in failed"},
	1110:           {cluster.StageIn, "setup failed"},
	1151:           {cluster.StageIn, "stage-in timed out"},
	1150:           {cluster.Compute, "payload looped"},
	1201:           {cluster.Compute, "killed by SIGTERM"},
	1212:           {cluster.Compute, "payload out of memory"},
	TimeLimit:      {cluster.Compute, "time limit reached"},
	1235:           {cluster.Compute, "memory limit exceeded"},
	1305:           {cluster.Compute, "payload failed"},
	StageOutFailed: {cluster.StageOut, "stage-out failed"},
	1152:           {cluster.StageOut, "stage-out timed out"},
	1165:           {cluster.StageOut, "output missing"},
}

// Of explains a code. An unknown one has no meaning, and arises while the job computes.
func Of(code int64) Error {
	if known, found := pilotErrors[code]; found {
		return known
	}
	return Error{Phase: cluster.Compute}
}
