package editor

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jobtrace/jobtrace/lib/trace"
)

// AddOutage takes nodes out of service, as a list of pairs describes: "nodes=n[01-04] start=+2d
// duration=8h state=drain reason=fan". The state is down unless given, and without an end the nodes never return.
func AddOutage(pairs string, zone *time.Location) (Operation, error) {
	model := trace.NodeEvent{State: trace.Down}
	times, err := readPeriod(pairs, &model, zone)
	model.State = trace.Service(strings.ToLower(string(model.State)))
	switch {
	case err != nil:
	case model.Nodes == "":
		err = errors.New("nodes is missing")
	case model.State != trace.Down && model.State != trace.Drain:
		err = fmt.Errorf("state: %.80q is not down or drain", model.State)
	case times.created.IsSet():
		err = errors.New("an outage comes unannounced; for planned work add a reservation with flags=MAINT")
	}
	return Operation{apply: func(s *subject) error {
		start, end, err := times.resolve(s)
		if err != nil {
			return fmt.Errorf("outage: %w", err)
		}
		if err := s.checkNodes(model.Nodes); err != nil {
			return err
		}
		leaving := model
		leaving.Time = start
		s.add(&leaving)
		if times.hasEnd() {
			s.add(&trace.NodeEvent{Time: end, Nodes: model.Nodes, State: trace.Up})
		}
		s.Header.Change(fmt.Sprintf("add outage %.200s", pairs))
		return nil
	}}, err
}
