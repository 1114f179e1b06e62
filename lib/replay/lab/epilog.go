package lab

import (
	"fmt"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

const epilogProgram = "/run/epilog"

// hasEpilog is true even of one that takes no time, since any epilog changes when the scheduler runs.
func hasEpilog(m *cluster.Machine) bool {
	return m.Settings.HasEpilog || m.Settings.EpilogTime.Or(0) > 0
}

// writeEpilog makes a program that takes the machine's EpilogTime. It runs on the real clock.
func (l *Lab) writeEpilog(m *cluster.Machine) error {
	seconds := float64(m.Settings.EpilogTime.Or(0)) / float64(l.options.Rate)
	return l.WriteFile(epilogProgram, fmt.Appendf(nil, "#!/bin/sh\nunset LD_PRELOAD\nexec /bin/sleep %.3f\n", seconds))
}
