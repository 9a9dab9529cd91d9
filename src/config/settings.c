#include "config/settings.h"

#include "base/bits.h"

/* Every row gives the name, the field and the default, then what is particular to its kind, then
 * the help, which other members may follow. The compiler checks each field's type. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): neither a type nor a member can stand in them. */
#define ROW(setting, kind_, type, field, default_, ...)                                          \
    {.name = (setting), .kind = (kind_), .fallback = (default_),                                 \
     .offset = _Generic(((struct config *)0)->field, type: offsetof(struct config, field)),      \
     .help = __VA_ARGS__}
#define BOOL(setting, field, ...) ROW(setting, SETTING_BOOL, bool, field, __VA_ARGS__)
#define TEXT(setting, field, ...) ROW(setting, SETTING_TEXT, const char *, field, __VA_ARGS__)
#define PATH(setting, field, ...) TEXT(setting, field, "", __VA_ARGS__, .is_path = true)
#define PORTS(setting, field, ...)                                                               \
    ROW(setting, SETTING_PORT_RANGE, struct port_range, field, "0 0", __VA_ARGS__)
#define CHOICE(setting, field, default_, list, ...)                                              \
    ROW(setting, SETTING_CHOICE, unsigned, field, default_, __VA_ARGS__, .choices = (list))
#define NAMES(kind, list)                                                                        \
    .choices = (list), .names_strategy = true, .strategy_kind = SKUA_STRATEGY_##kind
#define STRATEGY(type, kind, list, setting, field, default_, ...)                                \
    ROW(setting, SETTING_STRATEGY, const struct type *, field, default_, __VA_ARGS__,            \
        NAMES(kind, list))
#define FLOW(...) STRATEGY(skua_flow_control, FLOW_CONTROL, flow_choices, __VA_ARGS__)
#define CONGESTION(...)                                                                          \
    STRATEGY(skua_congestion_control, CONGESTION_CONTROL, congestion_choices, __VA_ARGS__)
#define RESOLVER(setting, field, default_, ...)                                                  \
    ROW(setting, SETTING_STRATEGY_NAME, char *, field, default_, __VA_ARGS__,                    \
        NAMES(NAME_RESOLVER, resolver_choices))
#define NUMBER(setting, kind, field, default_, low, high, ...)                                   \
    ROW(setting, kind, int64_t, field, default_, __VA_ARGS__, .min = (low), .max = (high))
#define INTEGER(setting, ...) NUMBER(setting, SETTING_INTEGER, __VA_ARGS__)
#define SIZE(setting, ...) NUMBER(setting, SETTING_SIZE, __VA_ARGS__)
#define DURATION(setting, field, default_, low, ...)                                             \
    NUMBER(setting, SETTING_DURATION, field, default_, low, INT64_MAX, __VA_ARGS__)
#define INERT(setting, default_, ...)                                                            \
    {.name = (setting), .kind = SETTING_INERT, .fallback = (default_), .help = __VA_ARGS__}
#define REFUSED(setting, ...) {.name = (setting), .kind = SETTING_REFUSED, .help = __VA_ARGS__}
#define HEADING(title) {.kind = SETTING_HEADING, .help = (title)}

#define IDLE(prefix, field, thread)                                                              \
    TEXT(prefix ".idle.strategy", field.name, "backoff",                                         \
         "What " thread " does when it has no work.", NAMES(IDLE, idle_choices)),                \
    TEXT(prefix ".idle.strategy.init.args", field.args, "", "The argument of that strategy.")
#define DEBUG_LOSS(prefix, field, what)                                                          \
    TEXT(prefix ".loss.rate", field.rate_text, "0",                                              \
         "The share of " what " that the debug supplier loses, from 0 to 1."),                   \
    INTEGER(prefix ".loss.seed", field.seed, "-1", INT64_MIN, INT64_MAX,                         \
            "Makes that loss repeatable, unless it is -1.")
/* NOLINTEND(bugprone-macro-parentheses) */

#define US MICROSECOND_NS
#define MS MILLISECOND_NS
#define NO_PLUG_INS                                                                              \
    "Skua cannot load Aeron's plug-ins. Remove it, or write a strategy for skua.strategy.libraries."

static const struct choice security_mode_choices[] = {
    {SECURITY_OFF, "off"}, {SECURITY_ACCEPT, "accept"}, {SECURITY_SEND, "send"},
    {SECURITY_REQUIRE, "require"}, {0}};

const struct setting settings[] = {
    HEADING("Directory and files"),
    TEXT("aeron.dir", dir, "",
         "The driver's directory. Unless set, /dev/shm/aeron- and the user's name."),
    BOOL("aeron.dir.delete.on.start", dir_delete_on_start, "false",
         "Remove an earlier driver's files at start, unless that driver is known to be running."),
    BOOL("aeron.dir.delete.on.shutdown", dir_delete_on_shutdown, "false",
         "Remove the driver's files at exit."),
    BOOL("aeron.dir.warn.if.exists", dir_warn_if_exists, "false",
         "Warn if the directory is already there."),
    BOOL("skua.dir.allow.foreign.owner", dir_allow_foreign_owner, "false",
         "Accept a directory or link that another user owns in a world-writable parent."),
    INTEGER("aeron.driver.timeout", driver_timeout_ms, "10000", 0, INT64_MAX / MS,
            "Milliseconds for which a stock driver's heartbeat shows that it is alive."),
    BOOL("aeron.print.configuration", print_configuration, "false",
         "List every setting on stdout at start."),
    SIZE("aeron.conductor.buffer.length", conductor_buffer_length, "1049344", 64 * KIB + 768,
         GIB + 768, "The ring that carries clients' commands.",
         .power_of_two = true, .trailer_length = 768),
    SIZE("aeron.clients.buffer.length", clients_buffer_length, "1048704", 64 * KIB + 128,
         GIB + 128, "The buffer that carries events to clients.",
         .power_of_two = true, .trailer_length = 128),
    SIZE("aeron.counters.buffer.length", counters_buffer_length, "8m", 32 * KIB, 500 * MIB,
         "Counter values, 128 bytes each. Their labels take four times as much again.",
         .automatic = true),
    SIZE("aeron.error.buffer.length", error_buffer_length, "4m", 64 * KIB, INT32_MAX,
         "The error log.", .automatic = true),
    SIZE("aeron.loss.report.buffer.length", loss_report_length, "1m", KIB, INT32_MAX,
         "The loss report.", .automatic = true),
    SIZE("aeron.file.page.size", file_page_size, "4k", 4 * KIB, GIB,
         "Every file's length is a multiple of this.", .power_of_two = true),
    BOOL("aeron.term.buffer.sparse.file", sparse, "true",
         "Logs take storage only as they are used. The default of sparse."),
    BOOL("aeron.perform.storage.checks", perform_storage_checks, "true",
         "Check the free space before creating a log."),
    BOOL("skua.storage.reserve", storage_reserve, "true",
         "Reserve a sparse log's storage ahead of its writers, so that a full file system gives "
         "back pressure instead of SIGBUS."),
    SIZE("aeron.low.file.store.warning.threshold", low_storage_warning_length, "160m", 0, INT64_MAX,
         "Warn when the free space falls to this."),

    HEADING("Publications"),
    SIZE("aeron.term.buffer.length", term_length, "16m", 64 * KIB, GIB,
         "The default term-length for UDP.", .power_of_two = true, .automatic = true),
    SIZE("aeron.ipc.term.buffer.length", ipc_term_length, "64m", 64 * KIB, GIB,
         "The default term-length for IPC.", .power_of_two = true, .automatic = true),
    SIZE("aeron.mtu.length", mtu_length, "1408", 64, 65504,
         "The default mtu for UDP: the largest datagram, frame headers included.",
         .multiple_of = 32),
    SIZE("aeron.ipc.mtu.length", ipc_mtu_length, "1408", 64, 65504,
         "The default mtu for IPC: the largest frame.", .multiple_of = 32),
    SIZE("aeron.publication.term.window.length", publication_window_length, "0", 0, GIB,
         "How far a UDP publisher may lead the sender. 0 means half a term, which is the most."),
    SIZE("aeron.ipc.publication.term.window.length", ipc_publication_window_length, "0", 0, GIB,
         "How far an IPC publisher may lead its slowest subscriber. 0 means half a term."),
    DURATION("aeron.publication.linger.timeout", publication_linger_ns, "5s", US,
             "How long a drained publication stays to answer NAKs. The default of linger."),
    DURATION("aeron.publication.connection.timeout", publication_connection_timeout_ns, "5s", US,
             "A publication that gets no status message for this long is disconnected."),
    DURATION("aeron.publication.unblock.timeout", publication_unblock_timeout_ns, "15s", US,
             "A claim left open for this long is padded over. Must exceed the client time-out."),
    INTEGER("aeron.publication.reserved.session.id.low", reserved_session_id_low, "-1",
            INT32_MIN, INT32_MAX, "The first session id that the driver never assigns."),
    INTEGER("aeron.publication.reserved.session.id.high", reserved_session_id_high, "1000",
            INT32_MIN, INT32_MAX, "The last session id that the driver never assigns."),
    BOOL("aeron.spies.simulate.connection", spies_simulate_connection, "false",
         "A spy alone makes a publication connected. The default of ssc."),

    HEADING("Subscriptions"),
    SIZE("aeron.rcv.initial.window.length", receiver_window_length, "128k", 256, INT32_MAX,
         "A fixed receiver window, and the default of rcv-wnd. Unset, the window adapts.", .automatic = true),
    DURATION("aeron.rcv.status.message.timeout", status_message_timeout_ns, "200ms", US,
             "The longest time between an image's status messages."),
    DURATION("aeron.image.liveness.timeout", image_liveness_timeout_ns, "10s", US,
             "An image that hears nothing for this long is closed."),
    BOOL("aeron.reliable.stream", reliable, "true",
         "Ask for lost data again. The default of reliable."),
    BOOL("aeron.rejoin.stream", rejoin, "true",
         "Take a session back after losing it. The default of rejoin."),
    BOOL("aeron.tether.subscriptions", tether, "true",
         "A slow subscriber holds the stream back. The default of tether."),
    DURATION("aeron.untethered.window.limit.timeout", untethered_window_limit_timeout_ns, "5s", 0,
             "How long an untethered subscriber may lag before it is cut off."),
    DURATION("aeron.untethered.linger.timeout", untethered_linger_timeout_ns, NULL, 0,
             "The time from being cut off to resting. Unless set, the same as the time to lag."),
    DURATION("aeron.untethered.resting.timeout", untethered_resting_timeout_ns, "10s", 0,
             "How long it rests before it joins again."),
    CHOICE("aeron.receiver.group.consideration", receiver_group, "infer", group_choices,
           "Whether NAKs are timed as for multicast. The default of group."),
    INTEGER("aeron.receiver.group.tag", receiver_group_tag, NULL, INT64_MIN, INT64_MAX,
            "A tag to send in status messages. The default of gtag."),
    INTEGER("aeron.driver.stream.session.limit", stream_session_limit, "2147483647", 1, INT32_MAX,
            "Images of one stream on one endpoint."),

    HEADING("Loss recovery, flow control and congestion control"),
    DURATION("aeron.nak.unicast.delay", nak_unicast_delay_ns, "1us", US,
             "The wait before a gap's first NAK. The default of nak-delay.", .automatic = true),
    INTEGER("aeron.nak.unicast.retry.delay.ratio", nak_unicast_retry_ratio, "100", 1, INT64_MAX,
            "A NAK is repeated after this many times that wait.", .automatic = true),
    DURATION("aeron.nak.multicast.max.backoff", nak_multicast_max_backoff_ns, "10ms", US,
             "The longest random wait before a NAK in a group."),
    INTEGER("aeron.nak.multicast.group.size", nak_multicast_group_size, "10", 1, INT32_MAX,
            "The number of receivers that this random wait is suited to."),
    DURATION("aeron.retransmit.unicast.delay", retransmit_delay_ns, "0", 0,
             "The wait between a NAK and its retransmission."),
    DURATION("aeron.retransmit.unicast.linger", retransmit_linger_ns, "10ms", US,
             "How long repeats of an answered NAK are ignored.", .automatic = true),
    INTEGER("aeron.max.resend", max_resend, "16", 1, 256,
            "Retransmissions in progress for one publication. The default of max-resend."),
    FLOW("aeron.unicast.flow.control.strategy", unicast_flow, "max",
         "Flow control for plain unicast."),
    FLOW("aeron.unicast.FlowControl.supplier", unicast_flow, NULL,
         "The same, and it takes precedence."),
    FLOW("aeron.multicast.flow.control.strategy", multicast_flow, "max",
         "Flow control for multicast and several destinations. The default of fc."),
    FLOW("aeron.multicast.FlowControl.supplier", multicast_flow, NULL,
         "The same, and it takes precedence."),
    DURATION("aeron.flow.control.receiver.timeout", flow_receiver_timeout_ns, "5s", 0,
             "With min or tagged, a receiver that is silent for this long is dropped."),
    INTEGER("aeron.flow.control.group.tag", flow_group_tag, "-1", INT64_MIN, INT64_MAX,
            "The tag of the receivers that tagged waits for."),
    INTEGER("aeron.flow.control.group.min.size", flow_group_min_size, "0", 0, INT32_MAX,
            "With min or tagged, the receivers that a publication needs to be connected."),
    INTEGER("aeron.unicast.flow.control.rrwm", unicast_retransmit_windows, "16", 1, INT32_MAX,
            "The longest retransmission on plain unicast, in receiver windows."),
    INTEGER("aeron.multicast.flow.control.rrwm", multicast_retransmit_windows, "4", 1, INT32_MAX,
            "The longest retransmission to a group, in receiver windows."),
    CONGESTION("aeron.CongestionControl.supplier", congestion, "default",
               "Congestion control. With default, each channel's cc decides."),
    DURATION("aeron.CubicCongestionControl.initialRtt", congestion_settings.initial_rtt_ns,
             "100us", 0, "The round trip that CUBIC assumes at first."),
    BOOL("aeron.CubicCongestionControl.measureRtt", congestion_settings.measures_rtt, "false",
         "CUBIC measures the round trip."),
    BOOL("aeron.CubicCongestionControl.tcpMode", congestion_settings.is_tcp_friendly, "false",
         "CUBIC's window grows at least as fast as TCP's would."),

    HEADING("Sockets"),
    SIZE("aeron.socket.so_rcvbuf", socket_rcvbuf_length, "128k", 0, INT32_MAX,
         "The receive buffer; 0 keeps the kernel's. The default of so-rcvbuf.", .automatic = true),
    SIZE("aeron.socket.so_sndbuf", socket_sndbuf_length, "0", 0, INT32_MAX,
         "The send buffer; 0 keeps the kernel's. The default of so-sndbuf.", .automatic = true),
    INTEGER("aeron.socket.multicast.ttl", multicast_ttl, "0", 0, 255,
            "The multicast hop limit; 0 keeps the kernel's. The default of ttl."),
    PORTS("aeron.sender.wildcard.port.range", sender_port_range,
          "The ports for a publication whose control has port 0. With 0 0, the kernel picks."),
    PORTS("aeron.receiver.wildcard.port.range", receiver_port_range,
          "The ports for a receive socket with port 0. With 0 0, the kernel picks."),
    INTEGER("aeron.send.to.status.poll.ratio", send_to_status_poll_ratio, "6", 1, INT32_MAX,
            "Busy cycles of the sender for each look at its control frames."),
    BOOL("aeron.driver.connect", connect_send_sockets, "true",
         "Connect a send socket that has a single endpoint."),
    INTEGER("aeron.receiver.io.vector.capacity", receiver_io_vector_capacity, "4", 1, 16,
            "Offloaded batches that the receiver takes in one call.", .automatic = true),
    INTEGER("aeron.sender.io.vector.capacity", sender_io_vector_capacity, "4", 1, 16,
            "Control datagrams that the sender takes in one call.", .automatic = true),
    INTEGER("aeron.network.publication.max.messages.per.send", max_messages_per_send, "4", 1, 16,
            "Offloaded batches that a publication sends in one call.", .automatic = true),
    BOOL("skua.udp.gso", udp_gso, "true",
         "Send with UDP segmentation offload, where the kernel has it."),
    BOOL("skua.udp.gro", udp_gro, "true", "Receive with UDP GRO, where the kernel has it."),
    BOOL("skua.wire.extensions", wire_extensions, "true",
         "Use Skua's additions to the wire protocol with peers that are Skua too."),
    BOOL("skua.fec", sends_parity, "false",
         "Add forward error correction to UDP publications whose channel has no `fec`."),

    HEADING("Clients and housekeeping"),
    DURATION("aeron.client.liveness.timeout", client_liveness_timeout_ns, "10s", US,
             "A client with no heartbeat for this long is closed. Must exceed the timer interval."),
    DURATION("aeron.timer.interval", timer_interval_ns, "1s", US,
             "The period of time-out checks and of the driver's heartbeat."),
    DURATION("aeron.counters.free.to.reuse.timeout", counter_reuse_timeout_ns, "1s", 0,
             "How long a freed counter's id stays unused."),
    STRATEGY(skua_termination_validator, TERMINATION_VALIDATOR, termination_choices,
             "aeron.driver.termination.validator", termination, "deny",
             "Whether a client may stop the driver."),
    DURATION("aeron.driver.conductor.cycle.threshold", conductor_cycle_threshold_ns, "100ms", 0,
             "A longer cycle of the conductor is counted."),
    DURATION("aeron.driver.sender.cycle.threshold", sender_cycle_threshold_ns, "100ms", 0,
             "A longer cycle of the sender is counted."),
    DURATION("aeron.driver.receiver.cycle.threshold", receiver_cycle_threshold_ns, "100ms", 0,
             "A longer cycle of the receiver is counted."),
    DURATION("aeron.driver.name.resolver.threshold", resolver_threshold_ns, "5s", 0,
             "A longer look-up is counted.", .alias = "aeron.name.resolver.threshold"),

    HEADING("Strategies of one's own"),
    TEXT("skua.strategy.libraries", strategy_libraries, "",
         "Shared libraries whose strategies settings and URIs can then name: absolute paths, "
         "separated by commas."),
    STRATEGY(skua_log_factory, LOG_FACTORY, factory_choices, "skua.log.factory", log_factory,
             "default", "Where and how log files are made."),
    TEXT("skua.log.factory.args", log_factory_args, "", "The argument of that strategy."),
    STRATEGY(skua_thread_factory, THREAD_FACTORY, factory_choices, "skua.thread.factory",
             thread_factory, "default", "How the threads of agents and workers are started."),
    TEXT("skua.thread.factory.args", thread_factory_args, "", "The argument of that strategy."),
    TEXT("skua.termination.validator.args", termination_args, "",
         "The argument of aeron.driver.termination.validator."),

    HEADING("Encryption and peer authentication"),
    PATH("skua.security.key", security_key,
         "The file with this driver's private key, which `skua key` makes."),
    PATH("skua.security.peers", security_peers,
         "The file that lists the drivers that this one trusts."),
    CHOICE("skua.security.mode", security_mode, "off", security_mode_choices,
           "What is sealed. With a key it is require unless set; the others serve a migration."),
    TEXT("skua.security.plain.endpoints", security_plain_endpoints, "",
         "The numeric address:port of each channel that is never sealed, with commas between."),
    TEXT("aeron.udp.channel.transport.bindings.media", socket_layer, "default",
         "With the value sealed, only a driver that seals starts: not aeronmd, nor an older Skua."),
    BOOL("skua.security.openssl.only", security_openssl_only, "false",
         "Seal with OpenSSL even if the driver was built with ipsec-mb, which is faster."),

    HEADING("Limits"),
    INTEGER("skua.limit.clients", limit_clients, "10000", 1, INT32_MAX, "Clients at one time."),
    INTEGER("skua.limit.streams", limit_streams, "100000", 1, INT32_MAX,
            "Publications and subscriptions, taken together."),
    INTEGER("skua.limit.destinations", limit_destinations, "4096", 1, INT32_MAX,
            "Destinations of one endpoint."),
    INTEGER("skua.limit.images", limit_images, "32768", 1, INT32_MAX,
            "Images that remote senders can make the driver create."),
    SIZE("skua.limit.image.bytes", limit_image_bytes, "4096g", 0, INT64_MAX,
         "The total length of those images' logs. A sparse log counts in full."),

    HEADING("Names"),
    RESOLVER("aeron.name.resolver.supplier", resolver_strategy_name, "default",
             "What is asked before the system's resolver: nothing, other drivers or a table."),
    TEXT("aeron.name.resolver.init.args", resolver_args, "",
         "The table for csv_table: name,first host,second host|name,..."),
    DURATION("aeron.driver.reresolution.check.interval", reresolution_interval_ns, "1s", 0,
             "How often the names of silent peers are considered for a new look-up. 0 is never."),
    TEXT("aeron.driver.resolver.name", resolver_name, "",
         "The name by which other drivers know this one."),
    TEXT("aeron.driver.resolver.interface", resolver_interface, "",
         "The address:port on which drivers exchange names. Setting it turns the exchange on."),
    TEXT("aeron.driver.resolver.bootstrap.neighbor", resolver_bootstrap_neighbors, "",
         "The first drivers to ask: up to 20 of host:port, separated by commas."),
    DURATION("aeron.driver.resolver.neighbor.timeout", resolver_neighbor_timeout_ns, "10s", MS,
             "A driver that is silent for this long is forgotten."),
    DURATION("aeron.driver.resolver.self.resolution.interval", resolver_self_interval_ns, "1s", MS,
             "How often this driver announces itself."),
    DURATION("aeron.driver.resolver.neighbor.resolution.interval", resolver_neighbor_interval_ns,
             "2s", MS, "How often it passes on the names that it knows."),
    DURATION("aeron.driver.resolver.bootstrap.neighbor.resolution.interval",
             resolver_bootstrap_interval_ns, "10s", MS,
             "How often it looks up the first drivers again while they are silent."),

    HEADING("Threads"),
    CHOICE("aeron.threading.mode", threading_mode, "DEDICATED", threading_choices,
           "A thread for each agent, one for sender and receiver, one for all, or the embedding "
           "application's."),
    IDLE("aeron.conductor", conductor_idle, "the conductor's thread"),
    IDLE("aeron.sender", sender_idle, "the sender's thread"),
    IDLE("aeron.receiver", receiver_idle, "the receiver's thread"),
    IDLE("aeron.sharednetwork", shared_network_idle, "the network thread of SHARED_NETWORK"),
    IDLE("aeron.shared", shared_idle, "the one thread of SHARED"),
    INTEGER("aeron.conductor.cpu.affinity", conductor_cpu, "-1", -1, INT32_MAX,
            "The CPU of the conductor, or of the one thread. -1 is any."),
    INTEGER("aeron.sender.cpu.affinity", sender_cpu, "-1", -1, INT32_MAX,
            "The CPU of the sender, or of the network thread."),
    INTEGER("aeron.receiver.cpu.affinity", receiver_cpu, "-1", -1, INT32_MAX,
            "The CPU of the receiver."),
    INTEGER("aeron.driver.native.resource.agent.cpu.affinity", worker_cpu, "-1", -1, INT32_MAX,
            "The CPU of the background work on files and names."),
    BOOL("aeron.driver.cpuset.affinity", cpuset_affinity, "false",
         "Those four numbers are indexes into the CPUs that the process may use."),

    HEADING("Diagnostics"),
    TEXT("aeron.event.log", event_log, "",
         "Events to trace: all, admin (all but frames), names separated by commas, or a 0x mask."),
    TEXT("aeron.event.log.disable", event_log_disable, "", "Events to leave out."),
    PATH("aeron.event.log.filename", event_log_filename,
         "A file to append the trace to, instead of stdout."),
    SIZE("aeron.event.log.file.max.length", event_log_max_length, "0", 0, INT64_MAX,
         "The length at which that file is rolled over. 0 is never."),
    TEXT("aeron.udp.channel.incoming.interceptors", interceptors.names, "",
         "Ways to drop datagrams on purpose, separated by commas.", .choices = interceptor_choices),
    TEXT("aeron.udp.channel.transport.bindings.loss.args", interceptors.loss_args, "",
         "For loss, as in rate=0.1|seed=1|recv-msg-mask=0x2. The mask has a bit per frame type."),
    TEXT("aeron.udp.channel.transport.bindings.fixed.loss.args", interceptors.fixed_args, "",
         "For fixed-loss, as in term-id=5|term-offset=0|length=4096."),
    TEXT("aeron.udp.channel.transport.bindings.multi.gap.loss.args", interceptors.multi_gap_args,
         "", "For multi-gap-loss, as in term-id=0|gap-radix=4096|gap-length=128|total-gaps=100."),
    CHOICE("aeron.SendChannelEndpoint.supplier", debug_send.supplier, "default",
           send_supplier_choices, "With debug, the four aeron.debug.send settings apply."),
    CHOICE("aeron.ReceiveChannelEndpoint.supplier", debug_receive.supplier, "default",
           receive_supplier_choices, "With debug, the four aeron.debug.receive settings apply."),
    DEBUG_LOSS("aeron.debug.send.data", debug_send.data, "the sender's datagrams"),
    DEBUG_LOSS("aeron.debug.send.control", debug_send.control, "the feedback for the sender"),
    DEBUG_LOSS("aeron.debug.receive.data", debug_receive.data, "the datagrams for the receiver"),
    DEBUG_LOSS("aeron.debug.receive.control", debug_receive.control, "the receiver's feedback"),

    HEADING("Accepted with a warning, and without effect"),
    INERT("aeron.driver.native.resource.agent.idle.strategy", NULL,
          "Background threads sleep until there is work.",
          .alias = "aeron.native.resource.agent.idle.strategy"),
    INERT("aeron.driver.native.resource.agent.idle.strategy.init.args", NULL,
          "Background threads sleep until there is work."),
    INERT("aeron.driver.resource.free.limit", NULL, "Logs are released in the background."),
    INERT("aeron.driver.async.executor.threads", "1", "Look-ups always run in the background."),
    INERT("aeron.driver.cpuset.warnings.as.errors", "false",
          "Skua does not judge the topology of the CPUs."),
    INERT("skua.udp.splice", NULL, "Datagrams are always copied to the kernel."),
    INERT("aeron.enable.experimental.features", "false", "Every feature is always available."),
    INERT("aeron.flow.control.sm.applicationSpecificFeedback", NULL,
          "Use aeron.receiver.group.tag."),
    INERT("aeron.PreferredMulticastFlowControl.asf", NULL, "Use aeron.flow.control.group.tag."),

    HEADING("Refused"),
    REFUSED("aeron.driver.dynamic.libraries", NO_PLUG_INS),
    REFUSED("aeron.agent.on.start.function", NO_PLUG_INS),
    REFUSED("aeron.udp.channel.outgoing.interceptors", NO_PLUG_INS),
    REFUSED("aeron.conductor.udp.channel.transport.bindings.media", NO_PLUG_INS,
            .choices = socket_layer_choices),
};
/* clang-format on */

const size_t settings_count = COUNT_OF(settings);
_Static_assert(COUNT_OF(settings) <= CONFIG_MAX_SETTINGS, "struct config has an entry per row");
