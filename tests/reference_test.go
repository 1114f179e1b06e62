package tests

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/internal/reference"
)

var rewrite = flag.Bool("rewrite", false, "Write the generated pages, and the figures of the examples, instead of checking them.")

func TestReferenceFollowsTheCode(t *testing.T) {
	t.Parallel()
	root := repoRoot(t)
	records, err := reference.Records(root)
	if err != nil {
		t.Fatal(err)
	}
	pages := map[string]string{"records": records}
	for _, command := range []string{"tracebuild", "qsnap", "tracedit", "simrun", "tracelist", "tracestat"} {
		page, err := exec.Command(command, "--markdown").Output()
		if err != nil {
			t.Fatal(command, err)
		}
		pages[command] = string(page)
	}
	for name, text := range pages {
		text = "<!-- Generated: run `make docs`. -->\n" + text
		path := filepath.Join(root, "docs", "reference", name+".md")
		if *rewrite {
			if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		written, err := os.ReadFile(path)
		if diff := cmp.Diff(string(written), text); diff != "" || err != nil {
			t.Errorf("%s.md is out of date; run make docs (%v)\n%s", name, err, diff)
		}
	}
}
