package edit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/internal/codec"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// pseudonymBytes make a clash among 100,000 names rarer than one in 50,000.
const pseudonymBytes = 6

// pseudonyms are keyed hashes of names: without the key nobody can test a guess.
type pseudonyms struct {
	mac             hash.Hash
	users, accounts map[string]string
}

func newPseudonyms(key []byte) *pseudonyms {
	return &pseudonyms{mac: hmac.New(sha256.New, key), users: map[string]string{}, accounts: map[string]string{}}
}

// keyed returns the rule for one kind of name, which begins its pseudonyms.
func (p *pseudonyms) keyed(kind string) func(string) string {
	return func(name string) string {
		if name == "" {
			return ""
		}
		p.mac.Reset()
		p.mac.Write([]byte(kind + "\x00" + name))
		return kind + "_" + hex.EncodeToString(p.mac.Sum(nil)[:pseudonymBytes])
	}
}

// remembered spares the names that mean something to Slurm.
func (p *pseudonyms) remembered(known map[string]string, kind, name string) string {
	if name == "" || name == cluster.RootAccount {
		return name
	}
	if known[name] == "" {
		known[name] = p.keyed(kind)(name)
	}
	return known[name]
}

func (p *pseudonyms) user(name string) string { return p.remembered(p.users, "user", name) }

// account ignores letter case, as Slurm does.
func (p *pseudonyms) account(name string) string {
	if name == cluster.AllNodes {
		return name
	}
	return p.remembered(p.accounts, "acct", strings.ToLower(name))
}

func (p *pseudonyms) program(name string) string {
	if name == trace.Unsampled {
		return name
	}
	return p.keyed("prog")(name)
}

// listOf applies a rule to a comma list, whose items may begin with the - that denies.
func listOf(rule func(string) string) func(string) string {
	return func(list string) string {
		return mapList(list, func(item string) string {
			if name, denied := strings.CutPrefix(item, "-"); denied {
				return "-" + rule(name)
			}
			return rule(item)
		})
	}
}

func unlessNumber(rule func(string) string) func(string) string {
	return func(word string) string {
		if strings.Trim(word, "0123456789") == "" {
			return word
		}
		return rule(word)
	}
}

var (
	// A name may hold dots, dashes and underscores, or be joined to other words by them.
	longWord   = regexp.MustCompile(`[\pL\pN]+(?:[._-]+[\pL\pN]+)*`)
	shortWord  = regexp.MustCompile(`[\pL\pN]+`)
	jsonString = regexp.MustCompile(`("(?:[^"\\]|\\.)*")(\s*:)?`)
)

// scrub replaces the users and accounts that free text names.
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
	for _, pseudonym := range [...]string{p.users[word], p.users[lower], p.accounts[lower]} {
		if pseudonym != "" {
			return pseudonym
		}
	}
	return word
}

func (p *pseudonyms) scrubJSON(encoded string) string { return mapStrings(encoded, p.scrub) }

// mapStrings changes each string of a JSON value, the names of its members included.
func mapStrings(encoded string, change func(string) string) string {
	return jsonString.ReplaceAllStringFunc(encoded, func(match string) string {
		var text string
		quoted := jsonString.FindStringSubmatch(match)[1]
		_ = json.Unmarshal([]byte(quoted), &text) // The reader has checked it.
		return string(codec.AppendString(nil, change(text))) + match[len(quoted):]
	})
}

// holdsText reports whether a JSON value has a string other than the names of members.
func holdsText(encoded string) bool {
	for _, match := range jsonString.FindAllStringSubmatch(encoded, -1) {
		if match[2] == "" {
			return true
		}
	}
	return false
}
