package lab

import (
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

// Under power saving, a node is off while its slurmd is not running.
const (
	suspendProgram = "/run/suspend"
	resumeProgram  = "/run/resume"
	// nodeWithSwitch starts slurmd again, as if after a boot, whenever a line comes through the node's pipe.
	nodeWithSwitch = `mkfifo "/run/switch-$0"; slurmd -D -N "$0"; while read -r _ < "/run/switch-$0"; do slurmd -D -b -N "$0"; done`
	// slowBoot is added to ResumeTimeout, lest Slurm give up on a node that a busy host has held up.
	slowBoot = 600
)

// settleResumeTime gives all nodes the same time to resume.
func settleResumeTime(m *cluster.Machine) {
	const defaultTimeout = 60
	seconds := m.Settings.ResumeTimeout.Or(defaultTimeout)
	for i := range m.Partitions {
		seconds = max(seconds, m.Partitions[i].ResumeTimeout.Or(0))
		m.Partitions[i].ResumeTimeout = opt.Int{}
	}
	seconds = m.Settings.ResumeTime.Or(seconds)
	m.Settings.ResumeTime, m.Settings.ResumeTimeout = opt.Of(seconds), opt.Of(seconds+slowBoot)
}

// writePowerPrograms makes the programs that slurmctld calls with a list of nodes. They run on the real clock.
func (l *Lab) writePowerPrograms(s *setup) error {
	script := func(before, action string) []byte {
		return fmt.Appendf(nil, "#!/bin/sh\nunset LD_PRELOAD\nexport PATH='%s' SLURM_CONF=%s\n"+
			`nodes=$(scontrol show hostnames "$1"); %s; for node in $nodes; do %s; done`+"\n",
			strings.Join(l.programs.path, ":"), confFile, before, action)
	}
	if err := l.WriteFile(suspendProgram, script(":", `kill "$(cat "/run/slurmd-$node.pid")"`)); err != nil {
		return err
	}
	boot := fmt.Sprintf("sleep %.3f", float64(s.machine.Settings.ResumeTime.Or(0))/float64(l.options.Rate))
	return l.WriteFile(resumeProgram, script(boot, `echo > "/run/switch-$node"`))
}
