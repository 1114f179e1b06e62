package acctdb

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jobtrace/jobtrace/internal/testenv/mariadb"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func failure(t *testing.T, dsn string, options Options) error {
	t.Helper()
	address, err := ParseDSN(dsn)
	must(t, err)
	var out trace.Buffer
	err = Read(context.Background(), address, options, &out)
	if err == nil || len(out.Records) > 0 {
		t.Fatalf("%s gave %d records and the error %v", dsn, len(out.Records), err)
	}
	return err
}

func writeFile(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// testSlurmdbdConf logs in on a socket, with a token from a script that an included file names.
func testSlurmdbdConf(t *testing.T, s *mariadb.Server) {
	s.Exec(t, "", "CREATE USER tokened IDENTIFIED BY 'for-tokened'; GRANT SELECT ON final.* TO tokened")
	script := writeFile(t, "#!/bin/sh\necho \"TOKEN=for-$SLURM_STORAGE_USER\"\n")
	included := writeFile(t, "StoragePassScript="+script+"\n")
	address, err := ReadSlurmdbdConf(writeFile(t, "StorageHost=unix:"+s.Socket+"\nStorageUser=tokened\nStorageLoc=final\nInclude "+included+"\n"))
	must(t, err)
	must(t, os.Chmod(script, 0o700))
	must(t, Read(context.Background(), address, Options{}, new(trace.Buffer)))
	must(t, os.Chmod(script, 0o707))
	contains(t, Read(context.Background(), address, Options{}, new(trace.Buffer)), "anybody may write to it")
}

func testLogins(t *testing.T, s *mariadb.Server) {
	s.Exec(t, "", `CREATE USER reader IDENTIFIED BY 's3cr#t', stranger, narrow;
		GRANT SELECT ON final.* TO reader; GRANT SELECT ON final.lab_job_table TO narrow`)
	over := "@tcp(" + s.Address + ")/"
	equal(t, "SELECT is enough", len(read(t, "reader:s3cr#t"+over+"final", Options{}).jobs), 60)
	contains(t, failure(t, "stranger"+over+"final", Options{}), "GRANT SELECT ON final.* TO 'stranger'")
	contains(t, failure(t, "narrow"+over+"final", Options{}), "GRANT SELECT ON final.* TO 'narrow'")
	contains(t, failure(t, s.DSN("absent"), Options{}), "StorageLoc")
	contains(t, failure(t, s.DSN("mysql"), Options{}), "not slurmdbd's database")
	err := failure(t, "reader:mistyped"+over+"final", Options{})
	contains(t, err, "check the user and password")
	if strings.Contains(err.Error(), "mistyped") {
		t.Errorf("the password is in %q", err)
	}

	address, err := ParseDSN("/final")
	must(t, err)
	address, err = address.WithOptionFile(writeFile(t,
		"\ufeff[mysqld]\r\nuser=mysql\r\n[client]\r\nuser = reader\r\npassword = \"s3cr#t\" # ours\r\nsocket="+s.Socket+"\r\n"))
	must(t, err)
	must(t, Read(context.Background(), address, Options{}, new(trace.Buffer)))
}

func TestOptionFilesIncludeOthers(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"my.cnf":     "[client]\nuser=first\n!include @/gone\n!include\t@/a secret\nhost=db\n!includedir @/d\n",
		"a secret":   "[client]\npassword=pw\n[mysqld]\nuser=mysql\n",
		"d/1.cnf":    "[client]\nport=1\nuser=reader\n",
		"d/2.cnf":    "[client]\nport=2\n",
		"d/3.cnf~":   "[client]\nport=3\n",
		"circle.cnf": "!include @/circle.cnf\n",
	} {
		path := filepath.Join(folder, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "@", folder)), 0o600))
	}
	got, err := Address{}.WithOptionFile(filepath.Join(folder, "my.cnf"))
	must(t, err)
	if found := []string{got.user, got.password, got.host, got.port}; strings.Join(found, " ") != "reader pw db 2" {
		t.Errorf("got %q", found)
	}
	_, err = Address{}.WithOptionFile(filepath.Join(folder, "circle.cnf"))
	contains(t, err, "include one another")
}

func testTLS(t *testing.T, s *mariadb.Server, authority string) {
	s.Exec(t, "", `CREATE USER careful IDENTIFIED BY 'pw' REQUIRE SSL; GRANT SELECT ON final.* TO careful`)
	host, port, _ := strings.Cut(s.Address, ":")
	with := func(ca string) error {
		address, err := ReadSlurmdbdConf(writeFile(t, fmt.Sprintf(
			"StorageHost=%s\nstorageport=%s\nStorageUser=careful\nStoragePass=pw\nStorageLoc=final\nStorageParameters=SSL_CA=%s\n", host, port, ca)))
		must(t, err)
		return Read(context.Background(), address, Options{}, new(trace.Buffer))
	}
	must(t, with(authority))
	another, _ := writeCertificate(t)
	contains(t, with(another), "certificate")
	contains(t, failure(t, "careful:pw@tcp("+s.Address+")/final?tls=true&timeout=1m", Options{}), "ssl-ca") // Loading the system's authorities is slow.
}

// writeCertificate makes a self-signed certificate, and returns its file and a server's options for it.
func writeCertificate(t *testing.T) (path string, options []string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	must(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	path = writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	keyPath := writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})))
	return path, []string{"--ssl-cert=" + path, "--ssl-key=" + keyPath}
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// relay passes on the first bytes that the server sends, then hangs up, and reports how many there were.
func relay(t *testing.T, server string, most int64) (address string, passed <-chan int64) {
	listener, count := listen(t), make(chan int64, 1)
	go func() {
		defer close(count)
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer func() { _ = upstream.Close() }()
		go func() { _, _ = io.Copy(upstream, client) }()
		n, _ := io.CopyN(client, upstream, most)
		count <- n
	}()
	return listener.Addr().String(), count
}

func testDroppedConnection(t *testing.T, s *mariadb.Server) {
	s.Exec(t, "", "CREATE USER relayed; GRANT SELECT ON final.* TO relayed")
	address, passed := relay(t, s.Address, 1<<30)
	read(t, "relayed@tcp("+address+")/final?tls=false", Options{})
	whole := <-passed
	for part := int64(1); part < 10; part++ {
		address, _ := relay(t, s.Address, whole*part/10)
		contains(t, failure(t, "relayed@tcp("+address+")/final?tls=false", Options{}), "lost the connection")
	}
}

func TestUnreachable(t *testing.T) {
	contains(t, failure(t, "u@unix("+filepath.Join(t.TempDir(), "none")+")/db", Options{}), "check that the server runs")
	silent := listen(t).Addr().String()
	contains(t, failure(t, "u@tcp("+silent+")/db?timeout=100ms", Options{}), silent, "check that the server runs")
}

func TestParseDSN(t *testing.T) {
	for dsn, want := range map[string]string{
		"u:hunter2@tcp(db1:3307)/acct":             "acct at db1:3307",
		"u:hunter2@tcp(db1)/":                      "slurm_acct_db at db1:3306",
		"u:hunter2@unix(/s/mysql.sock)/acct":       "acct at /s/mysql.sock",
		"mysql://u:hunter2@db1/acct?tls=true":      "acct at db1:3306",
		"mysql://u:hunter2@/acct?socket=/s/m.sock": "acct at /s/m.sock",
		"u:hunter2@db1/acct":                       errBadDSN.Error(),
		"u:hunter2@tcp(db1":                        errBadDSN.Error(),
		"mysql://u:hunter2/x@db1/acct":             errBadDSN.Error(),
	} {
		address, err := ParseDSN(dsn)
		got := fmt.Sprintf("%#v", address)
		if err != nil {
			got = err.Error()
		} else {
			equal(t, dsn, address.user+":"+address.password, "u:hunter2")
		}
		equal(t, dsn, got, want)
	}
}

func TestSlurmdbdConfErrorHidesPassword(t *testing.T) {
	_, err := ReadSlurmdbdConf(writeFile(t, "StorageUser=slurm\nStoragePass=open sesame\n"))
	contains(t, err, "file:2")
	if strings.Contains(fmt.Sprint(err), "sesame") {
		t.Errorf("the password is in %q", err)
	}
}

func FuzzAddress(f *testing.F) {
	f.Add("u:p@tcp(h:1)/d?tls=true", "[client]\npassword='a\\'b'\nssl-mode=REQUIRED\n")
	f.Add("mysql://u:p@h/d", "[client")
	f.Fuzz(func(t *testing.T, dsn, optionFile string) {
		address, err := ParseDSN(dsn)
		if err != nil && err.Error() != errBadDSN.Error() {
			t.Fatalf("%q may quote the DSN", err)
		}
		filled, err := address.WithOptionFile(writeFile(t, optionFile))
		if err == nil && address.password != "" && filled.password != address.password {
			t.Fatal("the option file replaced the DSN's password")
		}
	})
}
