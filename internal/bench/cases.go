package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
)

// benchCase is a command and its baseline, which both get the input on standard input.
type benchCase struct {
	name     string
	input    input
	command  string // Words apart by spaces.
	baseline baseline
	long     bool // One round is enough.
	// eachJob is text that the output must hold on a line for every job, and at least once, so that no work can be skipped.
	eachJob string
	also    func(result) string // A figure in the case's own terms.
}

type baseline struct {
	name  string
	argv  []string
	needs []input
	lacks string // What it would need to run here, if anything.
}

var (
	jq      = baseline{name: "jq -c .", argv: []string{"jq", "-c", "."}}
	jqLines = baseline{name: "jq -Rc .", argv: []string{"jq", "-Rc", "."}} // For input that is not JSON.
)

func cases(o *options) []benchCase {
	const easy, started = "simrun --policy easy", `"start":`
	log := o.log()
	schedule, swf := derived("schedule.jsonl", log, easy), derived("log.swf", log, "tracelist --format swf")
	peer := baseline{name: "peer", argv: []string{"sh", "-c", o.Peer}, needs: []input{swf}}
	if strings.TrimSpace(o.Peer) == "" {
		peer.lacks = "a command in --peer or BENCH_PEER"
	}
	return []benchCase{
		{name: "edit", input: log, command: "tracedit --set qos=high", baseline: jq, eachJob: `"high"`, also: perJob},
		{name: "list", input: schedule, command: "tracelist", baseline: jq, eachJob: "COMPLETED", also: perJob},
		{name: "stat", input: schedule, command: "tracestat", baseline: jq, also: perJob},
		{name: "easy", input: log, command: easy, baseline: jq, eachJob: started, also: perJob},
		{name: "easy-deep", input: o.deepLog(), command: easy, baseline: jq, eachJob: started, also: perJob},
		{name: "conservative", input: log, command: "simrun --policy conservative", baseline: jq, eachJob: started, also: perJob},
		{name: "peer", input: log, command: easy, baseline: peer, eachJob: started, also: timesAsFast},
		{
			name: "import-swf", input: derived("schedule.swf", schedule, "tracelist --format swf"),
			command: "tracebuild -", baseline: jqLines, eachJob: started, also: perJob,
		},
		{name: "import-sacct", input: o.sacct(), command: "tracebuild -", baseline: jqLines, eachJob: `"submit":`, also: perJob},
		{name: "import-moab", input: o.moab(), command: "tracebuild -", baseline: jqLines, eachJob: `"node_state"`, also: throughput},
		{name: "grid", input: o.grid(), command: "simrun --broker panda", baseline: jq, long: true, eachJob: `"state":`, also: perJob},
		{name: "site", input: o.site(), command: "simrun", baseline: jq, long: true, eachJob: started, also: timesRealTime},
		{name: "history", input: o.history(), command: "simrun", baseline: jq, eachJob: `"state":`, also: timesRealTime},
		{name: "pool", input: o.poolHistory(), command: "simrun", baseline: jq, long: true, eachJob: `"state":`, also: timesRealTime},
		{
			name: "slurm", input: o.bigMachine(), command: "simrun --conf " + bigMachineConf,
			baseline: jq, long: true, eachJob: started, also: timesRealTime,
		},
		{name: "payload", input: o.payload(), command: "qsnap payload -- sh " + payloadScript, baseline: otherMonitor(), long: true, eachJob: `"cpu_seconds":`, also: shareOfCore},
	}
}

// otherMonitor is prmon where that is installed, and else the payload with no monitor at all.
func otherMonitor() baseline {
	if runtime.GOOS != "linux" {
		return baseline{lacks: "Linux"}
	}
	if _, err := exec.LookPath("prmon"); err != nil {
		return baseline{name: "bare", argv: []string{"sh", payloadScript}}
	}
	return baseline{name: "prmon", argv: []string{"prmon", "--", "sh", payloadScript}}
}

func perJob(r result) string {
	return fmt.Sprintf("%.2f µs a job", r.ours.cpu*1e6/float64(r.output.Jobs))
}

func throughput(r result) string {
	return fmt.Sprintf("%.0f MB a CPU second", float64(r.inputBytes)/1e6/r.ours.cpu)
}

func timesAsFast(r result) string { return fmt.Sprintf("%.1f times as fast", 1/r.ratio) }

func timesRealTime(r result) string {
	return fmt.Sprintf("%.0f times real time", r.output.Makespan/r.ours.cpu)
}

func shareOfCore(r result) string {
	return fmt.Sprintf("%.3f%% of a core", 100*r.ours.cpu/r.ours.wall)
}
