package monitor_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/jobtrace/jobtrace/lib/monitor"
)

// request sends what the page would, after change has had its way with it, and returns the status and body.
func request(t *testing.T, server *monitor.Server, path, order string, change func(*http.Request)) string {
	t.Helper()
	base, token, _ := strings.Cut(server.URL(), "#")
	method := http.MethodGet
	if order != "" {
		method = http.MethodPost
	}
	r, _ := http.NewRequest(method, base+path, strings.NewReader(order))
	r.Header.Set("Authorization", "Bearer "+token)
	if change != nil {
		change(r)
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func steer(t *testing.T, server *monitor.Server, order string) {
	t.Helper()
	if got := request(t, server, "steer", order, nil); !strings.HasPrefix(got, "202") {
		t.Fatalf("%s: %s", order, got)
	}
}

func await(t *testing.T, server *monitor.Server, want string) {
	t.Helper()
	eventually(t, want, func() string { return request(t, server, "state", "", nil) })
}

func TestOnlyThePageSteers(t *testing.T) {
	server, result := start(t, nil, smallGrid)
	await(t, server, `"status":"paused"`)
	for name, change := range map[string]func(*http.Request){
		"no token":       func(r *http.Request) { r.Header.Del("Authorization") },
		"a wrong token":  func(r *http.Request) { r.Header.Set("Authorization", "Bearer x") },
		"another origin": func(r *http.Request) { r.Header.Set("Origin", "http://other.test") },
		"cross-site":     func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
		"another name":   func(r *http.Request) { r.Host = "other.test:80" },
	} {
		if got := request(t, server, "steer", `{"site":"east","state":"down"}`, change); !strings.HasPrefix(got, "403") {
			t.Errorf("%s: %s", name, got)
		}
	}
	if got := request(t, server, "state", "", func(r *http.Request) { r.Header.Del("Authorization") }); !strings.HasPrefix(got, "403") {
		t.Errorf("the state needs no token: %s", got)
	}
	for _, order := range []string{`{}`, `[`, `{"pace":-1}`, `{"site":"moon","state":"down"}`, `{"nodes":"e[1-3]","state":"down"}`,
		`{"nodes":" ","state":"down"}`, `{"nodes":"e[1-9999999999]","state":"down"}`, `{"site":"east","state":"off"}`, `{"site":"east"}`} {
		if got := request(t, server, "steer", order, nil); !strings.HasPrefix(got, "400") {
			t.Errorf("%s: %s", order, got)
		}
	}

	// A browser that stalls in mid-request does not hold the run up.
	address, _, _ := strings.Cut(strings.TrimPrefix(server.URL(), "http://"), "/")
	stalled, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = stalled.Close() }()
	_, _ = io.WriteString(stalled, "GET /state HTTP/1.1\r\n")
	steer(t, server, `{"paused":false}`)
	if output := result(); strings.Contains(output, "monitor") {
		t.Errorf("a refused order took effect:\n%s", output)
	}
}

func TestASteeredRunRepeatsExactly(t *testing.T) {
	for lines, target := range map[string]string{smallGrid: `"site":"<b>west</b>"`, smallCluster: `"nodes":"n[1-2]"`} {
		server, result := start(t, nil, lines)
		await(t, server, `"status":"paused"`)
		steer(t, server, `{`+target+`,"state":"down"}`)
		steer(t, server, `{"paused":false}`)
		await(t, server, `"stuck":true`)
		steer(t, server, `{`+target+`,"state":"up"}`)
		steer(t, server, `{"paused":false}`)
		output := result()
		if strings.Count(output, `"reason":"monitor"`) != 2 || !strings.Contains(output, `"time":1001,`+target+`,"state":"down"`) || strings.Contains(output, "PENDING") {
			t.Errorf("the switches are not in the output:\n%s", output)
		}
		if !strings.Contains(output, `"changes":["simrun --monitor: `+strings.Split(target, `"`)[3]+` down at 1970-01-01T00:16:41Z","simrun --monitor: `) {
			t.Errorf("the header does not make it a what-if:\n%s", output)
		}
		if again, err := simulate(t.Context(), monitor.Watch{}, output); err != nil || again != output {
			t.Errorf("steered:\n%s\nrepeated:\n%s%v", output, again, err)
		}
	}
}

func TestTheTraceCannotSwitchOnWhatThePageSwitchedOff(t *testing.T) {
	const outages = `{"type":"site_event","time":1100,"site":"<b>west</b>","state":"down"}
{"type":"site_event","time":1150,"site":"<b>west</b>","state":"up"}
{"type":"node_event","time":1160,"nodes":"e[1-2]","state":"up"}
`
	server, result := start(t, nil, smallGrid+outages)
	await(t, server, `"status":"paused"`)
	steer(t, server, `{"site":"<b>west</b>","state":"down"}`)
	steer(t, server, `{"nodes":"e1","state":"drain"}`)
	steer(t, server, `{"paused":false}`)
	await(t, server, `"stuck":true`)
	await(t, server, `"drained":"e[1-2]"`)
	steer(t, server, `{"paused":false}`)
	output := result()
	if strings.Count(output, `"reason":"SiteDown"`) != 2 || strings.Count(output, `"reason":"monitor"`) != 4 {
		t.Errorf("jobs ran at the site:\n%s", output)
	}
	if again, err := simulate(t.Context(), monitor.Watch{}, output); err != nil || again != output {
		t.Errorf("steered:\n%s\nrepeated:\n%s%v", output, again, err)
	}
}

func TestAPoolHasNoNodesToSwitch(t *testing.T) {
	server, result := start(t, nil, `{"type":"pool","cpus":4}`+"\n"+`{"id":1,"submit":0,"duration":9}`)
	await(t, server, `"status":"paused"`)
	if got := request(t, server, "steer", `{"nodes":"n1","state":"down"}`, nil); !strings.Contains(got, "no nodes to switch") {
		t.Error(got)
	}
	steer(t, server, `{"paused":false}`)
	result()
}

func TestUseFollowsExtraJobsAndResizes(t *testing.T) {
	for want, lines := range map[string]string{
		`"cpus":4,"used_cpus":4,"running":2`: `{"type":"trace","options":["oversubscribe"]}
			{"type":"node","names":"n1","cpus":4,"memory":64000}
			{"id":1,"submit":0,"duration":9000,"time_limit":9000,"tasks":4,"cpu_seconds":900,"peak_memory":100}
			{"id":2,"submit":1,"duration":8000,"time_limit":8000,"tasks":2,"cpu_seconds":16000,"peak_memory":100}`,
		`"cpus":8,"used_cpus":4,"running":1`: `{"type":"node","names":"n[1-2]","cpus":4}
			{"id":1,"submit":0,"duration":9000,"nodes":2,"tasks":8,"resizes":[{"after":100,"nodes":1}]}`,
	} {
		server, result := start(t, nil, lines)
		await(t, server, `"status":"paused"`)
		steer(t, server, `{"paused":false,"pace":1000}`)
		await(t, server, want)
		steer(t, server, `{"pace":0}`)
		result()
	}
}

func TestManyTabsLeaveABrowserConnectionsForOrders(t *testing.T) {
	server, result := start(t, nil, smallGrid)
	await(t, server, `"status":"paused"`)
	base, token, _ := strings.Cut(server.URL(), "#")
	var streams []io.Reader
	for _, tab := range []string{"a", "b", "c", "d"} {
		r, _ := http.NewRequest(http.MethodGet, base+"state?tab="+tab, nil)
		r.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		streams = append(streams, response.Body)
	}
	// A stream would not return while the run is paused.
	if got := request(t, server, "state?tab=e", "", nil); !strings.Contains(got, `"status":"paused"`) {
		t.Errorf("the fifth tab got %s", got)
	}
	steer(t, server, `{"paused":false}`)
	result()
	for _, stream := range streams {
		if all, err := io.ReadAll(stream); err != nil || !strings.Contains(string(all), `"status":"finished"`) {
			t.Errorf("a stream ended with %v:\n%s", err, all)
		}
	}
}
