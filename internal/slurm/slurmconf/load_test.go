package slurmconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func fails(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got the error %v, want one with %q", what, err, want)
	}
}

func load(t testing.TB, path string) (*cluster.Machine, string) {
	t.Helper()
	var said string
	remarks := remark.New(func(line string) { said += line + "\n" })
	m, err := Load(path, remarks)
	must(t, err)
	remarks.Flush()
	return m, said
}

// folderOf writes files, given as name and text in turn.
func folderOf(t testing.TB, files ...string) string {
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		must(t, os.WriteFile(filepath.Join(folder, files[i]), []byte(files[i+1]), 0o600))
	}
	return folder
}

func TestLoadSite(t *testing.T) {
	m, said := load(t, "testdata/site")
	equal(t, "remarks", said, "warning: these settings can affect a schedule but are not modelled: max_rpc_cnt, JobSubmitPlugins\n")
	equal(t, "settings", m.Settings, &cluster.Settings{
		ClusterName: "Tide", PriorityType: "priority/multifactor", PriorityDecayHalfLife: opt.Of(14 * 86400),
		PriorityCalcPeriod: opt.Of(600), PriorityWeightAge: opt.Of(1000), PriorityWeightTRES: cluster.Weights{"cpu": 10, "gres/gpu": 300},
		SchedulerParameters: cluster.SchedulerParameters{
			BfWindow: opt.Of(2880 * 60), BfResolution: opt.Of(120), Defer: true, SchedInterval: opt.Of(-1), PreemptYoungestFirst: true,
		},
		SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core_Memory"}, TopologyPlugin: "topology/tree",
		AccountingStorageEnforce: cluster.Words{"limits", "qos"}, EnforcePartLimits: "ANY", HasEpilog: true,
		OverTimeLimit: opt.Of(300), KillWait: opt.Of(45),
	})
	node := func(names string, cpus, memory int64, gres, state string, features ...string) cluster.Node {
		return cluster.Node{Names: names, CPUs: cpus, Sockets: opt.Of(2), CoresPerSocket: opt.Of(8), ThreadsPerCore: opt.Of(2),
			Memory: opt.Of(memory), Gres: gres, State: state, Features: features}
	}
	equal(t, "nodes", m.Nodes, []cluster.Node{
		node("r1n[01-02],r2n01", 32, 64000, "", "", "thin"), node("r2n02", 32, 64000, "", "drain", "thin"),
		node("g1", 16, 256000, "gpu:a100:4", ""), node("g2", 16, 256000, "gpu:v100:2,gpu:t4:2", ""),
	})
	perCPU := cluster.JobDefaults{DefMemPerCPU: opt.Of(2000)}
	equal(t, "partitions", m.Partitions, []cluster.Partition{
		{Name: "batch", Nodes: "r1n[01-02],r2n[01-02]", Default: true, MaxTime: opt.Of(172800), DefaultTime: opt.Of(1800), GraceTime: opt.Of(30), JobDefaults: perCPU},
		{Name: "gpu", Nodes: "g[1-2]", MaxTime: opt.Of(172800), PriorityTier: opt.Of(5), PriorityJobFactor: opt.Of(2),
			BillingWeights: cluster.Weights{"cpu": 1, "mem": 0.25 / 1024, "gres/gpu": 8}, JobDefaults: cluster.JobDefaults{DefMemPerNode: opt.Of(64000)}},
		{Name: "all", Nodes: "ALL", State: "down", OverSubscribe: "EXCLUSIVE", JobDefaults: perCPU},
	})
	equal(t, "switches", len(m.Switches), 3)
	equal(t, "QOS", m.QOS, []cluster.QOS{{Name: "normal"}, {Name: "high", Priority: opt.Of(100),
		Limits: cluster.Limits{MaxWall: opt.Of(86400)}, MaxTRESPerUser: cluster.TRES{"cpu": 64, "mem": 1 << 20}}})
	equal(t, "associations", m.Associations, []cluster.Association{
		{Account: "root", QOS: cluster.Words{"normal"}},
		{Account: "sci", Shares: opt.Of(10), QOS: cluster.Words{"normal", "high"}},
		{Account: "phys", Parent: "sci"},
		{Account: "phys", User: "ann", Default: true},
		{Account: "phys", User: "bob", Default: true, ParentShares: true, QOS: cluster.Words{"-high"}, Limits: cluster.Limits{GrpTRES: cluster.TRES{"cpu": 8}}},
		{Account: "sci", User: "bob"},
	})
}

// TestScriptAgreesWithSacctmgr compares a script's result with what real sacctmgr printed after running it.
func TestScriptAgreesWithSacctmgr(t *testing.T) {
	recorded, _ := load(t, "testdata/recorded")
	ours, _ := load(t, "testdata/recorded/setup.sacctmgr")
	for i := range ours.QOS { // The table spells out the defaults.
		ours.QOS[i].Priority, ours.QOS[i].GraceTime, ours.QOS[i].UsageFactor = opt.Of(0), opt.Of(0), opt.OfFloat(1)
	}
	equal(t, "QOS", ours.QOS, recorded.QOS)
	byName := func(m *cluster.Machine) map[string]cluster.Association {
		named := map[string]cluster.Association{}
		for _, a := range m.Associations {
			a.Shares = opt.Of(a.Shares.Or(1))
			if a.User != "root" {
				named[a.Account+"/"+a.User] = a
			}
		}
		return named
	}
	equal(t, "associations", byName(ours), byName(recorded))
}

func TestAccountingFiles(t *testing.T) {
	m, _ := load(t, folderOf(t, "dump", "Cluster - 'c'\nParent - 'root'\n"+
		"Account - 'a':Description='it's: odd':GrpTRES=cpu=4,gres/gpu:a100=2:MaxWall=1:30:00:Fairshare=2147483647\n"))
	equal(t, "dump", m.Associations[1], cluster.Association{Account: "a", ParentShares: true,
		Limits: cluster.Limits{GrpTRES: cluster.TRES{"cpu": 4, "gres/gpu:a100": 2}, MaxWall: opt.Of(5400)}})
	want := []cluster.QOS{{Name: "low", Priority: opt.Of(5), Preempt: cluster.Words{"a", "b"}}}
	for _, table := range []string{
		"Name|Priority|Preempt|\nlow|5|a,b|\n",
		"\ufeffOur QOS\r\n\r\nname;priority;preempt\r\n;;\r\nlow;5;a,b\r\n",
		"Name,Priority,Preempt\nlow,5,\"a,b\"\n",
		"Preempt| Priority| Name\na,b| 5.0| low\n",
		"Name|Priority|Preempt\nlow|5E+00|a,b\nTotal|5|\n",
		"      Name   Priority    Preempt \n---------- ---------- ---------- \n       low          5        a,b \n",
	} {
		m, _ := load(t, folderOf(t, "any", table))
		equal(t, table, m.QOS, want)
	}
	m, _ = load(t, folderOf(t, "qos.txt", "Name;UsageFactor\ntotal;0,5\n"))
	equal(t, "a QOS named total", m.QOS, []cluster.QOS{{Name: "total", UsageFactor: opt.OfFloat(0.5)}})

	const tree = "Cluster|Account|User|Share\nc|root||1\nc| sci||2\nc|  bio||3\nc|   bio|ann|4\nc| art||5\n"
	for _, table := range []string{tree, strings.ReplaceAll(tree, "|", "| "), "User|Share|Account\n|1|root\n|2| sci\n|3|  bio\nann|4|   bio\n|5| art\n"} {
		m, _ = load(t, folderOf(t, "tree", table))
		equal(t, table, m.Associations[2:], []cluster.Association{
			{Account: "bio", Parent: "sci", Shares: opt.Of(3)}, {Account: "bio", User: "ann", Default: true, Shares: opt.Of(4)}, {Account: "art", Shares: opt.Of(5)},
		})
	}
}

func TestFolderPassesOverTools(t *testing.T) {
	m, said := load(t, folderOf(t, "slurm.conf", "KillWait=1\nNodeName=n", "enrol.sh", "sacctmgr -i add user $1 account=$2"))
	if len(m.Associations) > 0 || !strings.Contains(said, "enrol.sh runs sacctmgr with shell variables") {
		t.Errorf("got %v, and the remarks %q", m.Associations, said)
	}
}

func TestNodeCounts(t *testing.T) {
	for keys, cpus := range map[string]int64{
		"": 1, "CPUs=6": 6, "Procs=48 CPUs=96": 96, "Boards=2 SocketsPerBoard=2 CoresPerSocket=3": 12,
		"CPUs=16 CoresPerSocket=4 ThreadsPerCore=2": 16, "CPUs=7 Sockets=2 CoresPerSocket=4": 8,
	} {
		m, _ := load(t, folderOf(t, "slurm.conf", "NodeName=n "+keys))
		equal(t, keys, m.Nodes[0].CPUs, cpus)
	}
}

func TestBadFiles(t *testing.T) {
	for want, files := range map[string][]string{
		"slurm.conf:2: MaxTime: \"soon\"":      {"slurm.conf", "NodeName=n\nPartitionName=p MaxTime=soon"},
		"slurm.conf:1: this is a template":     {"slurm.conf", "ClusterName={{ name }}"},
		"only a fragment":                      {"slurm.conf", "PartitionName=p Nodes=n[1-2]"},
		"names n2, which no NodeName":          {"slurm.conf", "NodeName=n1\nPartitionName=p Nodes=n[1-2]"},
		"node n2 is defined twice":             {"slurm.conf", "NodeName=n[1-2]\nNodeName=n2"},
		"more than the limit":                  {"slurm.conf", "NodeName=n[1-9999999999]"},
		"Include loop":                         {"slurm.conf", "Include a", "a", "include slurm.conf"},
		"included file /nowhere/b is missing":  {"slurm.conf", "Include /nowhere/b"},
		"not one of sched/backfill":            {"slurm.conf", "SchedulerType=sched/fast"},
		"is not Key=Value":                     {"slurm.conf", "hello there"},
		"is not a host list":                   {"slurm.conf", `NodeName="n1 CPUs=4"`},
		"binary data":                          {"slurm.conf", "N\x00o\x00"},
		"holds no Slurm configuration":         {"notes", "nothing"},
		"it is empty":                          {"slurm.conf", "\n", "topology.conf", "SwitchName=s Nodes=n"},
		"topology.conf:1: switch x":            {"slurm.conf", "NodeName=n", "topology.conf", "SwitchName=s Switches=x"},
		"accounts.cfg:1: the parent lost":      {"accounts.cfg", "Parent - 'lost'"},
		"qos.txt:2: the row has 1 cell for":    {"qos.txt", "Name|Priority\nlow"},
		"run it with -P":                       {"qos.txt", "Name Priority\n---- --------\nlon+        1"},
		"script:1: there is no account bio":    {"script", "add user ann account=bio"},
		"account a would be its own ancestor":  {"script", "add account a\nadd account b parent=a\nmodify account a set parent=b"},
		"are of the same kind; keep one in th": {"a", "Name|Priority\nx|1", "b", "Name|Priority\ny|1"},
	} {
		_, err := Load(folderOf(t, files...), nil)
		fails(t, files[1], err, want)
	}
}

func TestOverlay(t *testing.T) {
	base, _ := load(t, "testdata/site")
	base.Settings.SlurmVersion = "23.02"
	fragment, _ := load(t, folderOf(t, "slurm.conf", "PriorityWeightAge=7"))
	m := Overlay(base, fragment)
	equal(t, "a fragment", []any{m.Settings.PriorityWeightAge, m.Settings.KillWait, len(m.Nodes)}, []any{opt.Of(7), opt.Of(45), 4})
	equal(t, "the base", base.Settings.PriorityWeightAge, opt.Of(1000))
	whole, _ := load(t, folderOf(t, "slurm.conf", "KillWait=1\nNodeName=g1\nPartitionName=p Nodes=g1"))
	m = Overlay(base, whole)
	equal(t, "a whole file", m.Settings, &cluster.Settings{KillWait: opt.Of(1), SlurmVersion: "23.02"})
	equal(t, "switches", m.Switches, []cluster.Switch{{Name: "s1", Nodes: "g1"}, {Name: "top", Switches: "s1"}})
	equal(t, "accounting", m.Associations, base.Associations)
}

func TestWriteAndReadBack(t *testing.T) {
	m, _ := load(t, "testdata/site")
	m.Settings.HasEpilog, m.Unmodelled = false, nil
	slurmConf, err := SlurmConf(m)
	must(t, err)
	topology, err := TopologyConf(m)
	must(t, err)
	gres, devices, err := GresConf(m, "/d")
	must(t, err)
	var script string
	for _, command := range SacctmgrCommands(m) {
		script += strings.Join(command, " ") + "\n"
	}
	join := func(lines []string) string { return strings.Join(lines, "\n") }
	back, _ := load(t, folderOf(t, "slurm.conf", join(slurmConf), "topology.conf", join(topology), "gres.conf", join(gres), "script", script))
	equal(t, "machine", back, m)
	equal(t, "gres.conf", gres[len(gres)-1], "NodeName=g2 Name=gpu Type=t4 File=/d/gpu3")
	equal(t, "devices", len(devices), 4)
	_, err = Line(&cluster.Partition{Name: "p\nProlog=/bin/x"})
	fails(t, "a line break", err, "cannot be written")
}

func TestDocsListWhatIsNotModelled(t *testing.T) {
	page, err := os.ReadFile("../../../docs/model/not-modelled.md")
	must(t, err)
	for _, keys := range []otherKeys{otherSettings, otherOptions, otherNodeKeys, otherPartitionKeys, otherAccountingKeys} {
		for _, entry := range keys.notModelled {
			if name, _, _ := strings.Cut(entry, "="); !strings.Contains(string(page), "`"+name) {
				t.Errorf("the docs lack %s", name)
			}
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, name := range []string{"site/slurm.conf", "site/parts/nodes.conf", "site/gres.conf", "site/topology.conf", "site/accounts.sh", "recorded/accounts.cfg", "recorded/qos.txt"} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		must(f, err)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "include") {
			return // It would read files outside the test.
		}
		_, _ = Load(folderOf(t, "slurm.conf", "NodeName=g[1-2] Gres=gpu:4", "gres.conf", text), nil)
		if m, err := Load(filepath.Join(folderOf(t, "file", text), "file"), nil); err == nil {
			_, err = m.Hosts()
			must(t, err)
		}
	})
}

func FuzzReadStorage(f *testing.F) {
	f.Add("StorageHost=db\nStoragePort = 3306 # The usual.\nStorageParameters=\"SSL_CA=/ca.pem\"\\\n")
	f.Fuzz(func(t *testing.T, text string) {
		const password = "0pen-sesame"
		if strings.Contains(strings.ToLower(text), "include") {
			return // It would read files outside the test.
		}
		_, err := ReadStorage(filepath.Join(folderOf(t, "slurmdbd.conf", text+"StoragePass="+password+text), "slurmdbd.conf"))
		if err != nil && strings.Contains(err.Error(), password) {
			t.Fatalf("the error has the password: %v", err)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	var text strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&text, "NodeName=n%05d Sockets=2 CoresPerSocket=32 RealMemory=256000 Feature=a,b\n", i)
	}
	folder := folderOf(b, "slurm.conf", text.String()+"PartitionName=p Nodes=n[00000-19999]\n")
	for b.Loop() {
		load(b, folder)
	}
}
