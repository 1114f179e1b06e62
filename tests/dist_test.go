package tests

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/zip"

	"github.com/jobtrace/jobtrace/internal/testenv"
)

// TestArchive makes this platform's archive from a copy of the source, removes the copy, and uses what it unpacks.
func TestArchive(t *testing.T) {
	t.Parallel()
	testenv.Require(t, "make")
	folder, platform := t.TempDir(), runtime.GOOS+"-"+runtime.GOARCH
	build := exec.Command("bash", "-e", "-c", `
		mkdir source
		cp -R "$1"/{Makefile,README.md,CHANGELOG.md,go.mod,go.sum,cmd,internal,lib,docs} source
		make -C source dist VERSION=v9.8.7 PLATFORMS="$2"
		mv source/dist/{*.tar.gz,SHA256SUMS} .
		rm -r source`, "bash", repoRoot(t), platform)
	build.Dir = folder
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	name := "jobtrace-v9.8.7-" + platform
	examples := []example{
		{"$(command -v sha256sum || echo shasum -a 256) --check SHA256SUMS", []string{name + ".tar.gz: OK"}},
		{command: "tar -xzf " + name + ".tar.gz && mv " + name + " unpacked"},
		{"PATH=$PWD/unpacked/bin; tracebuild demo | tracedit --set qos=high | simrun | tracestat",
			[]string{"Synthetic demo, not a real cluster: what-if under the slurm policy", "..."}},
	}
	for _, command := range strings.Fields("tracebuild qsnap tracedit tracelist simrun tracestat") {
		for _, e := range []example{
			{"unpacked/bin/$name --version", []string{command + " v9.8.7"}},
			{"unpacked/bin/$name --help", []string{"...", "Examples:", "", "    ..." + command + "...", "..."}},
			{command: "cd unpacked/share; for file in man/man1/$name.1 bash-completion/completions/$name " +
				"zsh/site-functions/_$name fish/vendor_completions.d/$name.fish; do grep -q $name $file; done"},
		} {
			examples = append(examples, example{"name=" + command + "; " + e.command, e.shown})
		}
	}
	for _, e := range examples {
		e.check(t, folder)
	}
}

// TestModuleCanBeInstalled looks for what `go install MODULE@VERSION` refuses but a checkout builds with.
func TestModuleCanBeInstalled(t *testing.T) {
	root := repoRoot(t)
	if _, err := zip.CheckDir(root); err != nil { // Such as a file whose name has a colon, or two that differ only in case.
		t.Error(err)
	}
	text, err := os.ReadFile(filepath.Join(root, "go.mod"))
	if err != nil {
		t.Fatal(err)
	}
	module, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(module.Replace)+len(module.Exclude) > 0 {
		t.Error("go.mod has a replace or exclude directive")
	}
}
