// Package trimtab is for writing Trimtab plugins in Go.
//
// A plugin is a function from a [Snapshot] of the cluster to a [Plan]. The host watches what it read, runs it again
// when that changes, and retries what fails. Implement [Plugin], pass it to [Export] in an init function of package
// main, and run `trimtab build`.
//
// Every call runs in a fresh instance, so variables do not carry over. The garbage collector is off and must stay
// so: all that one call allocates counts against the plugin's memory limit.
package trimtab

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
)

// Plugin is implemented by a struct that is also the plugin's configuration.
type Plugin interface {
	// Describe says what the plugin reads and does. An error refuses the configuration.
	Describe() (*Manifest, error)
	// Reconcile decides what to do about the snapshot's key. An error discards the plan, and the key runs again after
	// its back-off unless the error is [Terminal].
	Reconcile(snapshot *Snapshot, plan *Plan) error
}

var exported Plugin

// Export makes this the component's plugin. It must be a pointer: the operator's configuration is read into it, over
// any defaults that it holds. Members that it has no field for are refused.
func Export(plugin Plugin) { exported = plugin }

type terminal struct{ error }

func (t terminal) Unwrap() error { return t.error }

// Terminal marks an error that trying again will not solve. The key runs again only when something that it read
// changes. Terminal(nil) is nil.
func Terminal(err error) error {
	if err == nil {
		return nil
	}
	return terminal{err}
}

// Level is how much a log line matters.
type Level uint8

// If a call traps, its last line at LevelError is reported as the cause.
const (
	LevelDebug Level = iota
	LevelInfo
	LevelWarn
	LevelError
)

var writeLog = func(_ Level, line string) { fmt.Fprintln(os.Stderr, line) }

// Logf writes to the host's log, which adds the plugin and the key.
func Logf(level Level, format string, values ...any) { writeLog(level, fmt.Sprintf(format, values...)) }

func configure(plugin Plugin, config string) error {
	if plugin == nil {
		return Terminal(errors.New("no plugin is exported; call trimtab.Export in an init function"))
	}
	decoder := newDecoder(config)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(plugin); err != nil {
		return Terminal(fmt.Errorf("the configuration is not valid: %w", err))
	}
	return nil
}

func describe(plugin Plugin, config string) (string, error) {
	if err := configure(plugin, config); err != nil {
		return "", err
	}
	manifest, err := plugin.Describe()
	if err != nil {
		return "", err
	}
	return encode(manifest)
}

func reconcile(plugin Plugin, config string, cluster source) *Plan {
	plan := &Plan{}
	err := configure(plugin, config)
	if err == nil {
		err = plugin.Reconcile(&Snapshot{cluster}, plan)
	}
	if err == nil || plan.endsAt > 0 {
		err = plan.fault
	}
	switch {
	case err == nil && plan.endsAt > 0:
		return &Plan{steps: plan.steps[:plan.endsAt]}
	case err == nil:
		return plan
	case errors.As(err, &terminal{}):
		return &Plan{verdict: giveUp, why: err.Error()}
	default:
		return &Plan{verdict: retry, why: err.Error()}
	}
}

// As a float64, a large integer would lose digits on its way through.
func newDecoder(text string) *json.Decoder {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder
}

func encode(value any) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// plain returns a copy of the value in the types that JSON is read into.
func plain(value any) (copied any, err error) {
	text, err := encode(value)
	if err == nil {
		err = newDecoder(text).Decode(&copied)
	}
	return copied, err
}
