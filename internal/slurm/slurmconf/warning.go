package slurmconf

import (
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// Keep notes in the machine all that was not modelled, so that whoever simulates it later can be told.
func (a *Assigner) Keep(m *cluster.Machine) {
	if len(a.NotModelled) > 0 {
		m.Add(&cluster.Unmodelled{Settings: a.NotModelled})
	}
}

// WarnUnmodelled names the machine's settings that a simulation cannot follow.
func WarnUnmodelled(m *cluster.Machine, remarks *remark.Log) {
	if m.Unmodelled != nil {
		warnUnmodelled(m.Unmodelled.Settings, remarks)
	}
}

func warnUnmodelled(names []string, remarks *remark.Log) {
	if len(names) > 0 {
		remarks.Sayf("warning: these settings can affect a schedule but are not modelled: %s", strings.Join(names, ", "))
	}
}
