// Package mariadb starts a real MariaDB for a test, on a socket and a loopback port of its own.
package mariadb

import (
	"database/sql"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql" // The driver of the server's own connection.
	"github.com/klauspost/compress/gzip"

	"github.com/jobtrace/jobtrace/internal/testenv"
)

// Server is a running MariaDB, in which root has no password.
type Server struct {
	Socket  string
	Address string // HOST:PORT.
}

// Start starts a server with some more options, and stops it when the test ends.
// It skips the test where MariaDB is not installed.
func Start(t testing.TB, options ...string) *Server {
	t.Helper()
	daemon, installer := testenv.Require(t, "mariadbd"), testenv.Require(t, "mariadb-install-db")
	folder, err := os.MkdirTemp("", "mariadb-") // A test's own folder can be too long for a socket.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(folder) })
	account, err := user.Current()
	check(t, err)
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(folder, "data"), "--user=" + account.Username, "--innodb-log-file-size=8M",
	}
	install := exec.Command(installer,
		append(common, "--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")...)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("mariadb-install-db: %v\n%s", err, output)
	}

	s := &Server{Socket: filepath.Join(folder, "socket"), Address: freeAddress(t)}
	_, port, _ := strings.Cut(s.Address, ":")
	log := filepath.Join(folder, "log")
	server := exec.Command(daemon, append(append(common, "--socket="+s.Socket, "--bind-address=127.0.0.1", "--port="+port,
		"--skip-name-resolve", "--log-error="+log, "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0"),
		options...)...)
	check(t, server.Start())
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // It is killed in the end.
		close(exited)
	}()
	t.Cleanup(func() {
		_ = server.Process.Kill() // It may have gone already.
		<-exited
	})
	for deadline := time.After(time.Minute); s.exec("", "SELECT 1") != nil; {
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		said, _ := os.ReadFile(log)
		t.Fatalf("mariadbd did not start:\n%s", said)
	}
	return s
}

func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

// DSN names a database of the server, for root, through the socket.
func (s *Server) DSN(database string) string {
	return fmt.Sprintf("root@unix(%s)/%s", s.Socket, database)
}

// Exec runs statements in a database, or with "" in none.
func (s *Server) Exec(t testing.TB, database, statements string) {
	t.Helper()
	check(t, s.exec(database, statements))
}

func (s *Server) exec(database, statements string) error {
	db, err := sql.Open("mysql", s.DSN(database)+"?multiStatements=true")
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }() // The statements have been answered.
	_, err = db.Exec(statements)
	return err
}

// clientOnly matches the lines of a dump that choose its database or are not for the server.
var clientOnly = regexp.MustCompile(`(?ms)^(USE |CREATE DATABASE |/\*M?!999999)[^\n]*$|^DELIMITER ;;.*?^DELIMITER ;$`)

// Load creates a database from a gzipped dump.
func (s *Server) Load(t testing.TB, database, path string) {
	t.Helper()
	file, err := os.Open(path)
	check(t, err)
	defer func() { _ = file.Close() }() // It was only read.
	unpacked, err := gzip.NewReader(file)
	check(t, err)
	dump, err := io.ReadAll(unpacked)
	check(t, err)
	s.Exec(t, "", "CREATE DATABASE "+database)
	s.Exec(t, database, clientOnly.ReplaceAllString(string(dump), ""))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
