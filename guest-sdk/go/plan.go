package trimtab

import (
	"fmt"
	"time"
)

// Plan holds the actions that the host checks as a whole and then runs.
//
// Actions run side by side, except that requests for one object keep their order and [Step.After] adds an order. A
// failed action means a retry after the key's back-off. A body is anything that encoding/json can write.
type Plan struct {
	steps   []*Step
	verdict verdict
	why     string
	requeue *time.Duration
	// A body that could not be written spoils the whole plan.
	fault error
	// The ids of the calls that have returned their answers.
	answered []string
	// Unless it is 0, how many steps it had when a call found no answer.
	endsAt int
	// The requests that further ones wait for.
	checked []*Step
}

type verdict uint8

const (
	done verdict = iota
	retry
	giveUp
)

// In the WIT's order.
type verb uint8

const (
	verbGet verb = iota
	verbCreate
	verbReplace
	verbApply
	verbMergePatch
	verbStrategicPatch
	verbJSONPatch
	verbDelete
)

// The effects of a step.
type (
	request struct {
		verb              verb
		object            Ref
		subresource, body string
	}
	confirm struct {
		object Ref
		uid    *string
	}
	event struct {
		about           *Ref
		warning         bool
		reason, message string
	}
	remember []byte
)

// Get reads the object live. Give the step an [Step.ID] to have the answer next time.
func (p *Plan) Get(object Ref) *Step { return p.add(&request{verb: verbGet, object: object}) }

// Create creates the object. With an empty name the host makes one from metadata.generateName.
func (p *Plan) Create(object Ref, body any) *Step { return p.send(verbCreate, object, body) }

// Replace replaces an object that the snapshot holds whole, if it is unchanged since. Fields that the body's type
// does not know are lost, so prefer a patch.
func (p *Plan) Replace(object Ref, body any) *Step { return p.send(verbReplace, object, body) }

// Apply is a server-side apply. Plan it on every run: the host leaves it out while nothing differs.
func (p *Plan) Apply(object Ref, body any) *Step { return p.send(verbApply, object, body) }

// MergePatch sends a JSON merge patch. A list or a null needs that whole field declared, and makes the patch
// conditional on the object being unchanged.
func (p *Plan) MergePatch(object Ref, patch any) *Step { return p.send(verbMergePatch, object, patch) }

// StrategicPatch sends a strategic merge patch, which custom resources do not take.
func (p *Plan) StrategicPatch(object Ref, patch any) *Step {
	return p.send(verbStrategicPatch, object, patch)
}

// JSONPatch sends a JSON patch, conditional on the object being unchanged.
func (p *Plan) JSONPatch(object Ref, patch any) *Step { return p.send(verbJSONPatch, object, patch) }

// Delete deletes an object of the snapshot, never a namesake. That it is gone already is no failure.
func (p *Plan) Delete(object Ref) *Step {
	return p.add(&request{verb: verbDelete, object: object}).Tolerate(404)
}

// Confirm is a live read that succeeds if this very object still exists and is not being deleted. Put steps after it
// that would do harm if the cache lagged.
func (p *Plan) Confirm(object Object) *Step {
	return p.add(&confirm{object.Ref(), &object.Metadata.UID})
}

// ConfirmAbsent is a live read that succeeds if there is no such object.
func (p *Plan) ConfirmAbsent(object Ref) *Step { return p.add(&confirm{object, nil}) }

// Event records a Normal Event about the target.
func (p *Plan) Event(reason, message string) *Step { return p.add(&event{nil, false, reason, message}) }

// Warning records a Warning Event about the target.
func (p *Plan) Warning(reason, message string) *Step {
	return p.add(&event{nil, true, reason, message})
}

// Remember replaces this key's [Snapshot.Memo].
func (p *Plan) Remember(memo []byte) *Step { return p.add(remember(list(memo))) }

// RequeueAfter runs the key again after this long. The earliest call wins, and a plan without one clears the key's
// timer.
func (p *Plan) RequeueAfter(delay time.Duration) {
	if p.requeue == nil || delay < *p.requeue {
		p.requeue = &delay
	}
}

// Retry runs the actions, and then the key again after its back-off.
func (p *Plan) Retry(why string) { p.verdict, p.why = retry, why }

// Terminal runs the actions, and reports a problem that trying again will not solve.
func (p *Plan) Terminal(why string) { p.verdict, p.why = giveUp, why }

func (p *Plan) send(verb verb, object Ref, body any) *Step {
	text, err := encode(body)
	p.check(object, err)
	return p.add(&request{verb: verb, object: object, body: text})
}

func (p *Plan) check(object Ref, err error) {
	if err != nil && p.fault == nil {
		p.fault = Terminal(fmt.Errorf("cannot write %s as JSON: %w", object, err))
	}
}

func (p *Plan) add(effect any) *Step {
	step := &Step{index: uint32(len(p.steps)), effect: effect}
	if _, isRequest := effect.(*request); isRequest {
		step.After(p.checked...)
	}
	p.steps = append(p.steps, step)
	return step
}
