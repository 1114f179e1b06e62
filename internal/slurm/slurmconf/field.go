package slurmconf

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// field is a field of one of lib/cluster's records, under its name in Slurm's files.
type field struct {
	name  string
	unit  string
	index []int
}

// fieldTable holds a record's fields in order, and by each of their names in lower case.
type fieldTable struct {
	list  []field
	byKey map[string]field
}

var (
	settingFields     = tableOf[cluster.Settings]("slurm")
	optionFields      = tableOf[cluster.SchedulerParameters]("json")
	nodeFields        = tableOf[cluster.Node]("slurm")
	switchFields      = tableOf[cluster.Switch]("slurm")
	partitionFields   = tableOf[cluster.Partition]("slurm")
	qosFields         = tableOf[cluster.QOS]("slurm")
	associationFields = tableOf[cluster.Association]("slurm")
)

func tableOf[T any](tag string) fieldTable {
	table := fieldTable{byKey: map[string]field{}}
	for _, member := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		names := cluster.SplitWords(member.Tag.Get(tag))
		if len(names) == 0 {
			continue
		}
		f := field{name: names[0], unit: member.Tag.Get("unit"), index: member.Index}
		table.list = append(table.list, f)
		for _, name := range names {
			table.byKey[strings.ToLower(name)] = f
		}
	}
	return table
}

func (t fieldTable) find(key string) (field, bool) {
	f, found := t.byKey[strings.ToLower(key)]
	return f, found
}

func (t fieldTable) names() []string {
	names := make([]string, len(t.list))
	for i, f := range t.list {
		names[i] = f.name
	}
	return names
}

// of returns the field's place in a record, which is a pointer to a struct.
func (f field) of(record any) reflect.Value {
	return reflect.ValueOf(record).Elem().FieldByIndex(f.index)
}

var (
	// wholeMinutes are the spans that Slurm keeps in minutes, rounded up.
	wholeMinutes = cluster.SplitWords("MaxTime DefaultTime OverTimeLimit ResvOverRun PriorityCalcPeriod " +
		"PriorityDecayHalfLife PriorityMaxAge GrpWall MaxWallDurationPerJob bf_window")
	// unlimitedIsValue are the keys whose default is not "no limit".
	unlimitedIsValue = cluster.SplitWords("OverTimeLimit ResvOverRun SuspendTime")
	// noValue is how Slurm's files and clients spell an absent value.
	noValue = cluster.Words{"", "(null)", "N/A"}
	noLimit = cluster.Words{"-1", "UNLIMITED", "INFINITE", "NONE"}
)

// set parses text into the field. TRES are merged into those already there, as sacctmgr does.
func (f field) set(record any, text string) (err error) {
	place := f.of(record)
	if noValue.Has(text) {
		place.SetZero()
		return nil
	}
	switch target := place.Addr().Interface().(type) {
	case *string:
		*target = text
	case *bool:
		*target, err = parseBool(text)
	case *int64:
		*target, err = parseCount(text)
	case *opt.Int:
		*target, err = f.parseInt(text)
	case *opt.Float:
		*target, err = parseFactor(text)
	case *cluster.Words:
		*target = cluster.SplitWords(text)
	case *cluster.TRES:
		*target, err = mergeTRES(*target, text)
	case *cluster.Weights:
		*target, err = parseWeights(text)
	}
	return err
}

func (f field) parseInt(text string) (opt.Int, error) {
	var n int64
	var err error
	switch {
	case f.unit == "signed" && text == "-1":
		n = -1
	case noLimit.Has(text) && unlimitedIsValue.Has(f.name) && !strings.EqualFold(text, "NONE"):
		n = units.Unlimited
	case noLimit.Has(text):
		return opt.Int{}, nil
	case wholeMinutes.Has(f.name):
		n, err = units.ParseLimit(text)
		n = min(ceilMinutes(n)*units.Minute, units.Unlimited)
	case f.name == "PreemptExemptTime":
		n, err = units.ParseLimit(text)
	case f.unit == "span", f.unit == "signed":
		n, err = units.ParseSpan(text)
	case f.unit == "memory":
		n, err = units.ParseMemory(text)
	default:
		n, err = parseCount(text)
	}
	return opt.Of(n), err
}

func ceilMinutes(seconds int64) int64 { return ceil.Div(seconds, units.Minute) }

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "y", "true", "on", "up", "1":
		return true, nil
	case "no", "n", "false", "off", "down", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither YES nor NO", text)
}

// parseCount reads a number that fits Slurm's 32 bits, with an optional K.
func parseCount(text string) (int64, error) {
	digits, thousands := strings.CutSuffix(strings.ToLower(text), "k")
	n, err := strconv.ParseUint(digits, 10, 32)
	if thousands {
		n <<= 10
	}
	if err != nil || n >= 1<<32 {
		return 0, fmt.Errorf("%q is not a whole number from 0 to 4294967295", text)
	}
	return int64(n), nil
}

func parseFactor(text string) (opt.Float, error) {
	if noLimit.Has(text) {
		return opt.Float{}, nil
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(x >= 0 && x < 1e15) {
		return opt.Float{}, fmt.Errorf("%q is not a number of zero or more", text)
	}
	return opt.OfFloat(x), nil
}

// format spells the field's value as Slurm reads it, or returns "" where it is absent.
func (f field) format(record any) string {
	place := f.of(record)
	if place.IsZero() {
		return ""
	}
	switch value := place.Interface().(type) {
	case bool:
		return "YES"
	case opt.Int:
		return f.formatInt(value.Or(0))
	case cluster.Words:
		return strings.Join(value, ",")
	case cluster.TRES:
		return FormatTRES(value)
	case cluster.Weights:
		return formatMap(value, func(x float64) string { return opt.OfFloat(x).String() })
	case cluster.SchedulerParameters:
		return formatOptions(&value)
	default:
		return fmt.Sprint(value)
	}
}

func (f field) formatInt(n int64) string {
	switch {
	case f.name == "SuspendTime" && n == units.Unlimited:
		return "INFINITE"
	case f.unit == "span" && n == units.Unlimited, f.name == "PreemptExemptTime":
		return units.FormatSpan(n)
	case wholeMinutes.Has(f.name):
		n = ceilMinutes(n)
	}
	return strconv.FormatInt(n, 10)
}

func formatMap[V any](values map[string]V, format func(V) string) string {
	var items []string
	for _, name := range slices.SortedFunc(maps.Keys(values), cmp.Compare) {
		items = append(items, name+"="+format(values[name]))
	}
	return strings.Join(items, ",")
}
