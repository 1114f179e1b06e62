package bsc

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/format/foreign"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Users is users.sim. Imported by itself it gives an association for each user.
var Users = foreign.Format{
	Name: "users.sim", Summary: "the simulators' list of users; it names the uids of the traces given with it",
	Read: readAssociations,
	Recognise: func(head []byte, whole bool) bool {
		lines, sound := tabular.FirstLines(head, whole, 20), 0
		for _, line := range lines {
			if usersOn(line) != nil {
				sound++
			}
		}
		return 2*sound > len(lines)
	},
}

// User is a line of users.sim.
type User struct{ Name, UID, Group string }

var (
	userLine = regexp.MustCompile(`^([\pL_][\pL\pN_.@$-]*):(\d+)(?::\d+|:([^:\s]+)(?::\d+)?)?$`)
	// joinedUsers is what appending to a file without a last line end leaves: a:1b:2.
	joinedUsers = regexp.MustCompile(`^([^:]+:\d+)([A-Za-z_][^:]*:\d+)$`)
)

func usersOn(line []byte) []User {
	line = bytes.TrimSpace(line)
	if joined := joinedUsers.FindSubmatch(line); joined != nil {
		return append(usersOn(joined[1]), usersOn(joined[2])...)
	}
	if m := userLine.FindStringSubmatch(string(line)); m != nil {
		return []User{{m[1], m[2], m[3]}}
	}
	return nil
}

// ReadUsers returns the users in the order of the file.
func ReadUsers(in *foreign.Input) (users []User, err error) {
	err = in.Text().EachLine(func(line []byte, number int64) error {
		found := usersOn(line)
		users = append(users, found...)
		if found == nil && !isComment(line) {
			return in.BadRow(number, fmt.Errorf("%.60q is not name:uid, name:uid:gid or name:uid:group:gid", line))
		}
		return nil
	})
	return users, err
}

func readAssociations(in *foreign.Input, out trace.Sink) error {
	users, err := ReadUsers(in)
	if err != nil {
		return err
	}
	written := map[[2]string]bool{{cluster.RootAccount}: true}
	for _, user := range users {
		account := cmp.Or(user.Group, cluster.RootAccount)
		for _, name := range []string{"", user.Name} {
			if key := [2]string{account, name}; !written[key] && err == nil {
				written[key] = true
				err = out.Write(&cluster.Association{Account: account, User: name})
			}
		}
	}
	in.Remarks.Sayf("%s: holds users and no jobs; each is written as an association, under its group if it names one", in.Name)
	return err
}
