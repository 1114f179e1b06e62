// Package jobcsv reads any table with one job a row.
package jobcsv

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jobtrace/jobtrace/internal/base/schema"
	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// commonNames lists each field that a row is built from, then what else its column is called, the likelier first.
// Any other field of a job is matched by its own name.
var commonNames = [][]string{
	strings.Fields("id jobidraw idjob jobid jobnumber jobnum jobno job"),
	strings.Fields("name jobname"),
	strings.Fields("user username owner login userid iduser uid"),
	strings.Fields("account project projectname accountname acct group groupname groupid"),
	strings.Fields("partition partitionname queue queuename class"),
	strings.Fields("qos qosname"),
	strings.Fields("submit submittime timesubmit submitted submission submissiontime submittedat submitdate subtime arrival arrivaltime queued queuedtimestamp qtime"),
	strings.Fields("eligible eligibletime timeeligible"),
	strings.Fields("start starttime timestart started startedat startdate startingtime starttimestamp begintime"),
	strings.Fields("end endtime timeend ended endedat enddate finish finished finishedat finishtime endtimestamp completiontime"),
	strings.Fields("wait waittime waitingtime queuewait"),
	strings.Fields("duration elapsedraw elapsed elapsedtime runtime executiontime wallclockused walltimeused usedwalltime actualruntime run"),
	strings.Fields("time_limit timelimitraw wclimit wallclockreq reqwalltime walltimereq requestedwalltime walltimerequested walltimelimit requestedtime reqtime estimate limit walltime wallclock"),
	strings.Fields("nodes nodesreq reqnodes nodesrequested requestednodes nnodes numnodes nodecount nodesalloc nodesused"),
	strings.Fields("cpus reqcpus cpusreq processorsreq requestedcpus cpusrequested coresrequested requestedcores requestedprocessors ncpus numcpus " +
		"cores ncores numcores processors procs nprocs numprocs numprocessors cpusalloc coresused cpucount slots cpu"),
	strings.Fields("alloc.cpus"),
	strings.Fields("alloc.nodes"),
	strings.Fields("tasks ntasks numtasks"),
	strings.Fields("cpus_per_task"),
	strings.Fields("tasks_per_node ntaskspernode ppn"),
	strings.Fields("memory memreq reqmem requestedmemory memoryreq totalmemory totalmem"),
	strings.Fields("mem_per_node memorypernode mem"),
	strings.Fields("mem_per_cpu memorypercpu mempercore"),
	strings.Fields("gpus gpusreq reqgpus ngpus numgpus gpucount gpu"),
	strings.Fields("state jobstate status"),
	strings.Fields("exit_code exitstatus returncode"),
	strings.Fields("nodelist hostlist hosts"),
}

// unitSuffixes may end a column's name, as in "runtime (min)" or mem_gb. Spans are scaled to seconds, memory to MiB.
var (
	spanSuffixes = map[string]float64{
		"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 0.001,
		"min": units.Minute, "mins": units.Minute, "minutes": units.Minute,
		"h": units.Hour, "hr": units.Hour, "hrs": units.Hour, "hours": units.Hour, "days": units.Day,
	}
	memorySuffixes = map[string]float64{
		"bytes": 1.0 / (1 << 20), "kb": 1.0 / 1024, "kib": 1.0 / 1024, "mb": 1, "mib": 1, "gb": 1024, "gib": 1024, "tb": 1 << 20,
	}
	timeSuffixes = map[string]float64{"s": 1, "sec": 1, "seconds": 1, "unix": 1, "epoch": 1, "ts": 1}
	suffixesOf   = map[string]map[string]float64{
		"wait": spanSuffixes, "duration": spanSuffixes, "time_limit": spanSuffixes,
		"memory": memorySuffixes, "mem_per_node": memorySuffixes, "mem_per_cpu": memorySuffixes,
		"submit": timeSuffixes, "eligible": timeSuffixes, "start": timeSuffixes, "end": timeSuffixes,
	}
)

// match is a field that a column may hold.
type match struct {
	field string
	rank  int     // Among the columns that may hold it, the lowest wins.
	unit  float64 // 0 where the name does not say.
}

var jobFields = sync.OnceValue(func() map[string]schema.Field {
	fields := map[string]schema.Field{}
	for _, field := range schema.Fields(&trace.Job{}) {
		fields[field.Name] = field
	}
	return fields
})

var matches = sync.OnceValue(func() map[string]match {
	all := map[string]match{}
	for name := range jobFields() {
		all[tabular.Key(name)] = match{field: name}
	}
	for _, names := range commonNames {
		for rank, name := range names {
			for suffix, unit := range suffixesOf[names[0]] {
				if _, taken := all[tabular.Key(name)+suffix]; !taken {
					all[tabular.Key(name)+suffix] = match{names[0], rank, unit}
				}
			}
			all[tabular.Key(name)] = match{field: names[0], rank: rank}
		}
	}
	all["consumedenergyraw"] = match{field: "energy_joules", rank: 1}
	all["timelimitraw"] = match{"time_limit", 1, units.Minute}
	return all
})

func isCommon(field string) bool {
	return slices.ContainsFunc(commonNames, func(names []string) bool { return names[0] == field })
}

func fieldNames() []string {
	names := slices.Collect(maps.Keys(jobFields()))
	names = append(names, "cpus", "memory", "wait")
	slices.Sort(names)
	return names
}

// mapping is the column of each field that has one.
type mapping map[string]source

type source struct {
	match
	column int
}

// countKnown says how much the names look like a header.
func countKnown(names []string, given map[string]string) int {
	if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "=") }) {
		return 0 // It is a line of settings.
	}
	found, _ := mapColumns(names, given)
	return len(found)
}

// mapColumns matches common names, and then follows the user's mapping. It goes on after an error.
func mapColumns(names []string, given map[string]string) (found mapping, err error) {
	found = mapping{}
	for column, name := range names {
		m, known := matches()[tabular.Key(name)]
		if earlier, taken := found[m.field]; known && (!taken || m.rank < earlier.rank) {
			found[m.field] = source{m, column}
		}
	}
	chosen := mapping{}
	for _, field := range slices.Sorted(maps.Keys(given)) {
		delete(found, field)
		column, failure := findColumn(names, field, given[field])
		if failure != nil {
			err = failure
		} else if column >= 0 {
			maps.DeleteFunc(found, func(_ string, s source) bool { return s.column == column })
			chosen[field] = source{match{field: field, unit: unitIn(names[column], field)}, column}
		}
	}
	maps.Copy(found, chosen)
	return found, err
}

// findColumn reads a column's name or number. For "", which says that the field has none, it returns -1.
func findColumn(names []string, field, wanted string) (int, error) {
	if _, isField := jobFields()[field]; !isField && !isCommon(field) && !trace.IsUserField(field) {
		return -1, fmt.Errorf("--map: %q is not a job field (write FIELD=COLUMN)%s", field, remark.Suggest(field, fieldNames()))
	}
	if wanted == "" {
		return -1, nil
	}
	column := slices.IndexFunc(names, func(name string) bool { return tabular.Key(name) == tabular.Key(wanted) })
	if column >= 0 {
		return column, nil
	}
	if number, err := strconv.Atoi(wanted); err == nil && 1 <= number && number <= len(names) {
		return number - 1, nil
	}
	return -1, fmt.Errorf("--map: there is no column %q; there are %s", wanted, remark.List(names))
}

// unitIn finds a unit in the last word of a column's name.
func unitIn(name, field string) float64 {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) == 0 {
		return 0
	}
	return suffixesOf[field][words[len(words)-1]]
}

func (m mapping) has(field string) bool {
	_, found := m[field]
	return found
}

// missing names what a replay cannot do without.
func (m mapping) missing() (fields []string) {
	if !m.has("submit") {
		fields = append(fields, "submit")
	}
	if !m.has("duration") && (!m.has("end") || !m.has("start") && !m.has("wait")) {
		fields = append(fields, "duration (or start and end)")
	}
	return fields
}
