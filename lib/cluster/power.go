package cluster

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/units"
)

// PowerSaving is the settings under which Slurm switches idle nodes off.
type PowerSaving struct {
	SuspendTime    opt.Int `json:"suspend_time" unit:"span" slurm:"SuspendTime"`       // How long a node idles before it is switched off. Absent: for ever.
	SuspendTimeout opt.Int `json:"suspend_timeout" unit:"span" slurm:"SuspendTimeout"` // How long it then cannot be resumed. Default: 30 s.
	ResumeTimeout  opt.Int `json:"resume_timeout" unit:"span" slurm:"ResumeTimeout"`   // The longest that it may take to resume. Default: 60 s.
	// ResumeTime is how long it really takes, which Slurm has no setting for. Default: all of resume_timeout.
	ResumeTime       opt.Int `json:"resume_time" unit:"span" slurm:"ResumeTime"`
	SuspendExcNodes  string  `json:"suspend_exc_nodes" slurm:"SuspendExcNodes"`   // Nodes that stay on. n[1-9]:2 keeps two of those on.
	SuspendExcParts  Words   `json:"suspend_exc_parts" slurm:"SuspendExcParts"`   // Partitions whose nodes stay on.
	SuspendExcStates Words   `json:"suspend_exc_states" slurm:"SuspendExcStates"` // DOWN and DRAIN keep nodes in those states on.
}

// SavesPower reports whether the machine, or one of its partitions, has a finite SuspendTime.
func (m *Machine) SavesPower() bool {
	saves := m.Settings != nil && m.Settings.SuspendTime.Or(units.Unlimited) < units.Unlimited
	for i := range m.Partitions {
		saves = saves || m.Partitions[i].SuspendTime.Or(units.Unlimited) < units.Unlimited
	}
	return saves
}

// ExcludedNodes is one item of SuspendExcNodes.
type ExcludedNodes struct {
	Nodes string  // A host list.
	Count opt.Int // How many of them stay on. Absent: all.
}

func (e ExcludedNodes) String() string {
	if e.Count.IsSet() {
		return e.Nodes + ":" + e.Count.String()
	}
	return e.Nodes
}

var excludedItem = regexp.MustCompile(`(\[[^\]]*\]|[^,\s])+`)

// ParseExcludedNodes reads SuspendExcNodes, such as login1,n[10-20]:4.
func ParseExcludedNodes(text string) (items []ExcludedNodes, err error) {
	for _, item := range excludedItem.FindAllString(text, -1) {
		nodes, digits, counted := strings.Cut(item, ":")
		parsed := ExcludedNodes{Nodes: nodes}
		if counted {
			count, err := strconv.ParseUint(digits, 10, 31)
			if err != nil {
				return nil, fmt.Errorf("%.80q is not a host list with a count, such as n[10-20]:4", item)
			}
			parsed.Count = opt.Of(int64(count))
		}
		items = append(items, parsed)
	}
	return items, nil
}
