package acctdb

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// WithOptionFile fills in what the address leaves out from the [client], [mysql] and [tracebuild]
// groups of a MySQL option file such as ~/.my.cnf.
func (a Address) WithOptionFile(path string) (Address, error) {
	var own Address
	if err := own.readOptionFile(path, 0); err != nil {
		return a, err
	}
	if a.user == "" || own.user == "" || a.user == own.user {
		a.user, a.password = cmp.Or(a.user, own.user), cmp.Or(a.password, own.password)
	}
	if a.host == "" && a.socket == "" {
		a.host = own.host
	}
	if a.socket == "" && (a.port == "" || a.port == defaultPort && a.options == nil) {
		a.socket = own.socket
	}
	a.port, a.database, a.tls = cmp.Or(a.port, own.port), cmp.Or(a.database, own.database), cmp.Or(a.tls, own.tls)
	return a, nil
}

var clientGroups = cluster.Words{"[client]", "[mysql]", "[client-server]", "[client-mariadb]", "[mariadb-client]", "[tracebuild]"}

func (a *Address) readOptionFile(path string, depth int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It was only read.
	fields := map[string]*string{
		"host": &a.host, "port": &a.port, "socket": &a.socket, "user": &a.user, "password": &a.password, "database": &a.database,
	}
	lines := input.NewLines(input.UncheckedText(file))
	for applies := false; ; {
		text, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s:%d: %w", path, lines.Number, err)
		}
		key, value, _ := strings.Cut(string(text), "=")
		key = strings.ToLower(strings.TrimSpace(key))
		switch {
		case strings.HasPrefix(key, "!include"):
			if err := a.include(strings.TrimSpace(string(text)), depth+1); err != nil {
				return fmt.Errorf("%s:%d: %w", path, lines.Number, err)
			}
		case strings.HasPrefix(key, "["):
			applies = clientGroups.Has(key[:strings.Index(key, "]")+1])
		case applies && fields[key] != nil:
			*fields[key] = optionValue(value)
		case applies:
			a.tls.set(key, optionValue(value))
		}
	}
}

// include follows "!include FILE" or "!includedir FOLDER". Like MySQL's clients it passes over a file
// that is missing or is closed to this user, as the server's own are.
func (a *Address) include(directive string, depth int) error {
	const maxDepth = 10
	if depth > maxDepth {
		return errors.New("the option files include one another")
	}
	word := strings.Fields(directive)[0]
	paths := []string{strings.TrimSpace(directive[len(word):])}
	if word == "!includedir" {
		paths, _ = filepath.Glob(filepath.Join(paths[0], "*.cnf")) // A bad pattern matches nothing.
	}
	for _, path := range paths {
		if err := a.readOptionFile(path, depth); err != nil && !errors.Is(err, os.ErrNotExist) && !errors.Is(err, os.ErrPermission) {
			return err
		}
	}
	return nil
}

var optionEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\s`, " ", `\t`, "\t", `\n`, "\n")

func optionValue(text string) string {
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case text[0]:
				return optionEscapes.Replace(text[1:i])
			}
		}
	}
	text, _, _ = strings.Cut(text, "#")
	return optionEscapes.Replace(strings.TrimSpace(text))
}

// tlsFiles are the TLS options of slurmdbd.conf or an option file. Any of them turns TLS on.
type tlsFiles struct {
	ca, caFolder, cert, key string
	required, checkName     bool
}

func (t *tlsFiles) set(key, value string) {
	isOn := !cluster.Words{"0", "false", "off"}.Has(value)
	switch strings.ReplaceAll(strings.ToLower(key), "_", "-") {
	case "ssl-ca":
		t.ca = value
	case "ssl-capath":
		t.caFolder = value
	case "ssl-cert":
		t.cert = value
	case "ssl-key":
		t.key = value
	case "ssl":
		t.required = isOn
	case "ssl-verify-server-cert":
		t.checkName = isOn
	case "ssl-mode":
		t.required = !cluster.Words{"DISABLED", "PREFERRED"}.Has(value)
		t.checkName = strings.EqualFold(value, "VERIFY_IDENTITY")
	}
}

// config follows MySQL's clients: a certificate is checked against a CA that is given, and its name only on request.
func (t tlsFiles) config(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, InsecureSkipVerify: !t.checkName}
	if t.cert != "" {
		certificate, err := tls.LoadX509KeyPair(t.cert, cmp.Or(t.key, t.cert))
		if err != nil {
			return nil, fmt.Errorf("the TLS client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if t.ca == "" && t.caFolder == "" {
		return config, nil
	}
	roots, err := t.authorities()
	config.RootCAs = roots
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates {
			chain.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: chain})
		return err
	}
	return config, err
}

func (t tlsFiles) authorities() (*x509.CertPool, error) {
	paths := []string{t.ca}
	if t.caFolder != "" {
		more, _ := filepath.Glob(filepath.Join(t.caFolder, "*")) // A bad pattern matches nothing.
		paths = append(paths, more...)
	}
	roots, found := x509.NewCertPool(), false
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil && roots.AppendCertsFromPEM(text) {
			found = true
		}
	}
	if !found {
		return nil, fmt.Errorf("no TLS certificate can be read from %s", cmp.Or(t.ca, t.caFolder))
	}
	return roots, nil
}
