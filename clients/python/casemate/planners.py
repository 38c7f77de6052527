"""A connection to one case base. A new API method becomes an `@operation` of `BasePlanner`."""

from collections.abc import Mapping
from typing import Any, Generic, Self, TypeVar

from casemate import values
from casemate.batches import AsyncBatch, BaseBatch, Batch
from casemate.episodes import AsyncEpisode, BaseEpisode, Episode
from casemate.errors import Aborted, InvalidArgument
from casemate.operations import (
    AsyncTransport,
    Awaited,
    Blocking,
    Connected,
    Plain,
    Runner,
    Steps,
    Transport,
    all_pages,
    async_runner,
    blocking_runner,
    operation,
)
from casemate.views import ExportedProfile, Profile, Snapshot

E = TypeVar("E", bound=BaseEpisode[Any])
B = TypeVar("B", bound=BaseBatch)

_SNAPSHOT_RESTARTS = 3


class BasePlanner(Connected, Generic[E, B]):
    _transport: Any
    _episode: type[E]
    _batch: type[B]

    def __init__(self, run: Runner, case_base: str) -> None:
        self._run, self.case_base = run, case_base

    def episode(
        self,
        id: str | None = None,
        *,
        frozen: bool = False,
        profile: str = "",
        win_rate: float | None = None,
        variant: str = "",
    ) -> E:
        """A match, under a random id unless one is given.

        Args:
            frozen: Plays the best known plans, and learns nothing.
            profile: A player or an opponent to adapt to.
            win_rate: The share of matches to win against that player. The default is all that it can.
            variant: A label for one arm of an A/B test.
        """
        named = {"id": id, "profile": profile, "variant": variant}
        id, profile, variant = ("" if it is None else values.name(field, it) for field, it in named.items())
        return self._episode(self, id, bool(frozen), profile, values.plain(win_rate), variant)

    def batch(self) -> B:
        """Gathers calls, such as one frame's, into one round trip."""
        return self._batch(self._run, self.case_base)

    @operation
    def snapshot(
        self, goal: str = "", *, episode_id: str = "", profile: str = "", page_size: int = 0
    ) -> Steps[Snapshot]:
        """All cases, or one goal's, as they stood at one moment. `episode_id` adds its eligibilities."""
        request = self._request(goal=goal, episode_id=episode_id, profile=profile)
        if page_size:
            request["page_size"] = page_size
        for _ in range(_SNAPSHOT_RESTARTS):
            try:
                return Snapshot((yield from all_pages("Snapshot", request, "cases")))
            except Aborted:  # the server restarted, or dropped its copy, between two pages
                continue
        return Snapshot((yield from all_pages("Snapshot", request, "cases")))

    @operation
    def profiles(self) -> Steps[list[Profile]]:
        """Every profile, in order of their names."""
        listing = yield from all_pages("ListProfiles", self._request(), "profiles")
        return [Profile(profile) for profile in listing["profiles"]]

    @operation
    def export_profile(self, name: str) -> Steps[ExportedProfile]:
        """All that has been learned about one profile."""
        exported = yield from all_pages("ExportProfile", self._request(profile=name), "corrections")
        return ExportedProfile(exported["profile"] | exported)

    @operation
    def import_profile(
        self, exported: ExportedProfile | Mapping[str, Any] | str, name: str = ""
    ) -> Steps[Profile]:
        """Carries a player here, in place of what is known of them, under `name` if one is given.

        It takes what `export_profile` gave, its `to_dict()` or its `data`.
        """
        fields = exported.to_dict() if isinstance(exported, ExportedProfile) else exported
        data = fields.get("data") if isinstance(fields, Mapping) else fields
        if not isinstance(data, str):
            raise InvalidArgument("exported: expected what export_profile gave, or its `data`")
        response = yield "ImportProfile", self._request(profile=name, data=data)
        return Profile(response.get("profile", {}))

    @operation
    def delete_profile(self, name: str) -> Steps[bool]:
        """Forgets a profile, and says whether there was one. What it has taught everyone stays."""
        response = yield "DeleteProfile", self._request(profile=name) | {"confirm": True}
        return bool(response.get("deleted"))

    @operation
    def call(self, method: str, request: Plain | None = None) -> Steps[Plain]:
        """Calls any method by its name in the protos, such as "Snapshot", with dicts for messages.

        `case_base` is filled in if the request leaves it out. A field that is unset, or at a default
        that the protos do not mark `optional`, has no key in the response.
        """
        from casemate import wire

        # Both ways go through the codec, so that an embedded planner refuses and answers alike.
        codec = wire.method(method)
        request = codec.decode_request(codec.encode_request(request or {}))
        if "case_base" in codec.descriptor.input_type.fields_by_name:
            request = self._request() | request
        return codec.decode_response(codec.encode_response((yield method, request)))

    def _request(self, **ids: Any) -> Plain:
        """A request on this case base, without the ids that are empty."""
        given = {"case_base": self.case_base, **ids}.items()
        return {field: values.name(field, id) for field, id in given if id is not None and id != ""}

    def _found_away(self) -> None:
        """A fallback is being played. Until the server answers again, each call gets one try."""
        if hasattr(self._transport, "away"):
            self._transport.away = True


class Planner(BasePlanner[Episode, Batch], Blocking):
    """The blocking client. Threads may share it; give each its own episodes."""

    _episode, _batch = Episode, Batch

    def __init__(self, transport: Transport, case_base: str = "") -> None:
        super().__init__(blocking_runner(transport), case_base)
        self._transport = transport

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncPlanner(BasePlanner[AsyncEpisode, AsyncBatch], Awaited):
    """The asyncio client: the same methods as `Planner`, awaited."""

    _episode, _batch = AsyncEpisode, AsyncBatch

    def __init__(self, transport: AsyncTransport, case_base: str = "") -> None:
        super().__init__(async_runner(transport), case_base)
        self._transport = transport

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
