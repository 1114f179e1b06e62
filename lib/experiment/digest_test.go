package experiment

import (
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/lib/remark"
)

func TestRunsShareARemarkWhateverItsCountAndExample(t *testing.T) {
	var d digest
	d.add([]string{"9 jobs never ran (MaxJobCount), such as job 4: lift it", "1 job: left out"})
	d.add([]string{"7 jobs never ran (MaxJobCount), such as job 6: lift it", "3 jobs: left out"})
	d.add([]string{"2 jobs: left out"})
	var said []string
	d.tell(remark.New(func(line string) { said = append(said, line) }), 3)
	want := []string{"7 to 9 jobs never ran (MaxJobCount), such as job 4: lift it (in 2 of 3 runs)", "1 to 3 jobs: left out"}
	if !slices.Equal(said, want) {
		t.Errorf("got %q", said)
	}
}
