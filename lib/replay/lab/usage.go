package lab

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
)

// stateVersions are the numbers by which each release marks its state files.
var stateVersions = map[string]uint16{
	"20.11": 36, "21.08": 37, "22.05": 38, "23.02": 39, "23.11": 40,
	"24.05": 41, "24.11": 42, "25.05": 43, "25.11": 44, "26.05": 45,
}

// used is an association's decayed usage, in seconds.
type used struct {
	billing, wall float64
	tres          map[string]float64
}

// restoreUsage gives the associations their earlier usage. No command can set it,
// so it is written as the state file that slurmctld would have saved.
func (l *Lab) restoreUsage(ctx context.Context, s *setup) error {
	if len(s.machine.Usage) == 0 {
		return nil
	}
	version, known := stateVersions[l.version[:5]]
	if !known {
		l.options.Remarks.Sayf("earlier usage cannot be given to Slurm %s, so fair-share starts from nothing", l.version)
		return nil
	}
	associations, err := l.idsOf(ctx, "assoc", "Account,User,Partition")
	if err != nil {
		return err
	}
	tres, err := l.idsOf(ctx, "tres", "Type,Name")
	if err != nil {
		return err
	}
	now := cmp.Or(l.options.Start, time.Now().Unix())
	totals := map[int]*used{}
	for _, usage := range s.machine.Usage {
		owner := strings.ToLower(usage.Account + "|" + usage.User + "|")
		id := cmp.Or(associations[owner+strings.ToLower(usage.Partition)], associations[owner])
		if id == 0 {
			l.options.Remarks.Count(1, "usage record", "left out, for lack of an association")
			continue
		}
		totals[id] = cmp.Or(totals[id], &used{tres: map[string]float64{}})
		totals[id].add(usage, s.machine, now)
	}
	return l.box.WriteFile(stateFolder+"/assoc_usage", packUsage(version, now, totals, tres), 0o600)
}

// idsOf returns the ids of sacctmgr's records by some of their columns, joined with |.
func (l *Lab) idsOf(ctx context.Context, entity, columns string) (map[string]int, error) {
	table, err := l.Output(ctx,
		Command{Args: []string{"sacctmgr", "-nP", "show", entity, "format=ID," + columns}, RealClock: true})
	ids := map[string]int{}
	for row := range strings.Lines(table) {
		id, key, _ := strings.Cut(strings.TrimSpace(row), "|")
		ids[strings.ToLower(key)], _ = strconv.Atoi(id)
	}
	return ids, err
}

func (u *used) add(usage cluster.Usage, m *cluster.Machine, now int64) {
	left := leftAfterDecay(usage, m.Settings.Effective("").PriorityDecayHalfLife.Or(0), now)
	u.billing += left * billingOf(usage, m)
	u.wall += left * float64(usage.WallSeconds)
	for name, seconds := range usage.TRESSeconds {
		u.tres[name] += left * float64(seconds)
	}
}

// leftAfterDecay returns the share that still counts of a use that was spread evenly over its period.
func leftAfterDecay(usage cluster.Usage, halfLife, now int64) float64 {
	if halfLife <= 0 {
		return 1
	}
	rate := math.Ln2 / float64(halfLife)
	left := math.Exp(-rate * float64(max(0, now-usage.End)))
	if span := rate * float64(usage.End-usage.Start); span > 0 {
		left *= -math.Expm1(-span) / span
	}
	return left
}

func billingOf(usage cluster.Usage, m *cluster.Machine) float64 {
	cpu, counted := usage.TRESSeconds["cpu"]
	if !counted {
		return float64(usage.TRESSeconds["billing"])
	}
	billing := float64(cpu)
	for _, partition := range m.Partitions {
		if partition.Name == usage.Partition {
			billing = partition.BillingWeights.Bill(usage.TRESSeconds, m.Settings.PriorityFlags)
		}
	}
	for _, qos := range m.QOS {
		if qos.Name == usage.QOS {
			billing *= qos.UsageFactor.Or(1)
		}
	}
	return billing
}

func packUsage(version uint16, now int64, totals map[int]*used, tresIDs map[string]int) []byte {
	order := binary.BigEndian
	text := func(file []byte, s string) []byte {
		return append(append(order.AppendUint32(file, uint32(len(s)+1)), s...), 0)
	}
	file := order.AppendUint64(order.AppendUint16(nil, version<<8), uint64(now))
	for _, id := range slices.Sorted(maps.Keys(totals)) {
		var amounts []string
		for name, seconds := range totals[id].tres {
			kind, model, _ := strings.Cut(name, "/")
			if tres := tresIDs[kind+"|"+model]; tres != 0 {
				amounts = append(amounts, fmt.Sprintf("%d=%.0f", tres, seconds))
			}
		}
		file = text(order.AppendUint32(file, uint32(id)), fmt.Sprintf("%f", totals[id].billing))
		file = order.AppendUint32(text(file, strings.Join(amounts, ",")), uint32(min(totals[id].wall, math.MaxUint32)))
	}
	return file
}
