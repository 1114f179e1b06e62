package evidence

import (
	"cmp"
	"fmt"
	"slices"
)

// Cap is a limit on running jobs that the record suggests: jobs waited while there was room,
// whenever their owner was at the most that it ever used.
type Cap struct {
	// With a User or an Account, the cap is theirs. Otherwise it is on each user of a Partition, or else of a QOS.
	User, Account  string
	Partition, QOS string
	Measure        Measure
	Limit          int64
	Pressed        []*Run  // The jobs that waited at the cap while there was room.
	Share          float64 // Of its owners' jobs that waited, those that did so at the cap.
}

// Waiting returns the seconds that the cap would explain.
func (c *Cap) Waiting() (seconds int64) {
	for _, r := range c.Pressed {
		seconds += r.Wait()
	}
	return seconds
}

// IsPersonal reports whether the cap is on one user or account.
func (c *Cap) IsPersonal() bool { return c.User != "" || c.Account != "" }

// Owner says whom the cap is on.
func (c *Cap) Owner() string {
	switch {
	case c.User != "":
		return c.User
	case c.Account != "":
		return "account " + c.Account
	case c.Partition != "":
		return "each user of partition " + c.Partition
	case c.QOS != "":
		return "each user of QOS " + c.QOS
	}
	return "each user"
}

// Amount says what the cap allows, as in "50 jobs".
func (c *Cap) Amount() string { return fmt.Sprint(c.Limit, " ", c.Measure) }

const (
	minPressed       = 5
	minPressedShare  = 0.6
	minPersonalLimit = 2 // Jobs that run one at a time are more likely a chain.
)

// Caps returns the likely caps, those on every user first and then by the waiting that they explain.
// No cap is below what the record shows. Only jobs that counts accepts are taken as signs of one.
func (h *History) Caps(counts func(*Run) bool) (caps []Cap) {
	byUser := func(r *Run) string { return r.User }
	for _, runs := range groupRuns(h.Runs, func(r *Run) string { return r.QOS }) {
		caps = h.addCap(caps, Cap{QOS: runs[0].QOS}, groupRuns(runs, byUser), counts)
	}
	if partitions := h.Partitions(); len(partitions) > 1 {
		for _, p := range partitions {
			caps = h.addCap(caps, Cap{Partition: p.Name}, groupRuns(p.Runs, byUser), counts)
		}
	}
	for _, runs := range groupRuns(h.Runs, func(r *Run) [2]string { return [2]string{r.User, r.Account} }) {
		if runs[0].User != "" {
			caps = h.addCap(caps, Cap{User: runs[0].User, Account: runs[0].Account}, [][]*Run{runs}, counts)
		}
	}
	for _, runs := range groupRuns(h.Runs, func(r *Run) string { return r.Account }) {
		if runs[0].Account != "" && len(groupRuns(runs, byUser)) > 1 {
			caps = h.addCap(caps, Cap{Account: runs[0].Account}, [][]*Run{runs}, counts)
		}
	}
	rank := func(c *Cap) int {
		if c.IsPersonal() {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(caps, func(a, b Cap) int { return cmp.Or(rank(&a)-rank(&b), cmp.Compare(b.Waiting(), a.Waiting())) })
	return caps
}

// addCap adds the cap that best explains the waits of some owners' runs, if one does.
func (h *History) addCap(caps []Cap, scope Cap, owners [][]*Run, counts func(*Run) bool) []Cap {
	curves := make([]curve, len(owners))
	var peak Amounts
	for i, runs := range owners {
		curves[i] = curveOf(runs)
		peak = larger(peak, curves[i].peak)
	}
	var best Cap
	for _, m := range []Measure{Jobs, CPUs, GPUs} {
		c := scope
		c.Measure, c.Limit = m, peak[m]
		pressedOwners, waited, atCap := 0, 0, 0
		for i, runs := range owners {
			own := h.press(&c, runs, &curves[i], counts)
			if own.atCap > 0 {
				pressedOwners++
				waited += own.waited
				atCap += own.atCap
			}
		}
		c.Share = float64(atCap) / float64(max(waited, 1))
		likely := pressedOwners > 1 || c.Share >= minPressedShare && peak[Jobs] >= minPersonalLimit
		if likely && len(c.Pressed) >= minPressed && len(c.Pressed) > len(best.Pressed) {
			best = c
		}
	}
	if len(best.Pressed) == 0 {
		return caps
	}
	return append(caps, best)
}

type pressure struct{ waited, atCap int }

// press counts one owner's waiting jobs that the cap would have kept back, both half way and just before their start.
func (h *History) press(c *Cap, runs []*Run, use *curve, counts func(*Run) bool) (p pressure) {
	for _, r := range runs {
		if r.constrained || r.Wait() <= longWait || r.Size[c.Measure] == 0 || !counts(r) {
			continue
		}
		p.waited++
		over := func(from, to int64) bool { return use.most(from, to)[c.Measure]+r.Size[c.Measure] > c.Limit }
		middle := r.Ready + r.Wait()/2
		if !over(middle-passTime, middle) || !over(r.Start-passTime, r.Start-1) {
			continue
		}
		p.atCap++
		if h.hadRoom(r, middle-passTime, middle) {
			c.Pressed = append(c.Pressed, r)
		}
	}
	return p
}
