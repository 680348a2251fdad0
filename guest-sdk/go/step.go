package trimtab

import (
	"fmt"
	"slices"
)

// Step is an action that is in the plan. Its methods refine it. A nil Step stands for an action that was not needed,
// and takes them all. One that does not suit the action panics.
type Step struct {
	index   uint32
	effect  any
	options Map
	after   []uint32
	id      *string
}

// Notice is an Event that depends on how a request went.
type Notice struct {
	// A word in UpperCamelCase.
	Reason string `json:"reason"`
	// Here {name} stands for the name of the request's object, and {error} for the API server's message.
	Message string `json:"message"`
	// Makes it about the request's object instead of the target.
	AboutObject bool `json:"aboutObject,omitempty"`
}

// Propagation is what becomes of a deleted object's dependents.
type Propagation string

// Dependents are deleted after the object, which is the default, or before it, or they stay.
const (
	PropagationBackground Propagation = "Background"
	PropagationForeground Propagation = "Foreground"
	PropagationOrphan     Propagation = "Orphan"
)

// After runs this only once those have succeeded.
func (s *Step) After(earlier ...*Step) *Step {
	for _, step := range earlier {
		if s != nil && step != nil {
			s.after = append(s.after, step.index)
		}
	}
	return s
}

// ID keeps the outcome for the key's next reconcile.
func (s *Step) ID(id string) *Step {
	if s != nil {
		s.id = &id
	}
	return s
}

// About makes an Event about this object, whose kind the plugin must read, instead of the target.
func (s *Step) About(object Ref) *Step {
	if s != nil {
		effectOf[event](s, "About").about = &object
	}
	return s
}

// Subresource addresses a subresource, such as scale or eviction.
func (s *Step) Subresource(name string) *Step {
	if s != nil {
		effectOf[request](s, "Subresource").subresource = name
	}
	return s
}

// Tolerate counts a refusal with this HTTP status code as success.
func (s *Step) Tolerate(code uint16) *Step { return s.tolerate(code) }

// TolerateReason counts a refusal with this reason or cause, such as NamespaceTerminating, as success.
func (s *Step) TolerateReason(reason string) *Step { return s.tolerate(reason) }

// IfUnchanged fails the request unless the object is still as in the snapshot.
func (s *Step) IfUnchanged() *Step { return s.option("ifUnchanged", true) }

// Force lets an apply take over fields that another manager holds.
func (s *Step) Force() *Step { return s.option("force", true) }

// GracePeriodSeconds overrides the grace period of the object that is deleted.
func (s *Step) GracePeriodSeconds(seconds uint32) *Step {
	return s.option("gracePeriodSeconds", seconds)
}

// Propagation says what a delete does to dependents.
func (s *Step) Propagation(policy Propagation) *Step { return s.option("propagationPolicy", policy) }

// OnSuccess records a Normal Event if the request succeeds.
func (s *Step) OnSuccess(notice Notice) *Step { return s.option("onSuccess", notice) }

// OnFailure records a Warning Event if the request fails.
func (s *Step) OnFailure(notice Notice) *Step { return s.option("onFailure", notice) }

// Wake runs the key again as soon as this has succeeded or been tolerated, so that it can read the answer.
func (s *Step) Wake() *Step { return s.option("wake", true) }

func (s *Step) tolerate(refusal any) *Step {
	if s == nil {
		return nil
	}
	held, _ := s.options["tolerate"].([]any)
	return s.option("tolerate", append(held, refusal))
}

func (s *Step) option(name string, value any) *Step {
	if s != nil {
		_, isExtension := s.effect.(*extension)
		if !isExtension || !slices.Contains([]string{"tolerate", "onSuccess", "onFailure", "wake"}, name) {
			effectOf[request](s, name)
		}
		if s.options == nil {
			s.options = Map{}
		}
		s.options[name] = value
	}
	return s
}

// writtenOptions is empty where every option has its default.
func (s *Step) writtenOptions() string {
	if s.options == nil {
		return ""
	}
	// Text, numbers and booleans can always be written.
	text, _ := encode(s.options)
	return text
}

func effectOf[T any](step *Step, refinement string) *T {
	effect, suits := step.effect.(*T)
	if !suits {
		panic(fmt.Sprintf("action %d of the plan does not take %s", step.index, refinement))
	}
	return effect
}
