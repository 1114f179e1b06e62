package lab

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const logFolder = "/var/log/slurm"

func logFile(daemon string) string { return logFolder + "/" + daemon + ".log" }

// outputFile holds what a daemon prints: its log without dates, and why it could not start.
func outputFile(daemon string) string { return logFolder + "/" + daemon + ".out" }

// logTail returns what a daemon's log ends with, preferring the lines that tell of trouble.
func (l *Lab) logTail(daemon string) string {
	text, _ := l.box.Files.ReadFile("." + outputFile(daemon)) // With no log there is nothing to add.
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	troubles := slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		line = strings.ToLower(line)
		return !strings.Contains(line, "error") && !strings.Contains(line, "fatal")
	})
	if len(troubles) > 0 {
		lines = troubles
	}
	return strings.Join(lines[max(0, len(lines)-3):], "; ")
}

// keepConfiguration saves the configuration that the lab began with.
func (l *Lab) keepConfiguration() error {
	if l.reconfigured {
		return nil
	}
	if l.Err() == nil {
		l.saveAccounts()
	}
	return l.keep(confFolder)
}

// keep copies a folder's files to KeepLogs.
func (l *Lab) keep(folder string) error {
	target := l.options.KeepLogs
	err := os.MkdirAll(target, 0o777)
	entries, _ := fs.ReadDir(l.box.Files.FS(), folder[1:]) // A lab that failed early has none.
	for _, entry := range entries {
		if err == nil && entry.Type().IsRegular() {
			err = l.copyOut(path.Join(folder, entry.Name()), filepath.Join(target, entry.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("keeping the logs: %w", err)
	}
	return nil
}

// saveAccounts completes the configuration folder. A lab that could not boot has none to save.
func (l *Lab) saveAccounts() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if l.listens(slurmdbdPort) {
		_, _ = l.Output(ctx, Command{RealClock: true, Dir: confFolder, Args: []string{
			"sh", "-c", `sacctmgr dump "$0" file=accounts.cfg && sacctmgr -P show qos > qos.txt`, l.setup.machine.Settings.ClusterName,
		}})
	}
}

func (l *Lab) copyOut(inside, outside string) error {
	data, err := l.box.Files.ReadFile("." + inside)
	if err != nil {
		return err
	}
	return os.WriteFile(outside, data, 0o666)
}
