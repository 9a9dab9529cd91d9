import io.aeron.Aeron;
import io.aeron.CommonContext;
import java.io.File;
import java.nio.MappedByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.agrona.IoUtil;
import org.agrona.concurrent.SleepingMillisIdleStrategy;
import org.agrona.concurrent.errors.ErrorLogReader;
import org.agrona.concurrent.status.CountersReader;

/** A running driver of either kind, and the stock Java clients that a test has on it. */
abstract class Driver {
    static final int STREAM = 1001;
    private static final AtomicInteger COUNT = new AtomicInteger();

    final String directory = "/dev/shm/" + getClass().getSimpleName() + "-" + COUNT.incrementAndGet();
    private final List<Aeron> clients = new ArrayList<>();
    private final List<String> clientErrors = new CopyOnWriteArrayList<>();
    private final List<String> expectedErrors = new ArrayList<>();

    /** Ends the driver in an orderly way. */
    abstract void stop();

    Aeron client() {
        return clients.isEmpty() ? connect(context -> {}) : clients.get(0);
    }

    Aeron connect(Consumer<Aeron.Context> options) {
        Aeron.Context context = new Aeron.Context()
                .aeronDirectoryName(directory)
                .idleStrategy(new SleepingMillisIdleStrategy(2))
                .errorHandler(error -> clientErrors.add("client: " + error));
        options.accept(context);
        Aeron client = Aeron.connect(context);
        clients.add(client);
        return client;
    }

    Writer publish(String channel) {
        return publish(channel, STREAM);
    }

    Writer publish(String channel, int stream) {
        return new Writer(client().addExclusivePublication(channel, stream));
    }

    Reader subscribe(String channel) {
        return subscribe(channel, STREAM);
    }

    Reader subscribe(String channel, int stream) {
        return new Reader(client().addSubscription(channel, stream));
    }

    /** The value of the first such counter, or -1 if there is none. */
    long read(Counter counter) {
        CountersReader counters = client().countersReader();
        if (counter.label == null) {
            return counters.getCounterValue(counter.number);
        }
        List<Long> values = new ArrayList<>();
        counters.forEach((id, type, key, label) -> {
            if (type == counter.number && label.startsWith(counter.label)) {
                values.add(counters.getCounterValue(id));
            }
        });
        return values.isEmpty() ? -1 : values.get(0);
    }

    void await(Counter counter, long least) {
        Await.until(counter + " has reached " + least, () -> read(counter) >= least);
    }

    /** Any logged error that the test has not declared fails it. */
    void expectError(String fragment) {
        expectedErrors.add(fragment);
    }

    List<String> loggedErrors() {
        List<String> errors = new ArrayList<>();
        MappedByteBuffer file = IoUtil.mapExistingFile(new File(directory, "cnc.dat"), "cnc.dat");
        ErrorLogReader.read(CommonContext.errorLogBuffer(file), (count, first, last, text) -> errors.add(text));
        IoUtil.unmap(file);
        return errors;
    }

    List<String> faults() {
        List<String> faults = loggedErrors();
        faults.addAll(clientErrors);
        faults.removeIf(text -> expectedErrors.stream().anyMatch(text::contains));
        if (read(Counter.INVALID_PACKETS) != 0) {
            faults.add("invalid packets were received");
        }
        return faults;
    }

    /** What there is to know after a failure. */
    String describe() {
        StringBuilder text = new StringBuilder("--- " + directory + "\n");
        client().countersReader().forEach((value, id, label) -> {
            if (value != 0 && (id < 26 || id > 35)) {
                text.append("%14d %.120s%n".formatted(value, label));
            }
        });
        faults().forEach(fault -> text.append(fault).append('\n'));
        return text.toString();
    }

    void close() {
        clients.forEach(Aeron::close);
        stop();
        IoUtil.delete(new File(directory), true);
    }
}
