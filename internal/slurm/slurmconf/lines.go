package slurmconf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/input"
)

const (
	maxFileSize = 256 << 20 // Bytes of text in one file.
	maxIncludes = 10000
)

// line is a line of a file, and where it came from.
type line struct {
	text   string
	file   string
	number int64
}

func (l line) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s:%d: %w", l.file, l.number, err)
}

func openText(r io.Reader) (io.Reader, error) {
	unpacked, err := input.Decompress(r)
	if err != nil {
		return nil, err
	}
	return input.Text(unpacked), nil
}

// readLines returns the lines that are not blank.
func readLines(r io.Reader, name string) ([]line, error) {
	text, err := openText(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var lines []line
	for source, size := input.NewLines(text), 0; ; {
		content, err := source.Next()
		l := line{strings.ReplaceAll(string(content), "\u00a0", " "), name, source.Number}
		size += len(content) + 1
		switch {
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return nil, l.wrap(err)
		case size > maxFileSize:
			return nil, l.wrap(errors.New("the file is larger than the limit of 256 MiB"))
		case bytes.IndexByte(content, 0) >= 0:
			return nil, l.wrap(errors.New("this is binary data, or UTF-16 without a byte-order mark; save it as UTF-8"))
		case strings.TrimSpace(l.text) != "":
			lines = append(lines, l)
		}
	}
}

func readFile(path string) ([]line, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It was only read.
	return readLines(file, path)
}

// uncomment cuts a line at its first # that is not escaped.
func uncomment(text string) string {
	for i := range len(text) {
		if text[i] == '#' && (i == 0 || text[i-1] != '\\') {
			text = text[:i]
			break
		}
	}
	return strings.TrimRight(strings.ReplaceAll(text, `\#`, "#"), " \t")
}

// statements drops comments and joins each line that ends in a backslash to the next.
func statements(lines []line) []line {
	var joined []line
	for i := 0; i < len(lines); i++ {
		first := lines[i]
		var text strings.Builder
		for {
			part, continues := strings.CutSuffix(uncomment(lines[i].text), `\`)
			text.WriteString(part)
			if !continues || i+1 == len(lines) || lines[i+1].number != lines[i].number+1 {
				break
			}
			i++
		}
		first.text = strings.TrimSpace(text.String())
		if first.text != "" {
			joined = append(joined, first)
		}
	}
	return joined
}

// pair is one Key=Value. Its sign is + for += and - for -=.
type pair struct {
	key, value string
	sign       string
}

func (p pair) is(key string) bool { return strings.EqualFold(p.key, key) }

func newPair(key, value string) pair {
	key = strings.TrimSpace(key)
	if strings.HasSuffix(key, "+") || strings.HasSuffix(key, "-") {
		return pair{strings.TrimSpace(key[:len(key)-1]), value, key[len(key)-1:]}
	}
	return pair{key: key, value: value}
}

// splitPairs reads Key=Value Key = "a value" and so on.
func splitPairs(text string) ([]pair, error) {
	var pairs []pair
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		key, rest, found := strings.Cut(text, "=")
		if !found || len(strings.Fields(key)) != 1 {
			return nil, fmt.Errorf("%.60q is not Key=Value", text)
		}
		value, rest, err := cutValue(rest)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, newPair(key, value))
		text = rest
	}
	return pairs, nil
}

func cutValue(text string) (value, rest string, err error) {
	text = strings.TrimLeft(text, " \t")
	if quoted, isQuoted := strings.CutPrefix(text, `"`); isQuoted {
		value, rest, closed := strings.Cut(quoted, `"`)
		if !closed {
			return "", "", fmt.Errorf("%.60q lacks its closing quote", text)
		}
		return value, rest, nil
	}
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], text[end:], nil
	}
	return text, "", nil
}

var templateMark = regexp.MustCompile(`\{\{|\{%|<%`)

// walker visits the statements of a file in the syntax of slurm.conf, following Include lines.
type walker struct {
	visit    func(line, []pair) error
	cluster  string   // What %c stands for in an included file's name.
	open     []string // The chain of files being read.
	includes int
	secret   bool // The file holds a password, so errors must not quote it.
}

func (w *walker) file(path string) error {
	lines, err := readFile(path)
	if err != nil {
		return err
	}
	return w.walk(path, lines)
}

func (w *walker) walk(path string, lines []line) error {
	w.open = append(w.open, path)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	for _, l := range statements(lines) {
		if !w.secret && templateMark.MatchString(l.text) {
			return l.wrap(errors.New("this is a template, not a configuration; give the file that is rendered from it"))
		}
		if words := strings.Fields(l.text); len(words) == 2 && strings.EqualFold(words[0], "include") {
			if err := w.include(l, strings.Trim(words[1], `"`)); err != nil {
				return err
			}
			continue
		}
		pairs, err := splitPairs(l.text)
		if err != nil && (w.secret || strings.Contains(strings.ToLower(l.text), "pass")) {
			err = errors.New("the line is not Key=Value")
		}
		if err == nil {
			if pairs[0].is("ClusterName") {
				w.cluster = strings.ToLower(pairs[0].value)
			}
			err = w.visit(l, pairs)
		}
		if err != nil {
			return l.wrap(err)
		}
	}
	return nil
}

func (w *walker) include(from line, name string) error {
	paths := w.findIncluded(strings.ReplaceAll(name, "%c", w.cluster), filepath.Dir(from.file))
	if len(paths) == 0 && !strings.Contains(name, "*") {
		return from.wrap(fmt.Errorf("the included file %s is missing; put a copy beside %s", name, filepath.Base(from.file)))
	}
	for _, path := range paths {
		if slices.ContainsFunc(w.open, func(open string) bool { return sameFile(open, path) }) {
			return from.wrap(fmt.Errorf("an Include loop: %s includes %s", strings.Join(w.open, " includes "), path))
		}
		w.includes++
		if w.includes > maxIncludes {
			return from.wrap(fmt.Errorf("more than the limit of %d files are included", maxIncludes))
		}
		if err := w.file(path); err != nil {
			return err
		}
	}
	return nil
}

// findIncluded prefers a copy beside the including file to an absolute path, so that
// an edited copy of /etc/slurm is read whole and not mixed with the original.
func (w *walker) findIncluded(name, folder string) []string {
	candidates := []string{filepath.Join(filepath.Dir(w.open[0]), name), filepath.Join(folder, name)}
	if filepath.IsAbs(name) {
		candidates = nil
		for parts := strings.Split(filepath.Clean(name), "/")[1:]; len(parts) > 0; parts = parts[1:] {
			if len(parts) > 1 || !strings.Contains(parts[0], "*") {
				candidates = append(candidates, filepath.Join(folder, filepath.Join(parts...)))
			}
		}
		// A file that includes another of its own name does not mean itself.
		candidates = slices.DeleteFunc(candidates, func(path string) bool { return sameFile(path, w.open[len(w.open)-1]) })
		candidates = append(candidates, name)
		if isFile(name) && w.isInstalled(name) {
			return []string{name}
		}
	}
	for _, path := range candidates {
		if isFile(path) {
			return []string{path}
		}
		if matches, _ := filepath.Glob(path); len(matches) > 0 { // A bad pattern matches nothing.
			return matches
		}
	}
	return nil
}

// isInstalled reports whether a path lies under the main file's own folder.
func (w *walker) isInstalled(path string) bool {
	folder, err := filepath.Abs(filepath.Dir(w.open[0]))
	return err == nil && strings.HasPrefix(path, folder+"/")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
