package editor

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Attach gives the trace a machine. Each kind of record that the machine has replaces the trace's own.
func Attach(machine *cluster.Machine) Operation {
	return Operation{apply: func(s *subject) error {
		if err := s.gatherMachine(); err != nil {
			return err
		}
		before := s.Machine
		s.Machine = *slurmconf.Overlay(&before, machine.Clone())
		if replacesSome(&before, machine) { // Saying what history ran on is no what-if.
			s.Header.Change("attach another machine")
		}
		return nil
	}}
}

func replacesSome(old, over *cluster.Machine) bool {
	return old.HasHardware() && over.HasHardware() || old.Settings != nil && over.Settings != nil ||
		len(old.Partitions) > 0 && len(over.Partitions) > 0 || len(old.QOS) > 0 && len(over.QOS) > 0 ||
		len(old.Associations) > 0 && len(over.Associations) > 0
}

// Configure changes the trace's machine by assignments such as PriorityWeightAge=1000
// or QOS+=urgent, as slurmconf.Set reads them.
func Configure(assignments ...string) Operation {
	return Operation{apply: func(s *subject) error {
		if err := s.gatherMachine(); err != nil {
			return err
		}
		for _, assignment := range assignments {
			if err := slurmconf.Set(&s.Machine, assignment); err != nil {
				return errors.New(strings.ReplaceAll(err.Error(), "--set ", "--machine ")) // Here --set is for jobs.
			}
			s.Header.Change(fmt.Sprintf("machine %.200s", assignment))
		}
		if err := slurmconf.Check(&s.Machine, assignments, ""); err != nil { // A later command may still set what is missing.
			s.remarks.Sayf("warning: %v", err)
		}
		return nil
	}}
}
