package trimtab

import (
	"fmt"
	"strings"
)

// Webhook is what the API server is to ask the plugin about one kind, as docs/webhooks.md specifies. A project with one
// needs `world: webhook-server` in its trimtab.yaml.
type Webhook struct {
	// A DNS label.
	Name string `json:"name"`
	// "validating" or "mutating" for an [Admitter], "conversion" for a [Converter].
	Type string `json:"type"`
	Kind
	// For admission, among CREATE, UPDATE and DELETE. By default, the first two.
	Operations []string `json:"operations,omitempty"`
	// For admission: lets requests through when the webhook fails or cannot be reached.
	IgnoreFailure bool `json:"ignoreFailure,omitempty"`
	// From 1 to 30. By default, 10.
	TimeoutSeconds uint32 `json:"timeoutSeconds,omitempty"`
}

// Webhook adds a webhook.
func (m *Manifest) Webhook(webhook Webhook) *Manifest { return m.add("webhooks", webhook) }

// Admitter is a [Plugin] with validating or mutating webhooks.
type Admitter interface {
	// Admit answers the webhook of this name. An error fails the call, which is not a denial.
	Admit(webhook string, request *Admission) error
}

// Converter is a [Plugin] with a conversion webhook.
type Converter interface {
	// Convert changes an object into the form of another version. Its apiVersion is set afterwards.
	Convert(object Map, apiVersion string) error
}

// Admission is a request that the API server asks about. It is allowed unless it is denied.
type Admission struct {
	// CREATE, UPDATE or DELETE.
	Operation string `json:"operation"`
	Namespace string `json:"namespace"`
	// Who makes it: username, groups and more.
	UserInfo Map `json:"userInfo"`
	// Whether nothing will be stored.
	DryRun bool `json:"dryRun"`
	// The object as it is to be; nil for a deletion. A mutating webhook may change it.
	Object Map `json:"object"`
	// The object as it is stored; nil for a create.
	OldObject Map `json:"oldObject"`

	denials, warnings []string
}

// Deny denies the request. Several reasons are all shown.
func (a *Admission) Deny(why string) { a.denials = append(a.denials, why) }

// Warn shows a warning to whoever made the request.
func (a *Admission) Warn(warning string) { a.warnings = append(a.warnings, warning) }

func answerWebhook(plugin Plugin, name, config, text string) (string, error) {
	var request struct {
		Admission
		DesiredAPIVersion string `json:"desiredAPIVersion"`
		Objects           []Map  `json:"objects"`
	}
	if err := configure(plugin, config); err != nil {
		return "", err
	}
	if err := newDecoder(text).Decode(&request); err != nil {
		return "", err
	}
	if admitter, admits := plugin.(Admitter); admits && request.DesiredAPIVersion == "" {
		return admit(admitter, name, &request.Admission)
	}
	if converter, converts := plugin.(Converter); converts && request.DesiredAPIVersion != "" {
		return convert(converter, request.Objects, request.DesiredAPIVersion)
	}
	return "", fmt.Errorf("the webhook %s needs the method Admit or, for a conversion, Convert", name)
}

func admit(admitter Admitter, name string, request *Admission) (string, error) {
	// What was read from JSON can always be written.
	before, _ := encode(request.Object)
	if err := admitter.Admit(name, request); err != nil {
		return "", err
	}
	answer := Map{"warnings": list(request.warnings)}
	if request.denials != nil {
		answer["denied"] = strings.Join(request.denials, "; ")
	}
	if after, err := encode(request.Object); err != nil || after != before {
		answer["object"] = request.Object
	}
	return encode(answer)
}

func convert(converter Converter, objects []Map, apiVersion string) (string, error) {
	for _, object := range objects {
		if object["apiVersion"] == apiVersion {
			continue
		}
		if err := converter.Convert(object, apiVersion); err != nil {
			return "", err
		}
		object["apiVersion"] = apiVersion
	}
	return encode(Map{"objects": list(objects)})
}
