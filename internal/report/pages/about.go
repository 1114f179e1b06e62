package pages

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jobtrace/jobtrace/internal/metrics/trust"
	"github.com/jobtrace/jobtrace/internal/report/widget"
	"github.com/jobtrace/jobtrace/lib/metrics"
	"github.com/jobtrace/jobtrace/lib/remark"
	"github.com/jobtrace/jobtrace/lib/report"
	"github.com/jobtrace/jobtrace/lib/trace"
)

const (
	demoName  = "Synthetic demo, not a real cluster"
	staleNote = "These outcomes are stale: they are from before the last change. Put simrun before tracestat to see its effect."
)

// titleOf says in one line what a trace's outcomes are.
func titleOf(about *metrics.About) string {
	title := map[metrics.Kind]string{
		metrics.Requests: "Requests with no outcomes", metrics.History: "Recorded history",
		metrics.Replay: "Plain replay", metrics.WhatIf: "What-if",
	}[about.Kind]
	if about.Kind == metrics.Replay && trust.IsCalibrated(&about.Header) {
		title = "Calibrated replay"
	}
	switch {
	case about.Engine == "slurm":
		title += " on real Slurm"
	case about.Policy != "":
		title += " under the " + about.Policy + " policy"
	}
	if about.Run != "" {
		title += ", run " + about.Run
	}
	if about.Repeat.IsSet() {
		title += ", repeat " + about.Repeat.String()
	}
	switch about.Source {
	case "":
		return title
	case trace.SourceDemo:
		return demoName + ": " + strings.ToLower(title[:1]) + title[1:]
	}
	return title + " (source: " + about.Source + ")"
}

// notesOf lists what a reader must know of a trace's outcomes.
func notesOf(about *metrics.About) []string {
	var notes []string
	if len(about.Changes) > 0 {
		notes = append(notes, "Changed: "+remark.List(about.Changes))
	}
	if note := verdictNote(about); note != "" {
		notes = append(notes, note)
	}
	if about.Kind == metrics.Requests {
		notes = append(notes, "No job has an outcome yet: put simrun before tracestat.")
	}
	for _, option := range slices.Sorted(maps.Keys(about.UnmodelledOptions)) {
		notes = append(notes, fmt.Sprintf("The option %s of %s is not modelled.",
			option, remark.Plural(about.UnmodelledOptions[option], "job")))
	}
	if about.Stale {
		notes = append(notes, staleNote)
	}
	if stop, stopped := about.Stopped.Get(); stopped {
		notes = append(notes, fmt.Sprintf("The simulation was stopped at %s.", report.Time.OfInt(stop)))
	}
	return notes
}

// baselineAdvice tells the reader of a what-if how to separate the change from the model's error.
func baselineAdvice(about *metrics.About, subcommand string) []report.Block {
	if about.Kind != metrics.WhatIf {
		return nil
	}
	return []report.Block{
		widget.Note("This gap is the effect of the change plus the model's own error. For that error alone, run the unchanged baseline:"),
		baselineCommand(about, subcommand),
	}
}

var policyFlags = map[string]string{
	"fcfs": " --policy fcfs", "easy": " --policy easy",
	"conservative": " --policy conservative", "oversubscribe": " --oversubscribe",
}

func baselineCommand(about *metrics.About, subcommand string) widget.Command {
	simrun := "simrun"
	if about.Engine == "slurm" {
		simrun += " --engine slurm"
	}
	// A policy that is itself among the changes is no part of the baseline.
	if !slices.ContainsFunc(about.Changes, func(change string) bool { return strings.Contains(change, "--policy") }) {
		simrun += policyFlags[about.Policy]
	}
	if run := about.Header.Simulation; run != nil && slices.Contains(run.Options, "oversubscribe") {
		simrun += " --oversubscribe"
	}
	return widget.Command(strings.TrimSpace(sourceCommand(&about.Header) + " | " + simrun + " | tracestat " + subcommand))
}

// sourceCommand returns what gives a trace again. A header holds no paths, so capitals stand for them.
func sourceCommand(header *trace.Header) string {
	window := ""
	if header.From.IsSet() && header.To.IsSet() {
		window = fmt.Sprintf(" --start %s --end %s", header.From, header.To)
	}
	switch header.Source {
	case trace.SourceDemo:
		return "tracebuild demo"
	case "synth":
		command := "tracebuild synth"
		for _, option := range header.Options {
			if !isShellWord(option) || option == "model=like" {
				return "cat ORIGINAL_TRACE"
			}
			command += " --" + strings.ReplaceAll(option, "_", "-")
		}
		return command
	case "slurmdbd":
		return "tracebuild db" + window
	}
	return "cat ORIGINAL_TRACE"
}

// isShellWord reports whether text from a trace is safe in a command that the reader may paste.
func isShellWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789=_.,:+-", r)
	})
}
