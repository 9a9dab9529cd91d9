package skua;

import io.aeron.Aeron;
import io.aeron.CommonContext;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;

/**
 * A JUnit 5 extension that runs a driver in a temporary directory, and supplies parameters of the types
 * {@link SkuaDriver} and {@link Aeron}.
 *
 * <p>On a class or in a static field, it has one driver for the class. On a method or in an instance
 * field, it has one for each test.
 */
public final class SkuaExtension
        implements BeforeAllCallback, BeforeEachCallback, AfterEachCallback, AfterAllCallback, ParameterResolver {
    private final Consumer<MediaDriver.Context> configuration;

    public SkuaExtension() {
        this(context -> {});
    }

    /** The function may change each driver's context, which starts with one thread and a directory that is deleted. */
    public SkuaExtension(Consumer<MediaDriver.Context> configuration) {
        this.configuration = configuration;
    }

    @Override
    public void beforeAll(ExtensionContext scope) {
        fixtureOf(scope);
    }

    @Override
    public void beforeEach(ExtensionContext scope) {
        fixtureOf(scope);
    }

    @Override
    public void afterEach(ExtensionContext scope) {
        closeFixtureOf(scope);
    }

    @Override
    public void afterAll(ExtensionContext scope) {
        closeFixtureOf(scope);
    }

    @Override
    public boolean supportsParameter(ParameterContext parameter, ExtensionContext scope) {
        Class<?> type = parameter.getParameter().getType();
        return type == SkuaDriver.class || type == Aeron.class;
    }

    @Override
    public Object resolveParameter(ParameterContext parameter, ExtensionContext scope) {
        Fixture fixture = fixtureOf(scope);
        return parameter.getParameter().getType() == Aeron.class ? fixture.client() : fixture.driver;
    }

    /** A store finds what an enclosing scope holds, but removes only its own. */
    private ExtensionContext.Store storeOf(ExtensionContext scope) {
        return scope.getStore(ExtensionContext.Namespace.create(this));
    }

    private Fixture fixtureOf(ExtensionContext scope) {
        Fixture fixture = storeOf(scope).get(Fixture.class, Fixture.class);
        if (fixture == null) {
            MediaDriver.Context context = new MediaDriver.Context()
                    .aeronDirectoryName(CommonContext.generateRandomDirName())
                    .threadingMode(ThreadingMode.SHARED)
                    .dirDeleteOnShutdown(true);
            configuration.accept(context);
            fixture = new Fixture(SkuaDriver.launch(context));
            storeOf(scope).put(Fixture.class, fixture);
        }
        return fixture;
    }

    private void closeFixtureOf(ExtensionContext scope) {
        CloseHelper.close(storeOf(scope).remove(Fixture.class, Fixture.class));
    }

    private static final class Fixture implements AutoCloseable {
        final SkuaDriver driver;
        private Aeron client;

        Fixture(SkuaDriver driver) {
            this.driver = driver;
        }

        /** A test may close the client that it was given, so the next one gets another. */
        synchronized Aeron client() {
            if (client == null || client.isClosed()) {
                client = Aeron.connect(new Aeron.Context().aeronDirectoryName(driver.aeronDirectoryName()));
            }
            return client;
        }

        @Override
        public synchronized void close() {
            CloseHelper.closeAll(client, driver);
        }
    }
}
