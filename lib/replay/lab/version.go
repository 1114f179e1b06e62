package lab

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
)

var versionPattern = regexp.MustCompile(`\d\d\.\d\d\.\d+`)

func (l *Lab) adaptToVersion(ctx context.Context, _ *setup) error {
	said, err := l.Output(ctx, Command{Args: []string{"slurmdbd", "-V"}, RealClock: true})
	l.version = versionPattern.FindString(said)
	if l.version == "" {
		return cmp.Or(err, fmt.Errorf("slurmdbd -V gives no version, but %.80q", said))
	}
	// No cgroups are used, but left to itself slurmd would look for the host's.
	plugin := "disabled"
	if l.version < "24.05" {
		plugin = "cgroup/v1"
	}
	return l.box.WriteFile(confFolder+"/cgroup.conf", []byte("CgroupPlugin="+plugin+"\n"), 0o644)
}

var unknownKey = regexp.MustCompile(`unrecognized key: (\w+)`)

// dropUnknownKeys lets a configuration that was written for another release of Slurm be read by this one.
func (l *Lab) dropUnknownKeys(ctx context.Context, s *setup) error {
	var dropped []string
	for {
		var said strings.Builder
		err := l.Run(ctx, Command{Args: []string{"scontrol", "show", "hostnames", "any"}, RealClock: true, Stderr: &said})
		known := len(dropped)
		for _, match := range unknownKey.FindAllStringSubmatch(said.String(), -1) {
			if s.draft.remove(match[1]) {
				dropped = append(dropped, match[1])
			}
		}
		if len(dropped) == known {
			if known > 0 {
				l.options.Remarks.Sayf("left out of the lab's slurm.conf, because Slurm %s does not know them: %s",
					l.version, strings.Join(dropped, ", "))
			}
			if err != nil {
				return fmt.Errorf("the installed Slurm refuses the configuration: %.1000s (%w)",
					strings.Join(strings.Fields(said.String()), " "), err)
			}
			return nil
		}
		text, err := s.draft.finish()
		if err := cmp.Or(err, l.box.WriteFile(confFile, []byte(text), 0o644)); err != nil {
			return err
		}
	}
}
