/* Prints a CPU's merged profile as JSON lines, for the tests that check it against vendor data.
 * Usage: dump-profile CPU [PROFILE_FILE] */
#include "format/profile/profile.h"

#include <inttypes.h>
#include <stdio.h>

static void print_summand(const struct signal *signal, size_t choice, const struct summand *summand)
{
    const struct spec *spec = &summand->spec;
    printf("{\"is\":\"event\",\"signal\":\"%s\",\"choice\":%zu,\"factor\":%.17g,\"text\":\"%s\","
           "\"pmu\":\"%s\",\"name\":\"%s\",\"label\":\"%s\",\"modifiers\":\"%s\",\"user\":%d,"
           "\"scopes\":%" PRIu32 ",\"terms\":{",
           signal->name, choice, summand->factor, spec->text, spec->pmu, spec->name, spec->label,
           spec->modifiers, signal->origin.user, signal->scopes);
    for (size_t i = 0; i < spec->term_count; i++)
        printf("%s\"%s\":%" PRIu64, i ? "," : "", spec->terms[i].key, spec->terms[i].value);
    puts("}}");
}

static void print_signal(const struct signal *signal)
{
    printf("{\"is\":\"signal\",\"name\":\"%s\",\"estimate\":%d,\"uses\":[", signal->name,
           signal->estimate);
    const char *comma = "";
    for (size_t i = 0; i < signal->formula_count; i++)
        for (size_t k = 0; k < signal->formulas[i].step_count; k++)
            if (step_has_name(&signal->formulas[i].steps[k])) {
                printf("%s\"%s\"", comma, signal->formulas[i].steps[k].name);
                comma = ",";
            }
    puts("]}");
    for (size_t i = 0; i < signal->choice_count; i++)
        for (size_t k = 0; k < signal->choices[i].count; k++)
            print_summand(signal, i, &signal->choices[i].summands[k]);
}

static void print_list(const struct list *list)
{
    static const char *const kinds[] = { "group", "set", "view" };
    printf("{\"is\":\"%s\",\"name\":\"%s\",\"members\":[", kinds[list->kind], list->name);
    for (size_t i = 0; i < list->count; i++)
        printf("%s\"%s\"", i ? "," : "", list->members[i]);
    puts("]}");
}

int main(int argc, char **argv)
{
    struct error err = { 0 };
    struct profile *profile = profile_open(argv[1], &err);
    if (!profile || (argc > 2 && profile_add_file(profile, argv[2], NULL, &err) < 0)) {
        error_print("dump-profile", &err);
        profile_close(profile);
        return 1;
    }
    printf("{\"is\":\"profile\",\"name\":\"%s\"}\n", profile->name);
    array_each (signal, profile->signals)
        print_signal(signal);
    array_each (metric, profile->metrics)
        printf("{\"is\":\"metric\",\"name\":\"%s\",\"described\":%d}\n", metric->name,
               *metric->about && *metric->unit);
    array_each (list, profile->lists)
        print_list(list);
    profile_close(profile);
    return 0;
}
