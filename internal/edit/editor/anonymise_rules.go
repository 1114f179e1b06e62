package editor

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// rule anonymises the text of one field. A nil rule keeps it.
type rule func(string) string

// ruleFor goes by a field's name, so that it covers a type of record that is added later. Text in a
// field that it does not know is hashed as a whole, and a test asks for a decision about that field.
func (p *pseudonyms) ruleFor(holder, field string) (_ rule, known bool) {
	if rule := p.ruleForOwnField(holder + "." + field); rule != nil {
		return rule, true
	}
	switch field {
	case "user", "users":
		return listOf(p.named(userNames)), true
	case "account", "accounts", "allow_accounts", "deny_accounts", "parent":
		return listOf(p.named(accountNames)), true
	case "groups", "allow_groups":
		return listOf(p.named(groupNames)), true
	case "suspend_exc_nodes":
		return p.excludedNodes, true
	case "partition", "suspend_exc_parts":
		return listOf(p.named(partitionNames)), true
	case "qos", "default_qos", "allow_qos", "deny_qos", "preempt":
		return listOf(p.named(qosNames)), true
	case "nodes", "names", "nodelist", "required_nodes", "excluded_nodes", "host", "switches", "freed":
		return p.hosts, true
	case "features", "constraint", "prefer":
		return p.words(featureNames), true
	case "licenses":
		return p.words(licenseNames), true
	case "gres", "gpu_type":
		return p.gres, true
	case "cluster_name":
		return p.named(clusterNames), true
	case "site", "queue", "queues", "replicas", "from", "to", "destination":
		return p.named(siteNames), true
	case "reservation":
		return listOf(p.keyed("resv")), true
	case "reservations":
		return listOf(unlessNumber(p.keyed("resv"))), true
	case "dataset":
		return p.keyed("data"), true
	case "program", "failed_execs":
		return p.program, true
	case "args":
		return p.keyed("arg"), true
	case "reason":
		return p.reason, true
	// These hold numbers, Slurm's words or ours.
	case "state", "suspend_exc_states", "flags", "preempt_mode", "oversubscribe",
		"dependency", "unmodelled", "gres_flags", "cpus_per_node", "gpus_per_node", "jobs",
		"evict_as", "digest", "method", "pinned", "signal", "source", "engine", "options", "inferred", "gpu_sockets":
		return nil, true
	}
	if holder == "Settings" && settingOfKeywords.MatchString(field) || holder == "BackfillCap" {
		return nil, true
	}
	return p.keyed("text"), false
}

// settingOfKeywords matches the settings that hold only Slurm's own words and numbers.
var settingOfKeywords = regexp.MustCompile(`(_type|_plugin|_parameters|_flags|_period|_enforce|_limits|_version|^torus)$`)

// ruleForOwnField has the fields whose meaning depends on the type that holds them.
func (p *pseudonyms) ruleForOwnField(field string) rule {
	switch field {
	case "Job.name", "Queued.name":
		return p.keyed("job")
	case "Reservation.name", "Occurrence.name":
		return p.keyed("resv")
	case "Partition.name":
		return p.named(partitionNames)
	case "QOS.name":
		return p.named(qosNames)
	case "Switch.name":
		return p.hosts
	case "Site.name", "GridJob.source":
		return p.named(siteNames)
	case "Dataset.name":
		return p.keyed("data")
	case "ProgramUse.name":
		return p.program
	case "Search.goal", "Search.require", "Search.keys":
		return p.keyed("text")
	case "Verdict.reason": // Our own words.
		return p.scrub
	case "Unmodelled.settings":
		return openingKey.FindString
	case "Run.name", "Search.scenario":
		return p.runName
	case "ConfigChange.set", "Run.settings", "Trial.settings":
		return func(text string) string { return slurmconf.Rename(text, p.setting) }
	case "Header.changes", "Simulation.policy":
		return p.firstWord
	case "NodeEvent.reason", "SiteEvent.reason", "End.error", "Inference.text": // Free text.
		return func(string) string { return "" }
	}
	return nil
}

func (p *pseudonyms) excludedNodes(text string) string {
	items, _ := cluster.ParseExcludedNodes(text) // What cannot be read is dropped.
	hidden := make([]string, len(items))
	for i, item := range items {
		item.Nodes = p.hosts(item.Nodes)
		hidden[i] = item.String()
	}
	return strings.Join(hidden, ",")
}

// setting anonymises the value of one of Slurm's keys.
func (p *pseudonyms) setting(key, value string) string {
	field, holdsNames := map[string]string{
		"user": "user", "account": "account", "accounts": "account", "defaultaccount": "account", "parent": "account",
		"allowaccounts": "account", "denyaccounts": "account", "partition": "partition", "allowgroups": "groups",
		"qos": "qos", "qoslevel": "qos", "defaultqos": "qos", "defqos": "qos",
		"allowqos": "qos", "denyqos": "qos", "preempt": "qos",
		"node": "nodes", "nodes": "nodes", "features": "features", "feature": "features", "gres": "gres",
		"suspendexcnodes": "suspend_exc_nodes", "suspendexcparts": "partition",
		"licenses": "licenses", "clustername": "cluster_name",
	}[strings.ToLower(key)]
	if !holdsNames {
		return p.tres(value)
	}
	rule, _ := p.ruleFor("", field)
	return rule(value)
}

func (p *pseudonyms) runName(name string) string {
	if name == "baseline" {
		return name
	}
	return p.keyed("run")(name)
}

var (
	openingWord = regexp.MustCompile(`^[a-z]*`)
	openingKey  = regexp.MustCompile(`^\w*`)
	reasonCode  = regexp.MustCompile(`^([A-Z][A-Za-z]*)($|[,:(])`)
	// nameInList is a word of a constraint, or of a list of GRES or licenses.
	nameInList   = regexp.MustCompile(`[^\s,:|&=*()\[\]/]+`)
	countInList  = regexp.MustCompile(`^[0-9]+[kKmMgGtT]?$`)
	socketSuffix = regexp.MustCompile(`\([^)]*\)`)
	namedTRES    = regexp.MustCompile(`(?i)\b(gres|license)/([^=,\s]+)`)
)

// firstWord keeps the verb of a change, or the kind of a policy without its path.
func (p *pseudonyms) firstWord(text string) string {
	return cmp.Or(openingWord.FindString(text), "change")
}

// words returns the rule for a list or an expression of names and counts.
func (p *pseudonyms) words(kind nameKind) rule {
	name := p.named(kind)
	return func(text string) string {
		if text == "" {
			return ""
		}
		return nameInList.ReplaceAllStringFunc(text, func(word string) string {
			if countInList.MatchString(word) {
				return word
			}
			return name(word)
		})
	}
}

func (p *pseudonyms) gres(list string) string {
	if list == "" {
		return ""
	}
	return p.words(gresNames)(socketSuffix.ReplaceAllString(list, ""))
}

// tres anonymises the GRES and licenses among the names of TRES.
func (p *pseudonyms) tres(text string) string {
	return namedTRES.ReplaceAllStringFunc(text, func(tres string) string {
		kind, name, _ := strings.Cut(tres, "/")
		if strings.EqualFold(kind, "gres") {
			return kind + "/" + p.gres(name)
		}
		return kind + "/" + p.words(licenseNames)(name)
	})
}

func (p *pseudonyms) program(name string) string {
	if name == trace.Unsampled {
		return name
	}
	return p.keyed("prog")(name)
}

// reason keeps Slurm's code, without the details that may follow it. Any other text may name anyone, so
// it is hashed, except for the word by which a warm start knows a hold.
func (p *pseudonyms) reason(text string) string {
	if code := reasonCode.FindStringSubmatch(text); code != nil {
		return code[1]
	}
	if strings.Contains(strings.ToLower(text), "held") {
		return "held"
	}
	return p.keyed("text")(text)
}

// listOf applies a rule to a comma list, whose items may begin with the sign that adds or denies.
func listOf(each rule) rule {
	return func(list string) string {
		return mapList(list, func(item string) string {
			name := strings.TrimLeft(item, "+-")
			return item[:len(item)-len(name)] + each(name)
		})
	}
}

func unlessNumber(each rule) rule {
	return func(word string) string {
		if strings.Trim(word, "0123456789") == "" {
			return word
		}
		return each(word)
	}
}
