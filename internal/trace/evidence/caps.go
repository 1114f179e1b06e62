package evidence

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/group"
)

// Cap is a limit on running jobs that the record suggests: jobs waited while there was room,
// whenever their owner was at the most that it ever used.
type Cap struct {
	// With a User or an Account, the cap is theirs. Otherwise it is on each user of a Partition, or else of a QOS.
	User, Account  string
	Partition, QOS string
	Measure        Measure
	Limit          int64
	Pressed        []*Run // The jobs that it explains.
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
	minUsersAtLimit  = 3
	minPersonalLimit = 2 // Jobs that run one at a time are more likely a chain.
)

// Caps returns the likely caps, those on every user first and then by the waiting that they explain.
// No cap is below what the record shows.
func (h *History) Caps() (caps []Cap) {
	for _, runs := range group.By(h.Runs, func(r *Run) string { return r.QOS }) {
		caps = h.addCap(caps, Cap{QOS: runs[0].QOS}, group.By(runs, userOf))
	}
	if partitions := h.Partitions(); len(partitions) > 1 {
		for _, p := range partitions {
			caps = h.addCap(caps, Cap{Partition: p.Name}, group.By(p.Runs, userOf))
		}
	}
	for _, runs := range group.By(h.Runs, ownerOf) {
		if runs[0].User != "" {
			caps = h.addCap(caps, Cap{User: runs[0].User, Account: runs[0].Account}, [][]*Run{runs})
		}
	}
	for _, runs := range group.By(h.Runs, func(r *Run) string { return r.Account }) {
		if runs[0].Account != "" && len(group.By(runs, userOf)) > 1 {
			caps = h.addCap(caps, Cap{Account: runs[0].Account}, [][]*Run{runs})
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
func (h *History) addCap(caps []Cap, scope Cap, owners [][]*Run) []Cap {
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
		pressedOwners, waited, atLimit := 0, 0, 0
		var atCap []*Run
		for i, runs := range owners {
			own, ownWaited := press(&c, runs, &curves[i])
			if len(own) == 0 {
				continue
			}
			pressedOwners++
			waited += ownWaited
			atCap = append(atCap, own...)
			if curves[i].peak[m] == c.Limit {
				atLimit++
			}
		}
		// A crowded machine seldom has room, but several users do not stop at the very same amount by chance.
		c.Pressed = atCap
		if atLimit < minUsersAtLimit || !h.leavesRoom(&c, owners[0][0]) {
			c.Pressed = slices.DeleteFunc(slices.Clone(atCap), func(r *Run) bool { return !h.hadRoom(r, r.midWait()-passTime, r.midWait()) })
		}
		likely := pressedOwners > 1 || float64(len(atCap)) >= minPressedShare*float64(waited) && peak[Jobs] >= minPersonalLimit
		if likely && len(c.Pressed) >= minPressed && len(c.Pressed) > len(best.Pressed) {
			best = c
		}
	}
	if len(best.Pressed) == 0 {
		return caps
	}
	return append(caps, best)
}

// leavesRoom reports whether a cap is clearly less than the partition of one of its runs, whose size would stop users too.
func (h *History) leavesRoom(c *Cap, r *Run) bool {
	return 4*c.Limit <= 3*h.partitionOf(r).Peak(c.Measure)
}

func (r *Run) midWait() int64 { return r.Ready + r.Wait()/2 }

// press returns those of one owner's waiting jobs that the cap would have kept back, both half way and just before their start.
func press(c *Cap, runs []*Run, use *curve) (atCap []*Run, waited int) {
	for _, r := range runs {
		if r.constrained || r.Wait() <= longWait || r.Size[c.Measure] == 0 {
			continue
		}
		waited++
		over := func(at int64) bool { return use.most(at-passTime, at)[c.Measure]+r.Size[c.Measure] > c.Limit }
		if over(r.midWait()) && over(r.Start-1) {
			atCap = append(atCap, r)
		}
	}
	return atCap, waited
}
