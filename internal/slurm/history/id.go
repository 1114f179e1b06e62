package history

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/slurm/sbatch"
)

// SetLabel reads a job as Slurm shows it: 12, the task 12_3, the tasks 12_[4-9%2] or the component 12+1.
func (r *Row) SetLabel(label string, parseID func(string) (int64, error)) error {
	at := strings.IndexFunc(label, func(c rune) bool { return c == '_' || c == '+' })
	if at < 0 || strings.ContainsAny(label, "eE") {
		id, err := parseID(label)
		if !r.ID.IsSet() {
			r.ID = opt.Of(id)
		}
		return err
	}
	group, isNumber := parseDigits(label[:at])
	member, isSingle := parseDigits(label[at+1:])
	switch {
	case isNumber && isSingle && label[at] == '+':
		r.HetID, r.HetOffset = opt.Of(group), opt.Of(member)
	case isNumber && isSingle:
		r.ArrayID, r.ArrayTask = opt.Of(group), opt.Of(member)
	case isNumber && label[at] == '_' && strings.HasSuffix(label, "]") && !strings.Contains(label, "..."):
		r.ArrayID = opt.Of(group)
		return r.SetTasks(strings.Trim(label[at+1:], "[]"))
	case isNumber && (strings.HasSuffix(label, "+") || strings.Contains(label, "...") || strings.Contains(label, "[")):
		return fmt.Errorf("%.40q is cut short; run sacct with --parsable2 and SLURM_BITSTR_LEN=0", label)
	default:
		return fmt.Errorf("%.40q is not a job id", label)
	}
	return nil
}

func parseDigits(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 62)
	return int64(n), err == nil
}

// SetTasks makes the row stand for several tasks of its array, as in 1-9:2,12%4 or the mask 0x3FC.
func (r *Row) SetTasks(list string) error {
	list = tasksOfMask(list)
	list, throttle, _ := strings.Cut(list, "%")
	if limit, ok := parseDigits(throttle); ok && limit <= math.MaxInt32 {
		r.ArrayLimit = opt.Positive(limit)
	}
	r.ArrayTasks = list
	_, err := sbatch.ArrayTasks(list)
	return err
}

// number is the row's own id, or else its group's.
func (r *Row) number() int64 { return r.ID.Or(r.ArrayID.Or(r.HetID.Or(0))) }

// member tells apart the rows that are known only by their group.
func (r *Row) member() int64 {
	if r.ID.IsSet() {
		return -1
	}
	return r.ArrayTask.Or(r.HetOffset.Or(-1))
}

// tasksOfMask spells out a mask such as 0x1A, whose last bit is task 0. Any other text is already a list.
func tasksOfMask(mask string) string {
	digits, isMask := strings.CutPrefix(strings.ToLower(mask), "0x")
	if !isMask {
		return mask
	}
	var list []byte
	for task := range 4 * len(digits) {
		digit := strings.IndexByte("0123456789abcdef", digits[len(digits)-1-task/4])
		if digit < 0 {
			return mask
		}
		if digit>>(task%4)&1 == 1 {
			list = strconv.AppendInt(append(list, ','), int64(task), 10)
		}
	}
	return strings.TrimPrefix(string(list), ",")
}
