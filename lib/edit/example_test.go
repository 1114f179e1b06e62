package edit_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/jobtrace/jobtrace/lib/edit"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func Example() {
	in := trace.NewReader(strings.NewReader(`{"id":1,"submit":0,"time_limit":600}`), "jobs.jsonl")
	double, _ := edit.Set(query.Scope{}, "time_limit*=2")
	if err := edit.Apply(trace.NewWriter(os.Stdout), in, nil, edit.Modify(edit.Selection{}, double), edit.Shift(60)); err != nil {
		fmt.Println(err)
	}
	// Output:
	// {"type":"trace","version":1,"sealed":true,"changes":["set time_limit*=2"],"stale":true}
	// {"type":"job","id":1,"submit":60,"time_limit":1200}
	// {"type":"end"}
}
