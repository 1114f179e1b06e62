package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
)

type siteCommand struct{ dbCommand }

func (*siteCommand) Help() string {
	return `It takes the first of these: the database that --dsn, TRACEBUILD_DSN or a readable slurmdbd.conf names; sacct, where there is a slurm.conf; the demo. A source that fails is an error.

Examples:

  tracebuild | simrun | tracestat
  tracebuild --start now-90days -o quarter.jsonl`
}

func (c *siteCommand) Run(env *cli.Env) error {
	address, err := c.namedAddress()
	switch {
	case err == nil:
		return c.read(env, address)
	case !errors.Is(err, errNoDatabase):
		return err
	}
	if _, _, err := window(c.Start, c.End); err != nil {
		return err
	}
	slurmConf, located := slurmconf.Locate()
	if _, err := os.Stat(slurmConf); located && err != nil {
		return fmt.Errorf("the site's configuration cannot be read: %w", err)
	}
	// SLURM_CONF_SERVER is how a configless node without a cache finds its controller.
	if located || c.Conf != "" || os.Getenv("SLURM_CONF_SERVER") != "" {
		env.Remarks.Sayf("neither TRACEBUILD_DSN nor a readable slurmdbd.conf names a database, so asking sacct")
		return (&sacctCommand{Output: c.Output, Start: c.Start, End: c.End, Cluster: c.Cluster, Conf: c.Conf}).Run(env)
	}
	if _, statErr := os.Stat(c.slurmdbdConf()); statErr == nil {
		return err
	}
	if c.Start.IsSet() || c.End.IsSet() || c.Cluster != "" {
		env.Remarks.Sayf("no Slurm is configured here, so --start, --end and --cluster have nothing to pick from")
	}
	return (&demoCommand{Output: c.Output}).Run(env)
}
