package slurmconf

import (
	"os"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// Unmodelled returns, as lines of slurm.conf, what Load passes over in the same file or folder:
// the cluster's and the partitions' keys, and the scheduler's options, that a machine has no field for.
// They may name programs and paths, so they are for a caller who can make them safe.
func Unmodelled(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		files, err := surveyFolder(path)
		if err != nil || len(files[slurmConfFile]) == 0 {
			return "", err
		}
		path = files[slurmConfFile][0]
	}
	lines, err := readFile(path)
	if kind := recognise(lines); err != nil || kind != slurmConfFile && kind != otherFile {
		return "", err
	}
	var rest leftovers
	err = (&walker{visit: rest.statement}).walk(path, lines)
	// Of two values for a key Slurm takes the last; here it comes first.
	slices.Reverse(rest.lines)
	return strings.Join(rest.lines, "\n"), err
}

type leftovers struct {
	lines            []string
	defaultPartition []string
}

func (l *leftovers) statement(_ line, pairs []pair) error {
	switch name := pairs[0].value; strings.ToLower(pairs[0].key) {
	case "nodename", "nodeset", "downnodes", "frontendname", "poweraction":
	case "partitionname":
		own := append(passedOver(new(cluster.Partition), pairs[1:]), l.defaultPartition...)
		if strings.EqualFold(name, "DEFAULT") {
			l.defaultPartition = own
		} else if len(own) > 0 {
			l.lines = append(l.lines, "PartitionName="+name+" "+strings.Join(own, " "))
		}
	default:
		l.lines = append(l.lines, passedOver(new(cluster.Settings), pairs)...)
	}
	return nil
}

// passedOver spells the pairs, or the options within them, that leave a record as it is.
func passedOver(record cluster.Part, pairs []pair) []string {
	var rest []string
	for _, p := range pairs {
		if p.is("SchedulerParameters") || p.is("PreemptParameters") {
			p.value = strings.Join(slices.DeleteFunc(cluster.SplitWords(p.value), func(option string) bool {
				_, found := findOption(strings.Split(option, "=")[0])
				return found
			}), ",")
		} else if _, isField := fieldsOf(record).find(p.key); isField {
			continue
		} else if a := new(Assigner); a.assignPair(record, p) != nil ||
			len(a.NotModelled)+len(a.Unknown)+len(a.noEffect) == 0 && !p.is("Epilog") {
			continue
		}
		if p.value != "" {
			rest = append(rest, p.key+`="`+p.value+`"`)
		}
	}
	return rest
}
