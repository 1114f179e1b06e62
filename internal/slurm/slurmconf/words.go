package slurmconf

import "github.com/jobtrace/jobtrace/lib/cluster"

// Continues reports whether a key describes the record that an assignment adds, as Like does after Nodes+=4.
func Continues(assignment, key string) bool {
	a, err := parseAssignment(assignment)
	if err != nil || a.sign == "" || a.kind == "" || a.kind == "option" {
		return false
	}
	kind := a.kind
	if a.key != "" {
		if a.kind != "partition" || !a.is("Nodes") {
			return false
		}
		kind = "node"
	}
	fields := map[string]fieldTable{
		"node": nodeFields, "partition": partitionFields, "qos": qosFields,
		"account": associationFields, "user": associationFields,
	}[kind]
	_, isField := fields.find(key)
	return isField || cluster.Words{"Like", "Partition", "Account"}.Has(key)
}

// IsSwitch reports whether a key is a scheduler option that takes no value, such as defer.
func IsSwitch(key string) bool {
	f, found := findOption(key)
	return found && isFlag(f) || !found && isOption(key)
}
