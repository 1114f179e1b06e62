package lab

import (
	"context"
	"errors"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Reconfigure has the running Slurm take up other settings, partitions, QOS and associations.
// The nodes must be the same. No other method may run meanwhile.
func (l *Lab) Reconfigure(ctx context.Context, machine *cluster.Machine) error {
	options := l.options
	options.Machine = machine
	next, err := configure(options)
	if err != nil {
		return err
	}
	if l.options.KeepLogs != "" {
		if err := l.keepConfiguration(); err != nil {
			return err
		}
	}
	l.reconfigured = true
	if err := l.sacctmgr(ctx, slurmconf.SacctmgrChanges(l.setup.machine, next.machine)); err != nil {
		return err
	}
	same := next.files[confFile] == l.setup.files[confFile]
	l.setup = next
	if same {
		return nil
	}
	if err := l.box.WriteFile(confFile, []byte(next.files[confFile]), 0o644); err != nil {
		return err
	}
	if err := l.dropUnknownKeys(ctx, next); err != nil {
		return err
	}
	_, err = l.Output(ctx, Command{Args: []string{"scontrol", "reconfigure"}, RealClock: true})
	return err
}

func (l *Lab) sacctmgr(ctx context.Context, commands [][]string) error {
	for _, args := range commands {
		_, err := l.Output(ctx, Command{Args: append([]string{"sacctmgr", "-i"}, args...), RealClock: true})
		failure, ran := errors.AsType[*Failure](err)
		wasSoAlready := ran && strings.Contains(failure.Said, "Nothing")
		if err != nil && !wasSoAlready {
			return err
		}
	}
	return nil
}
