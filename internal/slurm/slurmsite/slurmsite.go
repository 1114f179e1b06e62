// Package slurmsite asks Slurm's clients about the local site: its accounts, its version and what it hides.
package slurmsite

import (
	"context"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/client"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// AddAccounting adds the QOS and the named cluster's associations to a machine, from sacctmgr.
// After a failure the machine is as it was.
func AddAccounting(ctx context.Context, machine *cluster.Machine, name string, remarks *remark.Log) error {
	grown := machine.Clone()
	for _, queries := range [][][]string{client.QOSQueries(), client.AssociationQueries(name)} {
		table, err := firstAnswer(ctx, queries)
		if err != nil {
			return err
		}
		if err := slurmconf.ReadAccounting(grown, strings.NewReader(table), "sacctmgr show "+queries[0][3], remarks); err != nil {
			return err
		}
	}
	*machine = *grown
	return nil
}

func firstAnswer(ctx context.Context, queries [][]string) (text string, err error) {
	for _, query := range queries {
		text, err = client.Output(ctx, query...)
		if err == nil {
			break
		}
	}
	return text, err
}

var release = regexp.MustCompile(`\b[0-9]{2}\.[0-9]{2}\b`)

// Version returns the release of the clients, such as 22.05, or "" if they do not tell.
func Version(ctx context.Context) string {
	text, _ := client.Output(ctx, "sacct", "--version") // The query proper reports a client that fails.
	return release.FindString(text)
}

var hiddenJobs = regexp.MustCompile(`(?mi)^\s*PrivateData\s*=.*\bjobs?\b`)

// HidesJobs reports whether the site's PrivateData shows ordinary users only their own jobs.
func HidesJobs(ctx context.Context) bool {
	// Then nothing is known.
	text, _ := firstAnswer(ctx, [][]string{{"sacctmgr", "show", "config"}, {"scontrol", "show", "config"}})
	return hiddenJobs.MatchString(text)
}
