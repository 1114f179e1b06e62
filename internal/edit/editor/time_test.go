package editor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jobtrace/jobtrace/internal/edit/editor"
	"github.com/jobtrace/jobtrace/lib/units"
)

func TestShiftMovesEveryTime(t *testing.T) {
	const input = `{'type':'usage','start':%[1]d10,'end':%[1]d20}
		{'id':1,'submit':%[1]d30,'begin':%[1]d31,'duration':5,'attempts':[{'start':%[1]d32,'end':%[1]d33}],'observed':{'start':%[1]d40}}
		{'type':'note','time':%[1]d50.5}
		{'type':'reservation','created':%[1]d60,'start':%[1]d70,'end':%[1]d80}`
	want := fmt.Sprintf(input, 3)
	run("{'type':'trace','as_of':130}\n"+fmt.Sprintf(input, 1), editor.Shift(200)).expect(t, want, "'as_of':330}")
	run(fmt.Sprintf(input, 1), editor.ShiftTo(330)).expect(t, want)
	if got := run(want, editor.Shift(-320)); got.err == nil || !strings.Contains(got.err.Error(), "10 s before 1970") {
		t.Error(got.err)
	}
}

func TestCompress(t *testing.T) {
	const input = `{'id':1,'submit':100}
		{'id':2,'submit':%d,'cancel':%d,'duration':80}
		{'type':'node_event','time':%d,'nodes':'n1','state':'down'}`
	run(sorted+fmt.Sprintf(input, 300, 330, 500), editor.Compress(2)).expect(t, fmt.Sprintf(input, 200, 230, 300), "compress time by 2")
}

func TestRepeat(t *testing.T) {
	const original = `{'type':'reservation','name':'r','start':100,'end':110}
		%s
		{'id':1,'submit':100,'reservation':'r','start':101}
		{'id':2,'submit':130,'dependency':'afterok:1'}`
	run(fmt.Sprintf(original, ""), editor.Repeat(2, 0)).expect(t, fmt.Sprintf(original, "{'type':'reservation','name':'r_round2','start':160,'end':170}")+`
		{'id':11,'source_id':1,'submit':160,'reservation':'r_round2'}
		{'id':12,'source_id':2,'submit':190,'dependency':'afterok:11'}`, "every 00:01:00")
}

func TestWindowStartsWarm(t *testing.T) {
	const failed = "{'id':2,'user':'b','submit':20,'start':20,'end':30,'state':'FAILED'}\n"
	const running = "{'id':3,'user':'a','submit':30,'tasks':3,'start':90,'end':150,'state':'COMPLETED'}\n"
	const inside = "{'id':4,'submit':199,'dependency':'afterok:2'}\n"
	run(sorted+`{'type':'reservation','name':'over','start':10,'end':100}
		{'id':1,'user':'a','submit':10,'tasks':2,'start':10,'end':60,'state':'COMPLETED'}
		`+failed+running+`{'type':'node_event','time':40,'nodes':'n[1-3]','state':'down'}
		{'type':'node_event','time':50,'nodes':'n2','state':'up'}
		{'id':9,'submit':60}
		`+inside+"{'id':5,'submit':200}", editor.Window(moment("100"), moment("+190"), nil)).expect(t, `
		{'type':'usage','user':'a','start':10,'end':100,'tres_seconds':{'cpu':130,'node':60},'wall_seconds':60}
		{'type':'usage','user':'b','start':20,'end':30,'tres_seconds':{'cpu':10,'node':10},'wall_seconds':10}
		`+failed+running+`{'type':'node_event','time':40,'nodes':'n[1,3]','state':'down'}
		{'type':'node_event','time':50,'nodes':'n2','state':'up'}
		`+inside, "'as_of':100,'from':100,'to':200}", "holds 2 of 6 jobs, of which 1 ran", "1 earlier job: dropped")
}

func TestOutageAndReservation(t *testing.T) {
	const nodes = "{'type':'node','names':'n[1-2]','cpus':1}\n"
	run(sorted+nodes+"{'id':1,'submit':100}\n{'id':2,'submit':200}",
		must(editor.AddOutage("nodes=n1 start=+1m duration=2m State=DRAIN", time.UTC)),
		must(editor.AddReservation("ReservationName=m StartTime=300 Duration=10 Nodes=ALL Flags=MAINT", time.UTC))).expect(t, nodes+`
		{'type':'reservation','name':'m','start':300,'end':900,'nodes':'ALL','flags':'MAINT'}
		{'id':1,'submit':100} {'type':'node_event','time':160,'nodes':'n1','state':'drain'}
		{'id':2,'submit':200} {'type':'node_event','time':280,'nodes':'n1','state':'up'}`)
	if got := run(nodes, must(editor.AddOutage("nodes=n[2-3] start=5", time.UTC))); got.err == nil || !strings.Contains(got.err.Error(), "no node n3") {
		t.Error(got.err)
	}
}

// The writer refuses a trace that is out of order under "sorted", or that repeats an id.
func TestAnyEditsLeaveAValidTrace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		input, at := sorted, 1000
		for id := range rapid.IntRange(0, 8).Draw(t, "jobs") {
			at += rapid.IntRange(0, 50).Draw(t, "gap")
			input += fmt.Sprintf("{'id':%d,'submit':%d,'duration':9,'start':%d,'end':%d}\n", id, at, at+20, at+29)
			input += fmt.Sprintf("{'type':'node_event','time':%d,'nodes':'n1','state':'up'}\n", at)
		}
		all := []editor.Operation{
			editor.Modify(where("id % 2 == 0"), set("submit+=70")), editor.Modify(everyJob, set("id+=3")), editor.Sort(), editor.Shift(7),
			editor.Compress(1.7), editor.Repeat(3, 40), editor.Window(moment("+30"), units.Moment{}, nil), editor.Sample(everyJob, 0.5, 1),
			editor.Insert(set("duration=1")), editor.Duplicate(everyJob, set("submit+=25")), editor.Anonymise([]byte("k")),
			must(editor.AddOutage("nodes=n1 start=+10 duration=1", time.UTC)),
		}
		if got := run(input, rapid.Permutation(all).Draw(t, "order")[:4]...); got.err != nil {
			t.Fatal(got.err)
		}
	})
}
