package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// eachLine calls visit with each line, and puts the name and line number on an error.
func eachLine(content io.Reader, name string, visit func(line string) error) error {
	lines := input.NewLines(content)
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(string(plainSpaces(line)))
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", name, lines.Number, err)
		}
	}
}

// eachRecord calls visit with the text of each of scontrol's records, on one line or many.
// A record begins with a line that starts with one of the openers.
func eachRecord(content io.Reader, name string, openers []string, visit func(text string) error) error {
	var text []byte
	var first int64
	lines := input.NewLines(content)
	for {
		line, err := lines.Next()
		line = plainSpaces(line)
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return fmt.Errorf("%s:%d: %w", name, lines.Number, err)
		}
		if ended || startsWith(strings.TrimSpace(string(line)), openers) {
			if first > 0 {
				if err := visit(string(text)); err != nil {
					return fmt.Errorf("%s:%d: %w", name, first, err)
				}
			}
			text, first = text[:0], lines.Number
		}
		if ended {
			return nil
		}
		text = append(append(text, line...), '\n')
		if len(text) > input.MaxLine {
			return fmt.Errorf("%s:%d: the record is longer than the limit of 16 MiB", name, first)
		}
	}
}

func plainSpaces(line []byte) []byte {
	if !bytes.Contains(line, noBreakSpace) {
		return line
	}
	return bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
}

func startsWith(line string, openers []string) bool {
	for _, opener := range openers {
		if strings.HasPrefix(line, opener) {
			return true
		}
	}
	return false
}

type pair struct{ key, value string }

// record is the pairs of one thing. Its methods read values, and keep the first error in err.
type record struct {
	pairs []pair
	zone  *time.Location
	err   error
}

// parse finds the Key=Value words in text. Values that may hold spaces must be cut out first.
func (c *Cluster) parse(text string) *record {
	r := &record{zone: c.Zone, pairs: make([]pair, 0, strings.Count(text, "="))}
	for word := range strings.FieldsSeq(text) {
		if key, value, isPair := strings.Cut(word, "="); isPair {
			r.pairs = append(r.pairs, pair{key, value})
		}
	}
	return r
}

func (r *record) find(key string) (value string, found bool) {
	for _, p := range r.pairs {
		if p.key == key {
			return p.value, true
		}
	}
	return "", false
}

func (r *record) has(key string) bool {
	_, found := r.find(key)
	return found
}

// require notes an error for a key that every whole record has.
func (r *record) require(keys ...string) {
	for _, key := range keys {
		if !r.has(key) {
			r.fail(key, errors.New("is missing; is the output cut short?"))
		}
	}
}

func (r *record) fail(key string, err error) {
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s: %w", key, err)
	}
}

// text returns the value of the first of the keys that has one.
func (r *record) text(keys ...string) string {
	for _, key := range keys {
		if value, _ := r.find(key); value != "" && value != "(null)" && value != "N/A" {
			return strings.Clone(value) // Otherwise one word would keep the record's whole text in memory.
		}
	}
	return ""
}

var unknownValue = cluster.Words{"", "*", "None", "Unknown", "UNLIMITED", "Partition_Limit", "NOT_SET", "INVALID"}

func (r *record) value(key, text string, parse func(string) (int64, error)) opt.Int {
	text = strings.Trim(text, `"`)
	if unknownValue.Has(text) {
		return opt.Int{}
	}
	n, err := parse(text)
	r.fail(key, err)
	return opt.Of(n)
}

func (r *record) number(key string) opt.Int { return r.value(key, r.text(key), parseNumber) }
func (r *record) span(key string) opt.Int   { return r.value(key, r.text(key), units.ParseSpan) }
func (r *record) memory(key string) opt.Int { return r.value(key, r.text(key), units.ParseMemory) }

func (r *record) time(key string) opt.Int {
	return r.value(key, r.text(key), func(text string) (int64, error) { return parseTime(text, r.zone) })
}

// part reads one of the numbers in a value such as 2-4 or 16:0:*:*.
func (r *record) part(key, separator string, index int) opt.Int {
	parts := strings.Split(r.text(key), separator)
	if index >= len(parts) {
		return opt.Int{}
	}
	return r.value(key, parts[index], parseNumber)
}

// assign gives a machine's record the values of some keys.
func (c *Cluster) assign(part cluster.Part, r *record, keys ...string) {
	for _, key := range keys {
		if value, found := r.find(key); found {
			r.err = cmp.Or(r.err, c.assigner.Assign(part, key, value))
		}
	}
}

// parseNumber also reads the K with which scontrol shortens large counts.
func parseNumber(text string) (int64, error) {
	digits, thousands := strings.CutSuffix(text, "K")
	n, err := strconv.ParseInt(digits, 10, 40)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	if thousands {
		n <<= 10
	}
	return n, nil
}

func parseTime(text string, zone *time.Location) (int64, error) {
	seconds, err := units.ParseTime(text, zone)
	if err != nil {
		err = fmt.Errorf("%.40q is not a full date and time; save the output with SLURM_TIME_FORMAT unset", text)
	}
	return seconds, err
}

// nameOf drops the number from a value such as u01(2001).
func nameOf(value string) string {
	name, _, _ := strings.Cut(value, "(")
	return name
}
