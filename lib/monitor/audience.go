package monitor

import (
	"encoding/json"
	"maps"
	"net/http"
	"sync"
	"time"
)

const (
	heartbeatEvery = time.Second
	// maxStreams is below the six connections that a browser opens to one server, so that the page can still send
	// commands. Further tabs get one snapshot for each request.
	maxStreams = 4
	// lastLook is how long the tabs get to fetch the final status.
	lastLook = 5 * time.Second
	// forgetAfter is how long a tab may be out of touch and still be waited for.
	forgetAfter = 30 * time.Second
)

// audience is the open tabs, and the snapshot that they are shown. Its lock is never held over a
// write, so a slow tab cannot hold the run up.
type audience struct {
	mu      sync.Mutex
	shown   *snapshot     // Nil before the first run.
	changed chan struct{} // Closed when shown is replaced.
	streams int
	awaited map[string]time.Time // The tabs that have not seen the end, and when each was last written to.
}

func newAudience() *audience {
	return &audience{changed: make(chan struct{}), awaited: map[string]time.Time{}}
}

func (a *audience) show(s *snapshot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.changed)
	a.shown, a.changed = s, make(chan struct{})
}

func (a *audience) latest() (*snapshot, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.shown, a.changed
}

// serveState writes the latest snapshot as a line. To a request that names its tab it goes on writing them.
func (a *audience) serveState(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	tab := r.URL.Query().Get("tab")
	streams := 0
	if tab != "" {
		streams = a.countStream(+1)
		defer a.countStream(-1)
	}
	control := http.NewResponseController(w)
	var written *snapshot
	for {
		shown, changed := a.latest()
		isOver := shown != nil && shown.Status.isOver()
		if tab != "" && !isOver {
			a.await(tab)
		}
		line := []byte{}
		if shown != written {
			line, _ = json.Marshal(shown) // It holds nothing that JSON cannot.
			written = shown
		}
		_ = control.SetWriteDeadline(time.Now().Add(forgetAfter)) // Failing that, the write fails.
		if _, err := w.Write(append(line, '\n')); err != nil || control.Flush() != nil {
			return
		}
		// A browser drops what it has not read of a stream that breaks off, so the last one must end properly.
		if isOver || tab == "" || streams > maxStreams {
			return
		}
		select {
		case <-changed:
		case <-time.After(heartbeatEvery):
		case <-r.Context().Done():
			return
		}
	}
}

func (a *audience) countStream(sign int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.streams += sign
	return a.streams
}

func (a *audience) await(tab string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.awaited[tab] = time.Now()
}

// release hears from a tab that has seen the end, or is closing.
func (a *audience) release(_ http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.awaited, r.URL.Query().Get("tab"))
}

func (a *audience) awaitsAny() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.awaited, func(_ string, at time.Time) bool { return time.Since(at) > forgetAfter })
	return len(a.awaited) > 0
}

// linger waits until every tab has seen the end, or for lastLook.
func (a *audience) linger() {
	deadline := time.Now().Add(lastLook)
	for a.awaitsAny() && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.awaited)
}
