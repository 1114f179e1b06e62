package panda

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
)

// entry is a member of a file of sites or of links, of either generation.
type entry struct {
	siteEntry
	linkEntry
}

func (r *reader) readJSON(in *foreign.Input) error {
	document := tabular.NewJSON(in, in.Name)
	visit := func(name string) error {
		line := document.Line()
		if name == "Grid_Name" || name == "Sites_Information" {
			return fmt.Errorf("%s:%d: this is a run's configuration; name its files of sites, links and jobs instead",
				in.Name, line)
		}
		var e entry
		bad, err := document.Decode(&e)
		if err != nil {
			return err
		}
		if bad == nil {
			bad = r.addEntry(name, &e)
		}
		if bad != nil {
			return in.BadRow(line, fmt.Errorf("%.80s: %w", name, bad))
		}
		return nil
	}
	for {
		if err := document.EachMember(visit); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *reader) addEntry(name string, e *entry) error {
	if e.RSE != nil || e.GFLOPS != 0 || e.CPUInfo != nil || e.Properties != nil || e.CPUCount != nil {
		return r.addSite(name, &e.siteEntry)
	}
	from, to, _ := strings.Cut(name, ":")
	from, to = cmp.Or(e.Source, from), cmp.Or(e.Destination, to)
	if from == "" || to == "" {
		return errors.New("this is neither a site nor a link, whose name is FROM:TO")
	}
	return r.addLink(from, to, &e.linkEntry)
}

// amount is a number, or a string that holds one.
type amount float64

func (a *amount) UnmarshalJSON(data []byte) error {
	spelling := strings.TrimSpace(strings.Trim(string(data), `"`))
	if spelling == "null" || spelling == "" {
		return nil
	}
	x, err := strconv.ParseFloat(spelling, 64)
	if err != nil || !(-1e30 < x && x < 1e30) {
		return fmt.Errorf("%.40s is not a number", data)
	}
	*a = amount(x)
	return nil
}

// quantity is a number with one of SimGrid's units, such as 165.74Mbps, 3181MBps, 26ms or 8GiB.
// It is held in bytes and seconds.
type quantity float64

var (
	quantityForm = regexp.MustCompile(`^([0-9.]+(?:[eE][-+]?[0-9]+)?) *(?:([kKMGTP]?)(i?)(B|Bps|bps)|([munp]?)s)?$`)
	timePrefixes = map[string]float64{"": 1, "m": 1e3, "u": 1e6, "n": 1e9, "p": 1e12}
)

func (q *quantity) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	match := quantityForm.FindStringSubmatch(strings.TrimSpace(strings.Trim(string(data), `"`)))
	if match == nil {
		return fmt.Errorf("%.40s is not an amount such as 100Mbps, 500MBps, 26ms or 8GB", data)
	}
	var x amount
	if err := x.UnmarshalJSON([]byte(match[1])); err != nil {
		return err
	}
	base := amount(1000)
	if match[3] == "i" {
		base = 1024
	}
	for range strings.IndexAny(" KMGTP", cmp.Or(strings.ToUpper(match[2]), " ")) {
		x *= base
	}
	if match[4] == "bps" {
		x /= 8
	}
	*q = quantity(float64(x) / timePrefixes[match[5]])
	return nil
}

// storedFile is a file at one of CGSim's sites, written [name, bytes].
type storedFile struct {
	name  string
	bytes amount
}

func (f *storedFile) UnmarshalJSON(data []byte) error {
	var name json.RawMessage
	pair := []any{&name, &f.bytes}
	if err := json.Unmarshal(data, &pair); err != nil || len(pair) != 2 || f.bytes < 0 || f.bytes >= 1<<53 {
		return fmt.Errorf("files: %.60s is not [name, bytes]", data)
	}
	if json.Unmarshal(name, &f.name) != nil {
		f.name = string(name) // A number.
	}
	return nil
}
