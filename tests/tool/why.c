#include "why.h"

#include <stdio.h>

const char *said(struct skuad *driver, const char *cause)
{
    static char text[8 * KIB];
    const json_t *diagnoses = run_json(WHY(driver), "diagnoses");
    size_t used = 0;
    for (size_t i = 0; i < json_array_size(diagnoses) && used < sizeof text / 2; i++) {
        const char *its_cause, *sentence, *remedy;
        assert_int_equal(json_unpack(json_array_get(diagnoses, i), "{ss ss ss}", "cause",
                                     &its_cause, "text", &sentence, "remedy", &remedy),
                         0);
        assert_true(*sentence && *remedy);
        if (strcmp(its_cause, cause) == 0)
            used += (size_t)snprintf(text + used, sizeof text - used, "%s %s\n", sentence, remedy);
    }
    text[used] = '\0';
    return text;
}

const char *await_said(struct skuad *driver, const char *cause, const char *part)
{
    char *wanted = strdup(part);
    const char *text;
    for (int64_t deadline_ns = monotonic_ns() + AWAIT_NS;
         !strstr(text = said(driver, cause), wanted);)
        if (monotonic_ns() > deadline_ns)
            FAIL("no %s with '%s' in:\n%s", cause, wanted, run_output(TOOL(driver, "why")));
    free(wanted);
    return text;
}
