package acctdb

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Address says where a database is and how to log in. Printing it shows no password.
type Address struct {
	host, backupHost, port, socket string
	user, password, database       string
	passwordScript                 string
	tls                            tlsFiles
	options                        *mysql.Config // The DSN's, if there was one.
}

const (
	defaultPort     = "3306"
	defaultDatabase = "slurm_acct_db"
)

var errBadDSN = errors.New("the DSN is not of the form USER@tcp(HOST:PORT)/DATABASE, USER@unix(SOCKET)/DATABASE or mysql://USER@HOST/DATABASE")

// ParseDSN reads user:password@tcp(host:port)/database?tls=true, the same with unix(socket),
// or mysql://user:password@host:port/database. Any part may be left out.
func ParseDSN(dsn string) (Address, error) {
	if strings.HasPrefix(dsn, "mysql://") || strings.HasPrefix(dsn, "mariadb://") {
		return parseURL(dsn)
	}
	config, err := mysql.ParseDSN(dsn)
	if err != nil { // Its message may quote the password.
		return Address{}, errBadDSN
	}
	a := Address{user: config.User, password: config.Passwd, database: config.DBName, options: config}
	switch {
	case config.Net != "unix" && !strings.HasPrefix(config.Net, "tcp"):
		return Address{}, errBadDSN
	case !strings.Contains(dsn, config.Net+"("): // The driver has filled in its default.
	case config.Net == "unix":
		a.socket = config.Addr
	default:
		if a.host, a.port, err = net.SplitHostPort(config.Addr); err != nil {
			return Address{}, errBadDSN
		}
	}
	return a, nil
}

func parseURL(dsn string) (Address, error) {
	parsed, err := url.Parse(dsn)
	if err != nil || strings.Contains(parsed.Path+parsed.Fragment, "@") {
		return Address{}, errBadDSN
	}
	query := parsed.Query()
	socket := query.Get("socket")
	query.Del("socket")
	a, err := ParseDSN("/?" + query.Encode())
	a.host = parsed.Hostname()
	a.port = parsed.Port()
	a.socket = socket
	a.database = strings.TrimPrefix(parsed.Path, "/")
	a.user = parsed.User.Username()
	a.password, _ = parsed.User.Password()
	return a, err
}

// ReadSlurmdbdConf returns the address in a slurmdbd.conf.
func ReadSlurmdbdConf(path string) (Address, error) {
	s, err := slurmconf.ReadStorage(path)
	a := Address{host: s.Host, backupHost: s.BackupHost, port: s.Port, user: s.User, password: s.Password, database: s.Database}
	a.passwordScript = s.PasswordScript
	for _, parameter := range cluster.SplitWords(s.Parameters) {
		key, value, _ := strings.Cut(parameter, "=")
		a.tls.set(key, value)
	}
	return a, err
}

func (a Address) isLocal() bool { return a.host == "" || a.host == "localhost" }

// endpoint returns where to connect. As in MySQL's own client, localhost means the socket if there is one.
func (a Address) endpoint() (network, address string) {
	port := cmp.Or(a.port, defaultPort)
	const socketMark = "unix:" // As StorageHost may begin, from 26.05.
	switch {
	case len(a.host) > len(socketMark) && strings.EqualFold(a.host[:len(socketMark)], socketMark):
		return "unix", a.host[len(socketMark):]
	case a.isLocal() && a.socket != "":
		return "unix", a.socket
	case a.isLocal() && port == defaultPort && (a.options == nil || a.host == ""):
		for _, socket := range []string{os.Getenv("MYSQL_UNIX_PORT"),
			"/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock"} {
			if _, err := os.Stat(socket); err == nil {
				return "unix", socket
			}
		}
	}
	return "tcp", net.JoinHostPort(cmp.Or(a.host, "localhost"), port)
}

func (a Address) databaseName() string { return cmp.Or(a.database, defaultDatabase) }

// String names the database and its server.
func (a Address) String() string {
	_, address := a.endpoint()
	return fmt.Sprintf("%s at %s", a.databaseName(), address)
}

// GoString keeps the password out of %#v.
func (a Address) GoString() string { return a.String() }
