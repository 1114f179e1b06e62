package trace

// Preview shows visit what is left of the timeline, and then has Next begin from the same place.
// Visit may change a record. The records wait in a Spool, which is released when they have been read.
func (t *Trace) Preview(visit func(Record) error) error {
	again := new(rereading)
	err := Copy(SinkFunc(func(record Record) error {
		if err := visit(record); err != nil {
			return err
		}
		return again.Write(record)
	}), t)
	if err == nil {
		err = again.Write(&t.End)
	}
	if err != nil {
		again.Close()
		return err
	}
	t.SetTimeline(again)
	t.first, err = t.Next() // As after the head was read.
	return ignoreEOF(err)
}

type rereading struct{ Spool }

func (r *rereading) Next() (Record, error) {
	record, err := r.Spool.Next()
	if _, isEnd := record.(*End); isEnd || err != nil {
		r.Close()
	}
	return record, err
}
