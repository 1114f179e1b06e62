package sacct_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/jobtrace/jobtrace/internal/testenv/slurmlab"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/slurm/acctdb"
	"github.com/jobtrace/jobtrace/lib/slurm/sacct"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// around is what a trace has beside its jobs.
type around struct {
	Timeline []string
	Billing  int64
}

func (a *around) Write(record trace.Record) error {
	switch r := record.(type) {
	case *trace.NodeEvent, *trace.Reservation:
		line, err := trace.Append(nil, record)
		a.Timeline = append(a.Timeline, string(line))
		return err
	case *cluster.Usage:
		a.Billing += r.TRESSeconds["billing"]
	}
	return nil
}

func TestTheClientsGiveTheOutagesReservationsAndUsageOfTheDatabase(t *testing.T) {
	const hour = 1740992400 // 09:00 on 2025-03-03.
	l := slurmlab.Start(t, lab.Options{Rate: 100, Start: hour - 1500, Machine: &cluster.Machine{
		Settings:     &cluster.Settings{SelectType: "select/cons_tres", SelectTypeParameters: cluster.Words{"CR_Core"}, PriorityType: "priority/multifactor"},
		Nodes:        []cluster.Node{{Names: "n[1-3]", CPUs: 4, Sockets: opt.Of(1), CoresPerSocket: opt.Of(4), Memory: opt.Of(1000)}},
		Associations: []cluster.Association{{Account: "phys"}, {Account: "phys", User: "ada", Default: true}},
	}})
	admin := func(command string) {
		t.Helper()
		if _, err := l.Admin(t.Context(), strings.Fields(command)...); err != nil {
			t.Fatal(err)
		}
	}
	submit := func(options string) {
		slurmlab.Run(t, l, "ada", append(strings.Fields("sbatch -t600 -o/dev/null "+options), "--wrap=sleep 1")...)
	}
	submit("-n2")
	admin("scontrol update NodeName=n3 State=DOWN Reason=fan")
	admin("scontrol create reservation ReservationName=part Nodes=n2 CoreCnt=2 Users=ada StartTime=now Duration=600 Flags=IGNORE_JOBS")
	if err := l.SleepUntil(t.Context(), time.Unix(hour+60, 0)); err != nil {
		t.Fatal(err)
	}
	admin("scontrol update NodeName=n3 State=RESUME")
	submit("-n1")
	if err := l.SleepUntil(t.Context(), l.Now().Add(3*time.Minute)); err != nil {
		t.Fatal(err)
	}
	admin("sacctmgr -i rollup 2025-03-03T08:00:00 2025-03-03T09:00:00")

	var stored, printed around
	address, err := acctdb.ParseDSN(l.DSN())
	if err == nil {
		err = acctdb.Read(t.Context(), address, acctdb.Options{Start: opt.Of(hour), Machine: l.Machine()}, &stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	clients, err := l.Clients("ada")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", clients+string(os.PathListSeparator)+os.Getenv("PATH"))
	query := sacct.Query{Start: hour, End: l.Now().Unix(), Machine: l.Machine(), Remarks: remark.New(func(line string) { t.Log(line) })}
	if err := query.Write(t.Context(), &printed); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(stored, printed); diff != "" {
		t.Errorf("the database (-) and the clients (+) differ:\n%s", diff)
	}
	for _, want := range []string{`"nodes":"n2","cores":2,"users":"ada","flags":"IGNORE_JOBS"`, `"nodes":"n3","state":"down"`, `"state":"up"`} {
		if !strings.Contains(fmt.Sprint(printed.Timeline), want) {
			t.Errorf("want %s in %v", want, printed.Timeline)
		}
	}
	if printed.Billing == 0 {
		t.Error("the job before the window has left no usage")
	}
}
