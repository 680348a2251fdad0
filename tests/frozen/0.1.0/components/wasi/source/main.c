// Uses WASI as a language runtime does, through the adapter that Go components have too, and remembers what it got.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "reconciler.h"

extern char **environ;

bool exports_reconciler_describe(reconciler_json_t *config, reconciler_json_t *manifest, reconciler_string_t *refusal) {
    (void)config, (void)refusal;
    reconciler_string_dup(manifest, "{\"manifestVersion\": 1, \"name\": \"wasi\", \"version\": \"0.1.0\","
                                    " \"controllers\": [{\"name\": \"wasi\"}]}");
    return true;
}

void exports_reconciler_reconcile(reconciler_plan_t *plan) {
    struct timespec wall, before, after;
    unsigned entropy = 0;
    clock_gettime(CLOCK_REALTIME, &wall);
    clock_gettime(CLOCK_MONOTONIC, &before);
    int slept = usleep(1000);
    clock_gettime(CLOCK_MONOTONIC, &after);
    getentropy(&entropy, sizeof entropy);
    puts("a line on stdout");
    fflush(stdout);
    fputs("a line on stderr\n", stderr);

    char *memo = malloc(256);
    trimtab_plugin_types_action_t *action = calloc(1, sizeof *action);
    if (memo == NULL || action == NULL)
        abort();
    int length = snprintf(memo, 256, "time %lld, sleep %d, elapsed %ld, random %08x, variables %d, files %d, input %d",
                          (long long)wall.tv_sec, slept, after.tv_nsec - before.tv_nsec, entropy,
                          environ != NULL && environ[0] != NULL, fopen("file", "w") != NULL, getchar() != EOF);
    action->effect.tag = TRIMTAB_PLUGIN_TYPES_EFFECT_REMEMBER;
    action->effect.val.remember.ptr = (uint8_t *)memo;
    action->effect.val.remember.len = length;
    *plan = (reconciler_plan_t){.actions = {action, 1}, .verdict.tag = TRIMTAB_PLUGIN_TYPES_VERDICT_DONE};
}
