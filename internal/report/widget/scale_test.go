package widget

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestTicksFollowTheClockWhenItChanges(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	change := time.Date(2025, time.March, 30, 1, 0, 0, 0, time.UTC).Unix()
	for _, hours := range []int64{4, 24, 100} {
		s := timeScale(change-hours*3600, change+hours*3600, berlin)
		for _, tick := range s.ticks {
			clock := time.Unix(int64(tick.value), 0).In(berlin)
			if tick.label != clock.Format("15:04") && (tick.label != clock.Format("2 Jan") || clock.Hour() != 0) {
				t.Errorf("%s is labelled %s", clock, tick.label)
			}
		}
		if len(s.ticks) < 5 || s.caption != "time (CET, CEST)" {
			t.Errorf("%d ticks under %q", len(s.ticks), s.caption)
		}
	}
}
