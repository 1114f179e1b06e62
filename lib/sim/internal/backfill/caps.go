package backfill

import "slices"

// The scheduler parameters that can end a pass, or have it leave a job without a try or a plan.
const (
	capJobTest       = "bf_max_job_test"
	capJobStart      = "bf_max_job_start"
	capNodeSpaceSize = "bf_node_space_size"
	capWindow        = "bf_window"
	capArrayPlans    = "bf_max_job_array_resv"
	capPartPlans     = "bf_job_part_count_reserve"
	capUserPart      = "bf_max_job_user_part"
	capPart          = "bf_max_job_part"
	capUser          = "bf_max_job_user"
	capAssoc         = "bf_max_job_assoc"
)

var exitCaps = map[Exit]string{MaxJobTest: capJobTest, MaxJobStart: capJobStart, NodeSpaceSize: capNodeSpaceSize}

// RunCounted is Run over every job, and returns the caps that the pass hit. A fast pass otherwise stops too early to know.
func (s *Scheduler) RunCounted() (caps []string) {
	s.caps = &caps
	s.Run()
	if name, capped := exitCaps[s.exit]; capped {
		s.noteCap(name)
	}
	s.caps = nil
	return caps
}

func (s *Scheduler) noteCap(name string) {
	if s.caps != nil && !slices.Contains(*s.caps, name) {
		*s.caps = append(*s.caps, name)
	}
}
