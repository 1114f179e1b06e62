package acctdb

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// runPasswordScript gets a token from StoragePassScript as slurmdbd does. Its errors never quote the output.
func (a Address) runPasswordScript(ctx context.Context) (string, error) {
	const timeout, othersMayWrite = 10 * time.Second, 0o002
	fail := func(cause any) (string, error) {
		return "", fmt.Errorf("StoragePassScript %s: %v; give a login of your own in TRACEBUILD_DSN, or use `tracebuild sacct`",
			a.passwordScript, cause)
	}
	info, err := os.Stat(a.passwordScript)
	switch {
	case !filepath.IsAbs(a.passwordScript):
		return fail("it is not an absolute path")
	case err != nil:
		return fail(err)
	case info.Mode()&othersMayWrite != 0:
		return fail("anybody may write to it, so it is not run")
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	script := exec.CommandContext(ctx, a.passwordScript)
	script.WaitDelay = time.Second
	script.Env = []string{
		"SLURM_STORAGE_HOSTNAME=" + cmp.Or(a.host, "localhost"), "SLURM_STORAGE_PORT=" + cmp.Or(a.port, defaultPort),
		"SLURM_STORAGE_USER=" + a.user,
	}
	printed, err := script.Output()
	if err != nil {
		return fail(err)
	}
	_, token, _ := strings.Cut(string(printed), "TOKEN=")
	if strings.TrimSpace(token) == "" {
		return fail("it printed no TOKEN=")
	}
	return strings.TrimSpace(token), nil
}
