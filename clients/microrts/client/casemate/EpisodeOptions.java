package casemate;

/** How a match is played, as in {@code planner.episode(new EpisodeOptions().profile("ann").winRate(0.55))}. */
public final class EpisodeOptions {
    String profile = "";
    boolean frozen;
    Double winRate;
    String variant = "";

    /** A player or opponent to adapt to. */
    public EpisodeOptions profile(String name) {
        profile = name;
        return this;
    }

    /** Plays the best known plans: no exploration and no learning. */
    public EpisodeOptions frozen(boolean on) {
        frozen = on;
        return this;
    }

    /** The share of matches to win against this player. Without it, as many as possible. */
    public EpisodeOptions winRate(double share) {
        winRate = share;
        return this;
    }

    /** A label for one arm of an A/B test. */
    public EpisodeOptions variant(String label) {
        variant = label;
        return this;
    }
}
