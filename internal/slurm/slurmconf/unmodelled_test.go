package slurmconf_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
)

func TestUnmodelledKeepsOnlyWhatAMachineLacks(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"slurm.conf": "ClusterName=a\nPriorityWeightAge=5\nSchedulerParameters=bf_window=60,bf_hetjob_immediate\nInclude more\n" +
			"NodeName=n1 Port=7\nPartitionName=DEFAULT RootOnly=YES\nPartitionName=p Nodes=n1 Priority=3 Alternate=q\n",
		"more": "JobSubmitPlugins=lua\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	const want = `PartitionName=p Alternate="q" RootOnly="YES"
JobSubmitPlugins="lua"
SchedulerParameters="bf_hetjob_immediate"`
	if got, err := slurmconf.Unmodelled(folder); got != want || err != nil {
		t.Errorf("got %v\n%s", err, got)
	}
}
