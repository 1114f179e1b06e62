package trace

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/jobtrace/jobtrace/lib/remark"
)

// lettersOf reduces a keyword to what is left however it was typed: its letters, narrow and in lower case.
func lettersOf(word string) string {
	return strings.Map(func(r rune) rune {
		if '！' <= r && r <= '～' {
			r -= '！' - '!'
		}
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

// respell returns the keyword that a word is, apart from case, width, spaces and punctuation, or else the word.
func respell[Word ~string](word Word, keywords []Word) (_ Word, found bool) {
	if slices.Contains(keywords, word) {
		return word, true
	}
	letters := lettersOf(string(word))
	for _, keyword := range keywords {
		if lettersOf(string(keyword)) == letters {
			return keyword, true
		}
	}
	return word, false
}

var recordTypes = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(recordLayouts())) })

var jobFieldNames = sync.OnceValue(func() (names []string) {
	for i := range jobLayout.Fields {
		names = append(names, jobLayout.Fields[i].Name)
	}
	return names
})

// IsUserField reports whether a name of a field or record is one that users own, as all that start with x_ are.
func IsUserField(name string) bool { return strings.HasPrefix(name, "x_") }

// strangers remarks on names that pass through unused, though they may have been meant as ours.
type strangers struct{ seen map[stranger]bool }

type stranger struct {
	name   string
	isType bool
}

func (s *strangers) isNew(met stranger) bool {
	const maxNoted = 100
	if IsUserField(met.name) || len(s.seen) == maxNoted || s.seen[met] {
		return false
	}
	if s.seen == nil {
		s.seen = map[stranger]bool{}
	}
	s.seen[met] = true
	return true
}

func (s *strangers) noteType(name string, origin Origin, remarks *remark.Log) {
	if s.isNew(stranger{name, true}) {
		remarks.Sayf("%s: records of the unknown type %.40q play no part%s", origin, name, remark.Suggest(name, recordTypes()))
	}
}

func (s *strangers) noteFields(job *Job, remarks *remark.Log) {
	for _, member := range job.Extra {
		if !s.isNew(stranger{name: member.Name}) {
			continue
		}
		if meant, found := respell(member.Name, jobFieldNames()); found {
			remarks.Sayf("%s: the unknown field %.40q plays no part; did you mean %q?", job.Origin, member.Name, meant)
		}
	}
}

// Types lists the types of record that this release knows, in the order of their names.
func Types() []string { return slices.Clone(recordTypes()) }
