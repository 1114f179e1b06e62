package tests

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// TestDecidingOnACluster runs a search as job arrays, and gives what --format slurm prints to Slurm's own commands.
func TestDecidingOnACluster(t *testing.T) {
	t.Parallel()
	simrun, err := exec.LookPath("simrun")
	if err != nil {
		t.Fatal(err)
	}
	machine := &cluster.Machine{
		Settings: &cluster.Settings{
			SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_CPU"}, PriorityType: "priority/multifactor",
			PriorityWeightQOS: opt.Of(1000), PriorityWeightFairshare: opt.Of(1000), AccountingStorageEnforce: cluster.Words{"associations", "limits", "qos"},
		},
		Nodes:      []cluster.Node{{Names: "n[1-2]", CPUs: 4}},
		Partitions: []cluster.Partition{{Name: "batch", Nodes: "ALL", Default: true}},
		QOS:        []cluster.QOS{{Name: "normal"}, {Name: "old", MaxJobsPerUser: opt.Of(3)}},
		Associations: []cluster.Association{
			{Account: "phys"}, {Account: "chem"}, {Account: "phys", User: "ada"}, {Account: "chem", User: "bob", MaxJobs: opt.Of(9)},
		},
	}
	s := &sweepSite{T: t, folder: openFolder(t)}
	site := slurmlab.Start(t, lab.Options{Share: []string{s.folder, filepath.Dir(simrun)}, Machine: machine.Clone()})
	clients, err := site.Clients("root")
	if err != nil {
		t.Fatal(err)
	}
	s.env = []string{"PATH=" + clients + ":" + os.Getenv("PATH"), "TZ=UTC"}
	var jobs []byte
	for _, part := range machine.Parts() {
		jobs, _ = trace.Append(jobs, part)
		jobs = append(jobs, '\n')
	}
	for id := range 4 {
		jobs = fmt.Appendf(jobs, `{"id":%d,"user":"ada","submit":%d,"duration":3600,"time_limit":3600,"tasks":4}`+"\n", id+1, time.Now().Unix()+86400)
	}
	s.write("jobs.jsonl", string(jobs))

	search := []string{"simrun", "--tune=Nodes+=1..3", "--minimize=nodes", "--require=max(wait) < 30m", "--repeat=2", "jobs.jsonl"}
	local, _ := s.output(search...)
	if onArrays, said := s.output(append(search, "--executor=slurm")...); !bytes.Equal(onArrays, local) || !strings.Contains(said, "is Nodes+=2 ") {
		t.Errorf("as job arrays the search gives %d bytes for %d, and says:\n%s", len(onArrays), len(local), said)
	}

	const changes = `all: QOS+=urgent Priority=500 MaxWall=2:00:00 MaxTRESPerUser=cpu=4 QOS.old.MaxJobsPerUser= QOS.normal.GrpTRES=cpu=6
		Account.phys.Fairshare=40 Account+=bio Parent=phys User+=cy Account=bio User.bob.MaxJobs= User.ada.MaxJobs=2
		--add-reservation 'name=stop start=+1d duration=12h nodes=ALL flags=MAINT'`
	recipe, _ := s.output("sh", "-c", `simrun --scenario "$0" --repeat 1 jobs.jsonl | tracestat compare --format slurm`, changes)
	_, commands, _ := strings.Cut(string(recipe), "# Run:")
	s.output("sh", "-ec", commands)
	for command, want := range map[string]string{
		"sacctmgr -nP show qos format=name,priority,maxwall,maxtrespu,maxjobspu,grptres": "normal|0||||cpu=6\nold|0||||\nurgent|500|02:00:00|cpu=4||\n",
		"sacctmgr -nP show assoc account=phys,bio user= format=account,parentname,share": "phys|root|40\nbio|phys|1\n",
		"sacctmgr -nP show assoc user=ada format=maxjobs,qos":                            "2|normal,urgent\n",
		"sacctmgr -nP show assoc user=bob format=account,maxjobs":                        "chem|\n",
		"sacctmgr -nP show assoc user=cy format=account":                                 "bio\n",
		"scontrol show reservation stop | grep -o 'Duration=[^ ]*\\|Nodes=[^ ]*'":        "Duration=12:00:00\nNodes=n[1-2]\n",
	} {
		if got, _ := s.output("sh", "-c", command); string(got) != want {
			t.Errorf("after\n%s\n%s shows\n%sand not\n%s", commands, command, got, want)
		}
	}
}
