package trimtab

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	exports "trimtab.dev/trimtab/internal/wit/export_wit_world"
	log "trimtab.dev/trimtab/internal/wit/trimtab_plugin_log"
	snapshot "trimtab.dev/trimtab/internal/wit/trimtab_plugin_snapshot"
	wit "trimtab.dev/trimtab/internal/wit/trimtab_plugin_types"
	"trimtab.dev/trimtab/internal/wit/types"
	_ "trimtab.dev/trimtab/internal/wit/wit_exports"
)

func init() {
	writeLog = func(level Level, line string) { log.Log(uint8(min(level, LevelError)), valid(line)) }
	exports.Describe = func(config string) types.Result[string, string] {
		defer logPanic()
		manifest, err := describe(exported, config)
		if err != nil {
			return types.Err[string](valid(err.Error()))
		}
		return types.Ok[string, string](manifest)
	}
	exports.Webhook = func(name, config, request string) types.Result[string, string] {
		defer logPanic()
		answer, err := answerWebhook(exported, name, config, request)
		if err != nil {
			return types.Err[string](valid(err.Error()))
		}
		return types.Ok[string, string](answer)
	}
	exports.Reconcile = func() wit.Plan {
		defer logPanic()
		return witPlan(reconcile(exported, snapshot.Config(), host{}))
	}
}

// Without this the host would report the end of the stack trace, which lacks the message.
func logPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	// Frame 2 is the runtime's, as are those after it for a panic that the runtime raised.
	place := ""
	for depth := 2; place == ""; depth++ {
		counter, file, line, found := runtime.Caller(depth)
		if !found {
			break
		}
		if !strings.HasPrefix(runtime.FuncForPC(counter).Name(), "runtime.") {
			place = fmt.Sprintf(" (at %s:%d)", file, line)
		}
	}
	Logf(LevelError, "panic: %v%s", cause, place)
	panic(cause)
}

type host struct{}

func (host) controller() string               { return snapshot.Controller() }
func (host) target() string                   { return snapshot.Target().Some() }
func (host) nowMs() uint64                    { return snapshot.NowMs() }
func (host) monotonicMs() uint64              { return snapshot.MonotonicMs() }
func (host) randomBytes(length uint32) []byte { return snapshot.RandomBytes(length) }
func (host) memo() []byte                     { return snapshot.Memo() }
func (host) outcomes() []string               { return snapshot.Outcomes() }

func (host) key() Key {
	key := snapshot.CurrentKey()
	return Key{key.Namespace.Some(), key.Name}
}

func (host) get(object Ref) (string, error) {
	found, err := answer(snapshot.Get(witRef(object)))
	return found.Some(), err
}

func (host) selected(kind Kind, query Query) ([]string, error) {
	return answer(snapshot.Select(witKind(kind), wit.Query{
		Namespace: unlessEmpty(query.Namespace),
		Labels:    each(query.Labels, witRequirement),
		Fields:    each(query.Fields, witRequirement),
	}))
}

func answer[T any](result types.Result[T, string]) (T, error) {
	if result.Tag() == types.ResultErr {
		return result.Ok(), errors.New(result.Err())
	}
	return result.Ok(), nil
}

func witPlan(plan *Plan) wit.Plan {
	verdict := wit.MakeVerdictDone()
	switch plan.verdict {
	case retry:
		verdict = wit.MakeVerdictRetry(valid(plan.why))
	case giveUp:
		verdict = wit.MakeVerdictTerminal(valid(plan.why))
	}
	return wit.Plan{Actions: each(plan.steps, witAction), Verdict: verdict, RequeueAfterMs: optional(plan.requeue, millis)}
}

func witAction(step *Step) wit.Action {
	action := wit.Action{After: step.after, Id: optional(step.id, valid)}
	switch effect := step.effect.(type) {
	case *request:
		action.Effect = wit.MakeEffectRequest(wit.Request{
			Verb:        uint8(effect.verb),
			Object:      witRef(effect.object),
			Subresource: unlessEmpty(effect.subresource),
			Body:        valid(effect.body),
			Options:     step.writtenOptions(),
		})
	case *confirm:
		action.Effect = wit.MakeEffectConfirm(types.Tuple2[wit.ObjectRef, types.Option[string]]{
			F0: witRef(effect.object),
			F1: optional(effect.uid, valid),
		})
	case *event:
		action.Effect = wit.MakeEffectEvent(wit.Event{
			About:   optional(effect.about, witRef),
			Warning: effect.warning,
			Reason:  valid(effect.reason),
			Message: valid(effect.message),
		})
	case remember:
		action.Effect = wit.MakeEffectRemember(effect)
	case *extension:
		action.Effect = wit.MakeEffectExtension(types.Tuple2[string, string]{
			F0: valid(effect.name),
			F1: valid(effect.writtenArgument(step.options)),
		})
	}
	return action
}

func witKind(kind Kind) wit.ResourceKind {
	return wit.ResourceKind{ApiVersion: valid(kind.APIVersion), Kind: valid(kind.Kind)}
}

func witRef(object Ref) wit.ObjectRef {
	key := wit.ObjectKey{Namespace: unlessEmpty(object.Key.Namespace), Name: valid(object.Key.Name)}
	return wit.ObjectRef{Kind: witKind(object.Kind), Key: key}
}

func witRequirement(test Requirement) wit.Requirement {
	return wit.Requirement{Key: valid(test.key), Operator: uint8(test.operator), Values: each(test.values, valid)}
}

// A Go string may hold any bytes, but handing over one that is not UTF-8 traps.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func unlessEmpty(text string) types.Option[string] {
	if text == "" {
		return types.None[string]()
	}
	return types.Some(valid(text))
}

func optional[T, U any](value *T, convert func(T) U) types.Option[U] {
	if value == nil {
		return types.None[U]()
	}
	return types.Some(convert(*value))
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for index, item := range items {
		converted[index] = convert(item)
	}
	return converted
}
