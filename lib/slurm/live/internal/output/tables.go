package output

import (
	"io"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

// tableForms are told by columns that they have. The first that fits is taken.
var tableForms = []struct {
	columns []string
	form
}{
	{[]string{"jobid"}, form{subject: History, rank: 1}},
	{[]string{"jobidraw"}, form{subject: History, rank: 1}},
	{[]string{"account", "user", "rawshares"}, form{subject: Shares, rank: 1, read: (*Cluster).readShareTable}},
	{[]string{"account", "user", "qos"}, form{subject: Associations, rank: 1, read: (*Cluster).readAssociationTable}},
	{[]string{"name", "priority"}, form{subject: QOS, rank: 2, read: (*Cluster).readQOSTable}},
}

func tableFormOf(head []byte) (form, error) {
	for _, table := range tableForms {
		if tabular.FindHeader(head, true, "", delimitedWith(table.columns...)) != nil {
			return table.form, nil
		}
	}
	return form{}, ErrUnrecognised
}

// delimitedWith finds the header of a table that was printed with -P, so that no cell is cut short.
func delimitedWith(columns ...string) tabular.Score {
	return func(h *tabular.Header) int {
		if len(h.Names) < 2 || h.IsRuled() || h.Delimiter == " " {
			return 0
		}
		return tabular.Having(columns...)(h)
	}
}

func (c *Cluster) readQOSTable(content io.Reader, name string) error {
	return slurmconf.ReadAccounting(&c.Machine, content, name, c.Remarks)
}

func (c *Cluster) readAssociationTable(content io.Reader, name string) error {
	var table cluster.Machine
	if err := slurmconf.ReadAccounting(&table, content, name, c.Remarks); err != nil {
		return err
	}
	for _, a := range table.Associations {
		*c.association(associationKey{a.Account, a.User, a.Partition}) = a
	}
	return nil
}

// readShareTable reads sshare -P, which draws the tree by indenting.
func (c *Cluster) readShareTable(content io.Reader, name string) error {
	file, err := tabular.Open(content, name, c.Remarks)
	if err != nil {
		return err
	}
	table := file.Table(file.FindHeader(delimitedWith("account", "user", "rawshares"))) // That is how it was recognised.
	table.SlurmNames = true
	var ancestors []string
	return table.Each(func(cells []string) error {
		r, parent := new(record), ""
		for i, cell := range cells {
			r.pairs = append(r.pairs, pair{tabular.Key(table.Names[i]), cell})
		}
		depth := min(table.Indent(table.Column("account")), len(ancestors))
		if r.text("user") == "" {
			ancestors = append(ancestors[:depth], r.text("account"))
			if depth > 0 {
				parent = ancestors[depth-1]
			}
		}
		return c.addShare(associationKey{r.text("account"), r.text("user"), r.text("partition")}, parent, r)
	})
}
