package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// keeperName is the argv[0] by which the program knows that it is to be a keeper.
const keeperName = "jobtrace-sandbox"

const ready = "ready"

// plan is a Spec with its paths looked up on the host.
type plan struct {
	Hostname string
	Mounts   []mount
	Nice     int
	// SingleID is for an ordinary user, who owns one id: root inside, and every other user too.
	SingleID bool
}

type mount struct {
	Source, Target string
	Writable       bool
}

// Start makes a sandbox. Close it.
func Start(spec Spec) (*Sandbox, error) {
	p, err := planFor(spec)
	if err != nil {
		return nil, err
	}
	keeper := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{keeperName}, Env: []string{"GOMAXPROCS=2"}, SysProcAttr: namespaces(p),
	}
	lifeline, inErr := keeper.StdinPipe()
	answer, outErr := keeper.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := keeper.Start(); err != nil {
		return nil, forbidden(p, err)
	}
	s := &Sandbox{keeper: keeper, lifeline: lifeline}
	_ = json.NewEncoder(lifeline).Encode(p) // If the keeper is gone, its answer shows it.
	if said, _ := io.ReadAll(answer); string(said) != ready {
		s.Close()
		return nil, forbidden(p, fmt.Errorf("setting them up: %s", said))
	}
	if s.Files, err = os.OpenRoot(s.Path("/")); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func planFor(spec Spec) (plan, error) {
	p := plan{Hostname: spec.Hostname, Nice: spec.Nice, SingleID: os.Geteuid() != 0}
	self, err := os.Executable()
	if err != nil {
		return p, err
	}
	p.Mounts = append(p.Mounts, mount{Source: self, Target: Self})
	for _, path := range spec.ReadOnly {
		if source, err := filepath.EvalSymlinks(path); err == nil {
			p.Mounts = append(p.Mounts, mount{Source: source, Target: path})
		}
	}
	for _, path := range spec.Writable {
		target, err := filepath.Abs(path)
		if err != nil {
			return p, err
		}
		source, err := filepath.EvalSymlinks(target)
		if err != nil {
			return p, err
		}
		p.Mounts = append(p.Mounts, mount{Source: source, Target: target, Writable: true})
	}
	return p, nil
}

func namespaces(p plan) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true} // The terminal, and Ctrl-C, are for the parent to handle.
	if p.SingleID {
		becomeInNewUserNamespace(attributes, 0)
	}
	attributes.Cloneflags |= syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC | syscall.CLONE_NEWPID
	return attributes
}

// becomeInNewUserNamespace makes our own user and group appear as id.
func becomeInNewUserNamespace(attributes *syscall.SysProcAttr, id int) {
	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: id, HostID: os.Getegid(), Size: 1}}
}

func forbidden(p plan, cause error) error {
	remedy := "in a container, root needs CAP_SYS_ADMIN"
	if p.SingleID {
		remedy = "an ordinary user needs user namespaces: see the sysctls user.max_user_namespaces, " +
			"kernel.unprivileged_userns_clone and kernel.apparmor_restrict_unprivileged_userns"
	}
	return fmt.Errorf("%w (%w); %s", ErrForbidden, cause, remedy)
}
