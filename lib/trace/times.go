package trace

import (
	"reflect"

	"github.com/jobtrace/jobtrace/internal/base/codec"
)

// MapTimes replaces every time in a record, nested ones included.
func MapTimes(record Record, change func(int64) int64) { mapTimes(objectOf(record), change) }

func mapTimes(o codec.Object, change func(int64) int64) {
	for i := range o.Layout.Fields {
		switch f := &o.Layout.Fields[i]; {
		case f.Unit != "time" && f.Inner == nil, !o.Has(f):
		case f.Form == codec.StructList:
			shared := o.Value(f)
			shared.Set(reflect.AppendSlice(reflect.Zero(f.Type), shared))
			for item := range shared.Len() {
				mapTimes(o.Item(f, item), change)
			}
		case f.Inner != nil:
			mapTimes(o.OwnInner(f), change)
		default:
			o.SetInt(f, change(o.Int(f).Or(0)))
		}
	}
}
