package skua;

import static java.util.Map.entry;

import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.agrona.concurrent.IdleStrategy;

/**
 * Turns a context into skuad's settings.
 *
 * <p>The context is read by reflection, so that any version of Aeron will do: an option that an older
 * one lacks is not asked for, and one that a newer one adds is refused if it is used.
 */
final class Settings {
    /** The setting for each option, which goes by the name of its getter. */
    static final Map<String, String> NAMES = Map.ofEntries(
            entry("aeronDirectoryName", "aeron.dir"),
            entry("dirDeleteOnStart", "aeron.dir.delete.on.start"),
            entry("dirDeleteOnShutdown", "aeron.dir.delete.on.shutdown"),
            entry("warnIfDirectoryExists", "aeron.dir.warn.if.exists"),
            entry("driverTimeoutMs", "aeron.driver.timeout"),
            entry("printConfigurationOnStart", "aeron.print.configuration"),
            entry("conductorBufferLength", "aeron.conductor.buffer.length"),
            entry("toClientsBufferLength", "aeron.clients.buffer.length"),
            entry("counterValuesBufferLength", "aeron.counters.buffer.length"),
            entry("errorBufferLength", "aeron.error.buffer.length"),
            entry("lossReportBufferLength", "aeron.loss.report.buffer.length"),
            entry("filePageSize", "aeron.file.page.size"),
            entry("termBufferSparseFile", "aeron.term.buffer.sparse.file"),
            entry("performStorageChecks", "aeron.perform.storage.checks"),
            entry("lowStorageWarningThreshold", "aeron.low.file.store.warning.threshold"),

            entry("publicationTermBufferLength", "aeron.term.buffer.length"),
            entry("ipcTermBufferLength", "aeron.ipc.term.buffer.length"),
            entry("mtuLength", "aeron.mtu.length"),
            entry("ipcMtuLength", "aeron.ipc.mtu.length"),
            entry("publicationTermWindowLength", "aeron.publication.term.window.length"),
            entry("ipcPublicationTermWindowLength", "aeron.ipc.publication.term.window.length"),
            entry("publicationLingerTimeoutNs", "aeron.publication.linger.timeout"),
            entry("publicationConnectionTimeoutNs", "aeron.publication.connection.timeout"),
            entry("publicationUnblockTimeoutNs", "aeron.publication.unblock.timeout"),
            entry("publicationReservedSessionIdLow", "aeron.publication.reserved.session.id.low"),
            entry("publicationReservedSessionIdHigh", "aeron.publication.reserved.session.id.high"),
            entry("spiesSimulateConnection", "aeron.spies.simulate.connection"),

            entry("initialWindowLength", "aeron.rcv.initial.window.length"),
            entry("statusMessageTimeoutNs", "aeron.rcv.status.message.timeout"),
            entry("imageLivenessTimeoutNs", "aeron.image.liveness.timeout"),
            entry("reliableStream", "aeron.reliable.stream"),
            entry("rejoinStream", "aeron.rejoin.stream"),
            entry("tetherSubscriptions", "aeron.tether.subscriptions"),
            entry("untetheredWindowLimitTimeoutNs", "aeron.untethered.window.limit.timeout"),
            entry("untetheredLingerTimeoutNs", "aeron.untethered.linger.timeout"),
            entry("untetheredRestingTimeoutNs", "aeron.untethered.resting.timeout"),
            entry("receiverGroupConsideration", "aeron.receiver.group.consideration"),
            entry("receiverGroupTag", "aeron.receiver.group.tag"),
            entry("applicationSpecificFeedback", "aeron.receiver.group.tag"),
            entry("streamSessionLimit", "aeron.driver.stream.session.limit"),

            entry("nakUnicastDelayNs", "aeron.nak.unicast.delay"),
            entry("nakUnicastRetryDelayRatio", "aeron.nak.unicast.retry.delay.ratio"),
            entry("nakMulticastMaxBackoffNs", "aeron.nak.multicast.max.backoff"),
            entry("nakMulticastGroupSize", "aeron.nak.multicast.group.size"),
            entry("retransmitUnicastDelayNs", "aeron.retransmit.unicast.delay"),
            entry("retransmitUnicastLingerNs", "aeron.retransmit.unicast.linger"),
            entry("maxResend", "aeron.max.resend"),
            entry("unicastFlowControlSupplier", "aeron.unicast.FlowControl.supplier"),
            entry("multicastFlowControlSupplier", "aeron.multicast.FlowControl.supplier"),
            entry("flowControlReceiverTimeoutNs", "aeron.flow.control.receiver.timeout"),
            entry("flowControlGroupTag", "aeron.flow.control.group.tag"),
            entry("flowControlGroupMinSize", "aeron.flow.control.group.min.size"),
            entry("unicastFlowControlRetransmitReceiverWindowMultiple", "aeron.unicast.flow.control.rrwm"),
            entry("multicastFlowControlRetransmitReceiverWindowMultiple", "aeron.multicast.flow.control.rrwm"),
            entry("congestionControlSupplier", "aeron.CongestionControl.supplier"),

            entry("socketRcvbufLength", "aeron.socket.so_rcvbuf"),
            entry("socketSndbufLength", "aeron.socket.so_sndbuf"),
            entry("socketMulticastTtl", "aeron.socket.multicast.ttl"),
            entry("senderWildcardPortRange", "aeron.sender.wildcard.port.range"),
            entry("receiverWildcardPortRange", "aeron.receiver.wildcard.port.range"),
            entry("sendToStatusMessagePollRatio", "aeron.send.to.status.poll.ratio"),
            entry("sendChannelEndpointSupplier", "aeron.SendChannelEndpoint.supplier"),
            entry("receiveChannelEndpointSupplier", "aeron.ReceiveChannelEndpoint.supplier"),

            entry("clientLivenessTimeoutNs", "aeron.client.liveness.timeout"),
            entry("timerIntervalNs", "aeron.timer.interval"),
            entry("counterFreeToReuseTimeoutNs", "aeron.counters.free.to.reuse.timeout"),
            entry("terminationValidator", "aeron.driver.termination.validator"),
            entry("conductorCycleThresholdNs", "aeron.driver.conductor.cycle.threshold"),
            entry("senderCycleThresholdNs", "aeron.driver.sender.cycle.threshold"),
            entry("receiverCycleThresholdNs", "aeron.driver.receiver.cycle.threshold"),
            entry("nameResolverThresholdNs", "aeron.driver.name.resolver.threshold"),

            entry("nameResolver", "aeron.name.resolver.supplier"),
            entry("reResolutionCheckIntervalNs", "aeron.driver.reresolution.check.interval"),
            entry("resolverName", "aeron.driver.resolver.name"),
            entry("resolverInterface", "aeron.driver.resolver.interface"),
            entry("resolverBootstrapNeighbor", "aeron.driver.resolver.bootstrap.neighbor"),

            entry("threadingMode", "aeron.threading.mode"),
            entry("conductorIdleStrategy", "aeron.conductor.idle.strategy"),
            entry("senderIdleStrategy", "aeron.sender.idle.strategy"),
            entry("receiverIdleStrategy", "aeron.receiver.idle.strategy"),
            entry("sharedNetworkIdleStrategy", "aeron.sharednetwork.idle.strategy"),
            entry("sharedIdleStrategy", "aeron.shared.idle.strategy"),

            // Releases of Aeron after 1.49 have these too.
            entry("resolverNeighborTimeoutNs", "aeron.driver.resolver.neighbor.timeout"),
            entry("resolverSelfResolutionIntervalNs", "aeron.driver.resolver.self.resolution.interval"),
            entry("resolverNeighborResolutionIntervalNs", "aeron.driver.resolver.neighbor.resolution.interval"),
            entry("resolverBootstrapNeighborResolutionIntervalNs",
                    "aeron.driver.resolver.bootstrap.neighbor.resolution.interval"),

            // skuad itself says why these three have no effect.
            entry("resourceFreeLimit", "aeron.driver.resource.free.limit"),
            entry("asyncTaskExecutorThreads", "aeron.driver.async.executor.threads"),
            entry("enableExperimentalFeatures", "aeron.enable.experimental.features"));

    /** Options that need no setting: the two call-backs run in this JVM, and Linux has no such timer. */
    static final Set<String> LOCAL = Set.of("errorHandler", "terminationHook", "useWindowsHighResTimer");

    private final Map<String, String> values = new LinkedHashMap<>();
    private final List<String> refusals = new ArrayList<>();

    private Settings() {}

    /** An empty value unsets. Throws {@link SkuaException}, naming every option that cannot be honoured. */
    static Map<String, String> of(MediaDriver.Context context) {
        Settings settings = new Settings();
        MediaDriver.Context untouched = new MediaDriver.Context();
        options().forEach((option, getter) -> {
            Object value = read(getter, context);
            if (!LOCAL.contains(option) && isChosen(option, value, read(getter, untouched))) {
                settings.add(option, value);
            }
        });
        if (!settings.refusals.isEmpty()) {
            throw new SkuaException("Skua runs in a process of its own, and cannot honour these options of the "
                    + "MediaDriver.Context: " + String.join(", ", settings.refusals) + ". Leave them unset.");
        }
        return settings.values;
    }

    /**
     * The getter of each public setter, by name. In this order receiverGroupTag comes after
     * applicationSpecificFeedback, and so overrides it, as it does in Aeron.
     */
    static SortedMap<String, Method> options() {
        SortedMap<String, Method> getters = new TreeMap<>();
        for (Method method : MediaDriver.Context.class.getMethods()) {
            if (isSetter(method)) {
                try {
                    getters.put(optionOf(method), MediaDriver.Context.class.getMethod(optionOf(method)));
                } catch (NoSuchMethodException e) {
                    throw new SkuaException("This version of Aeron gives no way to read " + method, e);
                }
            }
        }
        return getters;
    }

    static boolean isSetter(Method method) {
        return method.getParameterCount() == 1
                && !Modifier.isStatic(method.getModifiers())
                && method.getReturnType().isAssignableFrom(MediaDriver.Context.class);
    }

    static String optionOf(Method setter) {
        return setter.getName().equals("congestControlSupplier") ? "congestionControlSupplier" : setter.getName();
    }

    private static Object read(Method getter, MediaDriver.Context context) {
        try {
            return getter.invoke(context);
        } catch (ReflectiveOperationException e) {
            throw new SkuaException("Cannot read " + getter, e);
        }
    }

    /**
     * What nobody has chosen is left to Skua, which sizes buffers and windows better than the stock
     * defaults do. A system property counts as a choice even if it names the default.
     */
    private static boolean isChosen(String option, Object value, Object untouched) {
        return !Objects.deepEquals(value, untouched)
                || (value != null && NAMES.containsKey(option) && System.getProperty(NAMES.get(option)) != null);
    }

    private void add(String option, Object value) {
        String name = NAMES.get(option);
        String text = name == null ? null : textOf(option, value);
        if (text != null) {
            values.put(name, text);
            if (value instanceof IdleStrategy strategy) {
                values.put(name + ".init.args", StockObjects.argumentsOf(strategy));
            }
        } else if (!StockObjects.isSystemClock(value)) {
            refusals.add(option + " (" + describe(value) + ")");
        }
    }

    /** Null for a value that skuad has no word for. */
    private static String textOf(String option, Object value) {
        if (value == null || (option.equals("untetheredLingerTimeoutNs") && value.equals(-1L))) {
            return "";
        }
        if (value instanceof byte[] tag) {
            return groupTagOf(tag);
        }
        if (value == ThreadingMode.INVOKER) {
            return null;
        }
        return isPlain(value) ? value.toString() : StockObjects.nameOf(value);
    }

    private static String groupTagOf(byte[] feedback) {
        return switch (feedback.length) {
            case 0 -> "";
            case Long.BYTES -> Long.toString(ByteBuffer.wrap(feedback).order(ByteOrder.LITTLE_ENDIAN).getLong());
            default -> null;
        };
    }

    private static boolean isPlain(Object value) {
        return value instanceof Number || value instanceof Boolean || value instanceof String || value instanceof Enum;
    }

    private static String describe(Object value) {
        if (value instanceof byte[] bytes) {
            return Arrays.toString(bytes);
        }
        return value == null || isPlain(value) ? String.valueOf(value) : value.getClass().getName();
    }
}
