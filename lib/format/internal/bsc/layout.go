package bsc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/format/internal/cstruct"
)

// The offsets that all layouts share, and those of the extended one.
const (
	idAt           = 0
	userAt         = 4
	submitAt       = 40
	durationAt     = 48
	limitAt        = 52
	tasksAt        = 56
	qosAt          = 60
	partitionAt    = 90
	accountAt      = 120
	cpusPerTaskAt  = 152
	tasksPerNodeAt = 156

	memoryAt     = 160
	minNodesAt   = 168
	minCPUsAt    = 172
	sharedAt     = 176
	executableAt = 180

	nameSize = 30
)

// layout is a fork's struct. The files have no header, so only its size tells it.
type layout struct {
	size                          int
	reservationAt, dependencySize int
	owner                         string
	variant
}

var layouts = []layout{
	{232, 160, nameSize, "CSCS", variant{countsTasks, tabular.Minutes, false}},
	{1224, 160, 1024, "BSC without manifests", variant{countsNodes, tabular.Minutes, false}},
	{2256, 160, 1024, "BSC", variant{countsNodes, tabular.Minutes, false}},
	{2280, 184, 1024, "BSC with disaggregated memory", variant{countsNodes, tabular.Minutes, true}},
	{2776, 160, 1024, "BSC v19's builders", variant{countsNodes, tabular.Minutes, false}},
}

func layoutOf(size int) (layout, error) {
	for _, l := range layouts {
		if l.size == size {
			return l, nil
		}
	}
	return layout{}, fmt.Errorf("--layout: no BSC record has %d bytes; there are 232, 1224, 2256, 2280 and 2776", size)
}

func (v *variant) choose(tasksAre, limitUnit string) {
	v.tasksAre, v.limitUnit = cmp.Or(tasksAre, v.tasksAre), cmp.Or(limitUnit, v.limitUnit)
}

// detect finds the layout under which most records of a file's head are sane. A size may divide by several.
func detect(head []byte, whole bool) (best layout, found bool) {
	if end := bytes.Index(head, []byte(reservationCommand)); end >= 0 {
		head, whole = head[:end], true
	}
	bestScore := 0.7
	for _, l := range layouts {
		count, sane := len(head)/l.size, 0
		for i := range count {
			if _, err := l.decode(head[i*l.size:][:l.size]); err == nil {
				sane++
			}
		}
		fills := !whole || len(head)%l.size == 0
		if sane == 0 || !fills && sane < 2 {
			continue
		}
		score := float64(sane) / float64(count)
		if fills {
			score += 0.01
		}
		if score > bestScore {
			best, found, bestScore = l, true, score
		}
	}
	return best, found
}

// decode is lenient about the reservation and the dependency, which some builders leave uninitialised.
func (l *layout) decode(data cstruct.Record) (record, error) {
	for _, at := range [...]int{userAt, qosAt, partitionAt, accountAt} {
		if chars := data.Chars(at, nameSize); len(chars) == nameSize || !cstruct.IsText(chars) {
			return record{}, fmt.Errorf("the name at offset %d is not text; is the --layout right?", at)
		}
	}
	r := blank
	r.ID = data.Int32(idAt)
	r.Submit = data.Int64(submitAt)
	r.Duration = data.Int32(durationAt)
	r.Limit = data.Int32(limitAt)
	r.Tasks, r.CPUsPerTask, r.TasksPerNode = data.Int32(tasksAt), data.Int32(cpusPerTaskAt), data.Int32(tasksPerNodeAt)
	r.User, r.QOS = data.String(userAt, nameSize), data.String(qosAt, nameSize)
	r.Partition, r.Account = data.String(partitionAt, nameSize), data.String(accountAt, nameSize)
	r.Reservation, r.Dependency = data.String(l.reservationAt, nameSize), data.String(l.reservationAt+nameSize, l.dependencySize)
	if l.extended {
		r.Memory = data.Int64(memoryAt)
		r.MinNodes = data.Int32(minNodesAt)
		r.MinCPUs = data.Int32(minCPUsAt)
		r.Shared, r.Executable = data.Int32(sharedAt), data.Int32(executableAt)
	}
	if r.ID == 0 && r.User == "" && r.Tasks <= 0 && (r.MinCPUs <= 0 || r.Duration == 0) {
		return r, errors.New("the record is empty; is the --layout right?")
	}
	return r, r.check()
}

// encode assumes that the numbers and names fit their fields.
func (l *layout) encode(r *record, data []byte) {
	clear(data)
	put := func(at int, n int64) { binary.LittleEndian.PutUint32(data[at:], uint32(n)) }
	put(idAt, r.ID)
	binary.LittleEndian.PutUint64(data[submitAt:], uint64(r.Submit))
	put(durationAt, r.Duration)
	put(limitAt, r.Limit)
	put(tasksAt, r.Tasks)
	put(cpusPerTaskAt, r.CPUsPerTask)
	put(tasksPerNodeAt, r.TasksPerNode)
	copy(data[userAt:], r.User)
	copy(data[qosAt:], r.QOS)
	copy(data[partitionAt:], r.Partition)
	copy(data[accountAt:], r.Account)
	copy(data[l.reservationAt:], r.Reservation)
	copy(data[l.reservationAt+nameSize:], r.Dependency)
	if l.extended {
		binary.LittleEndian.PutUint64(data[memoryAt:], uint64(r.Memory))
		put(minNodesAt, r.MinNodes)
		put(minCPUsAt, r.MinCPUs)
		put(sharedAt, r.Shared)
		put(executableAt, r.Executable)
	}
}
