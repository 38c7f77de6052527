package casemate;

import static java.nio.charset.StandardCharsets.UTF_8;

import casemate.v1.ExportProfileRequest;
import casemate.v1.ImportProfileRequest;
import casemate.v1.Profile;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.regex.Pattern;

/**
 * A connection to one case base. Any thread may use it, and only {@link #close} blocks. A future
 * that fails holds an {@link io.grpc.StatusRuntimeException} with the server's code and words.
 */
public final class Planner implements AutoCloseable {
    private final ManagedChannel channel;
    private final Outbox outbox;
    private final Executor computing;
    private final String caseBase;

    private Planner(Builder options) {
        Metadata headers = new Metadata();
        if (!options.caseBase.isEmpty()) {
            headers.put(header("casemate-case-base"), URLEncoder.encode(options.caseBase, UTF_8).replace("+", "%20"));
        }
        if (!options.token.isEmpty()) {
            headers.put(header("authorization"), "Bearer " + options.token);
        }
        ManagedChannelBuilder<?> builder = Grpc.newChannelBuilder(options.target(), options.credentials()).disableRetry();
        channel = (options.isLocal() ? builder.proxyDetector(address -> null) : builder).build();
        caseBase = options.caseBase;
        outbox = new Outbox(channel, headers, options.caseBase, options.timeout);
        computing = options.computing;
    }

    /**
     * The address is {@code https://host:port} for TLS, or {@code http://host:port} for none. A bare
     * {@code host:port} uses TLS if a token would otherwise leave this machine in the clear.
     */
    public static Builder at(String address) {
        return new Builder(address);
    }

    /** A match that teaches the case base. */
    public Episode episode() {
        return episode("");
    }

    /** A match that also adapts to one player or opponent. */
    public Episode episode(String profile) {
        return episode(new EpisodeOptions().profile(profile));
    }

    /** A match with the best known plans: no exploration and no learning. */
    public Episode frozenEpisode(String profile) {
        return episode(new EpisodeOptions().profile(profile).frozen(true));
    }

    public Episode episode(EpisodeOptions options) {
        return new Episode(outbox, computing, options);
    }

    /** All that has been learned about one player, as text to keep. */
    public CompletableFuture<String> exportProfile(String profile) {
        var request = ExportProfileRequest.newBuilder().setCaseBase(caseBase).setProfile(profile).build();
        return outbox.sendAlone(management -> management.exportProfile(request).getData());
    }

    /** Carries an exported player here, in place of what is known of them. */
    public CompletableFuture<Profile> importProfile(String data) {
        return importProfile(data, "");
    }

    /** The same, under another name. */
    public CompletableFuture<Profile> importProfile(String data, String profile) {
        var request = ImportProfileRequest.newBuilder().setCaseBase(caseBase).setProfile(profile).setData(data).build();
        return outbox.sendAlone(management -> management.importProfile(request).getProfile());
    }

    /** True from a call that found the server away until the next answer. Calls then get one try. */
    public boolean isAway() {
        return outbox.away;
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
        private static final Pattern LOOPBACK = Pattern.compile("(?i)(localhost|127(\\.\\d+){3}|\\[::1]):\\d+");

        private final String address;
        private ChannelCredentials credentials;
        private String caseBase = "";
        private String token = "";
        private Duration timeout = Duration.ofSeconds(5);
        private Executor computing = ForkJoinPool.commonPool();

        private Builder(String address) {
            this.address = address.strip();
        }

        /** Without it, the server's default case base. */
        public Builder caseBase(String name) {
            caseBase = name;
            return this;
        }

        public Builder token(String secret) {
            if (!HEADER_TEXT.matcher(secret.strip()).matches()) {
                throw new IllegalArgumentException("a token is printable ASCII");
            }
            token = secret.strip();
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

        /** Where deep features are computed, such as the game's main thread. Without it, in the common pool. */
        public Builder deepFeaturesOn(Executor executor) {
            computing = executor;
            return this;
        }

        /** Uses TLS, and trusts the certificates in a PEM file in place of the system's. */
        public Builder rootCertificates(Path pem) throws IOException {
            return credentials(TlsChannelCredentials.newBuilder().trustManager(pem.toFile()).build());
        }

        /** Any other TLS set-up, such as a client certificate. */
        public Builder credentials(ChannelCredentials tls) {
            credentials = tls;
            return this;
        }

        /** Returns at once, whether or not the server is there. */
        public Planner connect() {
            return new Planner(this);
        }

        private String target() {
            return address.replaceFirst("(?i)^https?://", "").replaceFirst("/$", "");
        }

        private boolean isLocal() {
            return LOOPBACK.matcher(target()).matches();
        }

        private ChannelCredentials credentials() {
            if (credentials != null) {
                return credentials;
            }
            boolean tls = address.contains("://")
                    ? address.matches("(?i)https://.*")
                    : !token.isEmpty() && !isLocal();
            return tls ? TlsChannelCredentials.create() : InsecureChannelCredentials.create();
        }
    }
}
