package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// hostRoot is where the host's files hang while the new root is being built.
const hostRoot = "/host"

// setUpNamespaces gives the fresh namespaces their files, name, network and uptime.
func setUpNamespaces(p plan) error {
	unix.Umask(0o022)
	if err := enterEmptyRoot(); err != nil {
		return fmt.Errorf("making a root folder: %w", err)
	}
	if err := makeSystemFolders(); err != nil {
		return fmt.Errorf("making /dev, /proc and /tmp: %w", err)
	}
	for _, m := range p.Mounts {
		if err := bind(hostRoot+m.Source, m.Target, m.Writable); err != nil {
			return fmt.Errorf("mounting %s: %w", m.Target, err)
		}
	}
	if err := errors.Join(unix.Unmount(hostRoot, unix.MNT_DETACH), os.Remove(hostRoot)); err != nil {
		return fmt.Errorf("leaving the host's files: %w", err)
	}
	if err := errors.Join(unix.Sethostname([]byte(p.Hostname)), raiseLoopback()); err != nil {
		return fmt.Errorf("setting up the loopback: %w", err)
	}
	return lengthenUptime()
}

func enterEmptyRoot() error {
	const stage = "/tmp" // Any folder would do: only this namespace sees it covered.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return err
	}
	if err := os.Mkdir(stage+hostRoot, 0o755); err != nil {
		return err
	}
	if err := unix.PivotRoot(stage, stage+hostRoot); err != nil {
		return err
	}
	return os.Chdir("/")
}

func makeSystemFolders() error {
	var errs []error
	for _, folder := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		errs = append(errs, os.MkdirAll(folder, 0o755), os.Chmod(folder, os.ModeSticky|0o777))
	}
	for _, device := range []string{"/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"} {
		errs = append(errs, bind(hostRoot+device, device, true))
	}
	for name, target := range map[string]string{"fd": "", "stdin": "/0", "stdout": "/1", "stderr": "/2"} {
		errs = append(errs, os.Symlink("/proc/self/fd"+target, "/dev/"+name))
	}
	return errors.Join(append(errs, os.Mkdir("/proc", 0o755),
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		bind("/proc/sys", "/proc/sys", false))...)
}

func bind(source, target string, writable bool) error {
	if err := makeMountPoint(source, target); err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil || writable {
		return err
	}
	// In a user namespace a remount must repeat the flags that the host has set.
	var status unix.Statfs_t
	if err := unix.Statfs(target, &status); err != nil {
		return err
	}
	kept := uintptr(status.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, "")
}

func makeMountPoint(source, target string) error {
	if _, err := os.Stat(target); err == nil {
		return nil
	}
	if info, err := os.Stat(source); err != nil || info.IsDir() {
		return errors.Join(err, os.MkdirAll(target, 0o755))
	}
	return errors.Join(os.MkdirAll(filepath.Dir(target), 0o755), os.WriteFile(target, nil, 0o644))
}

// raiseLoopback also adds a second address: with 127.0.0.1 alone, a lookup with AI_ADDRCONFIG fails.
func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	up, _ := unix.NewIfreq("lo") // Only a long name fails.
	up.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	alias, _ := unix.NewIfreq("lo:2")
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, up),
		alias.SetInet4Addr([]byte{127, 0, 0, 2}), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, alias))
}

// lengthenUptime matters on a host that has just booted. Uptime stays real on a fast clock,
// and where it is shorter than a node's last silence Slurm believes that the node has rebooted.
func lengthenUptime() error {
	const years = 100_000_000
	// Before Linux 6.2 a process whose children get another time namespace cannot vfork, as Go does.
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease") // Unknown counts as old.
	var major, minor int
	_, _ = fmt.Sscanf(string(release), "%d.%d", &major, &minor)
	if major*1000+minor < 6002 || unix.Unshare(unix.CLONE_NEWTIME) != nil {
		return nil
	}
	return os.WriteFile("/proc/self/timens_offsets", fmt.Appendf(nil, "%d %d 0", unix.CLOCK_BOOTTIME, years), 0)
}
