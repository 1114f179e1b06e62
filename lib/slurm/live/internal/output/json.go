package output

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmjson"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// failures is the "errors" member of an answer.
type failures []struct{ Description, Error slurmjson.Text }

func (f failures) String() string {
	var said []string
	for _, failure := range f {
		said = append(said, strings.TrimSpace(string(failure.Description+" "+failure.Error)))
	}
	return strings.Join(said, "; ")
}

// ErrorsIn returns the errors that an answer in JSON reports, or else its text.
func ErrorsIn(answer []byte) string {
	var whole struct{ Errors failures }
	if err := json.Unmarshal(answer, &whole); err == nil && len(whole.Errors) > 0 {
		return whole.Errors.String()
	}
	return strings.TrimSpace(string(answer))
}

// readJSON streams a document, whose lists can run to gigabytes.
func (c *Cluster) readJSON(content io.Reader, name string) error {
	document := tabular.NewJSON(content, name)
	err := document.EachMember(func(key string) error { return c.readMember(document, key) })
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: the JSON is cut short", name)
	}
	if err == nil && document.HasMore() {
		return fmt.Errorf("%s: something follows the JSON; save each output in a file of its own", name)
	}
	return err
}

func (c *Cluster) readMember(document *tabular.JSON, key string) error {
	switch key {
	case "jobs":
		c.Jobs = nil
		return eachItem(document, c.addJob)
	case "nodes":
		c.Hosts = nil
		return eachItem(document, c.addNode)
	case "sinfo":
		return eachItem(document, c.groupAdder())
	case "partitions":
		c.Partitions = nil
		return eachItem(document, c.addPartitionObject)
	case "reservations":
		return eachItem(document, c.addReservationObject)
	case "licenses":
		return eachItem(document, func(o *object) error { return c.addLicense(o.record()) })
	case "qos", "QOS":
		return eachItem(document, c.addQOSObject)
	case "associations":
		return eachItem(document, c.addAssociationObject)
	case "shares":
		return document.EachMember(func(inner string) error {
			if inner != key {
				return document.Skip()
			}
			return eachItem(document, c.addShareObject)
		})
	case "slurm_conf", "slurm_conf_meta":
		return decodeInto(document, c.addConfigObject)
	}
	return c.readNote(document, key)
}

// readNote reads the members that stand beside the list.
func (c *Cluster) readNote(document *tabular.JSON, key string) error {
	switch key {
	case "meta":
		return decodeInto(document, func(meta *struct {
			Slurm struct{ Release, Cluster slurmjson.Text }
		}) error {
			c.release, c.name = cmp.Or(c.release, string(meta.Slurm.Release)), cmp.Or(c.name, string(meta.Slurm.Cluster))
			return nil
		})
	case "errors":
		return decodeInto(document, func(f *failures) error {
			if len(*f) > 0 {
				return fmt.Errorf("it reports: %.400s", f)
			}
			return nil
		})
	case "last_backfill", "last_update":
		return decodeInto(document, func(at *slurmjson.Number) error {
			if c.reading == Jobs {
				c.latest = max(c.latest, at.Or(0))
			} else {
				c.latestElsewhere = max(c.latestElsewhere, at.Or(0))
			}
			return nil
		})
	}
	return document.Skip()
}

func decodeInto[T any](document *tabular.JSON, use func(*T) error) error {
	value, line := new(T), document.Line()
	bad, err := document.Decode(value)
	if bad == nil && err == nil {
		bad = use(value)
	}
	if bad != nil {
		return fmt.Errorf("%s:%d: %w", document.Name, line, bad)
	}
	return err
}

func eachItem[T any](document *tabular.JSON, add func(*T) error) error {
	return document.EachItem(func() error { return decodeInto(document, add) })
}

// object is a JSON object whose values are spelt as in Slurm's text, by paths such as limits/grace_time.
// That way one piece of code reads a setting, whichever form it came in.
type object map[string]string

// UnmarshalJSON flattens an object.
func (o *object) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	var members map[string]any
	*o = object{}
	err := decoder.Decode(&members)
	o.add("", members)
	return err
}

func (o object) add(prefix string, members map[string]any) {
	const deepest = 200 // Characters of a path; Slurm's are far shorter.
	for key, value := range members {
		inner, isObject := value.(map[string]any)
		if _, isNumber := inner["infinite"]; !isObject || isNumber {
			o[prefix+key] = spell(value)
		} else if len(prefix) < deepest {
			o.add(prefix+key+"/", inner)
		}
	}
}

func spell(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case bool:
		return map[bool]string{true: "YES", false: "NO"}[v]
	case json.Number:
		if slices.Contains([]json.Number{"-1", "-2", "4294967294", "4294967295"}, v) { // No value, or no limit.
			return ""
		}
		return v.String()
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = spell(item)
		}
		return strings.Join(items, ",")
	case map[string]any:
		if kind, isTRES := v["type"]; isTRES {
			return strings.TrimSuffix(spell(kind)+"/"+spell(v["name"]),
				"/") + "=" + cmp.Or(spell(v["count"]), spell(v["value"]), "-1")
		}
		if set, _ := v["set"].(bool); set {
			return spell(v["number"])
		}
		return spell(v["core"]) // One node's part of a reservation.
	}
	return ""
}

func (o object) record() *record {
	r := new(record)
	for _, path := range slices.Sorted(maps.Keys(o)) {
		r.pairs = append(r.pairs, pair{path, o[path]})
	}
	return r
}

// translation gives, for a key of Slurm's text, its paths in the JSON of different versions.
type translation map[string]string

// translate returns the values that the object has, under the keys of Slurm's text.
func (o object) translate(keys translation) *record {
	r := new(record)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		for _, path := range strings.Split(keys[key], "|") {
			if o[path] != "" {
				r.pairs = append(r.pairs, pair{key, o[path]})
				break
			}
		}
	}
	return r
}

// assignAll gives a machine's record every pair but those with the keys to skip.
func (c *Cluster) assignAll(part cluster.Part, r *record, skip ...string) error {
	for _, p := range r.pairs {
		if !slices.Contains(skip, p.key) {
			r.err = cmp.Or(r.err, c.assigner.Assign(part, p.key, p.value))
		}
	}
	return r.err
}

// respell replaces the words of a list that JSON spells its own way. A word that becomes "" is dropped.
func respell(list string, spellings map[string]string) string {
	words := cluster.SplitWords(list)
	for i, word := range words {
		if other, differs := spellings[strings.ToUpper(word)]; differs {
			words[i] = other
		}
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), ",")
}
