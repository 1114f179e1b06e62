package acctdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const connectTimeout = 5 * time.Second

// The server's error numbers.
const (
	errDatabaseDenied  = 1044
	errLoginDenied     = 1045
	errNoSuchDatabase  = 1049
	errHostDenied      = 1130
	errTableDenied     = 1142
	errColumnDenied    = 1143
	errNoSuchTable     = 1146
	errSocketLoginOnly = 1698
	errInsecureLogin   = 3159
)

func serverError(err error) uint16 {
	if failure, is := errors.AsType[*mysql.MySQLError](err); is {
		return failure.Number
	}
	return 0
}

// session is one read-only transaction, so that all tables are seen at one moment.
type session struct {
	ctx     context.Context
	address Address
	db      *sql.DB
	tx      *sql.Tx
}

func connect(ctx context.Context, a Address) (*session, error) {
	if current, err := user.Current(); err == nil {
		a.user = cmp.Or(a.user, current.Username)
	}
	s, err := dial(ctx, a)
	if err != nil && serverError(err) == 0 && a.backupHost != "" {
		a.host, a.backupHost = a.backupHost, ""
		if backup, backupErr := dial(ctx, a); backupErr == nil {
			return backup, nil
		}
	}
	return s, err
}

func dial(ctx context.Context, a Address) (*session, error) {
	config, err := a.driverConfig()
	if err == nil && a.passwordScript != "" {
		config.Passwd, err = a.runPasswordScript(ctx)
		// A token is sent as it is, so only where nobody else can read it.
		config.AllowCleartextPasswords = config.Net == "unix" || a.tls != tlsFiles{}
	}
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &session{ctx: ctx, address: a, db: sql.OpenDB(connector)}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(config.Timeout, connectTimeout))
	defer cancel()
	err = s.db.PingContext(limited)
	if err == nil {
		s.tx, err = s.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	}
	if err != nil {
		s.close()
		return nil, fmt.Errorf("cannot open the database %s: %w; %s", a, err, a.advice(err))
	}
	return s, nil
}

func (a Address) driverConfig() (config *mysql.Config, err error) {
	config = mysql.NewConfig()
	if a.options != nil {
		config = a.options.Clone()
	}
	config.Net, config.Addr = a.endpoint()
	config.User = a.user
	config.Passwd = cmp.Or(a.password, os.Getenv("MYSQL_PWD"))
	config.DBName = a.databaseName()
	config.Logger = &mysql.NopLogger{}
	switch {
	case config.Net == "unix", config.TLSConfig == "false":
	case a.tls != tlsFiles{}:
		a.tls.checkName = a.tls.checkName || config.TLSConfig == "true"
		config.AllowFallbackToPlaintext = false
		config.TLS, err = a.tls.config(cmp.Or(a.host, "localhost"))
	case config.TLSConfig == "":
		config.TLSConfig = "preferred"
	}
	return config, err
}

func (a Address) advice(err error) string {
	switch serverError(err) {
	case errLoginDenied, errSocketLoginOnly:
		return "check the user and password, which can go in ~/.my.cnf, MYSQL_PWD or TRACEBUILD_DSN"
	case errDatabaseDenied, errTableDenied, errColumnDenied, errHostDenied:
		return fmt.Sprintf("ask its administrator to run: GRANT SELECT ON %s.* TO '%s'", a.databaseName(), a.user)
	case errNoSuchDatabase:
		return "its name is StorageLoc in slurmdbd.conf"
	case errInsecureLogin:
		return "add ?tls=true to the DSN"
	}
	if text := err.Error(); strings.Contains(text, "x509") || strings.Contains(strings.ToLower(text), "tls") {
		return "check the server's TLS certificate, and name its authority as ssl-ca in ~/.my.cnf or SSL_CA in StorageParameters"
	}
	return "check that the server runs and can be reached from here (StorageHost and StoragePort, or the DSN), or use `tracebuild sacct`"
}

// close ends the session. It wrote nothing, so nothing can be lost.
func (s *session) close() {
	if s.tx != nil {
		_ = s.tx.Rollback()
	}
	_ = s.db.Close()
}

func (s *session) explain(err error) error {
	switch number := serverError(err); {
	case err == nil:
		return nil
	case number == errTableDenied, number == errColumnDenied:
		return fmt.Errorf("reading %s: %w; %s", s.address, err, s.address.advice(err))
	case number == 0 && s.ctx.Err() == nil:
		return fmt.Errorf("lost the connection to the database %s (%w); the history is not whole, so try again", s.address, err)
	}
	return fmt.Errorf("reading %s: %w", s.address, err)
}
