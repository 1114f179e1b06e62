package experiment

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/remark"
)

var (
	// tallyLine matches a remark that begins with a count, as those of remark.Log.Count do.
	tallyLine = regexp.MustCompile(`^(\d+) ([a-zA-Z ()-]+): (.*)$`)
	example   = regexp.MustCompile(`, such as job \d+`)
)

// digest gathers the remarks of all runs, so that each is said once, with the range of its counts.
type digest struct {
	byTopic map[string]*recurring
	all     []*recurring
}

type recurring struct {
	line     string // As said with the highest count.
	min, max int64
	runs     int
}

// add takes the remarks of one run.
func (d *digest) add(lines []string) {
	if d.byTopic == nil {
		d.byTopic = map[string]*recurring{}
	}
	var seen []*recurring
	for _, line := range lines {
		topic, count := topicOf(line)
		r := d.byTopic[topic]
		if r == nil {
			r = &recurring{line: line, min: count, max: count}
			d.byTopic[topic] = r
			d.all = append(d.all, r)
		}
		r.min = min(r.min, count)
		if count > r.max {
			r.line, r.max = line, count
		}
		if !slices.Contains(seen, r) {
			seen = append(seen, r)
			r.runs++
		}
	}
}

// topicOf returns a remark without its count and its example, and the count.
func topicOf(line string) (topic string, count int64) {
	parts := tallyLine.FindStringSubmatch(example.ReplaceAllString(line, ""))
	if parts == nil {
		return line, 0
	}
	count, _ = strconv.ParseInt(parts[1], 10, 64)
	if noun := parts[2]; count == 1 {
		parts[2] = strings.TrimPrefix(remark.Plural(0, noun), "0 ")
	}
	return parts[2] + ": " + parts[3], count
}

func (d *digest) tell(remarks *remark.Log, runs int) {
	for _, r := range d.all {
		line := r.line
		if r.min < r.max {
			line = fmt.Sprintf("%d to %s", r.min, line)
		}
		if r.runs < runs {
			line += fmt.Sprintf(" (in %d of %d runs)", r.runs, runs)
		}
		remarks.Sayf("%s", line)
	}
}
