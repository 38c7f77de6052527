package casemate;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import java.time.Duration;
import java.util.regex.Pattern;

/**
 * A connection to one case base. Any thread may use it, and only {@link #close} blocks. A future
 * that fails holds an {@link io.grpc.StatusRuntimeException} with the server's code and words.
 */
public final class Planner implements AutoCloseable {
    private final ManagedChannel channel;
    private final Outbox outbox;

    private Planner(Builder options) {
        Metadata headers = new Metadata();
        if (!options.caseBase.isEmpty()) {
            headers.put(header("casemate-case-base"), options.caseBase);
        }
        if (!options.token.isEmpty()) {
            headers.put(header("authorization"), "Bearer " + options.token);
        }
        channel = Grpc.newChannelBuilder(options.target, options.credentials).disableRetry().build();
        outbox = new Outbox(channel, headers, options.caseBase, options.timeout);
    }

    /** The address is {@code host:port}, or {@code https://host:port} for TLS. */
    public static Builder at(String address) {
        return new Builder(address);
    }

    /** A match that teaches the case base. */
    public Episode episode() {
        return episode("");
    }

    /** A match that also adapts to one player or opponent. */
    public Episode episode(String profile) {
        return new Episode(outbox, profile, false);
    }

    /** A match with the best known plans: no exploration and no learning. */
    public Episode frozenEpisode(String profile) {
        return new Episode(outbox, profile, true);
    }

    /** Runs one frame's calls and sends them as one batch. Never wait for an answer inside. */
    public void frame(Runnable calls) {
        outbox.hold();
        try {
            calls.run();
        } finally {
            outbox.release();
        }
    }

    /** Waits until every call has its answer or has met its deadline, then disconnects. */
    @Override
    public void close() {
        outbox.close();
        channel.shutdownNow();
    }

    private static Metadata.Key<String> header(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }

    /** The settings of a connection. */
    public static final class Builder {
        private static final Pattern HEADER_TEXT = Pattern.compile("[ -~]*");

        private final String target;
        private ChannelCredentials credentials;
        private String caseBase = "";
        private String token = "";
        private Duration timeout = Duration.ofSeconds(5);

        private Builder(String address) {
            target = address.strip().replaceFirst("^https?://", "").replaceFirst("/$", "");
            credentials = address.strip().startsWith("https://")
                    ? TlsChannelCredentials.create()
                    : InsecureChannelCredentials.create();
        }

        /** Without it, the server's default case base. */
        public Builder caseBase(String name) {
            caseBase = headerText("case base name", name);
            return this;
        }

        public Builder token(String secret) {
            token = headerText("token", secret);
            return this;
        }

        /** How long each call may take, resends included. Without it, five seconds. */
        public Builder timeout(Duration limit) {
            if (limit.isNegative() || limit.isZero()) {
                throw new IllegalArgumentException("the timeout must be above zero, not " + limit);
            }
            timeout = limit;
            return this;
        }

        /** For a private certificate authority, or a client certificate. */
        public Builder credentials(ChannelCredentials tls) {
            credentials = tls;
            return this;
        }

        /** Returns at once, whether or not the server is there. */
        public Planner connect() {
            return new Planner(this);
        }

        private static String headerText(String what, String text) {
            if (!HEADER_TEXT.matcher(text.strip()).matches()) {
                throw new IllegalArgumentException("the " + what + " must be printable ASCII");
            }
            return text.strip();
        }
    }
}
