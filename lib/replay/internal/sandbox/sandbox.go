// Package sandbox runs programs in namespaces of their own: no network but a loopback,
// no process of the host in sight, and a root folder in memory that shows the host's
// programs and libraries and nothing else. It leaves nothing on the host.
//
// The sandbox's first process, the keeper, is this same program started again. It starts
// commands on request and ends with its parent, whereupon the kernel ends all the rest.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"sync"
)

const (
	// Self is where this program is found inside.
	Self = "/sandbox/self"
	// controlSocket is where the keeper takes requests.
	controlSocket = "/sandbox/control"
)

// ErrForbidden means that this system does not let us make namespaces.
var ErrForbidden = errors.New("cannot make the namespaces that seal Slurm off")

// Spec describes a sandbox.
type Spec struct {
	Hostname string
	ReadOnly []string // Host paths that are visible inside, where they exist.
	Writable []string // Host folders that are shared.
	Nice     int      // Taken where the system allows it.
}

// Sandbox is a running sandbox.
type Sandbox struct {
	// Files is its root folder, which can still be read after the keeper has died.
	Files *os.Root

	keeper   *exec.Cmd
	lifeline io.Closer
	closing  sync.Once
}

// Path returns the name by which the host reaches a file inside, while the sandbox runs.
func (s *Sandbox) Path(inside string) string {
	return fmt.Sprintf("/proc/%d/root%s", s.keeper.Process.Pid, inside)
}

// Socket returns the address at which commands are started.
func (s *Sandbox) Socket() Socket { return Socket(s.Path(controlSocket)) }

// WriteFile makes a file inside, and any folders above it. The mode is not masked.
func (s *Sandbox) WriteFile(inside string, data []byte, mode fs.FileMode) error {
	if err := s.Mkdir(path.Dir(inside), 0o755); err != nil {
		return err
	}
	if err := s.Files.WriteFile("."+inside, data, mode); err != nil {
		return err
	}
	return s.Files.Chmod("."+inside, mode)
}

// Mkdir makes a folder inside, unless it exists. The mode is not masked.
func (s *Sandbox) Mkdir(inside string, mode fs.FileMode) error {
	if _, err := s.Files.Stat("." + inside); err == nil {
		return nil
	}
	if err := s.Mkdir(path.Dir(inside), 0o755); err != nil {
		return err
	}
	if err := s.Files.Mkdir("."+inside, mode.Perm()); err != nil {
		return err
	}
	return s.Files.Chmod("."+inside, mode)
}

// Close returns once every process inside has ended.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		// The keeper has nothing to save, and its status says only that it was killed.
		_, _, _ = s.keeper.Process.Kill(), s.lifeline.Close(), s.keeper.Wait()
		if s.Files != nil {
			_ = s.Files.Close()
		}
	})
}
