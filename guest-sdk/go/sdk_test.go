package trimtab

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheValuesThatEverySDKMustAgreeOn(t *testing.T) {
	var vectors struct {
		Hashes, Quantities          [][]any
		Selectors                   [][]string
		BadSelectors, BadQuantities []string
	}
	equal(t, newDecoder(string(must(os.ReadFile("../vectors.json")))).Decode(&vectors), nil)
	for _, vector := range vectors.Hashes {
		equal(t, must(ContentHash(vector[0])), vector[1])
	}
	for _, vector := range vectors.Selectors {
		equal(t, must(SelectorText(must(ParseSelector(vector[0])))), vector[1])
	}
	for _, vector := range vectors.Quantities {
		quantity := must(ParseQuantity(vector[0].(string)))
		equal(t, []any{vector[0], quantity.Units(), quantity.Millis()}, vector)
	}
	for _, text := range vectors.BadSelectors {
		_, err := ParseSelector(text)
		equal(t, err, fmt.Sprintf("%q is not a label selector", text))
	}
	for _, text := range vectors.BadQuantities {
		_, err := ParseQuantity(text)
		equal(t, err, fmt.Sprintf("%q is not a quantity such as 100m or 1.5Gi", text))
	}
	_, err := SelectorText([]Requirement{OneOf("a", "b,c=d")})
	equal(t, err, `the test of "a" fits no label selector`)
}

func TestAStructGivesTheFieldsAndTheSchema(t *testing.T) {
	type Site struct {
		Object
		Spec struct {
			Size  int        `json:"size" schema:"{\"default\":1}"`
			Since *time.Time `json:"since"`
			Ports []struct {
				Name string `json:"name" doc:"What it is for."`
			} `json:"ports"`
		} `json:"spec"`
	}
	sites := Kind{"example.com/v1", "Site"}
	equal(t, NewManifest("a", "1").ReadsType(sites, Site{}).reads[0].Fields, "[spec.size spec.since spec.ports.name]")
	schema := NewManifest("a", "1").Defines(CustomResource{Kind: sites, Type: Site{}}).lists["defines"][0].(Map)["schema"]
	equal(t, must(encode(schema)), `{"properties":{"spec":{"properties":{"ports":{"items":{"properties":{"name":`+
		`{"description":"What it is for.","type":"string"}},"required":["name"],"type":"object"},"type":"array"},`+
		`"since":{"format":"date-time","type":"string"},"size":{"default":1,"type":"integer"}},"required":["ports"],`+
		`"type":"object"}},"required":["spec"],"type":"object"}`)
}

// Answers queries by labels and by the controlling owner.
type objects struct {
	source
	all []Object
}

func (o objects) selected(_ Kind, query Query) (texts []string, err error) {
	for _, object := range o.all {
		fields, matches := map[string]string{}, true
		if owner := object.Controller(); owner != nil {
			fields["controller.uid"] = owner.UID
		}
		for _, test := range query.Labels {
			matches = matches && test.holdsFor(object.Metadata.Labels)
		}
		if matches && query.Fields[0].holdsFor(fields) {
			texts = append(texts, string(must(json.Marshal(object))))
		}
	}
	return texts, nil
}

func TestAClaimAdoptsAfterAConfirmAndReleases(t *testing.T) {
	owner := Object{"example.com/v1", "Site", Meta{Name: "site", UID: "1"}}
	pod := func(name, app string, owners ...OwnerReference) Object {
		return Object{"v1", "Pod", Meta{Name: name, Labels: map[string]string{"app": app}, OwnerReferences: owners}}
	}
	all := []Object{pod("own", "web", referenceTo(owner)), pod("stray", "db", referenceTo(owner)), pod("orphan", "web")}
	claim := func(all []Object) ([]Object, bool, *Plan) {
		plan := &Plan{}
		children, settled, err := Claim[Object](&Snapshot{objects{all: all}}, plan, Kind{"v1", "Pod"}, owner, []Requirement{OneOf("app", "web")})
		equal(t, err, nil)
		return children, settled, plan
	}
	_, settled, plan := claim(all)
	release, adoption := plan.steps[0].effect.(*request), plan.steps[2].effect.(*request)
	equal(t, []any{settled, release.object, adoption.object, plan.steps[2].after}, "[false Pod stray Pod orphan [1]]")
	equal(t, strings.Contains(release.body, `"$patch":"delete"`) && strings.Contains(adoption.body, `"controller":true`), true)

	children, settled, plan := claim(all[:1])
	equal(t, []any{settled, children[0].Metadata.Name, len(plan.steps)}, "[true own 0]")
}
