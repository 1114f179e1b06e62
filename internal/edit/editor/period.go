package editor

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/query"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/trace"
	"github.com/jobtrace/jobtrace/lib/units"
)

// scontrolNames are scontrol's names for the fields of a reservation or an outage.
var scontrolNames = map[string]string{
	"reservationname": "name", "reservation": "name", "starttime": "start", "endtime": "end", "nodecnt": "node_count",
	"partitionname": "partition", "user": "users", "account": "accounts", "nodename": "nodes",
}

// period is the times of a reservation or an outage.
type period struct {
	start, end, created units.Moment
	duration            int64
}

// readPeriod puts the pairs that are not times into the record.
func readPeriod(list string, record trace.Record, zone *time.Location) (p period, err error) {
	pairs, err := Pairs(list)
	moments := map[string]*units.Moment{"start": &p.start, "end": &p.end, "created": &p.created}
	for i := 0; err == nil && i < len(pairs); i++ {
		name, value, _ := strings.Cut(pairs[i], "=")
		if lower := strings.ToLower(name); scontrolNames[lower] != "" {
			name = scontrolNames[lower]
		} else if !trace.IsUserField(name) {
			name = lower
		}
		switch {
		case moments[name] != nil:
			*moments[name], err = units.ParseMoment(value, time.Now().In(zone))
		case name == "duration":
			p.duration, err = units.ParseLimit(value)
		default:
			var change Change
			change, err = Set(query.Scope{Record: record, Zone: zone}, name+"="+value)
			if err == nil {
				_, err = change.apply(record, nil)
			}
		}
	}
	switch {
	case err != nil:
		return p, err
	case !p.start.IsSet():
		return p, errors.New("start is missing; try start=2025-03-01T08:00 or start=+2d")
	case p.end.IsSet() && p.duration > 0:
		return p, errors.New("give end or duration, not both")
	}
	return p, nil
}

func (p period) hasEnd() bool { return p.end.IsSet() || p.duration > 0 }

func (p period) resolve(s *subject) (start, end int64, err error) {
	if start, err = s.timeOf(p.start, 0); err != nil {
		return 0, 0, err
	}
	end, err = s.timeOf(p.end, start+p.duration)
	if err == nil && p.hasEnd() && end <= start {
		err = fmt.Errorf("the end, %d, is not after the start, %d", end, start)
	}
	return start, end, err
}

// checkNodes makes sure that the machine, if the trace has one, has the nodes.
func (s *subject) checkNodes(list string) error {
	if err := s.gatherMachine(); err != nil || list == "" {
		return err
	}
	inventory, err := s.Machine.Inventory()
	if err != nil || len(inventory.Hosts) == 0 {
		return err
	}
	_, unknown, err := inventory.Find(list)
	if len(unknown) > 0 {
		all, _, _ := inventory.Find(cluster.AllNodes)
		return fmt.Errorf("the trace's machine has no node %s; it has %.200s", remark.List(unknown), inventory.Names(all))
	}
	return err
}
