package cluster

import "strings"

// NormalQOS is the QOS that Slurm's database starts with. A job has it unless it or its association names another.
const NormalQOS = "normal"

// FindPartition returns the partition of that name, or nil.
func (m *Machine) FindPartition(name string) *Partition {
	for i := range m.Partitions {
		if m.Partitions[i].Name == name {
			return &m.Partitions[i]
		}
	}
	return nil
}

// FindQOS returns the QOS of that name, in any letter case, or nil.
func (m *Machine) FindQOS(name string) *QOS {
	for i := range m.QOS {
		if strings.EqualFold(m.QOS[i].Name, name) {
			return &m.QOS[i]
		}
	}
	return nil
}

// DefaultAccounts returns, by user, the account under which a job runs if it names none.
func (m *Machine) DefaultAccounts() map[string]string {
	defaults := map[string]string{}
	for _, a := range m.Associations {
		if _, known := defaults[a.User]; a.User != "" && (a.Default || !known) {
			defaults[a.User] = a.Account
		}
	}
	return defaults
}
