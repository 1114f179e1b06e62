package site

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

// This file is for requests that leave Slurm a choice: of QOS (from 24.11) and of licenses (from 25.05).

// detailsByQOS resolves a description under each QOS of its list, and returns the result for the QOS of the highest
// priority.
func (s *Site) detailsByQOS(desc JobDesc) (*Details, error) {
	names := cluster.SplitWords(desc.qos)
	if len(names) < 2 {
		d := &Details{JobDesc: desc}
		return d, s.fill(d, desc.qos)
	}
	var choices []*Details
	for _, name := range names {
		d := &Details{JobDesc: desc}
		if err := s.fill(d, name); err != nil || d.Refusal != "" {
			return d, err
		}
		choices = append(choices, d)
	}
	slices.SortStableFunc(choices, func(a, b *Details) int { return cmp.Compare(b.QOS.Priority.Or(0), a.QOS.Priority.Or(0)) })
	for _, d := range choices {
		d.byQOS = choices
	}
	return choices[0], nil
}

// EachQOS yields the job's details under each QOS that it may run in, highest first.
func (d *Details) EachQOS(yield func(*Details) bool) {
	if d.byQOS == nil {
		yield(d)
	}
	for _, choice := range d.byQOS {
		if !yield(choice) {
			return
		}
	}
}

// HasChoiceOfQOS reports whether the job named several.
func (d *Details) HasChoiceOfQOS() bool { return d.byQOS != nil }

// Under returns the job's details under the named QOS, or else under its highest.
func (d *Details) Under(qos string) *Details {
	if d.byQOS == nil {
		return d
	}
	return d.byQOS[max(slices.IndexFunc(d.byQOS, func(choice *Details) bool {
		return strings.EqualFold(choice.QOS.Name, qos)
	}), 0)]
}

// IsBarred reports whether the job pends for ever in every partition and QOS.
func (d *Details) IsBarred() bool {
	for choice := range d.EachQOS {
		if slices.ContainsFunc(choice.Options, func(o Option) bool { return o.Bar == "" }) {
			return false
		}
	}
	return true
}

// setLicenses counts a job's licenses, or each of its alternatives, and reports whether the machine has them.
func (s *Site) setLicenses(d *Details) (exist bool, err error) {
	for list := range strings.SplitSeq(d.Licenses, "|") {
		counts, exist, err := s.CountLicenses(list)
		if err != nil || !exist {
			return false, err
		}
		if counts != nil {
			d.LicenseChoices = append(d.LicenseChoices, counts)
		}
	}
	if d.LicenseChoices != nil {
		d.LicenseCounts = d.LicenseChoices[0]
	}
	return true, nil
}

// CountLicenses reads a list of licenses, and reports whether the machine has that many.
func (s *Site) CountLicenses(list string) (counts []int64, exist bool, err error) {
	wanted, err := cluster.ParseResources(list)
	if err != nil {
		return nil, false, fmt.Errorf("licenses: %w", err)
	}
	have := s.Hardware.Licenses
	for _, license := range wanted {
		i := slices.IndexFunc(have, func(r cluster.Resource) bool { return strings.EqualFold(r.Name, license.Name) })
		if i < 0 || license.Count > have[i].Count {
			s.remarks.Sayf("the machine lacks the licenses %s; it has %s",
				license, remark.List(namesOf(have, cluster.Resource.String)))
			return counts, false, nil
		}
		counts = append(counts, make([]int64, len(have)-len(counts))...)
		counts[i] += license.Count
	}
	return counts, true, nil
}
