"""Every brand that the agent knows."""

from edge_agent.brush.brands.base import Advertisement, Brand
from edge_agent.brush.brands.oclean import Oclean
from edge_agent.brush.brands.oralb import OralB
from edge_agent.brush.brands.sonicare import Sonicare
from edge_agent.brush.brands.xiaomi import Xiaomi
from edge_agent.errors import InputError

BRANDS: dict[str, Brand] = {each.name: each for each in (OralB(), Sonicare(), Oclean(), Xiaomi())}


def brand_named(name: str) -> Brand:
    for brand in BRANDS.values():
        if _letters(name) in (_letters(brand.name), _letters(brand.title)):
            return brand
    raise InputError(f"the brand must be one of {', '.join(BRANDS)}, not {name!r}")


def recognise(advertisement: Advertisement) -> tuple[Brand, bytes] | None:
    for brand in BRANDS.values():
        if (payload := brand.payload(advertisement)) is not None:
            return brand, payload
    return None


def _letters(name: str) -> str:
    return "".join(filter(str.isalpha, name.lower()))
