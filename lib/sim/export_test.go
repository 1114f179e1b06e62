package sim

// SetMostWaiting lets a small trace spill.
func SetMostWaiting(bytes int) (restore func()) {
	usual := maxWaiting
	maxWaiting = bytes
	return func() { maxWaiting = usual }
}
