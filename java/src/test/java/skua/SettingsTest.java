package skua;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.aeron.CommonContext;
import io.aeron.driver.DefaultAllowTerminationValidator;
import io.aeron.driver.DefaultMulticastFlowControlSupplier;
import io.aeron.driver.DefaultNameResolver;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.MinMulticastFlowControlSupplier;
import io.aeron.driver.ThreadingMode;
import io.aeron.driver.ext.CubicCongestionControlSupplier;
import io.aeron.driver.ext.DebugSendChannelEndpointSupplier;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.agrona.UnsafeApi;
import org.agrona.concurrent.BackoffIdleStrategy;
import org.agrona.concurrent.BusySpinIdleStrategy;
import org.agrona.concurrent.SleepingIdleStrategy;
import org.agrona.concurrent.SleepingMillisIdleStrategy;
import org.agrona.concurrent.SystemEpochClock;
import org.junit.jupiter.api.Test;

class SettingsTest {
    /** docs/java.md lists these. */
    private static final Set<String> REFUSED = Set.of(
            "epochClock", "nanoClock", "cachedEpochClock", "cachedNanoClock", "senderCachedNanoClock",
            "receiverCachedNanoClock", "channelReceiveTimestampClock", "channelSendTimestampClock",
            "conductorThreadFactory", "senderThreadFactory", "receiverThreadFactory", "sharedThreadFactory",
            "sharedNetworkThreadFactory", "asyncTaskExecutor",
            "retransmitUnicastDelayGenerator", "retransmitUnicastLingerGenerator", "unicastFeedbackDelayGenerator",
            "multicastFeedbackDelayGenerator",
            "conductorDutyCycleTracker", "senderDutyCycleTracker", "receiverDutyCycleTracker",
            "nameResolverTimeTracker", "senderPortManager", "receiverPortManager",
            "countersMetaDataBuffer", "countersValuesBuffer", "countersManager", "useConcurrentCountersManager",
            "systemCounters", "errorLog", "tempBuffer", "receiveChannelEndpointThreadLocals");

    private static List<Method> setters() {
        return Arrays.stream(MediaDriver.Context.class.getMethods()).filter(Settings::isSetter).toList();
    }

    /** A context in which one option differs from its default. An object is of no class that Skua knows. */
    private static MediaDriver.Context changedBy(Method setter) throws ReflectiveOperationException {
        MediaDriver.Context context = new MediaDriver.Context();
        Object old = Settings.options().get(Settings.optionOf(setter)).invoke(context);
        Class<?> type = setter.getParameterTypes()[0];
        Object value;
        if (type == boolean.class) {
            value = !(Boolean) old;
        } else if (type == int.class) {
            value = 12345;
        } else if (type == long.class || type == Long.class) {
            value = 12345L;
        } else if (type == String.class) {
            value = "12345";
        } else if (type == byte[].class) {
            value = new byte[] {0x39, 0x30, 0, 0, 0, 0, 0, 0};
        } else if (type.isEnum()) {
            value = type.getEnumConstants()[1];
        } else if (type.isInterface()) {
            value = Proxy.newProxyInstance(SettingsTest.class.getClassLoader(), new Class<?>[] {type}, (p, m, a) -> false);
        } else {
            value = UnsafeApi.allocateInstance(type);
        }
        setter.invoke(context, value);
        return context;
    }

    @Test
    void everyOptionIsMappedOrKnownToBeRefused() {
        Set<String> unmapped = new TreeSet<>(Settings.options().keySet());
        unmapped.removeAll(Settings.NAMES.keySet());
        unmapped.removeAll(Settings.LOCAL);
        assertEquals(new TreeSet<>(REFUSED), unmapped);
    }

    @Test
    void everySetterGivesASettingOrIsRefusedByName() throws ReflectiveOperationException {
        for (Method setter : setters()) {
            String option = Settings.optionOf(setter);
            Class<?> type = setter.getParameterTypes()[0];
            MediaDriver.Context context = changedBy(setter);
            if (Settings.LOCAL.contains(option)) {
                assertEquals(Map.of(), Settings.of(context));
            } else if (REFUSED.contains(option) || type.isInterface()) {
                String message = assertThrows(SkuaException.class, () -> Settings.of(context), option).getMessage();
                assertTrue(message.contains(" " + option + " ("), message);
            } else if (type == boolean.class || type.isEnum()) {
                assertEquals(Set.of(Settings.NAMES.get(option)), Settings.of(context).keySet(), option);
            } else {
                assertEquals(Map.of(Settings.NAMES.get(option), "12345"), Settings.of(context), option);
            }
        }
    }

    /** Aeron fills a context from the same names, so this finds two rows that have been swapped. */
    @Test
    void eachNumberHasTheNameThatAeronReadsItFrom() throws ReflectiveOperationException {
        for (Map.Entry<String, Method> option : Settings.options().entrySet()) {
            String name = Settings.NAMES.get(option.getKey());
            Class<?> type = option.getValue().getReturnType();
            // Aeron reads the driver's time-out once, and the resolver's threshold by the setting's other name.
            if ((type != int.class && type != long.class) || name.matches(".*(driver.timeout|resolver.threshold)")) {
                continue;
            }
            System.setProperty(name, "123");
            try {
                assertEquals("123", option.getValue().invoke(new MediaDriver.Context()).toString(), name);
            } finally {
                System.clearProperty(name);
            }
        }
    }

    @Test
    void skuadKnowsEverySettingAndIsOfThisVersion() throws Exception {
        String help = Programs.output(Programs.skuad("--help"));
        for (String name : Settings.NAMES.values()) {
            assertTrue(help.contains(name), name);
        }
        assertEquals(System.getProperty("artifact.version"), Programs.output(Programs.skuad("-v")).split("\\s")[1]);
    }

    @Test
    void defaultsAreLeftToSkuaUnlessAPropertyNamesThem() {
        assertEquals(Map.of(), Settings.of(new MediaDriver.Context().epochClock(SystemEpochClock.INSTANCE)));
        System.setProperty("aeron.socket.so_rcvbuf", "128k");
        try {
            assertEquals(Map.of("aeron.socket.so_rcvbuf", "131072"), Settings.of(new MediaDriver.Context()));
        } finally {
            System.clearProperty("aeron.socket.so_rcvbuf");
        }
    }

    @Test
    @SuppressWarnings("deprecation")
    void oneRefusalNamesEveryOption() {
        MediaDriver.Context context = new MediaDriver.Context()
                .threadingMode(ThreadingMode.INVOKER)
                .applicationSpecificFeedback(new byte[3])
                .multicastFlowControlSupplier(new MinMulticastFlowControlSupplier() {});
        String message = assertThrows(SkuaException.class, () -> SkuaDriver.launchEmbedded(context)).getMessage();
        assertTrue(message.contains("threadingMode (INVOKER)"), message);
        assertTrue(message.contains("applicationSpecificFeedback ([0, 0, 0])"), message);
        assertTrue(message.contains("multicastFlowControlSupplier (skua.SettingsTest$"), message);
    }

    @Test
    void valuesAndStockObjectsReachTheDriver() {
        MediaDriver.Context context = Programs.temporary()
                .printConfigurationOnStart(true)
                .threadingMode(ThreadingMode.SHARED_NETWORK)
                .publicationTermBufferLength(1 << 20)
                .publicationLingerTimeoutNs(7_000_000)
                .receiverGroupConsideration(CommonContext.InferableBoolean.FORCE_TRUE)
                .senderWildcardPortRange("20000 20100")
                .conductorIdleStrategy(new BackoffIdleStrategy(1, 2, 3000, 4000))
                .senderIdleStrategy(BusySpinIdleStrategy.INSTANCE)
                .receiverIdleStrategy(new SleepingIdleStrategy(5000))
                .sharedNetworkIdleStrategy(new SleepingMillisIdleStrategy(6))
                .unicastFlowControlSupplier(new MinMulticastFlowControlSupplier())
                .multicastFlowControlSupplier(new DefaultMulticastFlowControlSupplier())
                .congestControlSupplier(new CubicCongestionControlSupplier())
                .terminationValidator(new DefaultAllowTerminationValidator())
                .sendChannelEndpointSupplier(new DebugSendChannelEndpointSupplier())
                .nameResolver(DefaultNameResolver.INSTANCE)
                .mtuLength(4096)
                .ipcMtuLength(2048);
        System.setProperty("skua.limit.clients", "77");
        System.setProperty("aeron.mtu.length", "8k");
        String output;
        try {
            output = Programs.printedBy(() -> SkuaDriver.launch(context, Map.of("aeron.ipc.mtu.length", "1k")).close());
        } finally {
            System.clearProperty("skua.limit.clients");
            System.clearProperty("aeron.mtu.length");
        }
        for (String line : List.of(
                "aeron.threading.mode=SHARED_NETWORK", "aeron.term.buffer.length=1m",
                "aeron.publication.linger.timeout=7ms", "aeron.receiver.group.consideration=true",
                "aeron.sender.wildcard.port.range=20000 20100", "aeron.conductor.idle.strategy.init.args=1-2-3000-4000",
                "aeron.sender.idle.strategy=spin", "aeron.receiver.idle.strategy.init.args=5000",
                "aeron.sharednetwork.idle.strategy.init.args=6ms", "aeron.unicast.FlowControl.supplier=min",
                "aeron.CongestionControl.supplier=cubic", "aeron.driver.termination.validator=allow",
                "aeron.SendChannelEndpoint.supplier=debug", "aeron.mtu.length=4k", "aeron.ipc.mtu.length=1k",
                "skua.limit.clients=77")) {
            assertTrue(output.contains(line + " "), line + " is not in " + output);
        }
        assertFalse(output.contains("skua.java"), output);
    }
}
