package lab

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

func twoNodes() *cluster.Machine {
	return &cluster.Machine{
		Settings:   &cluster.Settings{PriorityType: "priority/basic"},
		Nodes:      []cluster.Node{{Names: "a[1-2]", CPUs: 4}, {Names: "b1", CPUs: 8}},
		Partitions: []cluster.Partition{{Name: "batch", Nodes: "ALL"}},
	}
}

func confOf(t testing.TB, site string, remarks *remark.Log) string {
	t.Helper()
	s, err := configure(Options{Machine: twoNodes(), Site: Site{Settings: site}, Rate: 60, Remarks: remarks})
	if err != nil {
		t.Fatal(err)
	}
	return s.files[confFile]
}

func TestNothingThatPointsOutsideReachesSlurm(t *testing.T) {
	outside := []string{
		"Prolog=outside", "EpilogSlurmctld=outside", "TaskProlog=outside", "ResvEpilog=outside", "mailprog=outside",
		"SuspendProgram=outside", "ResumeFailProgram=outside", "HealthCheckProgram=outside", "RebootProgram=outside",
		"UnkillableStepProgram=outside", "SlurmctldPrimaryOnProg=outside", "JobCompLoc=outside", "JobCompType=outside",
		"ControlMachine=outside", "BackupAddr=outside", "SlurmctldHost=outside(outside)", "AccountingStoragePass=outside",
		"AccountingStorageExternalHost=outside", "StateSaveLocation=outside", "PluginDir=outside", "PlugStackConfig=outside",
		"AuthInfo=socket=outside", "NodeFeaturesPlugins=outside", "BurstBufferType=outside", "Include outside",
		`OfALaterRelease="/outside"`, "NodeName=outside", "PartitionName=batch AllocNodes=outside", "DownNodes=a1 Reason=outside",
	}
	var said []string
	text := confOf(t, strings.Join(outside, "\n"), remark.New(func(line string) { said = append(said, line) }))
	if strings.Contains(text, "outside") {
		t.Errorf("slurm.conf is\n%s", text)
	}
	if len(said) != 1 || !strings.Contains(said[0], "Prolog, EpilogSlurmctld") {
		t.Errorf("the remarks are %q", said)
	}
}

func TestASiteAddsToTheMachineAndReplacesNothing(t *testing.T) {
	lines := strings.Split(confOf(t, `JobSubmitPlugins=lua
		PriorityType=priority/multifactor
		SchedulerParameters=bf_hetjob_immediate,max_sched_time=4
		PartitionName=batch ExclusiveUser=YES Nodes=b1
		PartitionName=gone RootOnly=YES`, nil), "\n")
	for _, want := range []string{
		"JobSubmitPlugins=lua", "PriorityType=priority/basic", "PartitionName=batch Nodes=ALL ExclusiveUser=YES",
		"SchedulerParameters=bf_hetjob_immediate,max_sched_time=4,bf_continue,bf_yield_interval=10000000,bf_max_time=600",
		"NodeName=b1 CPUs=8 RealMemory=1073741824 NodeHostname=slurm-lab Port=17003-17003",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %q in\n%s", want, strings.Join(lines, "\n"))
		}
	}
}

func TestEveryModelledKeyPassesTheSeal(t *testing.T) {
	for _, record := range []any{cluster.Settings{}, cluster.Node{}, cluster.Partition{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(record)) {
			if key, _, _ := strings.Cut(field.Tag.Get("slurm"), ","); outward.MatchString(key) && key != "EpilogTime" { // The lab's own epilog plays that.
				t.Errorf("%s would be dropped", key)
			}
		}
	}
}

func TestWhatCannotRunIsRefusedBeforeAnythingStarts(t *testing.T) {
	for want, options := range map[string]Options{
		"needs a machine with nodes": {Machine: &cluster.Machine{Pool: &cluster.Pool{CPUs: 4}}},
		"the limit is":               {Machine: &cluster.Machine{Nodes: []cluster.Node{{Names: "n[1-5000]", CPUs: 1}}}},
		"cannot be a user's name":    {Machine: twoNodes(), Users: []string{"ada:x:0"}},
		"must be from 1":             {Machine: twoNodes(), Rate: -1},
	} {
		if _, err := Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMissingProgramsAreNamedWithTheirPackages(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	defer func(path []string) { systemPath = path }(systemPath)
	systemPath = nil
	_, err := Start(t.Context(), Options{Machine: twoNodes()})
	if err == nil || !strings.Contains(err.Error(), "apt install slurmctld slurmd slurmdbd slurm-client mariadb-server") {
		t.Errorf("got %v", err)
	}
}

func FuzzSiteSettings(f *testing.F) {
	f.Add("Prolog=/bin/x MinJobAge=3\nPartitionName=batch A=\"b c\" Epilog=x # y\\\nInclude z")
	f.Add("PartitionName=\nNodeName=a[1-2] Feature=")
	f.Fuzz(func(t *testing.T, site string) {
		text := strings.TrimPrefix(confOf(t, site, nil), plumbing)
		for _, l := range parseLines(text) {
			if _, dropped := seal(l); len(dropped) > 0 && l.String() != "SlurmdSpoolDir=/var/spool/slurm/node-%n" && (!l.is("NodeName") || len(dropped) != 2) {
				t.Errorf("%q gives the line %q", site, l)
			}
		}
	})
}
