package measure

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"
)

// costFile names the file to which payloads add the kernel's own figure for them.
const costFile = "PAYLOAD_COST_FILE"

// payloads are what the test binary does when its first argument names one.
var payloads map[string]func()

func init() {
	runtime.LockOSThread() // Keeps TestMain on the main thread, and so other goroutines off it.
	payloads = map[string]func(){
		"brief": func() { burn(20 * time.Millisecond) },
		"long":  func() { burn(500 * time.Millisecond) },
		"swarm": func() {
			for range 30 {
				must(self("brief").Run())
			}
			reportCost()
		},
		"orphaner": func() { must(self("reporter").Start()); reportCost() },
		"reporter": func() { burn(800 * time.Millisecond); reportCost() },
		"threaded": func() {
			done := make(chan error)
			go func() { done <- self("long").Run() }()
			must(<-done)
			reportCost()
		},
		"careless": func() {
			signal.Ignore(syscall.SIGCHLD)
			_ = self("reporter").Run() // There is no child left to wait for.
			reportCost()
		},
		"memory": func() {
			held := make([]byte, 200<<20)
			for i := 0; i < len(held); i += 1024 {
				held[i] = 1
			}
			must(os.WriteFile(os.DevNull, held[:5_000_000], 0))
			_, _ = os.Stdin.Read(held[:1]) // Until the test has seen enough.
		},
	}
}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && payloads[os.Args[1]] != nil {
		payloads[os.Args[1]]()
		syscall.Exit(0) // Skips the race detector's second of sleep.
	}
	os.Exit(m.Run())
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func self(payload string) *exec.Cmd {
	path, err := os.Executable()
	must(err)
	return exec.Command(path, payload)
}

func cpuTime(who int) time.Duration {
	var usage syscall.Rusage
	must(syscall.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func burn(cpu time.Duration) {
	for cpuTime(syscall.RUSAGE_SELF) < cpu {
		for i := range 1000 {
			runtime.KeepAlive(strconv.Itoa(i % 10))
		}
	}
}

func reportCost() {
	file, err := os.OpenFile(os.Getenv(costFile), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(err)
	fmt.Fprintln(file, (cpuTime(syscall.RUSAGE_SELF) + cpuTime(syscall.RUSAGE_CHILDREN)).Seconds())
	must(file.Close())
}
