package cli

import (
	"slices"

	"github.com/alecthomas/kong"
)

// givenFlags returns the names of the flags on the command line, as opposed to defaults and the environment.
func givenFlags(parsed *kong.Context) (names []string) {
	for _, step := range parsed.Path {
		if step.Flag != nil {
			names = append(names, step.Flag.Name)
		}
	}
	return names
}

// Gave reports whether the command line has a flag.
func (e *Env) Gave(flag string) bool { return slices.Contains(e.given, flag) }

// Unused warns of each of some flags that the command line has. The cause completes "has no effect".
func (e *Env) Unused(cause string, flags ...string) {
	for _, flag := range flags {
		if e.Gave(flag) {
			e.Remarks.Sayf("warning: --%s has no effect %s", flag, cause)
		}
	}
}

// UnusedSeed warns of a --seed where nothing depends on it.
func (e *Env) UnusedSeed() { e.Unused("here, because nothing is drawn at random", "seed") }
