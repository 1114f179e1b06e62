package slurmconf

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

func init() { testenv.SeedRapid() }

// spell writes all of a machine in Slurm's words.
func spell(t *testing.T, m *cluster.Machine) string {
	lines, err := SlurmConf(m)
	must(t, err)
	switches, err := TopologyConf(m)
	must(t, err)
	for _, command := range SacctmgrCommands(m) {
		lines = append(lines, strings.Join(command, " "))
	}
	return strings.Join(append(lines, switches...), "\n") + "\n"
}

func TestSet(t *testing.T) {
	site, _ := load(t, "testdata/site")
	for assignment, wants := range map[string][]string{
		"priorityweightage=5":                    {"PriorityWeightAge=5\n"},
		"PriorityMaxAge=36h":                     {"PriorityMaxAge=2160\n"},
		"SchedulerType=builtin":                  {"SchedulerType=sched/builtin\n"},
		"AccountingStorageEnforce+=safe":         {"Enforce=limits,qos,safe\n"},
		"bf_window=60":                           {"defer,bf_window=60,bf_resolution=120"},
		"SchedulerParameters.bf_window=":         {"defer,bf_resolution=120"},
		"bf_licenses":                            {"bf_resolution=120,bf_licenses"},
		"SchedulerParameters-=defer":             {"=sched_interval=-1,bf_window"},
		"SchedulerParameters+=bf_interval=5":     {"defer,bf_interval=5,bf_window"},
		"SchedulerParameters=bf_continue,defer":  {"SchedulerParameters=defer,preempt_youngest_first\n"},
		"Partition.batch.MaxTime=4:00:00":        {"Default=YES MaxTime=240 "},
		"Partition.gpu.Default=YES":              {"g[1-2] Default=YES", "r2n[01-02] MaxTime"},
		"Partition.gpu.Nodes+=r1n01":             {"gpu Nodes=g[1-2],r1n01 "},
		"Partition.all.Nodes-=g[1-2]":            {"all Nodes=r1n[01-02],r2n[01-02] "},
		"Partition+=debug Nodes=g1 MaxTime=30":   {"PartitionName=debug Nodes=g1 MaxTime=30\n"},
		"QOS.high.MaxTRESPerUser=cpu=-1,node=2":  {"MaxTRESPerUser=mem=1048576,node=2"},
		"QOS+=urgent Priority=9":                 {"add qos urgent Priority=9", "QOS=normal,urgent\n", "QOS=normal,high,urgent\n"},
		"QOS-=high":                              {"add account sci Fairshare=10 QOS=normal\n"},
		"Account.phys.Fairshare=3":               {"add account phys Parent=sci Fairshare=3\n"},
		"Account+=bio Parent=sci":                {"add account bio Parent=sci\n"},
		"User.bob.MaxJobs=2":                     {"cpu=8 MaxJobs=2", "Account=sci MaxJobs=2"},
		"User.sci/bob.MaxJobs=2":                 {"cpu=8 Fairshare=parent", "Account=sci MaxJobs=2"},
		"User+=cy Account=phys":                  {"add user cy Account=phys\n"},
		"Node.r1n01.RealMemory=1T":               {"NodeName=r1n01 CPUs=32 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=1048576 ", "NodeName=r1n02,r2n01 "},
		"Node.r2n02.CPUs=64":                     {"r2n02 CPUs=64 Sockets=2 CoresPerSocket=16 "},
		"Node.r2n02.Sockets=4":                   {"r2n02 CPUs=64 Sockets=4 CoresPerSocket=8 "},
		"Nodes+=3":                               {"NodeName=r2n[03-05] CPUs=32 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 Features=thin\n", "batch Nodes=r1n[01-02],r2n[01-05] ", "Switches=leaf-r2n[03,05],s[1-2]\n", "SwitchName=leaf-r2n03 Nodes=r2n[03-04]\n"},
		"Nodes+=2 Like=g1":                       {"NodeName=g[3-4] CPUs=16 ", "gpu Nodes=g[1-4] "},
		"Partition.gpu.Nodes+=1":                 {"NodeName=g3 ", "gpu Nodes=g[1-3] "},
		"Nodes+=big[1-2] Partition=gpu CPUs=128": {"NodeName=big[1-2] CPUs=128 ", "gpu Nodes=big[1-2],g[1-2] "},
		"Nodes-=r2n[01-02]":                      {"batch Nodes=r1n[01-02] ", "SwitchName=top Switches=s1\n"},
		"Nodes-=1":                               {"batch Nodes=r1n[01-02],r2n01 "},
	} {
		m := site.Clone()
		if err := Set(m, assignment); err != nil {
			t.Error(err)
		}
		for _, want := range wants {
			if got := spell(t, m); !strings.Contains(got, want) {
				t.Errorf("after %s there is no %q in\n%s", assignment, want, got)
			}
		}
	}
	unchanged, _ := load(t, "testdata/site")
	equal(t, "the machine that was cloned", site, unchanged)
}

func TestSetErrors(t *testing.T) {
	m, _ := load(t, "testdata/site")
	before := spell(t, m)
	for assignment, want := range map[string]string{
		"PriorityWieghtAge=1":                `did you mean "PriorityWeightAge"`,
		"bf_windw=1":                         `did you mean "bf_window"`,
		"bf_window":                          "expected Key=Value",
		"PriorityWeightAge=-5":               "not a whole number",
		"PriorityFlags=FAIR":                 "is unknown",
		"max_rpc_cnt=100":                    "not modelled",
		"TopologyPlugin=topology/block":      "not modelled",
		"Partition.gpu.RootOnly=YES":         "not modelled",
		"SlurmctldPort=1":                    "no effect",
		"QOS.low.Priority=1":                 "(the machine has high, normal); add it with --set QOS+=low",
		"Partition.fast.MaxTime=1":           "add it with --set Partition+=fast",
		"Partition.gpu.Nodes=x1":             "there is no node x1",
		"Partition.gpu=1":                    "Partition.NAME.Key=Value",
		"Account.sci.Parent=phys":            "its own ancestor",
		"Account-=sci":                       "still has the sub-account",
		"User.cy.MaxJobs=1":                  "there is no user cy",
		"Nodes+=9999999999":                  "from 1 to",
		"Nodes+=g1":                          "defined twice",
		"Nodes-=ALL":                         "leave no node",
		"PriorityWeightAge+=1":               "not a list",
		"PriorityWeightAge=1 PriorityMaxAge": "not Key=Value",
	} {
		fails(t, assignment, Set(m, assignment), want)
	}
	equal(t, "the machine", spell(t, m), before)
}

func TestCheck(t *testing.T) {
	site, _ := load(t, "testdata/site")
	for _, test := range []struct{ assignments, version, want string }{
		{"PriorityWeightAge=5;bf_window=5;QOS.high.MaxJobsPU=1", "", ""},
		{"PriorityWeightAge=5;PriorityType=priority/basic", "", "under priority/basic"},
		{"PriorityType=;PriorityWeightAge=5", "22.05", "under priority/basic"},
		{"PriorityType=;PriorityWeightAge=5", "23.11", ""},
		{"bf_window=5;SchedulerType=sched/builtin", "", "under sched/builtin"},
		{"AccountingStorageEnforce=;User.ann.MaxJobs=1", "", "without enforcement"},
		{"QOS.high.Priority=5", "", "PriorityWeightQOS is 0"},
		{"QOS.high.Priority=5;PriorityWeightQOS=1", "", ""},
		{"Account.sci.Fairshare=5", "", "PriorityWeightFairshare is 0"},
		{"QOS.high.Preempt=normal", "", "under preempt/none"},
		{"PreemptType=preempt/qos", "", "PreemptMode is OFF"},
		{"PreemptType=preempt/qos;PreemptMode=REQUEUE;QOS.high.Preempt=normal", "", ""},
		{"Partition.gpu.QOS=none2", "", "without the QOS none2"},
		{"CompactGain=0.1", "", "TopologyPlugin=topology/torus"},
	} {
		m, assignments := site.Clone(), strings.Split(test.assignments, ";")
		for _, assignment := range assignments {
			must(t, Set(m, assignment))
		}
		if err := Check(m, assignments, test.version); test.want == "" {
			must(t, err)
		} else {
			fails(t, test.assignments, err, test.want)
		}
	}
}

func TestNodesAddUp(t *testing.T) {
	site, _ := load(t, "testdata/site")
	rapid.Check(t, func(t *rapid.T) {
		m, want := site.Clone(), 4
		for _, change := range rapid.SliceOfN(rapid.IntRange(-5, 20), 1, 6).Draw(t, "changes") {
			if change == 0 || want+change < 1 {
				continue
			}
			assignment := fmt.Sprint("Nodes+=", change)
			want += change
			if change < 0 {
				assignment = fmt.Sprint("Nodes-=", -change)
			}
			if err := Set(m, assignment); err != nil {
				t.Fatal(err)
			}
		}
		batch, err := (&setter{machine: m}).hostsIn(m.Partitions[0].Nodes)
		if err != nil || len(batch) != want {
			t.Fatalf("batch has %d nodes, want %d (%v)", len(batch), want, err)
		}
		for _, host := range batch {
			if find(m.Switches, func(s *cluster.Switch) bool { return lists(s.Nodes, host.Name) }) == nil {
				t.Fatalf("%s is on no switch", host.Name)
			}
		}
	})
}

func FuzzSet(f *testing.F) {
	site, _ := load(f, "testdata/site")
	for _, seed := range []string{"bf_window=1", "Nodes+=2 Like=g1 CPUs=4", "QOS.high.GrpTRES=mem=1G", "User-=phys/ann", "Partition.gpu.Nodes-=1", "Node.g1.Sockets=3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, assignment string) {
		if m := site.Clone(); Set(m, assignment) == nil {
			_ = Check(m, []string{assignment}, "")
			_, err := m.Hosts()
			must(t, err)
		}
	})
}
