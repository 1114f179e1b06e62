package history

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/jobtrace/jobtrace/lib/opt"
)

// Rows are sorted on disk, packed as these numbers, texts and flags.

func (r *Row) numbers() [28]*opt.Int {
	return [...]*opt.Int{
		&r.ID, &r.ArrayID, &r.ArrayTask, &r.HetID, &r.HetOffset, &r.ArrayLimit, &r.Submit, &r.Eligible, &r.Start, &r.End,
		&r.Elapsed, &r.Suspended, &r.TimeLimit, &r.Requested.CPUs, &r.Requested.Nodes, &r.Requested.Memory,
		&r.Allocated.CPUs, &r.Allocated.Nodes, &r.Allocated.Memory, &r.MemPerCPU, &r.MemPerNode,
		&r.ExitCode, &r.Signal, &r.Priority, &r.Restarts, &r.CPUMicroseconds, &r.PeakMemory, &r.Energy,
	}
}

func (r *Row) texts() [22]*string {
	return [...]*string{
		&r.ArrayTasks, &r.Name, &r.User, &r.Account, &r.Partition, &r.QOS, &r.Cluster, &r.Constraint, &r.Reservation,
		&r.Dependency, &r.SubmitLine, &r.Requested.Gres, &r.Requested.Licenses,
		&r.Allocated.Gres, &r.Allocated.Licenses, &r.NodeGres,
		(*string)(&r.State), &r.RequestedQOS, &r.Reason, &r.Nodelist, &r.stepTimes, &r.Origin.File,
	}
}

func (r *Row) flags() [7]*bool {
	return [...]*bool{
		&r.NeverEligible,
		&r.Backfilled,
		&r.Exclusive,
		&r.Oversubscribe,
		&r.Requested.Listed,
		&r.Allocated.Listed,
		&r.onlyUse,
	}
}

// longNumber stands before a number that does not fit in four bytes.
const longNumber = math.MaxUint32

func appendNumber(data []byte, n int64) []byte {
	if uint64(n) < longNumber {
		return binary.LittleEndian.AppendUint32(data, uint32(n))
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(data, longNumber), uint64(n))
}

// pack appends a word that says which parts are present, and then those.
func (r *Row) pack(data []byte) []byte {
	at, bit := len(data), uint64(1)
	var present uint64
	data = appendNumber(binary.LittleEndian.AppendUint64(data, 0), r.Origin.Line)
	for _, number := range r.numbers() {
		if n, set := number.Get(); set {
			data = appendNumber(data, n)
			present |= bit
		}
		bit <<= 1
	}
	for _, text := range r.texts() {
		if *text != "" {
			data = append(appendNumber(data, int64(len(*text))), *text...)
			present |= bit
		}
		bit <<= 1
	}
	for _, flag := range r.flags() {
		if *flag {
			present |= bit
		}
		bit <<= 1
	}
	binary.LittleEndian.PutUint64(data[at:], present)
	return data
}

func (r *Row) unpack(data []byte) {
	present := binary.LittleEndian.Uint64(data)
	whole, at := string(data), 8
	next := func() int64 {
		n := binary.LittleEndian.Uint32(data[at:])
		at += 4
		if n != longNumber {
			return int64(n)
		}
		at += 8
		return int64(binary.LittleEndian.Uint64(data[at-8:]))
	}
	*r = Row{}
	r.Origin.Line = next()
	numbers, texts, flags := r.numbers(), r.texts(), r.flags()
	for ; present != 0; present &= present - 1 {
		switch i := bits.TrailingZeros64(present); {
		case i < len(numbers):
			*numbers[i] = opt.Of(next())
		case i < len(numbers)+len(texts):
			size := int(next())
			*texts[i-len(numbers)] = whole[at : at+size]
			at += size
		default:
			*flags[i-len(numbers)-len(texts)] = true
		}
	}
}
