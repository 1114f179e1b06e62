package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/opt"
)

var (
	settingLine = regexp.MustCompile(`^\s*(\w+)(?:\[[0-9]+\])?\s*=\s*(.*?)\s*$`)
	withUnit    = regexp.MustCompile(`^([0-9]+) (sec|min)$`) // Each key's own unit.
	release     = regexp.MustCompile(`^[0-9]{2}\.[0-9]{2}`)
)

func (c *Cluster) readConfig(content io.Reader, name string) error {
	inPlugins := false // Their own settings follow the controller's.
	err := eachLine(content, name, func(line string) (err error) {
		if moment, found := strings.CutPrefix(strings.TrimSpace(line), "Configuration data as of "); found {
			c.clock, err = c.parseTime("as of", moment)
			return err
		}
		match := settingLine.FindStringSubmatch(line)
		if match == nil {
			inPlugins = inPlugins || strings.Contains(line, "Configuration")
		}
		if match == nil || inPlugins {
			return nil
		}
		return c.setting(match[1], withUnit.ReplaceAllString(match[2], "$1"))
	})
	if err == nil && c.release == "" {
		err = fmt.Errorf("%s: SLURM_VERSION is missing; is the output cut short?", name)
	}
	return err
}

func (c *Cluster) parseTime(key, value string) (opt.Int, error) {
	r := &record{pairs: []pair{{key, value}}, zone: c.Zone}
	moment := r.time(key)
	return moment, r.err
}

func (c *Cluster) setting(key, value string) (err error) {
	switch key {
	case "SLURM_VERSION":
		c.release = value
		if !release.MatchString(value) {
			return fmt.Errorf("SLURM_VERSION: %.40q is not a version", value)
		}
	case "NEXT_JOB_ID":
		c.NextID, _ = parseNumber(value) // Without it, ids go on from the highest in the queue.
	case "BOOT_TIME": // It sets the phase of the controller's timers.
		boot, err := c.parseTime(key, value)
		c.Add(&cluster.Checkpoint{Boot: boot})
		return err
	case "PrivateData":
		c.PrivateData = cluster.SplitWords(value)
	case "AccountingStorageType":
		c.HasAccounting = strings.HasSuffix(value, "slurmdbd")
	case "DefMemPerCPU", "DefMemPerNode", "MaxMemPerCPU", "MaxMemPerNode":
		if value == "0" {
			return nil
		}
	}
	if key == strings.ToUpper(key) { // The controller's state, not a setting.
		return nil
	}
	// Each release prints new keys, and the controller has accepted them all, so none is a mistake to report.
	err = c.assigner.Assign(c.settings(), key, value)
	c.assigner.Unknown = slices.DeleteFunc(c.assigner.Unknown, func(item string) bool { return item == key })
	return err
}

// spellConfig turns the values of /conf, which came with version 0.0.45, into those of slurm.conf.
func (o object) spellConfig() {
	if seconds := o["PreemptExemptTime"]; seconds != "" {
		o["PreemptExemptTime"] = seconds + "s"
	}
	if flags, has := o["PriorityFlags"]; has && !cluster.SplitWords(flags).Has("FAIR_TREE") {
		o["PriorityFlags"] += ",NO_FAIR_TREE"
	}
	if _, has := o["MaxMemPerNode"]; !has { // Its cap per node stands under the other key, and that per CPU is missing.
		o["MaxMemPerNode"], o["MaxMemPerCPU"] = o["MaxMemPerCPU"], ""
	}
	for key, spellings := range map[string]map[string]string{
		"PriorityFlags": {"FAIR_TREE": ""}, "PreemptMode": {"DISABLED": "OFF"}, "OverTimeLimit": {"65535": "UNLIMITED"},
		"JobRequeue": {"YES": "1", "NO": "0"}, "SelectTypeParameters": {"NONE": "", "LINEAR": ""},
	} {
		o[key] = respell(o[key], spellings)
	}
}

func (c *Cluster) addConfigObject(o *object) error {
	o.spellConfig()
	r := o.record()
	c.latestElsewhere = max(c.latestElsewhere, r.number("LastUpdate").Or(0))
	for _, p := range r.pairs {
		if p.value != "" && !strings.Contains(p.key, "/") {
			r.err = cmp.Or(r.err, c.setting(p.key, p.value))
		}
	}
	return r.err
}

func (c *Cluster) readLicenses(content io.Reader, name string) error {
	return eachRecord(content, name, []string{"LicenseName="}, func(text string) error { return c.addLicense(c.parse(text)) })
}

// addLicense adds to the configured licenses, which leave out those kept in the database.
func (c *Cluster) addLicense(r *record) error {
	r.require("LicenseName", "Total")
	license := cluster.Resource{Name: r.text("LicenseName"), Count: r.number("Total").Or(0)}
	licenses, err := cluster.ParseResources(c.settings().Licenses)
	licenses = slices.DeleteFunc(licenses, func(other cluster.Resource) bool { return other.Name == license.Name })
	c.Settings.Licenses = cluster.FormatResources(append(licenses, license))
	return errors.Join(r.err, err)
}

func (c *Cluster) readSwitches(content io.Reader, name string) error {
	return eachRecord(content, name, []string{"SwitchName="}, func(text string) error {
		r, s := c.parse(text), new(cluster.Switch)
		c.assign(s, r, "SwitchName", "Nodes", "Switches")
		c.Switches = slices.DeleteFunc(c.Switches, func(other cluster.Switch) bool { return other.Name == s.Name })
		if s.Switches != "" {
			s.Nodes = "" // For an inner switch scontrol lists all the nodes below it.
		}
		c.Add(s)
		return r.err
	})
}
