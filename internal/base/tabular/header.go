package tabular

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// MaxTitleLines may stand above a header.
const MaxTitleLines = 20

// Header is where a table begins.
type Header struct {
	Names []string
	Dialect
	Line int64  // In the file, from 1, where FindHeader found it.
	line string // "" for a header that the file does not have.
}

// Score says how much a line, split in one way, looks like the wanted header. Zero is not at all.
// It may rewrite the names.
type Score func(*Header) int

// Having returns the score of a header that has all of some columns, given as Key reduces them.
func Having(keys ...string) Score {
	return func(h *Header) int {
		if slices.ContainsFunc(keys, func(key string) bool { return h.Column(key) < 0 }) {
			return 0
		}
		return len(h.Names)
	}
}

// Column returns the place of the column whose name Key reduces to key, or -1.
func (h *Header) Column(key string) int {
	return slices.IndexFunc(h.Names, func(name string) bool { return Key(name) == key })
}

// FindHeader returns the line near the top of the file, and the way to split it, that scores highest, or nil.
func (f *File) FindHeader(score Score) *Header {
	head, whole := f.Head()
	return FindHeader(head, whole, f.Delimiter, score)
}

// FindHeader is [File.FindHeader] on the head of a file. Whole says that it is all of the file.
func FindHeader(head []byte, whole bool, delimiter string, score Score) (best *Header) {
	lines, bestScore := FirstLines(head, whole, MaxTitleLines+1), 0
	for i, line := range lines {
		below := lines[min(i+1, len(lines)-1)]
		if header, points := headerOf(string(line), string(below), delimiter, score); points > bestScore {
			best, bestScore = header, points
			// The line is a part of the head, so their capacities differ by its offset.
			best.Line = int64(bytes.Count(head[:cap(head)-cap(line)], []byte("\n"))) + 1
		}
	}
	return best
}

// HeaderOf returns the way to split one line that scores highest, or nil. Below is the line after it.
func HeaderOf(line, below, delimiter string, score Score) *Header {
	header, _ := headerOf(line, below, delimiter, score)
	return header
}

func headerOf(line, below, delimiter string, score Score) (best *Header, bestScore int) {
	for _, dialect := range dialectsOf(line, below, delimiter) {
		header := &Header{Dialect: dialect, line: line, Names: dialect.Split(nil, strings.TrimPrefix(line, "#"))}
		for i, name := range header.Names {
			header.Names[i] = Trim(name)
		}
		points := score(header)
		// The words of a title may be known names too, so a header of words must be nearly all such.
		isTitle := dialect.Delimiter == " " && delimiter == "" && (points <= 2 || 3*points < 2*len(header.Names))
		if points > bestScore && !isTitle {
			best, bestScore = header, points
		}
	}
	return best, bestScore
}

// afterFirstName finds a delimiter of the user's own, as sacct --delimiter writes it.
var afterFirstName = regexp.MustCompile(`^[\s"#]*[A-Za-z]+"? *([^\pL\pN"_.=()\[\]\s]+)`)

func dialectsOf(line, below, given string) []Dialect {
	if ruler.MatchString(below) {
		return []Dialect{ruledBy(below)}
	}
	if given != "" {
		return []Dialect{{Delimiter: given}}
	}
	own := ","
	if match := afterFirstName.FindStringSubmatch(line); match != nil && strings.Trim(match[1], ",;") != "" {
		own = match[1]
	}
	var dialects []Dialect
	for _, delimiter := range []string{own, ",", ";", "\t", "|", " "} {
		if strings.Contains(line, delimiter) && (delimiter != own || dialects == nil) {
			dialects = append(dialects, Dialect{Delimiter: delimiter})
		}
	}
	if dialects == nil {
		return []Dialect{{Delimiter: own}}
	}
	return dialects
}
