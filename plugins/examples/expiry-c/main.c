// An example in C: deletes a ConfigMap once it is as old as its label example.com/ttl-seconds says.
//
// The bindings free what an export returns, so every string and list in it must come from malloc.

#define _GNU_SOURCE

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "json.h"
#include "reconciler.h"

#define LABEL "example.com/ttl-seconds"
#define CONFIG_MAP "\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\""

static const char MANIFEST[] = "{\"manifestVersion\": 1, \"name\": \"expiry\", \"version\": \"1.0.0\","
                               " \"reads\": [{" CONFIG_MAP ", \"fields\": [\"metadata.creationTimestamp\"]}],"
                               " \"writes\": [{" CONFIG_MAP ", \"verbs\": [\"delete\"]}],"
                               " \"controllers\": [{\"name\": \"expiry\", \"target\": {" CONFIG_MAP "},"
                               " \"filter\": {\"labels\": [{\"key\": \"" LABEL "\", \"operator\": \"exists\"}]}}]}";

bool exports_reconciler_describe(reconciler_json_t *config, reconciler_json_t *manifest, text_t *refusal) {
    bool accepted = json_is_empty(*config);
    if (accepted)
        reconciler_string_dup(manifest, MANIFEST);
    else
        reconciler_string_dup(refusal, "expiry takes no configuration; remove it");
    return accepted;
}

static void give_up(reconciler_plan_t *plan, const char *why) {
    plan->verdict.tag = TRIMTAB_PLUGIN_TYPES_VERDICT_TERMINAL;
    reconciler_string_dup(&plan->verdict.val.terminal, why);
}

static void delete_target(reconciler_plan_t *plan) {
    trimtab_plugin_types_action_t *action = calloc(1, sizeof *action);
    if (action == NULL)
        abort();
    action->effect.tag = TRIMTAB_PLUGIN_TYPES_EFFECT_REQUEST;
    trimtab_plugin_types_request_t *request = &action->effect.val.request;
    request->verb = TRIMTAB_PLUGIN_TYPES_VERB_DELETE;
    reconciler_string_dup(&request->object.kind.api_version, "v1");
    reconciler_string_dup(&request->object.kind.kind, "ConfigMap");
    trimtab_plugin_snapshot_current_key(&request->object.key);
    // Somebody may have just given it longer to live.
    reconciler_string_dup(&request->options, "{\"ifUnchanged\": true, \"tolerate\": [404]}");
    plan->actions = (trimtab_plugin_types_list_action_t){action, 1};
}

void exports_reconciler_reconcile(reconciler_plan_t *plan) {
    *plan = (reconciler_plan_t){.verdict.tag = TRIMTAB_PLUGIN_TYPES_VERDICT_DONE};
    text_t target;
    if (!trimtab_plugin_snapshot_target(&target))
        return;
    text_t metadata = json_member(target, "metadata");
    text_t label = json_member(json_member(metadata, "labels"), LABEL);
    // An object that has just lost the label is run once more.
    if (label.len == 0 || json_member(metadata, "deletionTimestamp").len > 0)
        return;

    text_t ttl = json_text(label);
    if (ttl.len == 0 || ttl.len > 12 || strspn((char *)ttl.ptr, "0123456789") != ttl.len) {
        give_up(plan, "the label " LABEL " must be a whole number of at most 12 digits");
        return;
    }
    struct tm created = {0};
    if (!strptime((char *)json_text(json_member(metadata, "creationTimestamp")).ptr, "%Y-%m-%dT%H:%M:%SZ", &created)) {
        give_up(plan, "the ConfigMap has no creationTimestamp, so its age is unknown");
        return;
    }

    int64_t left_ms = (timegm(&created) + atoll((char *)ttl.ptr)) * 1000 - (int64_t)trimtab_plugin_snapshot_now_ms();
    if (left_ms <= 0) {
        delete_target(plan);
    } else {
        // A key that wakes early sets its timer again.
        plan->requeue_after_ms.is_some = true;
        plan->requeue_after_ms.val = left_ms < UINT32_MAX ? left_ms : UINT32_MAX;
    }
}
