package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// keptCapabilities are what daemons need to act for their users. Mounting is not among them.
var keptCapabilities = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_KILL,
	unix.CAP_SETGID, unix.CAP_SETUID, unix.CAP_SYS_NICE,
}

// restrict limits whatever the calling thread starts from now on.
func restrict(p plan) error {
	if p.Nice != 0 {
		// Only root may go below zero, and not every kernel schedules by session.
		_ = unix.Setpriority(unix.PRIO_PGRP, 0, p.Nice)
		_ = os.WriteFile("/proc/self/autogroup", fmt.Append(nil, p.Nice), 0)
	}
	for capability := range uintptr(64) {
		if !slices.Contains(keptCapabilities, capability) {
			if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil && err != unix.EINVAL { //nolint:errorlint // A bare errno, for a number that this kernel lacks.
				return fmt.Errorf("dropping capabilities: %w", err)
			}
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil || !p.SingleID {
		return err
	}
	return pretendIDChangesSucceed()
}

// pretendIDChangesSucceed makes chown, setuid and their kin do nothing. With a single id
// they would fail, which Slurm's daemons take as fatal.
func pretendIDChangesSucceed() error {
	calls := append([]uint32{
		unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID,
		unix.SYS_SETREGID, unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETGROUPS,
	}, olderChownCalls...)
	steps := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // Loads the call's number.
	for i, call := range calls {
		steps = append(steps, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jt: uint8(len(calls) - i)})
	}
	steps = append(steps,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO}) // An errno of 0 is success.
	program := &unix.SockFprog{Len: uint16(len(steps)), Filter: &steps[0]}
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program)))
	runtime.KeepAlive(steps)
	if errno != 0 {
		return fmt.Errorf("installing a seccomp filter: %w", errno)
	}
	return nil
}
