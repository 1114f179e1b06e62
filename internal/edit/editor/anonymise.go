package editor

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Anonymise replaces every name in the trace with a pseudonym, and removes free text, unknown
// fields and unknown records. Different names stay different and nodes keep their order, so the
// schedule does not change. One key always gives a name the same pseudonym. Revealed lists the
// kinds of names and the fields that are kept: see CheckRevealed.
func Anonymise(key []byte, revealed ...string) Operation {
	return Operation{apply: func(s *subject) error {
		a := &anonymiser{pseudonyms: newPseudonyms(key, revealed), plans: map[reflect.Type][]step{}}
		// A rehearsal on copies collects the names, which are needed to order nodes and to scrub text.
		rehearse := func(record trace.Record) bool {
			a.walk(reflect.ValueOf(trace.Clone(record)).Elem())
			return true
		}
		if err := s.lookAhead(rehearse); err != nil {
			return err
		}
		for _, record := range s.head() {
			rehearse(record)
		}
		a.orderNodes()
		a.remarks = s.remarks
		a.header(&s.Header)
		s.atEnd(func() { s.End.Extra = a.extra(s.End.Extra) })
		s.remarks.Sayf("anonymised %s and %s",
			remark.Plural(a.count(userNames), "user"), remark.Plural(a.count(accountNames), "account"))
		return s.each(func(record trace.Record) (bool, error) {
			if unknown, isUnknown := record.(*trace.Unknown); isUnknown {
				return a.unknownRecord(unknown), nil
			}
			a.walk(reflect.ValueOf(record).Elem())
			return true, nil
		})
	}}
}

type anonymiser struct {
	*pseudonyms
	remarks *remark.Log // Nil during the rehearsal.
	plans   map[reflect.Type][]step
}

// step is what to do to one field of a struct.
type step struct {
	index int
	do    func(reflect.Value)
}

func (a *anonymiser) walk(record reflect.Value) {
	plan, known := a.plans[record.Type()]
	if !known {
		for field := range record.Type().Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			rule, _ := a.ruleFor(record.Type().Name(), name)
			if do := a.actionFor(field.Type, rule); do != nil && field.IsExported() {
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
func (a *anonymiser) actionFor(t reflect.Type, rule rule) func(reflect.Value) {
	switch {
	case t == reflect.TypeFor[string](): // A named type, such as State, holds our own words.
		if rule != nil {
			return func(v reflect.Value) { v.SetString(rule(v.String())) }
		}
	case t == reflect.TypeFor[opt.Int](), t == reflect.TypeFor[opt.Float](), t == reflect.TypeFor[trace.Origin]():
	case t == reflect.TypeFor[opt.Extra]():
		return func(v reflect.Value) {
			if v.Len() > 0 {
				v.Set(reflect.ValueOf(a.extra(v.Interface().(opt.Extra))))
			}
		}
	case t.Kind() == reflect.Struct:
		return a.walk
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct:
		return a.walkCopy
	case t.Kind() == reflect.Map:
		return a.renameTRES
	case t.Kind() == reflect.Slice:
		return onEachCopied(a.actionFor(t.Elem(), rule))
	}
	return nil
}

func (a *anonymiser) walkCopy(pointer reflect.Value) {
	if pointer.IsNil() {
		return
	}
	own := reflect.New(pointer.Type().Elem())
	own.Elem().Set(pointer.Elem())
	a.walk(own.Elem())
	pointer.Set(own)
}

// renameTRES changes the keys of a map. Every map of a record is keyed by the names of TRES.
func (a *anonymiser) renameTRES(amounts reflect.Value) {
	if amounts.Len() == 0 {
		return
	}
	renamed := reflect.MakeMap(amounts.Type())
	for name, amount := range amounts.Seq2() {
		renamed.SetMapIndex(reflect.ValueOf(a.tres(name.String())), amount)
	}
	amounts.Set(renamed)
}

func onEachCopied(do func(reflect.Value)) func(reflect.Value) {
	if do == nil {
		return nil
	}
	return func(list reflect.Value) {
		if list.Len() > 0 {
			list.Set(reflect.AppendSlice(reflect.Zero(list.Type()), list))
		}
		for i := range list.Len() {
			do(list.Index(i))
		}
	}
}

// extra drops the unknown members that are not revealed. Even a number can name a person, as a uid does.
func (a *anonymiser) extra(members opt.Extra) opt.Extra {
	var kept opt.Extra
	for _, member := range members {
		switch {
		case a.revealed[member.Name]:
			member.JSON = a.scrubJSON(member.JSON)
			kept = append(kept, member)
		case trace.IsUserField(member.Name):
			a.remarks.Sayf("dropped the field %s, which could name anyone; --reveal %[1]s keeps it", member.Name)
		default:
			a.remarks.Sayf("dropped the unknown field %s, which could name anyone", member.Name)
		}
	}
	return kept
}

// unknownRecord reports whether the record is kept.
func (a *anonymiser) unknownRecord(record *trace.Unknown) bool {
	if !a.revealed[record.Type] {
		a.remarks.Count(1, "record", "of an unknown type dropped, which could name anyone")
		return false
	}
	record.Extra = slices.Clone(record.Extra)
	for i, member := range record.Extra {
		record.Extra[i].JSON = a.scrubJSON(member.JSON)
	}
	return true
}

var (
	// harmlessOption has a number, a date or a span for its value, or one of our own words, or a formula without text.
	harmlessOption = regexp.MustCompile(`^[\w-]+=([0-9][0-9T:.-]*[a-z]?|true|false|tasks|nodes|seconds|minutes)$|` +
		`^(preset|durations|placement)=\w+$|^oversubscribe$|^priority=[\w\s.,()?:<>=!&|%^*/+-]+$`)
	optionOfNames = regexp.MustCompile(`^(user|uid|account|cluster|partition|qos)s?=|^priority=.*(uid|x_)`)
)

func (a *anonymiser) header(h *trace.Header) {
	h.Options = keepHarmless(h.Options)
	if h.Simulation != nil {
		h.Simulation = new(*h.Simulation)
		kept := keepHarmless(h.Simulation.Options)
		if h.Simulation.Stopped && len(kept) < len(h.Simulation.Options) {
			a.remarks.Sayf("dropped an option of the stopped run that could name someone; give it to simrun again")
		}
		h.Simulation.Options = kept
	}
	a.walk(reflect.ValueOf(h).Elem())
}

func keepHarmless(options []string) []string {
	return slices.DeleteFunc(slices.Clone(options), func(option string) bool {
		return !harmlessOption.MatchString(option) || optionOfNames.MatchString(option)
	})
}
