// Takes every part of the Go helper through the sandbox. The configuration says which.
package main

import (
	"errors"
	"fmt"
	"time"

	"trimtab.dev/trimtab"
)

var (
	configMaps = trimtab.Kind{APIVersion: "v1", Kind: "ConfigMap"}
	secrets    = trimtab.Kind{APIVersion: "v1", Kind: "Secret"}
)

type configMap struct {
	trimtab.Object
	Data   map[string]string `json:"data"`
	Status map[string]any    `json:"status"`
}

type probe struct {
	Do string `json:"do"`
}

func init() { trimtab.Export(&probe{Do: "act"}) }

func main() {}

func (p *probe) Describe() (*trimtab.Manifest, error) {
	if p.Do == "any-kind" {
		return describeAnyKind(), nil
	}
	filter := trimtab.Filter{Labels: []trimtab.Requirement{trimtab.Absent("skip"), trimtab.NoneOf("tier")}}
	return trimtab.NewManifest("go-plugin", "1.0.0").
		Controller(trimtab.Controller{
			Name: "probe", Target: configMaps, Filter: filter,
			WakeBy: []trimtab.WakeBy{{Kind: secrets}, {Kind: secrets, ByName: true}, {Kind: secrets, ByLabel: "for"}},
			Batch:  time.Second, Every: time.Hour, RetryMax: time.Minute, EventSource: "go",
		}).
		ReadsWhole(configMaps).Applies(configMaps).WritesStatus(configMaps).Finalizes(configMaps).
		May(configMaps, trimtab.PermissionGet, trimtab.PermissionUpdate, trimtab.PermissionDelete).
		SignsWith("ca").ExtraRule("sign", "certificates.k8s.io", "signers").MemoVersion(1).
		Reads(secrets, "data"), nil
}

func (p *probe) Reconcile(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	target, err := trimtab.Target[configMap](snapshot)
	if err != nil {
		return err
	}
	switch p.Do {
	case "act":
		act(target, plan)
	case "read":
		return read(snapshot, plan)
	case "any-kind":
		return anyKind(snapshot, plan)
	case "sign":
		end := snapshot.Now().Add(snapshot.Monotonic())
		plan.SignCertificate("ca", trimtab.CertificateTemplate{Request: "PEM", NotBefore: snapshot.Now(), NotAfter: end})
		plan.SignToken("ca", trimtab.Map{"sub": "a"})
	case "conditions":
		conditions(target, snapshot.Now(), plan)
	case "allocate":
		// The host hands over many times the heap at which a collection would start.
		for range 400 {
			snapshot.RandomBytes(65_536)
		}
	case "give-up":
		plan.Delete(target.Ref())
		return fmt.Errorf("at last: %w", trimtab.Terminal(errors.New("no use")))
	case "spoil":
		plan.ApplyChild(target.Object, configMaps, "child", []int{})
	case "misread":
		_, err = trimtab.Get[struct{ Data map[string]time.Time }](snapshot, secrets.Ref("default", "a"))
	case "panic":
		target.Data["nil"] = "map"
	}
	return err
}

func act(target *configMap, plan *trimtab.Plan) {
	self, other := target.Ref(), configMaps.Ref("default", "other")
	data := trimtab.Map{"data": trimtab.Map{"text": "<\"é\\\n😀>"}}
	alive, free := plan.Confirm(target.Object), plan.ConfirmAbsent(other)
	plan.Get(self).ID("live")
	plan.Create(other, data).After(alive, nil, free).Tolerate(409).
		OnSuccess(trimtab.Notice{Reason: "Made", Message: "{name}", AboutObject: true}).
		OnFailure(trimtab.Notice{Reason: "NotMade", Message: "{error}"})
	plan.Replace(self, data)
	plan.JSONPatch(self, []trimtab.Map{{"op": "add", "path": "/data", "value": trimtab.Map{}}})
	plan.AddFinalizer(target.Object, "example.com/held").Force().ID("needless")
	plan.AddFinalizer(target.Object, "example.com/new").IfUnchanged()
	plan.RemoveFinalizer(target.Object, "example.com/held")
	plan.Delete(self).GracePeriodSeconds(0).Propagation(trimtab.PropagationOrphan)
	plan.Event("Seen", "half a character: \xc3")
	plan.Warning("Odd", "this one").About(self)
	plan.Remember([]byte("note"))
	plan.RequeueAfter(1500 * time.Microsecond)
	plan.RequeueAfter(time.Hour)
	plan.Retry("not yet")
}

func read(snapshot *trimtab.Snapshot, plan *trimtab.Plan) error {
	found, err := trimtab.Select[configMap](snapshot, configMaps, trimtab.Query{
		Labels: []trimtab.Requirement{trimtab.Exists("tier"), trimtab.NoneOf("tier", "db"), trimtab.Absent("skip")},
		Fields: []trimtab.Requirement{trimtab.OneOf("data.colour", "red", "blue")},
	})
	for _, object := range found {
		plan.Event("Found", object.Ref().String())
	}
	outcomes, errOutcomes := snapshot.Outcomes()
	for _, outcome := range outcomes {
		plan.Event("Outcome", fmt.Sprintln(outcome.ID, outcome.State, outcome.Refusal.Code))
	}
	plan.Event("Inputs", fmt.Sprintln(snapshot.Controller(), snapshot.Key(), snapshot.Now(), string(snapshot.Memo())))
	_, undeclared := trimtab.Get[trimtab.Object](snapshot, trimtab.Kind{APIVersion: "v1", Kind: "Pod"}.Ref("default", "a"))
	plan.Terminal(fmt.Sprint(undeclared))
	return errors.Join(err, errOutcomes)
}

func conditions(target *configMap, now time.Time, plan *trimtab.Plan) {
	const then = "2020-01-01T00:00:00Z"
	held := trimtab.Conditions{
		{"type": "Same", "status": "True", "reason": "A", "observedGeneration": 1.0, "lastTransitionTime": then},
		{"type": "Reworded", "status": "True", "reason": "A", "lastTransitionTime": then},
		{"type": "Flipped", "status": "True", "reason": "A", "lastTransitionTime": then},
		{"type": "Dropped", "status": "True"},
	}
	same := held.With(trimtab.NewCondition("Same", true, "A", "").With("observedGeneration", 1), now)
	plan.SetStatus(target.Object, trimtab.Map{"conditions": held}, trimtab.Map{"conditions": same})
	changed := held.Without("Dropped").
		With(trimtab.NewCondition("Reworded", true, "B", ""), now).
		With(trimtab.NewCondition("Flipped", false, "A", ""), now).
		With(trimtab.NewCondition("Added", held.Get("Same").IsTrue() && !held.Get("None").IsTrue(), "A", ""), now)
	plan.SetStatus(target.Object,
		trimtab.Map{"conditions": held, "kept": 1, "nested": trimtab.Map{"kept": 1, "gone": 1}},
		trimtab.Map{"conditions": changed, "kept": 1, "nested": trimtab.Map{"kept": 1}, "big": target.Status["big"]})
}
