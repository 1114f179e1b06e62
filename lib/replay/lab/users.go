package lab

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const firstUserID = 2001

var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}$`)

// isUserName reports whether a lab can have a user of that name.
func isUserName(name string) bool { return plainName.MatchString(name) }

// numberUsers gives each user an id, which is also that of a group of the same name.
func numberUsers(options Options) (map[string]int, error) {
	names := slices.Clone(options.Users)
	for _, association := range options.Machine.Associations {
		if association.User != "" {
			names = append(names, association.User)
		}
	}
	slices.Sort(names)
	ids := map[string]int{"root": 0, "nobody": 65534}
	for i, name := range slices.Compact(names) {
		if !isUserName(name) {
			return nil, fmt.Errorf("%.80q cannot be a user's name on a real system: use up to 64 letters, digits and _.@-", name)
		}
		if _, known := ids[name]; !known {
			ids[name] = firstUserID + i
		}
	}
	return ids, nil
}

func home(user string) string { return "/home/" + user }

func (l *Lab) createUsers() error {
	var passwd, group strings.Builder
	members := l.members()
	for _, name := range slices.Sorted(maps.Keys(l.users)) {
		fmt.Fprintf(&passwd, "%s:x:%d:%d::%s:/bin/sh\n", name, l.users[name], l.users[name], home(name))
		if _, isAllowed := members[name]; !isAllowed { // Such a group is not the user's own.
			fmt.Fprintf(&group, "%s:x:%d:\n", name, l.users[name])
		}
		if err := l.box.Mkdir(home(name), 0o777); err != nil {
			return err
		}
	}
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if !isUserName(name) {
			return fmt.Errorf("%.80q cannot be a group's name on a real system: use up to 64 letters, digits and _.@-", name)
		}
		fmt.Fprintf(&group, "%s:x:%d:%s\n", name, firstUserID+len(l.users)+i, strings.Join(members[name], ","))
	}
	return errors.Join(l.box.WriteFile("/etc/passwd", []byte(passwd.String()), 0o644),
		l.box.WriteFile("/etc/group", []byte(group.String()), 0o644))
}

// members returns the users in each group that a partition allows.
func (l *Lab) members() map[string][]string {
	members := map[string][]string{}
	for _, partition := range l.setup.machine.Partitions {
		for _, group := range partition.AllowGroups {
			members[group] = slices.DeleteFunc(slices.Sorted(maps.Keys(l.users)), func(user string) bool {
				own, known := l.options.Groups[user]
				return known && !own.Has(group)
			})
		}
	}
	return members
}
