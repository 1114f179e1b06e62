// Package panda reads the files that describe a grid: the sites and links of REDWOOD's simulator and
// of CGSim, PanDA's job export, and tables of errors. They refer to each other, so they are read together.
package panda

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Format is any of a grid's files.
var Format = foreign.Format{
	Name: "panda", Summary: "a grid: PanDA's job CSV, REDWOOD's or CGSim's sites and links, errors by queue", ReadAll: readAll,
	Recognise: func(head []byte, whole bool) bool {
		if isJSON(head) {
			return gridJSON.Match(head)
		}
		return findJobs(head, whole, "") != nil || findErrors(head, whole, "") != nil
	},
}

var gridJSON = regexp.MustCompile(`"(RSE|GFLOPS|CPUInfo|SITE_PROPERTIES|Sites_Information)"\s*:|^\s*\{\s*"[^":]+:[^":]+"\s*:\s*\{`)

func isJSON(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")) }

// reader gathers the machine while the jobs pass through.
type reader struct {
	foreign.Options
	remarks *remark.Log
	machine cluster.Machine

	sites     map[string]int // Places in the machine, by the names of sites and of their queues.
	centres   map[string]int
	disks     map[string]disk
	speeds    map[string]float64   // Of each site's mean core.
	outcomes  map[string]*outcomes // By queue.
	prefixes  map[string]bool
	hosts     int64
	datasets  map[string]int
	links     []rawLink
	queues    queues
	siteFiles bool // The sites come from files, and are not inferred from the jobs.
	demands   map[string]*demand
}

func readAll(ins []*foreign.Input, out trace.Sink) error {
	r := &reader{
		Options: ins[0].Options, remarks: ins[0].Remarks,
		sites: map[string]int{}, centres: map[string]int{}, disks: map[string]disk{}, speeds: map[string]float64{},
		prefixes: map[string]bool{}, datasets: map[string]int{}, demands: map[string]*demand{}, outcomes: map[string]*outcomes{},
		queues: queues{sites: map[string]string{}, jobs: map[string]int64{}, usedMaps: map[string]bool{}},
	}
	var jobFiles []func() error
	for _, in := range ins {
		head, err := in.Peek(in.Size())
		whole := err != nil // A failed read fails again below.
		if isJSON(head) {
			err = r.readJSON(in)
		} else if header := findJobs(head, whole, in.Delimiter); header != nil {
			jobFiles = append(jobFiles, func() error { return r.readJobs(in, header, out) })
			err = nil
		} else if header := findErrors(head, whole, in.Delimiter); header != nil {
			err = r.readErrors(in, header)
		} else {
			err = fmt.Errorf("%s: this is not JSON of sites or links, nor a table with a pandaid column, nor one of errors by queue", in.Name)
		}
		if err != nil {
			return err
		}
	}
	r.siteFiles = len(r.sites) > 0
	r.finishSites()
	r.scaleSpeeds()
	if err := r.checkQueueMap(); err != nil {
		return err
	}
	for _, read := range jobFiles {
		if err := read(); err != nil {
			return err
		}
	}
	if err := r.inferSites(); err != nil {
		return err
	}
	r.finishLinks()
	r.deriveErrorTables()
	r.finishQueues()
	for _, part := range r.machine.Parts() {
		if err := out.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// keys returns column names as they are compared.
func keys(names []string) []string {
	reduced := make([]string, len(names))
	for i, name := range names {
		reduced[i] = tabular.Key(name)
	}
	return reduced
}

// named counts the columns that have a name.
func named(names []string) int {
	return len(slices.DeleteFunc(keys(names), func(key string) bool { return key == "" }))
}
