package tabular

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
)

func open(t testing.TB, text string) *File {
	t.Helper()
	file, err := Open(strings.NewReader(text), "t", nil)
	if err != nil {
		t.Fatal(err)
	}
	file.Zone = time.UTC
	return file
}

func rowsOf(file *File) string {
	header := file.FindHeader(Having("id", "name"))
	if header == nil {
		return "no header"
	}
	var rows []string
	table := file.Table(header)
	err := table.Each(func(cells []string) error {
		rows = append(rows, cells[header.Column("id")]+"="+cells[header.Column("name")])
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return strings.Join(rows, " ")
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const plain = "1=a 2=b"
	for text, want := range map[string]string{
		"id,name\n1,a\n2,b\n": plain,
		"\ufeffJobs by name\r\n\r\nID;Name\r\n1;a\r\n2;b\r\n\x1a":             plain,
		"id\tname\r1\ta\r\t\r2\tb\rTotal\t2":                                  plain,
		"id|name|\n1|a|\n# note\nid|name|\n2|b|\n":                            plain,
		"id^|^name\n1^|^a\n2^|^b\n":                                           plain,
		"  Id Name\n---- ----\n   1 a\n   2 b\n":                              plain,
		"id  name  x\n1  a  y\n2 b z\n":                                       plain,
		"\xff\xfei\x00d\x00,\x00n\x00a\x00m\x00e\x00\n\x001\x00,\x00\xe9\x00": "1=é",
		"\ufeffid,name\n1,zo\xeb\n":                                           "1=zo\ufffd",
		"id,name\n1, \"a,\nb\"\n2,5\" disk\n":                                 "1=a,\nb 2=5\" disk",
		"id,name\n1,\"a\n2,b\n":                                               "t:2: a quote is left open",
		"id,name\n1\n":                                                        "t:2: the row has 1 cell for 2 columns",
		"nothing,here\n":                                                      "no header",
	} {
		if got := rowsOf(open(t, text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add("title\nid;name\n1;\"a\nb\"\nTotal;\n")
	f.Add("id name\n-- ----\n1")
	f.Fuzz(func(t *testing.T, text string) {
		file := open(t, text)
		header := file.FindHeader(func(h *Header) int { return len(h.Names) })
		if header == nil {
			return
		}
		_ = file.Table(header).Each(func(cells []string) error {
			if len(cells) != len(header.Names) {
				t.Errorf("the row %q is under the header %q", cells, header.Names)
			}
			return nil
		})
	})
}

func TestTimes(t *testing.T) {
	const eight = 1736150400 // 2025-01-06 08:00 UTC.
	for cell, want := range map[string]int64{
		"2025-01-06T08:00:00": eight, "20250106080000": eight, "202501060800": eight, "20250106": eight - 8*3600,
		"2025-01-06-08-00-00": eight, "2025/01/06-08:00:00": eight, "6.1.2025 08:00": eight, "Jan 6, 2025 8:00 AM": eight,
		"2025-01-06 09:00 +01": eight, "45663.333333333": eight, "1736150400": eight, "1736150400000": eight,
		"2024-02-29T00:00:00": 1709164800, "2025-02-29T00:00:00": -1, "01/06/2025": -1,
	} {
		got, err := open(t, "").Clock().Parse(cell)
		if err != nil {
			got = -1
		}
		if got != want {
			t.Errorf("%s: got %d (%v), want %d", cell, got, err, want)
		}
	}
}

func TestAZonesAbbreviation(t *testing.T) {
	const midnight = 1761436800 // 2025-10-26 UTC. An hour later Berlin's clocks go back.
	file := open(t, "")
	var err error
	if file.Zone, err = time.LoadLocation("Europe/Berlin"); err != nil {
		t.Fatal(err)
	}
	for cell, want := range map[string]int64{"2025-10-26 02:00 CEST": midnight, "2025-10-26 02:00 CET": midnight + 3600, "2025-10-26 00:00 utc": midnight} {
		if got, err := file.Clock().Parse(cell); got != want {
			t.Errorf("%s: got %d (%v), want %d", cell, got, err, want)
		}
	}
	if _, err := file.Clock().Parse("2025-10-26 02:00 CST"); err == nil || !strings.Contains(err.Error(), "CST is not the time of zone Europe/Berlin") {
		t.Errorf("another zone's abbreviation: got %v", err)
	}
}

// Each row is a limit, an elapsed time, and End less Start.
func TestStartAndEndSettleSpans(t *testing.T) {
	for rows, want := range map[string]string{
		"1:00 0:40 2400":                     "3600",
		"1:00 0:40 40":                       "60",
		"1:00 0:00 35,2:00 1:10 4210":        "3600 7200",
		"0.041666667 0.027777778 2400":       "3600",
		"0.5 0.25 21600,1 0 0":               "43200 86400",
		"90 40.5 40":                         "90",
		"1:00 0:00 0,1:00 0:40 2400":         "60 refused",
		"01:00:00 00:00:00 0,1:00 0:40 2400": "3600 3600",
	} {
		var spans Spans
		var got []string
		for row := range strings.SplitSeq(rows, ",") {
			var limit, elapsed string
			var run int64
			if _, err := fmt.Sscan(row, &limit, &elapsed, &run); err != nil {
				t.Fatal(err)
			}
			seconds, _ := spans.Parse(limit, 1)
			again, err := spans.Settle(elapsed, 1, opt.Of(run))
			if again {
				seconds, _ = spans.Parse(limit, 1)
			}
			got = append(got, fmt.Sprint(seconds))
			if err != nil {
				got[len(got)-1] = "refused"
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", rows, got, want)
		}
	}
}
