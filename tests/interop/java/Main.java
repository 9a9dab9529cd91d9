import java.util.Arrays;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs SUITE or SUITE#METHOD, and prints a line for each case in the form that scripts/run-cases counts. */
final class Main implements TestExecutionListener {
    private int passed;
    private int failed;
    private long startedMs;

    public static void main(String[] arguments) {
        String[] name = arguments[0].split("#");
        PostDiscoveryFilter byMethod = test -> FilterResult.includedIf(name.length == 1
                || test.getSource().orElse(null) instanceof MethodSource method
                        && method.getMethodName().contains(name[1]));
        Main results = new Main();
        LauncherFactory.create().execute(
                LauncherDiscoveryRequestBuilder.request()
                        .selectors(DiscoverySelectors.selectClass(name[0]))
                        .filters(byMethod)
                        .build(),
                results);
        System.exit(results.failed == 0 && results.passed > 0 ? 0 : 1);
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        startedMs = System.currentTimeMillis();
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        System.out.println("skipped - " + test.getLegacyReportingName() + ": " + reason);
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        String name = test.getSource().orElse(null) instanceof MethodSource method
                && !test.getDisplayName().startsWith(method.getMethodName())
                        ? method.getMethodName() + " " + test.getDisplayName()
                        : test.getDisplayName();
        if (result.getThrowable().isPresent()) {
            failed++;
            print(result.getThrowable().get());
            System.out.println("not ok - " + name);
        } else if (test.isTest()) {
            passed++;
            System.out.println("ok - " + name + ", " + (System.currentTimeMillis() - startedMs) + " ms");
        }
    }

    private static void print(Throwable failure) {
        failure.setStackTrace(Arrays.stream(failure.getStackTrace())
                .filter(frame -> !frame.getClassName().matches("(org\\.junit|java|jdk)\\..*"))
                .toArray(StackTraceElement[]::new));
        failure.printStackTrace(System.out);
    }
}
