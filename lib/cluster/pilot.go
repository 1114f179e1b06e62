package cluster

// Codes of the PanDA pilot's errors that a simulation raises by itself.
const (
	PilotStageInFailed  = 1099
	PilotStageOutFailed = 1137
	PilotTimeLimit      = 1213
)

// PilotError is what one of the PanDA pilot's error codes stands for.
type PilotError struct {
	Phase   Phase
	Meaning string
}

var pilotErrors = map[int64]PilotError{
	1098:                {StageIn, "no local space"},
	PilotStageInFailed:  {StageIn, "stage-in failed"},
	1110:                {StageIn, "setup failed"},
	1151:                {StageIn, "stage-in timed out"},
	1150:                {Compute, "payload looped"},
	1201:                {Compute, "killed by SIGTERM"},
	1212:                {Compute, "payload out of memory"},
	PilotTimeLimit:      {Compute, "time limit reached"},
	1235:                {Compute, "memory limit exceeded"},
	1305:                {Compute, "payload failed"},
	PilotStageOutFailed: {StageOut, "stage-out failed"},
	1152:                {StageOut, "stage-out timed out"},
	1165:                {StageOut, "output missing"},
}

// PilotErrorOf explains a code. An unknown one has no meaning, and arises while the job computes.
func PilotErrorOf(code int64) PilotError {
	if known, found := pilotErrors[code]; found {
		return known
	}
	return PilotError{Phase: Compute}
}
