package experiment

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/compare"
	"github.com/jobtrace/jobtrace/lib/units"
)

// tunedKey is a key of a search, and the values that it may take.
type tunedKey struct {
	Axis
	ordered bool // Neighbouring values are alike.
}

const (
	// rangeSteps is how finely a range is divided. Noise hides anything finer.
	rangeSteps = 32
	// maxSizes bounds a range of nodes, in which every count is a value.
	maxSizes = 100_000
)

var keyRange = regexp.MustCompile(`^([^\s,]+?)\.\.([^\s,]+)(\s.*)?$`)

// parseTunedKey reads Key=a,b,c or Key=low..high. Words after a range go with each value, as in Nodes+=0..8 Like=gpu01.
func parseTunedKey(text string) (tunedKey, error) {
	key, list, _ := strings.Cut(text, "=")
	ends := keyRange.FindStringSubmatch(strings.TrimSpace(list))
	if ends == nil {
		return parseList(text)
	}
	k := tunedKey{Axis: Axis{Key: strings.TrimSpace(key)}, ordered: true}
	values, err := rangeValues(ends[1], ends[2], k.sizes())
	for _, value := range values {
		k.Values = append(k.Values, value+ends[3])
	}
	return k, err
}

// sizes reports whether the key counts nodes or CPUs.
func (k *tunedKey) sizes() bool {
	return compare.SizesNodes(k.Key+"=") || Setting{Key: k.Key}.Name() == "cpus"
}

func parseList(text string) (tunedKey, error) {
	axis, err := ParseAxis(text)
	if err != nil || len(axis.Values) < 2 {
		return tunedKey{}, cmp.Or(err, errors.New("expected Key=low..high, or Key=a,b,c"))
	}
	isNumber := func(value string) bool {
		_, err := strconv.ParseFloat(value, 64)
		return err == nil
	}
	k := tunedKey{Axis: axis, ordered: !slices.ContainsFunc(axis.Values, func(value string) bool { return !isNumber(value) })}
	if k.ordered {
		slices.SortStableFunc(k.Values, func(a, b string) int {
			x, _ := strconv.ParseFloat(a, 64)
			y, _ := strconv.ParseFloat(b, 64)
			return cmp.Compare(x, y)
		})
	}
	return k, nil
}

func rangeValues(lowText, highText string, everyCount bool) (values []string, err error) {
	low, high, spell, err := parseEnds(lowText, highText)
	switch {
	case err != nil:
		return nil, err
	case low >= high:
		return nil, fmt.Errorf("%s is not above %s", highText, lowText)
	case everyCount && (high-low > maxSizes || low != math.Trunc(low) || low < 0):
		return nil, fmt.Errorf("a range of sizes has whole numbers from 0, and at most %d of them", maxSizes)
	case everyCount:
		for n := low; n <= high; n++ {
			values = append(values, spell(n))
		}
		return values, nil
	}
	// Over a wide range, such as a weight's, what matters is the factor between two values.
	growth := min(high/max(low, min(1, high/10)), 1000)
	for step := range rangeSteps + 1 {
		share := float64(step) / rangeSteps
		if growth > 50 && low >= 0 {
			share = (math.Pow(growth, share) - 1) / (growth - 1)
		}
		x := low + (high-low)*share
		if step > 0 && step < rangeSteps {
			x = min(max(roundFor(x, high-low), low), high)
		}
		values = append(values, spell(x))
	}
	return slices.Compact(values), nil
}

// roundFor keeps two digits of a value, or of the range's width where that is less.
func roundFor(x, width float64) float64 {
	if x == 0 {
		return 0
	}
	unit := math.Pow(10, math.Floor(math.Log10(min(math.Abs(x), width)))-1)
	return math.Round(x/unit) * unit
}

// parseEnds reads two whole numbers, two fractions or two spans, and returns how to write a value of that kind.
func parseEnds(lowText, highText string) (low, high float64, spell func(float64) string, err error) {
	low, lowErr := strconv.ParseFloat(lowText, 64)
	high, highErr := strconv.ParseFloat(highText, 64)
	if lowErr == nil && highErr == nil && math.Abs(low)+math.Abs(high) < 1e15 {
		if strings.Contains(lowText+highText, ".") {
			return low, high, func(x float64) string { return strconv.FormatFloat(x, 'g', 6, 64) }, nil
		}
		return low, high, func(x float64) string { return strconv.FormatInt(int64(math.Round(x)), 10) }, nil
	}
	from, lowErr := units.ParseSpan(lowText)
	to, highErr := units.ParseSpan(highText)
	if lowErr != nil || highErr != nil {
		return 0, 0, nil, fmt.Errorf("%.40s..%.40s is not a range of numbers or of spans; other values go in a list, Key=a,b,c",
			lowText, highText)
	}
	// Spans are counted in the largest of Slurm's units that both ends are whole in, short of a day.
	unit := int64(1)
	for _, larger := range []int64{units.Minute, units.Hour} {
		if from%larger == 0 && to%larger == 0 && to-from >= 4*larger {
			unit = larger
		}
	}
	return float64(from / unit), float64(to / unit), func(x float64) string {
		return units.FormatSpan(int64(math.Round(x)) * unit)
	}, nil
}
