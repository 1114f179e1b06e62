package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/jobtrace/jobtrace/lib/replay/internal/sandbox"
)

// clientVariable holds a clientCall, and turns this program into the client that it describes.
const clientVariable = "JOBTRACE_LAB_CLIENT"

var clientNames = []string{
	"sacct", "sacctmgr", "sbatch", "scancel", "scontrol", "sdiag", "sinfo", "sprio", "squeue", "sreport", "srun", "sshare",
}

// clientCall says how a program outside a lab runs one of its clients.
type clientCall struct {
	Socket  sandbox.Socket
	Root    string // The lab's root folder.
	Command sandbox.Command
}

// Clients returns a folder of stand-ins for squeue, sbatch and the other clients, for programs
// outside the lab to run or to put on their PATH. Each runs the lab's client as the given user,
// with the caller's environment, and in the caller's folder if that is shared. The jobs of
// sbatch and srun are on the real clock. The folder vanishes with the lab.
func (l *Lab) Clients(user string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	folder := filepath.Join("/clients", user)
	for _, name := range clientNames {
		command, err := l.prepare(Command{Args: []string{name}, User: user, RealClock: name == "sbatch" || name == "srun"})
		if err != nil {
			return "", err
		}
		encoded, _ := json.Marshal(clientCall{l.box.Socket(), l.box.Path(""), command}) // Strings and numbers cannot fail.
		script := fmt.Sprintf("#!/bin/sh\n%s=%s exec %s \"$@\"\n",
			clientVariable, shellquote.Join(string(encoded)), shellquote.Join(self))
		if err := l.WriteFile(folder+"/"+name, []byte(script)); err != nil {
			return "", err
		}
	}
	return l.box.Path(folder), nil
}

// A stand-in takes over in init, so that it works in any program that can start a lab.
func init() {
	encoded, isClient := os.LookupEnv(clientVariable)
	if !isClient {
		return
	}
	err := passThrough(encoded)
	if status, ran := errors.AsType[ExitError](err); ran || err == nil {
		os.Exit(int(status))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func passThrough(encoded string) error {
	var p clientCall
	if err := json.Unmarshal([]byte(encoded), &p); err != nil {
		return fmt.Errorf("%s: %w", clientVariable, err)
	}
	command := p.Command
	command.Args = append(command.Args, os.Args[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Env = overlay(slices.DeleteFunc(os.Environ(), hasPrefix(clientVariable, "LD_", "SLURM_CONF")), command.Env)
	if zone, isSet := os.LookupEnv("TZ"); isSet {
		command.Env = overlay(command.Env, []string{"TZ=" + zone})
	}
	if folder, err := os.Getwd(); err == nil && sameFile(folder, p.Root+folder) {
		command.Dir = folder
	}
	return p.Socket.Run(context.Background(), command)
}

func hasPrefix(prefixes ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
