"""The `learning:` block of a case base file, and the presets that fill it in."""

from typing import Annotated, Any

import msgspec
from pydantic import Field

from casemate_server import limits, plugins
from casemate_server.definition.validation import Fault, Model, at
from casemate_server.names import unknown

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """Every learning setting. The defaults are those of the paper's experiment."""

    # It values plans in place of the estimator and the reviser. None: they do.
    learner: str | None = None
    estimator: str = "nearest"
    policy: str = "epsilon-greedy"
    reviser: str = "sarsa"
    learning_rate: float = 0.1
    discount: float = 0.8
    trace_decay: float = 0.5
    exploration: float = 0.1
    initial_certainty: float = 0.0
    retain_below: float = 0.9
    retain_limit: int = 10_000
    reward_range: tuple[float, float] = (-1.0, 1.0)
    failure_reward: float = -1.0
    seed: int | None = None

    @property
    def reward_scale(self) -> float:
        """The size of the largest reward."""
        return max(-self.reward_range[0], self.reward_range[1])

    @property
    def bound(self) -> float:
        """No certainty may be further from 0 than this."""
        return limits.CERTAINTY_BOUND * self.reward_scale


PRESETS: dict[str, dict[str, Any]] = {
    "adaptive": {"estimator": "blend", "policy": "thompson", "reviser": "adaptive", "discount": 0.99},
    "sarsa": {},
    "paper": {"reviser": "paper"},
    "retaliate": {
        "reviser": "q-learning",
        "learning_rate": 0.2,
        "discount": 0.9,
        "initial_certainty": 0.5,
        "retain_below": 1.0,
    },
    "sim-td": {"reviser": "q-learning", "learning_rate": 0.2, "discount": 0.9},
}


class Learning(Model):
    """How the case base learns. A key that is left out takes the preset's value."""

    preset: str = "adaptive"
    """adaptive, sarsa, paper, retaliate or sim-td."""
    learner: str | None = None
    """The registered name of a whole learner, in place of the preset's."""
    estimator: str | None = None
    """The registered name of what values each plan."""
    policy: str | None = None
    """The registered name of what picks a plan."""
    reviser: str | None = None
    """The registered name of what updates certainties."""
    learning_rate: Share | None = None
    """α: the share of each error that is learned."""
    discount: Share | None = None
    """γ: what a reward one decision later is worth."""
    trace_decay: Share | None = None
    """λ: how much credit passes back to earlier decisions."""
    exploration: Share | None = None
    """ε: how often `epsilon-greedy` picks at random."""
    initial_certainty: float | None = None
    """The certainty of a case that nothing is known about."""
    retain_below: Share | None = None
    """A situation is stored if none is this similar. 0: only a goal's first. 1: every new one."""
    retain_limit: Annotated[int, Field(ge=1, lt=1 << 31)] | None = None
    """The most situations that play may store for one goal."""
    reward_range: tuple[float, float] | None = None
    """The lowest and highest reward. Must contain 0."""
    failure_reward: float | None = None
    """r for a failed plan. By default the lowest reward."""
    seed: Annotated[int, Field(ge=0, lt=1 << 63)] | None = None
    """Makes choices repeatable."""

    def settings(self) -> Settings:
        if self.preset not in PRESETS:
            raise Fault(("preset",), unknown("preset", self.preset, PRESETS))
        given = PRESETS[self.preset] | self.model_dump(exclude_none=True, exclude={"preset"})
        low, high = self.reward_range or Settings().reward_range
        if not low <= 0 <= high or low == high or high - low > 1e100:
            raise Fault(("reward_range",), f"[{low:g}, {high:g}] must go from low to high and contain 0")
        settings = msgspec.convert({"failure_reward": low} | given, Settings)
        if not low <= settings.failure_reward <= high:
            raise Fault(("failure_reward",), f"it is outside reward_range [{low:g}, {high:g}]")
        if abs(settings.initial_certainty) > settings.bound:
            raise Fault(("initial_certainty",), f"it is past the bound of ±{settings.bound:g}")
        if self.learner and self.reviser:
            raise Fault(("reviser",), "a `learner` does its own learning, so name one or the other")
        for kind in ("learner", "estimator", "policy", "reviser"):
            with at(kind):
                if name := getattr(settings, kind):
                    plugins.check(kind, name)
        return settings
