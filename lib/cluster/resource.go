package cluster

import (
	"fmt"
	"strconv"
	"strings"
)

// Resource is a count of a generic resource or of a license.
type Resource struct {
	Name  string
	Type  string // A GRES's model, such as a100; "" is any.
	Count int64
	// NoConsume marks a node's GRES that any number of jobs may ask for at once.
	NoConsume bool
}

// ParseResources reads a list of GRES or licenses, such as gpu:2, gpu:a100:4(S:0-1),mps:200 or abc.
func ParseResources(list string) ([]Resource, error) {
	var resources []Resource
	for item, rest := cutItem(list); item != ""; item, rest = cutItem(rest) {
		resource, ok := parseResource(item)
		if !ok {
			return nil, fmt.Errorf("%q is not a resource; try gpu:2 or gpu:a100:2", item)
		}
		resources = append(resources, resource)
	}
	return resources, nil
}

// CountGPUs returns the GPUs of all types in a list of GRES. What is not a resource counts as none.
func CountGPUs(list string) (gpus int64) {
	for item, rest := cutItem(list); item != ""; item, rest = cutItem(rest) {
		if resource, ok := parseResource(item); ok && resource.Name == "gpu" {
			gpus += resource.Count
		}
	}
	return gpus
}

// cutItem returns the first item of a list, less any note in brackets, which may hold commas.
func cutItem(list string) (item, rest string) {
	list = strings.TrimLeft(list, ", ")
	end := strings.IndexAny(list, ", (")
	if end < 0 {
		return list, ""
	}
	item, rest = list[:end], list[end:]
	if rest[0] != '(' {
		return item, rest
	}
	_, rest, closed := strings.Cut(rest, ")")
	switch {
	case !closed:
		return list, ""
	case item == "":
		return cutItem(rest)
	}
	return item, rest
}

func parseResource(item string) (resource Resource, ok bool) {
	item = strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/")
	words := make([]string, 0, 3)
	for word := range strings.FieldsFuncSeq(item, func(r rune) bool { return r == ':' || r == '=' || r == '*' }) {
		if word == "no_consume" {
			resource.NoConsume = true
			continue
		}
		words = append(words, word)
	}
	resource.Count = 1
	if last := len(words) - 1; last > 0 {
		if count, isCount := parseCount(words[last]); isCount {
			resource.Count, words = count, words[:last]
		}
	}
	switch len(words) {
	case 1:
		resource.Name = words[0]
	case 2:
		resource.Name, resource.Type = words[0], words[1]
	default:
		return resource, false
	}
	return resource, !strings.HasPrefix(resource.Type, "-") && !strings.Contains(item, "(")
}

// parseCount reads digits with an optional K, M, G or T, each 1,024 times the one before.
func parseCount(text string) (int64, bool) {
	shift := 0
	if unit := strings.IndexByte("kmgtKMGT", text[len(text)-1]); unit >= 0 {
		shift, text = 10*(1+unit%4), text[:len(text)-1]
	}
	if text == "" || text[0] < '0' || text[0] > '9' {
		return 0, false
	}
	count, err := strconv.ParseInt(text, 10, 64)
	return count << shift, err == nil && count < 1<<(53-shift)
}

// String writes the resource as ParseResources reads it.
func (r Resource) String() string {
	text := r.Name
	if r.Type != "" {
		text += ":" + r.Type
	}
	if r.NoConsume {
		text += ":no_consume"
	}
	return text + ":" + strconv.FormatInt(r.Count, 10)
}

// FormatResources writes a list that ParseResources reads.
func FormatResources(resources []Resource) string {
	items := make([]string, len(resources))
	for i, resource := range resources {
		items[i] = resource.String()
	}
	return strings.Join(items, ",")
}

// AddResource counts a resource in a list, together with one of the same name and type.
func AddResource(list []Resource, more Resource) []Resource {
	for i := range list {
		if list[i].Name == more.Name && list[i].Type == more.Type {
			list[i].Count += more.Count
			return list
		}
	}
	return append(list, more)
}
