// Package infer works out, from a trace's jobs and what became of them, the machine that the trace does not describe.
package infer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Slurm's defaults, which a history can disprove.
const (
	defaultMaxJobCount  = 10000
	defaultMaxArraySize = 1001
)

// Hardware gives a sorted trace that has neither nodes nor a pool a machine on which every job can run.
// It says what it inferred, and notes that in the header.
func Hardware(t *trace.Trace, remarks *remark.Log) error {
	if t.Machine.HasHardware() {
		return nil
	}
	s := newSurvey(len(t.Header.Changes) > 0)
	if err := t.Preview(s.add); err != nil {
		return err
	}
	s.finish()
	s.caps.lift(&t.Machine)
	description, err := s.addHardware(&t.Machine)
	if err != nil || s.caps.jobs == 0 {
		return err
	}
	t.Header.Infer(trace.Inference{Subject: trace.AboutHardware, Text: description})
	remarks.Sayf("the trace has no machine; inferred %s (give the real one with --conf or --cpus)", description)
	return nil
}

// Defaults lifts each cap that nobody set and that would reject a job which really ran.
// A machine without any settings sets no caps at all.
func Defaults(t *trace.Trace, remarks *remark.Log) error {
	unconfigured := t.Machine.Settings == nil
	if !unconfigured && !t.MayHaveRecord() {
		return nil // Requests alone disprove nothing, and need not be read twice.
	}
	c := newCaps()
	err := t.Preview(func(record trace.Record) error {
		job, isJob := record.(*trace.Job)
		if isJob && (unconfigured || job.Recorded() != nil) {
			return c.add(job)
		}
		return nil
	})
	if err != nil {
		return err
	}
	c.finish()
	if lifted := c.lift(&t.Machine); len(lifted) > 0 {
		text := strings.Join(lifted, " and ") + ", since the defaults would reject jobs of the trace"
		t.Header.Infer(trace.Inference{Subject: trace.AboutDefaults, Text: text})
		remarks.Sayf("inferred %s", text)
	}
	return nil
}

// caps gathers what the jobs need of the limits on submission.
type caps struct {
	jobs, lastArrayTask int64
	licenses            map[cluster.Resource]*gauge
	hets                map[hetLicense]int64 // All components hold theirs at once.
}

type hetLicense struct {
	id   int64
	kind cluster.Resource
}

func newCaps() *caps {
	return &caps{licenses: map[cluster.Resource]*gauge{}, hets: map[hetLicense]int64{}}
}

func (c *caps) add(job *trace.Job) error {
	c.jobs++
	c.lastArrayTask = max(c.lastArrayTask, job.ArrayTask.Or(0))
	if job.Licenses == "" {
		return nil
	}
	licenses, err := cluster.ParseResources(strings.ReplaceAll(job.Licenses, "|", ","))
	if err != nil {
		return job.Errorf("licenses: %w", err)
	}
	for _, license := range licenses {
		kind := kindOf(license)
		if c.licenses[kind] == nil {
			c.licenses[kind] = new(gauge)
		}
		use := c.licenses[kind]
		use.add(job, license.Count)
		if id, isComponent := job.HetID.Get(); isComponent {
			c.hets[hetLicense{id, kind}] += license.Count
			use.largest = max(use.largest, c.hets[hetLicense{id, kind}])
		}
	}
	return nil
}

func (c *caps) finish() {
	for _, use := range c.licenses {
		use.finish()
	}
}

// lift raises the caps that the machine leaves at a default which is too low, and names them.
func (c *caps) lift(machine *cluster.Machine) (lifted []string) {
	settings := *cmp.Or(machine.Settings, &cluster.Settings{})
	machine.Settings = &settings
	// A simulated queue may be longer than the real one was, so there is room for every job.
	if !settings.MaxJobCount.IsSet() && c.jobs > defaultMaxJobCount {
		settings.MaxJobCount = opt.Of(c.jobs)
	}
	if !settings.MaxArraySize.IsSet() && c.lastArrayTask >= defaultMaxArraySize {
		settings.MaxArraySize = opt.Of(c.lastArrayTask + 1)
		lifted = append(lifted, fmt.Sprint("MaxArraySize=", c.lastArrayTask+1))
	}
	known, _ := cluster.ParseResources(settings.Licenses) // A bad list is reported when the machine is built.
	var missing []cluster.Resource
	for _, kind := range slices.SortedFunc(maps.Keys(c.licenses), compareKinds) {
		if !slices.ContainsFunc(known, func(license cluster.Resource) bool { return kindOf(license) == kind }) {
			missing = append(missing, cluster.Resource{Name: kind.Name, Type: kind.Type, Count: c.licenses[kind].most()})
		}
	}
	if len(missing) > 0 {
		added := cluster.FormatResources(missing)
		settings.Licenses = strings.TrimPrefix(settings.Licenses+","+added, ",")
		lifted = append(lifted, "Licenses="+added)
	}
	return lifted
}

// kindOf returns a resource without its count.
func kindOf(r cluster.Resource) cluster.Resource { return cluster.Resource{Name: r.Name, Type: r.Type} }

func compareKinds(a, b cluster.Resource) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type))
}
