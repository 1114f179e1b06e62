package synth

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/input"
	"github.com/jobtrace/jobtrace/lib/remark"
)

const maxUsers = 1 << 20

var (
	userLine = regexp.MustCompile(`^([\pL\pN_][\pL\pN_.@$-]*)\s*(?::.*)?$`)
	// joinedUsers is what appending to a file without a last line end leaves: a:1b:2.
	joinedUsers = regexp.MustCompile(`^([^:]+:[0-9]+)([A-Za-z_][^:]*:[0-9]+)$`)
)

// ReadUsers returns the names in a users.sim, whose lines are name:uid and perhaps a group,
// or in a plain list of names. Name is the file's, for messages.
func ReadUsers(r io.Reader, name string, remarks *remark.Log) ([]string, error) {
	content, err := input.Decompress(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	var users []string
	lines, seen := input.NewLines(input.Text(content)), map[string]bool{}
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		var found []string
		if err == nil {
			found, err = usersOn(strings.TrimSpace(string(line)))
		}
		if len(users) >= maxUsers {
			err = fmt.Errorf("there are more than the limit of %d users", maxUsers)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, lines.Number, err)
		}
		for _, user := range found {
			if seen[user] {
				remarks.Count(1, "repeated user", "taken once")
			} else {
				seen[user] = true
				users = append(users, user)
			}
		}
	}
	if len(users) == 0 {
		return nil, fmt.Errorf("%s: holds no users; a line is name:uid", name)
	}
	return users, nil
}

func usersOn(line string) (users []string, err error) {
	if line == "" || line[0] == '#' {
		return nil, nil
	}
	entries := []string{line}
	if joined := joinedUsers.FindStringSubmatch(line); joined != nil {
		entries = joined[1:]
	}
	for _, entry := range entries {
		match := userLine.FindStringSubmatch(entry)
		if match == nil {
			return nil, fmt.Errorf("%.60q is not a user; a line is name:uid, or a name", line)
		}
		users = append(users, match[1])
	}
	return users, nil
}
