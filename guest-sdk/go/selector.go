package trimtab

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// LabelSelector is a selector as objects hold it. An empty one matches everything.
type LabelSelector struct {
	MatchLabels      map[string]string `json:"matchLabels,omitempty"`
	MatchExpressions []struct {
		Key      string   `json:"key"`
		Operator string   `json:"operator"`
		Values   []string `json:"values,omitempty"`
	} `json:"matchExpressions,omitempty"`
}

// Requirements gives its tests, for a [Query] or [Claim].
func (s LabelSelector) Requirements() ([]Requirement, error) {
	var all []Requirement
	for _, key := range slices.Sorted(maps.Keys(s.MatchLabels)) {
		all = append(all, OneOf(key, s.MatchLabels[key]))
	}
	for _, test := range s.MatchExpressions {
		at := slices.Index([]string{"In", "NotIn", "Exists", "DoesNotExist"}, test.Operator)
		if at < 0 {
			return nil, Terminal(fmt.Errorf("a label selector has no operator %q", test.Operator))
		}
		all = append(all, Requirement{test.Key, operator(at), test.Values})
	}
	return all, nil
}

// ParseSelector reads a selector as kubectl takes one, such as "app=web,tier in (a,b),!old".
func ParseSelector(text string) ([]Requirement, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var all []Requirement
	start, isInSet := 0, false
	for at, next := range text + "," {
		isInSet = (next == '(' || isInSet && next != ')') && at < len(text)
		if next == ',' && !isInSet {
			term := parseTerm(strings.TrimSpace(text[start:at]))
			if !term.fitsSelector() {
				return nil, fmt.Errorf("%q is not a label selector", text)
			}
			all, start = append(all, term), at+1
		}
	}
	return all, nil
}

// What is no term gives a requirement that fits no selector.
func parseTerm(text string) Requirement {
	term := func(key string, test operator, values ...string) Requirement {
		for at := range values {
			values[at] = strings.TrimSpace(values[at])
		}
		return Requirement{strings.TrimSpace(key), test, values}
	}
	if head, set, isSet := strings.Cut(text, "("); isSet {
		set, isClosed := strings.CutSuffix(set, ")")
		words := strings.Fields(head)
		if !isClosed || len(words) != 2 || words[1] != "in" && words[1] != "notin" {
			return Requirement{}
		}
		return term(words[0], map[string]operator{"in": oneOf, "notin": noneOf}[words[1]], strings.Split(set, ",")...)
	}
	for _, sign := range []string{"!=", "==", "="} {
		if key, value, found := strings.Cut(text, sign); found {
			return term(key, map[bool]operator{false: oneOf, true: noneOf}[sign == "!="], value)
		}
	}
	if key, isAbsent := strings.CutPrefix(text, "!"); isAbsent {
		return term(key, absent)
	}
	return term(text, exists)
}

// SelectorText writes tests of labels in that way. A key or value that no label could have is an error.
func SelectorText(requirements []Requirement) (string, error) {
	var terms []string
	for _, r := range requirements {
		if !r.fitsSelector() {
			return "", fmt.Errorf("the test of %q fits no label selector", r.key)
		}
		values := strings.Join(r.values, ",")
		forms := [...]string{r.key + "=" + values, r.key + "!=" + values, r.key, "!" + r.key}
		if len(r.values) > 1 {
			forms[oneOf], forms[noneOf] = r.key+" in ("+values+")", r.key+" notin ("+values+")"
		}
		terms = append(terms, forms[r.operator])
	}
	return strings.Join(terms, ","), nil
}

func (r Requirement) fitsSelector() bool {
	const allowed = "-_./0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	hasValues := len(r.values) > 0 || r.operator == exists || r.operator == absent
	return r.key != "" && hasValues && strings.Trim(r.key+strings.Join(r.values, ""), allowed) == ""
}

func (r Requirement) holdsFor(labels map[string]string) bool {
	value, isPresent := labels[r.key]
	isListed := isPresent && slices.Contains(r.values, value)
	return [...]bool{isListed, !isListed, isPresent, !isPresent}[r.operator]
}
