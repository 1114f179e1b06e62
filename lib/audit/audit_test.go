package audit_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/testenv"
	"github.com/jobtrace/jobtrace/lib/audit"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func init() { testenv.SeedRapid() }

const machine = `{"type":"settings","licenses":"abc:2","topology_plugin":"topology/tree","accounting_storage_enforce":["limits"],"select_type_parameters":["CR_Core_Memory"]}
{"type":"node","names":"n[1-2]","cpus":8,"memory":1000,"gres":"gpu:a100:2,gpu:v100:1","features":["fast"]}
{"type":"node","names":"n3","cpus":8,"memory":1000}
{"type":"partition","name":"all","nodes":"ALL","default":true}
{"type":"partition","name":"short","nodes":"n[1-2]","max_time":600,"max_nodes":1}
{"type":"partition","name":"lax","nodes":"ALL","qos":"lax"}
{"type":"partition","name":"shared","nodes":"ALL","oversubscribe":"FORCE:2","allow_groups":["staff"]}
{"type":"switch","name":"a","nodes":"n[1-2]"}
{"type":"switch","name":"b","nodes":"n3"}
{"type":"qos","name":"lax","max_jobs_per_user":2}
{"type":"qos","name":"one","max_jobs_per_user":1,"max_wall":900}
{"type":"qos","name":"few","grp_tres":{"cpu":4,"node":1},"max_submit_jobs_per_user":2}
{"type":"association","account":"science","grp_jobs":2,"max_jobs":1}
{"type":"association","account":"physics","parent":"science"}
{"type":"association","account":"physics","user":"ana"}
{"type":"association","account":"physics","user":"ben","max_jobs":5}
`

// ran returns a simulated job, submitted at 0.
func ran(id, start, end int, nodes, more string) string {
	if more != "" {
		more = "," + more
	}
	return fmt.Sprintf(`{"id":%d,"submit":0,"start":%d,"end":%d,"nodelist":%q,"state":"COMPLETED","simulated":true%s}`+"\n", id, start, end, nodes, more)
}

func check(t interface{ Fatal(...any) }, text string) (result *audit.Result) {
	err := trace.EachSorted(trace.NewReader(strings.NewReader(text), "test"), func(tr *trace.Trace) (err error) {
		result, err = audit.Check(tr)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Each schedule is sound with the first of each «sound|broken» pair, and with the second breaks one rule once.
func TestEachRuleAtItsEdge(t *testing.T) {
	const reserved = `{"type":"reservation","name":"r","start":100,"end":200,"nodes":"n1","users":"eva"}` + "\n"
	event := func(at int, state string) string {
		return fmt.Sprintf(`{"type":"node_event","time":%d,"nodes":"n1","state":%q}`+"\n", at, state)
	}
	timed := func(id int, start, more string) string {
		return strings.Replace(ran(id, -1, 500, "n1", more), "-1", start, 1)
	}
	update := func(at int, change string) string {
		return fmt.Sprintf(`{"type":"job_update","time":%d,"job":1,%s}`+"\n", at, change)
	}
	first := func(more string) string { return ran(1, 0, 100, "n1", more) }
	failed := func(job string) string { return strings.Replace(job, "COMPLETED", "«COMPLETED|FAILED»", 1) }
	for name, c := range map[string]struct {
		rule     audit.Rule
		schedule string
	}{
		"CPUs":            {audit.Overbooked, first(`"tasks":6`) + ran(2, 50, 150, "n1", `"tasks":«2|3»`)},
		"CPUs handed on":  {audit.Overbooked, first(`"tasks":6`) + timed(2, "«100|99»", `"tasks":6`)},
		"CPUs spread":     {audit.Overbooked, first(`"tasks":6`) + ran(2, 50, 150, "n[1-2]", `"tasks":«10|11»`)},
		"CPUs per node":   {audit.Overbooked, first(`"tasks":6`) + ran(2, 50, 150, "n[1-2]", `"alloc":{"cpus":6,"cpus_per_node":"«2,4|3(x2)»"}`)},
		"earlier attempt": {audit.Overbooked, first(`"tasks":6`) + ran(2, 200, 300, "n1", `"tasks":6,"attempts":[{"start":10,"end":20,"nodelist":"«n2|n1»"}]`)},
		"memory":          {audit.Overbooked, first(`"mem_per_node":600`) + ran(2, 50, 150, "n1", `"tasks":2,"mem_per_cpu":«200|201»`)},
		"all memory":      {audit.Overbooked, first(`"mem_per_node":«1|0»`) + ran(2, 50, 150, "n1", `"mem_per_node":1`)},
		"GRES":            {audit.Overbooked, first(`"gres":"gpu:2"`) + ran(2, 50, 150, "n1", `"gres":"gpu:«1|2»"`)},
		"GRES type":       {audit.Overbooked, first(`"gres":"gpu:«a100|v100»:2"`)},
		"absent GRES":     {audit.Overbooked, ran(1, 0, 100, "«n2|n3»", `"gres":"gpu"`)},
		"licenses":        {audit.Overbooked, first(`"licenses":"abc"`) + ran(2, 50, 150, "n2", `"licenses":"abc:«1|2»"`)},
		"exclusive":       {audit.Overbooked, first(`"exclusive":«false|true»`) + ran(2, 50, 150, "n1", "")},
		"submit":          {audit.Start, strings.Replace(first(""), `"submit":0`, `"submit":«0|1»`, 1)},
		"begin":           {audit.Start, timed(1, "«60|59»", `"begin":60`)},
		"cancel":          {audit.Start, timed(1, "«60|61»", `"cancel":60`)},
		"held":            {audit.Start, first(`"held":«false|true»`)},
		"time limit":      {audit.RunTime, strings.Replace(first(`"time_limit":60`), "100", "«120|121»", 1)},
		"duration":        {audit.RunTime, first(`"duration":«100|101»`)},
		"unknown node":    {audit.Placement, ran(1, 0, 100, "«n3|n4»", "")},
		"node count":      {audit.Placement, first(`"nodes":«1|2»`)},
		"CPU count":       {audit.Placement, first(`"tasks":2,"alloc":{"cpus":«2|1»}`)},
		"partition":       {audit.Placement, ran(1, 0, 100, "«n2|n3»", `"partition":"short"`)},
		"constraint":      {audit.Placement, ran(1, 0, 100, "«n2|n3»", `"constraint":"fast"`)},
		"required":        {audit.Placement, first(`"required_nodes":"«n1|n2»"`)},
		"excluded":        {audit.Placement, first(`"excluded_nodes":"«n2|n1»"`)},
		"drained":         {audit.Outage, event(50, "drain") + timed(1, "«50|51»", "")},
		"not yet back":    {audit.Outage, event(10, "down") + event(50, "up") + timed(1, "«50|49»", "")},
		"survives":        {audit.Outage, first("") + strings.Replace(event(50, "x"), "x", "«drain|down»", 1)},
		"real skew":       {audit.Outage, event(10, "down") + event(100, "up") + strings.Replace(timed(1, "«90|89»", ""), "true", "false", 1)},
		"intruder":        {audit.Reservation, reserved + timed(1, "«200|199»", "")},
		"overrun":         {audit.Reservation, reserved + strings.Replace(first(`"time_limit":300`), "100", "«100|101»", 1)},
		"early insider":   {audit.Reservation, reserved + timed(1, "«100|99»", `"reservation":"r"`)},
		"stray insider":   {audit.Reservation, reserved + ran(1, 100, 150, "«n1|n2»", `"reservation":"r"`)},
		"uninvited":       {audit.Reservation, reserved + timed(1, "100", `"reservation":"r","user":"«eva|ivo»"`)},
		"afterany":        {audit.Dependency, first("") + timed(2, "«100|99»", `"dependency":"afterany:1,afterok:77"`)},
		"afterok":         {audit.Dependency, failed(first("")) + timed(2, "450", `"dependency":"afterok:1"`)},
		"afternotok":      {audit.Dependency, first("") + timed(2, "100", `"dependency":"«afterok|afternotok»:1"`)},
		"after":           {audit.Dependency, first("") + timed(2, "«60|59»", `"dependency":"after:1+1"`)},
		"any of two":      {audit.Dependency, first("") + timed(2, "100", `"dependency":"afterok:1«?|,»afternotok:1"`)},
		"singleton":       {audit.Dependency, first(`"name":"a"`) + timed(2, "50", `"name":"«b|a»","dependency":"singleton"`)},
		"singleton, then a hold": {audit.Dependency, timed(1, "90", `"name":"a","dependency":"singleton","eligible":80`) +
			ran(2, 20, 100, "n2", `"name":"a"`) + update(10, `"held":«true|false»`) + update(80, `"held":false`)},
		"whole minutes":    {audit.RunTime, ran(1, 0, 180, "n1", `"time_limit":«61|60»`)},
		"rejected task":    {audit.Dependency, `{"id":1,"submit":0,"array_id":1,"array_task":0,"state":"REJECTED","reason":"BadConstraints"}` + "\n" + ran(2, 0, 100, "n2", `"array_id":1,"array_task":1`) + timed(3, "100", `"dependency":"«afternotok|afterok»:1"`)},
		"whole array":      {audit.Dependency, timed(3, "«200|199»", `"dependency":"afterok:1"`) + first(`"array_id":1,"array_task":0`) + ran(2, 0, 200, "n2", `"array_id":1,"array_task":1`)},
		"aftercorr":        {audit.Dependency, first(`"array_id":1,"array_task":0`) + ran(2, 0, 200, "n2", `"array_id":1,"array_task":1`) + timed(3, "100", `"array_id":3,"array_task":«0|1»,"dependency":"aftercorr:1"`)},
		"throttle":         {audit.Throttle, first(`"array_id":1,"array_limit":1`) + timed(2, "«100|99»", `"array_id":1,"array_limit":1`)},
		"MaxTime":          {audit.Limit, first(`"partition":"short","time_limit":«600|601»`)},
		"MaxNodes":         {audit.Limit, ran(1, 0, 100, "«n1|n[1-2]»", `"partition":"short"`)},
		"MaxWall":          {audit.Limit, first(`"qos":"one","time_limit":«900|901»`)},
		"MaxJobsPerUser":   {audit.Limit, first(`"qos":"one","user":"eva"`) + timed(2, "50", `"qos":"one","user":"«ivo|eva»"`)},
		"partition's QOS":  {audit.Limit, first(`"qos":"one"`) + timed(2, "50", `"qos":"one","partition":"«lax|all»"`)},
		"GrpTRES":          {audit.Limit, first(`"qos":"few","tasks":2`) + timed(2, "50", `"qos":"few","tasks":«2|3»`)},
		"shared node once": {audit.Limit, first(`"qos":"few"`) + ran(2, 50, 150, "«n1|n2»", `"qos":"few"`)},
		"MaxSubmitJobs":    {audit.Limit, first(`"qos":"few"`) + timed(2, "100", `"qos":"few"`) + timed(3, "100", `"qos":"«lax|few»"`)},
		"inherited":        {audit.Limit, first(`"user":"«ben|ana»"`) + timed(2, "50", `"user":"«ben|ana»"`)},
		"parent's GrpJobs": {audit.Limit, first(`"user":"ana"`) + timed(2, "50", `"user":"ben"`) + timed(3, "«100|99»", `"user":"ben"`)},
		"released":         {audit.Start, timed(1, "«60|59»", `"held":true`) + update(60, `"held":false`)},
		"QOS at submission": {audit.Limit, first(`"qos":"few"`) + ran(2, 0, 100, "n1", `"qos":"few"`) +
			timed(3, "200", `"qos":"«lax|few»","alloc":{"qos":"few"}`)},
		"held later":       {audit.Start, timed(1, "«59|60»", "") + update(60, `"held":true`)},
		"longer limit":     {audit.RunTime, ran(1, 0, 180, "n1", `"time_limit":10`) + update(5, `"time_limit":«120|60»`)},
		"moved":            {audit.Placement, ran(1, 60, 100, "n3", "") + update(30, `"partition":"«lax|short»"`)},
		"deadline":         {audit.Start, timed(1, "«100|101»", `"time_limit":600,"deadline":700`)},
		"switches":         {audit.Placement, ran(1, 100, 200, "n[2-3]", `"switches":1,"switch_wait":«100|101»`)},
		"prefer":           {audit.Placement, first(`"constraint":"slow","prefer":"«fast|big»"`)},
		"groups":           {audit.Placement, first(`"partition":"shared","groups":"x,«staff|y»"`)},
		"oversubscribed":   {audit.Overbooked, first(`"partition":"shared","tasks":8`) + timed(2, "0", `"partition":"shared","tasks":4`) + timed(3, "0", `"partition":"shared","tasks":«4|5»`)},
		"exclusive user":   {audit.Overbooked, first(`"user":"eva","exclusive_user":true`) + timed(2, "50", `"user":"«eva|ivo»"`)},
		"GPU type":         {audit.Placement, first(`"gpus":1,"gpu_type":"a100","alloc":{"cpus":1,"gres":"gpu:«a100|v100»:1"}`)},
		"CPUs per GPU":     {audit.Placement, first(`"gpus":2,"cpus_per_gpu":2,"alloc":{"cpus":«4|3»,"gres":"gpu:2"}`)},
		"resized":          {audit.Overbooked, ran(1, 0, 100, "n[1-2]", `"exclusive":true,"resized":[{"time":«50|51»,"nodelist":"n1"}]`) + ran(2, 50, 150, "n2", "")},
		"new limit":        {audit.Limit, timed(1, "60", `"time_limit":900`) + `{"type":"config_change","time":«61|60»,"set":["Partition.all.MaxTime=10"]}`},
		"no outcome":       {audit.Accounted, `{"id":1,"submit":0«,"state":"PENDING"|»}`},
		"no reason":        {audit.Accounted, `{"id":1,"submit":0,"simulated":true,"state":"REJECTED"«,"reason":"BadConstraints"|»}`},
		"no start":         {audit.Accounted, `{"id":1,"submit":0,"end":5,"state":"«CANCELLED|COMPLETED»"}`},
		"no end":           {audit.Accounted, `{"id":1,"submit":0,"start":5,"state":"«RUNNING|COMPLETED»"}`},
		"attempts overlap": {audit.Accounted, ran(1, 50, 100, "n1", `"attempts":[{"start":0,"end":«50|51»}]`)},
	} {
		t.Run(name, func(t *testing.T) {
			choice := regexp.MustCompile(`«(.*?)\|(.*?)»`)
			if err := check(t, machine+choice.ReplaceAllString(c.schedule, "$1")).Err(); err != nil {
				t.Errorf("the sound schedule: %v", err)
			}
			if broken := check(t, machine+choice.ReplaceAllString(c.schedule, "$2")); broken.Broken != 1 || broken.ByRule[c.rule] != 1 {
				t.Errorf("the broken schedule gives %v, want one of %s", broken.Violations, c.rule)
			}
		})
	}
}

func TestAWarmStartIsNotBlamedButHoldsItsNodes(t *testing.T) {
	const header = `{"type":"trace","version":1,"as_of":50,"simulation":{"engine":"native"}}` + "\n"
	result := check(t, header+machine+ran(1, 0, 100, "n1", `"tasks":8`)+ran(2, 0, 100, "n1", "")+ran(3, 60, 100, "n1", ""))
	if result.Broken != 1 || result.Violations[0].Job != 3 {
		t.Errorf("got %v, want job 3 alone", result.Violations)
	}
}

func TestExpectFindsADroppedJob(t *testing.T) {
	result := check(t, ran(1, 0, 100, "n1", ""))
	if err := result.Expect(trace.NewReader(strings.NewReader(`{"id":1,"submit":0}`+"\n"+`{"id":2,"submit":0}`), "input")); err != nil {
		t.Fatal(err)
	}
	if result.Broken != 1 || result.Violations[0].Job != 2 || len(result.Unchecked) != 1 {
		t.Errorf("got %v and %q, want job 2 and a word on the missing machine", result.Violations, result.Unchecked)
	}
}

func TestAPoolAgreesWithCountingEachSecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, overbooked := `{"type":"pool","cpus":8}`+"\n", false
		var inUse [60]int
		for id := range rapid.IntRange(1, 8).Draw(t, "jobs") {
			start, cpus := rapid.IntRange(0, 40).Draw(t, "start"), rapid.IntRange(1, 8).Draw(t, "cpus")
			end := start + rapid.IntRange(0, 15).Draw(t, "length")
			text += fmt.Sprintf(`{"id":%d,"submit":%d,"tasks":%d,"start":%d,"end":%d}`+"\n", id, rapid.IntRange(0, start).Draw(t, "submit"), cpus, start, end)
			for second := start; second < end; second++ {
				inUse[second] += cpus
				overbooked = overbooked || inUse[second] > 8
			}
		}
		if err := check(t, text).Err(); (err != nil) != overbooked {
			t.Fatalf("overbooked is %v, but the audit says %v", overbooked, err)
		}
	})
}

func FuzzCheck(f *testing.F) {
	f.Add(ran(1, 0, 100, "n[1-2]", `"gres":"gpu","dependency":"aftercorr:1","array_id":1,"alloc":{"cpus":6,"cpus_per_node":"3(x2)"}`))
	f.Fuzz(func(_ *testing.T, jobs string) {
		_ = trace.EachSorted(trace.NewReader(strings.NewReader(machine+jobs), "fuzz"), func(t *trace.Trace) error {
			_, err := audit.Check(t)
			return err
		})
	})
}

func BenchmarkCheck(b *testing.B) {
	var text strings.Builder
	text.WriteString(`{"type":"trace","version":1,"sorted":true}` + "\n" + `{"type":"node","names":"n[0-999]","cpus":64}` + "\n")
	for id := range 100_000 {
		start := 3*id + id*7919%5000
		fmt.Fprintf(&text, `{"id":%d,"submit":%d,"start":%d,"end":%d,"nodelist":"n%d"}`+"\n", id, 3*id, start, start+2000, id%1000)
	}
	for b.Loop() {
		if err := check(b, text.String()).Err(); err != nil {
			b.Fatal(err)
		}
	}
}
