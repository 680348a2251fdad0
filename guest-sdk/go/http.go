package trimtab

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
)

// HTTPRequest is a request to a URL that [Manifest.Calls] has asked for. The host sends it, as docs/http.md specifies.
type HTTPRequest struct {
	// In capitals.
	Method string `json:"method"`
	// Put users' text into it through net/url.
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	// The body, as text.
	Body string `json:"body,omitempty"`
	// Or else anything that encoding/json can write.
	JSON any `json:"-"`
}

// HTTPResponse is a server's answer.
type HTTPResponse struct {
	Status int `json:"status"`
	// By their names in lower case.
	Headers map[string]string `json:"headers"`
	// Empty if it is not UTF-8.
	Body string `json:"body"`
	// The body in that case.
	Binary []byte `json:"bodyBase64"`
}

// Err is nil if the status is 2xx.
func (r HTTPResponse) Err() error {
	if r.Status/100 == 2 {
		return nil
	}
	return fmt.Errorf("the server answered %d", r.Status)
}

// Calls is for [Plan.Call] and [Plan.HTTP] to URLs that start so.
func (m *Manifest) Calls(url string, methods ...string) *Manifest {
	return m.add("http", Map{"url": url, "methods": list(methods)})
}

// HTTP sends a request whose answer this reconcile does not need; it fails unless that is 2xx. See also [Plan.Call].
func (p *Plan) HTTP(request HTTPRequest) *Step { return p.Extension("http", p.withBody(request)) }

// Call returns the answer to a request, whatever its status. It is sent once the earlier requests have succeeded.
//
// Until the answer is there, this returns an error and the plan ends here, whatever the caller does next. The key then
// runs again from its start, and the calls so far return their answers. So give each call a name of its own, and keep
// the time and random values out of requests. If no answer came, the error says why.
func (p *Plan) Call(snapshot *Snapshot, name string, request HTTPRequest) (response HTTPResponse, err error) {
	waiting := fmt.Errorf("the call %s has no answer yet", name)
	outcomes, err := snapshot.Outcomes()
	if err != nil || p.endsAt > 0 {
		return response, errors.Join(err, waiting)
	}
	argument := struct {
		HTTPRequest
		AnyStatus bool `json:"anyStatus"`
	}{p.withBody(request), true}
	hash := fnv.New32a()
	// Text can always be written.
	_ = json.NewEncoder(hash).Encode(argument)
	id := fmt.Sprintf("%s#%08x", name, hash.Sum32())
	for _, outcome := range outcomes {
		switch {
		case outcome.State == "skipped":
		// A case may leave the hash out.
		case outcome.ID == id || outcome.ID == name:
			p.answered = append(p.answered, outcome.ID)
			if outcome.Object == nil && outcome.Refusal != nil {
				return response, errors.New(outcome.Refusal.Message)
			}
			err = json.Unmarshal(outcome.Object, &response)
			return response, err
		// What is wanted has changed since the exchange began, so it begins again.
		case len(outcome.ID) == len(id) && strings.HasPrefix(outcome.ID, name+"#"):
			p.Extension("continue", Map{"keep": []string{}})
			p.endsAt = len(p.steps)
			return response, waiting
		}
	}
	earlier := p.requests()
	p.Extension("http", argument).After(earlier...).ID(id)
	p.Extension("continue", Map{"keep": list(p.answered)}).After(earlier...)
	p.endsAt = len(p.steps)
	return response, waiting
}

// CheckWrites goes between a reconcile's writes and its status. It returns why a write failed in the key's previous
// plan, for the status to report. If none did, later requests are sent only once the earlier ones have succeeded, so
// that the status never claims what was refused.
func (p *Plan) CheckWrites(snapshot *Snapshot) (*Refusal, error) {
	outcomes, err := snapshot.Outcomes()
	for _, outcome := range outcomes {
		isWrite := outcome.Verb != "get" && outcome.Subresource != "status"
		if outcome.State != "failed" || !isWrite || outcome.Refusal == nil {
			continue
		}
		if outcome.Verb == "apply" || outcome.Refusal.Reason != "Conflict" {
			// Should they succeed this time, the report is to be taken back.
			for _, step := range p.requests() {
				step.Wake()
			}
			return outcome.Refusal, nil
		}
	}
	p.checked = p.requests()
	return nil, err
}

func (p *Plan) requests() (steps []*Step) {
	for _, step := range p.steps {
		if _, isRequest := step.effect.(*request); isRequest {
			steps = append(steps, step)
		}
	}
	return steps
}

func (p *Plan) withBody(request HTTPRequest) HTTPRequest {
	if request.JSON == nil {
		return request
	}
	body, err := encode(request.JSON)
	if err != nil && p.fault == nil {
		p.fault = Terminal(fmt.Errorf("cannot write the body of a request as JSON: %w", err))
	}
	headers := map[string]string{"content-type": "application/json"}
	for name, value := range request.Headers {
		headers[strings.ToLower(name)] = value
	}
	request.Headers, request.Body = headers, body
	return request
}
