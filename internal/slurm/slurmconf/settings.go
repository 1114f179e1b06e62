package slurmconf

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

var torusShape = regexp.MustCompile(`^[0-9]+([xX][0-9]+){0,2}$`)

func (a *Assigner) setting(s *cluster.Settings, key, value string) error {
	switch strings.ToLower(key) {
	case "schedulerparameters":
		clearOptions(&s.SchedulerParameters)
		return a.options(&s.SchedulerParameters, value)
	case "preemptparameters":
		return a.options(&s.SchedulerParameters, value)
	case "jobdefaults":
		return a.jobDefaults(s, value)
	case "epilog":
		s.HasEpilog = !noValue.Has(value)
		return nil
	case "licenses":
		if _, err := cluster.ParseResources(value); err != nil {
			return err
		}
	case "enforcepartlimits":
		if enforce, err := parseBool(value); err == nil {
			value = map[bool]string{true: "ANY", false: "NO"}[enforce]
		}
	case "accountingstorageenforce":
		if old, found := map[string]string{"0": "", "1": "associations", "2": "associations,limits"}[value]; found {
			value = old
		}
	case "priorityusageresetperiod":
		if strings.EqualFold(value, "HOURLY") {
			// Slurm logs an error for a period that it does not know, and then never resets.
			note(&a.Unknown, "PriorityUsageResetPeriod="+value)
			value = "NONE"
		}
	case "torus":
		if !noValue.Has(value) && !torusShape.MatchString(value) {
			return fmt.Errorf("%q is not a shape; try 8x8x16", value)
		}
	}
	clearRival(&s.JobDefaults, key, value)
	return a.assign(s, settingFields, otherSettings, key, value)
}

// clearOptions unsets all options but those of preemption, which have a setting of their own.
func clearOptions(options *cluster.SchedulerParameters) {
	for _, f := range optionFields.list {
		if !strings.HasPrefix(f.name, "preempt_") {
			f.of(options).SetZero()
		}
	}
}

func (a *Assigner) options(options *cluster.SchedulerParameters, list string) error {
	if noValue.Has(list) {
		return nil
	}
	for _, item := range cluster.SplitWords(list) {
		name, value, hasValue := strings.Cut(item, "=")
		f, found := findOption(name)
		switch {
		case !hasValue && found && !isFlag(f):
			return fmt.Errorf("%s needs a value", name)
		case !hasValue:
			value = "YES"
		}
		if !found {
			a.passOver(otherOptions, name, value)
		} else if err := f.set(options, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// findOption also knows the names in PreemptParameters, which lack the prefix.
func findOption(name string) (field, bool) {
	if f, found := optionFields.find(name); found {
		return f, true
	}
	return optionFields.find("preempt_" + name)
}

func isFlag(option field) bool {
	_, is := option.of(new(cluster.SchedulerParameters)).Interface().(bool)
	return is
}

func formatOptions(options *cluster.SchedulerParameters) string {
	var items []string
	for _, f := range optionFields.list {
		switch value := f.format(options); {
		case value == "":
		case isFlag(f):
			items = append(items, f.name)
		default:
			items = append(items, f.name+"="+value)
		}
	}
	return strings.Join(items, ",")
}
