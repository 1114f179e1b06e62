package strace

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/jobtrace/jobtrace/lib/units"
)

// line is one line of a log.
type line struct {
	tid    int64 // 0 where strace left it out, as it does on standard error while it traces one task.
	micros int64
	body   string
}

var (
	errNotStrace = errors.New("this is not a line of strace")
	errNoTime    = errors.New("the line has no time since 1970; record with strace -f -ttt -e trace=process")
	errNoResult  = errors.New("the call has no result")

	prefix  = regexp.MustCompile(`^\s*(?:(\d{1,9})(?:<[^>]*>)?\s+|\[pid\s+(\d{1,9})(?:<[^>]*>)?\]\s+)?(?:(\d{9,12})\.(\d{1,9})\s+)`)
	anyLine = regexp.MustCompile(`^\s*(\d+(<[^>]*>)?\s+|\[pid\s+\d+(<[^>]*>)?\]\s+)?([\d:.]+\s+)?` +
		`(execve\("|(clone3?|v?fork|wait4|waitid|exit_group)\(.*(= |<unfinished)|<\.\.\. \w+ resumed>|\+\+\+ (exited|killed) )`)
	notice = regexp.MustCompile(`(/[\w/.-]*)?strace: Process \d+ (attached|detached)( with \d+ threads)?\s*$`)
)

func parseLine(text string) (line, error) {
	match := prefix.FindStringSubmatch(text)
	if match == nil {
		if anyLine.MatchString(text) {
			return line{}, errNoTime
		}
		return line{}, errNotStrace
	}
	tid, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
	seconds, _ := strconv.ParseInt(match[3], 10, 64)
	fraction, _ := strconv.ParseInt((match[4] + "00000")[:6], 10, 64)
	if seconds >= units.MaxTime {
		return line{}, errNoTime
	}
	return line{tid, seconds*1e6 + fraction, strings.TrimSpace(text[len(match[0]):])}, nil
}

// cutNotice removes a message of strace's own, which may break into a line.
func cutNotice(text string) (rest string, found bool) {
	if !strings.Contains(text, "strace: Process ") {
		return text, false
	}
	rest = notice.ReplaceAllString(text, "")
	return rest, len(rest) < len(text)
}

// cutUnfinished returns the first half of a call that another task's line interrupts.
func cutUnfinished(body string) (half string, found bool) {
	if opening := strings.LastIndexByte(body, '<'); opening >= 0 && strings.HasSuffix(body, " ...>") {
		return body[:opening], true
	}
	return body, false
}

// resultOf returns the first word after the "=" that follows a call's arguments.
func resultOf(call string) (string, error) {
	for i := 0; i < len(call); i++ {
		switch call[i] {
		case '"':
			_, size := unquote(call[i:])
			i += size - 1
		case ')':
			if result, found := strings.CutPrefix(strings.TrimLeft(call[i+1:], " \t"), "= "); found {
				if end := strings.IndexAny(result, " <"); end >= 0 {
					result = result[:end]
				}
				return result, nil
			}
		}
	}
	return "", errNoResult
}

// pathOf returns the program of an execve or execveat.
func pathOf(call string) (path string) {
	if opening := strings.IndexByte(call, '"'); opening >= 0 {
		path, _ = unquote(call[opening:])
	}
	if path == "" {
		return "(unnamed)"
	}
	return strings.ToValidUTF8(path, "?")
}

// unquote reads the C string with which text begins, and returns it and its size in the text.
func unquote(text string) (value string, size int) {
	var bytes []byte
	for size = 1; size < len(text) && text[size] != '"'; {
		char, width := text[size], 1
		if char == '\\' && size+1 < len(text) {
			char, width = unescape(text[size+1:])
			width++
		}
		bytes = append(bytes, char)
		size += width
	}
	return string(bytes), size + 1
}

// unescape reads what follows a backslash.
func unescape(text string) (char byte, size int) {
	if i := strings.IndexByte("fnrtv", text[0]); i >= 0 {
		return "\f\n\r\t\v"[i], 1
	}
	digits, base := 0, 8
	if text[0] == 'x' {
		digits, base = 1, 16
	}
	for size = min(3, len(text)); size > digits; size-- {
		if code, err := strconv.ParseUint(text[digits:size], base, 8); err == nil {
			return byte(code), size
		}
	}
	return text[0], 1
}
