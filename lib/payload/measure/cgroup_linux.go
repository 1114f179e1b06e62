package measure

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/payload/internal/proc"
)

// cgroup is the folder of a version 2 cgroup below the monitor's own, so the limits on that still apply.
type cgroup string

func makeCgroup() (cgroup, error) {
	own, found := proc.Real.Cgroup(os.Getpid())
	if !found {
		return "", errors.New("cgroup version 2 is not mounted")
	}
	folder, err := os.MkdirTemp(own, "jobtrace-")
	if err != nil {
		return "", err
	}
	group := cgroup(folder)
	if _, err := group.cpu(); err != nil {
		return "", errors.Join(err, group.remove())
	}
	return group, os.Chmod(folder, 0o755) // Programs read their own cgroup to learn their limits.
}

func (c cgroup) cpu() (used totals, err error) {
	text, err := os.ReadFile(filepath.Join(string(c), "cpu.stat"))
	micros := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		name, digits, _ := strings.Cut(strings.TrimSpace(line), " ")
		micros[name], _ = strconv.ParseInt(digits, 10, 64)
	}
	system := min(micros["system_usec"], micros["usage_usec"])
	return totals{userMicros: micros["usage_usec"] - system, systemMicros: system}, err
}

// kill ends every process in the group at once, on kernels that can.
func (c cgroup) kill() {
	if file, err := os.OpenFile(filepath.Join(string(c), "cgroup.kill"), os.O_WRONLY, 0); err == nil {
		_, _ = file.WriteString("1") // The processes are also killed one by one.
		_ = file.Close()
	}
}

// remove removes the group, and any that the job made inside it.
func (c cgroup) remove() error {
	var folders []string
	err := filepath.WalkDir(string(c), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			folders = append(folders, path)
		}
		return err
	})
	for _, folder := range slices.Backward(folders) {
		err = errors.Join(err, os.Remove(folder))
	}
	return err
}
