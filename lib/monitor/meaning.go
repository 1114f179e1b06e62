package monitor

import (
	"cmp"
	"fmt"

	"github.com/jobtrace/jobtrace/internal/cluster/piloterror"
	"github.com/jobtrace/jobtrace/lib/trace"
)

var reasonMeanings = map[string]string{
	"Resources":                "queued for cores at a site",
	"QueueDelay":               "in a site's queue delay",
	"StorageFull":              "no room in storage",
	"SiteDown":                 "a site that it needs is out of service",
	"Unassigned":               "the broker has not chosen a site",
	"NoHostFits":               "no host is large enough",
	"SiteTimeLimit":            "its time limit is too long",
	"NoLink":                   "no link for its data",
	"JobHeldUser":              "held",
	"BeginTime":                "its begin time has not come",
	"Dependency":               "depends on another job",
	"DependencyNeverSatisfied": "the job that it depends on did not end as needed",
	"JobArrayTaskLimit":        "its array is at its limit",
}

var stateMeanings = map[trace.State]string{
	trace.Failed:    "ended with an error",
	trace.Timeout:   "reached its time limit",
	trace.NodeFail:  "its node or site went down",
	trace.Cancelled: "cancelled",
	trace.Preempted: "preempted by another job",
	trace.Rejected:  "can never run",
}

// meaningOfReason puts a reason in words, with the name that the trace gives it.
func meaningOfReason(reason string) string {
	if meaning := reasonMeanings[reason]; meaning != "" {
		return fmt.Sprintf("%s (%s)", meaning, reason)
	}
	return cmp.Or(reason, "not yet eligible")
}

// meaning puts a failure in words.
func (f failure) meaning() string {
	general := cmp.Or(stateMeanings[f.State], string(f.State))
	switch {
	case f.Code != 0:
		return cmp.Or(piloterror.Of(f.Code).Meaning, general)
	case f.Reason != "":
		return general + ": " + meaningOfReason(f.Reason)
	}
	return general
}
