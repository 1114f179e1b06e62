package units

import (
	"encoding/json"
	"testing"
	"time"
)

func TestParseMoment(t *testing.T) {
	const now, beginning = 1740988800, 1000
	checkParser(t, func(text string) (int64, error) {
		moment, err := ParseMoment(text, time.Unix(now, 0).UTC())
		return moment.From(beginning).Or(-1), err
	}, map[string]int64{
		"": -1, "0": 0, "+0": 1000, "+2days": 173800, "+1-00:00": 87400, "now-7days": now - 604800, "2025-03-03T08:00": now,
	}, "+", "+soon", "-2d", "2d")
}

func TestMomentInAnotherZone(t *testing.T) {
	east := time.FixedZone("", 2*Hour)
	checkParser(t, func(text string) (int64, error) {
		moment, err := ParseMoment(text, time.Unix(500, 0).UTC())
		return moment.In(east).Or(-1), err
	}, map[string]int64{"1970-01-02": 79200, "1970-01-02T00:00Z": 86400, "77": 77, "now": 500})
}

// Workers of an experiment get their flags as JSON.
func TestFlagsSurviveJSON(t *testing.T) {
	var flags struct {
		Fixed, Relative, NoMoment Moment
		Fine, NoSpan              Span
		Size, NoSize              Size
	}
	if err := json.Unmarshal([]byte(`{"Fixed":"1970-01-02T00:00Z","Relative":"+1h","Fine":"1m200ms","Size":"1.5G"}`), &flags); err != nil {
		t.Fatal(err)
	}
	got, err := json.Marshal(flags)
	want := `{"Fixed":"86400","Relative":"+3600","NoMoment":"","Fine":"60.2","NoSpan":"","Size":"1536M","NoSize":""}`
	if string(got) != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	if err := json.Unmarshal(got, &flags); err != nil || flags.Fine.DurationOr(0) != 60200*time.Millisecond || flags.NoSpan.IsSet() {
		t.Errorf("read back as %+v (%v)", flags, err)
	}
}
