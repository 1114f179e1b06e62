// Package slurmconf reads a site's Slurm configuration into a machine, changes it one
// assignment at a time, and writes it back.
//
// It reads slurm.conf with the files that it includes, gres.conf, topology.conf, the output
// of sacctmgr dump, sacctmgr's tables of QOS and associations, and scripts of sacctmgr commands.
// What the files do not set is left unset, because defaults depend on the version of Slurm.
package slurmconf

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/remark"
)

type loader struct {
	Assigner
	machine *cluster.Machine
	remarks *remark.Log
}

// Load reads a slurm.conf with the gres.conf and topology.conf beside it, a file from sacctmgr,
// or a folder of any of these.
func Load(path string, remarks *remark.Log) (*cluster.Machine, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	l := &loader{machine: new(cluster.Machine), remarks: remarks}
	if info.IsDir() {
		err = l.readFolder(path)
	} else {
		err = l.readAny(path)
	}
	if err != nil {
		return nil, err
	}
	if len(l.machine.Parts()) == 0 {
		return nil, fmt.Errorf("%s holds no Slurm configuration: expected a slurm.conf, a sacctmgr dump, table or script", path)
	}
	l.Report(remarks)
	l.Keep(l.machine)
	return l.machine, nil
}

// ReadAccounting adds to m the QOS and associations in a dump, table or script of sacctmgr.
// Messages call the input by name.
func ReadAccounting(m *cluster.Machine, r io.Reader, name string, remarks *remark.Log) error {
	lines, err := readLines(r, name)
	if err != nil {
		return err
	}
	l := &loader{machine: m, remarks: remarks}
	defer l.Report(remarks)
	defer l.Keep(m)
	return l.readAccounting(name, lines)
}

func (l *loader) readAny(path string) error {
	lines, err := readFile(path)
	if err != nil {
		return err
	}
	if len(statements(lines)) == 0 {
		return fmt.Errorf("%s holds no Slurm configuration: it is empty, or all comments", path)
	}
	switch recognise(lines) {
	case topologyFile:
		return l.readTopology(path)
	case gresFile:
		return fmt.Errorf("%s is a gres.conf; give the slurm.conf beside it, or their folder", path)
	case dumpFile, scriptFile, qosTable, associationTable:
		return l.readAccounting(path, lines)
	}
	if err := l.readSlurmConf(path, lines); err != nil {
		return err
	}
	return l.readCompanions(path)
}

func (l *loader) readCompanions(slurmConf string) error {
	m := l.machine
	switch {
	case len(m.Nodes) == 0 && m.Settings != nil:
		l.remarks.Sayf("%s defines no nodes, so it is taken as a fragment that changes only what it sets", slurmConf)
		return nil
	case len(m.Nodes) == 0:
		return nil
	case m.Settings == nil:
		l.remarks.Sayf("%s has no cluster-wide settings, so it is taken as a fragment that gives only nodes and partitions",
			slurmConf)
	}
	if path := filepath.Join(filepath.Dir(slurmConf), "gres.conf"); isFile(path) {
		if err := l.readGres(path); err != nil {
			return err
		}
	}
	if isFile(filepath.Join(filepath.Dir(slurmConf), "topology.yaml")) {
		note(&l.NotModelled, "topology.yaml")
	}
	if path := filepath.Join(filepath.Dir(slurmConf), "topology.conf"); isFile(path) {
		if err := l.readTopology(path); err != nil {
			return err
		}
	}
	if m.Settings != nil && m.Settings.TopologyPlugin == "topology/tree" && len(m.Switches) == 0 {
		l.remarks.Sayf("%s asks for topology/tree, but there is no topology.conf with switches beside it", slurmConf)
	}
	return nil
}

func (l *loader) readAccounting(name string, lines []line) error {
	switch recognise(lines) {
	case dumpFile:
		return l.readDump(lines)
	case scriptFile:
		return l.runScript(lines)
	case qosTable, associationTable:
		return l.readTable(lines)
	}
	return fmt.Errorf("%s is not the output of `sacctmgr dump` or `sacctmgr -P show qos`, nor a sacctmgr script", name)
}

type fileKind int

const (
	otherFile fileKind = iota
	slurmConfFile
	gresFile
	topologyFile
	dumpFile
	scriptFile
	qosTable
	associationTable
)

var signatures = []struct {
	kind fileKind
	line *regexp.Regexp
}{
	{dumpFile, regexp.MustCompile(`(?i)^(Cluster|Parent|Account|User|QOS)\s+-\s`)},
	{scriptFile, regexp.MustCompile(`(?i)^(sudo\s+)?(\S*sacctmgr\s+)?(-\S+\s+)*(add|create|modify|update|remove|delete)\s+(qos|account|user|cluster)`)},
	{topologyFile, regexp.MustCompile(`(?i)^(SwitchName|BlockName)\s*=`)},
	{gresFile, regexp.MustCompile(`(?i)^(NodeName=\S+\s+)?(Name|AutoDetect)\s*=`)},
	{slurmConfFile, regexp.MustCompile(`(?i)^(ClusterName|NodeName|PartitionName|Scheduler\w+|Select\w+|Priority\w+|Preempt\w+)\s*=`)},
}

// recognise tells a file's kind from the first line that shows it.
func recognise(lines []line) fileKind {
	const longest = 2000
	for i, l := range lines {
		text := l.text[:min(len(l.text), longest)]
		for _, signature := range signatures {
			if signature.line.MatchString(strings.TrimSpace(text)) {
				return signature.kind
			}
		}
		if kind := tableKind(text, lines[min(i+1, len(lines)-1)].text); kind != otherFile {
			return kind
		}
	}
	return otherFile
}
