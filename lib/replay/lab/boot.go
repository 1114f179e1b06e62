package lab

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	_ "github.com/go-sql-driver/mysql" // Registers the driver.

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
)

const (
	databaseSocket = "/run/mysqld/mysqld.sock"
	databaseName   = "slurm_acct_db"
	// bootTimeout is how long, in real time, one step of the boot may take on a busy host.
	bootTimeout = 3 * time.Minute
)

// databaseOptions make a small server that never waits for a disk.
var databaseOptions = []string{
	"--no-defaults", "--datadir=/var/lib/mysql", "--innodb-log-file-size=8M", "--innodb-buffer-pool-size=64M",
	"--innodb-flush-log-at-trx-commit=0", "--innodb-use-native-aio=0", "--innodb-lock-wait-timeout=900",
}

// boot starts the accounting on the real clock, where it has all the time it needs, and then the scheduler.
func (l *Lab) boot(ctx context.Context, s *setup) error {
	steps := []func(context.Context, *setup) error{
		l.writeFiles, l.adaptToVersion, l.dropUnknownKeys, l.startDatabase, l.startAccounting, l.restoreUsage, l.startController, l.startNodes,
	}
	for _, step := range steps {
		if err := step(ctx, s); err != nil {
			if cause := l.Err(); cause != nil {
				return cause
			}
			return err
		}
	}
	return nil
}

func (l *Lab) writeFiles(_ context.Context, s *setup) error {
	errs := []error{l.createUsers()}
	for _, folder := range []string{logFolder, stateFolder, deviceFolder, path.Dir(databaseSocket), "/var/lib"} {
		errs = append(errs, l.box.Mkdir(folder, 0o755))
	}
	for name, text := range s.files {
		errs = append(errs, l.box.WriteFile(name, []byte(text), 0o644))
	}
	if hasEpilog(s.machine) {
		errs = append(errs, l.writeEpilog(s.machine))
	}
	if s.machine.SavesPower() {
		errs = append(errs, l.writePowerPrograms(s))
	}
	for _, device := range s.devices {
		errs = append(errs, l.box.Files.Symlink(os.DevNull, "."+device))
	}
	return errors.Join(append(errs, l.box.WriteFile(confFolder+"/slurmdbd.conf", []byte(slurmdbdConf), 0o600))...)
}

func (l *Lab) startDatabase(ctx context.Context, _ *setup) error {
	install := slices.Concat([]string{"mariadb-install-db"}, databaseOptions, []string{"--skip-test-db", "--force"})
	if _, err := l.Output(ctx, Command{Args: install, RealClock: true}); err != nil {
		return err
	}
	l.spawn("mariadbd", Command{RealClock: true, Args: slices.Concat([]string{"mariadbd"}, databaseOptions, []string{
		"--user=root", "--socket=" + databaseSocket, "--skip-networking", "--skip-grant-tables",
	})})
	return l.await(ctx, "mariadbd", func() bool {
		_, err := l.box.Files.Stat("." + databaseSocket)
		return err == nil
	})
}

func (l *Lab) startAccounting(ctx context.Context, s *setup) error {
	stop, err := l.startSlurmdbd(ctx)
	if err == nil && len(s.tres) > 0 {
		stop()
		err = l.declareTRES(ctx, s.tres)
		if err == nil {
			_, err = l.startSlurmdbd(ctx)
		}
	}
	if err != nil {
		return err
	}
	return l.sacctmgr(ctx, slices.Concat([][]string{{"add", "cluster", s.machine.Settings.ClusterName}}, slurmconf.SacctmgrCommands(s.machine)))
}

func (l *Lab) startSlurmdbd(ctx context.Context) (stop func(), err error) {
	stop = l.spawn("slurmdbd", Command{Args: []string{"slurmdbd", "-D"}, RealClock: true, Env: []string{"MYSQL_UNIX_PORT=" + databaseSocket}})
	return stop, l.await(ctx, "slurmdbd", func() bool { return l.listens(slurmdbdPort) })
}

// declareTRES does early what slurmctld would do, because limits that name a TRES must exist before it starts.
func (l *Lab) declareTRES(ctx context.Context, names []string) error {
	db, err := sql.Open("mysql", l.DSN())
	if err != nil {
		return err
	}
	for _, full := range names {
		if kind, name, named := strings.Cut(full, "/"); named && err == nil {
			_, err = db.ExecContext(ctx, "insert ignore into tres_table (creation_time, type, name) values (unix_timestamp(), ?, ?)", kind, name)
		}
	}
	return errors.Join(err, db.Close())
}

func (l *Lab) startController(ctx context.Context, _ *setup) error {
	if err := l.startClock(); err != nil {
		return err
	}
	l.spawn("slurmctld", Command{Args: []string{"slurmctld", "-D", "-c"}})
	return l.await(ctx, "slurmctld", func() bool { return l.listens(slurmctldPort) })
}

func (l *Lab) startNodes(ctx context.Context, s *setup) error {
	for _, host := range s.hosts {
		args := []string{"slurmd", "-D", "-N", host.Name}
		if s.machine.SavesPower() {
			args = []string{"sh", "-c", nodeWithSwitch, host.Name}
		}
		// Every job's launch probes the hardware, which a made-up topology makes quick.
		l.spawn("slurmd-"+host.Name, Command{
			Args: args, Env: []string{"HWLOC_PLUGINS_PATH=/none", "HWLOC_SYNTHETIC=pack:1 core:1 pu:1"},
		})
	}
	err := l.await(ctx, "slurmctld", func() bool {
		nodes, err := l.Admin(ctx, "scontrol", "--oneliner", "show", "nodes")
		return err == nil && !strings.Contains(nodes, "SlurmdStartTime=None") && !strings.Contains(nodes, "NOT_RESPONDING")
	})
	for _, node := range l.options.Machine.Nodes {
		if err == nil && node.State != "" {
			_, err = l.Admin(ctx, "scontrol", "update", "NodeName="+node.Names, "State="+node.State, "Reason=out of service")
		}
	}
	return err
}

// spawn starts a daemon, whose death fails the lab unless it was stopped.
func (l *Lab) spawn(name string, command Command) (stop func()) {
	ctx, cancel := context.WithCancel(l.alive)
	ended := make(chan struct{})
	l.daemons.Go(func() {
		defer close(ended)
		err := l.runLogged(ctx, name, command)
		if ctx.Err() == nil {
			l.fail(fmt.Errorf("%s has ended (%w): %s", name, cmp.Or(err, error(ExitError(0))), l.logTail(name)))
		}
	})
	return func() { cancel(); <-ended }
}

func (l *Lab) runLogged(ctx context.Context, name string, command Command) error {
	log, err := l.box.Files.OpenFile("."+outputFile(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	command.Stdout, command.Stderr = log, log
	return errors.Join(l.Run(ctx, command), log.Close())
}

func (l *Lab) await(ctx context.Context, daemon string, ready func() bool) error {
	began := time.Now()
	for !ready() {
		if time.Since(began) > bootTimeout {
			return fmt.Errorf("%s is not ready after %v: %s", daemon, bootTimeout, l.logTail(daemon))
		}
		if err := l.pause(ctx, 20*time.Millisecond+time.Since(began)/20); err != nil {
			return err
		}
	}
	return nil
}

// listens looks for a port in the lab's table of TCP sockets.
func (l *Lab) listens(port int) bool {
	table, _ := l.box.Files.ReadFile("proc/1/net/tcp") // If the lab is gone, nothing listens.
	return strings.Contains(string(table), fmt.Sprintf(":%04X 00000000:0000 0A", port))
}
