package metrics

import (
	"cmp"
	"slices"

	"github.com/jobtrace/jobtrace/internal/base/tally"
	"github.com/jobtrace/jobtrace/lib/opt"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// Longest says who waits longest. It counts waits from eligibility, since a job that waits for its
// begin time or for another job waits by its owner's choice.
type Longest struct {
	Users []WaitingUser `json:"users,omitempty"` // By their total wait.
	Jobs  []WaitingJob  `json:"jobs,omitempty"`  // The longest wait of each user, for those with the longest.
}

// WaitingUser is the waits of one user's jobs.
type WaitingUser struct {
	User     string    `json:"user"`
	Jobs     int64     `json:"jobs"`
	MeanWait opt.Float `json:"mean_wait"`
	Share    opt.Float `json:"share"` // Of all waiting.
}

// WaitingJob is one job's wait, with what it asked for.
type WaitingJob struct {
	ID        int64   `json:"id"`
	User      string  `json:"user,omitempty"`
	Wait      int64   `json:"wait"`
	CPUs      int64   `json:"cpus"`
	TimeLimit opt.Int `json:"time_limit,omitzero"`
	Partition string  `json:"partition,omitempty"`
	Gres      string  `json:"gres,omitempty"`
	Exclusive bool    `json:"exclusive,omitempty"`
}

// maxLongest is how many users and jobs a Longest lists.
const maxLongest = 5

type longestTally struct {
	users map[string]*userWaits
	last  *userWaits // A user's jobs often follow each other.
}

type userWaits struct {
	jobs, waited int64
	longest      WaitingJob
}

func (t *longestTally) add(job *trace.Job, wait int64) {
	if t.last == nil || t.last.longest.User != job.User {
		t.last = t.waitsOf(job.User)
	}
	t.last.jobs++
	t.last.waited += wait
	if wait > t.last.longest.Wait {
		t.last.longest = WaitingJob{
			ID: job.ID, User: job.User, Wait: wait, CPUs: job.RequestedCPUs(), TimeLimit: job.Limit(),
			Partition: job.Partition, Gres: job.Gres, Exclusive: job.Exclusive,
		}
	}
}

func (t *longestTally) waitsOf(user string) *userWaits {
	if t.users == nil {
		t.users = map[string]*userWaits{}
	}
	waits := t.users[user]
	if waits == nil {
		waits = &userWaits{longest: WaitingJob{User: user}}
		t.users[user] = waits
	}
	return waits
}

func (t *longestTally) result() Longest {
	var total int64
	for _, waits := range t.users {
		total += waits.waited
	}
	var l Longest
	for user, waits := range t.users {
		if waits.waited == 0 {
			continue
		}
		l.Jobs = append(l.Jobs, waits.longest)
		if user != "" {
			l.Users = append(l.Users, WaitingUser{user, waits.jobs, tally.Ratio(waits.waited, waits.jobs), tally.Ratio(waits.waited, total)})
		}
	}
	slices.SortFunc(l.Users, func(a, b WaitingUser) int {
		return cmp.Or(cmp.Compare(b.Share.Or(0), a.Share.Or(0)), cmp.Compare(a.User, b.User))
	})
	slices.SortFunc(l.Jobs, func(a, b WaitingJob) int { return cmp.Or(cmp.Compare(b.Wait, a.Wait), cmp.Compare(a.ID, b.ID)) })
	return Longest{l.Users[:min(len(l.Users), maxLongest)], l.Jobs[:min(len(l.Jobs), maxLongest)]}
}
