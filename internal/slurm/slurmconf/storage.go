package slurmconf

import "strings"

// Storage is what slurmdbd.conf says of its database. A key that is not set is "".
type Storage struct {
	Host, BackupHost, Port string
	User, Password         string
	PasswordScript         string
	Database               string
	Parameters             string // Such as SSL_CA=/etc/ca.pem,SSL_CERT=/etc/cert.pem.
}

// ReadStorage reads a slurmdbd.conf. Its errors never quote the file.
func ReadStorage(path string) (Storage, error) {
	var s Storage
	fields := map[string]*string{
		"storagehost": &s.Host, "storagebackuphost": &s.BackupHost, "storageport": &s.Port, "storageuser": &s.User,
		"storagepass": &s.Password, "storageloc": &s.Database, "storageparameters": &s.Parameters,
		"storagepassscript": &s.PasswordScript,
	}
	visit := func(_ line, pairs []pair) error {
		for _, p := range pairs {
			if field := fields[strings.ToLower(p.key)]; field != nil {
				*field = p.value
			}
		}
		return nil
	}
	err := (&walker{visit: visit, secret: true}).file(path)
	return s, err
}
