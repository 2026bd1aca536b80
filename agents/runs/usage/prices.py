"""Estimates what tokens cost, from the price list that comes with genai-prices. It never uses the network."""

import math
from decimal import Decimal

from agents.acp.spend import MAX_DOLLARS, Spend

# The size of a model call, where the agent does not say. No provider's higher rate starts this low.
USUAL_CALL = 100_000


def estimate(spend: Spend, model: str, context_used: int | None = None) -> Decimal | None:
    """Return the list price of these tokens in US dollars, or None if the model's is not known."""
    from genai_prices import Usage, calc_price  # noqa: PLC0415 - 25 MB, which most agents never need

    # Some providers charge more for a long prompt, and a turn's many short ones must not pass for that.
    used = spend.input or 0
    calls = max(math.ceil(used / (context_used or USUAL_CALL)), 1)
    each = Usage(
        input_tokens=used / calls, cache_read_tokens=min(spend.cached, used) / calls, output_tokens=spend.output / calls
    )
    # OpenCode and pi put the provider first. Claude and Codex add a variant, such as `[1m]` or `[high]`.
    provider, _slash, name = model.partition("[")[0].partition("/")
    try:
        price = calc_price(each, name or provider, provider_id=provider if name else None).total_price * calls
    except LookupError:
        return None
    return round(price, 6) if price < MAX_DOLLARS else None


def has_price(model: str) -> bool:
    return estimate(Spend(1), model) is not None
