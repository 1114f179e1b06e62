package slurmjson

import (
	"encoding/json"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func expect[T comparable](t *testing.T, cases map[string]T) {
	t.Helper()
	for text, want := range cases {
		var got T
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s: got %+v, %v; want %+v", text, got, err, want)
		}
	}
}

func TestNumber(t *testing.T) {
	expect(t, map[string]Number{
		`45`: {Int: opt.Of(45)}, `0`: {Int: opt.Of(0)}, `-500`: {Int: opt.Of(-500)}, `1.6`: {Int: opt.Of(2)},
		`null`: {}, `-2`: {}, `4294967294`: {}, `18446744073709551614`: {}, `4294967295`: {Infinite: true},
		`{"set":true,"infinite":false,"number":7}`:  {Int: opt.Of(7)},
		`{"set":false,"infinite":false,"number":0}`: {},
		`{"set":false,"infinite":true,"number":0}`:  {Infinite: true},
		`9223372036854777808`:                       {Int: opt.Of(2000), PerCPU: true},
		`-9223372036854773808`:                      {Int: opt.Of(2000), PerCPU: true},
	})
	if err := json.Unmarshal([]byte(`"soon"`), new(Number)); err == nil {
		t.Error("a word was read as a number")
	}
}

func TestExitCode(t *testing.T) {
	expect(t, map[string]ExitCode{
		`768`: {Code: 3}, `{"set":true,"number":9}`: {Signal: 9}, `{"status":"ERROR","return_code":2}`: {Code: 2},
		`{"return_code":null,"signal":{"signal_id":15}}`:                                     {Signal: 15},
		`{"return_code":{"set":false,"number":0},"signal":{"id":{"set":true,"number":125}}}`: {Signal: 125},
	})
}

func TestJobState(t *testing.T) {
	for text, want := range map[string]trace.State{
		`"RUNNING"`: trace.Running, `["FAILED","COMPLETING"]`: trace.Failed, `["PENDING","REQUEUED"]`: trace.Requeued, `null`: "",
	} {
		var words Words
		if err := json.Unmarshal([]byte(text), &words); err != nil || words.JobState() != want {
			t.Errorf("%s: got %q, %v", text, words.JobState(), err)
		}
	}
}
