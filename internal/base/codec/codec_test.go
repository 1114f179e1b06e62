package codec

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/opt"
)

func init() { testenv.SeedRapid() }

// sample has a field of every form, and enough of them for an Encoder to find blanks.
type sample struct {
	ID      int64            `json:"id"`
	Name    string           `json:"name"`
	Time    opt.Int          `json:"time" unit:"time"`
	Span    opt.Int          `json:"span" unit:"span"`
	Memory  opt.Int          `json:"memory" unit:"memory"`
	Nice    opt.Int          `json:"nice" unit:"signed"`
	Long    int64            `json:"a_name_longer_than_two_words,omitzero"`
	Held    bool             `json:"held"`
	Pinned  bool             `json:"pinned"`
	Share   opt.Float        `json:"share"`
	Words   []string         `json:"words"`
	Amounts map[string]int64 `json:"amounts"`
	Inner   part             `json:"inner"`
	Pointer *part            `json:"pointer"`
	Parts   []part           `json:"parts"`
	Extra   opt.Extra
}

type part struct {
	Label  string  `json:"label"`
	Weight float64 `json:"weight,omitzero"`
	Extra  opt.Extra
}

// twin is a sample as encoding/json holds it.
type twin struct {
	ID      int64            `json:"id"`
	Name    string           `json:"name,omitempty"`
	Time    *int64           `json:"time,omitempty"`
	Span    *int64           `json:"span,omitempty"`
	Memory  *int64           `json:"memory,omitempty"`
	Nice    *int64           `json:"nice,omitempty"`
	Long    int64            `json:"a_name_longer_than_two_words,omitempty"`
	Held    bool             `json:"held,omitempty"`
	Pinned  bool             `json:"pinned,omitempty"`
	Share   *float64         `json:"share,omitempty"`
	Words   []string         `json:"words,omitempty"`
	Amounts map[string]int64 `json:"amounts,omitempty"`
	Inner   twinPart         `json:"inner,omitzero"`
	Pointer *twinPart        `json:"pointer,omitempty"`
	Parts   []twinPart       `json:"parts,omitempty"`
}

type twinPart struct {
	Label  string  `json:"label,omitempty"`
	Weight float64 `json:"weight,omitempty"`
}

func (p twinPart) ours() part { return part{Label: p.Label, Weight: p.Weight} }

func (w twin) ours() sample {
	optional := func(n *int64) opt.Int {
		if n == nil {
			return opt.Int{}
		}
		return opt.Of(*n)
	}
	s := sample{ID: w.ID, Name: w.Name, Time: optional(w.Time), Span: optional(w.Span), Memory: optional(w.Memory), Nice: optional(w.Nice),
		Long: w.Long, Held: w.Held, Pinned: w.Pinned, Words: w.Words, Amounts: w.Amounts, Inner: w.Inner.ours()}
	if w.Share != nil {
		s.Share = opt.OfFloat(*w.Share)
	}
	if w.Pointer != nil {
		s.Pointer = new(w.Pointer.ours())
	}
	for _, p := range w.Parts {
		s.Parts = append(s.Parts, p.ours())
	}
	return s
}

// often leaves half of the values out.
func often[T any](t *rapid.T, values *rapid.Generator[T]) (value T) {
	if rapid.Bool().Draw(t, "present") {
		value = values.Draw(t, "value")
	}
	return value
}

var (
	texts = rapid.OneOf(rapid.StringMatching(`[a-z0-9]{0,9}`), rapid.String())
	parts = rapid.Custom(func(t *rapid.T) twinPart {
		return twinPart{often(t, texts), often(t, rapid.Float64Range(0, math.MaxFloat64))}
	})
	twins = rapid.Custom(func(t *rapid.T) twin {
		between := func(low, high int64) *int64 { return rapid.Ptr(rapid.Int64Range(low, high), true).Draw(t, "number") }
		return twin{
			ID: rapid.Int64Range(0, MaxInteger).Draw(t, "id"), Name: often(t, texts),
			Time: between(0, 253402300799), Span: between(0, math.MaxUint32), Memory: between(0, 1<<44), Nice: between(-MaxInteger, MaxInteger),
			Long: often(t, rapid.Int64Range(0, MaxInteger)), Held: often(t, rapid.Just(true)), Pinned: often(t, rapid.Just(true)),
			Share: rapid.Ptr(rapid.Float64(), true).Draw(t, "share"), Words: often(t, rapid.SliceOfN(texts, 1, 3)),
			Amounts: often(t, rapid.MapOfN(texts, rapid.Int64(), 1, 3)),
			Inner:   often(t, parts), Pointer: rapid.Ptr(parts, true).Draw(t, "pointer"), Parts: often(t, rapid.SliceOfN(parts, 1, 3)),
		}
	})
)

var sampleLayout = LayoutOf(reflect.TypeFor[sample]())

// decode reads a line as a reader has it: in a buffer that goes on with text that must not be taken.
func decode(d *Decoder, line string) (s sample, err error) {
	buffer := []byte(line + strings.Repeat(`7,"name":"x"}`, 4))
	return s, d.Record(buffer[:len(line)], 0, sampleLayout.Bind(&s))
}

func braced(members []byte) string { return "{" + string(members[1:]) + "}" }

func TestReadsWhatEncodingJSONWrites(t *testing.T) {
	var d Decoder // What it learns from one object must not leak into the next.
	rapid.Check(t, func(t *rapid.T) {
		want := twins.Draw(t, "record")
		compact, _ := json.Marshal(want)
		var spaced bytes.Buffer
		_ = json.Indent(&spaced, compact, " ", "\t")
		for _, line := range []string{string(compact), string(compact), spaced.String()} {
			got, err := decode(&d, line)
			if diff := cmp.Diff(want.ours(), got); err != nil || diff != "" {
				t.Fatalf("%s: %v\n%s", line, err, diff)
			}
		}
	})
}

func TestWritesWhatEncodingJSONReads(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var learning Encoder
		for _, want := range rapid.SliceOfN(rapid.OneOf(twins, rapid.Just(twin{})), 1, 5).Draw(t, "records") {
			object := sampleLayout.Bind(new(want.ours()))
			members, err := AppendMembers(nil, object)
			if err != nil {
				t.Fatal(err)
			}
			if learnt, _ := learning.AppendMembers(make([]byte, 0, 64), object); !bytes.Equal(learnt, members) {
				t.Fatalf("an Encoder wrote\n%s\nfor\n%s", learnt, members)
			}
			var got twin
			err = json.Unmarshal([]byte(braced(members)), &got)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatalf("%s: %v\n%s", members, err, diff)
			}
		}
	})
}

// checkAgainstEncodingJSON holds any line to two rules: only JSON is accepted, and what is written of it reads the same.
func checkAgainstEncodingJSON(t rapid.TB, d *Decoder, line string) {
	first, err := decode(d, line)
	if _, fresh := decode(new(Decoder), line); (err == nil) != (fresh == nil) {
		t.Fatalf("%q: a used decoder says %v, and a fresh one %v", line, err, fresh)
	}
	if err != nil {
		return
	}
	if !json.Valid([]byte(line)) {
		t.Fatalf("accepted %q, which is not JSON", line)
	}
	members, err := AppendMembers(nil, sampleLayout.Bind(&first))
	if err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	second, err := decode(d, braced(members))
	if diff := cmp.Diff(first, second, cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Fatalf("%q became %s: %v\n%s", line, members, err, diff)
	}
}

func TestAcceptsOnlyJSON(t *testing.T) {
	var d Decoder
	rapid.Check(t, func(t *rapid.T) {
		line, _ := json.Marshal(twins.Draw(t, "record"))
		checkAgainstEncodingJSON(t, &d, string(line))
		for at := range line {
			if _, err := decode(&d, string(line[:at])); err == nil {
				t.Fatalf("accepted %s, which is cut short", line[:at])
			}
		}
		for range 20 {
			at := rapid.IntRange(0, len(line)-1).Draw(t, "at")
			damage := rapid.SampledFrom([]string{"", ",", ":", `"`, `\`, "0", "-", ".", "e", "{", "}", "[", "]", " ", "\x00", "\xff"}).Draw(t, "damage")
			checkAgainstEncodingJSON(t, &d, string(line[:at])+damage+string(line[at+1:]))
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add(`{"id":1,"name":"a\u00e9","span":"2h","held":true,"x":[1,{"y":null}],"inner":{"weight":1e-9,"z":0},"parts":[{}]}`)
	f.Add(`{"id":123456789012,"time":1740988800,"share":-0.5,"words":["a"],"amounts":{"cpu":2},"pointer":{}}`)
	f.Fuzz(func(t *testing.T, line string) {
		var d Decoder
		checkAgainstEncodingJSON(t, &d, line)
	})
}

func TestSpellings(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":1.0,"span":1e3}`:                            `{"id":1,"span":1000}`,
		`{"id":"7","share":"0.25"}`:                        `{"id":7,"share":0.25}`,
		`{"id":0,"span":"1-00:00:00","memory":"4G"}`:       `{"id":0,"span":86400,"memory":4096}`,
		`{"id":0,"time":"2025-03-03T08:00:00"}`:            `{"id":0,"time":1740988800}`,
		`{"id":0,"time":0,"name":"","held":false}`:         `{"id":0,"time":0}`,
		`{"id":0,"time":null,"pointer":null,"words":null}`: `{"id":0}`,
		`{"z":[1, 2],"id":0,"a":1.50,"inner":{"b":null}}`:  `{"id":0,"inner":{"b":null},"z":[1, 2],"a":1.50}`,
		`{"id":1,"x":1,"id":2,"x":2}`:                      `{"id":2,"x":2}`,
		`{"\u0069d":3,"name":"\u001b\u009b\n"}`:            `{"id":3,"name":"\u001b\u009b\n"}`,
	} {
		s, err := decode(new(Decoder), line)
		if members, _ := AppendMembers(nil, sampleLayout.Bind(&s)); err != nil || braced(members) != want {
			t.Errorf("%s became %s (%v), want %s", line, braced(members), err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	var crowded strings.Builder
	for i := range maxUnknown + 1 {
		crowded.WriteString(`"x` + strconv.Itoa(i) + `":0,`)
	}
	var d Decoder
	for line, want := range map[string]string{
		`{"name":"a"}`:                       "id is missing",
		`{"id":null}`:                        "id is missing",
		`{"id":-1}`:                          "id: -1 is negative",
		`{"id":1.5}`:                         "id: 1.5 is not a whole number",
		`{"id":9007199254740992}`:            "id: 9007199254740992 is beyond the limit of 9007199254740991",
		`{"id":01}`:                          "not valid JSON",
		`{"id":1,"time":1740988800000}`:      "times are Unix seconds, not milliseconds",
		`{"id":1,"span":"2 hrs"}`:            `span: "2 hrs" is not a span`,
		`{"id":1,"share":"NaN"}`:             `share: "NaN" is not a number`,
		`{"id":1,"share":1e999}`:             "share: 1e999 is not a number",
		`{"id":1,"name":5}`:                  "name: 5 is not a string",
		`{"id":1,"held":1}`:                  "held: 1 is not true or false",
		`{"id":1,"words":"a"}`:               `words: "a" is not a list`,
		`{"id":1,"parts":[{"label":1}]}`:     "parts: label: 1 is not a string",
		"{\"id\":1,\"name\":\"caf\xe9\"}":    "not UTF-8",
		`{"id":1} {"id":2}`:                  "expected the end of the line at column 10",
		`{` + crowded.String() + `"id":1}`:   "more than the limit of 10000 fields",
		`{"id":1,"x":` + deepList(1e5) + `}`: "not valid JSON",
	} {
		_, _ = decode(&d, `{"id":1,"time":1}`) // Readies the fast path.
		if _, err := decode(&d, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %s", line, err, want)
		}
	}
}

func deepList(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestWritingChecksRanges(t *testing.T) {
	for want, s := range map[string]sample{
		"time: -5 is negative":                          {Time: opt.Of(-5)},
		"span: 4294967296 is beyond the limit":          {Span: opt.Of(1 << 32)},
		"share: NaN is not a number that JSON can hold": {Share: opt.OfFloat(math.NaN())},
	} {
		if _, err := AppendMembers(nil, sampleLayout.Bind(&s)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestDigitsOfEveryLength(t *testing.T) {
	for power := int64(1); power <= 1e14; power *= 10 {
		for _, n := range []int64{power - 1, power, power + 1, 9 * power, 987654321012345 / power} {
			digits := strconv.FormatInt(n, 10)
			if got := string(appendNumbered(nil, new(newKey("n")), uint64(n))); got != `,"n":`+digits {
				t.Errorf("wrote %s for %d", got, n)
			}
			if got, size := shortNatural([]byte(digits + strings.Repeat(",", numberRoom))); got != n || size != len(digits) {
				t.Errorf("read %d of %d digits from %s", got, size, digits)
			}
		}
	}
}

func TestTypeOf(t *testing.T) {
	for line, want := range map[string]string{
		`{"type":"node"}`: "node",
		`{ "a":{"type":"no"}, "b":"\"}", "type" : "end" }`: "end",
		`{"type":null,"id":1}`:                             "",
		`[1]`:                                              "",
	} {
		if got, err := TypeOf([]byte(line)); got != want || err != nil {
			t.Errorf("%s: got %q (%v), want %q", line, got, err, want)
		}
	}
}
