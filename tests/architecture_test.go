package tests

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const modulePrefix = "github.com/jobtrace/jobtrace/"

// part is a row of the table of parts in docs/dev/architecture.md.
type part struct {
	name      string
	mayImport []string
}

type partsByFolder map[string]part

var partRow = regexp.MustCompile("(?m)^\\| (\\w+) \\| (`[^|]+`) \\|[^|]+\\|([^|]*)\\|$")

func readParts(t *testing.T) partsByFolder {
	t.Helper()
	page, err := os.ReadFile("../docs/dev/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	parts := partsByFolder{}
	var above []string
	for _, row := range partRow.FindAllStringSubmatch(string(page), -1) {
		next := part{row[1], strings.Fields(strings.ReplaceAll(row[3], ",", " "))}
		for _, name := range next.mayImport {
			if !slices.Contains(above, name) {
				t.Errorf("%s names %s, which is not above it", next.name, name)
			}
		}
		above = append(above, next.name)
		for _, folder := range strings.Fields(strings.ReplaceAll(row[2], "`", "")) {
			if _, err := os.Stat(path.Join("..", folder)); err != nil {
				t.Error(err)
			}
			parts[folder] = next
		}
	}
	return parts
}

func (p partsByFolder) holding(t *testing.T, folder string) part {
	t.Helper()
	for parent := folder; parent != "."; parent = path.Dir(parent) {
		if found, listed := p[parent]; listed {
			return found
		}
	}
	t.Fatalf("docs/dev/architecture.md puts %s in no part", folder)
	return part{}
}

func load(t *testing.T, config packages.Config, patterns ...string) []*packages.Package {
	t.Helper()
	config.Dir = repoRoot(t)
	loaded, err := packages.Load(&config, patterns...)
	if err != nil || len(loaded) == 0 {
		t.Fatalf("loaded %d packages: %v", len(loaded), err)
	}
	return loaded
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	parts := readParts(t)
	for _, pkg := range load(t, packages.Config{Mode: packages.NeedName | packages.NeedImports}, "./cmd/...", "./lib/...", "./internal/...") {
		folder := strings.TrimPrefix(pkg.PkgPath, modulePrefix)
		from := parts.holding(t, folder)
		for importPath := range pkg.Imports {
			imported, ours := strings.CutPrefix(importPath, modulePrefix)
			if !ours {
				continue
			}
			if to := parts.holding(t, imported); to.name != from.name && !slices.Contains(from.mayImport, to.name) {
				t.Errorf("%s (%s) imports %s (%s), which docs/dev/architecture.md forbids", folder, from.name, imported, to.name)
			}
		}
	}
}

// TestTypesCheckForMacOS finds what is Linux's alone, in a few seconds where cross-compiling takes minutes.
func TestTypesCheckForMacOS(t *testing.T) {
	t.Parallel()
	root := repoRoot(t)
	config := packages.Config{
		Mode:  packages.NeedName | packages.NeedImports | packages.NeedDeps | packages.NeedTypes | packages.NeedSyntax,
		Env:   append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0"),
		Tests: true,
		ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
			file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
			if err == nil && !strings.HasPrefix(name, root) {
				dropBodies(file) // Only the declarations of others' code matter.
			}
			return file, err
		},
	}
	for _, pkg := range load(t, config, "./...") {
		if strings.HasSuffix(pkg.PkgPath, ".test") { // The generated main package.
			continue
		}
		for _, err := range pkg.Errors {
			t.Error(err)
		}
	}
}

func dropBodies(file *ast.File) {
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
}
