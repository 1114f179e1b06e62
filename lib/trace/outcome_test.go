package trace

import (
	"reflect"
	"testing"

	"github.com/jobtrace/jobtrace/internal/base/schema"
)

// TestLastAttemptKeepsEveryField fails for a field that an outcome and an attempt both have, and LastAttempt drops.
func TestLastAttemptKeepsEveryField(t *testing.T) {
	var job Job
	for _, field := range schema.Fields(&job) {
		field.SetExample(&job)
	}
	job.State = Completed
	attempt := reflect.ValueOf(job.LastAttempt(0))
	for field, value := range attempt.Fields() {
		if field.Name != "Extra" && value.IsZero() {
			t.Errorf("LastAttempt leaves out %s", field.Name)
		}
	}
}
