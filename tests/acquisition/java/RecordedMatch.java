import casemate.TraceRecorder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Records what test_java_recorder.py records in Python: a whole match, and one that NaN cuts short. */
public final class RecordedMatch {
    public static void main(String[] args) throws Exception {
        Path file = Path.of(args[0]);
        try (TraceRecorder trace = new TraceRecorder(file)) {
            trace.observe(0, Map.of("gold", 1, "town", "Ch\u00e2teau <1>"));
            trace.act("mine", Map.of("until", 2));
            trace.pursue(List.of("Win"));
            trace.observe(0.5, Map.of("gold", 1.0, "town", "Ch\u00e2teau <1>"));
            trace.act("build", Map.of(), List.of("HaveBarracks"), Map.of("who", Map.of("among", "units")));
            trace.act("scout", Map.of());
            trace.observe(9, Map.of("gold", 0));
            trace.end(-1);
        }
        try (TraceRecorder trace = new TraceRecorder(file)) {
            trace.observe(0, Map.of("gold", 1));
            trace.observe(1, Map.of("gold", Double.NaN));
        } catch (IllegalArgumentException refused) {
            System.out.println("refused");
        }
    }
}
