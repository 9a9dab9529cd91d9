package skua;

/** The driver could not be started, has failed, or has logged an error. */
public final class SkuaException extends RuntimeException {
    private static final long serialVersionUID = 1;

    SkuaException(String message) {
        super(message);
    }

    SkuaException(String message, Throwable cause) {
        super(message, cause);
    }
}
