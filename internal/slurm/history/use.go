package history

import (
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/ceil"
	"github.com/jobtrace/jobtrace/lib/opt"
)

const maxMicroseconds = 1 << 61

// MaxEnergy is above the joules of any job. Slurm records more where a sensor's counter has wrapped.
const MaxEnergy = 1e15

// Use is what a step, or a whole job, is recorded to have used.
type Use struct {
	Step                                                  string // Its number or name, as in batch.
	CPUMicroseconds, UserMicroseconds, SystemMicroseconds int64
	// The peaks of the tasks' resident memory, in bytes: the largest, their mean and their sum.
	LargestTask, MeanTask, AllTasks int64
	Tasks, Nodes                    int64
}

func (u *Use) microseconds() int64 {
	return max(u.CPUMicroseconds, u.UserMicroseconds+u.SystemMicroseconds)
}

// peak estimates the fullest node in MiB. It has at least the largest task, and at least the mean node's share.
func (u *Use) peak() int64 {
	const mib, maxBytes = 1 << 20, 1 << 60
	all := max(float64(u.AllTasks), float64(u.MeanTask)*float64(u.Tasks))
	return ceil.Div(max(u.LargestTask, int64(min(all/float64(max(u.Nodes, 1)), maxBytes))), mib)
}

// SetUse records a job's use from its own figures and its steps'. The job's CPU time, where it has one, includes theirs.
func (r *Row) SetUse(own Use, steps []Use) {
	var sum int64
	var times []byte
	peak := own.peak()
	for i := range steps {
		step := &steps[i]
		sum = min(sum+step.microseconds(), maxMicroseconds)
		peak = max(peak, step.peak())
		if step.microseconds() > 0 {
			times = append(append(append(strconv.AppendInt(times, step.microseconds(), 10), '='), step.Step...), ' ')
		}
	}
	r.CPUMicroseconds = opt.Positive(max(own.microseconds(), sum))
	r.PeakMemory = opt.Positive(peak)
	r.stepTimes = string(times)
}

// Add takes in another step, which makes the use that of both. It keeps no figures by task.
func (u *Use) Add(step Use) {
	peak := max(u.peak(), step.peak())
	*u = Use{CPUMicroseconds: min(u.microseconds()+step.microseconds(), maxMicroseconds), LargestTask: peak << 20}
}

// addUse takes in another row of the same attempt. Each may have only some of
// the steps, because sacct prints only those inside the window it is asked for.
func (r *Row) addUse(other *Row) {
	var sum int64
	if other.stepTimes != "" && other.stepTimes != r.stepTimes {
		longest := map[string]int64{}
		var times []byte
		for item := range strings.FieldsSeq(r.stepTimes + other.stepTimes) {
			digits, step, _ := strings.Cut(item, "=")
			if microseconds, _ := parseDigits(digits); microseconds > longest[step] {
				sum = min(sum+microseconds-longest[step], maxMicroseconds)
				longest[step] = microseconds
				times = append(append(times, item...), ' ')
			}
		}
		r.stepTimes = string(times)
	}
	r.CPUMicroseconds = opt.Positive(max(sum, r.CPUMicroseconds.Or(0), other.CPUMicroseconds.Or(0)))
	r.PeakMemory = opt.Positive(max(r.PeakMemory.Or(0), other.PeakMemory.Or(0)))
	r.Energy = opt.Positive(max(r.Energy.Or(0), other.Energy.Or(0)))
}
