import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * A lockbroker client on the standard library, for one thread at a time.
 * Try it: java Lockbroker.java NAME
 */
public final class Lockbroker implements AutoCloseable {
    /** How long a daemon may take, beyond any WAIT. */
    private static final int REPLY_MS = 10_000;

    private final Socket socket = new Socket();
    private final BufferedReader replies;

    /** Closing it unlocks, and throws if the lock had been lost. */
    public record Hold(Lockbroker connection, String name, long fence) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            connection.request(0, "UNLOCK", name);
        }
    }

    public Lockbroker(String address) throws IOException {
        int colon = address.lastIndexOf(':');
        int port = Integer.parseInt(address.substring(colon + 1));
        socket.connect(new InetSocketAddress(address.substring(0, colon), port), REPLY_MS);
        replies = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8));
    }

    /** Empty if the lock is still busy after the wait. */
    public Optional<Hold> lock(String name, int leaseMs, int waitMs) throws IOException {
        return request(waitMs, "LOCK", name, leaseMs + "ms", "WAIT", waitMs + "ms")
                .map(fields -> new Hold(this, name, Long.parseLong(fields.get("fence"))));
    }

    /** Sends a request that has a one-line reply. Gives the fields of OK, or nothing for BUSY. */
    public Optional<Map<String, String>> request(int waitMs, String... words) throws IOException {
        for (String word : words) {
            if (!word.matches("[^\\x00-\\x20\\x7f]+")) {
                throw new IllegalArgumentException(
                        "'" + word + "' is empty or has a space or control character");
            }
        }
        String reply = exchange(String.join(" ", words), waitMs + REPLY_MS);
        if (reply.startsWith("BUSY")) {
            return Optional.empty();
        }
        if (!reply.startsWith("OK")) {
            throw new IOException(reply);
        }
        Map<String, String> fields = new HashMap<>();
        for (String word : reply.split(" ")) {
            int equals = word.indexOf('=');
            if (equals > 0) {
                fields.put(word.substring(0, equals), word.substring(equals + 1));
            }
        }
        return Optional.of(fields);
    }

    private String exchange(String line, int timeoutMs) throws IOException {
        try {
            socket.setSoTimeout(timeoutMs);
            socket.getOutputStream().write((line + "\n").getBytes(UTF_8));
            String reply = replies.readLine();
            if (reply == null) {
                throw new IOException("the daemon closed the connection");
            }
            return reply;
        } catch (IOException failure) {
            close(); // or a late reply would be taken for the answer to the next request
            throw failure;
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    public static void main(String[] args) throws IOException {
        if (args.length != 1) {
            System.err.println("usage: java Lockbroker.java NAME");
            System.exit(1);
        }
        String address = System.getenv().getOrDefault("LOCKBROKER_SERVER", "127.0.0.1:7654");
        try (Lockbroker broker = new Lockbroker(address)) {
            // Should the connection break unnoticed, the lock stays ours until its lease ends.
            broker.request(0, "HELLO", "LINGER", "30s");
            try (Hold hold = broker.lock(args[0], 30_000, 60_000)
                    .orElseThrow(() -> new IOException(args[0] + " is busy"))) {
                // The work, which must take under 30 s.
                System.out.println("holding " + hold.name() + " with fence " + hold.fence());
            }
        }
    }
}
