package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/replay"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// record plays a scenario on real Slurm, and adds the run to the earlier ones in a folder.
func record(ctx context.Context, s *scenario, rate int, folder string, earlier []*schedule.Run) error {
	run := &schedule.Run{Folder: folder, Name: fmt.Sprint("run", len(earlier)+1), Rate: rate}
	logs := filepath.Join(folder, "logs", run.Name)
	options := replay.Options{Rate: rate, MaxLag: schedule.Tolerance / 2, KeepLogs: logs, Nice: -15}
	var output trace.Buffer
	var report replay.Report
	err := trace.EachSorted(s.records(), func(t *trace.Trace) (err error) {
		report, err = replay.Run(ctx, t, &output, options)
		return err
	})
	if err != nil {
		return err
	}
	run.Version, run.Boot, run.Lag = report.SlurmVersion, report.Boot, report.Lag
	for _, job := range asSeen(schedule.Of(output.Records), report.Submitted).ByStart() {
		run.Timeline = append(run.Timeline, job)
	}
	run.Timeline = append(run.Timeline, report.Events...)
	if err := copyConfiguration(s, folder, logs); err != nil {
		return err
	}
	return schedule.Save(append(earlier, run))
}

// asSeen makes the requests what Slurm really saw, so that the lab's own delays are not held against the engine.
func asSeen(jobs schedule.Schedule, submitted map[int64]int64) schedule.Schedule {
	for id, job := range jobs {
		job.Submit, job.Simulated = cmp.Or(submitted[id], job.Submit), false
		if job.State == trace.Completed || job.State == trace.Failed {
			job.Duration = opt.Of(job.End.Or(0) - job.Start.Or(0) - job.Suspended.Or(0))
		}
	}
	// Components end together, although their starts may fall on either side of a second.
	for _, job := range jobs {
		if leader := jobs[job.HetID.Or(job.ID)]; leader != nil {
			job.Duration = leader.Duration
		}
	}
	return jobs
}

func copyConfiguration(s *scenario, folder, logs string) error {
	for _, name := range []string{"slurm.conf", "gres.conf", "topology.conf", "accounts.cfg", "qos.txt"} {
		text, err := os.ReadFile(filepath.Join(logs, name))
		if name == "slurm.conf" { // Slurm has no keys for these.
			text = appendKey(appendKey(text, "ResumeTime", s.Settings.ResumeTime), "EpilogTime", s.Settings.EpilogTime)
		}
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, name), text, 0o666)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func appendKey(conf []byte, key string, value opt.Int) []byte {
	if !value.IsSet() {
		return conf
	}
	return fmt.Appendf(conf, "%s=%s\n", key, value)
}
