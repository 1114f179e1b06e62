// Package slurmjson reads the values whose shape differs between the versions of Slurm's JSON.
package slurmjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// Slurm's marks for no value and no limit, where it writes a 32-bit number bare.
const (
	noValue  = math.MaxUint32 - 1
	infinite = math.MaxUint32
)

// Number is a number, null, or {"set", "infinite", "number"}. It is absent where it is null, not set,
// infinite or one of Slurm's marks for those. A fraction is rounded.
type Number struct {
	opt.Int
	Infinite bool
	// PerCPU is the top bit of 64, with which Slurm marks memory as per CPU.
	PerCPU bool
}

// UnmarshalJSON reads any of the shapes.
func (n *Number) UnmarshalJSON(data []byte) error {
	*n = Number{}
	if data[0] != '{' {
		return n.parse(string(bytes.Trim(data, `"`)))
	}
	var object struct {
		Set, Infinite bool
		Number        json.Number
	}
	err := json.Unmarshal(data, &object)
	n.Infinite = object.Infinite
	if err != nil || object.Infinite || !object.Set {
		return err
	}
	return n.parse(object.Number.String())
}

func (n *Number) parse(digits string) error {
	const topBit, lowestMemory = 1 << 63, math.MinInt64 + 1<<53
	bits, err := strconv.ParseUint(digits, 10, 64)
	if signed, failed := strconv.ParseInt(digits, 10, 64); err != nil && failed == nil {
		if signed >= lowestMemory && signed != -1 && signed != -2 {
			n.Int = opt.Of(signed)
			return nil
		}
		bits, err = uint64(signed), nil
	}
	switch {
	case digits == "null" || digits == "":
	case err != nil:
		x, err := strconv.ParseFloat(digits, 64)
		if err != nil || math.IsNaN(x) {
			return fmt.Errorf("%.40s is not a number", digits)
		}
		if math.Abs(x) < 1<<53 {
			n.Int = opt.Of(int64(math.Round(x)))
		}
	case bits == infinite || bits == math.MaxUint64:
		n.Infinite = true
	case bits != noValue && bits&^topBit < 1<<53:
		n.Int, n.PerCPU = opt.Of(int64(bits&^topBit)), bits&topBit != 0
	}
	return nil
}

// Positive returns the number where it is above zero: Slurm writes 0 for no time and no id.
func (n Number) Positive() opt.Int { return opt.Positive(n.Or(0)) }

// TimeLimit reads minutes as a job's time limit, in which 0 is UNLIMITED.
func (n Number) TimeLimit() opt.Int {
	switch minutes := n.Or(0); {
	case n.Infinite:
		return opt.Of(0)
	case minutes < units.Unlimited/units.Minute:
		return opt.Positive(minutes * units.Minute)
	}
	return opt.Int{}
}

// Words is a list of strings, or one string of them joined by commas or plus signs, or null.
type Words []string

// UnmarshalJSON reads any of the shapes.
func (w *Words) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(w))
	}
	var text Text
	err := text.UnmarshalJSON(data)
	*w = strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || r == '+' })
	return err
}

// JobState returns the state among a job's state and flags. A flag that ends an attempt comes before the state.
func (w Words) JobState() trace.State {
	var state trace.State
	for _, word := range w {
		switch word := trace.State(strings.ToUpper(word)); {
		case state == "":
			state = word
		case state == trace.Pending && (word == trace.Requeued || word == trace.Resizing || word == trace.Revoked):
			state = word
		}
	}
	return state
}

// Text is a string. Old versions write null or 0 for an empty one.
type Text string

// UnmarshalJSON reads a string, and takes any other value for an empty one.
func (t *Text) UnmarshalJSON(data []byte) error {
	*t = ""
	if data[0] != '"' {
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// ExitCode is how a job ended: {"status", "return_code", "signal"}, or a bare wait status.
type ExitCode struct{ Code, Signal int64 }

// UnmarshalJSON reads any of the shapes.
func (e *ExitCode) UnmarshalJSON(data []byte) error {
	var object struct {
		Code   Number `json:"return_code"`
		Signal struct {
			ID    Number `json:"id"`
			OldID Number `json:"signal_id"`
		} `json:"signal"`
		Set    bool
		Number int64
	}
	if data[0] != '{' {
		var status Number
		err := status.UnmarshalJSON(data)
		e.setWaitStatus(status.Or(0))
		return err
	}
	err := json.Unmarshal(data, &object)
	*e = ExitCode{max(object.Code.Or(0), 0), object.Signal.ID.Or(object.Signal.OldID.Or(0))}
	if object.Set {
		e.setWaitStatus(object.Number)
	}
	return err
}

func (e *ExitCode) setWaitStatus(status int64) { *e = ExitCode{status >> 8 & 0xff, status & 0x7f} }
