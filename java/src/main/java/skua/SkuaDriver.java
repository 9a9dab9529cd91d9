package skua;

import io.aeron.CommonContext;
import io.aeron.driver.MediaDriver;
import java.util.Map;
import java.util.OptionalLong;
import org.agrona.CloseHelper;

/**
 * Skua in the place of Aeron's {@link MediaDriver}. It runs {@code skuad} as a child process, which ends
 * when this object is closed or the JVM ends.
 */
public final class SkuaDriver implements AutoCloseable {
    /** The system property that holds the path of {@code skuad}. Without it, the PATH is searched. */
    public static final String PROGRAM_PROPERTY = "skua.java.skuad";

    /** With this system property {@code true}, a system other than Linux gets Aeron's Java driver. */
    public static final String FALLBACK_PROPERTY = "skua.java.fallback";

    private final MediaDriver.Context context;
    private final AutoCloseable driver;

    private SkuaDriver(MediaDriver.Context context, AutoCloseable driver) {
        this.context = context;
        this.driver = driver;
    }

    /** Launches a driver that is configured by the system properties. */
    public static SkuaDriver launch() {
        return launch(new MediaDriver.Context());
    }

    /**
     * Launches a driver with the context's values as its settings, and returns once clients can connect.
     *
     * @throws SkuaException if the context holds something that Skua cannot honour, or the driver does not start
     */
    public static SkuaDriver launch(MediaDriver.Context context) {
        return launch(context, Map.of());
    }

    /** The same, with further settings of {@code skuad} by name, which override the context's. */
    public static SkuaDriver launch(MediaDriver.Context context, Map<String, String> settings) {
        if (settings.containsKey(CommonContext.AERON_DIR_PROP_NAME)) {
            context.aeronDirectoryName(settings.get(CommonContext.AERON_DIR_PROP_NAME));
        }
        // The context is checked on every system, so that one which works on a laptop works on Linux too.
        Map<String, String> all = Settings.of(context);
        String system = System.getProperty("os.name");
        if (!system.equals("Linux")) {
            return new SkuaDriver(context, launchStockDriver(context, settings, system));
        }
        context.concludeAeronDirectory();
        all.putAll(settings);
        all.put(CommonContext.AERON_DIR_PROP_NAME, context.aeronDirectory().getPath());
        return new SkuaDriver(context, new ChildDriver(context, all));
    }

    /** Launches a driver in a directory of its own, which {@link #aeronDirectoryName()} tells. */
    public static SkuaDriver launchEmbedded() {
        return launchEmbedded(new MediaDriver.Context());
    }

    /** Like {@link #launch(MediaDriver.Context)}, in a directory of its own unless the context names one. */
    public static SkuaDriver launchEmbedded(MediaDriver.Context context) {
        return launchEmbedded(context, Map.of());
    }

    /** The same, with further settings of {@code skuad} by name, which override the context's. */
    public static SkuaDriver launchEmbedded(MediaDriver.Context context, Map<String, String> settings) {
        if (context.aeronDirectoryName().equals(CommonContext.AERON_DIR_PROP_DEFAULT)) {
            context.aeronDirectoryName(CommonContext.generateRandomDirName());
        }
        return launch(context, settings);
    }

    private static MediaDriver launchStockDriver(
            MediaDriver.Context context, Map<String, String> settings, String system) {
        if (!Boolean.getBoolean(FALLBACK_PROPERTY)) {
            throw new SkuaException("Skua runs on Linux only, and this is " + system + ". Set -D" + FALLBACK_PROPERTY
                    + "=true to launch Aeron's Java driver here instead.");
        }
        System.err.println("Skua does not run on " + system + ", so Aeron's Java driver is launched instead, as "
                + FALLBACK_PROPERTY + " allows." + (settings.isEmpty() ? "" : " It is not given " + settings.keySet()));
        return MediaDriver.launch(context);
    }

    /** The context that was launched. Until the close, its two counter buffers are the driver's. */
    public MediaDriver.Context context() {
        return context;
    }

    /** The directory to give to clients. */
    public String aeronDirectoryName() {
        return context.aeronDirectoryName();
    }

    /** The child's process id; empty if Aeron's Java driver was launched instead. */
    public OptionalLong pid() {
        return driver instanceof ChildDriver child ? OptionalLong.of(child.pid()) : OptionalLong.empty();
    }

    /** Shuts the driver down, and waits for that. */
    @Override
    public void close() {
        CloseHelper.close(driver);
    }
}
