package tests

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// TestFoldersAreLayers finds two folders of lib and internal that import each other, by however long a way.
// lib/NAME and internal/NAME are the public and the private half of one folder.
func TestFoldersAreLayers(t *testing.T) {
	t.Parallel()
	folderOf := func(importPath string) string {
		steps := strings.Split(strings.TrimPrefix(importPath, modulePrefix), "/")
		return steps[min(1, len(steps)-1)]
	}
	imports := map[string]map[string]bool{}
	for _, pkg := range load(t, packages.Config{Mode: packages.NeedName | packages.NeedImports}, "./lib/...", "./internal/...") {
		from := folderOf(pkg.PkgPath)
		if imports[from] == nil {
			imports[from] = map[string]bool{}
		}
		for importPath := range pkg.Imports {
			if to := folderOf(importPath); to != from {
				imports[from][to] = true
			}
		}
	}
	cleared := map[string]bool{}
	var follow func(way []string, folder string)
	follow = func(way []string, folder string) {
		if i := slices.Index(way, folder); i >= 0 {
			t.Fatalf("imports run in a circle: %s", strings.Join(append(way[i:], folder), " -> "))
		}
		for next := range imports[folder] {
			if !cleared[next] {
				follow(append(way, folder), next)
			}
		}
		cleared[folder] = true
	}
	for folder := range imports {
		follow(nil, folder)
	}
}

func TestPackageNamesAreUnique(t *testing.T) {
	t.Parallel()
	paths := map[string]string{}
	for _, pkg := range load(t, packages.Config{Mode: packages.NeedName}, "./...") {
		if other := paths[pkg.Name]; other != "" && pkg.Name != "main" {
			t.Errorf("%s and %s share a name", other, pkg.PkgPath)
		}
		paths[pkg.Name] = pkg.PkgPath
	}
}

// TestEveryJobFieldIsHandled keeps a new field from being dropped silently on its way to a scheduler.
func TestEveryJobFieldIsHandled(t *testing.T) {
	t.Parallel()
	notes := []string{"SourceID", "AddedBy", "ExpectedStart", "Simulated", "Observed", "Origin"} // No scheduler needs these.
	for _, stage := range []struct {
		name    string
		folders []string
		exempt  []string
	}{
		{"the model of Slurm", []string{"lib/sim", "internal/sim"}, []string{
			"HetOffset", // The components come in its order.
		}},
		{"sbatch's options or the replay on real Slurm", []string{"lib/slurm/sbatch", "lib/replay"}, []string{
			"Groups", "EndsAs", // Neither is an option of a job.
		}},
	} {
		named := selectorsIn(t, stage.folders)
		for field := range reflect.TypeFor[trace.Job]().Fields() {
			if !field.Anonymous && !named[field.Name] && !slices.Contains(notes, field.Name) && !slices.Contains(stage.exempt, field.Name) {
				t.Errorf("%s never reads Job.%s; handle it, or exempt it here (see docs/dev/changes.md)", stage.name, field.Name)
			}
		}
	}
}

// selectorsIn returns the names that follow a dot in the product code below some folders.
func selectorsIn(t *testing.T, folders []string) map[string]bool {
	t.Helper()
	named := map[string]bool{}
	read := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "simtest") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if selector, is := node.(*ast.SelectorExpr); is {
				named[selector.Sel.Name] = true
			}
		}
		return nil
	}
	for _, folder := range folders {
		if err := filepath.WalkDir(filepath.Join(repoRoot(t), folder), read); err != nil {
			t.Fatal(err)
		}
	}
	return named
}
