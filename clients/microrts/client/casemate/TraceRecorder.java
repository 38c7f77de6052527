package casemate;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Records one match in the trace format that {@code casemate learn} reads. It needs no server. The
 * match is added to the file when it ends, so no frame waits for the disk. Any number of recorders,
 * in any processes, may share a file.
 */
public final class TraceRecorder implements AutoCloseable {
    private static final Gson JSON = new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

    private final Path file;
    private final List<Map<String, Object>> lines = new ArrayList<>();
    private List<Object> actions;
    private Map<String, Object> situation;
    private double time = Double.NEGATIVE_INFINITY;
    private double lineTime;
    private boolean ended;

    public TraceRecorder(Path file) throws IOException {
        this.file = file;
        // A path that cannot be written should fail now, and not after the match.
        Files.createDirectories(file.toAbsolutePath().getParent());
        append(file, "");
    }

    /** What the player sees. Call it as often as you like: only a change is written. */
    public void observe(double time, Map<String, ?> situation) {
        checkOpen();
        if (!(time >= this.time)) {
            throw new IllegalArgumentException(
                    "time " + time + " is before " + this.time + "; use a new recorder for each match");
        }
        Map<String, Object> seen = plain(situation);
        this.time = time;
        if (!seen.equals(this.situation)) {
            this.situation = seen;
            newLine().put("situation", seen);
        }
    }

    /** What the player starts doing in the latest situation. */
    public void act(String action, Map<String, ?> args) {
        act(action, args, List.of());
    }

    /** The same, with the goals that it is for: each a name, or a map of {@code goal} and {@code args}. */
    public void act(String action, Map<String, ?> args, List<?> goals) {
        act(action, args, goals, Map.of());
    }

    /** The same, saying how to choose arguments in another match, as a step's {@code bind} does. */
    public void act(String action, Map<String, ?> args, List<?> goals, Map<String, ?> bind) {
        Map<String, Object> entry = new LinkedHashMap<>(Map.of("action", action));
        if (!args.isEmpty()) {
            entry.put("args", args);
        }
        if (!bind.isEmpty()) {
            entry.put("bind", bind);
        }
        if (!goals.isEmpty()) {
            entry.put("goals", goals);
        }
        entry = plain(entry);
        Map<String, Object> line = now();
        actions.add(entry);
        line.put("actions", actions);
    }

    /** The goals that the player is after from now on. Actions that name none of their own serve these. */
    public void pursue(List<?> goals) {
        Map<String, Object> entry = plain(Map.of("goals", goals));
        (now().containsKey("actions") ? newLine() : now()).putAll(entry);
    }

    /** Writes the match. The result is its final reward, such as 1 for a win. */
    public void end(double result) throws IOException {
        write(plain(Map.of("result", result)).get("result"));
    }

    /** Writes a match that has not ended as one without a result. */
    @Override
    public void close() throws IOException {
        if (!ended) {
            write(null);
        }
    }

    private void write(Object result) throws IOException {
        checkOpen();
        if (!lines.isEmpty()) {
            now().put("result", result);
            StringBuilder text = new StringBuilder();
            lines.forEach(line -> text.append(JSON.toJson(line)).append('\n'));
            append(file, text.toString());
        }
        ended = true;
    }

    /** A file's lock keeps out only other processes, and closing the channel releases it. */
    private static synchronized void append(Path file, String text) throws IOException {
        try (FileChannel channel = FileChannel.open(file, CREATE, APPEND)) {
            channel.lock();
            for (ByteBuffer left = StandardCharsets.UTF_8.encode(text); left.hasRemaining(); ) {
                channel.write(left);
            }
        }
    }

    private Map<String, Object> now() {
        checkOpen();
        if (lines.isEmpty()) {
            throw new IllegalStateException("call observe() first: actions and goals need their situation");
        }
        return lineTime == time ? lines.get(lines.size() - 1) : newLine();
    }

    private Map<String, Object> newLine() {
        Map<String, Object> line = plain(Map.of("time", time));
        lines.add(line);
        lineTime = time;
        actions = new ArrayList<>();
        return line;
    }

    /** A copy that holds what the server would be sent. NaN is refused here, while the match can still be saved. */
    private static Map<String, Object> plain(Map<String, ?> fields) {
        Map<String, Object> copy = Values.toMap(Values.toStruct(fields));
        JSON.toJsonTree(copy);
        return copy;
    }

    private void checkOpen() {
        if (ended) {
            throw new IllegalStateException("this match has ended; use a new recorder for each match");
        }
    }
}
