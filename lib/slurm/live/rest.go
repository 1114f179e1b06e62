package live

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jobtrace/jobtrace/internal/slurm/client"
	"github.com/jobtrace/jobtrace/lib/slurm/live/internal/output"
	"github.com/jobtrace/jobtrace/lib/trace"
)

// The versions of slurmrestd's interface, v0.0.N, from Slurm 21.08 to 26.05.
const (
	oldestAPI    = 37
	usersAPI     = 39 // The first whose accounting can be asked for some users.
	sharesAPI    = 40
	sharingAPI   = 44 // The last whose jobs show whether they are exclusive.
	configAPI    = 45
	newestAPI    = 45
	licensesAPI  = 38
	tokenHeader  = "X-SLURM-USER-TOKEN"
	userHeader   = "X-SLURM-USER-NAME"
	tokenRemoved = "(the token)"
)

// REST reads the cluster through slurmrestd.
type REST struct {
	base    string
	token   string
	user    string // Up to 22.05 a token must come with its user's name.
	timeout time.Duration
	client  *http.Client
	api     int // Zero until it is known.
}

var apiInPath = regexp.MustCompile(`/slurm/v0\.0\.([0-9]{2})/?$`)

// NewREST returns the source for http://host:6820, https://host/prefix or unix:///path/to/socket.
// An address that ends in /slurm/v0.0.N fixes the version; otherwise the newest on offer is used.
func NewREST(address, token string, timeout time.Duration) (*REST, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.User != nil || parsed.RawQuery != "" {
		return nil, errors.New("the address must be like http://host:6820, with no user, password or query")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	r := &REST{token: token, user: userIn(token), timeout: timeout, client: &http.Client{
		Transport: transport,
		// A redirect would carry the token to a host that the user never named.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	switch {
	case parsed.Scheme == "unix":
		r.base, transport.Proxy = "http://slurmrestd", nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", parsed.Path)
		}
	case parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https"):
		if match := apiInPath.FindStringSubmatch(address); match != nil {
			r.api, _ = strconv.Atoi(match[1])
		}
		r.base = strings.TrimSuffix(apiInPath.ReplaceAllString(address, ""), "/")
	default:
		return nil, errors.New("the address must begin with http://, https:// or unix://")
	}
	return r, nil
}

// userIn returns the user that one of Slurm's own tokens names, or "".
func userIn(token string) string {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return ""
	}
	var claims struct{ Sun, Username string }
	text, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(text, &claims) != nil {
		return ""
	}
	return cmp.Or(claims.Sun, claims.Username)
}

func (r *REST) read(ctx context.Context, subject output.Subject, known *output.Cluster) error {
	if err := r.findAPI(ctx); err != nil {
		return err
	}
	endpoint, offered := map[output.Subject]struct {
		path  string
		since int
	}{
		output.Config: {"slurm/%s/conf", configAPI}, output.Jobs: {"slurm/%s/jobs", 0}, output.Plans: {"slurm/%s/jobs", 0},
		output.Nodes: {"slurm/%s/nodes", 0}, output.Partitions: {"slurm/%s/partitions", 0},
		output.Reservations: {"slurm/%s/reservations", 0}, output.Licenses: {"slurm/%s/licenses", licensesAPI},
		output.Shares: {"slurm/%s/shares", sharesAPI}, output.QOS: {"slurmdb/%s/qos", 0},
		output.Associations: {"slurmdb/%s/associations", 0},
	}[subject]
	if !offered || r.api < endpoint.since {
		return errNotOffered
	}
	if subject == output.Plans {
		subject = output.Jobs
	}
	consume := func(name string, content io.Reader) error { return known.Read(subject, name, content) }
	if subject == output.Jobs && r.api > sharingAPI {
		if err := r.get(ctx, fmt.Sprintf(endpoint.path, apiName(sharingAPI)), consume); !errors.Is(err, errRefused) {
			return err
		}
		known.Remarks.Sayf("slurmrestd does not offer %s, and the later versions show --exclusive only where it was on the command line", apiName(sharingAPI))
	}
	return r.get(ctx, fmt.Sprintf(endpoint.path, apiName(r.api)), consume)
}

func (r *REST) history(ctx context.Context, users []string, since int64, sink trace.Sink) error {
	query := url.Values{"start_time": {strconv.FormatInt(since, 10)}, "skip_steps": {"true"}}
	if r.api <= usersAPI { // These read a time as sacct does.
		query.Set("start_time", "uts"+query.Get("start_time"))
	}
	if r.api >= usersAPI {
		query.Set("users", strings.Join(users, ","))
	}
	return r.get(ctx, "slurmdb/"+apiName(r.api)+"/jobs?"+query.Encode(), func(name string, content io.Reader) error {
		return importHistory(name, content, time.UTC, sink)
	})
}

func apiName(api int) string { return "v0.0." + strconv.Itoa(api) }

// errRefused is any answer but success, save one that turns down the token.
var errRefused = errors.New("slurmrestd answered")

func (r *REST) findAPI(ctx context.Context) error {
	var err error
	for api := newestAPI; r.api == 0; api-- {
		if api < oldestAPI {
			return fmt.Errorf("%s offers no version from %s to %s; is it slurmrestd? Last, %w",
				r.base, apiName(oldestAPI), apiName(newestAPI), err)
		}
		err = r.get(ctx, "slurm/"+apiName(api)+"/ping", func(string, io.Reader) error { return nil })
		if err == nil {
			r.api = api
		} else if !errors.Is(err, errRefused) {
			return err
		}
	}
	return nil
}

func (r *REST) get(ctx context.Context, path string, consume consumer) error {
	name, _, _ := strings.Cut(r.base+"/"+path, "?")
	return within(ctx, r.timeout, name, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.base+"/"+path, nil)
		if err != nil {
			return err
		}
		request.Header.Set("Accept", "application/json")
		if r.token != "" {
			request.Header.Set(tokenHeader, r.token)
		}
		if r.token != "" && r.user != "" {
			request.Header.Set(userHeader, r.user)
		}
		response, err := r.send(request)
		if err != nil {
			return fmt.Errorf("%s: %w", name, errors.Unwrap(err))
		}
		defer func() { _ = response.Body.Close() }() // It was only read.
		switch response.StatusCode {
		case http.StatusOK:
			return consume(name, response.Body)
		case http.StatusUnauthorized, http.StatusForbidden, http.StatusNetworkAuthenticationRequired:
			return fmt.Errorf("%s: %s: the token is missing, expired or wrong; get one with: export $(scontrol token)",
				name, response.Status)
		}
		return fmt.Errorf("%s: %w %s: %s", name, errRefused, response.Status, r.complaintIn(response.Body))
	})
}

// send asks again after a reset, which a busy slurmrestd of 22.05 now and then gives a new connection.
func (r *REST) send(request *http.Request) (*http.Response, error) {
	const tries = 3
	for try := 1; ; try++ {
		response, err := r.client.Do(request)
		if try == tries || !errors.Is(err, syscall.ECONNRESET) {
			return response, err
		}
	}
}

func (r *REST) complaintIn(body io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(body, 1<<20)) // Whatever came is all there is to show.
	said := output.ErrorsIn(text)
	if r.token != "" {
		said = strings.ReplaceAll(said, r.token, tokenRemoved)
	}
	kept := new(client.Complaint)
	_, _ = io.WriteString(kept, said) // It cannot fail.
	return kept.String()
}
