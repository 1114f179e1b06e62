package monitor_test

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/lib/grid"
	"github.com/jobtrace/jobtrace/lib/grid/broker"
	"github.com/jobtrace/jobtrace/lib/monitor"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/sim/batch"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// smallGrid has a site whose name would be markup if it were not kept as text.
const smallGrid = `{"type":"node","names":"e[1-2],w1","cpus":4}
{"type":"site","name":"east","nodes":"e[1-2]"}
{"type":"site","name":"<b>west</b>","nodes":"w1"}
{"type":"link","from":"east","to":"<b>west</b>","bandwidth":100}
{"id":1,"submit":1000,"duration":500,"name":"x'); DROP TABLE jobs;--","cpus_per_task":3,"queue":"<b>west</b>","grid":{"input_bytes":2000,"source":"east"}}
{"id":2,"submit":1000,"duration":300,"cpus_per_task":2,"queue":"<b>west</b>"}
{"id":3,"submit":1000,"duration":100,"queue":"east","exit_code":1305}
{"type":"node_event","time":1200,"nodes":"e2","state":"drain","reason":"fan"}
`

const smallCluster = `{"type":"node","names":"n[1-2]","cpus":4}
{"type":"partition","name":"batch","nodes":"n[1-2]","default":true}
{"type":"partition","name":"debug","nodes":"n2"}
{"id":1,"submit":1000,"duration":500,"time_limit":600,"tasks":8}
{"id":2,"submit":1000,"duration":300,"time_limit":600,"partition":"debug"}
`

// optionsIn lets a test's trace choose its model, by the option easy or oversubscribe in its header.
func optionsIn(header *trace.Header) batch.Options {
	options := batch.Options{Policy: batch.Slurm}
	if slices.Contains(header.Options, "easy") {
		options.Policy = "easy"
	}
	if slices.Contains(header.Options, "oversubscribe") {
		options.Oversubscription = &batch.Oversubscription{IdleCores: 1, ExtraNice: 19, Grace: 300}
	}
	return options
}

// simulate runs a trace and returns its output.
func simulate(ctx context.Context, watch monitor.Watch, lines string) (string, error) {
	var out strings.Builder
	err := trace.EachSorted(trace.NewReader(strings.NewReader(lines), "test"), func(t *trace.Trace) error {
		build := batch.Model(optionsIn(&t.Header))
		if t.Machine.IsGrid() {
			recorded, _ := broker.New("recorded", 1)
			build = func(loop *sim.Loop) (sim.Model, error) {
				return grid.New(loop, grid.Options{Broker: recorded, Retries: 3})
			}
		}
		return watch.Run(ctx, t, trace.NewWriter(&out), sim.Options{Build: build})
	})
	return out.String(), err
}

// start begins a paused run with a page. Result waits for its end and returns its output.
func start(t *testing.T, database *monitor.Database, lines string) (server *monitor.Server, result func() string) {
	t.Helper()
	server, err := monitor.Serve(monitor.ServerOptions{Paused: true})
	if err != nil {
		t.Fatal(err)
	}
	var output string
	done := make(chan error, 1)
	go func() {
		output, err = simulate(t.Context(), monitor.Watch{Server: server, Database: database}, lines)
		done <- err
		close(done)
	}()
	t.Cleanup(func() { _, _ = <-done, server.Close() })
	return server, func() string {
		t.Helper()
		if err := <-done; err != nil {
			t.Fatal(err)
		}
		return output
	}
}

// query returns a query's rows as a line each, or its error.
func query(path, statement string) string {
	db, err := sql.Open("sqlite", "file:"+path+"?mode=ro")
	if err != nil {
		return err.Error()
	}
	defer func() { _ = db.Close() }()
	rows, err := db.Query(statement)
	if err != nil {
		return err.Error()
	}
	columns, _ := rows.Columns()
	var lines []string
	for rows.Next() {
		values, places := make([]any, len(columns)), make([]any, len(columns))
		for i := range values {
			places[i] = &values[i]
		}
		if err := rows.Scan(places...); err != nil {
			return err.Error()
		}
		lines = append(lines, strings.TrimSpace(strings.ReplaceAll(fmt.Sprintln(values...), "<nil>", "-")))
	}
	return strings.Join(lines, "\n")
}

func eventually(t *testing.T, want string, got func() string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !strings.Contains(got(), want); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("got %s; want %s", got(), want)
		}
	}
}
