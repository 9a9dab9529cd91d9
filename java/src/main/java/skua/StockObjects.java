package skua;

import static java.util.Map.entry;

import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.SleepingMillisIdleStrategy;

/**
 * The objects of Aeron's and Agrona's own that have an equal in Skua. Classes are matched exactly, since
 * a subclass may behave in any way.
 */
final class StockObjects {
    private static final String AERON = "io.aeron.driver.";
    private static final String AGRONA = "org.agrona.concurrent.";

    private static final Map<String, String> NAMES = Map.ofEntries(
            entry(AGRONA + "BackoffIdleStrategy", "backoff"),
            entry(AGRONA + "SleepingIdleStrategy", "sleep-ns"),
            entry(AGRONA + "SleepingMillisIdleStrategy", "sleep-ms"),
            entry(AGRONA + "YieldingIdleStrategy", "yield"),
            entry(AGRONA + "BusySpinIdleStrategy", "spin"),
            entry(AGRONA + "NoOpIdleStrategy", "noop"),
            entry(AERON + "DefaultUnicastFlowControlSupplier", "DefaultUnicastFlowControlSupplier"),
            entry(AERON + "DefaultMulticastFlowControlSupplier", "DefaultMulticastFlowControlSupplier"),
            entry(AERON + "MaxMulticastFlowControlSupplier", "max"),
            entry(AERON + "MinMulticastFlowControlSupplier", "min"),
            entry(AERON + "TaggedMulticastFlowControlSupplier", "tagged"),
            entry(AERON + "PreferredMulticastFlowControlSupplier", "tagged"),
            entry(AERON + "DefaultCongestionControlSupplier", "default"),
            entry(AERON + "ext.CubicCongestionControlSupplier", "cubic"),
            entry(AERON + "DefaultAllowTerminationValidator", "allow"),
            entry(AERON + "DefaultDenyTerminationValidator", "deny"),
            entry(AERON + "DefaultNameResolver", "default"),
            entry(AERON + "DefaultSendChannelEndpointSupplier", "default"),
            entry(AERON + "DefaultReceiveChannelEndpointSupplier", "default"),
            entry(AERON + "ext.DebugSendChannelEndpointSupplier", "debug"),
            entry(AERON + "ext.DebugReceiveChannelEndpointSupplier", "debug"));

    private static final Set<String> SYSTEM_CLOCKS =
            Set.of(AGRONA + "SystemEpochClock", AGRONA + "SystemNanoClock", AGRONA + "SystemEpochNanoClock");

    private static final Pattern NUMBER = Pattern.compile("(?<==)-?\\d+");

    private StockObjects() {}

    /** Null if Skua has no equal of it. */
    static String nameOf(Object object) {
        return NAMES.get(object.getClass().getName());
    }

    /** Those are the clocks that skuad reads anyway. */
    static boolean isSystemClock(Object object) {
        return object != null && SYSTEM_CLOCKS.contains(object.getClass().getName());
    }

    /** Agrona shows a strategy's numbers only in its text, which has them in the order that skuad takes. */
    static String argumentsOf(IdleStrategy strategy) {
        String numbers = NUMBER.matcher(strategy.toString())
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining("-"));
        return strategy instanceof SleepingMillisIdleStrategy ? numbers + "ms" : numbers;
    }
}
