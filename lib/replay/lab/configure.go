package lab

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

const (
	hostname      = "slurm-lab"
	confFolder    = "/etc/slurm"
	confFile      = confFolder + "/slurm.conf"
	stateFolder   = "/var/spool/slurm/state"
	deviceFolder  = "/dev/gres"
	slurmctldPort = 6817
	slurmdbdPort  = 6819
	firstNodePort = 17001
)

// plumbing replaces whatever a configuration says on the same subjects. Nothing needs
// authentication, since nobody else is on the lab's network. Each slurmd may claim any
// hardware. The time-outs are long because they shrink with the clock.
const plumbing = `SlurmctldHost=` + hostname + `
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=` + stateFolder + `
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd-%n.pid
SlurmctldLogFile=` + logFolder + `/slurmctld.log
SlurmdLogFile=` + logFolder + `/slurmd-%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=` + hostname + `
TCPTimeout=100
BatchStartTimeout=3000
SlurmdTimeout=3000
UnkillableStepTimeout=3000
FirstJobId=1001
`

func plumbingPairs() line { return slices.Concat(parseLines(plumbing)...) }

const slurmdbdConf = `AuthType=auth/none
DbdHost=` + hostname + `
SlurmUser=root
Parameters=PreserveCaseUser
MessageTimeout=100
LogFile=` + logFolder + `/slurmdbd.log
PidFile=/run/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=localhost
StorageUser=root
StorageLoc=` + databaseName + "\n"

// patientScheduling lengthens the schedulers' time budgets, which a fast clock would use up.
var patientScheduling = []string{"bf_continue", "bf_yield_interval=10000000", "bf_max_time=600", "max_sched_time=50"}

// Site is what a site's own configuration has beyond a machine.
type Site struct {
	// Settings are lines of slurm.conf. They add to the machine's and never replace them: a line for a
	// partition adds to that partition. What names a program, a path, a host or a port is dropped.
	Settings string
	// Files, such as job_submit.lua, are put beside slurm.conf.
	Files map[string]string
}

// setup is a lab's configuration.
type setup struct {
	machine *cluster.Machine
	hosts   []cluster.Host
	draft   *draft
	files   map[string]string // By path.
	devices []string          // Slurm ignores a GPU without a device file.
	tres    []string          // Those beyond Slurm's own that accounting tracks.
}

func configure(options Options) (s *setup, err error) {
	if options.Machine == nil || len(options.Machine.Nodes) == 0 {
		return nil, errors.New("a lab needs a machine with nodes")
	}
	s = &setup{machine: completed(options.Machine, options.Remarks)}
	if s.hosts, err = s.machine.Hosts(); err != nil {
		return nil, err
	}
	if len(s.hosts) > MaxNodes {
		return nil, fmt.Errorf("the machine has %d nodes, and real Slurm needs a daemon for each: the limit is %d", len(s.hosts), MaxNodes)
	}
	lines, confErr := slurmconf.SlurmConf(s.machine)
	topology, topologyErr := slurmconf.TopologyConf(s.machine)
	gres, devices, gresErr := slurmconf.GresConf(s.machine, deviceFolder)
	if err := errors.Join(confErr, topologyErr, gresErr); err != nil {
		return nil, err
	}
	d := draftOf(lines, options)
	s.draft, d.settings = d, d.settings.with("SlurmdSpoolDir", spoolFolder(s.hosts))
	if hasEpilog(s.machine) {
		d.settings = d.settings.with("Epilog", epilogProgram)
	}
	if s.machine.SavesPower() {
		d.settings = d.settings.with("SuspendProgram", suspendProgram).with("ResumeProgram", resumeProgram)
	}
	s.devices = devices
	s.tres = cluster.SplitWords(d.settings.get("AccountingStorageTRES"))
	s.files = map[string]string{
		"/etc/hosts":         "127.0.0.1 localhost " + hostname + "\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
	}
	for name, lines := range map[string][]string{"topology.conf": topology, "gres.conf": gres} {
		if len(lines) > 0 {
			s.files[path.Join(confFolder, name)] = strings.Join(lines, "\n") + "\n"
		}
	}
	for name, text := range options.Site.Files {
		s.files[path.Join(confFolder, path.Base(name))] = text
	}
	s.files[confFile], err = d.finish()
	return s, err
}

// spoolFolder gives each node its own, unless a job's socket, whose path has the node's name once more, would not fit.
func spoolFolder(hosts []cluster.Host) string {
	const longestName = 30
	if slices.ContainsFunc(hosts, func(host cluster.Host) bool { return len(host.Name) > longestName }) {
		return "/run"
	}
	return "/var/spool/slurm/node-%n"
}

func draftOf(machineLines []string, options Options) *draft {
	d := new(draft)
	d.add(strings.Join(machineLines, "\n"))
	d.add(options.Site.Settings)
	// The user is not told of settings that the lab's plumbing replaces.
	isReplaced := func(key string) bool { return plumbingPairs().with("SlurmdSpoolDir", "").index(key) >= 0 }
	if dropped := slices.DeleteFunc(distinct(d.dropped), isReplaced); len(dropped) > 0 {
		options.Remarks.Sayf("left out of the lab's slurm.conf, because they point outside it: %s", strings.Join(dropped, ", "))
	}
	if options.Rate > 1 {
		d.extend("SchedulerParameters", patientScheduling)
	}
	return d
}
