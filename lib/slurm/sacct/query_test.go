package sacct_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/slurm/sacct"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func ExampleQuery() {
	query := sacct.Query{Start: 1740960000, End: 1740960000} // A real window ends later.
	fmt.Println(query.Write(context.Background(), trace.NewWriter(os.Stdout)))
	// Output: the window must end after it starts, and within the limit of 100000 slices
}

func TestFailures(t *testing.T) {
	for script, want := range map[string]string{
		"":       "sacct is not on PATH",
		"exit 3": "sacct --helpformat: exit status 3",
		"echo 'sacct: error: Problem talking to the database' >&2": "Problem talking to the database",
		// A reader that stops must not leave sacct blocked on its pipe.
		`[ $1 = --helpformat ] && exit; echo 'JobID|Submit|Elapsed'; while echo '1|soon|1'; do :; done`: `sacct:2: Submit: "soon"`,
	} {
		folder := t.TempDir()
		t.Setenv("PATH", folder)
		if script != "" {
			if err := os.WriteFile(filepath.Join(folder, "sacct"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		var out trace.Buffer
		err := (&sacct.Query{Start: 0, End: 100}).Write(t.Context(), &out)
		if err == nil || !strings.Contains(err.Error(), want) || len(out.Records) > 0 {
			t.Errorf("%s: got %v and %d records", script, err, len(out.Records))
		}
	}
}
