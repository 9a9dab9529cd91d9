import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits on conditions without spinning. The limit is generous, since it only ends failing tests. */
final class Await {
    private static final long LIMIT_NS = TimeUnit.SECONDS.toNanos(Long.getLong("interop.limit", 30));
    private static final long PAUSE_NS = 500_000;

    private Await() {}

    static void until(String what, BooleanSupplier condition) {
        long deadlineNs = System.nanoTime() + LIMIT_NS;
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadlineNs > 0) {
                throw new AssertionError("timed out waiting until " + what);
            }
            LockSupport.parkNanos(PAUSE_NS);
        }
    }
}
