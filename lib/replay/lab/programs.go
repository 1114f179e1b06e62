package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// needed lists the programs of a lab, each with Debian's package.
var needed = [][2]string{
	{"slurmctld", "slurmctld"}, {"slurmd", "slurmd"}, {"slurmdbd", "slurmdbd"}, {"sacctmgr", "slurm-client"},
	{"mariadbd", "mariadb-server"}, {"mariadb-install-db", "mariadb-server"},
}

// systemPath is searched after PATH, which for an ordinary user lacks the daemons.
var systemPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/libexec"}

// programs is where the host keeps what a lab runs.
type programs struct {
	path     []string // The lab's PATH.
	faketime string
}

func findPrograms() (programs, error) {
	var found programs
	var missing, packages []string
	search := slices.Concat(filepath.SplitList(os.Getenv("PATH")), systemPath)
	for _, need := range needed {
		path := lookIn(search, need[0])
		if path == "" {
			missing = append(missing, need[0])
			packages = append(packages, need[1])
			continue
		}
		// The clients are taken from beside the daemons, so that all are of one version.
		folder := filepath.Dir(path)
		found.path = append(found.path, folder)
		if need[0] == "slurmctld" {
			search = slices.Concat([]string{folder, filepath.Join(folder, "../bin")}, search)
		}
	}
	found.faketime = findFaketime()
	if found.faketime == "" {
		missing = append(missing, "libfaketime")
		packages = append(packages, "libfaketime")
	}
	if len(missing) > 0 {
		return found, fmt.Errorf("%s not found; on Debian and Ubuntu: apt install %s",
			strings.Join(missing, ", "), strings.Join(slices.Compact(packages), " "))
	}
	found.path = distinct(append(found.path, systemPath...))
	return found, nil
}

// lookIn returns a program's path with links resolved, or "".
func lookIn(folders []string, program string) string {
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil && filepath.IsAbs(path) {
			path, _ = filepath.EvalSymlinks(path)
			return path
		}
	}
	return ""
}

func findFaketime() string {
	for _, folder := range []string{"/usr/lib/*/faketime", "/usr/lib*/faketime", "/usr/local/lib*/faketime", "/usr/lib64"} {
		if paths, _ := filepath.Glob(folder + "/libfaketime.so.1"); len(paths) > 0 {
			return paths[0]
		}
	}
	return ""
}

// folders lists all that a lab sees of the host: the code under each program's prefix.
// A prefix's etc and var, where a site keeps keys, sockets, state and logs, stay out of sight.
func (p programs) folders() []string {
	prefixes := []string{"/usr", "/"}
	for _, folder := range p.path {
		prefixes = append(prefixes, filepath.Dir(folder))
	}
	folders := []string{"/etc/ld.so.cache", "/etc/alternatives"}
	for _, prefix := range distinct(prefixes) {
		for _, name := range []string{"bin", "sbin", "lib", "lib64", "libexec", "share"} {
			folders = append(folders, filepath.Join(prefix, name))
		}
	}
	return folders
}

// distinct drops repeats and keeps the order.
func distinct(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}
