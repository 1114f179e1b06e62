package moab

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// cutNodeLine splits "LEAD Node 'NODE' status: STATUS". Other lines about a node have no state.
func cutNodeLine(line []byte) (lead, node, status []byte, ok bool) {
	before, status, found := bytes.Cut(line, []byte("' status:"))
	if !found {
		return nil, nil, nil, false
	}
	quote := bytes.LastIndexByte(before, '\'')
	if quote < 0 || !bytes.HasPrefix(status, []byte(" state=")) && !bytes.Contains(status, []byte("state='")) {
		return nil, nil, nil, false
	}
	lead, ok = bytes.CutSuffix(before[:quote], []byte("Node "))
	return lead, before[quote+1:], status, ok
}

// stamp is a date, a time of day, a fraction and an offset.
var stamp = regexp.MustCompile(`^\s*(\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d)([.,]\d+)?(Z|[-+]\d\d:?\d\d)?\s`)

// clock reads the times that lines begin with. Most lines have the second of the one before.
type clock struct {
	zone          *time.Location
	second, after string // The last stamp, before and after its fraction.
	time          int64
}

func (c *clock) read(lead []byte) (int64, error) {
	if n := len(c.second); n > 0 && len(lead) > n && string(lead[:n]) == c.second {
		if lead[n] == '.' || lead[n] == ',' {
			for n++; n < len(lead) && lead[n]-'0' <= 9; {
				n++
			}
		}
		if rest := lead[n:]; len(rest) >= len(c.after) && string(rest[:len(c.after)]) == c.after {
			return c.time, nil
		}
	}
	parts := stamp.FindSubmatchIndex(lead)
	if parts == nil {
		return 0, fmt.Errorf("%.40q does not begin with a time such as 2016-02-03T10:15:07.000-0600", bytes.TrimSpace(lead))
	}
	second, after := string(lead[:parts[3]]), string(lead[max(parts[3], parts[5]):parts[1]])
	at, err := units.ParseTime(second+strings.TrimSpace(after), c.zone)
	if err != nil || at > units.MaxTime {
		return 0, fmt.Errorf("%q is not a possible time", bytes.TrimSpace(lead[:parts[1]]))
	}
	c.second, c.after, c.time = second, after, at
	return at, nil
}

// measurement is what a line says of its node.
type measurement struct {
	state              trace.Activity
	reservations, jobs string
}

// status is the end of a node line, with its meaning.
type status struct {
	text string
	measurement
	oddState string // The line's state, if it is none of the six.
}

var errIncomplete = errors.New("the node's status is incomplete")

func parseStatus(text string) (*status, error) {
	var values [3]string
	for i, opening := range []string{"state='", "rsvlist='", "joblist='"} {
		_, rest, _ := strings.Cut(text, opening)
		var closed bool
		values[i], _, closed = strings.Cut(rest, "'")
		if !closed || strings.HasSuffix(values[i], "=") {
			return nil, fmt.Errorf("%w: it lacks %s...'", errIncomplete, opening)
		}
	}
	s := &status{
		text: text, measurement: measurement{
			trace.Activity(strings.ToLower(values[0])), tidyList(values[1]), tidyList(values[2]),
		},
	}
	if !s.state.Measured() {
		s.measurement = measurement{state: trace.ActivityError}
		s.oddState = fmt.Sprintf("%.20q", values[0])
	}
	return s, nil
}

func tidyList(list string) string {
	if strings.EqualFold(strings.Trim(list, "[] "), "none") {
		return ""
	}
	return strings.Join(strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }), ",")
}
