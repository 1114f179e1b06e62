package monitor

import (
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jobtrace/jobtrace/lib/hostlist"
	"github.com/jobtrace/jobtrace/lib/trace"
)

//go:embed page
var files embed.FS

const (
	maxOrders     = 64
	maxOrderBytes = 64 << 10
)

// ServerOptions say where the page is served, and how runs begin.
type ServerOptions struct {
	Port   int     // On the loopback address. 0 is any free one.
	Pace   float64 // Simulated seconds in a real one. 0 is as fast as can be.
	Paused bool
}

// Server serves the page.
type Server struct {
	http     *http.Server
	port     string
	token    string
	audience *audience
	orders   chan order
	// These belong to the goroutine of the run.
	paused bool
	pace   float64
}

// order is what the page asks for: a change of pace, or a switch.
type order struct {
	Paused *bool         `json:"paused"`
	Pace   *float64      `json:"pace"`
	Nodes  string        `json:"nodes"`
	Site   string        `json:"site"`
	State  trace.Service `json:"state"`
}

// Serve starts a server on the loopback address.
func Serve(options ServerOptions) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(options.Port)))
	if err != nil {
		return nil, fmt.Errorf("the monitor cannot be served: %w", err)
	}
	s := &Server{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), token: rand.Text(), audience: newAudience(),
		orders: make(chan order, maxOrders), paused: options.Paused, pace: options.Pace}
	page, _ := fs.Sub(files, "page") // The name is valid.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(page))
	routes.Handle("GET /state", s.withToken(s.audience.serveState))
	routes.Handle("POST /release", s.withToken(s.audience.release))
	routes.Handle("POST /steer", s.withToken(s.takeOrder))
	s.http = &http.Server{Handler: s.guard(http.NewCrossOriginProtection().Handler(routes)),
		ReadTimeout: time.Minute, WriteTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // It ends with Close; a run goes on without its page.
	return s, nil
}

// URL returns the page's address. Whoever has it can steer: the token follows the #, so that no request carries it by accident.
func (s *Server) URL() string { return "http://127.0.0.1:" + s.port + "/#" + s.token }

// Linger gives the open tabs a few seconds to fetch the final status. It returns as soon as they have.
func (s *Server) Linger() { s.audience.linger() }

// Close stops serving.
func (s *Server) Close() error { return s.http.Close() }

// guard turns away a page that has pointed a name of its own at the loopback address.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The port is not checked, because a tunnel may change it.
		if host, _, _ := net.SplitHostPort(r.Host); host != "127.0.0.1" && host != "localhost" && host != "::1" {
			http.Error(w, "open this page by its loopback address", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy",
			"default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'none'; base-uri 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func (s *Server) withToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "open the whole address that simrun printed, with the part after the #", http.StatusForbidden)
			return
		}
		next(w, r)
	}
}

func (s *Server) takeOrder(w http.ResponseWriter, r *http.Request) {
	var o order
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxOrderBytes))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&o)
	if err == nil {
		run, _ := s.audience.latest()
		err = o.check(run)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case s.orders <- o:
		w.WriteHeader(http.StatusAccepted)
	default:
		http.Error(w, "the run is busy; try again", http.StatusServiceUnavailable)
	}
}

func (o *order) check(run *snapshot) error {
	paces, switches := o.Paused != nil || o.Pace != nil, o.Nodes != "" || o.Site != "" || o.State != ""
	switch {
	case run == nil:
		return errors.New("the run has not begun")
	case run.Status.isOver():
		return errors.New("the run is over")
	case paces == switches || switches && (o.Nodes == "") == (o.Site == ""):
		return errors.New("give paused or pace, or else a state with either nodes or a site")
	case o.Pace != nil && *o.Pace < 0:
		return errors.New("the pace cannot be negative")
	case paces:
		return nil
	case o.State != trace.Up && o.State != trace.Drain && o.State != trace.Down:
		return fmt.Errorf("%.40q is not drain, down or up", o.State)
	case o.Site == "":
		return o.checkNodes(run)
	case !run.IsGrid || !slices.ContainsFunc(run.Groups, func(g group) bool { return g.Name == o.Site }):
		return fmt.Errorf("there is no site %.80q", o.Site)
	}
	return nil
}

func (o *order) checkNodes(run *snapshot) error {
	if !run.HasNodes {
		return errors.New("this run takes the machine as one pool of CPUs, so it has no nodes to switch")
	}
	names, err := hostlist.Expand(o.Nodes)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("name some nodes first, as in n[01-04]")
	}
	for _, name := range names {
		if _, known := run.inventory.Number(name); !known {
			return fmt.Errorf("there is no node %.80q", name)
		}
	}
	return nil
}
