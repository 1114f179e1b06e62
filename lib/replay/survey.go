package replay

import (
	"cmp"
	"strings"

	"github.com/jobtrace/jobtrace/lib/cluster"
	"github.com/jobtrace/jobtrace/lib/sim"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// anonymous owns the jobs that have no user.
const anonymous = "anonymous"

// survey is what must be known of a timeline before it is played.
type survey struct {
	// The replay runs from the first job, or a warm start's as_of. Earlier events only prepare the machine.
	first, last int64
	jobs        int64
	unfinished  int64 // Jobs that are in the queue at a warm start.
	users       map[string]bool
	groups      map[string]cluster.Words // By user, where its jobs say.
	owners      []owner                  // In order of first appearance.
	qos         map[string]bool
}

type owner struct{ user, account string }

func userOf(job *trace.Job) string { return cmp.Or(job.User, anonymous) }

func surveyOf(header trace.Header, records []trace.Record) survey {
	s := survey{first: sim.Never, users: map[string]bool{}, qos: map[string]bool{}, groups: map[string]cluster.Words{}}
	seen := map[owner]bool{}
	for _, record := range records {
		switch r := record.(type) {
		case *trace.Job:
			s.first, s.last = min(s.first, r.Submit), max(s.last, r.Submit)
			if asOf, warm := header.AsOf.Get(); warm && r.Submit <= asOf && r.End.Or(sim.Never) > asOf {
				s.unfinished++
			}
			o := owner{userOf(r), strings.ToLower(r.Account)}
			if !seen[o] {
				seen[o] = true
				s.owners = append(s.owners, o)
			}
			s.users[o.user] = true
			if r.Groups != "" {
				s.groups[o.user] = cluster.SplitWords(r.Groups)
			}
			for _, qos := range cluster.SplitWords(strings.ToLower(r.QOS)) {
				s.qos[qos] = true
			}
			s.jobs++
		case *trace.JobUpdate:
			s.last, s.qos[strings.ToLower(r.QOS)] = max(s.last, r.Time), true
		case *trace.NodeEvent, *trace.ConfigChange:
			s.last = max(s.last, r.(trace.Event).At())
		case *trace.Reservation:
			for _, user := range cluster.SplitWords(r.Users) {
				s.users[strings.TrimPrefix(user, "-")] = true
			}
		}
	}
	s.first = header.AsOf.Or(min(s.first, s.last))
	delete(s.qos, "")
	return s
}
