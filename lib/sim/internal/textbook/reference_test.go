package textbook_test

import (
	"cmp"
	"slices"
)

// The policies as the literature states them: second by second, with no thought of speed.

type job struct{ submit, run, estimate, cpus int64 }

const unstarted = -1

// referenceEasy returns each job's start. The order, if any, sorts the queue.
func referenceEasy(jobs []job, cpus int64, backfills bool, order func(a, b job) int) []int64 {
	starts := slices.Repeat([]int64{unstarted}, len(jobs))
	for now := int64(0); slices.Contains(starts, unstarted); now++ {
		expectedFree := func(at int64) int64 {
			free := cpus
			for i, j := range jobs {
				if starts[i] != unstarted && starts[i]+j.run > now && starts[i]+j.estimate > at {
					free -= j.cpus
				}
			}
			return free
		}
		var queue []int
		happens := false
		for i, j := range jobs {
			happens = happens || j.submit == now || starts[i] != unstarted && starts[i]+j.run == now
			if starts[i] == unstarted && j.submit <= now {
				queue = append(queue, i)
			}
		}
		if !happens {
			continue
		}
		if order != nil {
			slices.SortStableFunc(queue, func(a, b int) int { return order(jobs[a], jobs[b]) })
		}
		for ; len(queue) > 0 && jobs[queue[0]].cpus <= expectedFree(now); queue = queue[1:] {
			starts[queue[0]] = now
		}
		if len(queue) == 0 || !backfills {
			continue
		}
		needed, shadow := jobs[queue[0]].cpus, now
		for expectedFree(shadow) < needed {
			shadow++
		}
		for _, i := range queue[1:] {
			if j := jobs[i]; j.cpus <= expectedFree(now) && (now+j.estimate <= shadow || j.cpus <= expectedFree(shadow)-needed) {
				starts[i] = now
			}
		}
	}
	return starts
}

func referenceConservative(jobs []job, cpus int64) []int64 {
	var horizon int64
	for _, j := range jobs {
		horizon += j.submit + j.estimate
	}
	free := slices.Repeat([]int64{cpus}, int(horizon)) // By second.
	add := func(from, to, cpus int64) {
		for at := from; at < to; at++ {
			free[at] += cpus
		}
	}
	starts, setAt, moves := slices.Repeat([]int64{unstarted}, len(jobs)), make([]int, len(jobs)), 0
	book := func(i int, now int64) {
		start, j := now, jobs[i]
		for slices.Min(free[start:start+j.estimate]) < j.cpus {
			start++
		}
		add(start, start+j.estimate, -j.cpus)
		if start != starts[i] {
			moves++
			starts[i], setAt[i] = start, moves
		}
	}
	for now := range horizon {
		var ending []int
		for i, j := range jobs {
			if j.submit == now {
				book(i, now)
			} else if starts[i] != unstarted && starts[i]+j.run == now {
				ending = append(ending, i)
			}
		}
		slices.SortFunc(ending, func(a, b int) int { return cmp.Or(cmp.Compare(starts[a], starts[b]), setAt[a]-setAt[b]) })
		for _, ended := range ending {
			add(now, starts[ended]+jobs[ended].estimate, jobs[ended].cpus)
			for i, j := range jobs {
				if starts[i] > now {
					add(starts[i], starts[i]+j.estimate, j.cpus)
					book(i, now)
				}
			}
		}
	}
	return starts
}
