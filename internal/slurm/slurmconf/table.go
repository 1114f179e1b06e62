package slurmconf

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/internal/base/tabular"
	"github.com/jobtrace/jobtrace/lib/cluster"
)

var (
	headerText    = regexp.MustCompile(`^[A-Za-z"|,;\s]+$`)
	looksNumeric  = regexp.MustCompile(`^\d[\d., '\x{a0}\x{202f}]*([eE]\+\d+)?$`)
	namingColumns = cluster.Words{
		"Name", "Account", "User", "Cluster", "Partition", "ParName", "ParentName", "QOS", "DefQOS", "Preempt",
	}
)

// tableKind tells a table from its header, whose columns may come in any order. Below is the line after it.
func tableKind(line, below string) fileKind {
	if !headerText.MatchString(line) {
		return otherFile
	}
	header := tabular.HeaderOf(line, below, "", scoreHeader)
	switch {
	case header == nil:
		return otherFile
	case header.Column("account") >= 0 && header.Column("user") >= 0:
		return associationTable
	}
	return qosTable
}

func scoreHeader(h *tabular.Header) int {
	if h.Delimiter == " " || len(h.Names) < 2 { // Sacctmgr rules its columns or delimits them, so this is a sentence.
		return 0
	}
	return max(tabular.Having("account", "user")(h), tabular.Having("name")(h))
}

// readTable reads what sacctmgr show qos or show associations printed, with -P, -p or aligned.
func (l *loader) readTable(lines []line) error {
	file := &tabular.File{Reader: bufio.NewReaderSize(textOf(lines), tabular.HeadSize), Name: lines[0].file, Remarks: l.remarks}
	header := file.FindHeader(scoreHeader)
	if header == nil {
		return fmt.Errorf("%s: the table's header must be among its first %d lines", file.Name, tabular.MaxTitleLines)
	}
	table := file.Table(header)
	table.SlurmNames = true
	dumped := &cluster.Machine{QOS: l.machine.QOS}
	add := func(pairs []pair) error { return l.addQOSRow(pairs, dumped) }
	if header.Column("account") >= 0 && header.Column("user") >= 0 {
		add = (&associationRows{loader: l, table: table}).add
	} else {
		l.machine.QOS = nil
	}
	return table.Each(func(cells []string) error {
		pairs, err := rowPairs(header, cells)
		if err != nil || strings.HasPrefix(cells[0], "#") {
			return err
		}
		return add(pairs)
	})
}

// textOf puts lines together again, each under its own number.
func textOf(lines []line) io.Reader {
	var text strings.Builder
	var last int64
	for _, l := range lines {
		text.WriteString(strings.Repeat("\n", int(l.number-last-1)) + l.text + "\n")
		last = l.number
	}
	return strings.NewReader(text.String())
}

func rowPairs(header *tabular.Header, cells []string) (pairs []pair, err error) {
	for i, name := range header.Names {
		key, cell := strings.ReplaceAll(name, " ", ""), cells[i]
		switch {
		case key == "" || cell == "":
			continue
		case header.IsRuled() && strings.HasSuffix(cell, "+"):
			return nil, fmt.Errorf("sacctmgr cut %q short to fit its column; run it with -P", cell)
		case looksNumeric.MatchString(cell) && !namingColumns.Has(key):
			number, err := header.Numbers().Parse(cell)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", key, err)
			}
			cell = strconv.FormatFloat(number, 'f', -1, 64)
		}
		pairs = append(pairs, pair{key: key, value: cell})
	}
	return pairs, nil
}

// addQOSRow keeps from a dump the limits that sacctmgr shows only on request.
func (l *loader) addQOSRow(pairs []pair, dumped *cluster.Machine) error {
	var qos cluster.QOS
	if err := l.assignAll(&qos, pairs); err != nil {
		return err
	}
	if qos.Name == "" || l.machine.FindQOS(qos.Name) != nil {
		return fmt.Errorf("the QOS name %q is empty or repeated", qos.Name)
	}
	if earlier := dumped.FindQOS(qos.Name); earlier != nil {
		qos.LimitFactor = cmp.Or(qos.LimitFactor, earlier.LimitFactor)
		qos.GrpJobsAccrue = cmp.Or(qos.GrpJobsAccrue, earlier.GrpJobsAccrue)
		qos.MaxJobsAccruePerUser = cmp.Or(qos.MaxJobsAccruePerUser, earlier.MaxJobsAccruePerUser)
		qos.MaxJobsAccruePerAccount = cmp.Or(qos.MaxJobsAccruePerAccount, earlier.MaxJobsAccruePerAccount)
		qos.MinPrioThreshold = cmp.Or(qos.MinPrioThreshold, earlier.MinPrioThreshold)
	}
	l.machine.QOS = append(l.machine.QOS, qos)
	return nil
}

// associationRows finds parents from a column of them, or else from the indentation of `tree`.
type associationRows struct {
	*loader
	table     *tabular.Table
	cluster   string
	ancestors []string
	margin    int // The indentation of the root.
	hasUser   map[string]bool
}

func (t *associationRows) add(pairs []pair) error {
	var association cluster.Association
	for _, p := range pairs {
		value := p.value
		switch strings.ToLower(p.key) {
		case "account":
			association.Account = value
			indent := t.table.Indent(t.table.Column("account"))
			if t.ancestors == nil && value == cluster.RootAccount {
				t.margin = indent
			}
			if !t.table.IsRuled() || t.margin == 0 { // A column that is aligned to the right shows no tree.
				t.placeInTree(&association, max(indent-t.margin, 0), pairs)
			}
		case "user":
			association.User = value
		case "cluster":
			t.cluster = cmp.Or(t.cluster, value)
			if !strings.EqualFold(t.cluster, value) {
				return fmt.Errorf("the table holds the clusters %s and %s; give sacctmgr cluster=NAME", t.cluster, value)
			}
		default:
			if p.is("ParName") || p.is("ParentName") {
				p.key = "Parent"
			}
			if err := t.assignPair(&association, p); err != nil {
				return err
			}
		}
	}
	if user := association.User; user != "" {
		if t.hasUser == nil {
			t.hasUser = map[string]bool{}
		}
		association.Parent, association.Default, t.hasUser[user] = "", !t.hasUser[user], true
	}
	t.machine.Associations = append(t.machine.Associations, association)
	return nil
}

func (t *associationRows) placeInTree(account *cluster.Association, depth int, pairs []pair) {
	if slices.ContainsFunc(pairs, func(p pair) bool { return p.is("User") }) || depth > len(t.ancestors) {
		return
	}
	if depth > 1 {
		account.Parent = t.ancestors[depth-1]
	}
	t.ancestors = append(t.ancestors[:depth], account.Account)
}
