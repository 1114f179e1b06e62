package swf

import (
	"encoding/json"
	"strconv"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// keptMember is where a job keeps those fields of its line that rowOf cannot tell from the job:
// memory to the KB, fractions of seconds, think time. It is what makes an export exact.
const keptMember = "swf"

// keeper builds the kept member, and reuses it while it stays the same.
type keeper struct {
	text []byte
	last opt.Extra
}

func (k *keeper) differences(line, derived *row) opt.Extra {
	k.text = k.text[:0]
	for field, value := range line {
		if value != derived[field] {
			k.text = append(append(append(k.text, `,"`...), fieldNames[field]...), `":`...)
			k.text = appendNumber(k.text, value)
		}
	}
	if len(k.text) == 0 {
		return nil
	}
	k.text[0] = '{'
	k.text = append(k.text, '}')
	if k.last == nil || k.last[0].JSON != string(k.text) {
		k.last = opt.Extra{{Name: keptMember, JSON: string(k.text)}}
	}
	return k.last
}

func appendNumber(text []byte, x float64) []byte {
	if whole := int64(x); float64(whole) == x {
		return strconv.AppendInt(text, whole, 10)
	}
	return strconv.AppendFloat(text, x, 'f', -1, 64)
}

// restore puts back each kept field that the job has not since been changed to contradict.
func (r *row) restore(job *trace.Job, origin int64, names *namer) {
	text, has := job.Extra.Get(keptMember)
	var kept map[string]float64
	if !has || json.Unmarshal([]byte(text), &kept) != nil {
		return
	}
	original := *r
	for field, name := range fieldNames {
		isOutcome := field == wait || field == runTime || field == allocatedProcessors || field == status
		if value, isKept := kept[name]; isKept && (!isOutcome || !job.Simulated) {
			original[field] = value
		}
	}
	if job.SourceID == opt.Of(original.whole(number)) {
		r[number] = original[number]
	}
	var again trace.Job
	original.toJob(&again, origin, names)
	for field, derived := range rowOf(&again, origin) {
		if derived == r[field] || r[field] == unknown {
			r[field] = original[field]
		}
	}
}
