package tests

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const contentsPage = "docs/README.md"

var (
	fencedCode  = regexp.MustCompile("(?ms)^```.*?^```")
	inlineCode  = regexp.MustCompile("`[^`]*`")
	localLink   = regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	repoPath    = regexp.MustCompile("`((?:cmd|docs|internal|lib|testdata|tests)/[\\w./-]*\\w)`")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// TestLinks follows every link between pages, down to its heading, and finds every page in the table of contents.
func TestLinks(t *testing.T) {
	repo := os.DirFS(repoRoot(t))
	pages := pagesOf(t)
	prose := map[string]string{}
	for _, page := range pages {
		text, err := fs.ReadFile(repo, page)
		if err != nil {
			t.Fatal(err)
		}
		prose[page] = fencedCode.ReplaceAllString(string(text), "")
	}
	for page, text := range prose {
		for _, link := range localLink.FindAllStringSubmatch(inlineCode.ReplaceAllString(text, ""), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := fs.Stat(repo, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.Contains(anchorsOf(prose[target]), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
	for _, page := range pages {
		name, inManual := strings.CutPrefix(page, "docs/")
		if inManual && page != contentsPage && !strings.Contains(prose[contentsPage], "]("+name+")") {
			t.Errorf("%s lacks %s", contentsPage, page)
		}
	}
}

// TestNamedFilesExist finds each path of the repository that a page gives as code.
func TestNamedFilesExist(t *testing.T) {
	repo := os.DirFS(repoRoot(t))
	for _, page := range pagesOf(t) {
		text, err := fs.ReadFile(repo, page)
		if err != nil {
			t.Fatal(err)
		}
		if page == "CHANGELOG.md" { // It names the packages that have gone.
			continue
		}
		for _, named := range repoPath.FindAllSubmatch(text, -1) {
			if _, err := fs.Stat(repo, string(named[1])); err != nil {
				t.Errorf("%s names %s, which does not exist", page, named[1])
			}
		}
	}
}

func anchorsOf(page string) []string {
	var anchors []string
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return anchors
}
