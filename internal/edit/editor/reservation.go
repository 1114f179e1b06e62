package editor

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// AddReservation adds the reservation that a list of pairs describes, in the record's names or
// scontrol's: "name=maint start=+2d duration=8h nodes=ALL flags=MAINT". Unless it says when it
// was created, it is known from the start.
func AddReservation(pairs string, zone *time.Location) (Operation, error) {
	var model trace.Reservation
	times, err := readPeriod(pairs, &model, zone)
	switch {
	case err != nil:
	case !times.hasEnd():
		err = errors.New("end or duration is missing")
	case model.Nodes == "" && !model.NodeCount.IsSet() && model.Licenses == "":
		err = errors.New("nodes, node_count or licenses is missing; try nodes=ALL")
	}
	return Operation{apply: func(s *subject) (err error) {
		reservation := model
		if reservation.Start, reservation.End, err = times.resolve(s); err != nil {
			return fmt.Errorf("reservation: %w", err)
		}
		created, err := s.timeOf(times.created, 0)
		reservation.Created = opt.Positive(created)
		reservation.Name = cmp.Or(reservation.Name, fmt.Sprintf("added%d", len(s.Header.Changes)+1))
		s.Header.Change(fmt.Sprintf("add reservation %.200s", pairs))
		err = cmp.Or(err, s.checkNodes(reservation.Nodes))
		s.add(&reservation)
		return err
	}}, err
}
