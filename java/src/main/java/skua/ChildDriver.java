package skua;

import io.aeron.CncFileDescriptor;
import io.aeron.driver.MediaDriver;
import java.io.File;
import java.nio.MappedByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.agrona.DirectBuffer;
import org.agrona.ErrorHandler;
import org.agrona.IoUtil;
import org.agrona.concurrent.AtomicBuffer;
import org.agrona.concurrent.errors.ErrorLogReader;

/** Makes a child look to its context as a driver in this JVM would: with counters, and call-backs. */
final class ChildDriver implements AutoCloseable {
    private static final long WATCH_INTERVAL_MS = 100;

    private final MediaDriver.Context context;
    private final Daemon daemon;
    private final MappedByteBuffer cnc;
    private final AtomicBuffer errorLog;
    private final Map<String, Integer> reportedCounts = new HashMap<>();
    private volatile boolean isClosed;

    ChildDriver(MediaDriver.Context context, Map<String, String> settings) {
        this.context = context;
        daemon = Daemon.start(settings);
        try {
            cnc = IoUtil.mapExistingFile(new File(context.aeronDirectory(), CncFileDescriptor.CNC_FILE), "cnc.dat");
        } catch (Exception e) {
            daemon.stop();
            throw e;
        }
        DirectBuffer header = CncFileDescriptor.createMetaDataBuffer(cnc);
        errorLog = CncFileDescriptor.createErrorLogBuffer(cnc, header);
        context.countersMetaDataBuffer(CncFileDescriptor.createCountersMetaDataBuffer(cnc, header));
        context.countersValuesBuffer(CncFileDescriptor.createCountersValuesBuffer(cnc, header));
        Daemon.spawn("skuad-watcher", this::watch);
    }

    long pid() {
        return daemon.pid();
    }

    @Override
    public void close() {
        synchronized (this) {
            if (isClosed) {
                return;
            }
            isClosed = true;
            context.countersMetaDataBuffer(null);
            context.countersValuesBuffer(null);
        }
        try {
            daemon.stop();
            reportErrors(takeNewErrors());
        } finally {
            IoUtil.unmap(cnc);
        }
    }

    private void watch() {
        try {
            boolean hasEnded = false;
            while (!hasEnded) {
                hasEnded = daemon.awaitExit(WATCH_INTERVAL_MS);
                reportErrors(takeNewErrorsWhileOpen());
            }
            if (!isClosed) {
                reportEnd(daemon.failure());
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void reportEnd(SkuaException failure) {
        if (failure != null) {
            ErrorHandler handler = Objects.requireNonNullElse(context.errorHandler(), Throwable::printStackTrace);
            handler.onError(failure);
        } else if (context.terminationHook() != null) {
            context.terminationHook().run();
        }
    }

    /** The lock keeps the log mapped. It is not held during call-backs, which may well close the driver. */
    private synchronized List<String> takeNewErrorsWhileOpen() {
        return isClosed ? List.of() : takeNewErrors();
    }

    /** The log holds each distinct error once, with a count, so a burst of repeats is reported once. */
    private List<String> takeNewErrors() {
        List<String> errors = new ArrayList<>();
        if (context.errorHandler() != null) {
            ErrorLogReader.read(errorLog, (count, firstMs, lastMs, text) -> {
                if (!Objects.equals(reportedCounts.put(firstMs + text, count), count)) {
                    errors.add(text);
                }
            });
        }
        return errors;
    }

    private void reportErrors(List<String> errors) {
        for (String text : errors) {
            try {
                context.errorHandler().onError(new SkuaException(text));
            } catch (RuntimeException e) {
                // A handler that rethrows must not end the watch, or the driver's death would go unseen.
                e.printStackTrace();
            }
        }
    }
}
