package tabular

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/units"
)

var (
	datePattern = regexp.MustCompile(`(?i)^(?:[a-z]{3,9},? )??(\d{1,4}|[a-z]{3,9})([-/. ]) *(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{1,4})` +
		`(?:(?:[-T_.:]|,? +)(\d{1,2})[:.](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)? ?([ap]m)?)? ?(Z|[a-z]{3,5}|[-+]\d\d(?::?\d\d)?)?$`)
	shortDate = regexp.MustCompile(`\b(\d{1,2})[-/](\d{1,2})[-/]\d{2,4}\b`)
)

// siteLayouts are values of SLURM_TIME_FORMAT that datePattern does not cover.
var siteLayouts = []string{
	time.ANSIC, "20060102T150405", "20060102-150405", "20060102_150405",
	"20060102 15:04:05", "2006-01-02-15-04-05", "2006-01-02_15-04-05",
}

func (c *Clock) parseDate(cell string) (int64, error) {
	for _, layout := range siteLayouts {
		if t, err := time.Parse(layout, cell); err == nil {
			return c.fromWall(t.Unix()), nil
		}
	}
	m := datePattern.FindStringSubmatch(strings.Join(strings.Fields(cell), " "))
	notTime := fmt.Errorf("%.40q is not a time; try 2025-03-01T08:00:00 or Unix seconds", cell)
	if m == nil {
		return 0, notTime
	}
	year, month, day, doubt := c.orderDate(m[1], m[2], m[3], m[4])
	if doubt != "" {
		return 0, fmt.Errorf("%q could have its day or its %s first; write it as in 2025-03-01, or tell tracebuild with --date-order dmy, mdy or ymd",
			cell, doubt)
	}
	hour := atoi(m[5])
	if m[8] != "" {
		hour %= 12
		if strings.EqualFold(m[8], "pm") {
			hour += 12
		}
	}
	wall, ok := wallSeconds(year, month, day, hour, atoi(m[6]), atoi(m[7]))
	c.noSeconds = c.noSeconds || ok && m[7] == ""
	switch zone := strings.ReplaceAll(m[9], ":", "") + "00"; {
	case !ok:
		return 0, notTime
	case m[9] == "":
		return c.fromWall(wall), nil
	case zone[0] == '+' || zone[0] == '-':
		return wall - int64(atoi(zone[:3])*units.Hour+atoi(zone[:1]+zone[3:5])*units.Minute), nil
	case slices.Contains([]string{"Z", "UTC", "GMT"}, strings.ToUpper(m[9])):
		return wall, nil
	}
	return c.fromNamedZone(wall, strings.ToUpper(m[9]), cell)
}

// fromNamedZone reads a time such as 12:00 CEST. Only the file's own zone can tell what that stands for: CST is in use in three.
func (c *Clock) fromNamedZone(wall int64, abbreviation, cell string) (int64, error) {
	for _, near := range []int64{wall - units.Day, wall + units.Day} {
		if name, offset := time.Unix(near, 0).In(c.in.Zone).Zone(); name == abbreviation {
			return wall - int64(offset), nil
		}
	}
	return 0, fmt.Errorf("%.40q: %s is not the time of zone %s; write an offset such as +02:00, or name the zone with %s",
		cell, abbreviation, c.in.Zone, c.in.zoneOption())
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits) // The pattern admits only digits, or none.
	return n
}

// monthOf reads a month's number or English name, or returns 0.
func monthOf(word string) int {
	for month := time.January; month <= time.December && len(word) >= 3; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(word)) {
			return int(month)
		}
	}
	return atoi(word)
}

func yearOf(digits string) int {
	if len(digits) == 2 {
		return 1970 + (atoi(digits)+30)%100
	}
	return atoi(digits)
}

// orderDate sorts out a date's parts. Where it cannot, doubt is the part that could come first in place of the day.
func (c *Clock) orderDate(first, separator, second, third string) (year, month, day int, doubt string) {
	order := c.order
	switch {
	case first[0] <= '9' && (len(first) == 4 || order == "ymd"):
		return yearOf(first), monthOf(second), atoi(third), ""
	case first[0] > '9':
		order = "mdy"
	case second[0] > '9':
		order = "dmy"
	case c.in.DateOrder == "" && separator == "-" && len(first) == 2 && len(third) == 2 && atoi(second) <= 12 && atoi(third) <= 31:
		return 0, 0, 0, "year" // As SLURM_TIME_FORMAT=%y-%m-%d writes it.
	case separator == ".":
		order = cmp.Or(order, "dmy")
	case order == "":
		c.order = cmp.Or(orderShownBy(first, second), c.orderOfHead())
		order = c.order
	}
	if order == "dmy" {
		first, second = second, first
	}
	if order == "" && atoi(first) != atoi(second) {
		doubt = "month"
	}
	return yearOf(third), monthOf(first), atoi(second), doubt
}

func orderShownBy(first, second string) string {
	switch {
	case atoi(first) > 12:
		return "dmy"
	case atoi(second) > 12:
		return "mdy"
	}
	return ""
}

func (c *Clock) orderOfHead() string {
	head := c.head
	c.head = nil
	for _, date := range shortDate.FindAllSubmatch(head, -1) {
		if order := orderShownBy(string(date[1]), string(date[2])); order != "" {
			return order
		}
	}
	return ""
}
