package cluster

import (
	"strconv"
	"strings"
)

// MaxShare returns how many of the partition's jobs may hold one CPU, and whether they share without
// asking to. It is 0 where every job takes whole nodes.
func (p *Partition) MaxShare() (jobs int64, forced bool) {
	const byDefault = 4
	mode, count, _ := strings.Cut(strings.ToUpper(p.OverSubscribe), ":")
	switch mode {
	case "EXCLUSIVE":
		return 0, false
	case "YES", "FORCE":
		jobs, err := strconv.ParseInt(count, 10, 16)
		if err != nil {
			jobs = byDefault
		}
		return max(jobs, 1), mode == "FORCE"
	}
	return 1, false
}
