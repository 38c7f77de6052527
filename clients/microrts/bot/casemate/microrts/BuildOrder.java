package casemate.microrts;

import java.util.List;
import java.util.Map;
import rts.units.UnitType;
import rts.units.UnitTypeTable;

/**
 * The args of a {@code build} step.
 *
 * @param harvesters workers that gather; by default 2
 * @param guards further workers, which fight; by default none
 * @param barracks how many to build; by default 1 if there is an army
 * @param army the soldiers to train, in these proportions, such as [Ranged, Ranged, Heavy]
 * @param attackAt {@code attack_at}: the number of fighters at which they leave home; by default 1
 */
record BuildOrder(int harvesters, int guards, int barracks, List<UnitType> army, int attackAt) {
    private static final List<String> ARGS = List.of("harvesters", "guards", "barracks", "army", "attack_at");
    private static final List<String> SOLDIERS = List.of("Light", "Heavy", "Ranged");

    static BuildOrder parse(Map<?, ?> args, UnitTypeTable types) {
        for (Object name : args.keySet()) {
            if (!ARGS.contains(name)) {
                throw new IllegalArgumentException("a `build` step has no arg " + name + "; it takes " + ARGS);
            }
        }
        Object army = args.containsKey("army") ? args.get("army") : List.of();
        List<?> names = army instanceof List<?> list ? list : List.of(String.valueOf(army));
        if (!SOLDIERS.containsAll(names)) {
            throw new IllegalArgumentException("a `build` step's army is a list from " + SOLDIERS + ", not " + army);
        }
        return new BuildOrder(
                count(args, "harvesters", 2),
                count(args, "guards", 0),
                count(args, "barracks", names.isEmpty() ? 0 : 1),
                names.stream().map(name -> types.getUnitType((String) name)).toList(),
                count(args, "attack_at", 1));
    }

    private static int count(Map<?, ?> args, String name, int otherwise) {
        if (!args.containsKey(name)) {
            return otherwise;
        }
        if (args.get(name) instanceof Number number && number.intValue() == number.doubleValue() && number.intValue() >= 0) {
            return number.intValue();
        }
        throw new IllegalArgumentException(
                "a `build` step's " + name + " is a whole number from 0 up, not " + args.get(name));
    }
}
