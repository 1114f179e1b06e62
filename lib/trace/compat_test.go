package trace

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/internal/base/codec"
)

// compatFile has every field of every type of record. Add to it, but never change what is there:
// users have traces like it.
const compatFile = "../../testdata/compat/trace-v1.jsonl"

func readCompat(t *testing.T) (text string, records []Record) {
	t.Helper()
	content, err := os.ReadFile(compatFile)
	if err != nil {
		t.Fatal(err)
	}
	var buffer Buffer
	if err := Copy(&buffer, NewReader(bytes.NewReader(content), compatFile)); err != nil {
		t.Fatal(err)
	}
	return string(content), buffer.Records
}

// walk visits a struct and all those inside it.
func walk(path string, o codec.Object, visit func(path string, o codec.Object)) {
	visit(path, o)
	for i := range o.Layout.Fields {
		switch f := &o.Layout.Fields[i]; {
		case f.Inner == nil || !o.Has(f):
		case f.Form == codec.StructList:
			walk(path+"."+f.Name, o.Item(f, 0), visit)
		default:
			inner, _ := o.Inner(f)
			walk(path+"."+f.Name, inner, visit)
		}
	}
}

func TestVersion1SurvivesReadingAndWriting(t *testing.T) {
	text, records := readCompat(t)
	for _, record := range records {
		walk(record.RecordType(), objectOf(record), func(path string, o codec.Object) {
			if extra := o.Extra(); extra != nil && len(*extra) > 0 {
				t.Errorf("%s: no longer understood: %v", path, *extra)
			}
		})
	}
	written, err := rewrite(text)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parseLines(t, text), parseLines(t, written)); diff != "" {
		t.Error(diff)
	}
}

func parseLines(t *testing.T, text string) (values []any) {
	t.Helper()
	if err := json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(text), "\n", ",")+"]"), &values); err != nil {
		t.Fatal(err)
	}
	return values
}

func TestVersion1HasEveryTypeAndField(t *testing.T) {
	_, records := readCompat(t)
	present := map[string]bool{"end.error": true} // It would make the trace a failed one.
	for _, name := range recordTypes() {
		present[name] = false
	}
	for _, record := range records {
		present[record.RecordType()] = true
		walk(record.RecordType(), objectOf(record), func(path string, o codec.Object) {
			for i := range o.Layout.Fields {
				f := &o.Layout.Fields[i]
				present[path+"."+f.Name] = present[path+"."+f.Name] || o.Has(f)
			}
		})
	}
	for name, found := range present {
		if !found {
			t.Errorf("add %s to %s", name, compatFile)
		}
	}
}
