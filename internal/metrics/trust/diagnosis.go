package trust

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/internal/trace/evidence"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Diagnosis says where a replay's error lies, and what may cause it.
type Diagnosis struct {
	Places []Place  `json:"where,omitempty"`
	Causes []string `json:"likely_causes,omitempty"`
	Next   Remedy   `json:"next,omitempty"`
}

// Place is a group of jobs that carries much of the error.
type Place struct {
	Field         string  `json:"field"` // partition, user or day.
	Key           string  `json:"key"`
	Jobs          int64   `json:"jobs"`
	Share         float64 `json:"share_of_error"`
	RealWait      float64 `json:"real_wait"`
	SimulatedWait float64 `json:"simulated_wait"`
}

// Remedy is what to try next.
type Remedy string

// The remedies.
const (
	Calibrate Remedy = "calibrate"
	Configure Remedy = "configure" // Give the site's slurm.conf.
	RealSlurm Remedy = "real_slurm"
	Repeat    Remedy = "repeat"
)

// Diagnoser gathers what a Diagnosis needs.
type Diagnoser struct {
	header  trace.Header
	machine *cluster.Machine
	pairing Pairing
	history *evidence.History
	early   []int64 // For each job of the history, by how much the replay started it too early.
	places  [len(placeFields)]map[string]*Place
	missed  float64 // The sum of the errors in seconds.
	lost    map[string]int64
	heldOut bool
}

var placeFields = [...]string{"partition", "user", "day"}

// maxExamined bounds the jobs that are searched for causes, since they are held in memory.
const maxExamined = 1_000_000

// NewDiagnoser returns one for a trace.
func NewDiagnoser(t *trace.Trace) *Diagnoser {
	d := &Diagnoser{
		header: t.Header, machine: &t.Machine, pairing: PairingOf(&t.Header),
		history: evidence.New(&t.Header), lost: map[string]int64{},
	}
	for i := range d.places {
		d.places[i] = map[string]*Place{}
	}
	return d
}

// Add takes the next job. One that is not picked only shows how busy the machine was.
func (d *Diagnoser) Add(job *trace.Job, picked bool) {
	var early int64
	switch standing := d.pairing.Standing(job); {
	case !picked:
	case standing == OnlyReal:
		d.lost[cmp.Or(job.Reason, string(job.State))]++
	case standing == Paired:
		w := unexplainedWait(job)
		early = w.Real.Length() - w.Simulated.Length()
		d.locate(job, w, float64(max(early, -early)))
	}
	d.heldOut = d.heldOut || job.HeldOut
	if len(d.early) < maxExamined {
		d.history.Add(job)
		d.early = append(d.early, max(early, 0))
	}
}

func (d *Diagnoser) locate(job *trace.Job, w Wait, miss float64) {
	d.missed += miss
	day := time.Unix(job.Submit, 0).Format(time.DateOnly)
	for i, key := range [...]string{cmp.Or(job.Observed.Alloc.Partition, job.Partition), job.User, day} {
		place := d.places[i][key]
		if place == nil {
			place = &Place{Field: placeFields[i], Key: key}
			d.places[i][key] = place
		}
		place.Jobs++
		place.Share += miss
		place.RealWait += float64(w.Real.Length())
		place.SimulatedWait += float64(w.Simulated.Length())
	}
}

// minShare is the least part of the error that is worth naming.
const minShare = 0.1

// Diagnosis returns the findings. Call it once, after the last job.
func (d *Diagnoser) Diagnosis(j *Judgement) Diagnosis {
	if j == nil || j.Verdict.Trust == trace.TrustStarts {
		return Diagnosis{}
	}
	result := Diagnosis{Places: d.worstPlaces()}
	if d.machine.IsGrid() {
		return result
	}
	result.Causes = slices.Concat(d.lostJobs(), d.causesInRecord(), d.gapsInMachine())
	calibrated := d.heldOut || IsCalibrated(&d.header)
	switch {
	case !calibrated && (j.Verdict.Trust == trace.TrustNothing || d.isUnconfigured()):
		result.Next = Calibrate
	case d.isUnconfigured():
		result.Next = Configure
	case d.machine.Unmodelled != nil && j.Verdict.Trust == trace.TrustNothing:
		result.Next = RealSlurm
	case j.Noise == nil:
		result.Next = Repeat
	}
	return result
}

// IsCalibrated reports whether a calibration has concluded something about a trace.
func IsCalibrated(header *trace.Header) bool {
	return slices.ContainsFunc(header.Inferred, func(i trace.Inference) bool { return i.With.IsSet() })
}

func (d *Diagnoser) worstPlaces() (worst []Place) {
	const perField = 3
	for _, groups := range d.places {
		places := slices.SortedFunc(maps.Values(groups), func(a, b *Place) int {
			return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key))
		})
		for i, p := range places[:min(len(places), perField)] {
			share, jobs := p.Share/max(d.missed, 1), float64(p.Jobs)
			if len(places) > 1 && (share >= minShare || i == 0 && share > 0) {
				worst = append(worst, Place{p.Field, p.Key, p.Jobs, share, p.RealWait / jobs, p.SimulatedWait / jobs})
			}
		}
	}
	return worst
}

func (d *Diagnoser) lostJobs() (causes []string) {
	for _, reason := range slices.Sorted(maps.Keys(d.lost)) {
		causes = append(causes, fmt.Sprintf("%s really ran and never start in the replay (%s): is the machine out of date?",
			remark.Plural(d.lost[reason], "job"), reason))
	}
	return causes
}

func (d *Diagnoser) isUnconfigured() bool {
	inferred := d.header.HasInferred(trace.AboutHardware) || d.header.HasInferred(trace.AboutPartitions)
	return inferred || d.machine.Pool != nil || len(d.machine.Partitions) == 0
}

func (d *Diagnoser) gapsInMachine() (causes []string) {
	settings := cmp.Or(d.machine.Settings, &cluster.Settings{})
	switch {
	case d.machine.Pool != nil:
		causes = append(causes, "the machine is one pool of CPUs, with no nodes and no partitions of their own")
	case d.header.HasInferred(trace.AboutHardware):
		causes = append(causes, "the nodes were inferred from their use, so those that stood idle are missing")
	}
	if !settings.SetsOrder() {
		causes = append(causes, "no priority weights are known, so the queue is first come, first served")
	} else if settings.PriorityWeightFairshare.Or(0) > 0 && len(d.machine.Associations) == 0 {
		causes = append(causes, "fair-share counts, and the accounts' shares are not known")
	}
	if u := d.machine.Unmodelled; u != nil {
		causes = append(causes, "these settings are not modelled: "+strings.Join(u.Settings, ", "))
	}
	return causes
}
