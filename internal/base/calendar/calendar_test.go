package calendar

import (
	"testing"
	"time"
)

// In São Paulo the clocks went from midnight to 01:00 on Sunday, 4 November 2018.
func TestPeriodsWhereAMidnightIsSkipped(t *testing.T) {
	zone, err := time.LoadLocation("America/Sao_Paulo")
	if err != nil {
		t.Fatal(err)
	}
	noon := time.Date(2018, time.November, 4, 12, 30, 5, 0, zone)
	for unit, want := range map[Unit]struct {
		name, from string
		hours      int64
	}{
		Hour:  {"2018-11-04 12:00", "2018-11-04 12:00:00", 1},
		Day:   {"2018-11-04", "2018-11-04 01:00:00", 23},
		Week:  {"2018-W44", "2018-10-29 00:00:00", 7*24 - 1},
		Month: {"2018-11", "2018-11-01 00:00:00", 30*24 - 1},
	} {
		from, to := unit.Bounds(noon)
		first := time.Unix(from, 0).In(zone).Format(time.DateTime)
		if unit.Name(noon) != want.name || first != want.from || to-from != want.hours*3600 {
			t.Errorf("the %s is %s, %d s from %s; want %v", unit, unit.Name(noon), to-from, first, want)
		}
	}
}
