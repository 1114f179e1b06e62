package grid_test

import (
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/opt"
)

func TestMeasuredJobs(t *testing.T) {
	// Each job was measured at a, where it computed for 120 s, 20 of them idle.
	const measured = `"work":100,"measured":{"site":"a","stage_in":30,"idle":20,"stage_out":5}`
	const failed = `"exit_code":1099,"grid":{"work":0,"measured":{"site":"a","stage_in":50,"stage_out":5,"failed_in":"stage_in"}}`
	job := func(id, queue, more string) string {
		return `{"id":` + id + `,"submit":0,"queue":"` + queue + `",` + more + "}\n"
	}
	fromJobs := func(queue, errors string) string {
		return `{"type":"error_table","queue":"` + queue + `","jobs":2,"from_jobs":true,"errors":[` + errors + "]}\n"
	}
	a, fastB := site("a", 1, ""), site("b", 1, `,"speed":2`)
	for name, c := range map[string]struct{ trace, want string }{
		"at its own site it takes as long, whatever the site's setup": {
			site("a", 1, `,"setup":99,"idle":0.5`) + job("1", "a", `"grid":{`+measured+`}`),
			"1 COMPLETED a 0-155 30+120+5"},
		"an upgrade of its own site shortens only the work": {
			site("a", 1, `,"speed":4`) + job("1", "a", `"grid":{`+measured+`}`),
			"1 COMPLETED a 0-80 30+45+5"},
		"at a site without figures it keeps its own overheads": {
			a + fastB + job("1", "b", `"grid":{`+measured+`}`),
			"1 COMPLETED b 0-105 30+70+5"},
		"at a calibrated site it takes that site's setup and idle share": {
			site("a", 1, `,"idle":0.2`) + site("b", 1, `,"setup":10,"idle":0.5,"queue_delay":[7]`) + job("1", "b", `"grid":{`+measured+`}`),
			"1 COMPLETED b 7-167 10+150+0"},
		"transfers are part of the measured time": {
			a + fastB + link("a", "b", 100, 0) + job("1", "a", `"grid":{"input_bytes":4000,"source":"b","output_bytes":1000,"destination":"b",`+measured+`}`),
			"1 COMPLETED a 0-155 40+105+10 input:b>a:4000 output:a>b:1000"},
		"a failed stage-in computes nothing, and is not drawn again": {
			a + fromJobs("a", `{"code":1099,"count":1}`) + job("1", "a", failed) + job("2", "a", `"grid":{`+measured+`}`),
			"1 FAILED 1099 a 0-55 50+0+5\n2 COMPLETED a 0-155 30+120+5"},
		"where a failed job does not fail, it needs what a like job did": {
			a + fastB + fromJobs("b", "") + job("1", "a", `"name":"t/.1","grid":{`+measured+`}`) + job("2", "b", `"name":"t/.2",`+failed),
			"1 COMPLETED a 0-155 30+120+5\n2 COMPLETED b 0-105 30+70+5"},
		"input that takes longer than that delays the start": {
			a + fastB + link("a", "b", 100, 0.25) + job("1", "a", `"grid":{"input_bytes":20000,"source":"b",`+measured+`}`),
			"1 COMPLETED a 151-306 50+100+5 input:b>a:20000"},
		"a link that is missing cannot keep it from where it really ran": {
			a + fastB + job("1", "a", `"grid":{"input_bytes":9,"source":"b","output_bytes":9,"destination":"b",`+measured+`}`),
			"1 COMPLETED a 0-155 30+120+5 local:9"},
		"one that has not run yet needs what a like job did": {
			a + job("1", "a", `"grid":{`+measured+`}`) + job("2", "a", `"tasks":1`),
			"1 COMPLETED a 0-155 30+120+5\n2 COMPLETED a 0-155 30+120+5"},
		"one that ran at a warm start goes on, though history names no host": {
			`{"type":"trace","as_of":100}` + "\n" + a + job("1", "a", `"start":10,"state":"RUNNING","site":"a","grid":{`+measured+`}`),
			"1 COMPLETED a 10-165 30+120+5"},
		"history holds its own retries": {
			a + fastB + fromJobs("b", `{"code":1137,"count":2}`) + job("1", "b", `"grid":{`+measured+`}`),
			"1 FAILED 1137 b 0-105 30+70+5"},
	} {
		t.Run(name, func(t *testing.T) {
			jobs, _, err := setup{retries: 3}.run(c.trace)
			if got := story(jobs); err != nil || got != strings.TrimSpace(c.want) {
				t.Errorf("got %s (%v), want %s", got, err, c.want)
			}
		})
	}
}

func TestAStopInAnyPhaseChangesNothing(t *testing.T) {
	lines := site("a", 1, `,"queue_delay":[3],"storage":100`) +
		`{"id":1,"submit":0,"queue":"a","grid":{"work":6,"output_bytes":60,"measured":{"site":"a","stage_in":4,"stage_out":3}}}
		{"id":2,"submit":1,"queue":"a","exit_code":1099,"grid":{"work":0,"measured":{"site":"a","stage_in":5,"stage_out":2}}}
		{"id":3,"submit":20,"queue":"a","grid":{"work":1,"output_bytes":60}}`
	const want = "1 COMPLETED a 3-16 4+6+3\n2 FAILED 1099 a 4-11 5+0+2\n3 REJECTED StorageFull"
	for until := range int64(19) {
		_, stopped, err := setup{until: opt.Of(until)}.run(lines)
		if err != nil {
			t.Fatal(err)
		}
		if jobs, _, err := (setup{}).run(stopped); err != nil || story(jobs) != want {
			t.Errorf("stopped at %d: %s, %v", until, story(jobs), err)
		}
	}
}

func TestAHoldTakesAJobOutOfItsQueue(t *testing.T) {
	jobs, _, err := setup{}.run(site("a", 1, `,"queue_delay":[5]`) +
		`{"id":1,"submit":0,"queue":"a","duration":10,"tasks":4}
		{"id":2,"submit":0,"queue":"a","duration":10,"tasks":4}
		{"id":3,"submit":0,"queue":"a","duration":10,"tasks":4}
		{"type":"job_update","time":2,"job":1,"held":true}
		{"type":"job_update","time":7,"job":3,"held":true}
		{"type":"job_update","time":40,"job":3,"held":false,"time_limit":4}`)
	if want := "1 PENDING JobHeldUser\n2 COMPLETED a 5-15 0+10+0\n3 TIMEOUT 1213 a 45-49 0+4+0"; err != nil || story(jobs) != want {
		t.Errorf("got %s, %v", story(jobs), err)
	}
}
