package roundtrip

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/jobtrace/jobtrace/internal/schedule"
	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/replay"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The ways to import a run.
const (
	database  = "database"
	sacctText = "sacct"
	// The next two stand for a site whose users keep their options in their scripts.
	sacctJSON   = "sacct-json"
	withoutLine = "sacct-without-submit-line"
	queueText   = "qsnap-text"
	queueJSON   = "qsnap-json"
	queueREST   = "qsnap-rest"
)

// run is a workload as real Slurm ran it, on the lab's clock, and its imports.
type run struct {
	replay.Report
	workload *workload
	folder   string
	lab      *lab.Lab
	clients  string // A folder of stand-ins for the lab's.
	jobs     schedule.Schedule
	shift    int64 // The lab's time less the workload's.

	adding  sync.Mutex
	imports map[string]*imported
}

type imported struct {
	header  trace.Header
	machine cluster.Machine
	jobs    schedule.Schedule
}

func record(ctx context.Context, w *workload, rate int, folder string) (*run, error) {
	r := &run{workload: w, folder: folder, imports: map[string]*imported{}}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	snapshots := make(chan error, 1)
	options := replay.Options{Rate: rate, MaxLag: schedule.Tolerance / 2, KeepLogs: filepath.Join(folder, "logs"), Nice: slurmlab.Nice}
	options.Ready = func(l *lab.Lab) (err error) {
		r.lab = l
		r.clients, err = l.Clients("root")
		go func() { snapshots <- r.takeSnapshots(ctx) }()
		return errors.Join(err, os.MkdirAll(folder, 0o777))
	}
	options.Finished = func() error { return errors.Join(<-snapshots, r.importHistory(ctx)) }
	var output trace.Buffer
	err := trace.Each(w.records(), func(t *trace.Trace) (err error) {
		r.Report, err = replay.Run(ctx, t, &output, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.jobs = schedule.Of(output.Records)
	first := w.jobs[0].ID
	r.shift = r.imports[database].jobs[first].Submit - r.Submitted[first]
	for _, job := range r.jobs {
		trace.MapTimes(job, func(at int64) int64 { return at + r.shift })
	}
	return r, nil
}

// unshifted returns the schedule on the workload's clock.
func (r *run) unshifted() schedule.Schedule {
	jobs := schedule.Schedule{}
	for id, job := range r.jobs {
		jobs[id] = new(*job)
		trace.MapTimes(jobs[id], func(at int64) int64 { return at - r.shift })
	}
	return jobs
}

// accountingLostAStart reports whether a job that ran has no start in the database, as happens on a fast clock under load.
func (r *run) accountingLostAStart() bool {
	for id, stored := range r.imports[database].jobs {
		if ran := r.jobs[id]; ran != nil && ran.Start.IsSet() && !stored.Start.IsSet() {
			return true
		}
	}
	return false
}

// hasJSON reports whether the installed Slurm was built with slurmrestd, which brings JSON to its clients too.
func (r *run) hasJSON(ctx context.Context) bool {
	_, err := r.lab.Admin(ctx, "squeue", "--json")
	return err == nil
}

func (r *run) takeSnapshots(ctx context.Context) error {
	withJSON := r.hasJSON(ctx)
	if withJSON {
		program, err := os.ReadFile(filepath.Join(*commands, "qsnap"))
		if err := errors.Join(err, r.lab.WriteFile("/tmp/qsnap", program)); err != nil {
			return err
		}
		go r.serveREST(ctx)
	}
	textOnly := filepath.Join(r.folder, "text-only")
	if err := r.hideJSON(textOnly); err != nil {
		return err
	}
	if err := r.awaitLastSubmission(ctx); err != nil {
		return err
	}
	var calls sync.WaitGroup
	failures := make([]error, 5)
	calls.Go(func() { failures[0] = r.add(ctx, queueText, textOnly, "qsnap") })
	if withJSON {
		calls.Go(func() { failures[1] = r.add(ctx, queueJSON, r.clients, "qsnap") })
		calls.Go(func() { failures[2] = r.askREST(ctx) })
	}
	if *keep != "" {
		calls.Go(func() { _, failures[3] = r.save(ctx, "jobs.txt", "scontrol", "-d", "show", "job") })
	}
	if *keep != "" && withJSON {
		calls.Go(func() { _, failures[4] = r.save(ctx, "jobs.json", "squeue", "--json", "--states=all") })
	}
	calls.Wait()
	return errors.Join(failures...)
}

// awaitLastSubmission asks Slurm, because the lab's clock is ahead of the workload's after a slow boot.
func (r *run) awaitLastSubmission(ctx context.Context) error {
	last := r.workload.jobs[len(r.workload.jobs)-1]
	for at := time.Unix(r.workload.snapshotTime(), 0); ; at = at.Add(time.Minute) {
		if err := r.lab.SleepUntil(ctx, at); err != nil {
			return err
		}
		if listed, err := r.lab.Admin(ctx, "squeue", "--noheader", "--states=all", "--name="+last.Name); err != nil || listed != "" {
			return err
		}
		if at.Unix() > last.Submit+3600 {
			return fmt.Errorf("job %d is not in the queue", last.ID)
		}
	}
}

const restSocket = "/tmp/slurmrestd.socket"

// serveREST runs slurmrestd until the context ends. If it dies early, qsnap reports that.
func (r *run) serveREST(ctx context.Context) {
	said, err := r.lab.Output(ctx, lab.Command{
		Args: []string{"slurmrestd", "-a", "rest_auth/local", "unix:" + restSocket}, User: "u01",
		Env: []string{"SLURMRESTD_SECURITY=disable_unshare_sysv,disable_unshare_files"},
	})
	_ = os.WriteFile(filepath.Join(r.folder, "slurmrestd.log"), fmt.Append(nil, said, err), 0o666) // It is only a help.
}

// askREST runs qsnap inside the lab, because slurmrestd trusts only a process that it can see.
func (r *run) askREST(ctx context.Context) error {
	var printed, said bytes.Buffer
	err := r.lab.Run(ctx, lab.Command{Args: []string{"/tmp/qsnap", "--url=unix://" + restSocket}, User: "u01", Stdout: &printed, Stderr: &said})
	return r.take(queueREST, printed.Bytes(), said.Bytes(), err)
}

// hideJSON makes a folder of clients that fail as those built without JSON do.
func (r *run) hideJSON(folder string) error {
	err := os.MkdirAll(folder, 0o777)
	for _, name := range []string{"scontrol", "squeue", "sacctmgr"} {
		script := fmt.Sprintf("#!/bin/sh\ncase $* in *--json*) exit 1; esac\nexec '%s/%s' \"$@\"\n", r.clients, name)
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(script), 0o777))
	}
	return err
}

func (r *run) importHistory(ctx context.Context) error {
	conf := "--conf=" + r.lab.Conf()
	start := fmt.Sprint(zero - 60)
	err := errors.Join(
		r.add(ctx, database, r.clients, "tracebuild", "db", conf, "--start=0", "--dsn="+r.lab.DSN()),
		r.add(ctx, sacctText, r.clients, "tracebuild", "sacct", conf, "--start="+start, fmt.Sprint("--end=", r.lab.Now().Unix())),
	)
	forms := map[string]string{withoutLine: "--format=JobID,JobName,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed," +
		"Timelimit,State,ReqMem,ReqTRES,AllocTRES,NodeList"}
	if r.hasJSON(ctx) {
		forms[sacctJSON] = "--json"
	}
	for way, form := range forms {
		path, failure := r.save(ctx, way+".txt", "sacct", "--allusers", "--duplicates", "--parsable2", "--starttime=uts"+start, form)
		err = errors.Join(err, failure, r.add(ctx, way, r.clients, "tracebuild", "--tz=UTC", conf, path))
	}
	return err
}

// save keeps what one of the lab's clients prints.
func (r *run) save(ctx context.Context, name string, args ...string) (path string, err error) {
	path = filepath.Join(r.folder, name)
	text, err := r.lab.Admin(ctx, args...)
	return path, errors.Join(err, os.WriteFile(path, []byte(text), 0o666))
}

// add runs one of our commands as a user would, and keeps the trace that it writes.
func (r *run) add(ctx context.Context, way, clients, program string, args ...string) error {
	command := exec.CommandContext(ctx, filepath.Join(*commands, program), args...)
	command.Env = []string{"PATH=" + clients, "HOME=" + r.folder, "SLURM_CONF=" + r.lab.Conf(), "TZ=UTC", "TMPDIR=" + os.TempDir()}
	var said bytes.Buffer
	command.Stderr = &said
	text, err := command.Output()
	return r.take(way, text, said.Bytes(), err)
}

func (r *run) take(way string, text, said []byte, err error) error {
	if err == nil && bytes.Contains(said, []byte("going on without")) {
		err = errors.New("a call failed")
	}
	if err != nil {
		return fmt.Errorf("%s: %w: %s", way, err, said)
	}
	path := filepath.Join(r.folder, way)
	if err := errors.Join(os.WriteFile(path+".jsonl", text, 0o666), os.WriteFile(path+".log", said, 0o666)); err != nil {
		return err
	}
	return trace.Each(trace.NewReader(bytes.NewReader(text), way), func(t *trace.Trace) error {
		var timeline trace.Buffer
		err := trace.Copy(&timeline, t)
		r.adding.Lock()
		defer r.adding.Unlock()
		r.imports[way] = &imported{t.Header, t.Machine, schedule.Of(timeline.Records)}
		return err
	})
}

func (i *imported) isSnapshot() bool { return i.header.Source == "qsnap" }

// boot returns when the controller started, on the lab's clock.
func (r *run) boot() opt.Int { return opt.Of(r.Boot + r.shift) }
