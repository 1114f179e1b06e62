package slurmconf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func TestAChangeYieldsToTheRunsOwnSettings(t *testing.T) {
	before := &cluster.Machine{Settings: &cluster.Settings{PriorityWeightAge: opt.Of(1)}}
	change := &trace.ConfigChange{Set: []string{"priorityweightage=2", "PriorityWeightQOS=3"}}
	after, err := Change(before, change, &trace.Header{Changes: []string{"simrun --set PriorityWeightAge=1"}})
	if err != nil {
		t.Fatal(err)
	}
	if after.Settings.PriorityWeightAge != opt.Of(1) || after.Settings.PriorityWeightQOS != opt.Of(3) || before.Settings.PriorityWeightQOS.IsSet() {
		t.Errorf("before %+v, after %+v", before.Settings, after.Settings)
	}
}

func TestHardwareCannotChangeWithinATrace(t *testing.T) {
	for _, text := range []string{"Nodes+=4", "SelectType=select/linear"} {
		_, err := Change(new(cluster.Machine), &trace.ConfigChange{Time: 7, Set: []string{text}}, new(trace.Header))
		if err == nil || !strings.Contains(err.Error(), "at 7") || !strings.Contains(err.Error(), "cannot change within a trace") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestRenameFindsEveryName(t *testing.T) {
	rename := func(key, value string) string {
		key = strings.ToLower(key)
		switch {
		case key == "user":
			return strings.ToUpper(value)
		case key == "parent" || strings.Contains(key, "account"):
			return "<" + value + ">"
		}
		return value
	}
	for text, want := range map[string]string{
		"bf_window=60":                         "bf_window=60",
		"Account.a.b.Fairshare=5":              "account.<a.b>.Fairshare=5",
		"User.phys/ana.MaxJobs=2":              "user.<phys>/ANA.MaxJobs=2",
		"User+=eva Account=bio":                "user+=EVA Account=<bio>",
		"Partition.gpu.AllowAccounts+=physics": "partition.gpu.AllowAccounts+=<physics>",
	} {
		if got := Rename(text, rename); got != want {
			t.Errorf("%s becomes %s, want %s", text, got, want)
		}
	}
}

func TestSacctmgrChangesNameOnlyWhatDiffers(t *testing.T) {
	before := &cluster.Machine{
		QOS:          []cluster.QOS{{Name: "old"}, {Name: "normal", Limits: cluster.Limits{GrpTRES: cluster.TRES{"cpu": 4}}}},
		Associations: []cluster.Association{{Account: "phys", Shares: opt.Of(1), MaxJobs: opt.Of(2)}},
	}
	after := &cluster.Machine{
		QOS:          []cluster.QOS{{Name: "normal", Limits: cluster.Limits{GrpTRES: cluster.TRES{"node": 1}}}},
		Associations: []cluster.Association{{Account: "phys", Shares: opt.Of(5)}, {Account: "chem"}},
	}
	want := "[[add account chem] [modify qos normal set GrpTRES=cpu=-1,node=1] [modify account phys set Fairshare=5 MaxJobs=-1] [remove qos old]]"
	if got := fmt.Sprint(SacctmgrChanges(before, after)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
