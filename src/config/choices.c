#include "config/choices.h"

#include <stdio.h>

#include "config/config.h"

const struct choice bool_choices[] = {{true, "true on 1"}, {false, "false off 0"}, {0}};

const struct choice threading_choices[] = {
    {THREADING_DEDICATED, "DEDICATED"},
    {THREADING_SHARED_NETWORK, "SHARED_NETWORK"},
    {THREADING_SHARED, "SHARED"},
    {THREADING_INVOKER, "INVOKER"},
    {0},
};

const struct choice idle_choices[] = {
    {CHOICE_STRATEGY, "backoff aeron_idle_strategy_backoff BackoffIdleStrategy"},
    {CHOICE_STRATEGY, "sleep-ns sleeping aeron_idle_strategy_sleeping SleepingIdleStrategy"},
    {CHOICE_STRATEGY, "sleep-ms SleepingMillisIdleStrategy"},
    {CHOICE_STRATEGY, "yield aeron_idle_strategy_yielding YieldingIdleStrategy"},
    {CHOICE_STRATEGY, "spin aeron_idle_strategy_busy_spinning BusySpinIdleStrategy"},
    {CHOICE_STRATEGY, "noop aeron_idle_strategy_noop NoOpIdleStrategy"},
    {CHOICE_STRATEGY, "controllable ControllableIdleStrategy"},
    {0},
};

const struct choice flow_choices[] = {
    {CHOICE_STRATEGY, "max unicast_max multicast_max aeron_unicast_flow_control_strategy_supplier "
                      "aeron_max_multicast_flow_control_strategy_supplier UnicastFlowControl "
                      "MaxMulticastFlowControl MaxMulticastFlowControlSupplier"},
    {CHOICE_STRATEGY, "min multicast_min aeron_min_flow_control_strategy_supplier "
                      "MinMulticastFlowControl MinMulticastFlowControlSupplier"},
    {CHOICE_STRATEGY, "tagged multicast_tagged aeron_tagged_flow_control_strategy_supplier "
                      "TaggedMulticastFlowControl TaggedMulticastFlowControlSupplier "
                      "PreferredMulticastFlowControl PreferredMulticastFlowControlSupplier"},
    {CHOICE_KEEP, "DefaultUnicastFlowControlSupplier DefaultMulticastFlowControlSupplier"},
    {0},
};

const struct choice congestion_choices[] = {
    {CHOICE_STRATEGY, "default aeron_congestion_control_default_strategy_supplier "
                      "DefaultCongestionControlSupplier"},
    {CHOICE_STRATEGY, "static aeron_static_window_congestion_control_strategy_supplier"},
    {CHOICE_STRATEGY,
     "cubic aeron_cubic_congestion_control_strategy_supplier CubicCongestionControlSupplier"},
    {CHOICE_STRATEGY, "adaptive"},
    {0},
};

const struct choice group_choices[] = {
    {GROUP_INFER, "infer"},
    {GROUP_TRUE, "true FORCE_TRUE"},
    {GROUP_FALSE, "false FORCE_FALSE"},
    {0},
};

const struct choice termination_choices[] = {
    {CHOICE_STRATEGY,
     "deny aeron_driver_termination_validator_default_deny DefaultDenyTerminationValidator"},
    {CHOICE_STRATEGY,
     "allow aeron_driver_termination_validator_default_allow DefaultAllowTerminationValidator"},
    {0},
};

const struct choice factory_choices[] = {{CHOICE_STRATEGY, "default"}, {0}};

const struct choice resolver_choices[] = {
    {CHOICE_STRATEGY, "default aeron_default_name_resolver_supplier"},
    {CHOICE_STRATEGY, "driver aeron_driver_name_resolver_supplier"},
    {CHOICE_STRATEGY, "csv_table aeron_csv_table_name_resolver_supplier"},
    {0},
};

const struct choice interceptor_choices[] = {
    {INTERCEPTOR_LOSS, "loss"},
    {INTERCEPTOR_FIXED_LOSS, "fixed-loss"},
    {INTERCEPTOR_MULTI_GAP_LOSS, "multi-gap-loss"},
    {0},
};

const struct choice socket_layer_choices[] = {
    {0, "default aeron_udp_channel_transport_bindings_default"},
    {0},
};

const struct choice send_supplier_choices[] = {
    {SUPPLIER_DEFAULT, "default DefaultSendChannelEndpointSupplier"},
    {SUPPLIER_DEBUG, "debug DebugSendChannelEndpointSupplier"},
    {0},
};

const struct choice receive_supplier_choices[] = {
    {SUPPLIER_DEFAULT, "default DefaultReceiveChannelEndpointSupplier"},
    {SUPPLIER_DEBUG, "debug DebugReceiveChannelEndpointSupplier"},
    {0},
};

const struct choice *choice_find(const struct choice *choices, struct chars name)
{
    /* Only the stock packages are skipped, since a site's own class may have the same short name
     * and behave differently. */
    chars_skip(&name, "org.agrona.concurrent.");
    chars_skip(&name, "io.aeron.driver.");
    chars_skip(&name, "ext.");

    for (; choices->names; choices++) {
        for (struct chars rest = chars_of(choices->names); rest.at;) {
            struct chars known = chars_cut(&rest, ' ');
            if (known.length == name.length && strncasecmp(known.at, name.at, name.length) == 0)
                return choices;
        }
    }
    return NULL;
}

struct chars choice_first_name(const struct choice *choice)
{
    struct chars names = chars_of(choice->names);
    return chars_cut(&names, ' ');
}

struct choice_text choice_name(const struct choice *choices, int value)
{
    struct choice_text name = {{0}};
    while (choices->names && choices->value != value)
        choices++;
    if (choices->names)
        chars_copy(choice_first_name(choices), name.text, sizeof name.text);
    return name;
}

static bool is_listed(const struct choice *choice)
{
    return choice->names && choice->value != CHOICE_KEEP;
}

struct choice_text choice_list(const struct choice *choices)
{
    struct choice_text list = {{0}};
    for (const struct choice *choice = choices; is_listed(choice); choice++) {
        size_t length = strlen(list.text);
        const char *separator = is_listed(choice + 1) ? ", " : " or ";
        struct chars name = choice_first_name(choice);
        snprintf(list.text + length, sizeof list.text - length, "%s%.*s",
                 choice == choices ? "" : separator, CHARS_QUOTE(name));
    }
    return list;
}
