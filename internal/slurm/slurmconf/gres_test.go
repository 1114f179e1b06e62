package slurmconf

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

func TestCoresGiveEachGPUItsSocket(t *testing.T) {
	machine, err := Load(folderOf(t,
		"slurm.conf", "NodeName=n[1-2] Sockets=2 CoresPerSocket=4 Gres=gpu:4\nPartitionName=p Nodes=ALL\n",
		"gres.conf", "NodeName=n1 Name=gpu Type=a File=/dev/gpu[0-1] Cores=4-7\nNodeName=n1 Name=gpu Type=b File=/dev/gpu2 Cores=0,1\n"+
			"NodeName=n1 Name=gpu Type=b File=/dev/gpu3 Cores=0-7\nNodeName=n2 Name=gpu File=/dev/gpu[0-3]\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, node := range machine.Nodes {
		got = append(got, fmt.Sprint(node.Names, " ", node.Gres, " ", node.GPUSockets))
	}
	if want := []string{"n1 gpu:a:2,gpu:b:2 [1 1 0 any]", "n2 gpu:4 []"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSpecialisedCPUsTakeTheirCores(t *testing.T) {
	machine, err := Load(folderOf(t, "slurm.conf", "NodeName=n1 CPUSpecList=0-2,15 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2\n"), nil)
	if err != nil || machine.Nodes[0].UsableCPUs() != 10 {
		t.Errorf("got %+v (%v), want 10 usable CPUs", machine, err)
	}
}

func TestAValueThatSlurmPassesOverIsRefused(t *testing.T) {
	machine := &cluster.Machine{Settings: &cluster.Settings{}}
	machine.Settings.SchedulerParameters.BfWindow = opt.Of(31 * units.Day)
	if err := Check(machine, []string{"bf_window=44640"}, ""); err == nil {
		t.Error("a window of 31 days was taken")
	}
	if got := machine.Settings.Effective("").SchedulerParameters.BfWindow; got != opt.Of(units.Day) {
		t.Errorf("the window is %v s, want a day", got)
	}
}
