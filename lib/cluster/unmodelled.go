package cluster

import "github.com/jobtrace/jobtrace/lib/opt"

// Unmodelled names a site's settings that can affect a schedule, and that a simulation cannot follow.
type Unmodelled struct {
	Settings Words `json:"settings"` // Under Slurm's names, without values that could hold a path.
	Extra    opt.Extra
}

// RecordType returns "unmodelled".
func (*Unmodelled) RecordType() string { return "unmodelled" }

// addTo keeps each name once, in one record.
func (u *Unmodelled) addTo(m *Machine) {
	all := Unmodelled{Extra: u.Extra}
	if m.Unmodelled != nil {
		all.Settings = append(all.Settings, m.Unmodelled.Settings...)
	}
	for _, name := range u.Settings {
		if !all.Settings.Has(name) {
			all.Settings = append(all.Settings, name)
		}
	}
	m.Unmodelled = &all
}
