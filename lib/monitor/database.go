package monitor

import (
	"cmp"
	"database/sql"
	_ "embed" // For the schema.
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	_ "modernc.org/sqlite" // The driver.

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

//go:embed schema.sql
var schema string

const (
	applicationID = 0x6a747263 // "jtrc"
	// schemaVersion rises only if a table or column goes or changes its meaning.
	schemaVersion = 1
)

// Database keeps the status of runs in a SQLite file. Each update is one transaction in
// write-ahead mode, so a reader sees one moment and never holds the run up.
type Database struct {
	path string
	db   *sql.DB
	run  int64
}

// NewDatabase returns a database that is open only during runs. The first run makes the file, or
// empties one that an earlier database made; it refuses any other. Later runs are added to it.
func NewDatabase(path string) *Database { return &Database{path: path} }

func (d *Database) begin(header *trace.Header) error {
	absolute, err := filepath.Abs(d.path)
	if err == nil {
		address := url.URL{Scheme: "file", Path: absolute, RawQuery: "_pragma=busy_timeout(5000)&_pragma=synchronous(normal)"}
		d.db, err = sql.Open("sqlite", address.String())
	}
	if err != nil {
		return d.blame(err)
	}
	d.db.SetMaxOpenConns(1)
	d.run++
	if d.run == 1 {
		err = d.reset()
	}
	if err == nil {
		_, err = d.db.Exec("PRAGMA journal_mode = WAL")
	}
	if err == nil {
		_, err = d.db.Exec("INSERT INTO runs VALUES (?, ?, ?, NULL)", d.run,
			text(cmp.Or(header.Run, new(trace.Run)).Name), string(running))
	}
	if err != nil {
		return errors.Join(d.blame(err), d.db.Close())
	}
	return nil
}

func (d *Database) reset() error {
	var application, version, objects int64
	err := d.db.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &objects)
	switch {
	case err != nil:
		return err
	case objects > 0 && application != applicationID:
		return errors.New("this database was not made by simrun, and is left alone; name another file")
	case version > schemaVersion:
		return fmt.Errorf("this database has version %d, and this jobtrace writes version %d; name another file",
			version, schemaVersion)
	}
	script := "BEGIN;"
	for _, table := range []string{"runs", "jobs", "nodes", "sites", "partitions", "links", "events"} {
		script += "DROP TABLE IF EXISTS " + table + ";"
	}
	_, err = d.db.Exec(fmt.Sprintf("%s%s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
		script, schema, applicationID, schemaVersion))
	return err
}

// end leaves one self-contained file, unless a reader still has it open.
func (d *Database) end() error {
	_, _ = d.db.Exec("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE") // Under a reader the log stays, which is as valid.
	return d.blame(d.db.Close())
}

func (d *Database) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", d.path, err)
}

type jobRow struct {
	name, user, account, partition, site, reason, nodelist string
	state                                                  trace.State
	cpus, submit, restarts                                 int64
	start, end, errorCode                                  opt.Int
}

func rowOf(j *trace.Job) jobRow {
	return jobRow{j.Name, j.User, j.Account, partitionOf(j), j.Site, j.Reason, j.Nodelist, j.State,
		j.CPUs(), j.Submit, j.Restarts.Or(0), j.Start, j.End, j.ErrorCode}
}

func text(s string) sql.NullString { return sql.NullString{String: s, Valid: s != ""} }

func number(n opt.Int) sql.NullInt64 { return sql.NullInt64{Int64: n.Or(0), Valid: n.IsSet()} }

// save writes what has changed on the board.
func (d *Database) save(b *board, status runStatus, now int64) error {
	tx, err := d.db.Begin()
	if err != nil {
		return d.blame(err)
	}
	u := update{tx: tx, run: d.run, statements: map[string]*sql.Stmt{}}
	u.exec("UPDATE runs SET status = ?2, time = ?3 WHERE run = ?1", string(status), now)
	u.saveJobs(b)
	u.saveMachine(b)
	if u.err != nil {
		_ = tx.Rollback() // The first failure is the one to report.
		return d.blame(u.err)
	}
	return d.blame(tx.Commit())
}

// update is a transaction that remembers its first failure. Every statement's first parameter is the run.
type update struct {
	tx         *sql.Tx
	run        int64
	statements map[string]*sql.Stmt
	err        error
}

func (u *update) exec(query string, values ...any) {
	if u.err == nil && u.statements[query] == nil {
		u.statements[query], u.err = u.tx.Prepare(query)
	}
	if u.err == nil {
		_, u.err = u.statements[query].Exec(append([]any{u.run}, values...)...)
	}
}

func (u *update) saveJobs(b *board) {
	for _, id := range slices.Sorted(maps.Keys(b.unsaved)) {
		j := b.unsaved[id]
		u.exec("REPLACE INTO jobs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", id, text(j.name), text(j.user), text(j.account),
			text(j.partition), text(j.site), string(j.state), text(j.reason), j.cpus, j.submit, number(j.start), number(j.end),
			text(j.nodelist), j.restarts, number(j.errorCode))
	}
	clear(b.unsaved)
}

func (u *update) saveMachine(b *board) {
	for _, n := range b.unsavedNodes {
		u.exec("REPLACE INTO nodes VALUES (?,?,?,?,?,?,?)", n.name, text(n.site), string(n.state), n.cpus, n.usedCPUs, n.jobs)
		n.unsaved = false
	}
	for _, g := range b.groups {
		if b.isGrid {
			u.exec("REPLACE INTO sites VALUES (?,?,?,?,?,?,?,?,?)", g.Name, string(g.State), g.CPUs,
				g.UsedCPUs, g.Running, g.Pending, g.Completed, g.Failures)
		} else {
			u.exec("REPLACE INTO partitions VALUES (?,?,?,?,?,?,?,?)", g.Name, g.CPUs,
				g.UsedCPUs, g.Running, g.Pending, g.Completed, g.Failures)
		}
	}
	for _, l := range b.unsavedLinks {
		u.exec("REPLACE INTO links VALUES (?,?,?,?,?)", l.From, l.To, l.Transfers, l.Bytes)
		l.unsaved = false
	}
	for _, e := range b.unsavedEvents {
		u.exec("INSERT INTO events VALUES (?,?,?,?,?,?)", e.Time, text(e.Nodes), text(e.Site), string(e.State), text(e.Reason))
	}
	b.unsavedNodes, b.unsavedLinks, b.unsavedEvents = b.unsavedNodes[:0], b.unsavedLinks[:0], nil
}
