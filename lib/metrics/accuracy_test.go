package metrics

import (
	"testing"

	"github.com/jobtrace/jobtrace/lib/trace"
)

func TestAccuracyByHand(t *testing.T) {
	var a *Accuracy
	visitText(t, `{"type":"trace","version":1,"as_of":10,"simulation":{"engine":"native"}}
{"id":1,"submit":0,"start":5,"end":50,"simulated":true,"observed":{"start":5,"end":50}}
{"id":2,"submit":0,"start":1,"end":2}
{"id":3,"submit":0,"start":20,"end":130,"nodelist":"a,b","simulated":true,"observed":{"start":30,"end":130,"nodelist":"b,a"}}
{"id":4,"submit":20,"start":520,"end":620,"nodelist":"a","simulated":true,"observed":{"start":120,"end":220,"nodelist":"b"}}
{"id":5,"submit":20,"held_out":true,"start":80,"end":230,"simulated":true,"observed":{"start":20,"end":220,"state":"FAILED"}}
{"id":6,"submit":20,"state":"REJECTED","simulated":true,"observed":{"start":20,"end":30}}
{"id":7,"submit":20,"start":20,"end":30,"simulated":true}`, func(tr *trace.Trace) (err error) {
		a, err = AccuracyOf(tr, Options{}, 1)
		return err
	})
	checkFigures(t, map[string]figure{
		"compared": {known(a.Jobs), 3}, "pinned": {known(a.Pinned), 2}, "only observed": {known(a.OnlyObserved), 1}, "inserted": {known(a.Unpaired), 1},
		// The errors are -10, 400 and 60.
		"bias": {a.Bias, 150}, "mean error": {a.StartError.Mean, 470.0 / 3}, "within a minute": {a.WithinMinute, 2.0 / 3},
		"same state": {a.SameState, 2.0 / 3}, "same nodes": {a.SameNodes, 0.5},
		// The ranks are 2, 3, 1 and 1, 3, 2.
		"correlation": {a.Correlation, 0.5},
		"misses":      {known(len(a.Misses)), 1}, "largest miss": {known(a.Misses[0].ID), 4},
		"run-time error": {a.RunTimeError, 60.0 / 400}, "in calibration": {a.Calibration.RunTimeError, 10.0 / 200},
		"held out": {a.HeldOut.RunTimeBias, -50.0 / 200},
	})
}
