package units

import (
	"testing"
	"time"
)

func checkParser(t *testing.T, parse func(string) (int64, error), accepted map[string]int64, refused ...string) {
	t.Helper()
	for text, want := range accepted {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q: got %d (%v), want %d", text, got, err, want)
		}
	}
	for _, text := range refused {
		if got, err := parse(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestParseSpan(t *testing.T) {
	checkParser(t, ParseSpan, map[string]int64{
		"0": 0, "90": 90, " 90m ": 5400, "1h30m": 5400, "1H 30Min": 5400, "1.5h": 5400, "2days": 172800, "1w": 604800,
		"05:30": 330, "02:00:00": 7200, "1-12": 129600, "1-00:30": 88200, "1-02:03:04": 93784, "00:00:01.6": 2,
		"UNLIMITED": Unlimited, "infinite": Unlimited,
	}, "", "-5", "2 hrs", "h", "1h30", "1:2:3:4", "1-", "1--2", "1e3", "NaN", "1..5h", "99999999999", "9999w")
}

func TestParseLimit(t *testing.T) {
	checkParser(t, ParseLimit, map[string]int64{"90": 5400, "90s": 90, "90:00": 5400, "2-0": 172800}, "", "4294967295")
}

func TestParseMemory(t *testing.T) {
	checkParser(t, ParseMemory, map[string]int64{
		"0": 0, "512": 512, "512M": 512, "4g": 4096, "4 GB": 4096, "2GiB": 2048, "1.5T": 1572864, "1K": 1, "1025K": 2,
	}, "", "G", "-1G", "4X", "4Gc", "1,5G", "99999P")
}

func TestParseTime(t *testing.T) {
	const eight = 1740988800 // 2025-03-03 08:00 UTC.
	east := time.FixedZone("", 2*Hour)
	checkParser(t, func(text string) (int64, error) { return ParseTime(text, east) }, map[string]int64{
		"1740988800": eight, "2025-03-03T10:00:00": eight, "2025-03-03 10:00": eight, "2025-03-03": eight - 10*Hour,
		"2025-03-03t08:00:00z": eight, "2025-03-03T09:00:00+01:00": eight, "2025-03-03T03:00:00-0500": eight,
	}, "", "-1", "1740988800000", "03/04/2025", "2025-02-30", "1969-01-01", "9999-12-31T23:59:59-01:00", "now")
	checkParser(t, func(text string) (int64, error) { return ParseTimeAt(text, time.Unix(eight, 0).In(east)) }, map[string]int64{
		"now": eight, "NOW+2h": eight + 7200, "now-30days": eight - 2592000, "now-5000w": 0, "2025-03-03T10:00": eight,
	}, "now-", "now*2h", "nowhere")
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{FormatSpan(0), "00:00:00"}, {FormatSpan(86399), "23:59:59"}, {FormatSpan(93784), "1-02:03:04"},
		{FormatSpan(-61), "-00:01:01"}, {FormatSpan(Unlimited), "UNLIMITED"},
		{FormatMemory(0), "0M"}, {FormatMemory(1536), "1536M"}, {FormatMemory(4096), "4G"}, {FormatMemory(MaxMemory), "16384P"},
		{FormatTime(MaxTime, time.UTC), "9999-12-31T23:59:59"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

// FuzzParse holds that whatever is read lies within its limit, and reads the same once written.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1-02:03:04", "1h30m", "1.5GiB", "2025-03-03T09:00:00+01:00", "1740988800"} {
		f.Add(seed)
	}
	kinds := []struct {
		parse  func(string) (int64, error)
		format func(int64) string
		most   int64
	}{
		{ParseSpan, FormatSpan, Unlimited}, {ParseLimit, FormatSpan, Unlimited}, {ParseMemory, FormatMemory, MaxMemory},
		{func(text string) (int64, error) { return ParseTime(text, time.UTC) }, func(n int64) string { return FormatTime(n, time.UTC) }, MaxTime},
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range kinds {
			if n, err := kind.parse(text); err == nil {
				if again, err := kind.parse(kind.format(n)); n < 0 || n > kind.most || again != n {
					t.Errorf("%q is %d, written %s, which is %d (%v)", text, n, kind.format(n), again, err)
				}
			}
		}
	})
}
