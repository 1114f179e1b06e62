package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
)

// The keeper takes over in init, so that it works in any program, tests included, and so
// that it has the main thread: the restrictions that children inherit are per thread.
func init() {
	if len(os.Args) == 1 && os.Args[0] == keeperName && os.Getpid() == 1 {
		fmt.Print(keep())
		os.Exit(1)
	}
}

// keeper starts commands and reaps every process: a zombie would keep its job's node busy.
type keeper struct {
	singleID bool
	requests chan *request
	hangUps  chan *request
	running  map[int]*request
}

type request struct {
	Command
	conn  *net.UnixConn
	files []int
	pid   int
}

// keep returns only if it cannot begin.
func keep() error {
	var p plan
	if err := json.NewDecoder(os.Stdin).Decode(&p); err != nil {
		return err
	}
	if err := setUpNamespaces(p); err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: controlSocket, Net: "unix"})
	if err != nil {
		return err
	}
	if err := restrict(p); err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // Until the parent ends, however it does.
		os.Exit(0)
	}()
	k := &keeper{p.SingleID, make(chan *request), make(chan *request), map[int]*request{}}
	go k.accept(listener)
	fmt.Print(ready)
	_ = os.Stdout.Close()
	k.serve()
	return nil
}

func (k *keeper) serve() {
	deaths := make(chan os.Signal, 1)
	signal.Notify(deaths, syscall.SIGCHLD)
	for {
		select {
		case r := <-k.requests:
			k.start(r)
		case r := <-k.hangUps:
			if k.running[r.pid] == r {
				_ = syscall.Kill(r.pid, syscall.SIGTERM) // It is not yet reaped, so it exists.
			}
		case <-deaths:
			k.reap()
		}
	}
}

func (k *keeper) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			os.Exit(1) // Every client then learns that the sandbox has ended.
		}
		go func() {
			r := &request{conn: conn}
			if err := r.read(); err != nil {
				r.closeFiles()
				r.answer(reply{Error: err.Error()})
				return
			}
			k.requests <- r
			_, _ = io.Copy(io.Discard, conn)
			k.hangUps <- r
		}()
	}
}

func (r *request) read() error {
	control := make([]byte, syscall.CmsgSpace(3*4))
	_, size, _, _, err := r.conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return err
	}
	if messages, _ := syscall.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		r.files, _ = syscall.ParseUnixRights(&messages[0])
	}
	if err := json.NewDecoder(r.conn).Decode(&r.Command); err != nil {
		return err
	}
	if len(r.files) != 3 || len(r.Args) == 0 {
		return errors.New("a command needs a program and three streams")
	}
	return nil
}

func (r *request) closeFiles() {
	for _, file := range r.files {
		_ = syscall.Close(file)
	}
}

func (r *request) answer(answer reply) {
	_ = json.NewEncoder(r.conn).Encode(answer) // The client may have gone.
	_ = r.conn.Close()
}

func (k *keeper) start(r *request) {
	defer r.closeFiles()
	system := &syscall.SysProcAttr{Setpgid: true}
	if r.ID != 0 && k.singleID {
		becomeInNewUserNamespace(system, r.ID)
	} else if r.ID != 0 {
		system.Credential = &syscall.Credential{Uid: uint32(r.ID), Gid: uint32(r.ID)}
	}
	files := []uintptr{uintptr(r.files[0]), uintptr(r.files[1]), uintptr(r.files[2])}
	var err error
	if r.pid, err = syscall.ForkExec(r.Args[0], r.Args, &syscall.ProcAttr{
		Dir:   r.Dir,
		Env:   r.Env,
		Files: files,
		Sys:   system,
	}); err != nil {
		r.answer(reply{Error: fmt.Sprintf("starting %s: %v", r.Args[0], err)})
		return
	}
	k.running[r.pid] = r
}

func (k *keeper) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if r := k.running[pid]; r != nil {
			delete(k.running, pid)
			if status.Signaled() {
				r.answer(reply{Status: 128 + int(status.Signal())})
			} else {
				r.answer(reply{Status: status.ExitStatus()})
			}
		}
	}
}
