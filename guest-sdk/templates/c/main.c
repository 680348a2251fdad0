// Keeps a ConfigMap with a message for each Greeting.
//
// The bindings free what an export returns, so every string and list in it must come from malloc.

#include <stdlib.h>

#include "json.h"
#include "reconciler.h"

// The plugin sees only the fields that are listed here, and only a change to those wakes it.
static const char MANIFEST[] =
    "{\"manifestVersion\": 1, \"name\": \"__name__\", \"version\": \"0.1.0\","
    " \"reads\": [{\"apiVersion\": \"example.com/v1\", \"kind\": \"Greeting\", \"fields\": [\"spec\"]},"
    "             {\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"fields\": [\"data\"]}],"
    " \"writes\": [{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\", \"verbs\": [\"create\", \"patch\"]}],"
    " \"controllers\": [{\"name\": \"greeting\","
    "                    \"target\": {\"apiVersion\": \"example.com/v1\", \"kind\": \"Greeting\"}}]}";

bool exports_reconciler_describe(reconciler_json_t *config, reconciler_json_t *manifest, text_t *refusal) {
    if (!json_is_empty(*config)) {
        reconciler_string_dup(refusal, "this plugin takes no configuration; remove it");
        return false;
    }
    reconciler_string_dup(manifest, MANIFEST);
    return true;
}

static text_t config_map_for(text_t greeting) {
    text_t metadata = json_member(greeting, "metadata");
    char *body;
    size_t length;
    FILE *out = open_memstream(&body, &length);
    if (out == NULL)
        abort();
    fputs("{\"metadata\": {\"ownerReferences\": [{\"apiVersion\": \"example.com/v1\", \"kind\": \"Greeting\",", out);
    fputs(" \"controller\": true, \"blockOwnerDeletion\": true, \"name\": \"", out);
    json_escape(out, json_text(json_member(metadata, "name")));
    fputs("\", \"uid\": \"", out);
    json_escape(out, json_text(json_member(metadata, "uid")));
    fputs("\"}]}, \"data\": {\"message\": \"Hello, ", out);
    json_escape(out, json_text(json_member(json_member(greeting, "spec"), "who")));
    fputs("!\"}}", out);
    if (ferror(out) || fclose(out) != 0)
        abort();
    return (text_t){(uint8_t *)body, length};
}

void exports_reconciler_reconcile(reconciler_plan_t *plan) {
    *plan = (reconciler_plan_t){.verdict.tag = TRIMTAB_PLUGIN_TYPES_VERDICT_DONE};
    text_t greeting;
    // The garbage collector removes the ConfigMap with its owner.
    if (!trimtab_plugin_snapshot_target(&greeting) ||
        json_member(json_member(greeting, "metadata"), "deletionTimestamp").len > 0)
        return;

    // Plan this every time: the host sends it only if something differs.
    trimtab_plugin_types_request_t apply = {.verb = TRIMTAB_PLUGIN_TYPES_VERB_APPLY, .body = config_map_for(greeting)};
    reconciler_string_dup(&apply.object.kind.api_version, "v1");
    reconciler_string_dup(&apply.object.kind.kind, "ConfigMap");
    trimtab_plugin_snapshot_current_key(&apply.object.key);
    reconciler_string_dup(&apply.options, "{\"force\": true, \"tolerate\": [\"NamespaceTerminating\"]}");

    trimtab_plugin_types_action_t *action = calloc(1, sizeof *action);
    if (action == NULL)
        abort();
    action->effect.tag = TRIMTAB_PLUGIN_TYPES_EFFECT_REQUEST;
    action->effect.val.request = apply;
    plan->actions = (trimtab_plugin_types_list_action_t){action, 1};
}
