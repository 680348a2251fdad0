package trimtab

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
)

// The host, or its stand-in for this package's tests. An absent object is the empty string.
type source interface {
	controller() string
	key() Key
	target() string
	get(Ref) (string, error)
	selected(Kind, Query) ([]string, error)
	nowMs() uint64
	monotonicMs() uint64
	randomBytes(uint32) []byte
	memo() []byte
	outcomes() []string
}

// Snapshot is the cluster as one reconcile sees it. It does not change during the call, and shows all of the key's
// earlier writes.
//
// Read it with [Target], [Get] and [Select], which use encoding/json; a number in an interface value becomes a
// [json.Number]. Reads are subscriptions: the key runs again when the answer to one of them would differ.
type Snapshot struct{ source source }

// Target returns the object at the snapshot's key, or nil if it is gone.
func Target[T any](snapshot *Snapshot) (*T, error) { return parse[T](snapshot.source.target()) }

// Get returns one object, or nil. A read that the manifest does not declare is an error, never an absence.
func Get[T any](snapshot *Snapshot, object Ref) (*T, error) {
	text, err := snapshot.source.get(object)
	if err != nil {
		return nil, err
	}
	return parse[T](text)
}

// Select returns the matching objects, ordered by namespace and name.
func Select[T any](snapshot *Snapshot, kind Kind, query Query) ([]T, error) {
	texts, err := snapshot.source.selected(kind, query)
	if err != nil {
		return nil, err
	}
	return parseAll[T](texts)
}

// Controller returns the name of the controller that is running.
func (s *Snapshot) Controller() string { return s.source.controller() }

// Key returns the key to reconcile.
func (s *Snapshot) Key() Key { return s.source.key() }

// Now returns when the snapshot was taken.
func (s *Snapshot) Now() time.Time { return time.UnixMilli(int64(s.source.nowMs())).UTC() }

// Monotonic returns the same moment on a clock that is never set. Readings can be compared for as long as a memo lasts.
func (s *Snapshot) Monotonic() time.Duration {
	return time.Duration(s.source.monotonicMs()) * time.Millisecond
}

// RandomBytes returns up to 65,536 random bytes, fit for secrets.
func (s *Snapshot) RandomBytes(length uint32) []byte { return s.source.randomBytes(length) }

// Memo returns what [Plan.Remember] last stored for this key. It is lost on a restart, a swap or a change of the
// target's uid, so a plugin must stay correct without it.
func (s *Snapshot) Memo() []byte { return s.source.memo() }

// Outcomes returns, from this key's previous plan, every failure and each action that had an id. They are lost
// whenever the memo is.
func (s *Snapshot) Outcomes() ([]Outcome, error) { return parseAll[Outcome](s.source.outcomes()) }

// Outcome is how one action of the key's previous plan went, as in wit/schemas/outcome.json.
type Outcome struct {
	// The action's place in its plan.
	Index uint32 `json:"index"`
	// What [Step.ID] gave it.
	ID string `json:"id"`
	// One of succeeded, tolerated, failed and skipped.
	State string `json:"state"`
	// Of the request and its object.
	Verb        string `json:"verb"`
	APIVersion  string `json:"apiVersion"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
	Subresource string `json:"subresource"`
	// Why it failed or was tolerated.
	Refusal *Refusal `json:"status"`
	// The answer to a successful request with an id.
	Object json.RawMessage `json:"object"`
}

// Refusal is the API server's Status, or one that the host made.
type Refusal struct {
	// The HTTP status code; 0 if no answer came.
	Code    int             `json:"code"`
	Reason  string          `json:"reason"`
	Message string          `json:"message"`
	Details json.RawMessage `json:"details"`
}

func parse[T any](text string) (*T, error) {
	if text == "" {
		return nil, nil
	}
	objects, err := parseAll[T]([]string{text})
	if err != nil {
		return nil, err
	}
	return &objects[0], nil
}

func parseAll[T any](texts []string) ([]T, error) {
	// One decoder, and so one buffer, serves them all: nothing is ever freed.
	decoder := json.NewDecoder(&sequence{rest: texts})
	decoder.UseNumber()
	objects := make([]T, len(texts))
	for index, text := range texts {
		if err := decoder.Decode(&objects[index]); err != nil {
			return nil, unfit(text, objects[index], err)
		}
	}
	return objects, nil
}

// sequence reads as its texts in a row.
type sequence struct {
	current string
	rest    []string
}

func (s *sequence) Read(buffer []byte) (int, error) {
	if s.current == "" {
		if len(s.rest) == 0 {
			return 0, io.EOF
		}
		s.current, s.rest = s.rest[0], s.rest[1:]
	}
	count := copy(buffer, s.current)
	s.current = s.current[count:]
	return count, nil
}

func unfit(text string, wanted any, cause error) error {
	var object Object
	// Whatever can be read of its name will do.
	_ = json.Unmarshal([]byte(text), &object)
	if object.Kind == "Secret" {
		// The cause may quote the value.
		var mismatch *json.UnmarshalTypeError
		if errors.As(cause, &mismatch) {
			cause = fmt.Errorf("%s is not a %s", mismatch.Field, mismatch.Type)
		} else {
			cause = errors.New("a value cannot be read")
		}
	}
	return fmt.Errorf("%s does not fit %T: %w; correct the object or the type", object.Ref(), wanted, cause)
}
