package editor

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/codec"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// pseudonymBytes make a clash among 100,000 names rarer than one in 50,000.
const pseudonymBytes = 6

// nameKind is a set of names that Slurm keeps apart from other sets.
type nameKind struct {
	word     string // Begins its pseudonyms, and reveals it.
	caseless bool
	builtIn  string // The names that mean something to Slurm, and so stay.
}

var (
	userNames      = nameKind{word: "user", builtIn: cluster.RootAccount}
	accountNames   = nameKind{word: "acct", caseless: true, builtIn: cluster.RootAccount + " all"}
	groupNames     = nameKind{word: "group", builtIn: "ALL"}
	clusterNames   = nameKind{word: "cluster", caseless: true}
	partitionNames = nameKind{word: "partition"}
	qosNames       = nameKind{word: "qos", caseless: true, builtIn: "normal all"}
	featureNames   = nameKind{word: "feature"}
	licenseNames   = nameKind{word: "license", caseless: true}
	gresNames      = nameKind{word: "gres", caseless: true, builtIn: "gres gpu mps shard no_consume"}
	siteNames      = nameKind{word: "site"}
)

// scrubbedKinds are sought in free text, in this order.
var scrubbedKinds = []nameKind{
	userNames, accountNames, groupNames, partitionNames, qosNames, featureNames, licenseNames, siteNames, clusterNames,
}

// CheckRevealed makes sure that Anonymise can keep all that a list names: the kinds cluster,
// partition, qos, node, feature, license, gres and site, and fields or types of record that start with x_.
func CheckRevealed(list []string) error {
	kinds := []string{"cluster", "partition", "qos", "node", "feature", "license", "gres", "site"}
	for _, word := range list {
		if !slices.Contains(kinds, word) && !trace.IsUserField(word) {
			return fmt.Errorf("%.80q cannot be kept; try %s or a field that starts with x_", word, strings.Join(kinds, ", "))
		}
	}
	return nil
}

// pseudonyms are keyed hashes of names: without the key nobody can test a guess.
type pseudonyms struct {
	mac      hash.Hash
	revealed map[string]bool
	given    map[string]map[string]string // By kind and name.
	stems    map[string]string            // What each run of letters in a node's name becomes.
}

func newPseudonyms(key []byte, revealed []string) *pseudonyms {
	p := &pseudonyms{
		mac:      hmac.New(sha256.New, key),
		revealed: map[string]bool{},
		given:    map[string]map[string]string{},
		stems:    map[string]string{},
	}
	for _, word := range revealed {
		p.revealed[word] = CheckRevealed([]string{word}) == nil
	}
	return p
}

// keyed returns the rule that hashes names, and begins their pseudonyms with a word.
func (p *pseudonyms) keyed(word string) rule {
	return func(name string) string {
		if name == "" {
			return ""
		}
		p.mac.Reset()
		p.mac.Write([]byte(word + "\x00" + name))
		return word + "_" + hex.EncodeToString(p.mac.Sum(nil)[:pseudonymBytes])
	}
}

// named is keyed for a kind whose names are few. It remembers them, so that scrub finds them in text.
func (p *pseudonyms) named(kind nameKind) rule {
	if p.revealed[kind.word] {
		return func(name string) string { return name }
	}
	if p.given[kind.word] == nil {
		p.given[kind.word] = map[string]string{}
	}
	given, builtIn := p.given[kind.word], strings.Fields(kind.builtIn)
	return func(spelling string) string {
		name := spelling
		if kind.caseless {
			name = strings.ToLower(name)
		}
		if name == "" || slices.Contains(builtIn, name) {
			return spelling
		}
		if given[name] == "" {
			given[name] = p.keyed(kind.word)(name)
		}
		return given[name]
	}
}

func (p *pseudonyms) count(kind nameKind) int64 { return int64(len(p.given[kind.word])) }

var letters = regexp.MustCompile(`\pL+`)

// hosts replaces the letters in a host list. Slurm picks nodes in the order of their names,
// so the numbers stay, and orderNodes finds letters that sort as the real ones do.
func (p *pseudonyms) hosts(list string) string {
	if list == "" || cluster.IsAll(list) || p.revealed["node"] {
		return list
	}
	return letters.ReplaceAllStringFunc(list, func(stem string) string {
		if p.stems[stem] == "" {
			p.stems[stem] = "n"
		}
		return p.stems[stem]
	})
}

// orderNodes names the runs of letters that hosts has seen na, nb and so on, in their own order.
func (p *pseudonyms) orderNodes() {
	const alphabet = 26
	for rank, stem := range slices.Sorted(maps.Keys(p.stems)) {
		suffix := ""
		for rest := len(p.stems) - 1; rest > 0; rest /= alphabet {
			suffix = string(rune('a'+rank%alphabet)) + suffix
			rank /= alphabet
		}
		p.stems[stem] = "n" + suffix
	}
}

var (
	// A name may hold dots, dashes and underscores, or be joined to other words by them.
	longWord   = regexp.MustCompile(`[\pL\pN]+(?:[._-]+[\pL\pN]+)*`)
	shortWord  = regexp.MustCompile(`[\pL\pN]+`)
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// scrub replaces the known names in free text.
func (p *pseudonyms) scrub(text string) string {
	if whole := p.known(text); whole != text {
		return whole
	}
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if pseudonym := p.known(word); pseudonym != word {
			return pseudonym
		}
		return shortWord.ReplaceAllStringFunc(word, p.known)
	})
}

func (p *pseudonyms) known(word string) string {
	lower := strings.ToLower(word)
	for _, kind := range scrubbedKinds {
		for _, spelling := range [...]string{word, lower} {
			if pseudonym := p.given[kind.word][spelling]; pseudonym != "" {
				return pseudonym
			}
		}
	}
	return word
}

// scrubJSON scrubs each string of a JSON value, the names of its members included.
func (p *pseudonyms) scrubJSON(encoded string) string {
	return jsonString.ReplaceAllStringFunc(encoded, func(quoted string) string {
		var text string
		_ = json.Unmarshal([]byte(quoted), &text) // The reader has checked it.
		return string(codec.AppendString(nil, p.scrub(text)))
	})
}
