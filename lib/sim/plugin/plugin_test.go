package plugin

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type choice struct {
	Job int `json:"job"`
}

const greets = `read line; echo '{"protocol":1}'; `

func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "policy.sh")
	if err := os.WriteFile(path, []byte(body), 0o644); err != nil {
		t.Fatal(err)
	}
	return "sh " + path
}

func Example() {
	// This program answers the greeting with itself, and each view with a list that holds the view.
	const echo = `sed -u 1!s/.*/[&]/`
	program, err := Start[choice, choice](context.Background(), echo, Options{Role: "scheduler"})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(program.Decide(choice{Job: 7}))
	fmt.Println(program.Close())
	// Output:
	// [{7}] <nil>
	// <nil>
}

func TestFaultsEndWithAMessage(t *testing.T) {
	for name, c := range map[string]struct{ body, want string }{
		"dies at once":   {`exit 3`, "ended without an answer (exit status 3)"},
		"dies later":     {greets + `read line; exit 4`, "ended without an answer (exit status 4)"},
		"leaves a child": {greets + `sleep 60 & read line`, "ended without an answer (exit status 0)"},
		"hangs":          {greets + `sleep 60`, "gave no answer in 1s"},
		"half a line":    {greets + `printf '[]'; sleep 60`, "gave no answer in 1s"},
		"bad greeting":   {`echo hello`, `answered the greeting with "hello"`},
		"newer":          {`echo '{"protocol":2}'`, "speaks protocol 2"},
		"other role":     {`echo '{"protocol":1,"role":"placement"}'`, `its role is "placement"`},
		"nonsense":       {greets + `read line; echo yes`, `answered "yes": an answer is a JSON list`},
		"unknown field":  {greets + `read line; echo '[{"jab":1}]'`, `unknown field "jab"`},
		"wrong type":     {greets + `read line; echo '[{"job":"a"}]'`, "job cannot be a JSON string"},
		"exits badly":    {greets + `read line; echo '[]'; read line; exit 5`, "exit status 5"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, err := Start[choice, choice](t.Context(), script(t, c.body), Options{Role: "broker", Timeout: time.Second})
			if err == nil {
				_, err = program.Decide(choice{})
				if err == nil {
					err = program.Close()
				}
			}
			if err == nil || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), "broker exec:sh ") {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestCloseLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	program, err := Start[choice, choice](t.Context(), script(t, greets+`sleep 60 & sleep 60`), Options{Stderr: writer})
	if err != nil {
		t.Fatal(err)
	}
	closeAll(writer)
	if err := program.Close(); err != nil {
		t.Error(err)
	}
	// The pipe ends only when every process that inherited it is gone.
	_ = reader.SetReadDeadline(time.Now().Add(20 * time.Second))
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("a child is still running: %v", err)
	}
}

func FuzzParseDecisions(f *testing.F) {
	f.Add([]byte(`[{"job":1}]`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if decisions, err := parseDecisions[choice](line); (err == nil) != (decisions != nil) {
			t.Errorf("%q gave %v and %v", line, decisions, err)
		}
	})
}
