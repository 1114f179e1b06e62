package slurmconf

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Locate returns the path of this site's slurm.conf: the one that SLURM_CONF names, whether or
// not it exists, else the first in the usual places, a configless node's cache included.
func Locate() (path string, found bool) {
	if path := os.Getenv("SLURM_CONF"); path != "" {
		return path, true
	}
	for _, folder := range []string{
		"/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/opt/slurm/etc", "/run/slurm/conf",
		"/var/spool/slurmd/conf-cache", "/var/spool/slurm/d/conf-cache", "/var/lib/slurm/slurmd/conf-cache",
	} {
		path := filepath.Join(folder, "slurm.conf")
		if _, err := os.Stat(path); err == nil || os.IsPermission(err) && strings.HasPrefix(folder, "/etc/") {
			return path, true
		}
	}
	return "", false
}

// usualNames settle which file is meant where a folder has several of a kind.
var usualNames = map[fileKind]string{slurmConfFile: "slurm.conf", dumpFile: "accounts.cfg", qosTable: "qos.txt"}

// notConfiguration matches editors' and packagers' leftovers, and prose that may quote commands.
var notConfiguration = regexp.MustCompile(`(?i)^[.#]|^readme|^slurmdbd\.conf|(~|\.(bak|old|orig|save|example|rpm\w+|dpkg-\w+|md|log|key|lua))$`)

func (l *loader) readFolder(folder string) error {
	files, err := surveyFolder(folder)
	if err != nil {
		return err
	}
	if len(files[dumpFile]) > 0 {
		files[associationTable] = nil
	}
	hasAssociations, hasQOS := len(files[dumpFile])+len(files[associationTable]) > 0, len(files[qosTable]) > 0
	if !hasAssociations || !hasQOS {
		if err := l.runScripts(files[scriptFile], hasQOS, hasAssociations); err != nil {
			return err
		}
	}
	for _, kind := range []fileKind{slurmConfFile, dumpFile, associationTable, qosTable} {
		switch paths := files[kind]; {
		case len(paths) > 1:
			return fmt.Errorf("%s and %s are of the same kind; keep one in the folder", paths[0], filepath.Base(paths[1]))
		case len(paths) == 1:
			if err := l.readKind(kind, paths[0]); err != nil {
				return err
			}
		}
	}
	if len(l.machine.Nodes) == 0 && len(files[topologyFile]) == 1 {
		return l.readTopology(files[topologyFile][0])
	}
	return nil
}

func (l *loader) readKind(kind fileKind, path string) error {
	if kind == slurmConfFile {
		return l.readAny(path)
	}
	lines, err := readFile(path)
	if err != nil {
		return err
	}
	return l.readAccounting(path, lines)
}

// runScripts runs the scripts as one, and keeps of the result what no dump or table will give.
func (l *loader) runScripts(paths []string, hasQOS, hasAssociations bool) error {
	var all []line
	for _, path := range paths {
		lines, err := readFile(path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(statements(lines), func(l line) bool { return strings.Contains(l.text, "$") }) {
			l.remarks.Sayf("%s runs sacctmgr with shell variables, so it is not read", path)
			continue
		}
		all = append(all, lines...)
	}
	if len(all) == 0 {
		return nil
	}
	err := l.runScript(all)
	if hasQOS {
		l.machine.QOS = nil
	}
	if hasAssociations {
		l.machine.Associations = nil
	}
	return err
}

func surveyFolder(folder string) (map[fileKind][]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	files := map[fileKind][]string{}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !notConfiguration.MatchString(entry.Name()) {
			kind := recognise(head(path))
			files[kind] = append(files[kind], path)
		}
	}
	for kind, name := range usualNames {
		path := filepath.Join(folder, name)
		if !isFile(path) {
			continue
		}
		for other, paths := range files {
			files[other] = slices.DeleteFunc(paths, func(listed string) bool { return listed == path })
		}
		files[kind] = []string{path}
	}
	return files, nil
}

// head returns a file's first lines, or none where it cannot be read as text: a folder may hold anything.
func head(path string) []line {
	const size, maxLines = 32 << 10, 60
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // It was only read.
	lines, _ := readLines(io.LimitReader(file, size), path)
	lines = slices.DeleteFunc(lines, func(l line) bool { return strings.HasPrefix(l.text, "#") })
	return lines[:min(len(lines), maxLines)]
}
