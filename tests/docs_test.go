package tests

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/internal/testenv"
)

// example is a command of a console block, with the lines shown below it.
type example struct {
	command string
	shown   []string
}

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	needsComment = regexp.MustCompile(`<!-- needs: (.*?) -->`)
)

// TestDocs runs every console block of every page, in order, in a copy of docs/examples.
// A command must succeed. If lines are shown below it they must be its output, standard
// error first; in them "..." stands for any text, or alone on a line for any lines.
// With -rewrite, output that differs only in its figures is copied into the page.
func TestDocs(t *testing.T) {
	root := repoRoot(t)
	for _, page := range pagesOf(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(root, page))
			if err != nil {
				t.Fatal(err)
			}
			for _, needs := range needsComment.FindAllStringSubmatch(string(text), -1) {
				for _, program := range strings.Fields(needs[1]) {
					testenv.Require(t, program)
				}
			}
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS(filepath.Join(root, "docs", "examples"))); err != nil {
				t.Fatal(err)
			}
			renewed := string(text)
			for _, e := range examplesOf(string(text)) {
				renewed = strings.Replace(renewed, e.block(e.shown), e.block(e.check(t, folder)), 1)
			}
			if renewed != string(text) {
				if err := os.WriteFile(filepath.Join(root, page), []byte(renewed), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// pagesOf lists the manual's pages, the README and the changelog, from the repository's root.
func pagesOf(t *testing.T) []string {
	t.Helper()
	pages, err := fs.Glob(os.DirFS(repoRoot(t)), "docs/*/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return append(pages, "README.md", "CHANGELOG.md", contentsPage)
}

func examplesOf(page string) []example {
	var examples []example
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		continued := false
		for line := range strings.Lines(block[1]) {
			line = strings.TrimRight(line, " \n")
			last := len(examples) - 1
			switch command, isCommand := strings.CutPrefix(line, "$ "); {
			case continued:
				examples[last].command += "\n" + line
			case isCommand:
				examples = append(examples, example{command: command})
			default:
				examples[last].shown = append(examples[last].shown, line)
				continue
			}
			continued = strings.HasSuffix(line, `\`) || strings.HasSuffix(line, "|")
		}
	}
	return examples
}

func (e example) block(shown []string) string {
	return "$ " + e.command + "\n" + strings.Join(shown, "\n")
}

// check runs the command, and returns the lines that the page should show.
func (e example) check(t *testing.T, folder string) []string {
	t.Helper()
	var stdout, stderr strings.Builder
	shell := exec.Command("bash", "-e", "-o", "pipefail", "-c", e.command)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = folder, userEnv(folder), &stdout, &stderr
	if err := shell.Run(); err != nil {
		t.Fatalf("$ %s\n%s%v", e.command, &stderr, err)
	}
	// Remarks may be left out of an example, but not shown wrongly.
	outputs := []string{stdout.String(), stderr.String() + stdout.String()}
	if len(e.shown) == 0 || slices.ContainsFunc(outputs, e.matcher(false).MatchString) {
		return e.shown
	}
	for _, output := range outputs {
		if lines := e.matcher(true).FindStringSubmatch(output); lines != nil && *rewrite {
			renewed := slices.Clone(e.shown)
			for i, line := range e.shown {
				if !strings.Contains(line, "...") {
					renewed[i] = lines[i+1]
				}
			}
			return renewed
		}
	}
	t.Errorf("$ %s\nprinted:\n%s%.4000s\nbut the page shows:\n%s", e.command, &stderr, &stdout, strings.Join(e.shown, "\n"))
	return e.shown
}

// figures is a row of numbers and spans, with the space around them.
var figures = regexp.MustCompile(`(?: *(?:-|\\\+)?[0-9](?:[0-9,]|\\\.)*[dhms%]?)+ *| {2,}`)

// matcher has a group for each line that is shown. With anyFigures, a line without "..." may have other numbers.
func (e example) matcher(anyFigures bool) *regexp.Regexp {
	pattern := ""
	for _, line := range e.shown {
		quoted := strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*")
		if anyFigures && !strings.Contains(line, "...") {
			quoted = figures.ReplaceAllLiteralString(quoted, `[-+0-9,.dhms% ]+?`)
		}
		if line == "..." {
			pattern += `((?:.*\n)*)`
		} else {
			pattern += "(" + quoted + `) *\n`
		}
	}
	return regexp.MustCompile(`\A` + pattern + `\s*\z`)
}

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```")

func TestLibraryPageRuns(t *testing.T) {
	t.Parallel()
	root, program := repoRoot(t), filepath.Join(t.TempDir(), "main.go")
	page, err := os.ReadFile(filepath.Join(root, "docs/dev/library.md"))
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(program, goBlock.FindSubmatch(page)[1], 0o600); err != nil {
		t.Fatal(err)
	}
	run := exec.Command("go", "run", program)
	run.Dir = root
	// Doubled, the jobs no longer fit side by side, so the second waits for 100 s.
	run.Stdin = strings.NewReader(`{"type":"pool","cpus":4}
		{"id":1,"submit":0,"tasks":2,"duration":100}
		{"id":2,"submit":0,"tasks":2,"duration":100}`)
	if output, err := run.CombinedOutput(); err != nil || string(output) != "mean wait: 50\n" {
		t.Errorf("%v: %s", err, output)
	}
}
