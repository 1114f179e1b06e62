package replay

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/jobtrace/jobtrace/internal/slurm/slurmconf"
	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/replay/lab"
	"github.com/jobtrace/jobtrace/lib/trace"
)

func (p *player) playEvents() error {
	events := p.events
	p.events = nil
	for _, event := range events {
		if err := p.play(event); err != nil {
			return err
		}
		p.played(event)
	}
	return nil
}

func (p *player) play(event trace.Event) error {
	if change, reconfigures := event.(*trace.ConfigChange); reconfigures {
		return p.reconfigure(change)
	}
	if p.flat {
		p.Remarks.Count(1, "event", "ignored, because a flat machine has no nodes")
		return nil
	}
	if reservation, reserves := event.(*trace.Reservation); reserves {
		return p.reserve(reservation)
	}
	nodes := event.(*trace.NodeEvent)
	nodes.Time = p.now()
	return p.changeNodes(nodes)
}

// refusal returns what Slurm said, if err is its refusal of a request and not a failure to answer.
func refusal(err error) (said string, refused bool) {
	failure, ran := errors.AsType[*lab.Failure](err)
	if !ran || strings.Contains(failure.Said, "timed out") || strings.Contains(failure.Said, "Unable to contact") {
		return "", false
	}
	return failure.Said, true
}

func (p *player) changeNodes(event *trace.NodeEvent) error {
	args := []string{
		"scontrol", "update", "NodeName=" + event.Nodes,
		"State=" + string(event.State), "Reason=" + cmp.Or(event.Reason, "unknown"),
	}
	if event.State == trace.Up {
		args = append(args[:3], "State=resume")
	}
	err := p.admin(args...)
	said, refused := refusal(err)
	if !refused {
		return err
	}
	// Slurm goes on to the other nodes when one is in service already.
	if !strings.Contains(said, "Invalid node state") {
		p.Remarks.Count(1, "node event", "refused by Slurm: "+said)
	}
	return nil
}

func (p *player) reserve(r *trace.Reservation) error {
	if r.End <= p.now() {
		return nil
	}
	// A reservation that was changed comes as one record for each of its periods.
	if earlier := p.reservations[r.Name]; earlier != nil && earlier.End > p.now() && earlier.End <= r.Start {
		p.later(earlier.End, func() error { return p.reserve(r) })
		return nil
	}
	known := p.reservations[r.Name] != nil
	p.reservations[r.Name] = r
	if known {
		if err := p.admin(p.reservationArgs("update", r)...); err == nil {
			return nil
		}
	}
	err := p.admin(p.reservationArgs("create", r)...)
	if _, refused := refusal(err); refused {
		// The reservation really existed, so it is made even if this replay has put jobs on its nodes.
		insistent := *r
		insistent.Flags = strings.Join(append(cluster.SplitWords(r.Flags), "IGNORE_JOBS", "OVERLAP"), ",")
		err = p.admin(p.reservationArgs("create", &insistent)...)
		if err == nil {
			p.Remarks.Count(1, "reservation", "made with IGNORE_JOBS and OVERLAP, because the nodes were taken")
		}
	}
	if said, refused := refusal(err); refused {
		return fmt.Errorf("reservation %s: Slurm refuses it: %s", r.Name, said)
	}
	return err
}

func (p *player) reservationArgs(verb string, r *trace.Reservation) []string {
	args := []string{"scontrol", verb, "ReservationName=" + r.Name, "EndTime=" + p.stamp(r.End)}
	if r.Start > p.now() {
		args = append(args, "StartTime="+p.stamp(r.Start))
	} else if verb == "create" {
		args = append(args, "StartTime=now")
	}
	return append(args, slurmconf.ReservationPairs(r)...)
}

func countHosts(list string) int64 {
	names, _ := hostlist.Expand(list) // Slurm will refuse a bad list.
	return int64(len(names))
}
