package trace

// Tap is a sink that shows each record to a function and passes it on. Unlike a sink of one's own,
// it lets a [Spool] give a [Writer] its jobs without encoding them again.
type Tap struct {
	Next Sink
	See  func(Record) // It must not change the record.
	// WantsJobs reports whether See needs the jobs that come next. Without it they may be passed on unseen.
	WantsJobs func() bool
}

// Write shows the record and passes it on.
func (t *Tap) Write(record Record) error {
	t.See(record)
	return t.Next.Write(record)
}
