package history

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/trace"
)

var states = []struct {
	state trace.State
	also  string
}{
	{trace.Completed, "CD COMPLETE DONE SUCCESS SUCCEEDED FINISHED COMPLETING CG"},
	{trace.Cancelled, "CA CANCELED KILLED ABORTED"},
	{trace.Failed, "F FAIL ERROR EXIT"}, {trace.Timeout, "TO"}, {trace.Running, "R"}, {trace.Pending, "PD QUEUED"},
	{trace.NodeFail, "NF"}, {trace.OutOfMemory, "OOM"}, {trace.Requeued, "RQ"}, {trace.Preempted, "PR"}, {trace.Suspended, "S"},
	{trace.BootFail, "BF"}, {trace.Deadline, "DL"}, {trace.Resizing, "RS"}, {trace.Revoked, "RV"}, {trace.Rejected, ""},
}

// ParseState reads a state's name or code, as in CANCELLED by 1001, OUT_OF_ME+ or CD.
func ParseState(cell string) (trace.State, error) {
	for _, known := range states {
		if rest, named := strings.CutPrefix(cell, string(known.state)); named && (rest == "" || strings.HasPrefix(rest, " by ")) {
			return known.state, nil
		}
	}
	word, _, _ := strings.Cut(strings.ToUpper(strings.Join(strings.Fields(cell), " ")), " B")
	word, cut := strings.CutSuffix(strings.ReplaceAll(word, " ", "_"), "+")
	word = strings.TrimSuffix(word, "_")
	for _, known := range states {
		name := string(known.state)
		isCutName := cut && len(word) > 2 && strings.HasPrefix(name, word)
		isCode := word != "" && strings.Contains(" "+known.also+" ", " "+word+" ")
		if word == name || isCutName || isCode {
			return known.state, nil
		}
	}
	return "", fmt.Errorf("%.40q is not a job state", cell)
}
