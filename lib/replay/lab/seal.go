package lab

import (
	"regexp"
	"slices"
	"strings"
)

// line is a line of slurm.conf.
type line []pair

type pair struct{ key, value string }

var pairPattern = regexp.MustCompile(`([A-Za-z0-9_]+)\s*=\s*("[^"]*"|[^\s"\\]*)`)

// parseLines keeps only Key=Value pairs, so nothing else, such as an Include, reaches Slurm.
func parseLines(text string) []line {
	var lines []line
	for source := range strings.Lines(text) {
		source, _, _ = strings.Cut(source, "#")
		var parsed line
		for _, match := range pairPattern.FindAllStringSubmatch(source, -1) {
			parsed = append(parsed, pair{match[1], match[2]})
		}
		if len(parsed) > 0 {
			lines = append(lines, parsed)
		}
	}
	return lines
}

func (l line) String() string {
	words := make([]string, len(l))
	for i, p := range l {
		words[i] = p.key + "=" + p.value
	}
	return strings.Join(words, " ")
}

func (l line) index(key string) int {
	return slices.IndexFunc(l, func(p pair) bool { return strings.EqualFold(p.key, key) })
}

func (l line) get(key string) string {
	if i := l.index(key); i >= 0 {
		return strings.Trim(l[i].value, `"`)
	}
	return ""
}

func (l line) with(key, value string) line {
	if i := l.index(key); i >= 0 {
		l = slices.Delete(slices.Clone(l), i, i+1)
	}
	return append(slices.Clip(l), pair{key, value})
}

func (l line) is(kind string) bool { return l.index(kind) == 0 }

// outward matches the settings that name a program, a place, an account of the host, or a
// plugin that needs real hardware or services. It goes by words, so that it also covers
// settings of Slurm versions to come. None of them decides a schedule.
var outward = regexp.MustCompile(`(?i)prolog|epilog|prog$|program|script|mail|healthcheck|reboot|` +
	`^power|host|addr|^control|^backup|port$|portrange|file$|dir$|loc$|location|tmpfs|plugstack|` +
	`^slurm|^auth|^cred|^crypto|^cert|^tls|^hash|^http|^metrics|^namespace|^accountingstor(age(type|user|pass|param)|e)|` +
	`^acctgather|^jobacct|^jobcomp|^jobcontainer|^jobcred|^extsensors|^burstbuffer|^clifilter|^nodefeatures|^prep|^corespecplugin|` +
	`^proctrack|^task|^mpi|^switch(type|param)|^launch|^route|^communication|^federation|^cpu(freq|bind)|^gpufreq|^propagate|^usepam|` +
	`^fastschedule|^x11|^log|^allocnodes|^tmpdisk|^returntoservice|^inactivelimit|^(first|max)jobid|^downnodes|^frontend`)

// seal drops from a line whatever points out of the lab, and returns the names of what it dropped.
func seal(l line) (kept line, dropped []string) {
	for i, p := range l {
		isPath := strings.HasPrefix(strings.Trim(p.value, `"`), "/")
		switch {
		case !isPath && !outward.MatchString(p.key):
			kept = append(kept, p)
		case i == 0 && (l.is("DownNodes") || l.is("FrontendName")): // The rest of the line belongs to it.
			return nil, []string{p.key}
		default:
			dropped = append(dropped, p.key)
		}
	}
	return kept, dropped
}
