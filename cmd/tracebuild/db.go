package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jobtrace/jobtrace/cmd/internal/cli"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/slurm/acctdb"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

type dbCommand struct {
	cli.Output
	DSN     string       `name:"dsn" placeholder:"DSN" help:"The database, as USER@tcp(HOST:PORT)/DATABASE or USER@unix(SOCKET)/DATABASE. Default: TRACEBUILD_DSN, else slurmdbd.conf. ~/.my.cnf fills in what is left out."`
	Cluster string       `placeholder:"NAME" help:"The cluster, where there are several. Default: the one in slurm.conf."`
	Start   units.Moment `placeholder:"TIME" help:"A date, Unix seconds or now-30days; 0 is the whole history. Default: 30 days before the end."`
	End     units.Moment `placeholder:"TIME" help:"Leave out the jobs submitted from then on. Default: the end of the history."`
	Conf    string       `placeholder:"FILE|DIR" help:"The machine's slurm.conf, or its folder. Default: this site's, else the database's inventory."`
}

func (*dbCommand) Help() string {
	return `The database is only read. Jobs already waiting or running at --start are included, with the usage before it.

Examples:

  tracebuild db --start now-90days -o quarter.jsonl
  TRACEBUILD_DSN='reader@tcp(dbhost)/slurm_acct_db?tls=true' tracebuild db --cluster alpha --conf alpha/slurm.conf`
}

func (c *dbCommand) Run(env *cli.Env) error {
	address, err := c.namedAddress()
	if _, statErr := os.Stat(optionFile()); errors.Is(err, errNoDatabase) && statErr == nil {
		address, err = acctdb.Address{}, nil
	}
	if err != nil {
		return err
	}
	return c.read(env, address)
}

var errNoDatabase = errors.New("no database is named")

// namedAddress returns the database of --dsn, TRACEBUILD_DSN or slurmdbd.conf.
func (c *dbCommand) namedAddress() (acctdb.Address, error) {
	if dsn := cmp.Or(c.DSN, os.Getenv("TRACEBUILD_DSN")); dsn != "" {
		address, err := acctdb.ParseDSN(dsn)
		if err != nil {
			return address, cli.Usagef("%w", err)
		}
		return address, nil
	}
	address, err := acctdb.ReadSlurmdbdConf(c.slurmdbdConf())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		err = fmt.Errorf("%w (%w); set TRACEBUILD_DSN, give --dsn, write ~/.my.cnf or use `tracebuild sacct`", errNoDatabase, err)
	}
	return address, err
}

// slurmdbdConf returns the path of the one beside --conf if there is one, else of the site's.
func (c *dbCommand) slurmdbdConf() string {
	const name = "slurmdbd.conf"
	beside := filepath.Join(filepath.Dir(c.Conf), name)
	if info, err := os.Stat(c.Conf); err == nil && info.IsDir() {
		beside = filepath.Join(c.Conf, name)
	}
	if _, err := os.Stat(beside); err == nil && c.Conf != "" {
		return beside
	}
	if slurmConf, found := slurmconf.Locate(); found {
		return filepath.Join(filepath.Dir(slurmConf), name)
	}
	return filepath.Join("/etc/slurm", name)
}

func optionFile() string { return filepath.Join(os.Getenv("HOME"), ".my.cnf") }

func (c *dbCommand) read(env *cli.Env, address acctdb.Address) (err error) {
	options := acctdb.Options{Cluster: c.Cluster, Remarks: env.Remarks, Progress: env.Progress("job rows")}
	if options.Start, options.End, err = window(c.Start, c.End); err != nil {
		return err
	}
	address, err = address.WithOptionFile(optionFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		env.Remarks.Sayf("not using ~/.my.cnf: %v", err)
	}
	path := c.Conf
	if located, found := slurmconf.Locate(); path == "" && found {
		if _, err := os.Stat(located); err == nil {
			path, options.MachineIsGuess = located, true
		}
	}
	if path != "" {
		if options.Machine, err = slurmconf.Load(path, env.Remarks); err != nil {
			return err
		}
	}
	return c.WriteTrace(env, func(out *trace.Writer) error {
		return acctdb.Read(context.Background(), address, options, out)
	})
}
