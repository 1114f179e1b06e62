package edit

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/slurm/conf"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Anonymise replaces the names of users, accounts, jobs, reservations, datasets and programs
// with pseudonyms, in every type of record. One key always gives a name the same pseudonym, and
// different names stay different, so the schedule does not change. Free text is removed, except
// in the user's own x_ fields, where the names of users and accounts are replaced.
func Anonymise(key []byte) Operation {
	return Operation{apply: func(s *subject) error {
		a := &anonymiser{pseudonyms: newPseudonyms(key), remarks: s.remarks, plans: map[reflect.Type][]step{}}
		// Names inside free text can be found only when all of them are known.
		if err := s.survey(func(job *trace.Job) { a.user(job.User); a.account(job.Account) }); err != nil {
			return err
		}
		for _, association := range s.Machine.Associations {
			a.user(association.User)
			a.account(association.Account)
		}
		a.header(&s.Header)
		a.warnOfNamesakes(&s.Machine)
		s.atEnd(func() { s.End.Extra = a.extra(s.End.Extra) })
		s.remarks.Sayf("anonymised %s and %s", remark.Plural(int64(len(a.users)), "user"), remark.Plural(int64(len(a.accounts)), "account"))
		return s.each(func(record trace.Record) (bool, error) {
			if unknown, isUnknown := record.(*trace.Unknown); isUnknown {
				unknown.Extra = a.unknownRecord(unknown.Extra)
			} else {
				a.walk(reflect.ValueOf(record).Elem())
			}
			return true, nil
		})
	}}
}

type anonymiser struct {
	*pseudonyms
	remarks *remark.Log
	plans   map[reflect.Type][]step
}

// step is what to do to one field of a struct.
type step struct {
	index int
	do    func(reflect.Value)
}

// ruleFor goes by a field's name, so that a type of record that is added later is covered too.
func (a *anonymiser) ruleFor(holder reflect.Type, name string) func(string) string {
	switch holder.Name() + "." + name {
	case "Job.name", "Queued.name":
		return a.keyed("job")
	case "Reservation.name":
		return a.keyed("resv")
	case "Dataset.name":
		return a.keyed("data")
	case "ProgramUse.name":
		return a.program
	case "ConfigChange.set":
		return func(text string) string { return conf.Rename(text, listOf(a.user), listOf(a.account)) }
	case "Association.parent":
		return a.account
	case "NodeEvent.reason", "SiteEvent.reason": // An administrator's own words.
		return func(string) string { return "" }
	}
	switch name {
	case "user", "users":
		return listOf(a.user)
	case "account", "accounts", "allow_accounts", "deny_accounts":
		return listOf(a.account)
	case "groups", "allow_groups":
		return listOf(a.keyed("group"))
	case "reservation":
		return listOf(a.keyed("resv"))
	case "reservations":
		return listOf(unlessNumber(a.keyed("resv")))
	case "dataset":
		return a.keyed("data")
	case "program", "failed_execs":
		return a.program
	case "args":
		return a.keyed("arg")
	case "reason":
		return a.reason
	}
	return nil
}

func (a *anonymiser) walk(record reflect.Value) {
	plan, known := a.plans[record.Type()]
	if !known {
		for field := range record.Type().Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if do := a.actionFor(field.Type, a.ruleFor(record.Type(), name)); do != nil && field.IsExported() {
				plan = append(plan, step{field.Index[0], do})
			}
		}
		a.plans[record.Type()] = plan
	}
	for _, s := range plan {
		s.do(record.Field(s.index))
	}
}

// actionFor copies what a record points to before changing it, because other records may share it.
func (a *anonymiser) actionFor(t reflect.Type, rule func(string) string) func(reflect.Value) {
	switch t.Kind() {
	case reflect.String:
		if rule != nil {
			return func(v reflect.Value) { v.SetString(rule(v.String())) }
		}
	case reflect.Struct:
		if t != reflect.TypeFor[opt.Int]() && t != reflect.TypeFor[opt.Float]() {
			return a.walk
		}
	case reflect.Pointer:
		if t.Elem().Kind() != reflect.Struct {
			return nil
		}
		return func(v reflect.Value) {
			if !v.IsNil() {
				own := reflect.New(t.Elem())
				own.Elem().Set(v.Elem())
				a.walk(own.Elem())
				v.Set(own)
			}
		}
	case reflect.Slice:
		return a.actionForList(t, rule)
	}
	return nil
}

func (a *anonymiser) actionForList(t reflect.Type, rule func(string) string) func(reflect.Value) {
	if t == reflect.TypeFor[opt.Extra]() {
		return func(v reflect.Value) {
			if v.Len() > 0 {
				v.Set(reflect.ValueOf(a.extra(v.Interface().(opt.Extra))))
			}
		}
	}
	do := a.actionFor(t.Elem(), rule)
	if do == nil {
		return nil
	}
	return func(v reflect.Value) {
		if v.Len() > 0 {
			v.Set(reflect.AppendSlice(reflect.Zero(t), v))
		}
		for i := range v.Len() {
			do(v.Index(i))
		}
	}
}

// reason leaves Slurm's one-word reasons alone. A longer one may quote any name, so only its opening words stay.
func (a *anonymiser) reason(text string) string {
	if end := strings.IndexAny(text, `:"(`); end >= 0 {
		text = strings.TrimSpace(text[:end])
	}
	if strings.Contains(text, " ") {
		return a.scrub(text)
	}
	return text
}

// extra scrubs the user's own members, and drops the other unknown ones that hold text.
func (a *anonymiser) extra(members opt.Extra) opt.Extra {
	var kept opt.Extra
	for _, member := range members {
		switch {
		case !holdsText(member.JSON):
		case isUsers(member.Name):
			a.remarks.Sayf("warning: in %s only the names of users and accounts were replaced; --unset removes a field", member.Name)
			member.JSON = a.scrubJSON(member.JSON)
		default:
			a.remarks.Sayf("dropped the unknown field %s, whose text could name anyone", member.Name)
			continue
		}
		kept = append(kept, member)
	}
	return kept
}

func (a *anonymiser) unknownRecord(members opt.Extra) opt.Extra {
	a.remarks.Sayf("warning: in records of unknown types only the names of users and accounts were replaced")
	var scrubbed opt.Extra
	for _, member := range members {
		if rule := a.ruleFor(reflect.TypeFor[trace.Unknown](), member.Name); rule != nil {
			member.JSON = mapStrings(member.JSON, rule)
		} else {
			member.JSON = a.scrubJSON(member.JSON)
		}
		scrubbed = append(scrubbed, member)
	}
	return scrubbed
}

// harmlessOption has a number, a date or a span for its value, or one of our own words.
var harmlessOption = regexp.MustCompile(`^[\w-]+=([0-9][0-9T:.-]*[a-z]?|tasks|nodes|seconds|minutes)$|^(preset|durations)=\w+$`)

func (a *anonymiser) header(h *trace.Header) {
	h.Options = keepHarmless(h.Options)
	h.Changes = mapped(h.Changes, func(change string) string {
		verb, _, _ := strings.Cut(change, " ")
		verb, _, _ = strings.Cut(verb, "=")
		return a.scrub(verb)
	})
	h.Inferred = slices.Clone(h.Inferred)
	for i := range h.Inferred {
		h.Inferred[i].Text = "" // It may name users, partitions and licenses.
	}
	if h.Simulation != nil {
		h.Simulation = new(*h.Simulation)
		h.Simulation.Policy, _, _ = strings.Cut(h.Simulation.Policy, ":") // A plug-in's path follows.
		h.Simulation.Options = keepHarmless(h.Simulation.Options)
	}
	if h.Run != nil {
		h.Run = new(*h.Run)
		h.Run.Name, h.Run.Settings = a.scrub(h.Run.Name), mapped(h.Run.Settings, a.scrub)
	}
	a.walk(reflect.ValueOf(h).Elem())
}

func keepHarmless(options []string) (kept []string) {
	for _, option := range options {
		if harmlessOption.MatchString(option) {
			kept = append(kept, option)
		}
	}
	return kept
}

func mapped(texts []string, change func(string) string) (changed []string) {
	for _, text := range texts {
		changed = append(changed, change(text))
	}
	return changed
}

func (a *anonymiser) warnOfNamesakes(machine *cluster.Machine) {
	var names []string
	for _, partition := range machine.Partitions {
		names = append(names, partition.Name)
	}
	for _, qos := range machine.QOS {
		names = append(names, qos.Name)
	}
	for _, name := range names {
		if a.scrub(name) != name {
			a.remarks.Sayf("warning: the partition or QOS %s is named after a user or an account, and keeps its name", name)
		}
	}
}
