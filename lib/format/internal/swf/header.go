package swf

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

const (
	// commentsMember is where a trace's header keeps the log's, with its credits.
	commentsMember = "swf_header"
	maxComments    = 500
	longestComment = 1000
)

// comments are the lines of a log's header, without their semicolons.
type comments []string

func commentsOf(extra opt.Extra) comments {
	var lines comments
	if text, has := extra.Get(commentsMember); has && json.Unmarshal([]byte(text), &lines) != nil {
		return nil
	}
	return lines
}

func (c *comments) add(line string) {
	line = strings.Trim(strings.Join(strings.Fields(line), " "), `,;" `) // A spreadsheet pads and quotes it.
	if line != "" && len(line) <= longestComment && len(*c) < maxComments {
		*c = append(*c, line)
	}
}

// member leaves out the notes: free text, which may hold paths and names that a trace's header must not.
func (c comments) member() opt.Extra {
	var kept comments
	inNote := false
	for _, line := range c {
		if key, _, isPair := strings.Cut(line, ": "); isPair && !strings.Contains(key, " ") {
			inNote = strings.EqualFold(key, "Note")
		}
		if !inNote {
			kept = append(kept, line)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	text, _ := json.Marshal(kept) // Strings always encode.
	return opt.Extra{{Name: commentsMember, JSON: string(text)}}
}

func (c comments) index(key string) int {
	return slices.IndexFunc(c, func(line string) bool {
		name, _, isPair := strings.Cut(line, ":")
		return isPair && strings.EqualFold(strings.TrimSpace(name), key)
	})
}

// number returns the first word after a key, or 0 where that is no positive number.
func (c comments) number(key string) int64 {
	i := c.index(key)
	if i < 0 {
		return 0
	}
	_, value, _ := strings.Cut(c[i], ":")
	for word := range strings.FieldsSeq(value) {
		n, _ := strconv.ParseInt(word, 10, 64) // A word that is no number gives 0.
		return min(max(n, 0), units.MaxTime)
	}
	return 0
}

func (c *comments) set(key string, value int64) {
	line := key + ": " + strconv.FormatInt(value, 10)
	if i := c.index(key); i < 0 {
		*c = append(*c, line)
	} else if c.number(key) != value {
		(*c)[i] = line
	}
}
