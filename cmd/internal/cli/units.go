package cli

import (
	"fmt"
	"reflect"

	"github.com/alecthomas/kong"

	"github.com/jobtrace/jobtrace/lib/units"
)

// decodeSpan reads a flag of the type units.Span, and enforces its tag, as in min:"1s".
func decodeSpan(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("span", &text); err != nil {
		return err
	}
	var span, shortest units.Span
	if err := span.UnmarshalText([]byte(text)); err != nil {
		return err
	}
	limit := ctx.Value.Tag.Get("min")
	if err := shortest.UnmarshalText([]byte(limit)); err != nil {
		return err
	}
	if span.IsSet() && span.DurationOr(0) < shortest.DurationOr(0) {
		return fmt.Errorf("%q is too short; it must be at least %s", text, limit)
	}
	target.Set(reflect.ValueOf(span))
	return nil
}

// Beginning checks a flag that says where a new trace begins, and so cannot count from there.
func Beginning(flag string, moment units.Moment) error {
	if moment.IsRelative() {
		return Usagef("%s: %s counts from the trace's beginning, which this flag sets; try a date or now-7days", flag, moment)
	}
	return nil
}
