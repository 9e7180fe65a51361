"""The oracles of this plugin. Keep imports at the top: a component cannot load modules later."""

from typing import Annotated

from redfirst_oracle import Evidence, Finding, Json, oracle, set_reply


@oracle("reads-reply", "needs-agent")
def max_words(evidence: Evidence, limit: Annotated[int, "The most words allowed."]) -> Finding:
    """The reply has at most this many words."""
    words = len(evidence.reply().split())
    return Finding(words <= limit, f"the reply has {words} words, and the limit is {limit}")


@max_words.damage
def _(evidence: Evidence, limit: int) -> list[Json]:
    return [set_reply("word " * (limit + 1))]
